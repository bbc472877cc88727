"""The probe suite: calibration's accuracy, tasks after a change, and noticing a bump."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from icl_robot.errors import UserError
from icl_robot.evaluation import probe_scenarios
from icl_robot.evaluation.probe_scenarios import Record
from icl_robot.evaluation.probe_streams import compare_halves
from icl_robot.evaluation.statistics import paired_interval, rate
from icl_robot.evaluation.workers import load_policy, run_jobs

SCENARIOS = ("accuracy", "biased", "bumps", "changes")
BAD_MM = 10.0
NOTICE_SECONDS = 1.0


def evaluate(
    robot: str = "franka",
    policy: str | None = None,
    episodes: int = 50,
    seed: int = 1000,
    workers: int = 2,
    scenarios: Sequence[str] = SCENARIOS,
    data: Path | None = None,
) -> dict[str, Any]:
    """Run ``episodes`` of each scenario, on the seeds from ``seed`` up. Tune below 1000.

    ``data`` is a folder with a real arm's pose stream and its camera's, for a hand-eye fit.
    """
    for name, value in (("episodes", episodes), ("workers", workers)):
        if value < 1:
            raise UserError(f"{name} must be at least 1, not {value}")
    if not scenarios or not set(scenarios) <= set(SCENARIOS):
        raise UserError(f"unknown scenarios {scenarios!r}; choose from {', '.join(SCENARIOS)}")
    real = {} if data is None else {"hand_eye": _compare_streams(data)}
    jobs = [(scenario, seed + index) for scenario in scenarios for index in range(episodes)]
    batches = run_jobs(partial(_run, robot, policy), jobs, workers, f"probe on {robot}")
    records = [record for batch in batches for record in batch]
    return {
        "suite": "probe",
        "robot": robot,
        "policy": policy or "default",
        "seed": seed,
        "summary": summarise(records) | real,
        "episodes": records,
    }


def _compare_streams(folder: Path) -> dict[str, Any]:
    streams = sorted(folder.rglob("*.csv"))
    if len(streams) != 2:
        raise UserError(f"{folder} must hold two .csv pose streams, the hand's named first")
    return compare_halves(*streams)


def summarise(records: Sequence[Record]) -> dict[str, Any]:
    by_scenario = {name: [r for r in records if r["scenario"] == name] for name in SCENARIOS}
    summary = _accuracy(by_scenario["accuracy"]) if by_scenario["accuracy"] else {}
    if by_scenario["biased"]:
        summary["biased"] = _accuracy(by_scenario["biased"])
    return summary | _bumps(by_scenario["bumps"]) | _changes(by_scenario["changes"])


def _accuracy(records: Sequence[Record]) -> dict[str, Any]:
    errors = _values(records, "error_mm")
    return {
        "probes": len(records),
        "median_mm": _percentile(errors, 50),
        "p95_mm": _percentile(errors, 95),
        "max_mm": _percentile(errors, 100),
        "bad_accepted": sum(error > BAD_MM for error in errors),
        "refusals": 1.0 - len(errors) / len(records),
        "held_out_median_mm": _percentile(_values(records, "held_out_mm"), 50),
        "time_offset_p95_ms": _percentile(_values(records, "time_offset_error_ms"), 95),
        "motion_seconds": max(_values(records, "motion_seconds")),
        "compute_seconds": max(_values(records, "compute_seconds")),
    }


def _bumps(records: Sequence[Record]) -> dict[str, Any]:
    bumped = [record for record in records if record.get("bumped")]
    if not bumped:
        return {}
    delays = [record.get("after_seconds") for record in bumped]
    noticed = [delay is not None and delay <= NOTICE_SECONDS + 1e-6 for delay in delays]
    recovered = _values(bumped, "recovered_mm")
    return {
        **rate("bump_noticed", noticed),
        "false_alarms": sum("alarm" in r and r["after_seconds"] is None for r in records),
        "undisturbed_runs": sum(record.get("bumped") is False for record in records),
        "bump_recovered": len(recovered) / len(bumped),
        "bump_recovered_median_mm": _percentile(recovered, 50),
        "bump_recovered_max_mm": _percentile(recovered, 100),
    }


def _changes(records: Sequence[Record]) -> dict[str, Any]:
    seeds = sorted({record["seed"] for record in records})
    won = {(record["condition"], record["seed"]) for record in records if record["success"]}
    summary: dict[str, Any] = {}
    for condition in dict.fromkeys(record["condition"] for record in records):
        tried = [record["seed"] for record in records if record["condition"] == condition]
        is_control = condition.endswith("_probe")  # the others count a refused probe as a failure
        outcomes = [(condition, seed) in won for seed in (tried if is_control else seeds)]
        summary |= rate(f"success_{condition}", outcomes)
        if condition.startswith("after_"):
            baseline = [("unshifted", seed) in won for seed in seeds]
            summary[f"success_{condition}_difference_interval"] = paired_interval(
                outcomes, baseline
            )
    if noticed := [record["shift_noticed"] for record in records if "shift_noticed" in record]:
        summary |= rate("shift_noticed", noticed)
    return summary


def _values(records: Sequence[Record], key: str) -> list[float]:
    return [record[key] for record in records if key in record]


def _percentile(values: Sequence[float], percent: float) -> float | None:
    return float(np.percentile(values, percent)) if values else None


def _run(robot: str, policy: str | None, job: tuple[str, int]) -> list[Record]:
    scenario, seed = job
    if scenario == "changes":
        records = probe_scenarios.changes(load_policy(policy), robot, seed)
    elif scenario == "bumps":
        records = probe_scenarios.bumps(robot, seed)
    else:
        records = probe_scenarios.accuracy(robot, seed, biased=scenario == "biased")
    return [{"scenario": scenario, "seed": seed, **record} for record in records]
