"""The parts of an observation as standard ROS messages, and back."""

import struct
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from icl_robot.context.observation import CameraFrame, Observation
from icl_robot.errors import UserError
from icl_robot.formats.bag import typestore
from icl_robot.formats.images import metres_from_millimetres, millimetres_from_metres
from icl_robot.geometry.poses import Array, pose_from_quaternion, quaternion_of

JPEG_QUALITY = 95
COLOR, INFO, POSE = "color/compressed", "camera_info", "pose"
DEPTH_PNG, DEPTH_FLOAT = "depth/compressedDepth", "depth"

# An observation's field: its topic.
STATE_TOPICS = {
    "base_from_tcp": "/tool/pose",
    "commanded_base_from_tcp": "/tool/commanded_pose",
    "wrench": "/tool/wrench",
    "joints": "/arm/joint_states",
    "capsules": "/arm/capsules",
    "gripper_width": "/gripper/width",
    "commanded_gripper_width": "/gripper/commanded_width",
    "grip_force": "/gripper/force",
}
_DEPTH_PREFIX = struct.pack("<iff", 0, 0.0, 0.0)  # compressed_depth_image_transport's header


def make(kind: str, **fields: Any) -> Any:
    return typestore().types[kind.replace("/", "/msg/")](**fields)


def nanoseconds(stamp: float) -> int:
    if not 0.0 <= stamp < 2**31 - 1:
        raise UserError(f"a recorded stamp must be 0 to 2^31 seconds, not {stamp}")
    return round(stamp * 1e9)


def state_messages(
    observation: Observation, joint_names: Sequence[str], base_frame: str
) -> dict[str, Any]:
    """By topic, for each field that the observation has."""
    header, messages = _header(observation.stamp, base_frame), {}
    for field, topic in STATE_TOPICS.items():
        value = getattr(observation, field)
        if value is None:
            continue
        if field.endswith("base_from_tcp"):
            messages[topic] = _pose_message(value, header)
        elif field == "wrench":
            force, torque = (_xyz("Vector3", half) for half in (value[:3], value[3:]))
            wrench = make("geometry_msgs/Wrench", force=force, torque=torque)
            messages[topic] = make("geometry_msgs/WrenchStamped", header=header, wrench=wrench)
        elif field == "joints":
            messages[topic] = make(
                "sensor_msgs/JointState", header=header, name=list(joint_names),
                position=np.ascontiguousarray(value), velocity=np.empty(0), effort=np.empty(0),
            )  # fmt: skip
        elif field == "capsules":
            layout = make("std_msgs/MultiArrayLayout", dim=[], data_offset=0)
            messages[topic] = make("std_msgs/Float64MultiArray", layout=layout, data=value.ravel())
        else:
            messages[topic] = make("std_msgs/Float64", data=float(value))
    return messages


def state_value(field: str, message: Any) -> Any:
    if field.endswith("base_from_tcp"):
        return pose_of(message)
    if field == "wrench":
        force, torque = message.wrench.force, message.wrench.torque
        return np.array([force.x, force.y, force.z, torque.x, torque.y, torque.z])
    if field == "joints":
        return message.position
    return message.data.reshape(-1, 7) if field == "capsules" else message.data


def frame_messages(
    frame: CameraFrame, stamp: float, frame_id: str, base_frame: str
) -> dict[str, Any]:
    """By topic, relative to the camera's."""
    header, (height, width) = _header(stamp, frame_id), frame.depth.shape
    whole = make(
        "sensor_msgs/RegionOfInterest", x_offset=0, y_offset=0, height=0, width=0, do_rectify=False
    )
    messages = {
        INFO: make(
            "sensor_msgs/CameraInfo", header=header, height=height, width=width,
            distortion_model="plumb_bob", d=np.zeros(5), k=frame.intrinsics.ravel(),
            r=np.eye(3).ravel(), p=np.column_stack([frame.intrinsics, np.zeros(3)]).ravel(),
            binning_x=0, binning_y=0, roi=whole,
        )
    }  # fmt: skip
    if frame.base_from_camera is not None:
        messages[POSE] = _pose_message(frame.base_from_camera, _header(stamp, base_frame))

    bgr = cv2.cvtColor(np.ascontiguousarray(frame.rgb), cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
    messages[COLOR] = _compressed(header, "rgb8; jpeg compressed bgr8", jpeg)

    steps = millimetres_from_metres(frame.depth)
    if np.array_equal(metres_from_millimetres(steps), frame.depth):
        png = _DEPTH_PREFIX + cv2.imencode(".png", steps)[1].tobytes()
        messages[DEPTH_PNG] = _compressed(header, "16UC1; compressedDepth png", png)
    else:
        messages[DEPTH_FLOAT] = make(
            "sensor_msgs/Image", header=header, height=height, width=width, encoding="32FC1",
            is_bigendian=0, step=4 * width, data=_bytes(frame.depth.astype("<f4").tobytes()),
        )  # fmt: skip
    return messages


def frame_of(messages: dict[str, Any], stamp: float | None) -> CameraFrame:
    rgb = cv2.cvtColor(cv2.imdecode(messages[COLOR].data, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
    if DEPTH_PNG in messages:
        png = messages[DEPTH_PNG].data[len(_DEPTH_PREFIX) :]
        depth = metres_from_millimetres(cv2.imdecode(png, cv2.IMREAD_UNCHANGED))
    else:
        depth = np.frombuffer(messages[DEPTH_FLOAT].data, "<f4").reshape(rgb.shape[:2]).copy()
    pose = pose_of(messages[POSE]) if POSE in messages else None
    return CameraFrame(rgb, depth, messages[INFO].k.reshape(3, 3), pose, stamp)


def pose_of(message: Any) -> Array:
    point, turn = message.pose.position, message.pose.orientation
    return pose_from_quaternion((point.x, point.y, point.z), (turn.x, turn.y, turn.z, turn.w))


def _header(stamp: float, frame_id: str) -> Any:
    sec, nanosec = divmod(nanoseconds(stamp), 10**9)
    time = make("builtin_interfaces/Time", sec=sec, nanosec=nanosec)
    return make("std_msgs/Header", stamp=time, frame_id=frame_id)


def _xyz(kind: str, values: Array) -> Any:
    return make(f"geometry_msgs/{kind}", **dict(zip("xyzw", values.tolist(), strict=False)))


def _pose_message(pose: Array, header: Any) -> Any:
    position, orientation = _xyz("Point", pose[:3, 3]), _xyz("Quaternion", quaternion_of(pose))
    body = make("geometry_msgs/Pose", position=position, orientation=orientation)
    return make("geometry_msgs/PoseStamped", header=header, pose=body)


def _compressed(header: Any, description: str, data: bytes) -> Any:
    return make("sensor_msgs/CompressedImage", header=header, format=description, data=_bytes(data))


def _bytes(data: bytes) -> Array:
    return np.frombuffer(data, np.uint8)
