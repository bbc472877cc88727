"""The camera node, with the test as drivers of several kinds."""

import array
import struct
import time

import cv2
import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import String

from icl_robot.formats.images import decode_color, decode_depth
from icl_robot.geometry.poses import make_pose
from icl_robot.msg import RgbdFrame, RobotState
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.static_tf import StaticTf

K = np.array([[50.0, 0.0, 31.5], [0.0, 50.0, 23.5], [0.0, 0.0, 1.0]])
RGB = np.full((48, 64, 3), (200, 90, 20), np.uint8)
STEPS = np.full((48, 64), 2000, "<u2")
STEPS[20:28, 50:54] = 500
PARAMETERS = {
    "cameras": ["front", "packed", "restarted", "late", "mended"],
    "packed.color_topic": "packed/color/image_raw/compressed",
    "packed.depth_topic": "packed/depth/image_raw/compressedDepth",
    "packed.info_topic": "packed/color/camera_info",
    "mended.restamp": True,
}


@pytest.fixture(scope="module")
def client(start_nodes):
    with start_nodes(camera=PARAMETERS) as (client, _):
        yield client


class Rig:
    """Publishes what ``make`` gives for a stamp, by topic, and notes what the node makes of it."""

    def __init__(self, client, name, make, profile=10):
        self._node, self._make, self._profile, self._publishers = client.node, make, profile, {}
        self.frames, self.fault, self.beats, self.name = [], "", 0, name
        subscribe = client.node.create_subscription
        subscribe(RgbdFrame, names.frames(name), lambda frame: self.frames.append(frame), 10)
        subscribe(String, names.camera_fault(name), self._on_fault, qos.LATCHED)
        subscribe(String, names.PULSE, self._on_pulse, qos.BEST_EFFORT)

    def _on_fault(self, fault):
        self.fault = fault.data

    def _on_pulse(self, pulse):
        self.beats += pulse.data == f"{self.name} camera"

    def send(self):
        for topic, message in self._make(time.time()).items():
            if topic not in self._publishers:
                self._publishers[topic] = self._node.create_publisher(
                    type(message), topic, self._profile
                )
            self._publishers[topic].publish(message)

    def restart(self, make, profile):
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)
        self._make, self._profile, self._publishers = make, profile, {}


def aligned(name, stamp, steps=STEPS):
    topics, header = names.realsense_topics(name), convert.header(stamp, "color")
    return {
        topics["info_topic"]: convert.camera_info_message(K, (48, 64), header),
        topics["color_topic"]: convert.image_message(RGB, "rgb8", header),
        topics["depth_topic"]: convert.image_message(steps, "16UC1", header),
    }


def near_column(frame):
    return np.nonzero(decode_depth(frame.depth) == 0.5)[1].mean()


def test_a_realsense_without_aligned_depth_is_registered(client, until):
    def make(stamp):
        sent, header = aligned("front", stamp), convert.header(stamp + 0.016, "depth")
        del sent[names.realsense_topics("front")["depth_topic"]]
        return sent | {
            "camera/front/depth/camera_info": convert.camera_info_message(K, (48, 64), header),
            "camera/front/depth/image_rect_raw": convert.image_message(STEPS, "16UC1", header),
        }

    rig = Rig(client, "front", make)
    until(lambda: rig.send() or "does not join depth to color" in rig.fault)
    assert not rig.frames and not rig.beats
    StaticTf(client.node).publish({"depth": ("color", make_pose((-0.1, 0.0, 0.0)))})
    until(lambda: rig.send() or (rig.frames and rig.beats))
    assert near_column(rig.frames[0]) == pytest.approx(51.5 - 10, abs=0.6)


def test_compressed_and_distorted_images_come_out_as_a_pinholes(client, until):
    def make(stamp, description="16UC1; compressedDepth png"):
        header = convert.header(stamp, "color")
        info = convert.camera_info_message(K, (48, 64), header)
        info.d = [-0.5, 0.0, 0.0, 0.0, 0.0]
        jpeg = array.array("B", cv2.imencode(".jpg", RGB[..., ::-1])[1].tobytes())
        png = array.array(
            "B", struct.pack("<iff", 0, 0, 0) + cv2.imencode(".png", STEPS)[1].tobytes()
        )
        return {
            PARAMETERS["packed.info_topic"]: info,
            PARAMETERS["packed.color_topic"]: CompressedImage(
                header=header, format="jpeg", data=jpeg
            ),
            PARAMETERS["packed.depth_topic"]: CompressedImage(
                header=header, format=description, data=png
            ),
        }

    rig = Rig(client, "packed", make)
    frame = until(lambda: rig.send() or rig.frames)[0]
    np.testing.assert_allclose(decode_color(frame.color)[24, 32] * 1.0, RGB[0, 0], atol=2)
    assert near_column(frame) == pytest.approx(31.5 + 50 * 0.444, abs=0.6)
    rig.restart(lambda stamp: make(stamp, "16UC1; jpeg compressed mono8"), 10)
    until(lambda: rig.send() or "8-bit or lossy" in rig.fault)


def test_a_driver_that_restarts_as_best_effort_is_still_heard(client, until):
    rig = Rig(client, "restarted", lambda stamp: aligned("restarted", stamp))
    until(lambda: rig.send() or rig.frames)
    topic = client.node.resolve_topic_name(names.realsense_topics("restarted")["color_topic"])
    (reader,) = client.node.get_subscriptions_info_by_topic(topic)
    assert reader.qos_profile.reliability == qos.reliable(1).reliability
    rig.restart(lambda stamp: aligned("restarted", stamp, STEPS * 0), qos_profile_sensor_data)
    until(lambda: rig.send() or not decode_depth(rig.frames[-1].depth).any())
    rig.restart(lambda _: aligned("restarted", 5.0), qos_profile_sensor_data)
    until(lambda: rig.send() or "stand still" in rig.fault)


def test_stamps_off_the_arms_clock_are_refused_unless_replaced(client, until):
    def make(name, stamp):
        state = RobotState(header=convert.header(stamp))
        return {names.ROBOT_STATE: state, **aligned(name, stamp - 30.0)}

    late = Rig(client, "late", lambda stamp: make("late", stamp))
    until(lambda: late.send() or "s behind the arm's" in late.fault)
    assert "late.restamp" in late.fault
    mended = Rig(client, "mended", lambda stamp: make("mended", stamp))
    frame = until(lambda: mended.send() or mended.frames)[-1]
    assert abs(convert.seconds(frame.header.stamp) - time.time()) < 10.0
