"""The proprio node: the drivers' joint states as one state of the arm, its tool and its gripper."""

import sys
from math import inf, isfinite
from typing import NamedTuple

from geometry_msgs.msg import WrenchStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.vitals import FORCE_SENSOR
from icl_robot.msg import RobotState
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.mailbox import Mailbox
from icl_robot.nodes.pulse import Pulse
from icl_robot.nodes.shell import Shell, serve

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class Reading(NamedTuple):
    stamp: float
    position: float
    velocity: float


class ProprioNode(Shell):
    def __init__(self) -> None:
        super().__init__("proprio")
        self._preset = preset = self.robot_preset()
        usual = list(dict.fromkeys(preset.joint_topics))
        topics = self.parameter("joint_topics", usual, "Where the arm and the gripper report")
        wrench_topic = self.parameter("wrench_topic", preset.wrench_topic, "Empty for none")
        period = 1.0 / self.positive("max_rate", 100.0, "States a second, at most")
        self._gripper_timeout = self.positive("gripper_timeout", 1.0, "Seconds without a width")
        self._kinematics: Kinematics | None = None
        self._readings: dict[str, Reading] = {}
        self._force: list[float] = []
        self._last_stamp = -inf

        self._publisher = self.create_publisher(RobotState, names.ROBOT_STATE, qos.reliable(100))
        self._gripper_pulse, self._force_pulse = Pulse(self, "gripper"), Pulse(self, FORCE_SENSOR)
        self.on_kinematics(preset, self._on_kinematics)
        self._joints = [Mailbox(self, JointState, topic, qos.BEST_EFFORT) for topic in topics]
        self._wrenches = Mailbox(self, WrenchStamped, wrench_topic, NEWEST) if wrench_topic else ()
        self.create_wall_timer(period, self._on_tick)

    def _on_tick(self) -> None:
        """A Franka sends a thousand states and as many wrenches a second."""
        for wrench in self._wrenches:
            self._on_wrench(wrench)
        if messages := [message for mailbox in self._joints for message in mailbox]:
            for message in messages:
                self._on_joints(message)
            self._publish()

    def _on_kinematics(self, kinematics: Kinematics) -> None:
        self._kinematics = kinematics

    def _on_wrench(self, message: WrenchStamped) -> None:
        force = message.wrench.force
        if isfinite(force.x + force.y + force.z):
            self._force = [force.x, force.y, force.z]
            self._force_pulse.beat()

    def _on_joints(self, message: JointState) -> None:
        if len(message.position) != len(message.name):
            self.complain("dropping a joint state that lacks a position for each name")
            return
        stamp = convert.seconds(message.header.stamp)
        for index, (name, position) in enumerate(zip(message.name, message.position, strict=True)):
            velocity = message.velocity[index] if index < len(message.velocity) else 0.0
            if isfinite(position):  # a driver reports what it cannot measure as NaN
                self._readings[name] = Reading(
                    stamp, position, velocity if isfinite(velocity) else 0
                )
                if name == self._preset.gripper_joint:
                    self._gripper_pulse.beat()

    def _publish(self) -> None:
        preset, kinematics = self._preset, self._kinematics
        wanted = filter(None, (*preset.joint_names, preset.gripper_joint))
        if missing := [name for name in wanted if name not in self._readings]:
            self.complain(f"waiting for the joints {', '.join(missing)}")
            return
        if kinematics is None:
            self.complain(f"waiting for the URDF on /{names.ROBOT_DESCRIPTION}")
            return
        arm = [self._readings[name] for name in preset.joint_names]
        stamp = min(joint.stamp for joint in arm)  # so one silent joint makes the state go stale
        if stamp == self._last_stamp:
            return
        gripper = self._readings.get(preset.gripper_joint, Reading(stamp, 0.0, 0.0))
        if stamp - gripper.stamp > self._gripper_timeout:
            self.complain(f"{preset.gripper_joint} has not been reported for too long")
            return
        self._last_stamp = stamp
        positions = [joint.position for joint in arm]
        width = preset.width_from_joint(gripper.position)
        self._publisher.publish(
            RobotState(
                header=convert.header(stamp, preset.base_link),
                joint_names=list(preset.joint_names),
                positions=convert.floats(positions),
                velocities=convert.floats([joint.velocity for joint in arm]),
                base_from_tcp=convert.pose_message(kinematics.base_from_tcp(positions)),
                gripper_width=width,
                capsules=convert.floats(kinematics.capsules(positions, width)),
                force=self._force,
            )
        )


def main() -> int:
    return serve(ProprioNode)


if __name__ == "__main__":
    sys.exit(main())
