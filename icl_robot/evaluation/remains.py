"""What Fast DDS leaves in shared memory when one of a graph's processes is killed."""

import contextlib
import fcntl
import subprocess
from pathlib import Path
from typing import IO

MAX_KILLS = 16  # in one graph: each uses up one of the 32 ports on which peers look for each other


class Remains:
    """Frees a killed process's segments, and keeps its ports from being used again.

    Peers may not notice the death, and go on writing to the old port's memory. A successor on the
    same port then never hears them.
    """

    def __init__(self) -> None:
        self._ports: list[IO[bytes]] = []

    def kill(self, process: subprocess.Popen[bytes]) -> None:
        opened = set()
        for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                opened.add(descriptor.readlink())
        process.kill()
        process.wait()
        for path in opened:  # an `_el` file is the lock on what the process alone reads or writes
            if path.match("/dev/shm/fastrtps_port*_el"):
                self._hold(path.open("ab"))
            elif path.match("/dev/shm/fastrtps_*_el"):
                _remove(path)

    def _hold(self, lock: IO[bytes]) -> None:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._ports.append(lock)
        except BlockingIOError:  # another graph's process has taken the port already
            lock.close()

    def close(self) -> None:
        for lock in self._ports:
            _remove(Path(lock.name))
            lock.close()


def _remove(lock: Path) -> None:
    name = lock.name.removesuffix("_el")
    for each in (name, f"sem.{name}_mutex", lock.name):
        lock.with_name(each).unlink(missing_ok=True)
