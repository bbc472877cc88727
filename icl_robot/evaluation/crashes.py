"""SIGKILL of the recorder and the memory node at random moments, and a full disk."""

import contextlib
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from icl_robot.errors import UserError
from icl_robot.evaluation import full_disk
from icl_robot.evaluation.crash_rig import Ledger, Rig, attempt, recording_rig
from icl_robot.evaluation.remains import MAX_KILLS
from icl_robot.memory.store import Store
from icl_robot.nodes.simulation import teach

# What is under way, and who is killed. The kills go round this list.
KILLS = (
    ("recording", "recorder"),
    ("keeping", "memory"),
    ("keeping", "recorder"),
    ("deleting", "memory"),
    ("recording", "memory"),
    ("studying", "memory"),
    ("recording", "recorder"),
    ("keeping", "memory"),
)
TAUGHT = "taught"
SECONDS = (0.4, 2.0)  # of a recording


def measure(robot: str, kills: int, seed: int) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The summary, and a record of each kill."""
    trials, records = Trials(seed), []
    with tempfile.TemporaryDirectory(prefix="icl_robot_") as folder:
        for first in range(0, kills, MAX_KILLS):
            with recording_rig(robot, seed, Path(folder), trials.ledger) as rig:
                trials.use(rig)
                for number in range(first, min(first + MAX_KILLS, kills)):
                    record = trials.run(number, *KILLS[number % len(KILLS)])
                    records.append({"robot": robot, **record})
    disk = full_disk.measure(robot, seed)
    interrupted = [record for record in records if record["interrupted"]]
    losses = [record["lost_seconds"] for record in interrupted if record["recovered"]]
    summary = {
        "kills": len(records),
        "episodes_confirmed": trials.ledger.count + disk.get("episodes_confirmed", 0),
        "episodes_lost": len(trials.ledger.lost) + disk.get("episodes_lost", 0),
        "store_opened": sum(record["store_opened"] for record in records) / max(len(records), 1),
        "interrupted": len(interrupted),
        "recovered": len(losses),
        "worst_lost_seconds": max(losses, default=0.0),
        "full_disk": disk,
    }
    return summary, records


class Trials:
    """Each operation is timed once undisturbed, so that the kills can fall all over it."""

    def __init__(self, seed: int) -> None:
        self._seed, self._rng, self.ledger = seed, np.random.default_rng(seed), Ledger()
        self._takes: dict[str, float] = {}

    def use(self, rig: Rig) -> None:
        self._rig = rig
        for _ in range(2):
            rig.record("first", 1.0)
            self.ledger.confirm(self._timed("keeping", rig.client.recorder.keep)[0])
        self._timed("deleting", partial(rig.client.delete, self.ledger.kept.popitem()[0]))

    def run(self, number: int, phase: str, victim: str) -> dict[str, Any]:
        rig, skill = self._rig, f"take {number}"
        started = time.monotonic()
        operation = self._prepare(phase, skill)
        wanted = rig.exposed
        under_way = attempt(operation) if operation else None
        delay = self._rng.uniform(0.0, 1.1 * self._takes.get(phase, 0.1))
        time.sleep(delay)
        wanted = rig.exposed if phase == "recording" else wanted
        rig.kill(victim)
        rig.restart(victim)
        record = {"phase": phase, "killed": victim, "delay": round(delay, 4), "interrupted": False}
        if (phase, victim) == ("recording", "memory"):  # the recording has gone on
            wanted, under_way = rig.exposed, attempt(rig.client.recorder.keep)
            wait([under_way])
        if phase in ("recording", "keeping"):
            record |= self._settle(skill, under_way, wanted)
        record |= {"store_opened": rig.audit(), "episodes_lost": len(self.ledger.lost)}
        return record | {"seconds": round(time.monotonic() - started, 1)}

    def _prepare(self, phase: str, skill: str) -> Callable[[], Any] | None:
        rig = self._rig
        if phase == "studying":
            study = partial(rig.client.memory.context, TAUGHT)
            if phase not in self._takes:
                self.ledger.confirm(teach(rig.client, TAUGHT, self._seed)[0])
                self._timed(phase, study)
            store = Store(rig.root)
            shutil.rmtree(store.cache_folder(store.episodes(TAUGHT)[0].id), ignore_errors=True)
            return study
        if phase == "deleting":
            doomed = next(name for name, kept in self.ledger.kept.items() if kept.skill != TAUGHT)
            return partial(rig.client.delete, self.ledger.kept.pop(doomed).id)
        rig.record(skill, self._rng.uniform(*SECONDS))
        return rig.client.recorder.keep if phase == "keeping" else None

    def _settle(self, skill: str, keep: "Future[Any] | None", wanted: float) -> dict[str, Any]:
        """Does what a person would: looks for the recording by its skill, and keeps it."""
        rig = self._rig
        if keep is not None and keep.done() and keep.exception() is None:
            self.ledger.confirm(keep.result()[0])
            return {}
        with contextlib.suppress(UserError):  # the request to keep it may never have arrived
            rig.client.recorder.keep()
        reason = "no recording of the skill is listed"
        try:
            for waiting in rig.spool.recordings():
                if waiting.skill == skill:
                    rig.spool.keep(waiting.id)
        except UserError as error:  # no loss, if the first commit has got through after all
            reason = str(error)
        found = rig.client.episodes(skill)
        if not found:
            return {"interrupted": True, "recovered": False, "reason": reason}
        self.ledger.confirm(found[0])
        lost = max(wanted - rig.last_stamp(found[0]), 0.0)
        return {"interrupted": True, "recovered": True, "lost_seconds": round(lost, 3)}

    def _timed(self, phase: str, operation: Callable[[], Any]) -> Any:
        start = time.monotonic()
        result = operation()
        self._takes[phase] = time.monotonic() - start
        return result
