"""Hand-eye fits on recorded pose streams. There is no truth, so the two halves are compared."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from icl_robot.errors import UserError
from icl_robot.geometry.poses import (
    Array,
    angle_between,
    distance_between,
    invert,
    make_pose,
    pose_from_quaternion,
)
from icl_robot.probe.hand_eye import fit_hand_eye
from icl_robot.probe.path import PosePath

OPENCV_METHODS = ("TSAI", "PARK", "HORAUD", "ANDREFF", "DANIILIDIS")
OPENCV_POSES = 100  # it compares every pair


def read_stream(path: Path) -> tuple[Array, Array]:
    """Times and poses from rows of t, x, y, z, qx, qy, qz, qw."""
    try:
        rows = np.loadtxt(path, delimiter=",", ndmin=2)
        return rows[:, 0], pose_from_quaternion(rows[:, 1:4], rows[:, 4:])
    except (OSError, ValueError) as error:
        raise UserError(f"cannot read the pose stream {path}: {error}") from error


def compare_halves(base_from_hand: Path, world_from_camera: Path) -> dict[str, Any]:
    """OpenCV finds no time offset, so it is given ours. Not every build of it has the function."""
    hand, (times, poses) = read_stream(base_from_hand), read_stream(world_from_camera)
    halves = [(times[half], poses[half]) for half in np.array_split(np.argsort(times), 2)]
    whole, *fits = (fit_hand_eye(*hand, *part) for part in [(times, poses), *halves])
    summary: dict[str, Any] = {
        **_apart(*(fit.hand_from_camera for fit in fits)),
        "ms": 1000 * abs(fits[0].time_offset - fits[1].time_offset),
        "time_offset_ms": 1000 * whole.time_offset,
        "residual_mm": 1000 * whole.residual_metres,
        "residual_degrees": float(np.degrees(whole.residual_radians)),
        "opencv": {},
    }
    path = PosePath(*hand)
    for method in OPENCV_METHODS if hasattr(cv2, "calibrateHandEye") else ():
        eyes = [
            _opencv(method, path, stamps + fit.time_offset, seen)
            for (stamps, seen), fit in zip(halves, fits, strict=True)
        ]
        summary["opencv"][method.lower()] = _apart(*eyes)
    return summary


def _opencv(method: str, hand: PosePath, times: Array, world_from_camera: Array) -> Array:
    inside = np.flatnonzero((times > hand.times[0]) & (times < hand.times[-1]))
    chosen = inside[np.linspace(0, len(inside) - 1, OPENCV_POSES).astype(int)]
    parts = [
        list(np.ascontiguousarray(part))
        for poses in (hand(times[chosen]), invert(world_from_camera[chosen]))
        for part in (poses[:, :3, :3], poses[:, :3, 3])
    ]
    rotation, shift = cv2.calibrateHandEye(*parts, method=getattr(cv2, f"CALIB_HAND_EYE_{method}"))
    return make_pose(shift.ravel(), rotation)


def _apart(first: Array, second: Array) -> dict[str, float]:
    degrees = float(np.degrees(angle_between(first, second)))
    return {"mm": 1000 * float(distance_between(first, second)), "degrees": degrees}
