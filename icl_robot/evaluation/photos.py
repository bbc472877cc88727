"""The photos suite: a reach and a grasp shown over one real view, and previewed on another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.stats import binom

from icl_robot.context.chunk import BLOCKED, Status
from icl_robot.context.demo import Demo
from icl_robot.context.observation import CameraFrame, Observation
from icl_robot.errors import UserError
from icl_robot.evaluation.retouch import frame_points, move_alone
from icl_robot.evaluation.shelf import OBJECTS, read_views
from icl_robot.evaluation.workers import load_policy, run_jobs
from icl_robot.geometry.poses import Array, look_at, make_pose, transform_points
from icl_robot.geometry.rigid import turn_about
from icl_robot.policy import Policy

CONDITIONS = ("scene_moved", "object_moved")
OPEN, CLOSED = 0.08, 0.02
REACH = 0.2
SEEN_IN_BOTH = 0.006
FEWEST_PIXELS = 1500

_views = lru_cache(maxsize=1)(read_views)


@dataclass(frozen=True, eq=False)
class Trial:
    """``site`` is grasped in ``shown``, and lies at ``target`` in ``now``."""

    shown: CameraFrame
    now: CameraFrame
    site: Array
    target: Array
    whole_scene_target: Array


def evaluate(
    data: Path, policy: str | None = None, episodes: int = 15, seed: int = 1000, workers: int = 2
) -> dict[str, Any]:
    """``episodes`` for each object and condition. A refusal counts as an endless error."""
    _views(data)
    jobs = [
        (condition, name, seed + index)
        for condition in CONDITIONS
        for name in OBJECTS
        for index in range(episodes)
    ]
    records = run_jobs(partial(_run, data, policy), jobs, workers, "photos")
    summary = _figures(records)
    for key, values in (("condition", CONDITIONS), ("object", OBJECTS)):
        summary |= {value: _figures([r for r in records if r[key] == value]) for value in values}
    return {
        "suite": "photos",
        "policy": policy or "default",
        "seed": seed,
        "summary": summary,
        "episodes": records,
    }


def draw_trial(views: Sequence[CameraFrame], condition: str, name: str, rng: Generator) -> Trial:
    """Two views that both see the object, and a point of it that is in both."""
    for _ in range(1000):
        shown, now = (views[index] for index in rng.choice(len(views), 2, replace=False))
        before, after = frame_points(shown), frame_points(now)
        before, mask = before[OBJECTS[name].contains(before)], OBJECTS[name].contains(after)
        if min(len(before), mask.sum()) < FEWEST_PIXELS:
            continue
        site = rng.choice(before)
        if np.sum(np.linalg.norm(after[mask] - site, axis=1) < SEEN_IN_BOTH) < 10:
            continue
        alone = np.eye(4)
        if condition == "object_moved":
            heading = rng.uniform(-np.pi, np.pi)
            shift = rng.uniform(0.03, 0.06) * np.array([np.cos(heading), np.sin(heading), 0.0])
            alone = turn_about(site, np.array(rng.uniform(-0.25, 0.25)), shift)
            now, in_sight = move_alone(now, mask, alone)
            if in_sight < 0.8:  # It went behind something, or turned its face away.
                continue
        shift = np.append(rng.uniform(-0.15, 0.15, 2), 0.0)
        whole = turn_about(site, np.array(rng.uniform(-np.pi / 2, np.pi / 2)), shift)
        now = replace(now, base_from_camera=whole @ now.base_from_camera)
        targets = (transform_points(motion, site) for motion in (whole @ alone, whole))
        return Trial(shown, now, site, *targets)
    raise UserError(f"no two frames show the {name}; is this the toolbox's sample scene?")


def closing_place(policy: Policy, trial: Trial) -> tuple[Array | None, str]:
    """Where the previewed path closes the gripper, or why it does not."""
    assert trial.shown.base_from_camera is not None
    rotation = look_at(trial.shown.base_from_camera[:3, 3], trial.site)[:3, :3]
    left = np.append(np.linspace(REACH, 0.0, 21), np.zeros(10))
    poses = make_pose(trial.site - left[:, None] * rotation[:, 2], rotation)
    widths = np.interp(np.arange(len(poses)), (22, 27), (OPEN, CLOSED))
    frames = {"camera": trial.shown}
    shown = [Observation(0.1 * n, frames, poses[n], widths[n]) for n in range(len(poses))]
    try:
        policy.prompt([Demo(shown)])
    except UserError as error:
        return None, str(error)
    # The arm waits above the scene, wherever that now is.
    start = make_pose(np.add(trial.site, (0.0, 0.0, 0.5)), rotation)
    path = policy.preview(Observation(0.0, {"camera": trial.now}, start, OPEN))
    closed = np.flatnonzero(path.gripper_width < (OPEN + CLOSED) / 2.0)
    if path.status != Status.RUNNING or not len(closed):
        return None, path.reason
    return path.base_from_tcp[closed[0], :3, 3], path.reason


def _run(data: Path, policy: str | None, job: tuple[str, str, int]) -> dict[str, Any]:
    condition, name, seed = job
    rng = np.random.default_rng([seed, CONDITIONS.index(condition), list(OBJECTS).index(name)])
    trial = draw_trial(_views(data), condition, name, rng)
    place, reason = closing_place(load_policy(policy), trial)
    places = {"error": place, "blind_replay": trial.site, "whole_scene": trial.whole_scene_target}
    errors = {
        f"{key}_mm": None if at is None else 1000.0 * float(np.linalg.norm(at - trial.target))
        for key, at in places.items()
    }
    return {"condition": condition, "object": name, "seed": seed, **errors, "reason": reason}


def _figures(records: Sequence[dict[str, Any]]) -> dict[str, Any]:
    errors = np.sort([np.inf if r["error_mm"] is None else r["error_mm"] for r in records])
    # The order statistics between which the true median lies, 95% of the time.
    low = max(int(binom.ppf(0.025, len(errors), 0.5)) - 1, 0)
    median, *interval = (
        float(value) if np.isfinite(value) else None
        for value in (np.median(errors), errors[low], errors[-1 - low])
    )
    return {
        "median_mm": median,
        "median_mm_interval": interval,
        "within_8_mm": float(np.mean(errors <= 8.0)),
        "over_20_mm": float(np.mean(np.isfinite(errors) & (errors > 20.0))),
        "refused": float(np.mean(np.isinf(errors))),
        "way_blocked": float(np.mean([r["reason"].startswith(BLOCKED) for r in records])),
        "blind_replay_mm": float(np.median([r["blind_replay_mm"] for r in records])),
        "whole_scene_mm": float(np.median([r["whole_scene_mm"] for r in records])),
        "episodes": len(records),
    }
