"""Blocking action goals, for any thread but the one that spins the node."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionClient
from rclpy.node import Node

from icl_robot.errors import UserError
from icl_robot.nodes import calls
from icl_robot.nodes.remote_memory import STUDY_TIMEOUT


class Goals:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._actions: dict[str, ActionClient] = {}

    def pursue(
        self,
        kind: type,
        name: str,
        goal: Any,
        on_feedback: Callable[[Any], None] = lambda _: None,
        cancel: threading.Event | None = None,
    ) -> Any:
        if name not in self._actions:
            self._actions[name] = ActionClient(self._node, kind, name)
        action = self._actions[name]
        if not action.wait_for_server(calls.DISCOVERY_TIMEOUT):
            raise UserError(f"nothing serves /{name}. Is the graph up?")
        # The caller's code runs in the caller's thread, where its errors end the goal.
        feedback: deque[Any] = deque()
        sent = self._spun(action.send_goal_async, goal, lambda at: feedback.append(at.feedback))
        result = None
        try:
            result = self._spun(calls.wait(sent, 30.0, f"/{name}").get_result_async)
            while (feedback or not result.done()) and not (cancel and cancel.is_set()):
                if feedback:
                    on_feedback(feedback.popleft())
                elif not action.server_is_ready():
                    raise UserError(f"the node behind /{name} has gone")
                else:
                    time.sleep(0.05)
        finally:
            if not (result is not None and result.done()) and action.server_is_ready():
                handle = calls.wait(sent, 5.0, f"/{name}")
                calls.wait(self._spun(handle.cancel_goal_async), 5.0, f"/{name}")
        return calls.wait(result, STUDY_TIMEOUT, f"/{name}").result

    def _spun(self, request: Callable[..., Any], *arguments: Any) -> Any:
        """Calls from the spinning thread. rclpy's action client loses a quick answer otherwise."""
        return calls.wait(self._node.executor.create_task(request, *arguments), 30.0, "the client")
