"""Studying demos in a process of its own.

Loading torch holds the interpreter for longer than a node's pulse may be silent.
"""

import contextlib
import os
import struct
import subprocess
import sys
import threading
import traceback
from pathlib import Path
from typing import BinaryIO

from icl_robot.context.lesson import Lesson
from icl_robot.errors import UserError
from icl_robot.memory.local import LocalMemory
from icl_robot.memory.store import Store

_ANSWER = struct.Struct("<?Q")  # whether a lesson follows or an error's text, and its length


class StudyingApart(LocalMemory):
    """For one thread at a time. The process starts when it is needed, and ends with this one."""

    _process: subprocess.Popen[bytes] | None = None

    def learn(self, episode_id: str) -> Lesson:
        if self._process is None or self._process.poll() is not None:
            command = [sys.executable, "-m", __name__, str(self.store.root)]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        process = self._process
        assert process.stdin is not None and process.stdout is not None
        try:
            process.stdin.write(f"{episode_id}\n".encode())
            process.stdin.flush()
            learnt, size = _ANSWER.unpack(process.stdout.read(_ANSWER.size))
        except (BrokenPipeError, struct.error) as error:
            raise UserError(f"the studying process ended with status {process.wait()}") from error
        answer = process.stdout.read(size)
        if not learnt:
            raise UserError(answer.decode(errors="replace"))
        return Lesson.from_bytes(answer)


def _answer(root: Path, episode_id: str, pipe: BinaryIO) -> None:
    try:
        learnt, answer = True, LocalMemory(Store(root)).learn(episode_id).to_bytes()
    except Exception as error:
        text = str(error) if isinstance(error, UserError) else traceback.format_exc()
        learnt, answer = False, text.encode(errors="replace")
    pipe.write(_ANSWER.pack(learnt, len(answer)) + answer)
    pipe.flush()


def _serve(root: Path) -> None:
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever a library prints is no answer
    with contextlib.suppress(KeyboardInterrupt):
        for line in sys.stdin:  # which ends however the parent does, also in the midst of a study
            threading.Thread(target=_answer, args=(root, line.strip(), pipe)).start()
    os._exit(0)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
