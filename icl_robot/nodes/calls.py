"""Blocking service calls, for any thread but the one that spins the node."""

import threading
from typing import Any

from rclpy.client import Client
from rclpy.task import Future

from icl_robot.errors import UserError

DISCOVERY_TIMEOUT = 10.0


def wait(future: Future, timeout: float, what: str) -> Any:
    done = threading.Event()
    future.add_done_callback(lambda _: done.set())
    if not done.wait(timeout):
        raise UserError(f"{what} did not answer within {timeout:.0f} s")
    return future.result()


def ask(client: Client, request: Any, timeout: float = 30.0) -> Any:
    """The response, whether or not it reports success."""
    if not client.wait_for_service(DISCOVERY_TIMEOUT):
        raise UserError(f"nothing serves /{client.srv_name}. Is the graph up?")
    return wait(client.call_async(request), timeout, f"/{client.srv_name}")


def call(client: Client, request: Any, timeout: float = 30.0) -> Any:
    """The response. One that reports a failure raises its message."""
    response = ask(client, request, timeout)
    if not response.success:
        raise UserError(response.message)
    return response
