"""Where a camera is, from its parameters."""

import numpy as np

from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array, pose_from_quaternion
from icl_robot.msg import RgbdFrame
from icl_robot.nodes.shell import Shell

MOUNTS = {"uncalibrated": RgbdFrame.UNCALIBRATED, "base": RgbdFrame.BASE, "tool": RgbdFrame.TOOL}


def read_mount(node: Shell, camera: str) -> tuple[int, Array]:
    """The frame that the camera is fixed in, as an RgbdFrame constant, and its pose there."""
    mount = node.parameter(f"{camera}.mount", "uncalibrated", "base, tool or uncalibrated")
    if mount not in MOUNTS:
        raise UserError(f"{camera}.mount is {mount!r}; choose from {', '.join(MOUNTS)}")
    if mount == "uncalibrated":
        return MOUNTS[mount], np.eye(4)
    pose = node.parameter(f"{camera}.pose", [0.0] * 7, "mount_from_camera: x y z qx qy qz qw")
    if len(pose) != 7 or not np.isfinite(pose).all() or abs(np.linalg.norm(pose[3:]) - 1) > 0.01:
        raise UserError(f"{camera}.pose must be x y z and a unit quaternion x y z w")
    return MOUNTS[mount], pose_from_quaternion(pose[:3], pose[3:])
