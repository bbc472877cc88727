"""Checks that turn a caller's arrays into the forms that the value types promise."""

import numpy as np
from numpy.typing import ArrayLike

from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array


def finite_array(name: str, value: ArrayLike, shape: tuple[int, ...]) -> Array:
    """A float copy of ``value``. A size of -1 in ``shape`` admits any size."""
    try:
        array = np.array(value, dtype=float)
    except (TypeError, ValueError) as error:
        raise UserError(f"{name} must hold numbers: {error}") from error
    if array.ndim != len(shape) or any(
        wanted not in (-1, size) for wanted, size in zip(shape, array.shape, strict=True)
    ):
        raise UserError(
            f"{name} must have shape {str(shape).replace('-1', 'N')}, not {array.shape}"
        )
    if not np.isfinite(array).all():
        raise UserError(f"{name} holds NaN or infinity")
    return array


def rigid_pose(name: str, value: ArrayLike) -> Array:
    pose = finite_array(name, value, (4, 4))
    rotation = pose[:3, :3]
    if (
        np.abs(rotation @ rotation.T - np.eye(3)).max() > 1e-2
        or np.linalg.det(rotation) < 0.0
        or np.abs(pose[3] - (0.0, 0.0, 0.0, 1.0)).max() > 1e-6
    ):
        raise UserError(f"{name} is not a rigid pose: a rotation, a translation, and 0 0 0 1 below")
    return pose
