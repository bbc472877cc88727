"""The simulated workcell's stand-ins for the arm's, the gripper's and the cameras' drivers."""

import numpy as np
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from icl_robot.errors import UserError
from icl_robot.formats.images import millimetres_from_metres
from icl_robot.geometry.poses import pose_from_quaternion
from icl_robot.motion.trajectory import JointCommand
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.shell import Shell
from icl_robot.nodes.static_tf import Edge
from icl_robot.sim.workcell import Workcell

AT_REST = float(np.finfo(np.float32).eps)  # the stock controller's bound on a final velocity
LINK_FROM_OPTICAL = pose_from_quaternion((0.0, 0.015, 0.0), (-0.5, 0.5, -0.5, 0.5))


class ArmDriver:
    """Joint states out and trajectories in. While ``guided`` by hand, it ignores trajectories."""

    def __init__(self, node: Shell, cell: Workcell) -> None:
        self._node, self._cell = node, cell
        self.guided = False
        self._topics = names.JOINT_STATES[cell.robot]
        self._publishers = {
            topic: node.create_publisher(JointState, topic, qos.reliable(10))
            for topic in set(self._topics)
        }
        self._description = node.create_publisher(String, names.ROBOT_DESCRIPTION, qos.LATCHED)
        self._description.publish(String(data=cell.urdf))
        for controller, callback in (
            (cell.preset.controller, self._on_arm),
            (names.GRIPPER_CONTROLLER, self._on_gripper),
        ):
            topic = names.controller_topic(controller)
            node.create_subscription(JointTrajectory, topic, callback, qos.reliable(1))

    def publish(self) -> None:
        cell, preset = self._cell, self._cell.preset
        arm_topic, gripper_topic = self._topics
        gripper = (preset.gripper_joint, preset.joint_from_width(cell.gripper_width), 0.0)
        rows = {gripper_topic: [gripper]}
        arm = zip(preset.joint_names, cell.joints, cell.joint_velocities, strict=True)
        rows.setdefault(arm_topic, []).extend(arm)
        for topic, joints in rows.items():
            # By name, as the stock broadcaster sorts them, which is not a UR's chain order.
            joint_names, positions, velocities = zip(*sorted(joints), strict=True)
            self._publishers[topic].publish(
                JointState(
                    header=convert.header(cell.time),
                    name=list(joint_names),
                    position=convert.floats(positions),
                    velocity=convert.floats(velocities),
                )
            )

    def _on_arm(self, message: JointTrajectory) -> None:
        cell = self._cell
        try:
            times, positions, velocities = convert.trajectory_of(message, cell.preset.joint_names)
            if np.abs(velocities[-1]).max() > AT_REST:
                raise UserError("it does not end at rest")
            if not self.guided:
                cell.follow(JointCommand(times, positions, velocities, cell.gripper_target))
        except UserError as error:
            self._node.complain(f"dropping a trajectory for the arm: {error}")

    def _on_gripper(self, message: JointTrajectory) -> None:
        preset = self._cell.preset
        try:
            _, positions, _ = convert.trajectory_of(message, [preset.gripper_joint])
            if not self.guided:
                self._cell.set_gripper(preset.width_from_joint(positions[-1, 0]))
        except UserError as error:
            self._node.complain(f"dropping a trajectory for the gripper: {error}")


class CameraDriver:
    """One camera, on a RealSense's topics and in its encodings."""

    def __init__(self, node: Shell, cell: Workcell, name: str) -> None:
        self._cell, self._name = cell, name
        self._optical = f"{name}_color_optical_frame"
        topics, profile = names.realsense_topics(name), qos.reliable(4)
        self._info = node.create_publisher(CameraInfo, topics["info_topic"], profile)
        self._color = node.create_publisher(Image, topics["color_topic"], profile)
        self._depth = node.create_publisher(Image, topics["depth_topic"], profile)

    def tf_edge(self) -> tuple[str, Edge]:
        """The driver's own tree, which does not say where the camera is."""
        return self._optical, (f"{self._name}_link", LINK_FROM_OPTICAL)

    def publish(self) -> None:
        frame = self._cell.render(self._name)
        header = convert.header(self._cell.time, self._optical)
        millimetres = millimetres_from_metres(frame.depth)
        self._info.publish(convert.camera_info_message(frame.intrinsics, frame.depth.shape, header))
        self._color.publish(convert.image_message(frame.rgb, "rgb8", header))
        self._depth.publish(convert.image_message(millimetres, "16UC1", header))
