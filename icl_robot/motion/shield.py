"""Checks a joint command against the robot's limits, and fits it to where the arm is."""

import numpy as np

from icl_robot.geometry.poses import Array
from icl_robot.motion.clearance import Clearance
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.limits import Limits, UnsafeCommand
from icl_robot.motion.pace import Pace
from icl_robot.motion.trajectory import Course, JointCommand

MAX_POINTS = 100
MIN_LEAD = 0.08  # seconds that the arm gets to reach the first point
SAMPLE_SPACING = 0.02  # radians between the places where a path is checked
MAX_SAMPLES = 60  # a longer path is checked more finely as the arm comes to each part
_HEAD_START = 0.6  # seconds by which the arm may be further along a command than the clock


class Shield:
    """Slows a command that is too fast, and rejects one that goes where it must not.

    ``joints`` is where the arm is now. ``width`` is the gripper's, and must be kept up to date.
    """

    def __init__(self, kinematics: Kinematics, limits: Limits, joints: Array, width: float) -> None:
        self._names, self._max_jump, self.width = kinematics.joint_names, limits.max_jump, width
        self.pace = Pace(kinematics, limits)
        self._clearance = Clearance(kinematics, limits, joints, width)

    def admit(self, command: JointCommand, joints: Array, age: float = 0.0) -> Course:
        """The part of a command that is still ahead, from ``joints`` and timed from now.

        Args:
            age: Seconds since the moment that the command's times count from.
        """
        self._check_form(command)
        command = _still_ahead(command, joints, age)
        jumps = np.abs(np.diff(command.positions, axis=0, prepend=joints[None])).max(axis=0)
        if jumps.max() > self._max_jump:
            name = self._names[int(jumps.argmax())]
            raise UnsafeCommand(f"the command has a jump of {jumps.max():.2f} rad in {name}")
        slowdown = max(1.0, self.pace.load(command, joints))
        times, velocities = command.times * slowdown, command.velocities / slowdown
        slowed = JointCommand(times, command.positions, velocities, command.gripper_width)
        course = Course(slowed, joints, (command.positions[0] - joints) / times[0])
        self.check(course)
        return course

    def check(self, course: Course, start: float = 0.0, committed: bool = False) -> None:
        """Raises if the course, from ``start`` seconds on, goes where the arm must not."""
        path = course.at(np.linspace(start, course.duration, 4 * MAX_SAMPLES))
        along = np.cumsum(np.abs(np.diff(path, axis=0, prepend=path[:1])).max(axis=1))
        spacing = max(SAMPLE_SPACING, along[-1] / MAX_SAMPLES)
        samples = np.unique(along // spacing, return_index=True)[1]
        self._clearance.check(path[[*samples, -1]], self.width, committed)

    def _check_form(self, command: JointCommand) -> None:
        shape = (len(command.times), len(self._names))
        if not 1 <= shape[0] <= MAX_POINTS:
            raise UnsafeCommand(f"a command needs 1 to {MAX_POINTS} points, not {shape[0]}")
        if command.positions.shape != shape or command.velocities.shape != shape:
            raise UnsafeCommand(f"the command's positions and velocities must have shape {shape}")
        parts = (command.times, command.positions, command.velocities, command.gripper_width)
        if not all((np.abs(part) < 1e6).all() for part in parts):
            raise UnsafeCommand("the command holds NaN, infinity or an absurd number")
        if command.times[0] < 0.0 or (np.diff(command.times) <= 0.0).any():
            raise UnsafeCommand("the command's times must rise")


def _still_ahead(command: JointCommand, joints: Array, age: float) -> JointCommand:
    # An arm that was waiting for this command has not moved along it, whatever the clock says.
    # So join it where it passes nearest to the arm, and in a pause where the clock says.
    start = command.positions[0] - command.times[0] * command.velocities[0]  # no point gives it
    times, path = np.append(0.0, command.times), np.vstack([start, command.positions])
    moments = np.clip(np.arange(0.0, max(age, 0.0) + _HEAD_START, 0.01), 0.0, times[-1])
    passing = np.column_stack([np.interp(moments, times, joint) for joint in path.T])
    gaps = np.linalg.norm(passing - joints, axis=1)
    nearest = moments[gaps <= gaps.min() + 3e-4]
    times = command.times - nearest[np.abs(nearest - age).argmin()]
    times[-1] = max(times[-1], MIN_LEAD)
    ahead = times >= MIN_LEAD
    velocities = command.velocities[ahead]
    velocities[-1] = 0.0
    return JointCommand(times[ahead], command.positions[ahead], velocities, command.gripper_width)
