"""Rigid poses: 4x4 arrays named ``a_from_b``, which map points in frame b to frame a."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

Array = NDArray[Any]


def make_pose(position: ArrayLike = (0.0, 0.0, 0.0), rotation: ArrayLike | None = None) -> Array:
    """Poses (..., 4, 4) from positions (..., 3) and rotation matrices (..., 3, 3)."""
    position = np.asarray(position, dtype=float)
    rotation = np.eye(3) if rotation is None else np.asarray(rotation, dtype=float)
    pose = np.zeros((*np.broadcast_shapes(position.shape[:-1], rotation.shape[:-2]), 4, 4))
    pose[..., :3, :3] = rotation
    pose[..., :3, 3] = position
    pose[..., 3, 3] = 1.0
    return pose


def pose_from_quaternion(position: ArrayLike, xyzw: ArrayLike) -> Array:
    return make_pose(position, Rotation.from_quat(np.array(xyzw, dtype=float)).as_matrix())


def quaternion_of(pose: Array) -> Array:
    """The rotation as x, y, z, w."""
    return Rotation.from_matrix(np.array(pose[..., :3, :3])).as_quat()


def planar_pose(yaw: ArrayLike, position: ArrayLike = (0.0, 0.0, 0.0)) -> Array:
    """A turn about z, then a shift."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    rotation = np.zeros((*np.shape(yaw), 3, 3))
    rotation[..., 0, 0], rotation[..., 0, 1] = cos, -sin
    rotation[..., 1, 0], rotation[..., 1, 1] = sin, cos
    rotation[..., 2, 2] = 1.0
    return make_pose(position, rotation)


def yaw_of(pose: Array) -> Array:
    """The angle of the turn about z that is nearest to the pose's rotation."""
    return np.arctan2(pose[..., 1, 0] - pose[..., 0, 1], pose[..., 0, 0] + pose[..., 1, 1])


def invert(a_from_b: Array) -> Array:
    rotation = np.swapaxes(a_from_b[..., :3, :3], -1, -2)
    return make_pose(-(rotation @ a_from_b[..., :3, 3:])[..., 0], rotation)


def transform_points(a_from_b: Array, points_in_b: Array) -> Array:
    """Points (N, 3) or (3,) under one pose, or (N, 3) under poses (K, 4, 4), giving (K, N, 3)."""
    shift = a_from_b[:3, 3] if a_from_b.ndim == 2 else a_from_b[..., None, :3, 3]
    return points_in_b @ np.swapaxes(a_from_b[..., :3, :3], -1, -2) + shift


def angle_between(first: Array, second: Array) -> Array:
    """The angle of the rotation from one pose to the other."""
    trace = np.sum(first[..., :3, :3] * second[..., :3, :3], axis=(-1, -2))
    return np.arccos(np.clip((trace - 1.0) / 2.0, -1.0, 1.0))


def distance_between(first: Array, second: Array) -> Array:
    return np.linalg.norm(first[..., :3, 3] - second[..., :3, 3], axis=-1)


def interpolate(first: Array, second: Array, fraction: ArrayLike) -> Array:
    """Poses a fraction of the way along the straight line and the shortest turn."""
    share = np.asarray(fraction, dtype=float)[..., None]
    relative = np.swapaxes(first[..., :3, :3], -1, -2) @ second[..., :3, :3]
    turn = Rotation.from_rotvec(share * Rotation.from_matrix(relative).as_rotvec()).as_matrix()
    position = first[..., :3, 3] + share * (second[..., :3, 3] - first[..., :3, 3])
    return make_pose(position, first[..., :3, :3] @ turn)


def look_at(eye: ArrayLike, target: ArrayLike) -> Array:
    """The pose of an upright optical frame at ``eye`` whose z axis points at ``target``."""
    forward = np.asarray(target, dtype=float) - np.asarray(eye, dtype=float)
    forward /= np.linalg.norm(forward)
    right = np.cross(forward, (0.0, 0.0, 1.0) if abs(forward[2]) < 0.9999 else (1.0, 0.0, 0.0))
    right /= np.linalg.norm(right)
    return make_pose(eye, np.column_stack([right, np.cross(forward, right), forward]))
