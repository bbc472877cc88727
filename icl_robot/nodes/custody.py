"""Who may move the arm: nobody until it is armed, then one owner at a time, until a fault."""

import contextlib
import secrets
from collections import deque
from collections.abc import Iterator

from trajectory_msgs.msg import JointTrajectory

from icl_robot.errors import UserError
from icl_robot.motion.limits import UnsafeCommand
from icl_robot.msg import GuardStatus
from icl_robot.nodes import names, qos
from icl_robot.nodes.helm import Astray, Helm
from icl_robot.nodes.shell import Shell

ABANDONED = 2.0  # seconds without its owner's pulse, after which a claim is void


class Custody:
    def __init__(self, node: Shell, helm: Helm) -> None:
        self._node, self._helm = node, helm
        self._armed, self._reason = node.parameter("start_armed", False, "For a simulator"), ""
        if self._armed:
            helm.check_set_up()
        else:
            self._reason = "it has not been armed"
        self._owner = self._token = self._revoked = ""
        self._manual, self._stops = False, 0
        self._ended: deque[str] = deque(maxlen=16)
        self._announced: tuple[object, ...] = ()
        self._statuses = node.create_publisher(GuardStatus, names.GUARD_STATUS, qos.LATCHED)

    def arm(self) -> None:
        self._helm.check_set_up()
        self._helm.check_robot()
        self._armed, self._reason = True, ""

    def stop(self) -> None:
        self._stops += 1
        if self._helm.is_moved_by_another():
            self._helm.catch()
        self.disarm("it was told to stop")

    def disarm(self, reason: str) -> None:
        """The first reason stands, since a fault brings others after it."""
        self._revoked = self._token or self._revoked
        self.release(self._token)
        if self._armed:
            self._armed, self._reason = False, reason
            self._node.get_logger().warning(f"stopped until `icl-robot arm`: {reason}")

    def claim(self, owner: str, manual: bool) -> str:
        if not self._armed:
            raise UserError(f"the guard is disarmed, as {self._reason}; run `icl-robot arm`")
        self._helm.check_robot()
        if self._token:
            if owner != self._owner and self._helm.vitals.silence(self._owner) < ABANDONED:
                raise UserError(f"the {self._owner} has the arm")
            self._revoked, self._reason = self._token, f"the {owner} has claimed the arm"
            self.release(self._token)
        self._helm.hand_to(owner)
        self._owner, self._manual, self._token = owner, manual, secrets.token_hex(8)
        return self._token

    def release(self, token: str) -> None:
        if token and token == self._token:
            self._helm.let_go()
            self._ended.append(token)
            self._owner = self._token = ""

    def tick(self, seconds: float, clock_fault: str) -> None:
        was_busy = self._helm.busy
        self._helm.advance(seconds)
        if clock_fault and was_busy:
            self._helm.doubt()
            raise UserError(clock_fault)
        if self._helm.arm.halt:
            raise UserError(self._helm.arm.halt)
        if self._token:
            self._helm.steer()

    def receive(self, command: JointTrajectory) -> None:
        token = command.header.frame_id
        if token and token == self._token:
            self._helm.obey(command, self._node.now())
            self._reason = ""
        elif token in self._ended:
            pass  # it was on its way
        elif self._token:
            raise UserError(f"someone other than the {self._owner} sent a command")
        else:  # its sender may have had a claim from an earlier guard
            self._revoked = token
            self._reason = self._reason or "a command came without a claim on the arm"

    @contextlib.contextmanager
    def guarding(self) -> Iterator[None]:
        """Whatever goes wrong inside stops the arm. Every change is announced."""
        try:
            yield
        except Exception as error:
            if isinstance(error, Astray):
                self._helm.catch()
            if isinstance(error, UnsafeCommand) and self._manual and self._token:
                self._helm.brake()
                self._reason = str(error)
            else:
                self.disarm(self._node.explain(error))
        scaling = round(self._helm.arm.scaling, 2)
        status = (self._armed, self._owner, self._reason, self._revoked, self._stops, scaling)
        if status != self._announced:
            self._announced = status
            fields = GuardStatus.get_fields_and_field_types()
            self._statuses.publish(GuardStatus(**dict(zip(fields, status, strict=True))))
