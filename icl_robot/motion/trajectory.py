"""Tool motion as joint motion that a trajectory controller accepts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicHermiteSpline

from icl_robot.context.chunk import ActionChunk
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array
from icl_robot.motion.kinematics import Kinematics

# The controller's cubic peaks at 1.5 times a segment's mean speed, so this stays within limits.
SPEED_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class JointCommand:
    """A joint trajectory, and the gripper's width while it runs.

    Attributes:
        times: (N,) seconds after the controller receives it, positive and rising.
        positions: (N, J) radians.
        velocities: (N, J) radians a second. Controllers reject a last row that is not zero.
        gripper_width: Metres. 0 closes with force on whatever is between the fingers.
    """

    times: Array
    positions: Array
    velocities: Array
    gripper_width: float

    @classmethod
    def from_chunk(
        cls, chunk: ActionChunk, kinematics: Kinematics, joints: Array
    ) -> "JointCommand":
        """Follow ``chunk`` from ``joints``, more slowly where a joint would be too fast.

        Raises:
            UnreachableError: A pose is out of reach or beyond a joint limit.
        """
        durations = np.diff(chunk.times, prepend=0.0)
        if not len(durations) or not (durations > 0.0).all():
            raise UserError("a chunk needs at least one pose, at positive and rising times")
        path = [np.asarray(joints, dtype=float)]
        for pose in chunk.base_from_tcp:
            path.append(kinematics.solve(pose, path[-1]))
        steps = np.diff(path, axis=0)
        shortest = (np.abs(steps) / (SPEED_SHARE * kinematics.velocity_limits)).max(axis=1)
        durations = np.maximum(durations, shortest)
        width = float(np.clip(chunk.gripper_width[0], 0.0, kinematics.preset.max_width))
        return cls.through(np.cumsum(durations), np.array(path[1:]), path[0], width)

    @classmethod
    def through(cls, times: Array, positions: Array, joints: Array, width: float) -> "JointCommand":
        """From ``joints`` through ``positions``, with velocities that never overshoot them."""
        steps = np.diff(positions, axis=0, prepend=joints[None])
        slopes = steps / np.diff(times, prepend=0.0)[:, None]
        return cls(times, positions, _waypoint_velocities(slopes), width)


class Course:
    """The cubics that a controller puts through a command's points. It then holds the last."""

    def __init__(self, command: JointCommand, start: Array, velocity: Array) -> None:
        self.duration, self.end = float(command.times[-1]), command.positions[-1]
        self._spline = CubicHermiteSpline(
            np.append(0.0, command.times),
            np.vstack([start, command.positions]),
            np.vstack([velocity, command.velocities]),
        )

    def at(self, time: ArrayLike, derivative: int = 0) -> Array:
        values = self._spline(np.clip(time, 0.0, self.duration), derivative)
        return np.asarray(values * (np.less(time, self.duration)[..., None] if derivative else 1))


def _waypoint_velocities(slopes: Array) -> Array:
    """The harmonic mean of the slopes on both sides, with which a cubic never overshoots."""
    velocities = np.zeros_like(slopes)
    product, total = slopes[:-1] * slopes[1:], slopes[:-1] + slopes[1:]
    np.divide(2.0 * product, total, out=velocities[:-1], where=product > 0.0)
    return velocities
