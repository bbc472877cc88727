"""A client that ignores the rules, to test the guard with."""

from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory

from icl_robot.motion.presets import RobotPreset
from icl_robot.motion.trajectory import JointCommand
from icl_robot.nodes import calls, convert, names
from icl_robot.srv import ClaimArm


class Intruder:
    def __init__(self, node: Node, preset: RobotPreset) -> None:
        self._joint_names = preset.joint_names
        self._claim = node.create_client(ClaimArm, names.CLAIM_ARM)
        self._to_guard, self._to_controller = (
            node.create_publisher(JointTrajectory, topic, 1)
            for topic in (names.JOINT_COMMAND, names.controller_topic(preset.controller))
        )

    def gets_the_arm(self) -> bool:
        return bool(calls.ask(self._claim, ClaimArm.Request(owner="intruder")).success)

    def command_guard(self, command: JointCommand) -> None:
        self._to_guard.publish(convert.command_message(command, self._joint_names, 0.0))

    def command_controller(self, command: JointCommand) -> None:
        points = command.times, command.positions, command.velocities
        self._to_controller.publish(convert.trajectory_message(self._joint_names, *points))
