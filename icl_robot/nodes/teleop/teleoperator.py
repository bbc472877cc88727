"""Has the arm for as long as a dead-man control is held, and no longer."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.presets import RobotPreset
from icl_robot.msg import RobotState
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.lease import Lease
from icl_robot.nodes.remote_guard import RemoteGuard
from icl_robot.nodes.shell import Shell
from icl_robot.nodes.teleop import steering
from icl_robot.nodes.teleop.devices import Trigger, leader_joints
from icl_robot.nodes.teleop.guiding import Guiding
from icl_robot.nodes.teleop.panel import Panel

TICK = 0.015  # seconds between looks at the dead-man
PERIOD = 0.06  # and between commands
SETTLING = 0.5  # commands go on for so long after the sticks are centred
GRIPPER_TRAVEL = 2.0  # seconds in which the measured width may not show the last wish
NEARLY_OPEN = 0.004  # metres


@dataclass(frozen=True)
class Settings:
    device: str
    timeout: float
    jog_speed: float
    turn_speed: float
    heading: float


class Teleoperator:
    """``wait_for_the_arm`` and ``run`` block, so they need a thread that does not spin the node."""

    def __init__(
        self, node: Shell, preset: RobotPreset, settings: Settings, say: Callable[[str], None]
    ) -> None:
        self._preset, self._settings, self._say = preset, settings, say
        self._guiding = Guiding(node, preset) if settings.device == "hand" else None
        self._lease, self._guard = Lease(node, preset.joint_names), RemoteGuard(node)
        self._kinematics: Kinematics | None = None
        self._state, self._state_heard = RobotState(), -inf
        self._leader, self._leader_heard = np.empty(0), -inf
        self._trigger = Trigger()
        self._opening: bool | None = None  # a wish that is still to be sent
        self._opened, self._gripped_at = True, -inf
        node.on_kinematics(preset, self._on_kinematics)
        node.create_subscription(RobotState, names.ROBOT_STATE, self._on_state, qos.BEST_EFFORT)

    def toggle_gripper(self) -> None:
        if time.monotonic() - self._gripped_at > GRIPPER_TRAVEL:
            self._opened = self._state.gripper_width > self._preset.max_width - NEARLY_OPEN
        self._opening = not self._opened

    def hear_leader(self, joints: Sequence[str], positions: Sequence[float]) -> None:
        self._leader = leader_joints(joints, positions, self._preset.joint_names)
        self._leader_heard = time.monotonic()

    def hear_trigger(self, fraction: float) -> None:
        if (opening := self._trigger.pull(fraction)) is not None and self._lease.held:
            self._opening = opening

    def wait_for_the_arm(self, closing: threading.Event) -> None:
        while not (self._kinematics and self._state.positions and self._lease.guard_is_there):
            if closing.wait(0.05):
                return
        self._guard.status()

    def run(self, panels: Sequence[Panel], closing: threading.Event) -> None:
        while not closing.wait(TICK):
            for panel in panels:
                if not panel.is_engaged(time.monotonic()):
                    continue
                try:
                    self._steer(panel, closing)
                except UserError as error:
                    self._say(f"Stopped: {error}. Release the dead-man, and press it again")
                    panel.block()
                finally:
                    self._lease.release()
                    self._opening = None
                    for other in panels:  # one that was held meanwhile must not take over
                        if other is not panel:
                            other.block()

    def _steer(self, panel: Panel, closing: threading.Event) -> None:
        assert self._kinematics is not None
        self._lease.claim(manual=True)

        def goes_on() -> bool:
            if self._lease.lost or not self._lease.status.armed:
                raise UserError(self._lease.lost or self._lease.status.reason)
            if panel.is_silent(now := time.monotonic()) and not panel.reading.released:
                raise UserError(f"the {panel.name} fell silent")
            if closing.is_set() or not panel.is_engaged(now):
                return False
            self._work_gripper()
            return True

        while goes_on():
            if panel.reading.held and self._guiding is not None:
                self._guide(self._guiding, lambda: goes_on() and panel.reading.held)
            elif panel.reading.held:
                self._move(self._kinematics, panel, goes_on)
            time.sleep(TICK)

    def _guide(self, guiding: Guiding, goes_on: Callable[[], bool]) -> None:
        def is_wanted() -> bool:
            # The guard watches the state only during motion that it commands.
            if time.monotonic() - self._state_heard > self._settings.timeout:
                raise UserError("the arm's state fell silent")
            return goes_on()

        with guiding.limp():
            self._repeat(is_wanted, guiding.keep_up)

    def _move(self, kinematics: Kinematics, panel: Panel, goes_on: Callable[[], bool]) -> None:
        settings, limits = self._settings, self._guard.limits()
        follow = steering.Follow(kinematics, limits)
        jog = steering.Jog(
            kinematics, limits, settings.jog_speed, settings.turn_speed, settings.heading
        )
        is_led = settings.device == "leader"
        last_stamp, pushed, refusal = inf, -inf, self._lease.status.reason

        def command() -> None:
            nonlocal last_stamp, pushed, refusal
            state, twist = self._state, panel.reading.twist
            stamp, joints = convert.seconds(state.header.stamp), np.array(state.positions)
            elapsed, last_stamp = float(np.clip(stamp - last_stamp, 0.0, 0.2)), stamp
            pushed = stamp if any(twist) else pushed
            if is_led:
                self._send(follow.path(self._leader, joints, elapsed), stamp)
            elif stamp - pushed < SETTLING:
                self._send(jog.path(twist, joints, elapsed), stamp)
            if (reason := self._lease.status.reason) and reason != refusal and self._lease.held:
                self._say(f"Held back: {reason}")
            refusal = reason

        def is_wanted() -> bool:
            if is_led and time.monotonic() - self._leader_heard > settings.timeout:
                raise UserError("the leader arm is silent")
            # Between a key's first stroke and its repeats the reference must last.
            return goes_on() and (panel.reading.held or not is_led)

        self._repeat(is_wanted, command)
        self._lease.brake()

    def _repeat(self, condition: Callable[[], bool], step: Callable[[], None]) -> None:
        due = -inf
        while condition():
            if (now := time.monotonic()) >= due:
                due = now + PERIOD
                step()
            time.sleep(TICK)

    def _send(self, path: Array, stamp: float) -> None:
        """It names no gripper, which so stays as it is."""
        joints, speeds = self._preset.joint_names, steering.velocities(path)
        self._lease.send(
            convert.trajectory_message(joints, steering.TIMES, path[1:], speeds, stamp)
        )

    def _work_gripper(self) -> None:
        opening, self._opening = self._opening, None
        if opening is not None and self._preset.gripper_joint:
            self._opened, self._gripped_at = opening, time.monotonic()
            self._lease.grip(self._preset.max_width if opening else 0.0)

    def _on_kinematics(self, kinematics: Kinematics) -> None:
        self._kinematics = kinematics

    def _on_state(self, state: RobotState) -> None:
        self._state, self._state_heard = state, time.monotonic()
