"""What stands in the way: the cameras' points, against spheres that cover the hand and its load."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial import cKDTree

from icl_robot.geometry.clouds import inside_capsules, thin
from icl_robot.geometry.poses import Array, invert, transform_points
from icl_robot.perception.scene import Scene, gripper_volume

HEADROOM = 0.03
HIGHEST_DETOUR = 0.25
_SIDE_ROOM = 0.03  # a camera sees only the near side of a thing
_ROBOT_ROOM = 0.03  # a calibration's error leaves a skin of points around the robot
_SEEN_THROUGH = 0.02
_FINGER_RADIUS = 0.015  # a thinner capsule opens and closes
_LOAD_RADIUS = 0.008
_GRAZE = 0.004  # capsules are fatter than what they cover
_TALL = 0.15  # above most of the scene, which is the table
_LONGEST_ARM = 1.5
_CELL = 0.01
_COMPANY = (4, 0.02)  # a point with fewer within this distance, itself included, is a stray


def remembered(before: Array, scene: Scene) -> Array:
    """What the cameras see now, and those points from ``before`` that they cannot see past."""
    for view in scene.views:
        before = before[~(view.gaps(before) > _SEEN_THROUGH)]
    fresh = scene.cloud[~inside_capsules(scene.cloud, scene.capsules, _ROBOT_ROOM)]
    points = np.vstack([fresh, _out_of_sight(fresh, scene), before])
    return points[thin(points, 0.005)]


def _out_of_sight(cloud: Array, scene: Scene) -> Array:
    """A tall thing that leaves the picture may go on, so it gets a column of points on top."""
    if not len(cloud):
        return cloud
    tall = cloud[:, 2] > np.median(cloud[:, 2]) + _TALL
    cut = cloud[tall & (np.linalg.norm(cloud[:, :2], axis=1) < _LONGEST_ARM)]
    for view in scene.views:
        cut = cut[~view.covers(cut + np.array([0.0, 0.0, 0.015]))]
    rises = np.arange(0.0, 2.0 * HIGHEST_DETOUR, _CELL)[:, None] * (0.0, 0.0, 1.0)
    return (cut[thin(cut, _CELL), None] + rises).reshape(-1, 3)


@dataclass(frozen=True, eq=False)
class Hand:
    """(M, 4) spheres in the tool frame, each a centre and a radius, at an opening of ``width``."""

    spheres: Array
    width: float

    @classmethod
    def of(cls, capsules: Array, base_from_tcp: Array, width: float) -> "Hand":
        """From those of the robot's capsules that lie about the tool."""
        ends = transform_points(invert(base_from_tcp), capsules[:, :6].reshape(-1, 2, 3))
        near = (np.linalg.norm(ends[..., :2], axis=2) < 0.15).all(axis=1)
        front = ends[..., 2].max(axis=1, initial=-np.inf)
        near &= (front > -0.2) & (front < 0.06)  # the tool may point at the robot's own base
        rows = [np.empty((0, 4))]
        for (start, end), radius in zip(ends[near], capsules[near, 6], strict=True):
            count = int(np.linalg.norm(end - start) / max(radius, 0.005)) + 2
            rows.append(np.column_stack([np.linspace(start, end, count), np.full(count, radius)]))
        spheres = np.vstack(rows)
        return cls(spheres, width) if len(spheres) else cls.typical(width)

    @classmethod
    def typical(cls, width: float = 0.08) -> "Hand":
        return cls.of(gripper_volume(np.eye(4), width), np.eye(4), width)

    @property
    def palm(self) -> Array:
        """The part that is never meant to touch anything."""
        return np.asarray(self.spheres[self.spheres[:, 2] + self.spheres[:, 3] < -0.02])

    def opened(self, width: float) -> "Hand":
        spheres = self.spheres.copy()
        fingers = spheres[:, 3] < _FINGER_RADIUS
        spheres[fingers, 1] += np.sign(spheres[fingers, 1]) * (width - self.width) / 2.0
        return replace(self, spheres=spheres, width=width)


def load_spheres(body: Array, base_from_tcp: Array) -> Array:
    """A grasped thing's points as spheres in the tool frame. Its far side mirrors the near one."""
    middle = (body.min(axis=0) + body.max(axis=0)) / 2.0
    whole = np.vstack([body, middle + (body - middle) * (-1.0, -1.0, 1.0)])
    points = transform_points(invert(base_from_tcp), whole[thin(whole, 1.5 * _LOAD_RADIUS)])
    return np.column_stack([points, np.full(len(points), _LOAD_RADIUS)])


def without(cloud: Array, body: Array) -> Array:
    """The cloud less a thing that is about to be carried off."""
    return np.asarray(cloud[np.isinf(cKDTree(body).query(cloud, distance_upper_bound=0.015)[0])])


class Corridor:
    """The points that ``spheres`` could meet along ``poses``, or on a way above them."""

    def __init__(self, cloud: Array, poses: Array, spheres: Array) -> None:
        centres = transform_points(poses, spheres[:, :3]).reshape(-1, 3)
        room = spheres[:, 3].max() + _SIDE_ROOM + 2.0 * _CELL
        self._low, self._high = centres.min(axis=0) - room, centres.max(axis=0) + room
        self._low[2] = (centres[:, 2] - np.tile(spheres[:, 3], len(poses))).min() - HEADROOM
        inside = (cloud > self._low).all(axis=1) & (cloud[:, :2] < self._high[:2]).all(axis=1)
        points = cloud[inside]
        count, reach = _COMPANY
        company = cKDTree(points).query(points, k=[count], distance_upper_bound=reach)[0]
        self._points = points[np.isfinite(company[:, 0])]
        self._tree = cKDTree(self._points)

    def lifts(self, poses: Array, spheres: Array) -> Array:
        """How far each pose must rise to pass over what is under it, with room to spare."""
        points = self._points[self._points[:, 2] < poses[:, 2, 3].max() + HIGHEST_DETOUR]
        tops = np.full(self._cell(self._high) + 1, -9.0, np.float32)
        np.maximum.at(tops, tuple(self._cell(points).T), points[:, 2].astype(np.float32))
        centres = transform_points(poses, spheres[:, :3])
        reaches = np.rint((spheres[:, 3] + _SIDE_ROOM) / _CELL).astype(int)
        lifts = np.zeros(len(poses))
        for reach in np.unique(reaches):
            disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
            some = centres[:, reaches == reach]
            under = cv2.dilate(tops, disc)[tuple(np.moveaxis(self._cell(some), -1, 0))]
            bottoms = some[..., 2] - spheres[reaches == reach, 3]
            lifts = np.maximum(lifts, (under + HEADROOM - bottoms).max(axis=1))
        return lifts

    def first_hit(self, poses: Array, spheres: Array, allowance: float = _GRAZE) -> Array | None:
        """A point of the first thing that the spheres enter by more than ``allowance``."""
        if not (len(poses) and len(spheres)):
            return None
        centres, depth = transform_points(poses, spheres[:, :3]), spheres[:, 3] - allowance
        # The second nearest, as one noisy point is no obstacle.
        gaps, nearest = self._tree.query(centres, k=[2], distance_upper_bound=depth.max())
        hits = nearest[..., 0][gaps[..., 0] < depth]
        return np.asarray(self._points[hits[0]]) if len(hits) else None

    def _cell(self, points: Array) -> Array:
        return np.asarray((points[..., :2] - self._low[:2]) / _CELL, dtype=int)
