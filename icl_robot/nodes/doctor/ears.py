"""Listens to topics, with the QoS that their publishers offer."""

import struct
import time
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from icl_robot.nodes import convert
from icl_robot.nodes.doctor.survey import Stream


class Ears:
    """Messages stay serialised, or a 1 kHz topic would show this process's gaps as its own."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._sim_time: float | None = None
        self._kinds: dict[str, Any] = {}
        self._heard: dict[str, list[tuple[float, bytes]]] = {}
        self._ends: dict[str, list[bytes]] = {}
        self._by_size: dict[str, dict[int, bytes]] = {}

    def follow_sim_time(self) -> None:
        def tick(clock: Clock) -> None:
            self._sim_time = convert.seconds(clock.clock)

        self._sim_time = 0.0
        profile = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._node.create_subscription(Clock, "/clock", tick, profile)

    def now(self) -> float:
        return time.time() if self._sim_time is None else self._sim_time

    def listen(self, kind: Any, topic: str) -> None:
        stream = self.ends(topic)
        if topic in self._kinds or not stream.publishers:
            return
        self._kinds[topic] = kind
        heard, ends = self._heard.setdefault(topic, []), self._ends.setdefault(topic, [])
        by_size = self._by_size.setdefault(topic, {})

        def hear(data: bytes) -> None:
            heard.append((self.now(), data[:12]))
            ends[1:] = [data]  # the first message stays
            if kind is JointState:  # an arm's driver and a gripper's may share the topic
                by_size[len(data)] = data

        profile = QoSProfile(depth=5)
        if stream.best_effort:
            profile.reliability = ReliabilityPolicy.BEST_EFFORT
        if stream.latched:
            profile.durability = DurabilityPolicy.TRANSIENT_LOCAL
        self._node.create_subscription(kind, topic, hear, profile, raw=True)

    def has_heard(self, topic: str) -> bool:
        """Or has no publisher to hear."""
        return bool(self._ends.get(topic, True))

    def restart(self) -> None:
        """Forgets the arrivals so far, which came in a burst when the topics connected."""
        for heard in self._heard.values():
            heard.clear()

    def ends(self, topic: str) -> Stream:
        """Who is on the topic."""
        node, name = self._node, self._node.resolve_topic_name(topic)
        publishers = node.get_publishers_info_by_topic(name)
        readers = [reader.node_name for reader in node.get_subscriptions_info_by_topic(name)]
        offers = [publisher.qos_profile for publisher in publishers]
        return Stream(
            [publisher.node_name for publisher in publishers],
            [reader for reader in readers if reader != node.get_name()],
            any(at.reliability == ReliabilityPolicy.BEST_EFFORT for at in offers),
            all(at.durability == DurabilityPolicy.TRANSIENT_LOCAL for at in offers),
        )

    def stream(self, topic: str) -> Stream:
        stream, kind = self.ends(topic), self._kinds.get(topic)
        if ends := list(self._ends.get(topic, [])):
            kept = (ends[0], *list(self._by_size[topic].values()), ends[-1])
            stream.messages = [deserialize_message(data, kind) for data in kept]
        if hasattr(stream.last, "header"):
            heard = list(self._heard[topic])
            stream.arrivals = [arrival for arrival, _ in heard]
            stream.stamps = [_stamp(start) for _, start in heard]
        return stream


def _stamp(start: bytes) -> float:
    """A header comes first in its message, after four bytes that give the byte order."""
    seconds, nanoseconds = struct.unpack_from("<iI" if start[1] & 1 else ">iI", start, 4)
    return float(seconds + nanoseconds / 1e9)
