"""A piece of path that is not yet timed, and a new one to bridge two placements."""

from dataclasses import dataclass

import numpy as np

from icl_robot.geometry.poses import Array, interpolate, make_pose, planar_pose
from icl_robot.policy.leg import lengths_along, poses_at, separation
from icl_robot.policy.placing import Placement

_SLOWEST_TRANSIT = 0.08
_TRANSIT_SPACING = 0.005


@dataclass(frozen=True, eq=False)
class Stretch:
    """Poses, each with its speed and its place in the demo."""

    poses: Array
    speeds: Array
    samples: Array

    def __getitem__(self, part: slice) -> "Stretch":
        return Stretch(self.poses[part], self.speeds[part], self.samples[part])

    def __add__(self, other: "Stretch") -> "Stretch":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Stretch(*(np.concatenate(pair) for pair in pairs))

    def placed(self, placement: Placement) -> "Stretch":
        return Stretch(placement.apply(self.poses), self.speeds, self.samples)

    def evenly(self) -> "Stretch":
        along = lengths_along(self.poses)
        even = np.linspace(0.0, along[-1], int(along[-1] / _TRANSIT_SPACING) + 3)
        speeds, samples = (np.interp(even, along, part) for part in (self.speeds, self.samples))
        return Stretch(poses_at(even, along, self.poses), speeds, samples)


def bridge(
    shown: Stretch,
    leaving: Placement,
    arriving: Placement,
    start: Array | None = None,
) -> Stretch:
    """A new straight line with the demo's arch over it."""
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

    poses = np.concatenate([start[None], poses, end[None]])
    speed = max(float(np.percentile(shown.speeds, 75)), _SLOWEST_TRANSIT)
    samples = np.interp(np.concatenate([[0.0], share, [1.0]]) * along[-1], along, shown.samples)
    return Stretch(poses, np.full(len(poses), speed), samples)
