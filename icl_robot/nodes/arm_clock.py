"""The arm's clock, which a camera's stamps must agree with to be joined with its state."""

import time
from math import inf

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from icl_robot.msg import RobotState
from icl_robot.nodes import convert, names

FRESH = 0.2  # wall seconds for which a state tells the time


class ArmClock:
    def __init__(self, node: Node) -> None:
        self._stamp, self._heard = 0.0, -inf
        newest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        node.create_subscription(RobotState, names.ROBOT_STATE, self._on_state, newest)

    def age_of(self, stamp: float) -> float:
        """Negative for a stamp in the future, and 0 while the arm is silent."""
        return self._stamp - stamp if time.monotonic() - self._heard < FRESH else 0.0

    def _on_state(self, state: RobotState) -> None:
        if (stamp := convert.seconds(state.header.stamp)) != self._stamp:
            self._stamp, self._heard = stamp, time.monotonic()
