"""Recording onto a disk that fills up, through the ROS graph."""

import contextlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from icl_robot.errors import UserError
from icl_robot.evaluation.crash_rig import Ledger, recording_rig
from icl_robot.evaluation.small_disk import on_small_disk, why_impossible

ROOM = 1_500_000  # bytes left for the recording: a few frames
TIMEOUT = 600.0


def measure(robot: str, seed: int) -> dict[str, Any]:
    if reason := why_impossible():
        return {"skipped": reason}
    with tempfile.TemporaryDirectory(prefix="icl_robot_") as folder:
        disk, report = Path(folder, "disk"), Path(folder, "report.json")
        disk.mkdir()
        inside = [sys.executable, "-m", __name__, robot, str(seed), str(disk), str(report)]
        ended = subprocess.run(
            [*on_small_disk(disk), *inside], stderr=subprocess.PIPE, text=True, timeout=TIMEOUT
        )
        if ended.returncode:
            raise UserError(f"the trial on a full disk failed:\n{ended.stderr}")
        return dict(json.loads(report.read_text()))


def _fill(path: Path) -> None:
    with contextlib.suppress(OSError), path.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(65536))


def _trial(robot: str, seed: int, disk: Path) -> dict[str, Any]:
    ledger = Ledger()
    with recording_rig(robot, seed, disk / "store", ledger) as rig:
        recorder, errors = rig.client.recorder, []
        for _ in range(2):
            rig.record("before", 0.5)
            ledger.confirm(recorder.keep()[0])
        (disk / "room").write_bytes(bytes(ROOM))
        _fill(disk / "filler")
        (disk / "room").unlink()
        rig.record("cut short", 2.0)
        _fill(disk / "filler")
        for call in (recorder.keep, lambda: recorder.start("refused")):
            try:
                call()
            except UserError as error:
                errors.append(str(error))
        opened = rig.audit()
        doomed = ledger.kept.popitem()[0]
        rig.client.delete(doomed)
        deleted = doomed not in {episode.id for episode in rig.client.episodes()}

        (disk / "filler").unlink()
        kept = [rig.spool.keep(waiting.id)[0] for waiting in rig.spool.recordings()]
        rig.record("after", 0.5)
        for episode in (*kept, recorder.keep()[0]):
            ledger.confirm(episode)
        return {
            "clear_errors": len(errors) == 2 and all("is full" in error for error in errors),
            "errors": errors,
            "deleted_while_full": deleted,
            "recovered": [episode.skill for episode in kept] == ["cut short"],
            "recovered_seconds": round(sum(episode.duration for episode in kept), 3),
            "works_again": bool(rig.client.episodes("after")),
            "store_opened": rig.audit() and opened,
            "episodes_confirmed": ledger.count,
            "episodes_lost": len(ledger.lost),
        }


if __name__ == "__main__":
    Path(sys.argv[4]).write_text(
        json.dumps(_trial(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])))
    )
