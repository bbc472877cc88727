"""A subscription that suits whoever publishes: which of several topics, and how reliably."""

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

DEPTH = 4


class Feed:
    """Follows the first of ``topics`` that has a publisher. Call ``refresh`` now and then.

    No one profile will do: a reliable reader hears nothing from a best-effort driver, and a
    best-effort reader loses many of a reliable driver's images.
    """

    def __init__(
        self, node: Node, kind: type, topics: Sequence[str], callback: Callable[[Any], None]
    ) -> None:
        self._node, self._kind, self._callback = node, kind, callback
        self.topics, self.topic = topics, topics[0]
        self._subscription: Subscription | None = None
        self._reliability: ReliabilityPolicy | None = None

    def refresh(self) -> None:
        for topic in self.topics:
            if publishers := self._node.get_publishers_info_by_topic(topic):
                offers = {publisher.qos_profile.reliability for publisher in publishers}
                lossy = ReliabilityPolicy.BEST_EFFORT
                self._follow(topic, lossy if lossy in offers else ReliabilityPolicy.RELIABLE)
                return

    def _follow(self, topic: str, reliability: ReliabilityPolicy) -> None:
        if (topic, reliability) == (self.topic, self._reliability):
            return
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self.topic, self._reliability = topic, reliability
        profile = QoSProfile(depth=DEPTH, reliability=reliability)
        self._subscription = self._node.create_subscription(
            self._kind, topic, self._callback, profile
        )
