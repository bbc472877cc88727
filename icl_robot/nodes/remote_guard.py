"""The guard node's client, for whoever does not own the arm."""

import threading
from collections.abc import Sequence
from dataclasses import fields

from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python
from std_srvs.srv import Trigger

from icl_robot.errors import UserError
from icl_robot.motion.limits import Limits
from icl_robot.msg import GuardStatus
from icl_robot.nodes import calls, convert, names, qos


class RemoteGuard:
    """Its calls block, so they must not come from the thread that spins ``node``."""

    def __init__(self, node: Node) -> None:
        self._arm = node.create_client(Trigger, names.ARM)
        self._stop = node.create_client(Trigger, names.STOP)
        self._get = node.create_client(GetParameters, names.GUARD_PARAMETERS)
        self._set = node.create_client(SetParametersAtomically, names.SET_GUARD_PARAMETERS)
        self._status, self._heard = GuardStatus(), threading.Event()
        node.create_subscription(GuardStatus, names.GUARD_STATUS, self._on_status, qos.LATCHED)

    def arm(self) -> None:
        calls.call(self._arm, Trigger.Request())

    def stop(self) -> None:
        """Brings the arm to rest, ends its owner's claim, and disarms."""
        calls.call(self._stop, Trigger.Request())

    def status(self) -> GuardStatus:
        if not self._heard.wait(calls.DISCOVERY_TIMEOUT):
            raise UserError(f"nothing has arrived on /{names.GUARD_STATUS}. Is the graph up?")
        return self._status

    def limits(self) -> Limits:
        request = GetParameters.Request(names=[field.name for field in fields(Limits)])
        return Limits(*map(parameter_value_to_python, calls.ask(self._get, request).values))

    def set_speed(self, share: float) -> None:
        self._change("speed", Parameter.Type.DOUBLE, float(share))

    def set_keep_out(self, boxes: Sequence[float]) -> None:
        """Six numbers a box: the low corner, then the high one."""
        self._change("keep_out", Parameter.Type.DOUBLE_ARRAY, convert.floats(boxes))

    def _change(self, name: str, kind: Parameter.Type, value: float | list[float]) -> None:
        change = [Parameter(name, kind, value).to_parameter_msg()]
        result = calls.ask(self._set, SetParametersAtomically.Request(parameters=change)).result
        if not result.successful:
            raise UserError(result.reason)

    def _on_status(self, status: GuardStatus) -> None:
        self._status = status
        self._heard.set()
