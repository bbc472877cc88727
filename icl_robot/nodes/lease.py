"""A client's claim on the arm, and its way to send commands to the guard."""

import os

import numpy as np
from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory

from icl_robot.motion.trajectory import JointCommand
from icl_robot.msg import GuardStatus
from icl_robot.nodes import calls, convert, names, qos
from icl_robot.nodes.pulse import Pulse
from icl_robot.srv import ClaimArm, ReleaseArm


class Lease:
    """``claim`` blocks, so it must not come from the thread that spins the node.

    Attributes:
        status: The guard's newest.
        lost: Why the guard ended this claim, or an empty string.
    """

    def __init__(self, node: Node, joint_names: tuple[str, ...]) -> None:
        self._joint_names = joint_names
        self._pulse = Pulse(node, f"{node.get_name()} node ({os.getpid()})")  # it may have a twin
        self._pulse.keep_up()
        self._token = self.lost = ""
        self.status = GuardStatus(speed_scaling=1.0)
        self._claim = node.create_client(ClaimArm, names.CLAIM_ARM)
        self._release = node.create_client(ReleaseArm, names.RELEASE_ARM)
        self._commands = node.create_publisher(JointTrajectory, names.JOINT_COMMAND, 1)
        node.create_subscription(GuardStatus, names.GUARD_STATUS, self._on_status, qos.LATCHED)

    @property
    def held(self) -> bool:
        return bool(self._token) and not self.lost

    @property
    def guard_is_there(self) -> bool:
        return bool(self._claim.service_is_ready())

    def claim(self, manual: bool = False) -> None:
        """Raises a UserError if the guard is disarmed, or someone else has the arm."""
        self._token = ""
        granted = calls.call(self._claim, ClaimArm.Request(owner=self._pulse.name, manual=manual))
        self._token, self.lost = granted.token, ""

    def release(self) -> None:
        """Brings the arm to rest too. It does not wait for the guard's answer."""
        token, self._token = self._token, ""
        if token:
            self._release.call_async(ReleaseArm.Request(token=token))

    def move(self, command: JointCommand, stamp: float) -> None:
        """``stamp`` is the moment that the command's times count from."""
        self.send(convert.command_message(command, self._joint_names, stamp))

    def grip(self, width: float) -> None:
        """Works the gripper alone, as for an arm that is guided by hand."""
        point = np.array([[width]])
        self.send(convert.trajectory_message([names.GRIPPER_WIDTH], np.ones(1), point, 0 * point))

    def brake(self) -> None:
        """Brings the arm to rest, and keeps the claim."""
        self.send(JointTrajectory())

    def send(self, message: JointTrajectory) -> None:
        if self.held:
            message.header.frame_id = self._token
            self._commands.publish(message)

    def _on_status(self, status: GuardStatus) -> None:
        self.status = status
        if self._token and status.revoked == self._token:
            self.lost = self.lost or status.reason
