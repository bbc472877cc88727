"""A calibration that the user brings: in parameters, in an easy_handeye2 file, or in TF."""

from pathlib import Path

import numpy as np

from icl_robot.context.system import CameraModel
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array, invert, pose_from_quaternion
from icl_robot.motion.presets import RobotPreset
from icl_robot.nodes.shell import Shell
from icl_robot.nodes.static_tf import StaticTf
from icl_robot.probe.given import read_easy_handeye2

MOUNTS = ("auto", "base", "tool")


def read_mount(node: Shell, camera: str) -> CameraModel | None:
    """The camera's pose, where its parameters give one."""
    mount = node.parameter(f"{camera}.mount", "auto", "base, tool, or auto to look in TF")
    if mount not in MOUNTS:
        raise UserError(f"{camera}.mount is {mount!r}; choose from {', '.join(MOUNTS)}")
    if mount == "auto":
        return None
    pose = node.parameter(f"{camera}.pose", [0.0] * 7, "mount_from_camera: x y z qx qy qz qw")
    if len(pose) != 7 or not np.isfinite(pose).all() or abs(np.linalg.norm(pose[3:]) - 1) > 0.01:
        raise UserError(f"{camera}.pose must be x y z and a unit quaternion x y z w")
    return CameraModel(pose_from_quaternion(pose[:3], pose[3:]), mount == "tool")


def mount_link(preset: RobotPreset, on_wrist: bool) -> tuple[str, Array]:
    """The TF frame that a mount is fixed in, and link_from_mount. The tool frame is not in TF."""
    if on_wrist:
        return preset.flange_link, preset.flange_from_tcp
    return preset.base_link, np.eye(4)


class GivenMount:
    def __init__(self, node: Shell, camera: str, preset: RobotPreset, tf: StaticTf) -> None:
        self._node, self._camera, self._preset, self._tf = node, camera, preset, tf
        self._stated = read_mount(node, camera)
        path = node.parameter(f"{camera}.easy_handeye2", "", "A .calib file")
        if path and self._stated is not None:
            raise UserError(f"give {camera}.easy_handeye2 or {camera}.mount, not both")
        self._file = read_easy_handeye2(Path(path)) if path else None
        self._known: tuple[tuple[str, int], CameraModel | None] | None = None

    def model(self, optical: str) -> CameraModel | None:
        key = optical, self._tf.version
        if self._known is None or self._known[0] != key:
            self._known = key, self._look_up(optical)
        return self._known[1]

    def _look_up(self, optical: str) -> CameraModel | None:
        if self._file is not None:
            file = self._file
            mount_from_parent = self._in_mount(file.on_wrist, file.parent)
            child_from_optical = self._tf.lookup(file.child, optical)
            if mount_from_parent is not None and child_from_optical is not None:
                return file.camera_model(mount_from_parent, child_from_optical)
            link = mount_link(self._preset, file.on_wrist)[0]
            self._node.complain(
                f"{self._camera}: its easy_handeye2 file is unused until /tf_static joins "
                f"{file.parent} to {link}, and {file.child} to {optical}"
            )
        elif self._stated is None:
            for on_wrist in (False, True):
                if (pose := self._in_mount(on_wrist, optical)) is not None:
                    return CameraModel(pose, on_wrist)
        return self._stated

    def _in_mount(self, on_wrist: bool, frame: str) -> Array | None:
        link, link_from_mount = mount_link(self._preset, on_wrist)
        link_from_frame = self._tf.lookup(link, frame)
        return None if link_from_frame is None else invert(link_from_mount) @ link_from_frame
