"""A subscription that is read when its owner asks, for topics that are too fast to wake for."""

from collections.abc import Iterator
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile


class _Unserved(CallbackGroup):
    def can_execute(self, _: Any) -> bool:
        return False


class Mailbox:
    """Waking rclpy's executor costs ten times as much as taking a small message."""

    def __init__(self, node: Node, kind: type, topic: str, profile: QoSProfile) -> None:
        self._kind, self._depth = kind, profile.depth
        self._subscription = node.create_subscription(
            kind, topic, lambda _: None, profile, callback_group=_Unserved()
        )

    def __iter__(self) -> Iterator[Any]:
        """Takes the messages that wait, oldest first."""
        for _ in range(self._depth):
            with self._subscription.handle:
                taken = self._subscription.handle.take_message(self._kind, False)
            if taken is None:
                return
            yield taken[0]
