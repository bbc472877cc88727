"""The guard node: the only publisher to the controllers.

It is a process of its own, without torch, so that it can stop the arm when anything else hangs.
"""

import sys
import time
from dataclasses import fields, replace
from typing import Any

import numpy as np
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from icl_robot.errors import UserError
from icl_robot.motion.limits import Limits
from icl_robot.motion.vitals import TIMEOUT, Reading, Vitals
from icl_robot.msg import RobotState
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.custody import Custody
from icl_robot.nodes.helm import Helm
from icl_robot.nodes.mailbox import Mailbox
from icl_robot.nodes.pulse import Stethoscope
from icl_robot.nodes.shell import Shell, serve
from icl_robot.srv import ClaimArm, ReleaseArm

TICK = 0.015
CHANGING = ("keep_out", "speed")


class GuardNode(Shell):
    def __init__(self) -> None:
        super().__init__("guard")
        limits = Limits(*(self._declare_limit(it.name, it.default) for it in fields(Limits)))
        timeout = self.positive(
            "timeout", TIMEOUT, "Seconds that a state or a pulse may be missing"
        )
        max_force = self.positive("max_force", 100.0, "Newtons on the tool")
        self._vitals = Vitals(timeout, max_force, self.now(), time.monotonic())
        self._helm = Helm(self, self.robot_preset(), limits, self._vitals)
        self._custody = Custody(self, self._helm)

        self._states = Mailbox(self, RobotState, names.ROBOT_STATE, qos.reliable(1))
        self._pulses = Stethoscope(self)
        self.create_subscription(JointTrajectory, names.JOINT_COMMAND, self._on_command, 4)
        self.create_service(Trigger, names.ARM, self._on_arm)
        self.create_service(Trigger, names.STOP, self._on_stop)
        self.create_service(ClaimArm, names.CLAIM_ARM, self._on_claim)
        self.create_service(ReleaseArm, names.RELEASE_ARM, self._on_release)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.create_wall_timer(TICK, self._on_tick)

    def close(self) -> None:
        self._on_tick()
        with self._custody.guarding():
            self._custody.disarm("the guard was shut down")
        time.sleep(0.1)  # lets the ramp leave before its publisher does

    def _declare_limit(self, name: str, default: Any) -> Any:
        description = "A limit; docs/guard.md describes it"
        if isinstance(default, tuple):
            return self.numbers(name, description, changing=name in CHANGING)
        if name in CHANGING:
            descriptor = ParameterDescriptor(description=description, dynamic_typing=True)
            return self.declare_parameter(name, default, descriptor).value
        return self.parameter(name, default, description)

    def _on_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        values = {change.name: change.value for change in changes if change.name in CHANGING}
        try:
            limits = replace(self._helm.limits, **values)
        except UserError as error:
            return SetParametersResult(successful=False, reason=str(error))
        with self._custody.guarding():
            self._helm.restrict(limits)
        return SetParametersResult(successful=True)

    def _on_state(self, state: RobotState) -> None:
        stamp, force = convert.seconds(state.header.stamp), float(np.linalg.norm(state.force))
        joints, velocities = np.array(state.positions), np.array(state.velocities)
        self._vitals.note(Reading(stamp, joints, velocities, state.gripper_width, force))

    def _on_tick(self) -> None:
        with self._custody.guarding():
            for state in self._states:
                self._on_state(state)
            before = self._vitals.time
            fault = self._vitals.tick(self.now(), time.monotonic())
            for name in self._pulses.listen():
                self._vitals.hear(name)
            self._custody.tick(self._vitals.time - before, fault)

    def _on_command(self, command: JointTrajectory) -> None:
        self._on_tick()
        with self._custody.guarding():
            self._custody.receive(command)

    def _on_arm(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with self._custody.guarding(), self.answering(response):
            self._custody.arm()
        return response

    def _on_stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._on_tick()  # so that the ramp starts from where the arm is now
        with self._custody.guarding(), self.answering(response):
            self._custody.stop()
        return response

    def _on_claim(self, request: ClaimArm.Request, response: ClaimArm.Response) -> Any:
        with self._custody.guarding(), self.answering(response):
            response.token = self._custody.claim(request.owner, request.manual)
        return response

    def _on_release(self, request: ReleaseArm.Request, response: ReleaseArm.Response) -> Any:
        self._on_tick()
        with self._custody.guarding(), self.answering(response):
            self._custody.release(request.token)
        return response


def main() -> int:
    return serve(GuardNode)


if __name__ == "__main__":
    sys.exit(main())
