"""A smooth curve through timed poses."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from icl_robot.geometry.poses import Array, pose_from_quaternion, quaternion_of


class PosePath:
    """Poses at any time. It runs on for ``overrun`` seconds past its end, then holds still."""

    def __init__(self, times: ArrayLike, poses: ArrayLike, overrun: float = 0.0) -> None:
        self.times, first = np.unique(times, return_index=True)
        self.poses = np.asarray(poses)[first]
        turns = quaternion_of(self.poses)
        flips = np.where(np.sum(turns[1:] * turns[:-1], axis=1) < 0.0, -1.0, 1.0)
        turns[1:] *= np.cumprod(flips)[:, None]
        self._spline = CubicSpline(self.times, np.column_stack([self.poses[:, :3, 3], turns]))
        self._span = (self.times[0], self.times[-1] + overrun)

    def __call__(self, times: ArrayLike) -> Array:
        values = self._spline(np.clip(times, *self._span))
        return pose_from_quaternion(values[..., :3], values[..., 3:])

    def positions(self, times: ArrayLike) -> Array:
        return np.asarray(self._spline(np.clip(times, *self._span))[..., :3])
