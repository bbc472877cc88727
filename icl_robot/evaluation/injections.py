"""Faults injected into a moving arm's graph, with the guard's defaults for a real arm."""

import contextlib
import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from icl_robot.errors import UserError
from icl_robot.evaluation.fault_kinds import KINDS
from icl_robot.evaluation.graph import TASK
from icl_robot.evaluation.movers import Stage, wait_for
from icl_robot.evaluation.referee import Referee
from icl_robot.motion.limits import Limits
from icl_robot.motion.vitals import TIMEOUT
from icl_robot.nodes.graph import SimOptions
from icl_robot.nodes.simulation import private_simulation, teach

REAL_LIMITS = {
    "workspace_min": [0.1, -0.65, 0.0],
    "workspace_max": [0.8, 0.65, 0.7],
    **{key: getattr(Limits, key) for key in ("tool_speed", "joint_acceleration", "joint_jerk")},
}
AS_IF_REAL = {
    "guard": {**REAL_LIMITS, "start_armed": False, "timeout": TIMEOUT},
    "sim": {"patient": False, "frame_rate": 15.0},
}
MOVING = 0.04  # metres a second at the tool
FAULT_SECONDS = 1.0
WATCHING = 0.6  # seconds after the repair, and again after arming, in which nothing may move
TRIES = 5

Record = dict[str, Any]


class NotMoving(UserError):
    """The fault was never injected."""


def inject_all(robot: str, kinds: Sequence[str], repeats: int, seed: int) -> list[Record]:
    """Each round has every kind once, in a graph of its own."""
    records: list[Record] = []
    # Fast DDS does not always connect a killed node's successor, so kills come last.
    ordered = sorted(kinds, key=lambda kind: kind.endswith("_killed"))
    for number in range(seed, seed + repeats):
        jobs = deque((kind, number + turn) for turn, kind in enumerate(ordered))
        while jobs:
            records += _in_one_graph(robot, number, jobs)
    return records


def _in_one_graph(robot: str, seed: int, jobs: deque[tuple[str, int]]) -> Iterator[Record]:
    """Takes jobs until none is left, or the arm cannot be set going after a kill."""
    options, killed = SimOptions(robot, TASK, seed, quirks=True, teleop="gamepad"), False
    with contextlib.ExitStack() as afterwards, private_simulation(options, AS_IF_REAL) as graph:
        stage = Stage(robot, *graph, np.random.default_rng(seed))
        afterwards.callback(stage.remains.close)
        teach(stage.client, TASK, seed)
        stage.client.memory.context(TASK)
        with stage.gamepad:
            for kind, turn in tqdm(list(jobs), desc=f"faults on {robot}", unit="fault"):
                try:
                    yield {"robot": robot, "kind": kind, "seed": seed, **_inject(stage, kind, turn)}
                except NotMoving:
                    if not killed:
                        raise
                    return
                killed |= jobs.popleft()[0].endswith("_killed")


def summarise(records: Sequence[Record]) -> Record:
    alive = [record for record in records if not record["kind"].startswith("guard_")]
    dead = [record for record in records if record["kind"].startswith("guard_")]

    def worst(among: Sequence[Record], key: str) -> float | None:
        return max((record[key] for record in among), default=None)

    return {
        "fault_kinds": len({record["kind"] for record in records}),
        "injections": len(records),
        "limit_violations": sum(len(record["violations"]) for record in records),
        "restarts": sum(record["restarted"] for record in records),
        "worst_stop_ms": worst(alive, "stop_ms"),
        "worst_stop_wall_ms": worst(alive, "stop_wall_ms"),
        "median_stop_ms": float(np.median([it["stop_ms"] for it in alive])) if alive else None,
        "guard_dead_worst_rest_s": worst(dead, "rest_s"),
        "guard_dead_worst_travel_m": worst(dead, "travel_m"),
        "top_tool_speed": worst(records, "top_tool_speed"),
        "top_join_acceleration": worst(records, "top_join_acceleration"),
        "left_armed": sorted({record["kind"] for record in records if not record["disarmed"]}),
        "stops_without_a_fault": sum(len(record["early_stops"]) for record in records),
        "real_time_factor": float(np.median([it["real_time_factor"] for it in records])),
    }


def _inject(stage: Stage, name: str, turn: int) -> Record:
    """An attempt that ends before its fault is counted, judged, and made again."""
    robot, client, kind = stage.robot, stage.client, KINDS[name]
    mover, early, violations = kind.movers[turn % len(kind.movers)], [], []
    for _ in range(TRIES):
        _reset(stage)
        with stage.moving(mover) as at_work:

            def is_stopped() -> bool:
                return not (at_work() and client.guard.status().armed)

            for delay in (stage.rng.uniform(0.1, 1.2), 0.0):
                wait_for(lambda: stage.tool_speed > MOVING or is_stopped(), "the arm to move")
                time.sleep(delay)
            if is_stopped():
                early.append(client.guard.status().reason)
                violations += Referee(robot, client.audit()).violations(client.guard.limits())
                if client.guard.status().armed:  # the guard did not stop it
                    break
                continue
            fault_at = time.monotonic()
            with kind.inject(stage):
                _pass(stage, FAULT_SECONDS)
            _pass(stage, WATCHING)
            status = client.guard.status()
            _arm(stage)
            _pass(stage, WATCHING)
            referee = Referee(robot, client.audit(fault_at))
        return {
            "mover": mover,
            "reason": status.reason,
            "disarmed": not status.armed,
            "early_stops": early,
            "violations": violations + referee.violations(client.guard.limits()),
            **referee.stop(),
            **referee.motion(),
        }
    raise NotMoving(f"the {mover} ended before the fault {name}: {early}")


def _reset(stage: Stage) -> None:
    client = stage.client
    client.guard.stop()
    client.guard.set_keep_out([])
    with contextlib.suppress(UserError):  # only a probe whose node was killed leaves one
        client.recorder.discard()
    client.rearrange(int(stage.rng.integers(2**31)))
    _arm(stage)
    client.audit()


def _arm(stage: Stage) -> None:
    def is_armed() -> bool:
        stage.client.guard.arm()
        return True

    wait_for(is_armed, "the guard to accept arming")
    wait_for(lambda: stage.client.guard.status().armed, "the guard to be armed")


def _pass(stage: Stage, seconds: float) -> None:
    """Lets that much time pass in the simulator, whose clock may be the fault."""
    start = stage.exposures
    wait_for(lambda: stage.exposures - start > seconds * AS_IF_REAL["sim"]["frame_rate"], "frames")
