"""Hand-eye calibration and time offset from two pose streams on unsynchronised clocks.

For a camera that reports its own pose, from a marker or from SLAM:
``base_from_hand(t + offset) @ hand_from_camera = base_from_world @ world_from_camera(t)``.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from icl_robot.context.checks import finite_array
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array, angle_between, invert, make_pose
from icl_robot.probe.footage import ProbeRefused
from icl_robot.probe.path import PosePath

MIN_POSES = 30
MAX_POSES = 3000  # of the camera's; a longer stream is thinned
MIN_TURN = np.radians(0.75)  # RMS in `_SPAN`, about the second most used axis
MAX_RESIDUAL = (0.03, np.radians(3.0))
_SPAN = 0.5  # seconds over which turns are compared
_REACH = 1.0  # metres that a marker's middle may well lie from its origin


@dataclass(frozen=True, eq=False)
class HandEye:
    """``time_offset`` is added to the camera's stamps.

    Residuals are medians over its poses, at the world's origin.
    """

    hand_from_camera: Array
    base_from_world: Array
    time_offset: float
    residual_metres: float
    residual_radians: float


def fit_hand_eye(
    hand_times: ArrayLike,
    base_from_hand: ArrayLike,
    camera_times: ArrayLike,
    world_from_camera: ArrayLike,
    max_offset: float = 1.0,
) -> HandEye:
    """Times are (N,) seconds and poses (N, 4, 4). The streams need not have the same rate."""
    hand = _stream("base_from_hand", hand_times, base_from_hand)
    camera = _stream("world_from_camera", camera_times, world_from_camera)
    inside = (camera.times > hand.times[0] + max_offset) & (
        camera.times < hand.times[-1] - max_offset
    )
    if inside.sum() < MIN_POSES:
        raise UserError(f"the streams must overlap by {MIN_POSES} poses, besides {max_offset} s")
    kept = np.flatnonzero(inside)[:: -(-inside.sum() // MAX_POSES)]
    times, seen = camera.times[kept], camera.poses[kept]
    later = np.searchsorted(times, times + _SPAN).clip(max=len(times) - 1)

    # How far a body turns does not depend on the frame that it is measured in.
    turned = angle_between(seen, seen[later])
    offsets = np.linspace(-max_offset, max_offset, 201)
    misses = [
        np.abs(angle_between(*(p := hand(times + o), p[later])) - turned).sum() for o in offsets
    ]
    offset = float(offsets[np.argmin(misses)])
    first_eye, first_world = _closed_form(hand(times + offset), seen, later)

    def unpack(x: Array) -> tuple[Array, Array, float]:
        return first_eye @ _pose(x[:6]), first_world @ _pose(x[6:12]), offset + x[12]

    def mismatch(x: Array) -> Array:
        eye, world, shift = unpack(x)
        return np.asarray(invert(world) @ hand(times + shift) @ eye @ invert(seen))

    x = np.zeros(13)
    for _ in range(3):
        pivot = _pivot(mismatch(x))
        noise = np.median(np.abs(_errors(mismatch(x), pivot)), axis=(0, 2))[:, None] + 1e-6
        x = least_squares(
            lambda x, pivot, noise: (_errors(mismatch(x), pivot) / noise).ravel(),
            x, args=(pivot, noise),
            loss="soft_l1", f_scale=2.0, x_scale="jac", jac="3-point", max_nfev=15,
        ).x  # fmt: skip
    metres, radians = np.median(np.linalg.norm(_errors(mismatch(x), np.zeros(3)), axis=2), axis=0)
    if metres > MAX_RESIDUAL[0] or radians > MAX_RESIDUAL[1]:
        raise ProbeRefused(
            f"the streams disagree by {1000 * metres:.0f} mm and {np.degrees(radians):.1f} "
            "degrees; check the direction of the poses, their units, and the clocks"
        )
    eye, world, shift = unpack(x)
    return HandEye(eye, world, float(shift), float(metres), float(radians))


def _stream(name: str, times: ArrayLike, poses: ArrayLike) -> PosePath:
    stamps = finite_array(f"the times of {name}", times, (-1,))
    if len(np.unique(stamps)) < MIN_POSES:
        raise UserError(f"{name} needs at least {MIN_POSES} poses at different times")
    return PosePath(stamps, finite_array(name, poses, (len(stamps), 4, 4)))


def _closed_form(hand: Array, camera: Array, later: Array) -> tuple[Array, Array]:
    hand_turns, camera_turns = (
        Rotation.from_matrix((invert(poses) @ poses[later])[:, :3, :3]).as_rotvec()
        for poses in (hand, camera)
    )
    if np.linalg.svd(hand_turns, compute_uv=False)[1] / len(hand) ** 0.5 < MIN_TURN:
        raise ProbeRefused("the motion is degenerate: the hand must turn about two axes or more")
    eye = Rotation.align_vectors(hand_turns, camera_turns)[0].as_matrix()
    worlds = hand[:, :3, :3] @ eye @ camera[:, :3, :3].swapaxes(1, 2)
    world = Rotation.from_matrix(worlds).mean().as_matrix()
    rows = np.concatenate([hand[:, :3, :3], np.broadcast_to(-np.eye(3), (len(hand), 3, 3))], axis=2)
    gaps = camera[:, :3, 3] @ world.T - hand[:, :3, 3]
    shifts = np.linalg.lstsq(rows.reshape(-1, 6), gaps.ravel(), rcond=None)[0]
    return make_pose(shifts[:3], eye), make_pose(shifts[3:], world)


def _errors(mismatch: Array, point: Array) -> Array:
    """(N, 2, 3): how far each mismatch moves a point of the world, and how far it turns."""
    moves = mismatch[:, :3, :3] @ point + mismatch[:, :3, 3] - point
    return np.stack([moves, Rotation.from_matrix(mismatch[:, :3, :3]).as_rotvec()], axis=1)


def _pivot(mismatch: Array) -> Array:
    """The point of the world that the mismatches move least.

    A marker's pose wobbles about its middle, and its origin is often a corner. Measured anywhere
    but at the middle, an error in tilt counts a second time as an error in position.
    """
    levers, shifts = mismatch[:, :3, :3] - np.eye(3), mismatch[:, :3, 3]
    pivot = np.zeros(3)
    for _ in range(5):
        moves = np.linalg.norm(levers @ pivot + shifts, axis=1)
        weights = 1.0 / (moves**2 + np.median(moves) ** 2 + 1e-12)  # wild poses must not decide
        # Without any wobble every point would do, so the origin is weakly preferred.
        normal = np.einsum("n,nij,nik->jk", weights, levers, levers) + np.eye(3) / _REACH**2
        pivot = -np.linalg.solve(normal, np.einsum("n,nij,ni->j", weights, levers, shifts))
    return pivot


def _pose(step: Array) -> Array:
    return make_pose(step[:3], Rotation.from_rotvec(step[3:].copy()).as_matrix())
