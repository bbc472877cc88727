"""The camera node: joins each driver's streams into frames, and puts the cameras into TF."""

import sys
from collections import deque
from math import inf
from typing import Any

from std_msgs.msg import String

from icl_robot.errors import UserError
from icl_robot.geometry.poses import invert
from icl_robot.msg import Calibration, RgbdFrame
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.arm_clock import ArmClock
from icl_robot.nodes.camera_driver import COLOR, DEPTH, CameraDriver, NotYet
from icl_robot.nodes.mounts import GivenMount, mount_link
from icl_robot.nodes.pairing import StampPairer
from icl_robot.nodes.pulse import Pulse
from icl_robot.nodes.shell import Shell, serve
from icl_robot.nodes.static_tf import StaticTf

PATIENCE = 8  # colour images in a row, after which what has not come is taken to be missing
DISCOVERY_PERIOD = 0.25
DRIFT = 0.25  # seconds off the arm's clock that are worth a warning, if they last
DRIFT_FRAMES = 30
CLOCK_FIX = "Synchronise the clocks (on a RealSense, global_time_enabled), or set {}.restamp"


class Camera:
    """One named camera. ``optical`` is its frame's name, once an image has shown it."""

    def __init__(self, node: "CameraNode", name: str) -> None:
        self._node, self._name = node, name
        self.optical = ""
        self._mount = GivenMount(node, name, node.preset, node.tf)
        self._restamp = node.parameter(f"{name}.restamp", False, "Stamp frames when they arrive")
        self._pairer: StampPairer[Any] = StampPairer(node.tolerance)
        self._last_pair = self._last_passed = -inf
        self._ages: deque[float] = deque(maxlen=DRIFT_FRAMES)
        self._unpaired = self._incomplete = 0
        self._fault = ""
        self._pulse = Pulse(node, f"{name} camera")
        self._publisher = node.create_publisher(RgbdFrame, names.frames(name), qos.reliable(4))
        self._faults = node.create_publisher(String, names.camera_fault(name), qos.LATCHED)
        self._driver = CameraDriver(node, name, node.tf, self._receive)
        node.create_wall_timer(DISCOVERY_PERIOD, self._driver.refresh)

    def _receive(self, stream: int, image: Any) -> None:
        pair = self._pairer.add(stream, convert.seconds(image.header.stamp), image)
        self._unpaired = 0 if pair else self._unpaired + (stream == COLOR)
        try:
            if pair is not None:
                self._pass_on(*pair)
            elif self._unpaired >= PATIENCE:
                raise UserError(
                    f"depth is needed, and none within {self._node.tolerance} s of the colour's "
                    f"stamps comes on {' or '.join(self._driver.images[DEPTH].topics)}. Use an "
                    "RGB-D camera, with its streams in step (on a RealSense, enable_sync:=true)"
                )
        except NotYet as error:
            self._incomplete += 1
            if self._incomplete >= PATIENCE:
                self._report(str(error))
        except UserError as error:
            self._report(str(error))

    def _pass_on(self, color: Any, depth: Any) -> None:
        stamp = convert.seconds(color.header.stamp)
        before, self._last_pair = self._last_pair, stamp
        if stamp == before:
            raise NotYet("its stamps stand still")
        if not self._restamp:
            self._check_clock(stamp)
        self._driver.check(color, depth)
        if stamp > before and not self._fault:
            self._pulse.beat()
        # The 0.9 leaves room for jitter in the stamps.
        if 0.0 <= stamp - self._last_passed < 0.9 / self._node.max_rate:
            return
        self._last_passed = stamp
        frame = RgbdFrame(camera=self._name)
        frame.header = convert.header(
            self._node.now() if self._restamp else stamp, color.header.frame_id
        )
        frame.color, frame.depth, intrinsics = self._driver.pinhole_pair(color, depth)
        frame.intrinsics = convert.floats(intrinsics)
        self._incomplete = 0
        self._report("")
        if (optical := color.header.frame_id.lstrip("/")) != self.optical:
            self.optical = optical
            self._node.attach()
        if given := self._mount.model(optical):
            frame.mount = RgbdFrame.TOOL if given.on_wrist else RgbdFrame.BASE
            frame.mount_from_camera = convert.pose_message(given.mount_from_camera)
        self._publisher.publish(frame)

    def _check_clock(self, stamp: float) -> None:
        """Such stamps are not mended unasked: a late frame would then pass for a fresh one."""
        age = self._node.arm_clock.age_of(stamp)
        self._ages.append(abs(age))
        drifted = len(self._ages) == DRIFT_FRAMES and min(self._ages) > DRIFT
        if drifted or abs(age) > self._node.max_skew:
            side, fix = "behind" if age > 0.0 else "ahead of", CLOCK_FIX.format(self._name)
            fault = f"its stamps are {abs(age):.1f} s {side} the arm's. {fix}"
            if abs(age) > self._node.max_skew:
                raise UserError(fault)
            self._node.complain(f"camera {self._name}: {fault}")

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
        self.tolerance = self.positive("tolerance", 0.02, "Seconds between paired colour and depth")
        self.max_rate = self.positive("max_rate", 15.0, "Frames a second to pass on, at most")
        self.max_skew = self.positive(
            "max_skew", 1.0, "Seconds between a frame and the arm's clock"
        )
        self.preset = self.robot_preset()
        self._calibration = Calibration()
        self.tf = StaticTf(self, self.attach)
        self.arm_clock = ArmClock(self)
        self._cameras = {name: Camera(self, name) for name in self.camera_names()}
        self.create_subscription(Calibration, names.CALIBRATION, self._on_calibration, qos.LATCHED)

    def _on_calibration(self, calibration: Calibration) -> None:
        self._calibration = calibration
        self.attach()

    def attach(self) -> None:
        """Hangs each calibrated camera on the robot by its root, as a frame has only one parent."""
        edges = {}
        robot = {self.tf.root_of(mount_link(self.preset, side)[0])[0] for side in (False, True)}
        for found in self._calibration.cameras:
            camera = self._cameras.get(found.camera)
            if camera is None or not camera.optical:
                continue
            root, root_from_optical = self.tf.root_of(camera.optical)
            if root in robot:
                self.complain(f"{found.camera} is in TF already, so the probe's result is left out")
                continue
            link, link_from_mount = mount_link(self.preset, found.on_wrist)
            link_from_optical = link_from_mount @ convert.pose_of(found.mount_from_camera)
            edges[root] = link, link_from_optical @ invert(root_from_optical)
        self.tf.publish(edges)


def main() -> int:
    return serve(CameraNode)


if __name__ == "__main__":
    sys.exit(main())
