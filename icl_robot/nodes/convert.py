"""Values to ROS messages and back.

rclpy does not check field types: an int or a float32 in a float64 field arrives as garbage. So
numbers enter messages here, through ``float`` and ``floats``.
"""

import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Pose, Quaternion
from numpy.typing import ArrayLike
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array, pose_from_quaternion, quaternion_of
from icl_robot.motion.trajectory import JointCommand
from icl_robot.nodes.names import GRIPPER_WIDTH


def floats(values: ArrayLike) -> list[float]:
    return np.asarray(values, dtype=float).ravel().tolist()


def seconds(stamp: Time | Duration) -> float:
    return stamp.sec + stamp.nanosec / 1e9


def _split(value: float) -> dict[str, int]:
    return dict(zip(("sec", "nanosec"), divmod(round(float(value) * 1e9), 10**9), strict=True))


def time_message(stamp: float) -> Time:
    return Time(**_split(stamp))


def header(stamp: float, frame: str = "") -> Header:
    return Header(stamp=time_message(stamp), frame_id=frame)


def pose_message(pose: Array) -> Pose:
    return Pose(
        position=Point(**dict(zip("xyz", floats(pose[:3, 3]), strict=True))),
        orientation=Quaternion(**dict(zip("xyzw", floats(quaternion_of(pose)), strict=True))),
    )


def pose_of(message: Pose) -> Array:
    point, turn = message.position, message.orientation
    return pose_from_quaternion((point.x, point.y, point.z), (turn.x, turn.y, turn.z, turn.w))


def image_message(pixels: Array, encoding: str, head: Header) -> Image:
    height, width = pixels.shape[:2]
    return Image(
        header=head,
        height=height,
        width=width,
        encoding=encoding,
        step=pixels.nbytes // height,
        data=array.array("B", pixels.tobytes()),  # any other type is copied item by item
    )


def camera_info_message(intrinsics: Array, shape: Sequence[int], head: Header) -> CameraInfo:
    return CameraInfo(
        header=head,
        height=shape[0],
        width=shape[1],
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=floats(intrinsics),
        r=floats(np.eye(3)),
        p=floats(np.column_stack([intrinsics, np.zeros(3)])),
    )


def trajectory_message(
    joint_names: Sequence[str], times: Array, positions: Array, velocities: Array, stamp: float = 0
) -> JointTrajectory:
    """With a zero stamp, a controller counts time from the message's arrival."""
    points = [
        JointTrajectoryPoint(
            positions=floats(position),
            velocities=floats(velocity),
            time_from_start=Duration(**_split(time)),
        )
        for time, position, velocity in zip(times, positions, velocities, strict=True)
    ]
    return JointTrajectory(header=header(stamp), joint_names=list(joint_names), points=points)


def trajectory_of(message: Any, joint_names: Sequence[str]) -> tuple[Array, Array, Array]:
    """Times (N,), and positions and velocities (N, J) in the order of ``joint_names``."""
    given = list(message.joint_names)
    if sorted(given) != sorted(joint_names):
        raise UserError(f"the trajectory names the joints {given}, not {list(joint_names)}")
    points = message.points
    if not points or any(
        len(point.positions) != len(given) or len(point.velocities) != len(given)
        for point in points
    ):
        raise UserError("the trajectory needs points, with a position and velocity for each joint")
    order = [given.index(name) for name in joint_names]
    return (
        np.array([seconds(point.time_from_start) for point in points]),
        np.array([point.positions for point in points])[:, order],
        np.array([point.velocities for point in points])[:, order],
    )


def command_message(
    command: JointCommand, joint_names: Sequence[str], stamp: float
) -> JointTrajectory:
    """A command for the guard. ``stamp`` is that of the observation which it answers."""
    count = len(command.times)
    positions = np.column_stack([command.positions, np.full(count, command.gripper_width)])
    velocities = np.column_stack([command.velocities, np.zeros(count)])
    joints = [*joint_names, GRIPPER_WIDTH]
    return trajectory_message(joints, command.times, positions, velocities, stamp)
