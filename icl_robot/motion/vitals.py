"""What must hold while the arm moves: a steady clock, live senders, and a believable state."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from icl_robot.geometry.poses import Array

TIMEOUT = 0.15  # seconds that a state or a pulse may be missing
AT_REST = 0.01  # radians a second
FORCE_SENSOR = "force sensor"
_JUMP = 0.15  # seconds that the clock may gain on the wall at once
_HELD_UP = 0.04
_STALLED = 0.1  # seconds beyond the timeout; after a longer hold-up the arm may have come to rest
_SHOULD_SHOW = 0.003  # radians of commanded motion that any encoder shows
_SHOULD_MOVE = 0.17  # radians a second, above which an arm that stands still is not just pressing
_FRESH = 0.05
_MORE_FORCE = 5.0  # newtons by which an arm that starts over its limit may press harder


@dataclass(frozen=True, eq=False)
class Reading:
    stamp: float
    joints: Array
    velocities: Array
    width: float
    force: float


class Vitals:
    """Each check returns the fault in words, or an empty string.

    Attributes:
        time: Seconds on the graph's clock, without its jumps.
        wall: The monotonic clock at the last tick.
        caught_up: False just after this process was held up, when a simulated clock is behind.
    """

    def __init__(self, timeout: float, max_force: float, now: float, wall: float) -> None:
        self._timeout, self._max_force, self._allowed_force = timeout, max_force, max_force
        self.time, self.caught_up = 0.0, True
        self.state: Reading | None = None
        self._now = self._latest = now
        self.wall = self._deaf_until = wall
        self._offsets = deque([now - wall], 50)
        self._heard: dict[str, float] = {}
        self._watched: set[str] = set()
        self._changed_at, self._changed_stamp = 0.0, 0.0
        self._setpoint_then: Array | None = None
        self._journey: deque[tuple[float, float, Array]] = deque()

    def tick(self, now: float, wall: float) -> str:
        self._now = now
        now = max(now, self.state.stamp if self.state else now)  # a simulator's clock may lag
        passed, waited = now - self._latest, wall - self.wall
        jumped = passed < -0.01 or now - wall > max(self._offsets) + _JUMP
        fault = f"the clock jumped by {passed:.1f} s" if jumped else ""
        if waited > self._timeout + _STALLED:
            fault = f"the guard was held up for {waited:.1f} s"
        if jumped:
            self._offsets.clear()
        if waited > _HELD_UP:
            self._deaf_until = wall + _HELD_UP / 4
        self._offsets.append(now - wall)
        self.time += waited if fault else max(passed, 0.0)
        self._latest, self.wall, self.caught_up = now, wall, wall >= self._deaf_until
        return fault

    def hear(self, name: str) -> None:
        self._heard[name] = self.time

    def silence(self, name: str) -> float:
        return self.time - self._heard.get(name, -np.inf)

    def note(self, state: Reading) -> None:
        if self.state is None or (state.joints != self.state.joints).any():
            self._changed_stamp, self._setpoint_then = state.stamp, None
        self.state = state

    def begin(self, owner: str) -> None:
        """From now on the owner, and all who are alive now, must stay so."""
        sticky = {owner: self.time} | {k: at for k, at in self._heard.items() if k == FORCE_SENSOR}
        recent = {name: at for name, at in self._heard.items() if self.time - at < 1.0}
        self._heard = sticky | recent  # without its sensor, the force limit would be lost unseen
        self._watched, self._setpoint_then = set(self._heard), None
        self._allowed_force = 2.0 * self._max_force

    @property
    def age(self) -> float:
        """Seconds since the joints were last seen to change."""
        return self._latest - self._changed_stamp

    def stale(self) -> str:
        if self.state is None:
            return "no state of the arm has arrived"
        if abs(age := self._now - self.state.stamp) > self._timeout:
            return f"the arm's newest state is stamped {abs(age):.2f} s from now"
        return ""

    def fault(self, setpoint: Array) -> str:
        if (stale := self.stale()) or self.state is None:
            return stale
        if silent := sorted(name for name in self._watched if self.silence(name) > self._timeout):
            return f"the {' and the '.join(silent)} fell silent"
        return "the arm's joints repeat to the last digit" if self._repeats(setpoint) else ""

    def obstruction(self, speed: float) -> str:
        """``speed`` is the commanded one. Call it only while the state is sound."""
        assert self.state is not None
        force = self.state.force
        if force > self._allowed_force:
            return f"the tool met {force:.0f} N, and max_force is {self._max_force:g}"
        self._allowed_force = max(self._max_force, min(self._allowed_force, force + _MORE_FORCE))
        if self.age > _FRESH:  # old readings stand still too
            return ""
        if speed < _SHOULD_MOVE or (self._journey and self.time - self._journey[-1][0] > 0.1):
            self._journey.clear()
        self._journey.append((self.time, speed, self.state.joints))
        while len(self._journey) > 1 and self.time - self._journey[1][0] >= self._timeout:
            self._journey.popleft()
        times, speeds, joints = (np.array(part) for part in zip(*self._journey, strict=True))
        covered = np.linalg.norm(np.diff(joints, axis=0), axis=1).sum()
        if np.ptp(times) >= self._timeout and covered < 0.15 * speeds[1:] @ np.diff(times):
            return "the arm stands still, so it is blocked or its controller is not active"
        return ""

    def _repeats(self, setpoint: Array) -> bool:
        """A joint_state_publisher goes on with old values under new stamps when its source dies."""
        if self._setpoint_then is None or (setpoint == self._setpoint_then).all():
            self._setpoint_then, self._changed_at = setpoint, self.time
        told_to_move = np.abs(setpoint - self._setpoint_then).max() > _SHOULD_SHOW
        assert self.state is not None
        starting = np.abs(self.state.velocities).max() < AT_REST  # which takes any arm a moment
        return bool(told_to_move and self.time - self._changed_at > self._timeout * (1 + starting))
