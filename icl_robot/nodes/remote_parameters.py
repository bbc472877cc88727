"""Reads another node's parameters."""

from typing import Any

from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

from icl_robot.nodes import calls


class RemoteParameters:
    """Its calls block, so they must not come from the thread that spins ``node``."""

    def __init__(self, node: Node, other: str) -> None:
        self._list = node.create_client(ListParameters, f"{other}/list_parameters")
        self._get = node.create_client(GetParameters, f"{other}/get_parameters")

    def is_there(self, timeout: float = 0.0) -> bool:
        return bool(self._list.wait_for_service(timeout))

    def names(self, timeout: float = 30.0) -> list[str]:
        """A node answers only once it spins, and by then it has declared them all."""
        return list(calls.ask(self._list, ListParameters.Request(), timeout).result.names)

    def all(self, timeout: float = 30.0) -> dict[str, Any]:
        names = self.names(timeout)
        values = calls.ask(self._get, GetParameters.Request(names=names), timeout).values
        return dict(zip(names, map(parameter_value_to_python, values), strict=True))
