"""The guard node: the only publisher to the controllers.

It is a process of its own, without torch, so that it can stop the arm when anything else hangs.
"""

import sys
import time

import numpy as np
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from icl_robot.errors import UserError
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.shield import Limits, Shield, braking
from icl_robot.motion.trajectory import JointCommand
from icl_robot.msg import GuardEvent, RobotState
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.controllers import Controllers
from icl_robot.nodes.shell import Shell, serve


class GuardNode(Shell):
    def __init__(self) -> None:
        super().__init__("guard")
        self._preset = self.robot_preset()
        self._limits = self._read_limits()
        self._state_timeout = self.positive("state_timeout", 0.3, "Seconds without a state")
        self._command_timeout = self.positive("command_timeout", 1.0, "Seconds without a command")
        self._max_age = self.positive("max_age", 2.0, "The oldest observation to act on, seconds")
        self._shield: Shield | None = None
        self._state: RobotState | None = None
        self._moving: JointCommand | None = None
        self._sent_at = 0.0
        self._stopped_at = -np.inf
        self._armed = True

        self._controllers = Controllers(self, self._preset)
        self._events = self.create_publisher(GuardEvent, names.GUARD_EVENTS, qos.reliable(10))
        self.on_kinematics(self._preset, self._on_kinematics)
        self.create_subscription(RobotState, names.ROBOT_STATE, self._on_state, qos.reliable(1))
        self.create_subscription(
            JointTrajectory, names.JOINT_COMMAND, self._on_command, qos.reliable(1)
        )
        self.create_service(Trigger, names.STOP, self._on_stop)
        self.create_service(Trigger, names.DISARM, self._on_disarm)
        self.create_service(Trigger, names.ARM, self._on_arm)
        self.create_wall_timer(0.05, self._watch)

    def close(self) -> None:
        if self._moving is not None:
            self._brake()
            time.sleep(0.1)  # lets the message leave before the publisher does

    def _read_limits(self) -> Limits:
        return Limits(
            tuple(self.parameter("workspace_min", [*Limits.workspace_min], "The tool's box, m")),
            tuple(self.parameter("workspace_max", [*Limits.workspace_max], "The tool's box, m")),
            self.parameter("joint_speed", Limits.joint_speed, "Share of the rated joint speeds"),
            self.parameter("tool_speed", Limits.tool_speed, "Metres a second"),
            self.parameter("max_jump", Limits.max_jump, "Radians from the arm to a first point"),
            self.parameter("max_duration", Limits.max_duration, "Seconds that a command may last"),
        )

    def _on_kinematics(self, kinematics: Kinematics) -> None:
        self._shield = Shield(kinematics, self._limits)

    def _on_state(self, state: RobotState) -> None:
        self._state = state

    def _on_command(self, message: JointTrajectory) -> None:
        now = self.now()
        stamp = convert.seconds(message.header.stamp) or now
        if stamp < self._stopped_at <= now:
            return  # it was on its way when the stop came
        if not self._armed:
            self._refuse(GuardEvent.DISARMED, "it is disarmed until `icl-robot arm`")
        elif self._shield is None or self._state is None or self._state_is_stale():
            self._refuse(GuardEvent.STALE_STATE, "the arm's state is missing or old")
        elif abs(now - stamp) > self._max_age:
            self._refuse(GuardEvent.STALE_COMMAND, f"the command is {now - stamp:.1f} s old")
        else:
            try:
                command = convert.command_of(message, self._preset.joint_names)
                command = self._shield.admit(command, np.array(self._state.positions), now - stamp)
            except UserError as error:
                self._refuse(GuardEvent.LIMIT, str(error))
                return
            self._controllers.move_arm(command)
            self._controllers.move_gripper(command.gripper_width)
            self._moving, self._sent_at = command, now

    def _on_stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with self.answering(response):
            self._stopped_at = self.now()
            self._brake()
        return response

    def _on_disarm(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._armed = False
        return self._on_stop(request, response)

    def _on_arm(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with self.answering(response):
            self._armed = True
            self._announce(GuardEvent.ARMED, "a person has armed it")
        return response

    def _watch(self) -> None:
        if self._moving is None:
            return
        elapsed = self.now() - self._sent_at
        if not 0.0 <= elapsed <= self._moving.times[-1]:
            self._moving = None  # every command ends at rest
        elif self._state_is_stale():
            self._refuse(GuardEvent.STALE_STATE, "the arm's state stopped arriving")
        elif elapsed > self._command_timeout:
            self._refuse(GuardEvent.STALE_COMMAND, f"no new command came for {elapsed:.1f} s")

    def _state_is_stale(self) -> bool:
        if self._state is None:
            return True
        return abs(self.now() - convert.seconds(self._state.header.stamp)) > self._state_timeout

    def _refuse(self, cause: int, reason: str) -> None:
        self._brake()
        self.complain(f"stopping: {reason}")
        self._announce(cause, reason)

    def _announce(self, cause: int, reason: str) -> None:
        stamp = convert.time_message(self.now())
        self._events.publish(GuardEvent(stamp=stamp, cause=cause, reason=reason))

    def _brake(self) -> None:
        # The gripper is left as it is: opening it would drop what it holds.
        if self._moving is not None:
            self._controllers.move_arm(braking(self._moving, self.now() - self._sent_at))
            self._moving = None


def main() -> int:
    return serve(GuardNode)


if __name__ == "__main__":
    sys.exit(main())
