"""A fresh demo, looked over: where its idle ends are, and what about it will hurt later."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from icl_robot.context.observation import Observation
from icl_robot.formats.episode import read_episode
from icl_robot.geometry.poses import Array
from icl_robot.memory.spool import Label
from icl_robot.perception.visibility import Sight, sight_of
from icl_robot.policy.gripper import EMPTY_WIDTH, find_swings
from icl_robot.policy.leg import separation

MARGIN = 0.5  # seconds of rest that stay at each end
_MOVED = 0.003
_FINGERS_MOVED = 0.0015
_LONG_GAP = 0.35
_MISSING_SHARE = 0.05
_FRAMES_TRIED = 4
_MAX_SITES = 12
_TROUBLE = {
    Sight.OUTSIDE: "is outside every camera's picture",
    Sight.HIDDEN: "is hidden from the cameras",
    Sight.NO_DEPTH: "has no depth; it may be clear, shiny, black, or too near the camera",
}


def review(spool: Path) -> list[str]:
    """Marks the part of a spooled demo that is to be kept, and returns the warnings about it."""
    shown, label = read_episode(spool).observations, Label.read(spool)
    if any(seen.base_from_tcp is None for seen in shown):
        return ["the recording lacks the tool's pose"]
    span = active_span(shown)
    if span is None:
        return ["neither the arm nor the gripper moved", *dropped_frames(shown)]
    if all(frame.base_from_camera is None for frame in shown[span[0]].frames.values()):
        span = 0, span[1]  # the camera was bumped meanwhile, so the view from before is needed
    replace(label, metadata={**label.metadata, "span": span}).write(spool)
    kept = shown[slice(*span)]
    return [*dropped_frames(kept), *unseen_work(kept)]


def active_span(shown: Sequence[Observation]) -> tuple[int, int] | None:
    """The slice without the rest at either end, or None if nothing ever moves."""
    times, poses, widths = _tracks(shown)
    left, unsettled = (
        np.flatnonzero(
            (separation(poses, poses[end]) > _MOVED)
            | (np.abs(widths - widths[end]) > _FINGERS_MOVED)
        )
        for end in (0, -1)
    )
    if not len(left) or not len(unsettled):
        return None
    first, last = sorted((left[0] - 1, unsettled[-1] + 1))
    start = np.searchsorted(times, times[first] - MARGIN)
    return int(start), int(np.searchsorted(times, times[last] + MARGIN, side="right"))


def dropped_frames(shown: Sequence[Observation]) -> Iterator[str]:
    gaps = np.diff([seen.stamp for seen in shown])
    period = max(float(np.median(gaps)), 1e-3)
    missing = int(np.maximum(np.rint(gaps / period) - 1, 0).sum())
    if period > _LONG_GAP:
        yield f"only {1 / period:.1f} frames a second were recorded"
    elif missing and (gaps.max() > _LONG_GAP or missing > _MISSING_SHARE * len(shown)):
        yield (
            f"{missing} of {missing + len(shown)} frames were dropped, with a gap of "
            f"{gaps.max():.1f} s at {gaps[: gaps.argmax()].sum():.1f} s"
        )


def unseen_work(shown: Sequence[Observation]) -> Iterator[str]:
    """Looks at each place of work in the frames that an anchor would be cut from."""
    times, poses, widths = _tracks(shown)
    before = 0
    for sample, what in _sites(times, poses, widths)[:_MAX_SITES]:
        tried = np.linspace(before, sample, _FRAMES_TRIED, endpoint=False).astype(int)
        best, before = Sight.OUTSIDE, sample
        for index in sorted({0, *tried}):
            best = max(best, sight_of(poses[sample, :3, 3], shown[index]))
            if best == Sight.SEEN:
                break
        else:
            yield f"{what} at {times[sample]:.1f} s {_TROUBLE[best]}"


def _sites(times: Array, poses: Array, widths: Array) -> list[tuple[int, str]]:
    sites, holding = [], False
    for swing in find_swings(times, widths, poses[:, :3, 3]):
        if swing.closes and swing.width > EMPTY_WIDTH:
            sites.append((swing.end, "the thing grasped"))
        elif holding and not swing.closes:
            sites.append((swing.start, "the place of the release"))
        holding = swing.closes and swing.width > EMPTY_WIDTH
    if sites:
        return sites
    # Without a grasp, the work is where the tool reaches furthest along its own axis.
    reach = np.einsum("ni,ni->n", poses[:, :3, 3] - poses[0, :3, 3], poses[:, :3, 2])
    return [(int(reach.argmax()), "the place of the work")] if reach.max() > 0.03 else []


def _tracks(shown: Sequence[Observation]) -> tuple[Array, Array, Array]:
    return (
        np.array([seen.stamp - shown[0].stamp for seen in shown]),
        np.array([seen.base_from_tcp for seen in shown]),
        np.array([seen.gripper_width for seen in shown]),
    )
