"""The guard's way out to the drivers: a joint trajectory controller each for arm and gripper."""

import numpy as np
from trajectory_msgs.msg import JointTrajectory

from icl_robot.motion.presets import RobotPreset
from icl_robot.motion.trajectory import JointCommand
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.shell import Shell

GRIPPER_TIME = 0.1  # the gripper's own speed limit sets the real pace


class Controllers:
    def __init__(self, node: Shell, preset: RobotPreset) -> None:
        self._preset = preset
        arm = node.parameter("controller", preset.controller, "The arm's trajectory controller")
        gripper = node.parameter("gripper_controller", names.GRIPPER_CONTROLLER, "The gripper's")
        self._arm, self._gripper = (
            node.create_publisher(JointTrajectory, names.controller_topic(name), qos.reliable(1))
            for name in (arm, gripper)
        )

    def move_arm(self, command: JointCommand) -> None:
        self._arm.publish(
            convert.trajectory_message(
                self._preset.joint_names, command.times, command.positions, command.velocities
            )
        )

    def move_gripper(self, width: float) -> None:
        position = np.array([[self._preset.joint_from_width(width)]])
        self._gripper.publish(
            convert.trajectory_message(
                [self._preset.gripper_joint], np.array([GRIPPER_TIME]), position, np.zeros((1, 1))
            )
        )
