"""Turns admitted commands into the short trajectories that the controller gets.

Each follows the command for a moment and then ramps to rest, so the arm stops if no other comes.
It is a uniform cubic B-spline, whose velocity and acceleration stay within the differences of its
control points, and which a controller's cubics reproduce exactly.
"""

from collections.abc import Callable

import numpy as np

from icl_robot.geometry.poses import Array
from icl_robot.motion.pace import BRAKING, STEP, STOPPING
from icl_robot.motion.shield import Shield
from icl_robot.motion.trajectory import Course, JointCommand

PERIOD = 0.15  # seconds between trajectories; each makes the controller start again from the arm
FOLLOWING = 4  # steps before the ramp
SLOWEST_SCALING = 0.1
_GAIN = 0.3  # the share of its distance from the command that a step makes up
_SAME = 5e-4  # radians
_LAGS = np.linspace(-0.02, 0.12, 15)  # seconds by which an arm may trail its trajectory


class Pilot:
    """Its times are the controller's, which pass at ``scaling`` times the clock's pace.

    Attributes:
        goal: What is left of the newest command, or None.
    """

    def __init__(self, shield: Shield, joints: Array, period: float = PERIOD) -> None:
        self.shield, self._period = shield, period
        self.goal: Course | None = None
        self.scaling = self._sent_scaling = 1.0
        self._sent = Course(_trajectory(np.tile(joints, (5, 1)), STEP), joints, 0.0 * joints)
        self._goal_time, self._sent_time, self._waited, self._lag = 0.0, np.inf, np.inf, 0.0

    @property
    def moving(self) -> bool:
        return self._sent_time < self._sent.duration

    @property
    def setpoint(self) -> Array:
        return self._sent.at(self._sent_time)

    @property
    def reached(self) -> Array:
        """The place on the path that the arm has got to."""
        return self._sent.at(self._reached_time())

    @property
    def speed(self) -> float:
        """Of the setpoint, in radians a second on the clock."""
        return float(np.linalg.norm(self._sent.at(self._sent_time, 1))) * self.scaling

    def advance(self, seconds: float) -> None:
        self._waited += seconds
        self._goal_time += seconds * self.scaling
        self._sent_time += seconds * self.scaling

    def follow(self, command: JointCommand, age: float) -> None:
        """Raises ``UnsafeCommand``, as ``renew`` and ``check`` do. The caller must then brake."""
        self.goal = self.shield.admit(command, self.setpoint, age * self.scaling)
        self._goal_time = 0.0

    def check(self) -> None:
        """Tests the motion under way against the shield, whose limits may have changed."""
        self.shield.check(self._sent, min(self._sent_time, self._sent.duration))
        if self.goal is not None:
            self.shield.check(self.goal, min(self._goal_time, self.goal.duration))

    def observe(self, joints: Array, age: float) -> Array:
        """(J,) how far the arm was from the path ``age`` seconds ago, wherever it had got to."""
        pace = self.scaling or 1.0
        then = self._sent_time - age * pace
        if then < 0.0:
            return np.zeros_like(joints)
        errors = joints - self._sent.at(then - _LAGS * pace)
        best = (np.linalg.norm(errors, axis=1) + 0.01 * np.abs(_LAGS)).argmin()
        if then > self._step():  # before that, the arm is still where the trajectory found it
            self._lag = _LAGS[best] * pace
        return np.asarray(errors[best])

    def renew(self, in_time: Callable[[], bool] = lambda: True) -> JointCommand | None:
        """The next trajectory, if one is due. One that took too long to make would jerk the arm."""
        goal, rescaled = self.goal, abs(self.scaling - self._sent_scaling) > 0.1 * self.scaling
        if goal is None or (self._waited < self._period and self.moving and not rescaled):
            return None
        step = self._step()
        ahead = step * np.arange(FOLLOWING + len(BRAKING) + 2)
        targets = goal.at(self._goal_time + ahead)
        if np.abs(targets - self._sent.at(self._sent_time + ahead)).max() < _SAME:
            self.goal = goal if self._goal_time < goal.duration else None
            return None
        position, speed, acceleration = (self._sent.at(self._reached_time(), n) for n in range(3))
        points = _first_points(position, speed, acceleration, step)
        rest = goal.at(np.linspace(self._goal_time + ahead[-1], goal.duration + ahead[-1], 20))
        lengths = np.linalg.norm(np.diff(np.vstack([targets, rest]), axis=0), axis=1)
        for index in range(1, FOLLOWING + 1):
            behind = targets[index] - points[-1]
            velocity = (targets[index + 1] - targets[index] + _GAIN * behind) / step
            # Even the ramp must not pass the command's end.
            room = (lengths[index:].sum() + np.linalg.norm(behind)) * STEP / (STOPPING * step)
            excess = np.linalg.norm(velocity) / (room + 1e-12)
            velocity /= max(1.0, excess, self.shield.pace.share(points[-1], velocity))
            before = (points[-1] - points[-2]) / step
            change = velocity - before
            change /= max(1.0, self.shield.pace.strain(points[-1], change / step))
            points.append(points[-1] + step * (before + change))
        trajectory, course = _ramped(points, step)
        self.shield.check(course, committed=True)
        return self._keep(trajectory, course) if in_time() else None

    def brake(self) -> JointCommand | None:
        """A ramp to rest along the path, unless one is under way."""
        self.goal, time = None, self._reached_time()
        if self._sent.duration - self._sent_time < self._step() * (len(BRAKING) + 1):
            return None
        return self.brake_from(self._sent.at(time), self._sent.at(time, 1))

    def brake_from(self, joints: Array, velocities: Array) -> JointCommand:
        """The same from a given state, for an arm that is not on the path."""
        self.goal, self._lag, step = None, 0.0, self._step()
        slowing = -velocities / (step * len(BRAKING))  # at once, even if it was speeding up
        return self._keep(*_ramped(_first_points(joints, velocities, slowing, step), step))

    def _step(self) -> float:
        return STEP * max(self.scaling or 1.0, SLOWEST_SCALING)  # a pause may end at full pace

    def _reached_time(self) -> float:
        # The controller starts each trajectory from the arm. If the arm had to make up its lag
        # within the first segment, it would exceed the speed limit there.
        return max(self._sent_time - self._lag, 0.0)

    def _keep(self, trajectory: JointCommand, course: Course) -> JointCommand:
        self._sent, self._sent_scaling, self._sent_time, self._waited = course, self.scaling, 0, 0
        # Without its first point, the controller has twice as long to join it.
        times, positions, velocities = trajectory.times, trajectory.positions, trajectory.velocities
        return JointCommand(times[1:], positions[1:], velocities[1:], 0.0)


def _first_points(
    position: Array, velocity: Array, acceleration: Array, step: float
) -> list[Array]:
    """The three control points of a spline that starts in this state."""
    middle, bend = position - acceleration * step**2 / 6, acceleration * step**2 / 2
    return [middle - step * velocity + bend, middle, middle + step * velocity + bend]


def _ramped(points: list[Array], step: float) -> tuple[JointCommand, Course]:
    ramp = points[-1] + np.outer(np.cumsum([*BRAKING, 0.0]), points[-1] - points[-2])
    trajectory = _trajectory(np.vstack([*points, ramp]), step)
    start = (points[0] + 4.0 * points[1] + points[2]) / 6.0
    return trajectory, Course(trajectory, start, (points[2] - points[0]) / (2.0 * step))


def _trajectory(points: Array, step: float) -> JointCommand:
    """The spline's knots after its start. Three equal points at the end give an exact rest."""
    before, middle, after = points[1:-2], points[2:-1], points[3:]
    times = step * np.arange(1, len(middle) + 1)
    positions, velocities = (before + 4.0 * middle + after) / 6.0, (after - before) / (2.0 * step)
    return JointCommand(times, positions, velocities, 0.0)
