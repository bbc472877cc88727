"""Checks a joint command against the robot's limits, and fits it to where the arm really is."""

from dataclasses import dataclass

import numpy as np

from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.trajectory import JointCommand

MAX_POINTS = 1000
MIN_LEAD = 0.08  # seconds that the controller gets to reach the first point
SAMPLE_SPACING = 0.02  # radians between the places where a path is checked
BRAKING_TIME = 0.2


@dataclass(frozen=True)
class Limits:
    """What the arm may do, beyond the limits in its URDF.

    Attributes:
        workspace_min: The low corner of the box that the tool must stay in, in the base frame.
        workspace_max: The high corner.
        joint_speed: The share of each joint's rated speed that may be used.
        tool_speed: Metres a second.
        max_jump: Radians that any joint may be from the start of a command.
        max_duration: Seconds that one command may last, and so the longest unwatched motion.
    """

    workspace_min: tuple[float, ...] = (-0.9, -0.9, -0.01)
    workspace_max: tuple[float, ...] = (0.9, 0.9, 1.2)
    joint_speed: float = 0.6
    tool_speed: float = 0.7
    max_jump: float = 0.5
    max_duration: float = 5.0

    def __post_init__(self) -> None:
        low, high = self.workspace_min, self.workspace_max
        if len(low) != 3 or len(high) != 3 or not np.less(low, high).all():
            raise UserError(f"the workspace needs a low and a high corner, not {low} and {high}")
        if not 0.0 < self.joint_speed <= 1.0:
            raise UserError(f"joint_speed must be above 0 and at most 1, not {self.joint_speed}")
        if not all(limit > 0.0 for limit in (self.tool_speed, self.max_jump, self.max_duration)):
            raise UserError("tool_speed, max_jump and max_duration must be positive")


class UnsafeCommand(UserError):
    """A command that must not reach the controller."""


class Shield:
    """Slows a command that is too fast, and rejects one that goes where it must not."""

    def __init__(self, kinematics: Kinematics, limits: Limits) -> None:
        self._kinematics, self._limits = kinematics, limits

    def admit(self, command: JointCommand, joints: Array, age: float = 0.0) -> JointCommand:
        """The part of a command that is still ahead, timed from now and ending at rest.

        Args:
            command: Timed from ``age`` seconds ago.
            joints: Where the arm is now.
            age: Seconds since the observation that the command answers.
        """
        self._check_form(command, joints)
        command = _still_ahead(command, joints, age)
        jump = np.abs(command.positions[0] - joints)
        if jump.max() > self._limits.max_jump:
            name = self._kinematics.joint_names[int(jump.argmax())]
            raise UnsafeCommand(f"the command starts {jump.max():.2f} rad from where {name} is")

        slowdown = max(1.0, self.load(command, joints))
        if command.times[-1] * slowdown > self._limits.max_duration:
            raise UnsafeCommand(
                f"the command takes {command.times[-1] * slowdown:.1f} s at a safe speed; "
                f"the limit is {self._limits.max_duration} s"
            )
        return JointCommand(
            command.times * slowdown,
            command.positions,
            command.velocities / slowdown,
            command.gripper_width,
        )

    def load(self, command: JointCommand, joints: Array) -> float:
        """The command's top speed over the allowed one. Raises if its path is not allowed."""
        times, path = _trace(command, joints)
        self._check_joints(path)
        tool = np.array([self._kinematics.base_from_tcp(q)[:3, 3] for q in path])
        self._check_workspace(tool)

        allowed = self._limits.joint_speed * self._kinematics.velocity_limits
        steps = np.diff(times)
        return float(
            max(
                (np.abs(command.velocities) / allowed).max(),
                (np.abs(np.diff(path, axis=0)) / steps[:, None] / allowed).max(),
                (np.linalg.norm(np.diff(tool, axis=0), axis=1) / steps).max()
                / self._limits.tool_speed,
            )
        )

    def _check_form(self, command: JointCommand, joints: Array) -> None:
        shape = (len(command.times), len(self._kinematics.joint_names))
        if not 1 <= shape[0] <= MAX_POINTS:
            raise UnsafeCommand(f"a command needs 1 to {MAX_POINTS} points, not {shape[0]}")
        if command.positions.shape != shape or command.velocities.shape != shape:
            raise UnsafeCommand(f"the command's positions and velocities must have shape {shape}")
        parts = (command.times, command.positions, command.velocities, command.gripper_width)
        if not all(np.isfinite(part).all() for part in (*parts, joints)):
            raise UnsafeCommand("the command or the arm's state holds NaN or infinity")
        if command.times[0] < 0.0 or (np.diff(command.times) <= 0.0).any():
            raise UnsafeCommand("the command's times must rise")

    def _check_joints(self, path: Array) -> None:
        index = _first_escape(path, self._kinematics.lower, self._kinematics.upper)
        if index is not None:
            name = self._kinematics.joint_names[index]
            raise UnsafeCommand(f"the command takes {name} past its limit")

    def _check_workspace(self, tool: Array) -> None:
        low, high = np.array(self._limits.workspace_min), np.array(self._limits.workspace_max)
        axis = _first_escape(tool, low, high)
        if axis is not None:
            raise UnsafeCommand(
                f"the command takes the tool out of the workspace, whose {'xyz'[axis]} runs from "
                f"{low[axis]} to {high[axis]} m"
            )


