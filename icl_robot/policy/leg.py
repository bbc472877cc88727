"""A timed stretch of tool motion from rest to rest, and following it in closed loop."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from icl_robot.geometry.poses import (
    Array,
    angle_between,
    distance_between,
    interpolate,
    make_pose,
)

MAX_SPEED = 0.25
ACCELERATION = 0.5
METRES_PER_RADIAN = 0.25
PERIOD = 0.1
CHUNK_TIMES = PERIOD * np.arange(1, 11)
_SPACING = 0.002
_BRAKING_FROM = 0.6
_JOINING_SECONDS = 0.4
_CORNER_SPEED = 0.02


def separation(first: Array, second: Array) -> Array:
    """One length for both the distance and the turn between poses."""
    return np.hypot(
        distance_between(first, second), METRES_PER_RADIAN * angle_between(first, second)
    )


def lengths_along(poses: Array) -> Array:
    return np.concatenate([[0.0], np.cumsum(separation(poses[:-1], poses[1:]))])


def poses_at(wanted: Array, positions: Array, poses: Array) -> Array:
    """Poses interpolated at ``wanted``, on any scale on which they have rising ``positions``."""
    exact = np.interp(wanted, positions, np.arange(len(poses)))
    before = exact.astype(int)
    return interpolate(poses[before], poses[np.minimum(before + 1, len(poses) - 1)], exact - before)


@dataclass(frozen=True, eq=False)
class Leg:
    """The way to one step.

    Attributes:
        times: (N,) seconds from the leg's start.
        base_from_tcp: (N, 4, 4).
        samples: (N,) the place in the demo that each pose stands for.
        command: The gripper's width on the way.
        step: The number of the step at its end, if there is one.
        obstacle: (3,) a point of something on the way to the next stop that cannot be cleared.
    """

    times: Array
    base_from_tcp: Array
    samples: Array
    command: float
    step: int | None
    obstacle: Array | None = None

    @classmethod
    def timed(
        cls, poses: Array, speeds: Array, samples: Array, command: float, step: int | None
    ) -> "Leg":
        """As near to ``speeds`` as the limits on speed and acceleration allow."""
        along = lengths_along(poses)
        even = np.linspace(0.0, along[-1], max(3, int(along[-1] / _SPACING) + 1))
        poses, spacing = poses_at(even, along, poses), max(even[1], 1e-9)
        squared = np.minimum(np.interp(even, along, speeds), MAX_SPEED) ** 2
        bend = np.linalg.norm(np.diff(poses[:, :3, 3], 2, axis=0), axis=1) / spacing**2
        cornering = np.maximum(2.0 * ACCELERATION / (bend + 1e-9), _CORNER_SPEED**2)
        squared[1:-1] = np.minimum(squared[1:-1], cornering)
        squared[[0, -1]] = 0.0
        gain = 2.0 * ACCELERATION * spacing * np.arange(len(even))
        squared = np.minimum.accumulate(squared - gain) + gain
        squared = np.minimum.accumulate((squared + gain)[::-1])[::-1] - gain
        speeds = np.sqrt(np.maximum(squared, 0.0))
        times = np.concatenate([[0.0], np.cumsum(2.0 * spacing / (speeds[:-1] + speeds[1:]))])
        return cls(times, poses, np.interp(even, along, samples), command, step)

    @property
    def end(self) -> Array:
        return np.asarray(self.base_from_tcp[-1])

    def at(self, times: Array) -> Array:
        return poses_at(times, self.times, self.base_from_tcp)

    def sample_at(self, time: float) -> float:
        return float(np.interp(time, self.times, self.samples))

    def time_of(self, base_from_tcp: Array, earliest: float, expected: float) -> float:
        """Where the tool is on the leg. Where the leg crosses itself, ``expected`` decides."""
        times = np.minimum(earliest + np.arange(0.0, CHUNK_TIMES[-1], 0.01), self.times[-1])
        misfit = separation(self.at(times), base_from_tcp) + 0.004 * np.abs(times - expected)
        return float(times[misfit.argmin()])

    def ahead(self, time: float, base_from_tcp: Array) -> Array:
        """Poses at ``CHUNK_TIMES``. They join the leg smoothly from the tool, and end at rest."""
        late = np.maximum(CHUNK_TIMES - _BRAKING_FROM, 0.0)
        poses = self.at(time + CHUNK_TIMES - late**2 / (2.0 * late[-1]))
        here = self.at(np.array([time]))[0]
        left = np.clip(1.0 - CHUNK_TIMES / _JOINING_SECONDS, 0.0, 1.0)[:, None]
        turn = Rotation.from_matrix(base_from_tcp[:3, :3] @ here[:3, :3].T).as_rotvec()
        return make_pose(
            poses[:, :3, 3] + left * (base_from_tcp[:3, 3] - here[:3, 3]),
            Rotation.from_rotvec(left * turn).as_matrix() @ poses[:, :3, :3],
        )

    def shifted(self, offset: Array, time: float) -> "Leg":
        """Moved by ``offset``, which grows from nothing at ``time`` over half of what remains."""
        share = np.clip(2.0 * (self.times - time) / max(self.times[-1] - time, 1e-6), 0.0, 1.0)
        poses = self.base_from_tcp.copy()
        poses[:, :3, 3] += share[:, None] * offset
        return replace(self, base_from_tcp=poses)
