"""The recorder node: spools a demonstration or a probe to disk, for the memory node to keep."""

import contextlib
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from std_srvs.srv import Trigger

from icl_robot.errors import UserError
from icl_robot.memory import spool
from icl_robot.memory.review import review
from icl_robot.memory.store import Store, check_skill
from icl_robot.memory.unfinished import Spool
from icl_robot.msg import Episode, Move
from icl_robot.nodes import names, remote_recorder
from icl_robot.nodes.graph import default_store
from icl_robot.nodes.observations import ObservationStream, Snapshot
from icl_robot.nodes.pulse import Pulse
from icl_robot.nodes.recording import Recording, open_writer
from icl_robot.nodes.remote_memory import RemoteMemory, episode_message, insist
from icl_robot.nodes.shell import Shell, serve
from icl_robot.srv import CommitEpisode, DeleteEpisode, KeepRecording, ListEpisodes, StartRecording

MAX_GAP = 0.5  # seconds missing from the end that are worth a warning
PATIENCE = 10.0  # wall seconds to wait for observations
SILENCE = 2.0  # wall seconds without one, after which no more are expected


class RecorderNode(Shell):
    def __init__(self) -> None:
        super().__init__("recorder")
        usual = default_store(namespace=self.get_namespace())
        root = self.parameter("store", str(usual), "The memory node's folder")
        self._store = Store(Path(root))
        self._spool = Spool(self._store)
        self._preset = self.robot_preset()
        self._max_duration = self.positive("max_duration", 600.0, "Seconds to record, at most")
        self._recording: Recording | None = None
        self._stream = ObservationStream(self, self._on_snapshot, backlog=30)
        self._memory = RemoteMemory(self)
        self._committer = self.create_client(CommitEpisode, names.COMMIT_EPISODE)
        for path in self._store.unfinished():
            self.get_logger().warning(spool.notice(path))
        slow = ReentrantCallbackGroup()
        for kind, name, callback in (
            (StartRecording, names.START_RECORDING, self._on_start),
            (KeepRecording, names.KEEP_RECORDING, self._on_keep),
            (Trigger, names.DISCARD_RECORDING, self._on_discard),
            (ListEpisodes, remote_recorder.LIST_UNFINISHED, self._on_list_unfinished),
            (CommitEpisode, remote_recorder.KEEP_UNFINISHED, self._on_keep_unfinished),
            (DeleteEpisode, remote_recorder.DISCARD_UNFINISHED, self._on_discard_unfinished),
        ):
            self.create_service(kind, name, callback, callback_group=slow)
        Pulse(self, "recorder node").keep_up()

    def close(self) -> None:
        if self._recording is not None:
            self.get_logger().warning(spool.notice(self._finish().writer.path))

    def _on_snapshot(self, snapshot: Snapshot) -> None:
        recording = self._recording
        if recording is None or recording.fault:
            return
        try:
            if snapshot.stamp - recording.started > self._max_duration:
                raise UserError(f"it ran past max_duration, {self._max_duration:.0f} s")
            recording.add(snapshot)
        except Exception as error:
            recording.fault = self.explain(error)
            self.get_logger().error(f"the recording has stopped: {recording.fault}")

    async def _on_start(self, request: Any, response: Any) -> Any:
        with self.answering(response):
            check_skill(request.skill, "probe" if request.probe else "demo")
            stored = None if request.probe else await self.in_thread(self._memory.calibration)
            waiting = await self.in_thread(self._store.unfinished)
            if self._recording is not None and self._recording.fault:
                waiting.append(self._finish().writer.path)
            if self._recording is not None:
                busy = "a probe" if self._recording.is_probe else repr(self._recording.skill)
                raise UserError(f"{busy} is being recorded; end it with `icl-robot recording`")
            writer = open_writer(self._store, self._preset, request.skill, request.probe)
            keep = self._memory.keep_calibration_later
            self._recording = recording = Recording(request.skill, writer, self.now(), stored, keep)
            await self._until(lambda: bool(writer.count or recording.fault))
            if not writer.count and recording is self._recording:
                await self._discard(self._finish())
                raise UserError(f"cannot record: {recording.fault or self._stream.why_silent()}")
            response.message = "\n".join(map(spool.notice, waiting))
        return response

    async def _on_keep(self, request: Any, response: Any) -> Any:
        with self.answering(response):
            end = self.now()  # frames from before it may still be on their way
            if (current := self._recording) is not None:
                if current.is_probe != bool(request.moves):
                    raise UserError("a probe is kept with its moves, and a demonstration without")
                await self._until(lambda: current.has_reached(end, SILENCE))
                if current is not self._recording:
                    raise UserError("another client has ended the recording")
            recording, silence = self._finish(), self._stream.why_silent()
            path = recording.writer.path
            if recording.writer.count < 2 or (recording.fault and recording.is_probe):
                await self._discard(recording)
                cause = recording.fault or f"it is empty: {silence}"
                raise UserError(f"the recording was not kept, because {cause}")
            warnings = [recording.bump]
            if (lost := end - recording.last_stamp) > MAX_GAP:
                warnings.append(f"the recording's last {lost:.1f} s are missing: {silence}")
            try:
                if recording.fault:
                    raise UserError(f"the recording stopped early, because {recording.fault}")
                if not recording.is_probe:
                    warnings += await self.in_thread(lambda: review(path))
                response.episode = await self._commit(recording.skill, path.name, request.moves)
            except UserError as error:
                if recording.is_probe:  # its moves are in this request alone
                    await self._discard(recording)
                    raise
                advice = spool.how_to_finish(path.name)
                raise UserError(f"{error}\nWhat was recorded is safe: {advice}") from error
            response.message = "\n".join(filter(None, warnings))
        return response

    async def _on_discard(self, _: Any, response: Any) -> Any:
        with self.answering(response):
            await self._discard(self._finish())
        return response

    async def _on_list_unfinished(self, _: Any, response: Any) -> Any:
        with self.answering(response):
            found = await self.in_thread(self._spool.recordings)
            response.episodes = [*map(episode_message, found)]
        return response

    async def _on_keep_unfinished(self, request: Any, response: Any) -> Any:
        with self.answering(response):
            name = request.spool_name
            skill, warnings = await self.in_thread(lambda: self._spool.prepare(name, request.skill))
            response.episode, response.message = await self._commit(skill, name), warnings
        return response

    async def _on_discard_unfinished(self, request: Any, response: Any) -> Any:
        with self.answering(response):
            await self.in_thread(lambda: self._spool.discard(request.id))
        return response

    async def _commit(self, skill: str, name: str, moves: Sequence[Move] = ()) -> Episode:
        def commit() -> Episode:
            request = CommitEpisode.Request(skill=skill, spool_name=name, moves=moves)
            try:
                return insist(self._committer, request).episode
            except UserError:
                # The store's lock waits out a long commit, and it knows if the answer was lost.
                for info in self._store.episodes(skill, kind=None):
                    if info.id == name:
                        return episode_message(info)
                raise

        return await self.in_thread(commit)

    async def _discard(self, recording: Recording) -> None:
        await self.in_thread(lambda: self._store.discard(recording.writer.path))

    async def _until(self, condition: Callable[[], bool]) -> None:
        def wait() -> None:
            deadline = time.monotonic() + PATIENCE
            while not condition() and time.monotonic() < deadline:
                time.sleep(0.02)

        await self.in_thread(wait)

    def _finish(self) -> Recording:
        recording, self._recording = self._recording, None
        if recording is None:
            raise UserError(remote_recorder.NOT_RECORDING)
        with contextlib.suppress(UserError):  # a bag without its summary is repaired when kept
            recording.writer.close()
        return recording


def main() -> int:
    return serve(RecorderNode)


if __name__ == "__main__":
    sys.exit(main())
