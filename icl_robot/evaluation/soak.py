"""The basic tasks over and over in one graph, with and without the drivers' quirks."""

import time
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import psutil

from icl_robot.evaluation.graph import attempt
from icl_robot.evaluation.injections import REAL_LIMITS, Record
from icl_robot.evaluation.referee import Referee
from icl_robot.evaluation.statistics import paired_interval, rate
from icl_robot.nodes.client import Client
from icl_robot.nodes.graph import SimOptions
from icl_robot.nodes.processes import Processes
from icl_robot.nodes.simulation import private_simulation, teach
from icl_robot.sim.layouts import TASKS

WARMING_UP = 1 / 3  # of the time, in which caches fill


def soak(robot: str, seed: int, rounds: int, minutes: float) -> list[Record]:
    """Each round has every task once, with new objects and a new demo. Both bounds are minimums."""
    records = []
    options = SimOptions(robot, seed=seed, quirks=True)
    with private_simulation(options, {"guard": REAL_LIMITS}) as (client, processes):
        started = time.monotonic()
        for index in count():
            for task in TASKS:
                pair = _pair(client, robot, task, seed + index)
                passed = (time.monotonic() - started) / 60.0
                records.append({**pair, "minute": passed, "megabytes": _megabytes(processes)})
            if index + 1 >= rounds and passed >= minutes:
                break
    return records


def summarise(records: Sequence[Record]) -> Record:
    with_them, without = ([it[key]["success"] for it in records] for key in ("quirks", "ideal"))
    summary = rate("success_quirks", with_them) | rate("success_ideal", without)
    summary["success_difference_interval"] = paired_interval(with_them, without)
    summary["soak_limit_violations"] = sum(
        len(it[key]["violations"]) for it in records for key in ("quirks", "ideal")
    )
    for robot in dict.fromkeys(record["robot"] for record in records):
        own = [record for record in records if record["robot"] == robot]
        runs, late = [it["quirks"] for it in own], own[int(WARMING_UP * len(own)) :]
        minutes = [record["minute"] for record in late]
        summary[robot] = {
            "success_quirks": float(np.mean([run["success"] for run in runs])),
            "success_ideal": float(np.mean([it["ideal"]["success"] for it in own])),
            "tracking_rms_mm": float(np.median([run["tracking_rms_mm"] for run in runs])),
            "tracking_max_mm": max(run["tracking_max_mm"] for run in runs),
            "soak_minutes": minutes[-1],
            "megabytes": own[-1]["megabytes"],
            "megabytes_per_minute": {
                node: float(np.polyfit(minutes, [it["megabytes"][node] for it in late], 1)[0])
                for node in own[-1]["megabytes"]
            },
        }
    return summary


def _pair(client: Client, robot: str, task: str, seed: int) -> Record:
    """The same demo and layout, first with the quirks and then without."""
    skill = f"{task} {seed}"
    record: dict[str, Any] = {"robot": robot, "task": task, "seed": seed}
    client.rearrange(seed, task)
    teach(client, skill, 0)
    for condition in ("quirks", "ideal"):
        client.disturb("no_quirks", condition == "ideal")
        client.rearrange(0)
        client.guard.arm()
        client.audit()
        outcome, referee = attempt(client, skill), Referee(robot, client.audit())
        violations = referee.violations(client.guard.limits())
        record[condition] = {**outcome, "violations": violations, **referee.motion()}
    client.disturb("no_quirks", False)
    return record


def _megabytes(processes: Processes) -> dict[str, float]:
    running = processes.running.items()
    return {name: psutil.Process(it.pid).memory_info().rss / 1e6 for name, it in running}
