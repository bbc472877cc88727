"""One observation as perception reads it: calibrated views without the robot."""

from functools import cached_property

import numpy as np

from icl_robot.context.observation import CameraFrame, Observation
from icl_robot.geometry.clouds import fit_level, height_above, thin
from icl_robot.geometry.poses import Array, transform_points
from icl_robot.perception.view import View

_SUPPORT_REACH = 0.35
_SUPPORT_SPAN = 0.28


class Scene:
    def __init__(self, observation: Observation) -> None:
        self.observation = observation

    @cached_property
    def frames(self) -> list[CameraFrame]:
        frames = self.observation.frames.values()
        return [frame for frame in frames if frame.base_from_camera is not None]

    @cached_property
    def capsules(self) -> Array:
        observation = self.observation
        if observation.capsules is not None:
            return observation.capsules
        if observation.base_from_tcp is None:
            return np.empty((0, 7))
        return gripper_volume(observation.base_from_tcp, observation.gripper_width)

    @cached_property
    def views(self) -> list[View]:
        return [View.whole(frame, self.capsules) for frame in self.frames]

    @cached_property
    def cloud(self) -> Array:
        """(N, 3) points of everything but the robot."""
        points = np.vstack([np.empty((0, 3)), *(view.points[view.usable] for view in self.views)])
        return points[thin(points, 0.005)]

    def views_around(self, centre: Array) -> list[View]:
        views = (View.around(frame, self.capsules, centre) for frame in self.frames)
        return [view for view in views if view is not None and view.usable.any()]

    def support_under(self, place: Array) -> Array | None:
        """The wide, level surface that things near ``place`` stand on, if one can be seen."""
        facing_up = [view.points[view.usable & (view.normals[..., 2] > 0.9)] for view in self.views]
        points = np.vstack([np.empty((0, 3)), *facing_up])
        near = np.linalg.norm(points[:, :2] - place[:2], axis=1) < _SUPPORT_REACH
        points = points[near & (points[:, 2] < place[2] + 0.015) & (points[:, 2] > place[2] - 0.5)]
        points = points[thin(points, 0.01)]
        if len(points) < 80:
            return None
        counts, edges = np.histogram(points[:, 2], bins=52, range=(place[2] - 0.5, place[2] + 0.02))
        level = fit_level(points, edges[counts.argmax()] + 0.005)
        flat = points[np.abs(height_above(points, level)) < 0.006]
        if len(flat) < 80 or np.hypot(*level[:2]) > 0.12:
            return None
        low, high = np.percentile(flat[:, :2], [2, 98], axis=0)
        return level if np.linalg.norm(high - low) > _SUPPORT_SPAN else None


def gripper_volume(base_from_tcp: Array, width: float) -> Array:
    """Capsules (4, 7) that cover a typical parallel gripper: two fingers, the palm, the wrist."""
    side = width / 2.0 + 0.01
    starts = np.array([[0, side, 0], [0, -side, 0], [0, -0.08, -0.08], [0, 0, -0.11]])
    ends = np.array([[0, side, -0.05], [0, -side, -0.05], [0, 0.08, -0.08], [0, 0, -0.3]])
    placed = [transform_points(base_from_tcp, points) for points in (starts, ends)]
    return np.column_stack([*placed, (0.01, 0.01, 0.035, 0.055)])
