"""A test of a fixed camera's pose that needs no scene: the wrist must be where the joints say."""

import numpy as np

from icl_robot.context.observation import CameraFrame, Observation
from icl_robot.geometry.clouds import inside_capsules
from icl_robot.geometry.poses import invert, transform_points
from icl_robot.probe.footage import depth_at, project

_AXIS = np.outer(np.arange(-0.35, -0.05, 0.01), (0.0, 0.0, 1.0))
_CORE = 0.035  # a capsule only covers its link, but this far inside it there is metal
_BEHIND = 0.03
_FEWEST_POINTS = 4


def sees_through_hand(frame: CameraFrame, observation: Observation) -> bool:
    """Whether the camera sees what lies behind the solid part of the tool's axis."""
    tool, capsules = observation.base_from_tcp, observation.capsules
    if tool is None or capsules is None or frame.base_from_camera is None:
        return False
    points = transform_points(tool, _AXIS)
    points = points[inside_capsules(points, capsules, -_CORE)]
    local = transform_points(invert(frame.base_from_camera), points)
    depth = depth_at(frame.depth, project(frame.intrinsics, local))
    through = (depth > local[:, 2] + _BEHIND)[depth > 0.0]
    return len(through) >= _FEWEST_POINTS and bool(through.mean() > 0.8)
