"""Starts, keeps, redoes and discards recordings, in a thread, so that steering goes on."""

import queue
import threading
from collections.abc import Callable

from icl_robot.errors import UserError
from icl_robot.nodes.remote_memory import RemoteMemory
from icl_robot.nodes.remote_recorder import RemoteRecorder
from icl_robot.nodes.shell import Shell


class Takes:
    """``skill`` names the next recording."""

    def __init__(self, node: Shell, skill: str, say: Callable[[str], None]) -> None:
        self.skill, self._node, self._say = skill, node, say
        self._recorder, self._memory = RemoteRecorder(node), RemoteMemory(node)
        self._recording = False
        self._actions: queue.SimpleQueue[str] = queue.SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    def request(self, action: str) -> None:
        self._actions.put(action)

    def _work(self) -> None:
        jobs = {
            "record": self._start,
            "keep": self._keep,
            "redo": self._redo,
            "discard": self._discard,
        }
        while True:
            action = self._actions.get()
            try:
                jobs[action]()
            except Exception as error:
                self._say(f"error: {self._node.explain(error)}")

    def _start(self) -> None:
        if not self.skill:
            raise UserError("the skill needs a name. Give it as `icl-robot teleop SKILL`")
        notice = self._recorder.start(self.skill)
        self._recording = True
        if notice:
            self._say(f"note: {notice}")
        self._say(f"Recording {self.skill}")

    def _keep(self) -> None:
        self._recording = False
        episode, warning = self._recorder.keep()
        self._say(f"Kept {episode.id}: {episode.duration:.1f} s")
        if warning:
            self._say(f"warning: {warning}")
        threading.Thread(target=self._study, args=(episode.skill,), daemon=True).start()

    def _study(self, skill: str) -> None:
        """Shows a useless demo while the table is still set. The next take does not wait for it."""
        try:
            self._memory.context(skill)
        except UserError as error:
            self._say(f"warning: {error}\nIt is stored until `icl-robot delete` removes it")

    def _redo(self) -> None:
        if self._recording:
            self._discard()
        self._start()

    def _discard(self) -> None:
        self._recording = False
        self._recorder.discard()
        self._say("Discarded")
