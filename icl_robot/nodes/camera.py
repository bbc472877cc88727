"""The camera node: joins each driver's streams into frames, and puts the cameras into TF."""

import sys
from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String

from icl_robot.geometry.poses import invert
from icl_robot.msg import Calibration, RgbdFrame
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.mounts import GivenMount, mount_link
from icl_robot.nodes.pairing import StampPairer
from icl_robot.nodes.pulse import Pulse
from icl_robot.nodes.shell import Shell, serve
from icl_robot.nodes.static_tf import StaticTf

MAX_UNPAIRED = 8  # colour images in a row, after which depth is taken to be missing


class Camera:
    """One named camera. ``optical`` is its frame's name, once an image has shown it."""

    def __init__(
        self,
        node: Shell,
        name: str,
        mount: GivenMount,
        pairer: StampPairer[Image],
        max_rate: float,
        on_renamed: Callable[[], None],
    ) -> None:
        self._node, self._name, self._mount, self._pairer = node, name, mount, pairer
        self._on_renamed = on_renamed
        self.optical = ""
        self._infos: deque[CameraInfo] = deque(maxlen=8)
        self._min_period = 0.9 / max_rate  # with room for jitter in the stamps
        self._last_stamp = self._last_pair = -np.inf
        self._pulse = Pulse(node, f"{name} camera")
        self._unpaired, self._fault = 0, ""

        self._topics = topics = {
            key: node.parameter(f"{name}.{key}", topic, "The driver's topic")
            for key, topic in names.realsense_topics(name).items()
        }
        reliable = node.parameter(f"{name}.reliable", True, "False for a best-effort driver")
        profile = qos.reliable(4) if reliable else qos.BEST_EFFORT
        self._publisher = node.create_publisher(RgbdFrame, names.frames(name), qos.reliable(4))
        self._faults = node.create_publisher(String, names.camera_fault(name), qos.LATCHED)
        node.create_subscription(CameraInfo, topics["info_topic"], self._on_info, profile)
        node.create_subscription(Image, topics["color_topic"], partial(self._receive, 0), profile)
        node.create_subscription(Image, topics["depth_topic"], partial(self._receive, 1), profile)

    def _on_info(self, info: CameraInfo) -> None:
        self._infos.append(info)

    def _receive(self, stream: int, image: Image) -> None:
        pair = self._pairer.add(stream, convert.seconds(image.header.stamp), image)
        self._unpaired = 0 if pair else self._unpaired + (stream == 0)
        if pair is not None:
            self._pass_on(*pair)
        elif self._unpaired >= MAX_UNPAIRED:
            self._report(
                f"depth is needed, and none with the colour's stamps comes on "
                f"{self._topics['depth_topic']}. Use an RGB-D camera, with depth aligned to colour"
            )

    def _pass_on(self, color: Image, depth: Image) -> None:
        stamp = convert.seconds(color.header.stamp)
        if not self._infos:
            return
        info = min(self._infos, key=lambda info: abs(convert.seconds(info.header.stamp) - stamp))
        sizes = [f"{part.width}x{part.height}" for part in (color, depth, info)]
        if len(set(sizes)) > 1:
            self._report(
                f"colour, depth and intrinsics are for {', '.join(sizes)}. The depth "
                "must be aligned to the colour (on a RealSense, align_depth.enable:=true)"
            )
            return
        if stamp > self._last_pair:
            self._pulse.beat()
        self._last_pair = stamp
        if 0.0 <= stamp - self._last_stamp < self._min_period:
            return
        self._report("")
        self._last_stamp = stamp
        if (optical := color.header.frame_id.lstrip("/")) != self.optical:
            self.optical = optical
            self._on_renamed()
        frame = RgbdFrame(
            header=color.header,
            camera=self._name,
            color=color,
            depth=depth,
            intrinsics=convert.floats(info.k),
        )
        if given := self._mount.model(optical):
            frame.mount = RgbdFrame.TOOL if given.on_wrist else RgbdFrame.BASE
            frame.mount_from_camera = convert.pose_message(given.mount_from_camera)
        self._publisher.publish(frame)

    def _report(self, fault: str) -> None:
        fault = fault and f"camera {self._name}: {fault}"
        if fault:
            self._node.complain(fault)
        if fault != self._fault:
            self._fault = fault
            self._faults.publish(String(data=fault))


class CameraNode(Shell):
    def __init__(self) -> None:
        super().__init__("camera")
        tolerance = self.positive("tolerance", 0.015, "Seconds between paired colour and depth")
        max_rate = self.positive("max_rate", 15.0, "Frames a second to pass on, at most")
        self._preset = self.robot_preset()
        self._calibration = Calibration()
        self._tf = StaticTf(self, self._attach)
        self._cameras = {
            name: Camera(
                self,
                name,
                GivenMount(self, name, self._preset, self._tf),
                StampPairer(tolerance),
                max_rate,
                self._attach,
            )
            for name in self.camera_names()
        }
        self.create_subscription(Calibration, names.CALIBRATION, self._on_calibration, qos.LATCHED)

    def _on_calibration(self, calibration: Calibration) -> None:
        self._calibration = calibration
        self._attach()

    def _attach(self) -> None:
        """Hangs each calibrated camera on the robot by its root, as a frame has only one parent."""
        edges = {}
        robot = {self._tf.root_of(mount_link(self._preset, side)[0])[0] for side in (False, True)}
        for found in self._calibration.cameras:
            camera = self._cameras.get(found.camera)
            if camera is None or not camera.optical:
                continue
            root, root_from_optical = self._tf.root_of(camera.optical)
            if root in robot:
                self.complain(f"{found.camera} is in TF already, so the probe's result is left out")
                continue
            link, link_from_mount = mount_link(self._preset, found.on_wrist)
            link_from_optical = link_from_mount @ convert.pose_of(found.mount_from_camera)
            edges[root] = link, link_from_optical @ invert(root_from_optical)
        self._tf.publish(edges)


def main() -> int:
    return serve(CameraNode)


if __name__ == "__main__":
    sys.exit(main())
