"""The camera and proprio nodes, with the test as their drivers."""

import itertools
import time

import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import String

from icl_robot.context.system import SystemModel
from icl_robot.errors import UserError
from icl_robot.formats.images import decode_color, decode_depth
from icl_robot.geometry.poses import make_pose, planar_pose
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.presets import load_preset
from icl_robot.msg import RgbdFrame, RobotState
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.observations import Snapshot
from icl_robot.nodes.static_tf import StaticTf
from icl_robot.probe.correction import Correction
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
        header = convert.header(stamp, "optical")
        self._info.publish(convert.camera_info_message(INTRINSICS, (6, 8), header))
        pixels = np.full((6, 8, 3), value, np.uint8)
        self._color.publish(convert.image_message(pixels, "rgb8", header))

    def both(self, stamp):
        self.color(stamp, 0)
        self.depth(stamp, 0)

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
                driver.both(stamp)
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


def test_a_camera_without_depth_is_named_to_whoever_waits_for_it(start_nodes, listen, until):
    with start_nodes(camera={}) as (client, _):
        driver, stamps = Driver(client, "front"), itertools.count(1)
        faults = listen(client, String, names.camera_fault("front"))
        until(lambda: driver.color(next(stamps), 0) or faults)
        assert "depth is needed" in faults[-1].data
        until(lambda: driver.both(next(stamps)) or not faults[-1].data)


def test_a_calibration_is_taken_from_tf_or_an_easy_handeye2_file(
    start_nodes, listen, until, tmp_path
):
    preset, path = load_preset("ur5e", "robotiq_2f_85"), tmp_path / "hand.calib"
    path.write_text(
        "parameters: {calibration_type: eye_in_hand, robot_effector_frame: flange,"
        " tracking_base_frame: camera_link}\n"
        "transform: {translation: {x: 0.0, y: 0.07, z: 0}, rotation: {x: 0, y: 0, z: 0, w: 1}}\n"
    )
    turned, optical = planar_pose(np.pi), make_pose((0.0, 0.015, 0.0))
    changes = {"front.mount": "auto", "wrist.mount": "auto", "wrist.easy_handeye2": str(path)}
    with start_nodes("ur5e", camera={"cameras": ["front", "wrist"], **changes}) as (client, _):
        stamps, tf = itertools.count(1), StaticTf(client.node)
        drivers = {name: Driver(client, name) for name in ("front", "wrist")}
        frames = {name: listen(client, RgbdFrame, names.frames(name)) for name in drivers}

        def mounted(name, mount):
            def arrived():
                drivers[name].both(next(stamps))
                return frames[name] and frames[name][-1].mount == mount

            until(arrived)
            return convert.pose_of(frames[name][-1].mount_from_camera)

        mounted("front", RgbdFrame.UNCALIBRATED)
        tf.publish(
            {
                "base": ("base_link", turned),
                "camera_link": ("base", make_pose((1.0, 0.0, 0.5))),
                "optical": ("camera_link", optical),
                "tool0": ("flange", turned),
            }
        )
        np.testing.assert_allclose(mounted("front", RgbdFrame.BASE)[:3, 3], (-1.0, -0.015, 0.5))
        in_tool0 = preset.flange_from_tcp @ mounted("wrist", RgbdFrame.TOOL)
        np.testing.assert_allclose(in_tool0[:3, 3], (0.0, -0.085, 0.0), atol=1e-9)


def test_tf_messages_have_the_stock_types_hash(start_nodes):
    hashed = "RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087"
    with start_nodes() as (client, _):
        StaticTf(client.node)
        (info,) = client.node.get_publishers_info_by_topic(names.TF_STATIC)
    assert (info.topic_type, str(info.topic_type_hash)) == ("tf2_msgs/msg/TFMessage", hashed)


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
    snapshot = Snapshot({"wrist": frame}, [state(1.0, 0.0), state(2.0, 0.4)])
    correction = Correction(snapshot.system(SystemModel()))
    seen = correction.observation(snapshot.decode(correction))
    np.testing.assert_allclose(seen.frames["wrist"].base_from_camera[:3, 3], (0.1, 0.1, 0.5))
    np.testing.assert_allclose(seen.joints, [0.1])


def test_proprio_reads_joints_by_name_and_the_width_in_metres(start_nodes, listen, until):
    preset = load_preset("ur5e", "robotiq_2f_85")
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
