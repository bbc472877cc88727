"""How far the fingers reach, where a camera sees them end."""

import numpy as np
from numpy.random import Generator

from icl_robot.geometry.poses import Array, invert, transform_points
from icl_robot.probe.footage import Fit, Footage, depth_at, project
from icl_robot.probe.samples import points_near_hand

FINGER_RADIUS = 0.018  # around the line on which a finger is looked for
_HEIGHTS = np.arange(-0.1, 0.19, 0.002)
_CLEARANCE = 0.02
_MAX_HIDDEN = 0.025  # between the last point seen on a finger and the empty space beyond it
_LOST_PIXELS = 2.0  # at an outline, to the filter against flying pixels
_STEADY = 0.004
_FRAMES = 20


def find_fingertip(footage: Footage, fit: Fit, width: float, rng: Generator) -> float | None:
    """Metres along the tool's z axis, or None unless a tip and the space beyond it are seen."""
    frames = np.linspace(0, len(footage.stamps) - 1, _FRAMES).astype(int)
    poses = footage.tcp_from_camera(fit)[frames]
    clouds = [
        transform_points(pose, fit.depth_scale * points_near_hand(footage, frame, pose, 1, rng))
        for frame, pose in zip(frames, poses, strict=True)
    ]
    tips = []
    for y in np.array([-1.0, 1.0]) * (width / 2 + 0.005):
        ends = (
            _end_near(free, y, poses, clouds, footage)
            for free in _exits(footage, fit, frames, poses, y)
        )
        tips += [end for end in ends if end is not None]
    return max(tips, default=None)


def _end_near(
    free: float, y: float, poses: Array, clouds: list[Array], footage: Footage
) -> float | None:
    """A finger ends at one place in the tool's frame. Whatever stands on the table does not."""
    ends = []
    for pose, cloud in zip(poses, clouds, strict=True):
        z = cloud[np.hypot(cloud[:, 0], cloud[:, 1] - y) < FINGER_RADIUS, 2]
        z = np.sort(z[(z > free - _MAX_HIDDEN) & (z < free + _MAX_HIDDEN)])
        # What reaches the window's edge does not end in it.
        if len(z) >= 6 and z[-2] < free + _MAX_HIDDEN - _STEADY:
            across = np.linalg.norm(pose[:2, 3] - (0.0, y))  # the eye, from the finger's line
            ends.append(z[-2] + _LOST_PIXELS * across / footage.intrinsics[0, 0])
    if len(ends) < _FRAMES / 3:
        return None
    end = float(np.percentile(ends, 70))
    agreeing = np.count_nonzero(np.abs(np.subtract(ends, end)) < _STEADY)
    return end if agreeing >= max(_FRAMES / 3, 0.7 * len(ends)) else None


def _exits(footage: Footage, fit: Fit, frames: Array, poses: Array, y: float) -> Array:
    """Where the finger's line comes out into space that the camera sees through."""
    line = np.column_stack([0 * _HEIGHTS, 0 * _HEIGHTS + y, _HEIGHTS])
    local = transform_points(invert(poses), line)
    pixels = project(footage.intrinsics, local)
    seen = np.array([depth_at(footage.depths[f], at) for f, at in zip(frames, pixels, strict=True)])
    through = (fit.depth_scale * seen > local[..., 2] + _CLEARANCE).sum(axis=0)
    blocked = (seen > 0.0).sum(axis=0) - through
    known = np.flatnonzero(through + blocked >= len(frames) / 4)
    free = (through > blocked)[known]
    exits = np.flatnonzero(~free[:-1] & free[1:])
    return np.asarray(_HEIGHTS[known[exits + 1]])
