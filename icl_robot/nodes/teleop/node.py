"""The teleop node: a person's devices, as commands for the guard and for the recorder."""

import threading
import time
from collections.abc import Callable, Sequence
from math import isfinite

from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import Float32, String

from icl_robot.errors import UserError
from icl_robot.nodes import qos
from icl_robot.nodes.remote_parameters import RemoteParameters
from icl_robot.nodes.shell import Shell, preset_of, serve
from icl_robot.nodes.teleop import devices, topics
from icl_robot.nodes.teleop.panel import Panel
from icl_robot.nodes.teleop.takes import Takes
from icl_robot.nodes.teleop.teleoperator import Settings, Teleoperator

Layout = Callable[[Sequence[float], Sequence[int]], devices.Reading | None]
LANDING = 4.0  # seconds to give the controllers back at shutdown


class TeleopNode(Shell):
    """It learns which robot it steers from the guard, so that the two cannot disagree."""

    def __init__(self) -> None:
        super().__init__("teleop")
        self._settings = settings = Settings(
            self.parameter("device", "keyboard", ", ".join(topics.DEVICES)),
            self.positive("device_timeout", 0.15, "Seconds of silence that mean an unplugging"),
            self.positive("jog_speed", 0.12, "Metres a second at full deflection"),
            self.positive("turn_speed", 0.6, "Radians a second at full deflection"),
            self.parameter("heading", 0.0, "Radians from the base's x axis to your forward"),
        )
        if settings.device not in topics.DEVICES:
            choices = ", ".join(topics.DEVICES)
            raise UserError(f"unknown device {settings.device!r}; choose from {choices}")
        if not isfinite(settings.heading):
            raise UserError(f"the parameter heading must be finite, not {settings.heading}")
        self._notices = self.create_publisher(String, topics.NOTICES, qos.NOTICES)
        self._takes = Takes(self, self.parameter("skill", "", "Names the recordings"), self._say)
        self.create_subscription(String, topics.SKILL, self._on_skill, qos.LATCHED)
        self._panels: list[Panel] = []
        self._listen()

        self._operator: Teleoperator | None = None
        self._failure: Exception | None = None
        self._closing = threading.Event()
        self._guard = RemoteParameters(self, "guard")
        self._thread = threading.Thread(target=self._operate, daemon=True)
        self._thread.start()
        self.create_wall_timer(0.2, self._check)

    def close(self) -> None:
        self._closing.set()
        deadline = time.monotonic() + LANDING
        while self._operator and self._thread.is_alive() and time.monotonic() < deadline:
            self.executor.spin_once(timeout_sec=0.02)

    def _listen(self) -> None:
        device, timeout = self._settings.device, self._settings.timeout
        joy = self.parameter("joy_topic", topics.JOY, "A gamepad's")
        mouse = self.parameter("spacemouse_topic", topics.SPACEMOUSE, "A SpaceMouse's")
        leader = self.parameter("leader_topic", topics.LEADER, "A leader arm's joints")
        trigger = self.parameter("leader_gripper_topic", topics.LEADER_GRIPPER, "0 shut, 1 open")
        keys = devices.space_bar if device in ("leader", "hand") else devices.console
        self._add(Panel("keyboard", timeout), topics.KEYS, keys)
        if device == "spacemouse":
            self._add(Panel("SpaceMouse", timeout, echoes=True), mouse, devices.spacemouse)
        elif device != "keyboard":  # a leader arm or a hand needs a dead-man from somewhere
            self._add(Panel("gamepad", timeout), joy, devices.gamepad)
        if device == "leader":
            self.create_subscription(JointState, leader, self._on_leader, qos.BEST_EFFORT)
            self.create_subscription(Float32, trigger, self._on_trigger, qos.BEST_EFFORT)

    def _add(self, panel: Panel, topic: str, layout: Layout) -> None:
        def hear(message: Joy) -> None:
            if (reading := layout(message.axes, message.buttons)) is None:
                self.complain(
                    f"ignoring the {panel.name}: its {len(message.axes)} axes and "
                    f"{len(message.buttons)} buttons are too few, or out of range"
                )
                return
            for action in sorted(panel.hear(reading, time.monotonic(), message.axes)):
                if action != "grip":
                    self._takes.request(action)
                elif self._operator is not None:
                    self._operator.toggle_gripper()

        self._panels.append(panel)
        self.create_subscription(Joy, topic, hear, qos.BEST_EFFORT)

    def _operate(self) -> None:
        try:
            if not self._guard.is_there(timeout=5.0):
                self._say("Waiting for the guard. Is the graph up?")
            while not self._guard.is_there(timeout=5.0):
                continue
            operator = Teleoperator(self, preset_of(self._guard.all()), self._settings, self._say)
            self._operator = operator
            operator.wait_for_the_arm(self._closing)
            for panel in self._panels:  # a dead-man that was held while waiting does not count
                panel.block()
            self._say(f"Ready: {self._settings.device}")
            operator.run(self._panels, self._closing)
        except Exception as error:
            self._failure = error

    def _check(self) -> None:
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure

    def _on_skill(self, skill: String) -> None:
        self._takes.skill = skill.data

    def _on_leader(self, state: JointState) -> None:
        try:
            if self._operator is not None:
                self._operator.hear_leader(state.name, state.position)
        except UserError as error:
            self.complain(str(error))

    def _on_trigger(self, fraction: Float32) -> None:
        if self._operator is not None:
            self._operator.hear_trigger(fraction.data)

    def _say(self, text: str) -> None:
        self.get_logger().info(text)
        self._notices.publish(String(data=text))


def main() -> int:
    return serve(TeleopNode)
