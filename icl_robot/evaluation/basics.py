"""The basics suite: bowl, stack, button and drawer, each from a demo in another layout."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from icl_robot.errors import UserError
from icl_robot.evaluation.episode import CONDITIONS, run_episode
from icl_robot.evaluation.statistics import wilson_interval
from icl_robot.evaluation.workers import load_policy, run_jobs
from icl_robot.sim.layouts import TASKS

CONTROL_EPISODES = 5  # of each task


def evaluate(
    robot: str = "franka",
    policy: str | None = None,
    demos: int = 1,
    episodes: int = 25,
    seed: int = 1000,
    workers: int = 2,
) -> dict[str, Any]:
    """Run ``episodes`` of each task, on the seeds from ``seed`` up. Tune on seeds below 1000."""
    for name, value in (("demos", demos), ("episodes", episodes), ("workers", workers)):
        if value < 1:
            raise UserError(f"{name} must be at least 1, not {value}")
    controls = min(episodes, CONTROL_EPISODES)
    counts = {"success": episodes, "blind_replay": controls, "wrong_demo": controls}
    if robot == "ur5e":
        counts["cross_arm"] = episodes
    jobs = [
        (task, seed + index, condition)
        for condition, count in counts.items()
        for task in TASKS
        for index in range(count)
    ]
    records = run_jobs(partial(_run, robot, policy, demos), jobs, workers, f"basics on {robot}")
    return {
        "suite": "basics",
        "robot": robot,
        "policy": policy or "default",
        "demos": demos,
        "seed": seed,
        "summary": summarise(records),
        "episodes": records,
    }


def summarise(records: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Each condition's rate, 95% interval and count: overall, and under ``tasks`` for each task."""
    by_task = {task: _rates([r for r in records if r["task"] == task]) for task in TASKS}
    return {**_rates(records), "tasks": by_task}


def _rates(records: Sequence[dict[str, Any]]) -> dict[str, Any]:
    rates: dict[str, Any] = {}
    for condition in CONDITIONS:
        outcomes = [record["success"] for record in records if record["condition"] == condition]
        if outcomes:
            rates[condition] = sum(outcomes) / len(outcomes)
            rates[f"{condition}_interval"] = list(wilson_interval(outcomes))
            rates[f"{condition}_episodes"] = len(outcomes)
    return rates


def _run(robot: str, policy: str | None, demos: int, job: tuple[str, int, str]) -> dict[str, Any]:
    task, seed, condition = job
    return run_episode(load_policy(policy), robot, task, seed, condition, demos)
