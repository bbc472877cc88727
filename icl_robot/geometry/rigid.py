"""Rigid fits of upright things: a turn about z and a shift."""

from collections.abc import Sequence

import numpy as np

from icl_robot.geometry.poses import Array, planar_pose


def upright_step(source: Array, pulls: Sequence[tuple[Array, Array]]) -> Array:
    """One Gauss-Newton step, for each of K problems, that carries ``source`` towards targets.

    Args:
        source: (K, N, 3).
        pulls: Targets (K, N, 3), each with how much every direction of the error counts,
            (K, N, 3, 3).

    Returns:
        (K, 4, 4) motions. A direction that the pairs leave open stays still.
    """
    count = len(source)
    pivot = source.mean(axis=1)
    arm = source - pivot[:, None]
    jacobian = np.zeros((*source.shape, 4))
    jacobian[..., :3] = np.eye(3)
    jacobian[..., 0, 3], jacobian[..., 1, 3] = -arm[..., 1], arm[..., 0]
    information = sum(weights for _, weights in pulls)
    force = sum(np.einsum("...ij,...j", weights, target - source) for target, weights in pulls)
    transposed = jacobian.reshape(count, -1, 4).swapaxes(1, 2)
    hessian = transposed @ (information @ jacobian).reshape(count, -1, 4) + 1e-9 * np.eye(4)
    step = np.linalg.solve(hessian, transposed @ np.reshape(force, (count, -1, 1)))[..., 0]
    return turn_about(pivot, step[:, 3], step[:, :3])


def turn_about(pivot: Array, yaw: Array, shift: Array) -> Array:
    """Motions that turn about the vertical through ``pivot``, then shift."""
    motion = planar_pose(yaw)
    motion[..., :3, 3] = pivot + shift - (motion[..., :3, :3] @ pivot[..., None])[..., 0]
    return motion
