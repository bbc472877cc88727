"""Carrying the demo's path into the scene: rigidly near each step, and bridged between them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from icl_robot.context.lesson import Lesson
from icl_robot.geometry.poses import Array, interpolate, make_pose, planar_pose, transform_points
from icl_robot.policy.leg import Leg, lengths_along, poses_at, separation
from icl_robot.policy.placing import UNMOVED, Placement

DEPARTURE = 0.08
APPROACH = 0.09
_JITTER = 0.0015
_SLOWEST = 0.02
_SLOWEST_TRANSIT = 0.08
_TRANSIT_SPACING = 0.005
_HAND_RADIUS = 0.07
_HEADROOM = 0.03
_HIGHEST_DETOUR = 0.2


@dataclass(frozen=True, eq=False)
class _Stretch:
    """Poses, each with its speed and its place in the demo."""

    poses: Array
    speeds: Array
    samples: Array

    def __getitem__(self, part: slice) -> "_Stretch":
        return _Stretch(self.poses[part], self.speeds[part], self.samples[part])

    def __add__(self, other: "_Stretch") -> "_Stretch":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return _Stretch(*(np.concatenate(pair) for pair in pairs))

    def placed(self, placement: Placement) -> "_Stretch":
        return _Stretch(placement.apply(self.poses), self.speeds, self.samples)


class Route:
    """Legs between a lesson's stops: the steps that work on something, and the demo's end."""

    def __init__(self, lesson: Lesson, placements: Mapping[int, Placement], cloud: Array) -> None:
        self.lesson, self.placements, self.cloud = lesson, placements, cloud

    def between(self, origin: int, goal: int) -> list[Leg]:
        step = self.lesson.steps[origin]
        leaving, arriving = self.placements[origin], self.placements[goal]
        shown = self._shown(step.index, self._span(goal)[1])
        new_thing = goal < len(self.lesson.steps) and self.lesson.steps[goal].anchor is not None
        if not new_thing and np.allclose(leaving.apply(np.eye(4)), arriving.apply(np.eye(4))):
            return self._legs(shown.placed(arriving), origin + 1, goal)
        left, near = _left(shown, step.last), _near(shown, self._span(goal)[0])
        if left > near:
            left = near = near + int(shown.poses[near : left + 1, 2, 3].argmax())
        transit = self._transit(shown[left : near + 1], leaving, arriving, goal)
        whole = shown[: left + 1].placed(leaving) + transit + shown[near:].placed(arriving)
        return self._legs(whole, origin + 1, goal)

    def joining(self, base_from_tcp: Array, origin: int | None, goal: int) -> list[Leg]:
        """From wherever the tool is. With no ``origin``, the way there resembles the demo's."""
        first, index = self._span(goal)
        shown = self._shown(0 if origin is None else self.lesson.steps[origin].index, index)
        arriving, near = self.placements[goal], _near(shown, first)
        bridged = shown[0 if origin is None else near : near + 1]
        leaving = UNMOVED if origin is None else arriving
        transit = self._transit(bridged, leaving, arriving, goal, base_from_tcp)
        whole = transit + shown[near:].placed(arriving)
        return self._legs(whole, 0 if origin is None else origin + 1, goal)

    def departure(self, origin: int, goal: int) -> Leg:
        """Just far enough from a step for the cameras to see past the hand."""
        step = self.lesson.steps[origin]
        shown = self._shown(step.index, self._span(goal)[1])
        away = shown[: _left(shown, step.last) + 1].placed(self.placements[origin])
        return Leg.timed(away.poses, away.speeds, away.samples, step.command, None)

    def _span(self, goal: int) -> tuple[int, int]:
        if goal == len(self.lesson.steps):
            return len(self.lesson.times) - 1, len(self.lesson.times) - 1
        return self.lesson.steps[goal].first, self.lesson.steps[goal].index

    def _shown(self, start: int, end: int) -> _Stretch:
        """That part of the demo without its pauses and the trembling in them."""
        poses, times = self.lesson.base_from_tcp, self.lesson.times
        along = lengths_along(poses[start : end + 1])
        kept = [start]
        for sample in start + np.unique(along // (_JITTER / 2.0), return_index=True)[1][1:]:
            if sample < end and separation(poses[kept[-1]], poses[sample]) > _JITTER:
                kept.append(int(sample))
        kept.append(end)
        speeds = np.diff(lengths_along(poses[kept])) / np.maximum(np.diff(times[kept]), 1e-3)
        speeds = ndimage.maximum_filter1d(np.append(speeds, speeds[-1]), 5)
        return _Stretch(poses[kept], np.maximum(speeds, _SLOWEST), np.array(kept, dtype=float))

    def _transit(
        self,
        shown: _Stretch,
        leaving: Placement,
        arriving: Placement,
        goal: int,
        start: Array | None = None,
    ) -> _Stretch:
        """A new straight line with the demo's arch over it, raised over what stands in the way."""
        start = leaving.apply(shown.poses[0]) if start is None else start
        end, along = arriving.apply(shown.poses[-1]), lengths_along(shown.poses)
        length = along[-1] + separation(start, end) + 0.25 * abs(arriving.yaw - leaving.yaw)
        share = np.linspace(0.0, 1.0, int(length / _TRANSIT_SPACING) + 2)
        poses = poses_at(share * along[-1], along, shown.poses)

        line = np.linspace(poses[0, :3, 3], poses[-1, :3, 3], len(share))
        positions = np.linspace(start[:3, 3], end[:3, 3], len(share)) + poses[:, :3, 3] - line
        turned = planar_pose(np.interp(share, (0, 1), (leaving.yaw, arriving.yaw))) @ poses
        turned = turned @ planar_pose(np.interp(share, (0, 1), (leaving.roll, arriving.roll)))
        misfit = make_pose(rotation=start[:3, :3] @ turned[0, :3, :3].T)
        rotations = interpolate(misfit, np.eye(4), share)[:, :3, :3] @ turned[:, :3, :3]
        poses = make_pose(positions, rotations)
        poses[:, 2, 3] = self._safe_heights(poses, goal)

        poses = np.concatenate([start[None], poses, end[None]])
        speed = max(float(np.percentile(shown.speeds, 75)), _SLOWEST_TRANSIT)
        samples = np.interp(np.concatenate([[0.0], share, [1.0]]) * along[-1], along, shown.samples)
        return _Stretch(poses, np.full(len(poses), speed), samples)

    def _safe_heights(self, poses: Array, goal: int) -> Array:
        heights = poses[:, 2, 3]
        # Only a hand that comes from above can avoid things by rising; in a shelf it cannot.
        if poses[:, 2, 2].max() > -0.7:
            return heights
        heights = np.maximum(heights, min(heights[0], heights[-1]))
        needed = self.cloud[:, 2] + self._overhang(goal) + _HEADROOM
        tall = (needed > heights.min()) & (needed < heights.max() + _HIGHEST_DETOUR)
        under = cdist(poses[:, :2, 3], self.cloud[tall, :2]) < _HAND_RADIUS
        # Depth cameras leave stray points in the air, so the highest few do not count.
        tops = np.pad(np.where(under, needed[tall], -np.inf), ((0, 0), (4, 0)), constant_values=-9)
        lift = np.maximum(np.partition(tops, -4, axis=1)[:, -4] - heights, 0.0)
        lift = ndimage.uniform_filter1d(ndimage.maximum_filter1d(lift, 15), 15)
        return np.asarray(heights + lift)

    def _overhang(self, goal: int) -> float:
        """How far the fingers, or what they hold on the way to ``goal``, reach below the tool."""
        before = self.lesson.steps[goal - 1] if goal else None
        if before is None or before.kind != "grasp" or before.anchor is None:
            return 0.01
        shift = -self.lesson.base_from_tcp[before.index, :3, 3]
        lowest = transform_points(make_pose(shift), before.anchor.body)[:, 2].min()
        return 0.01 + max(0.0, -float(lowest))

    def _legs(self, whole: _Stretch, first: int, goal: int) -> list[Leg]:
        """Cut wherever the empty gripper opens or closes on the way."""
        steps, legs, start = self.lesson.steps, [], 0
        for number in range(first, goal + 1):
            end = len(whole.poses) - 1
            if number < goal:
                end = int(np.clip(np.searchsorted(whole.samples, steps[number].index), start, end))
            part, command = whole[start : end + 1], self.lesson.command_before(number)
            step = number if number < len(steps) else None
            legs.append(Leg.timed(part.poses, part.speeds, part.samples, command, step))
            start = end
        return legs


def _left(shown: _Stretch, last: int) -> int:
    """Where the departure from a contact that ends at sample ``last`` is complete."""
    after = np.flatnonzero(shown.samples >= last)
    distances = np.linalg.norm(shown.poses[after, :3, 3] - shown.poses[after[0], :3, 3], axis=1)
    return int(after[(distances > DEPARTURE).argmax() if distances.max() > DEPARTURE else -1])


def _near(shown: _Stretch, first: int) -> int:
    """Where the approach to a contact that begins at sample ``first`` begins."""
    before = np.flatnonzero(shown.samples <= first)[::-1]
    distances = np.linalg.norm(shown.poses[before, :3, 3] - shown.poses[before[0], :3, 3], axis=1)
    return int(before[(distances > APPROACH).argmax() if distances.max() > APPROACH else -1])
