"""/tf_static, without tf2_ros: where frames hang, and transforms of our own."""

import ctypes
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import Transform, TransformStamped, Vector3
from rclpy.node import Node

from icl_robot.geometry.poses import Array, invert, pose_from_quaternion
from icl_robot.nodes import convert, names, qos

Edge = tuple[str, Array]  # a frame's parent, and parent_from_frame


def _message_type() -> Any:
    if find_spec("tf2_msgs") is None:  # the ROS wheels lack it, so the build made a stand-in
        folder = Path(__file__).parents[1] / "stand_ins"
        sys.path.append(str(folder))
        for library in folder.glob("tf2_msgs/lib*typesupport_*_c.so"):  # rosidl wants them by name
            ctypes.CDLL(str(library))
    return import_module("tf2_msgs.msg").TFMessage


TFMessage = _message_type()


class StaticTf:
    """The tree that others publish. What this node publishes is no part of it.

    ``version`` rises with every message, so that what is derived from the tree can be kept.
    """

    def __init__(self, node: Node, on_change: Callable[[], None] = lambda: None) -> None:
        self._node, self._on_change = node, on_change
        self._edges: dict[str, Edge] = {}
        self._roots: dict[str, Edge] = {}
        self.version = 0
        self._own: list[TransformStamped] = []
        self._own_stamps: list[Any] = []
        self._publisher = node.create_publisher(TFMessage, names.TF_STATIC, qos.LATCHED)
        node.create_subscription(TFMessage, names.TF_STATIC, self._on_message, qos.STATIC_TF)

    def root_of(self, frame: str) -> Edge:
        """The frame at the top of ``frame``'s tree, and root_from_frame."""
        if frame not in self._roots:
            self._roots[frame] = self._walk(frame)
        return self._roots[frame]

    def _walk(self, frame: str) -> Edge:
        pose, visited = np.eye(4), {frame}
        while frame in self._edges and self._edges[frame][0] not in visited:
            frame, parent_from_child = self._edges[frame]
            pose = parent_from_child @ pose
            visited.add(frame)
        return frame, pose

    def lookup(self, target: str, source: str) -> Array | None:
        """target_from_source, or None unless fixed transforms join them."""
        (root, root_from_target), (other, root_from_source) = map(self.root_of, (target, source))
        return invert(root_from_target) @ root_from_source if root == other else None

    def publish(self, edges: Mapping[str, Edge]) -> None:
        """Replaces all of this node's transforms."""
        wanted = [
            TransformStamped(
                header=convert.header(0.0, parent), child_frame_id=child, transform=_transform(pose)
            )
            for child, (parent, pose) in edges.items()
        ]
        if [*map(_content, wanted)] == [*map(_content, self._own)]:
            return
        self._own = wanted
        self._own_stamps.append(self._node.get_clock().now().to_msg())
        for transform in wanted:
            transform.header.stamp = self._own_stamps[-1]
        self._publisher.publish(TFMessage(transforms=wanted))

    def _on_message(self, message: Any) -> None:
        for edge in message.transforms:
            shift, turn = edge.transform.translation, edge.transform.rotation
            xyz, xyzw = (shift.x, shift.y, shift.z), (turn.x, turn.y, turn.z, turn.w)
            usable = np.isfinite(xyz).all() and abs(np.linalg.norm(xyzw) - 1.0) < 0.01
            if usable and edge.header.stamp not in self._own_stamps:
                parent, child = edge.header.frame_id.lstrip("/"), edge.child_frame_id.lstrip("/")
                self._edges[child] = parent, pose_from_quaternion(xyz, xyzw)
        self._roots.clear()
        self.version += 1
        self._on_change()


def _transform(pose: Array) -> Transform:
    message = convert.pose_message(pose)
    point = message.position
    shift = Vector3(x=point.x, y=point.y, z=point.z)
    return Transform(translation=shift, rotation=message.orientation)


def _content(edge: TransformStamped) -> tuple[str, str, Transform]:
    return edge.header.frame_id, edge.child_frame_id, edge.transform
