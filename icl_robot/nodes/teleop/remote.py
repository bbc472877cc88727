"""The teleop node's other end: a terminal's keys, and a gamepad for scripts to play."""

import threading
from collections.abc import Sequence

from rclpy.node import Node
from sensor_msgs.msg import Joy
from std_msgs.msg import String

from icl_robot.geometry.poses import Array
from icl_robot.msg import RobotState
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.teleop import devices, topics

REPEAT = 0.05  # seconds, as the joy package's nodes
TAP = 0.15


class Console:
    """``notices`` fills with what the teleop node says, starting with its last few."""

    def __init__(self, node: Node) -> None:
        self.notices: list[str] = []
        self._keys = node.create_publisher(Joy, topics.KEYS, qos.reliable(10))
        self._skill = node.create_publisher(String, topics.SKILL, qos.LATCHED)
        node.create_subscription(
            String, topics.NOTICES, lambda notice: self.notices.append(notice.data), qos.NOTICES
        )

    def name_skill(self, skill: str) -> None:
        self._skill.publish(String(data=skill))

    def send(self, reading: devices.Reading) -> None:
        axes, buttons = devices.console_layout(reading)
        self._keys.publish(Joy(axes=axes, buttons=buttons))


class ToolWatch:
    """What an operator sees of the arm. ``base_from_tcp`` is None until a state has come."""

    def __init__(self, node: Node) -> None:
        self.base_from_tcp: Array | None = None
        self.stamp = 0.0
        node.create_subscription(RobotState, names.ROBOT_STATE, self._on_state, qos.BEST_EFFORT)

    def _on_state(self, state: RobotState) -> None:
        self.stamp = convert.seconds(state.header.stamp)
        self.base_from_tcp = convert.pose_of(state.base_from_tcp)


class VirtualGamepad:
    """Publishes as game_controller_node does, inside a ``with`` block and while ``plugged``."""

    def __init__(self, node: Node) -> None:
        self.plugged = True
        self.axes = [0.0] * devices.GAMEPAD_AXES
        self.buttons = [0] * devices.GAMEPAD_BUTTONS
        self._publisher = node.create_publisher(Joy, topics.JOY, qos.reliable(10))
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._repeat, daemon=True)

    def __enter__(self) -> "VirtualGamepad":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()

    def hold(self, held: bool = True) -> None:
        """Presses or releases the dead-man. A release lasts long enough to be noticed."""
        self._set(devices.DEAD_MAN, held)
        self._closing.wait(0.0 if held else TAP)

    def push(self, shift: Sequence[float] | Array = (0.0, 0.0, 0.0), turn: float = 0.0) -> None:
        """Sets the sticks: forward, left and up, and the turn about the vertical, -1 to 1."""
        sticks = (devices.LEFT_Y, devices.LEFT_X, devices.RIGHT_Y, devices.RIGHT_X)
        for axis, value in zip(sticks, (*shift, turn), strict=True):
            self.axes[axis] = min(max(float(value), -1.0), 1.0)
        self._publish()

    def tap(self, action: str) -> None:
        """Presses and releases the button for one of ``devices.ACTIONS``."""
        for down in (True, False):
            self._set(devices.GAMEPAD_ACTIONS[action], down)
            self._closing.wait(TAP)

    def _set(self, button: int, down: bool) -> None:
        self.buttons[button] = int(down)
        self._publish()

    def _publish(self) -> None:
        if self.plugged:
            self._publisher.publish(Joy(axes=self.axes, buttons=self.buttons))

    def _repeat(self) -> None:
        while not self._closing.wait(REPEAT):
            self._publish()
