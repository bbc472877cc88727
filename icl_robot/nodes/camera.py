"""The camera node: joins each driver's colour, aligned depth and intrinsics into frames."""

import sys
from collections import deque
from functools import partial

import numpy as np
from sensor_msgs.msg import CameraInfo, Image

from icl_robot.msg import RgbdFrame
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.mounts import read_mount
from icl_robot.nodes.pairing import StampPairer
from icl_robot.nodes.shell import Shell, serve


class Camera:
    """One named camera."""

    def __init__(self, node: Shell, name: str, tolerance: float, max_rate: float) -> None:
        self._node, self._name = node, name
        self._mount, pose = read_mount(node, name)
        self._pose = convert.pose_message(pose)
        self._pairer: StampPairer[Image] = StampPairer(tolerance)
        self._infos: deque[CameraInfo] = deque(maxlen=8)
        self._min_period = 0.9 / max_rate  # with room for jitter in the stamps
        self._last_stamp = -np.inf

        topics = {
            key: node.parameter(f"{name}.{key}", topic, "The driver's topic")
            for key, topic in names.realsense_topics(name).items()
        }
        reliable = node.parameter(f"{name}.reliable", True, "False for a best-effort driver")
        profile = qos.reliable(4) if reliable else qos.BEST_EFFORT
        self._publisher = node.create_publisher(RgbdFrame, names.frames(name), qos.reliable(4))
        node.create_subscription(CameraInfo, topics["info_topic"], self._on_info, profile)
        node.create_subscription(Image, topics["color_topic"], partial(self._receive, 0), profile)
        node.create_subscription(Image, topics["depth_topic"], partial(self._receive, 1), profile)

    def _on_info(self, info: CameraInfo) -> None:
        self._infos.append(info)

    def _receive(self, stream: int, image: Image) -> None:
        pair = self._pairer.add(stream, convert.seconds(image.header.stamp), image)
        if pair is None:
            return
        color, depth = pair
        stamp = convert.seconds(color.header.stamp)
        if not self._infos or 0.0 <= stamp - self._last_stamp < self._min_period:
            return
        info = min(self._infos, key=lambda info: abs(convert.seconds(info.header.stamp) - stamp))
        sizes = [f"{part.width}x{part.height}" for part in (color, depth, info)]
        if len(set(sizes)) > 1:
            self._node.complain(
                f"{self._name}: colour, depth and intrinsics are for {', '.join(sizes)}. The depth "
                "must be aligned to the colour (on a RealSense, align_depth.enable:=true)"
            )
            return
        self._last_stamp = stamp
        self._publisher.publish(
            RgbdFrame(
                header=color.header,
                camera=self._name,
                color=color,
                depth=depth,
                intrinsics=convert.floats(info.k),
                mount=self._mount,
                mount_from_camera=self._pose,
            )
        )


class CameraNode(Shell):
    def __init__(self) -> None:
        super().__init__("camera")
        tolerance = self.positive("tolerance", 0.015, "Seconds between paired colour and depth")
        max_rate = self.positive("max_rate", 15.0, "Frames a second to pass on, at most")
        self._cameras = [Camera(self, name, tolerance, max_rate) for name in self.camera_names()]


def main() -> int:
    return serve(CameraNode)


if __name__ == "__main__":
    sys.exit(main())
