"""The camera and proprio nodes, with the test as their drivers."""

import itertools
import time

import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import String

from icl_robot.errors import UserError
from icl_robot.formats.images import decode_color, decode_depth
from icl_robot.geometry.poses import make_pose
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.presets import load_preset
from icl_robot.msg import RgbdFrame, RobotState
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.observations import Snapshot
from icl_robot.sim.arms import ARMS, write_urdf

INTRINSICS = np.array([[50.0, 0.0, 4.0], [0.0, 50.0, 3.0], [0.0, 0.0, 1.0]])


class Driver:
    """Each image is filled with a number that tells it from the others."""

    def __init__(self, client, camera):
        kinds = {"color_topic": Image, "depth_topic": Image, "info_topic": CameraInfo}
        self._color, self._depth, self._info = (
            client.node.create_publisher(kind, names.realsense_topics(camera)[key], 10)
            for key, kind in kinds.items()
        )

    def color(self, stamp, value):
        header = convert.header(stamp)
        self._info.publish(convert.camera_info_message(INTRINSICS, (6, 8), header))
        pixels = np.full((6, 8, 3), value, np.uint8)
        self._color.publish(convert.image_message(pixels, "rgb8", header))

    def depth(self, stamp, value, shape=(6, 8)):
        pixels = np.full(shape, value, "<u2")
        self._depth.publish(convert.image_message(pixels, "16UC1", convert.header(stamp)))


def test_the_camera_node_pairs_by_stamp_for_each_camera(start_nodes, listen, until):
    with start_nodes(camera={"cameras": ["front", "wrist"]}) as (client, _):
        drivers = {name: Driver(client, name) for name in ("front", "wrist")}
        frames = {name: listen(client, RgbdFrame, names.frames(name)) for name in drivers}
        stamps = itertools.count(1)

        def connected():
            stamp = next(stamps)
            for driver in drivers.values():
                driver.color(stamp, 0)
                driver.depth(stamp, 0)
            return all(frames.values())

        until(connected)
        time.sleep(0.5)  # the node's queues are short, and these stamps must not push others out
        front = drivers["front"]
        front.depth(5000.1, 1)  # its colour is lost
        front.depth(5000.205, 2)
        front.color(5000.2, 2)
        front.color(5000.3, 3)  # its depth is not aligned
        front.depth(5000.3, 3, shape=(3, 4))
        front.color(5000.4, 4)
        front.depth(5000.4, 4)
        until(lambda: decode_color(frames["front"][-1].color).max() == 4)

    paired = [frame for frame in frames["front"] if frame.header.stamp.sec == 5000]
    assert [decode_color(frame.color).max() for frame in paired] == [2, 4]
    assert [decode_depth(frame.depth).max() for frame in paired] == pytest.approx([0.002, 0.004])
    np.testing.assert_allclose(paired[0].intrinsics, INTRINSICS.ravel())
    assert (paired[0].mount, frames["wrist"][0].mount) == (RgbdFrame.BASE, RgbdFrame.TOOL)


def test_a_wrist_frame_takes_the_tools_pose_at_its_own_stamp():
    def state(stamp, x):
        pose = convert.pose_message(make_pose((x, 0.0, 0.5)))
        return RobotState(header=convert.header(stamp), base_from_tcp=pose, positions=[x])

    header = convert.header(1.25)
    frame = RgbdFrame(
        header=header,
        color=convert.image_message(np.zeros((6, 8, 3), np.uint8), "rgb8", header),
        depth=convert.image_message(np.zeros((6, 8), "<u2"), "16UC1", header),
        intrinsics=convert.floats(INTRINSICS),
        mount=RgbdFrame.TOOL,
        mount_from_camera=convert.pose_message(make_pose((0.0, 0.1, 0.0))),
    )
    seen = Snapshot({"wrist": frame}, [state(1.0, 0.0), state(2.0, 0.4)]).decode()
    np.testing.assert_allclose(seen.frames["wrist"].base_from_camera[:3, 3], (0.1, 0.1, 0.5))
    np.testing.assert_allclose(seen.joints, [0.1])


def test_proprio_reads_joints_by_name_and_the_width_in_metres(start_nodes, listen, until):
    preset = load_preset("ur5e")
    urdf = write_urdf(ARMS["ur5e"], preset)
    joints = dict(zip(preset.joint_names, preset.home.tolist(), strict=True))
    joints |= {preset.gripper_joint: 0.4, "a_conveyor": 9.0}
    with start_nodes("ur5e", proprio={}) as (client, _):
        states = listen(client, RobotState, names.ROBOT_STATE)
        description = client.node.create_publisher(String, names.ROBOT_DESCRIPTION, qos.LATCHED)
        description.publish(String(data=urdf))
        driver = client.node.create_publisher(JointState, "joint_states", 10)
        stamps = itertools.count(1)

        def answered():
            order = sorted(joints)
            header, positions = convert.header(next(stamps)), [joints[name] for name in order]
            driver.publish(JointState(header=header, name=order, position=positions))
            return states

        state = until(answered)[0]
    np.testing.assert_allclose(state.positions, preset.home)
    assert state.gripper_width == pytest.approx(0.0454)
    expected = Kinematics(urdf, preset).base_from_tcp(preset.home)
    np.testing.assert_allclose(convert.pose_of(state.base_from_tcp), expected, atol=1e-9)


def test_a_bad_parameter_is_named_without_a_traceback(start_nodes, until, capfd):
    with start_nodes(camera={"tolerance": "soon"}) as (_, processes):
        until(processes.running["camera"].poll)
        with pytest.raises(UserError, match="the camera node ended with status 2"):
            processes.check()
    errors = capfd.readouterr().err
    assert "tolerance needs a float" in errors
    assert "Traceback" not in errors
