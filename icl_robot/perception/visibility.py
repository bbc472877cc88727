"""Whether the cameras can measure what is at a place. It needs no network."""

from enum import IntEnum

import numpy as np

from icl_robot.context.observation import CameraFrame, Observation
from icl_robot.geometry.poses import Array, invert, transform_points

_RADIUS = 0.015
_IN_FRONT = 0.1  # a surface this much nearer than the place belongs to something else
_ENOUGH = 0.3


class Sight(IntEnum):
    """From worst to best."""

    OUTSIDE = 0
    HIDDEN = 1
    NO_DEPTH = 2
    SEEN = 3


def sight_of(place: Array, observation: Observation) -> Sight:
    """The best that any calibrated camera has."""
    sights = (_sight(place, frame) for frame in observation.frames.values())
    return max(sights, default=Sight.OUTSIDE)


def _sight(place: Array, frame: CameraFrame) -> Sight:
    if frame.base_from_camera is None:
        return Sight.OUTSIDE
    local = transform_points(invert(frame.base_from_camera), place)
    pixel = frame.intrinsics[1::-1] @ local / max(local[2], 1e-3)
    if local[2] < 0.01 or (pixel < 0).any() or (pixel >= frame.depth.shape).any():
        return Sight.OUTSIDE
    half = max(frame.intrinsics[0, 0] * _RADIUS / local[2], 1.0)
    top, left = np.maximum(pixel - half, 0).astype(int)
    bottom, right = (pixel + half + 1).astype(int)
    depth = frame.depth[top:bottom, left:right]
    measured = depth > 0.0
    hidden = measured & (depth < local[2] - _IN_FRONT)
    if np.mean(measured & ~hidden) >= _ENOUGH:
        return Sight.SEEN
    return Sight.HIDDEN if hidden.mean() > np.mean(~measured) else Sight.NO_DEPTH
