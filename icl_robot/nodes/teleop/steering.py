"""A twist, or a leader arm's joints, as short commands for the guard.

Both steer a reference and not the measured state, since an arm under effort control sags a little,
and commands that started from there would add the sags up. A leash keeps the reference near the
arm, so that nothing is left to catch up on when the guard or the robot has held the arm back.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array, angle_between, distance_between, make_pose, planar_pose
from icl_robot.motion.clearance import MARGIN
from icl_robot.motion.kinematics import LIMIT_MARGIN, Kinematics, UnreachableError
from icl_robot.motion.limits import Limits

TIMES = 0.11 * np.arange(1, 5)
WALL_MARGIN = 2 * MARGIN  # the guard's own, and as much for what its smoothing adds
TABLE_MARGIN = 0.002
LEASH, TURN_LEASH, JOINT_LEASH = 0.025, 0.12, 0.12  # metres, radians, radians
MAX_GAP = 0.5  # radians between a leader and the arm, beyond which following does not start
IN_STEP, CATCH_UP_SPEED = 0.05, 0.25  # radians, and radians a second until it is that near


class Walls:
    """The workspace and the table, as a box for the tool to slide along."""

    def __init__(self, kinematics: Kinematics, limits: Limits) -> None:
        self._limits, preset = limits, kinematics.preset
        finger = preset.finger_capsules + np.array([0, 1, 0, 0, 1, 0, 0]) * preset.max_width / 2
        finger[:, 6] = 0.0  # a fingertip's capsule reaches further than the finger
        palm = preset.palm_capsules + np.eye(7)[6] * limits.table_clearance * bool(len(finger))
        hand = np.vstack([palm, finger, finger * (1, -1, 1, 1, -1, 1, 1)])
        self._ends, self._radii = hand[:, :6].reshape(-1, 3), np.repeat(hand[:, 6], 2)

    def confine(self, pose: Array, start: Array) -> Array:
        """A tool that starts beyond a wall may come back, and is never pushed."""
        limits = self._limits
        low = np.add(limits.workspace_min, WALL_MARGIN)
        high = np.subtract(limits.workspace_max, WALL_MARGIN)
        depth = np.max(self._radii - self._ends @ pose[2, :3], initial=0.0)
        low[2] = max(low[2], limits.table_height + depth + TABLE_MARGIN)
        at = start[:3, 3]
        return make_pose(np.clip(pose[:3, 3], np.fmin(low, at), np.fmax(high, at)), pose[:3, :3])


class Jog:
    """Moves the tool in the base frame, turned by ``heading`` about the vertical."""

    def __init__(
        self,
        kinematics: Kinematics,
        limits: Limits,
        speed: float,
        turn_speed: float,
        heading: float,
    ) -> None:
        self._kinematics, self._walls = kinematics, Walls(kinematics, limits)
        self._speeds = limits.speed * np.array([[min(speed, limits.tool_speed)], [turn_speed]])
        self._base_from_view = planar_pose(heading)[:3, :3]
        self._reference: Array | None = None
        self._velocity = np.zeros((2, 3))

    def path(self, twist: Sequence[float], joints: Array, elapsed: float) -> Array:
        """(1 + N, J) the joints now, and at ``TIMES``. ``elapsed`` is since the last call."""
        kinematics = self._kinematics
        reference = joints if self._reference is None else self._reference
        measured, before = kinematics.base_from_tcp(joints), kinematics.base_from_tcp(reference)
        pose = self._moved(before, elapsed)
        if distance_between(pose, measured) > max(LEASH, distance_between(before, measured)):
            pose[:3, 3] = before[:3, 3]
        if angle_between(pose, measured) > max(TURN_LEASH, angle_between(before, measured)):
            pose[:3, :3] = before[:3, :3]
        wish = np.reshape(twist, (2, 3)) @ self._base_from_view.T
        wish /= np.maximum(np.linalg.norm(wish, axis=1, keepdims=True), 1.0)
        self._velocity = wish * self._speeds
        path = [reference]
        try:
            for goal in (pose, *(self._moved(pose, time) for time in TIMES)):
                path.append(kinematics.solve(goal, path[-1]))
        except UnreachableError:  # it stops at the last pose within reach
            path += path[-1:] * (2 + len(TIMES) - len(path))
        self._reference = path[1]
        return np.array(path[1:])

    def _moved(self, pose: Array, seconds: float) -> Array:
        shift, turn = self._velocity * seconds
        rotation = Rotation.from_rotvec(turn).as_matrix() @ pose[:3, :3]
        return self._walls.confine(make_pose(pose[:3, 3] + shift, rotation), pose)


class Follow:
    """Closes the gap to a leader arm slowly, and then keeps up with it."""

    def __init__(self, kinematics: Kinematics, limits: Limits) -> None:
        self._kinematics, self._walls = kinematics, Walls(kinematics, limits)
        self._full_speed = limits.speed * limits.joint_speed * kinematics.velocity_limits.min()
        self._in_step = False
        self._reference: Array | None = None

    def path(self, leader: Array, joints: Array, elapsed: float) -> Array:
        """As ``Jog.path``. Raises if the leader starts too far from the arm."""
        kinematics = self._kinematics
        gap = (leader - joints + np.pi) % (2 * np.pi) - np.pi  # a leader may count turns otherwise
        worst = int(np.abs(gap).argmax())
        if self._reference is None:
            if abs(gap[worst]) > MAX_GAP:
                raise UserError(
                    f"the leader is {np.degrees(gap[worst]):+.0f} degrees from the arm in joint "
                    f"{worst + 1}. Bring every joint within {np.degrees(MAX_GAP):.0f}"
                )
            self._reference, elapsed = joints, 0.0
        self._in_step = abs(gap[worst]) < (MAX_GAP if self._in_step else IN_STEP)
        goal = np.clip(
            joints + gap, kinematics.lower + LIMIT_MARGIN, kinematics.upper - LIMIT_MARGIN
        )
        ahead = self._toward(self._reference, goal, elapsed)
        lead = np.abs(self._reference - joints).max()
        if np.abs(ahead - joints).max() <= max(JOINT_LEASH, lead):
            self._reference = ahead
        return np.array([self._reference, *(self._toward(self._reference, goal, t) for t in TIMES)])

    def _toward(self, start: Array, goal: Array, seconds: float) -> Array:
        kinematics, step = self._kinematics, goal - start
        speed = self._full_speed if self._in_step else min(CATCH_UP_SPEED, self._full_speed)
        joints = start + step * min(1.0, speed * seconds / max(np.abs(step).max(), 1e-9))
        pose = kinematics.base_from_tcp(joints)
        confined = self._walls.confine(pose, kinematics.base_from_tcp(start))
        if np.array_equal(confined, pose):
            return np.asarray(joints)
        try:
            return kinematics.solve(confined, joints)
        except UnreachableError:
            return start


def velocities(path: Array) -> Array:
    """(N, J) at ``TIMES``: the slower of the slopes on each side, so that no cubic overshoots."""
    slopes = np.diff(path, axis=0) / np.diff(TIMES, prepend=0.0)[:, None]
    after = np.vstack([slopes[1:], np.zeros_like(slopes[:1])])
    return np.where(slopes * after > 0.0, np.sign(slopes) * np.fmin(abs(slopes), abs(after)), 0.0)
