"""A calibration that the user already has: reading it, and checking it against a probe."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from icl_robot.context.checks import finite_array
from icl_robot.context.system import CameraModel, SystemModel
from icl_robot.errors import UserError
from icl_robot.geometry.poses import (
    Array,
    angle_between,
    invert,
    pose_from_quaternion,
    transform_points,
)
from icl_robot.probe.validation import work_point

TOLERANCE = (0.01, np.radians(1.5))  # metres at the work, and radians
MAX_FILE_BYTES = 100_000
_PARENTS = {"eye_in_hand": "robot_effector_frame", "eye_on_base": "robot_base_frame"}


@dataclass(frozen=True, eq=False)
class HandEyeFile:
    """An easy_handeye2 result: the pose of the TF frame ``child`` in the TF frame ``parent``."""

    on_wrist: bool
    parent: str
    child: str
    parent_from_child: Array

    def camera_model(self, mount_from_parent: Array, child_from_optical: Array) -> CameraModel:
        """The mount is the preset's tool frame for a wrist camera, and else its base link."""
        pose = mount_from_parent @ self.parent_from_child @ child_from_optical
        return CameraModel(pose, self.on_wrist)


def read_easy_handeye2(path: Path) -> HandEyeFile:
    """Read a file from ``~/.ros2/easy_handeye2/calibrations``."""
    try:
        with Path(path).expanduser().open("rb") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_FILE_BYTES} bytes")
        fields = yaml.safe_load(text)
        if not isinstance(fields, dict):
            raise ValueError("it holds no keys")
        parameters, transform = fields["parameters"], fields["transform"]
        if (kind := parameters["calibration_type"]) not in _PARENTS:
            raise ValueError(f"calibration_type is {kind!r}, not {' or '.join(_PARENTS)}")
        shift = finite_array("translation", [transform["translation"][k] for k in "xyz"], (3,))
        turn = finite_array("rotation", [transform["rotation"][k] for k in "xyzw"], (4,))
        if abs(np.linalg.norm(turn) - 1.0) > 0.01:
            raise ValueError("its rotation is not a unit quaternion")
        frames = (str(parameters[key]) for key in (_PARENTS[kind], "tracking_base_frame"))
        parent, child = frames
        return HandEyeFile(kind == "eye_in_hand", parent, child, pose_from_quaternion(shift, turn))
    except KeyError as error:
        raise UserError(f"{path} is not an easy_handeye2 calibration: it lacks {error}") from error
    except (OSError, yaml.YAMLError, TypeError, ValueError) as error:
        raise UserError(f"cannot read the easy_handeye2 calibration {path}: {error}") from error


@dataclass(frozen=True)
class Verdict:
    """How far a given calibration is from the probe's: metres at the work, and radians."""

    agrees: bool
    distance: float
    angle: float
    message: str


def check_calibration(name: str, given: CameraModel, system: SystemModel, tool: Array) -> Verdict:
    """Compare one camera's given calibration with a probe's, made around the tool pose ``tool``."""
    if name not in system.cameras:
        raise UserError(f"the probe has no camera {name!r}, only {', '.join(system.cameras)}")
    found = system.cameras[name]
    if given.on_wrist != found.on_wrist:
        place = "on the wrist" if found.on_wrist else "fixed"
        return Verdict(False, np.inf, np.inf, f"camera {name} is in fact {place}")
    work = work_point(tool[None], found.mount_from_camera, found.on_wrist)
    slip = invert(found.mount_from_camera) @ given.mount_from_camera
    distance = float(np.linalg.norm(transform_points(slip, work) - work))
    angle = float(angle_between(slip, np.eye(4)))
    agrees = distance <= TOLERANCE[0] and angle <= TOLERANCE[1]
    message = (
        f"the given calibration of camera {name} {'agrees with' if agrees else 'differs from'} "
        f"the probe's: {1000 * distance:.1f} mm and {np.degrees(angle):.1f} degrees apart"
    )
    return Verdict(bool(agrees), distance, angle, message)
