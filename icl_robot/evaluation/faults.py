"""The faults suite: what goes wrong around a real arm, through the ROS graph."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from icl_robot.errors import UserError
from icl_robot.evaluation import crashes, gamepad, injections, soak
from icl_robot.evaluation.fault_kinds import KINDS
from icl_robot.evaluation.workers import run_jobs
from icl_robot.nodes import foreign
from icl_robot.sim.arms import ARMS

SCENARIOS = ("injections", "crashes", "gamepad", "soak")
REPEATS, KILLS, SOAK_MINUTES = 3, 100, 30.0


def evaluate(
    robot: str | None = None,
    episodes: int | None = None,
    seed: int = 1000,
    scenarios: Sequence[str] = SCENARIOS,
) -> dict[str, Any]:
    """On both arms, unless one is named. Tune on seeds below 1000.

    Args:
        episodes: For each kind of fault, each crashing node and each task, in place of full size.
        scenarios: A kind of fault stands for the injections of that kind alone.
    """
    if not scenarios or not set(scenarios) <= {*SCENARIOS, *KINDS}:
        choices = ", ".join([*SCENARIOS, *KINDS])
        raise UserError(f"unknown scenarios {list(scenarios)}; choose from {choices}")
    foreign.interfaces("control_msgs.action")
    robots = [robot] if robot else list(ARMS)
    summary: dict[str, Any] = {}
    records: dict[str, list[injections.Record]] = {}

    if kinds := [kind for kind in KINDS if kind in scenarios or "injections" in scenarios]:
        runs = [injections.inject_all(arm, kinds, episodes or REPEATS, seed) for arm in robots]
        records["injections"] = [record for run in runs for record in run]
        summary |= injections.summarise(records["injections"])
    if "crashes" in scenarios:
        kills = 2 * episodes if episodes else KILLS // len(robots)
        crashed = {arm: crashes.measure(arm, kills, seed) for arm in robots}
        records["crashes"] = [record for _, run in crashed.values() for record in run]
        summary["episodes_lost"] = sum(figures["episodes_lost"] for figures, _ in crashed.values())
        summary["crashes"] = {arm: figures for arm, (figures, _) in crashed.items()}
    if "gamepad" in scenarios:
        records["gamepad"] = [record for arm in robots for record in gamepad.measure(arm, seed)[1]]
        summary["gamepad_success"] = float(np.mean([it["success"] for it in records["gamepad"]]))
    if "soak" in scenarios:
        minutes = 0.0 if episodes else SOAK_MINUTES
        work = partial(soak.soak, seed=seed, rounds=episodes or 1, minutes=minutes)
        runs = run_jobs(work, robots, len(robots), "soak")
        records["soak"] = [record for run in runs for record in run]
        summary |= soak.summarise(records["soak"])

    episodes_of = [{"scenario": name, **it} for name, run in records.items() for it in run]
    return {
        "suite": "faults",
        "robots": robots,
        "seed": seed,
        "summary": summary,
        "episodes": episodes_of,
    }
