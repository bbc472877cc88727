"""A joint trajectory controller, with the stock one's rules for replacing a trajectory."""

from collections import deque
from dataclasses import replace

import numpy as np

from icl_robot.geometry.poses import Array
from icl_robot.motion.trajectory import Course, JointCommand


class Controller:
    """It starts each trajectory from the measured state, and then holds its end.

    Attributes:
        scaling: The share of the clock's pace at which it plays a trajectory.
    """

    def __init__(self, joints: Array, scaling: float = 1.0) -> None:
        self.scaling = scaling
        self._course: Course | None = None
        self._elapsed, self._goal = 0.0, joints
        self._on_the_way: deque[tuple[float, JointCommand]] = deque()

    def send(self, command: JointCommand, arrival: float) -> None:
        self._on_the_way.append((arrival, command))

    def receive(self, now: float, joints: Array, velocities: Array, gain: float) -> None:
        """Starts what has arrived, and makes the share ``gain`` of its displacement."""
        while self._on_the_way and self._on_the_way[0][0] <= now:
            command = self._on_the_way.popleft()[1]
            positions = command.positions - (1.0 - gain) * (command.positions - joints)
            command = replace(command, positions=positions, velocities=gain * command.velocities)
            self._course = Course(command, joints, velocities)
            self._elapsed, self._goal = 0.0, positions[-1]

    def advance(self, seconds: float) -> None:
        self._elapsed += seconds * self.scaling

    def setpoint(self, ahead: float = 0.0) -> tuple[Array, Array]:
        """Positions and velocities."""
        time = self._elapsed + ahead * self.scaling
        if self._course is None or time >= self._course.duration:
            return self._goal, np.zeros_like(self._goal)
        return self._course.at(time), self.scaling * self._course.at(time, 1)
