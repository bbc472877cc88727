"""Signs of life. The guard stops the arm when one that it has been hearing ends."""

import contextlib
import threading
import time
from math import inf

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import String

from icl_robot.nodes import names
from icl_robot.nodes.mailbox import Mailbox

PERIOD = 0.04
PULSES = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)


class Pulse:
    """``name`` completes "the ... fell silent", as in "memory node" or "front camera"."""

    def __init__(self, node: Node, name: str) -> None:
        self.name = name
        self._publisher = node.create_publisher(String, names.PULSE, PULSES)
        self._last = -inf

    def beat(self) -> None:
        """Call it for every reading of a sensor, however fast they come."""
        if (now := time.monotonic()) - self._last >= 0.75 * PERIOD:
            self._last = now
            self._publisher.publish(String(data=self.name))

    def keep_up(self) -> None:
        """Beats for as long as the node exists, from a thread, so slow work is no silence."""

        def run() -> None:
            with contextlib.suppress(Exception):  # rclpy has no one error for a destroyed node
                while True:
                    self.beat()
                    time.sleep(PERIOD)

        threading.Thread(target=run, daemon=True).start()


class Stethoscope:
    def __init__(self, node: Node) -> None:
        self._mailbox = Mailbox(node, String, names.PULSE, PULSES)

    def listen(self) -> set[str]:
        """Whose pulses have come since the last call."""
        return {pulse.data for pulse in self._mailbox}