def braking(command: JointCommand, elapsed: float) -> JointCommand:
    """Brings an arm to rest that has followed ``command`` for ``elapsed`` seconds.

    It needs no measurement, since the usual reason to brake is that there is none.
    """
    end = _position_at(command, elapsed + BRAKING_TIME / 2)[None]
    return JointCommand(np.array([BRAKING_TIME]), end, np.zeros_like(end), command.gripper_width)


def _position_at(command: JointCommand, time: float | Array) -> Array:
    start = command.positions[0] - command.times[0] * command.velocities[0]  # no point gives it
    times, path = np.append(0.0, command.times), np.vstack([start, command.positions])
    return np.stack([np.interp(time, times, joint) for joint in path.T], -1)


def _still_ahead(command: JointCommand, joints: Array, age: float) -> JointCommand:
    # An arm that was waiting for this command has not moved along it, whatever the clock says.
    # So join it where it passes nearest to the arm, and in a pause as late as the clock allows.
    moments = np.linspace(np.clip(age, 0.0, command.times[-1]), 0.0, 20)
    gaps = np.abs(_position_at(command, moments) - joints).max(axis=1)
    times = command.times - moments[np.argmax(gaps <= gaps.min() + 1e-3)]
    times[-1] = max(times[-1], MIN_LEAD)
    ahead = times >= MIN_LEAD
    velocities = command.velocities[ahead]
    velocities[-1] = 0.0  # Jazzy's controller rejects anything but an exact zero
    return JointCommand(times[ahead], command.positions[ahead], velocities, command.gripper_width)


def _trace(command: JointCommand, joints: Array) -> tuple[Array, Array]:
    """Times and positions along the cubics that a controller puts through the command's points."""
    times = np.concatenate([[0.0], command.times])
    knots = np.vstack([joints, command.positions])
    slopes = np.vstack([(knots[1] - joints) / times[1], command.velocities])
    traced_times, traced = [times[:1]], [knots[:1]]
    for index, span in enumerate(np.diff(times)):
        start, rise = knots[index], knots[index + 1] - knots[index]
        leaving, arriving = span * slopes[index], span * slopes[index + 1]
        count = int(np.clip(np.abs([rise, leaving, arriving]).max() / SAMPLE_SPACING, 4, 100))
        s = np.arange(1, count + 1)[:, None] / count
        bend = s * (1 - s) * ((1 - s) * (leaving - rise) + s * (rise - arriving))
        traced_times.append(times[index] + span * s[:, 0])
        traced.append(start + s * rise + bend)
    return np.concatenate(traced_times), np.vstack(traced)


def _first_escape(path: Array, low: Array, high: Array) -> int | None:
    """The first column that leaves its range. One that starts outside may come back."""
    outside = (path < np.minimum(low, path[0]) - 1e-6) | (path > np.maximum(high, path[0]) + 1e-6)
    return int(outside.any(axis=0).argmax()) if outside.any() else None
