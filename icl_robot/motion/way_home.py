"""A way to the home posture that first lifts the hand clear of what is around it."""

import numpy as np

from icl_robot.errors import UserError
from icl_robot.geometry.clouds import inside_capsules
from icl_robot.geometry.poses import Array, planar_pose
from icl_robot.motion.clearance import Clearance
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.limits import Limits
from icl_robot.motion.trajectory import JointCommand

LIFTS = (0.0, 0.1, 0.2, 0.3)  # metres, tried in turn
LOW = 0.1  # metres below home's height, from where the hand always rises first
HELD_RADIUS = 0.04
JOINT_SPEED = 0.4  # radians a second
_SPACING = 0.004  # radians between the path's postures
_STRIDE = 10  # postures between a command's points, and between checks
_ROOM = 0.01
_STRAY_POINTS = 4
_ARRIVED = 0.02  # radians; an effort controller stops a little short


class WayHome:
    """``cloud`` is (N, 3) points of everything but the robot. Raises if no way is clear."""

    def __init__(
        self, kinematics: Kinematics, limits: Limits, joints: Array, width: float, cloud: Array
    ) -> None:
        self._kinematics, self._width, self._reached = kinematics, width, 0
        # The hand is about to leave what it is at: what it holds, or stands in.
        cloud = cloud[~inside_capsules(cloud, self._volumes(joints[None]), 2 * _ROOM)]
        heights = [kinematics.base_from_tcp(q)[2, 3] for q in (joints, kinematics.preset.home)]
        causes = []
        for lift in (*LIFTS[1:], 0.0) if heights[0] < heights[1] - LOW else LIFTS:
            try:
                self._path = self._by_way_of(joints, lift)
                checked = self._path[[*range(0, len(self._path), _STRIDE), -1]]
                Clearance(kinematics, limits, joints, width).check(checked, width)
                struck = cloud[inside_capsules(cloud, self._volumes(checked), _ROOM)]
                if len(struck) <= _STRAY_POINTS:
                    return
                causes.append(f"something is at {np.median(struck, axis=0).round(2).tolist()}")
            except UserError as error:
                causes.append(str(error))
        raise UserError(f"no way home is clear: {causes[0]}. Steer the arm out first")

    @property
    def progress(self) -> float:
        return self._reached / len(self._path)

    def ahead(self, joints: Array) -> JointCommand | None:
        """The next second of the way from ``joints``, or None at its end."""
        near = self._path[self._reached : self._reached + 10 * _STRIDE]
        self._reached += int(np.linalg.norm(near - joints, axis=1).argmin())
        at_the_end = self._reached + 2 * _STRIDE > len(self._path)
        if at_the_end and np.abs(joints - self._path[-1]).max() < _ARRIVED:
            return None
        steps = _STRIDE * np.arange(1, 11)
        positions = self._path[np.minimum(self._reached + steps, len(self._path) - 1)]
        return JointCommand.through(steps * _SPACING / JOINT_SPEED, positions, joints, self._width)

    def _by_way_of(self, joints: Array, lift: float) -> Array:
        kinematics, corners = self._kinematics, [joints]
        start = kinematics.base_from_tcp(joints)
        for height in np.arange(0.02, lift + 0.01, 0.02):
            corners.append(kinematics.solve(planar_pose(0.0, (0, 0, height)) @ start, corners[-1]))
        path = np.array([*corners, kinematics.preset.home])
        along = np.cumsum(np.abs(np.diff(path, axis=0, prepend=path[:1])).max(axis=1))
        even = np.linspace(0.0, along[-1], int(along[-1] / _SPACING) + 2)
        return np.column_stack([np.interp(even, along, joint) for joint in path.T])

    def _volumes(self, path: Array) -> Array:
        """The moving links, and a ball for whatever is between half-closed fingers."""
        tool, capsules = self._kinematics.sweep(path, self._width)
        volumes = capsules[:, self._kinematics.capsule_links > 1].reshape(-1, 7)
        if not 0.003 < self._width < self._kinematics.preset.max_width - 0.004:
            return volumes
        return np.vstack([volumes, np.column_stack([tool, tool, np.full(len(tool), HELD_RADIUS)])])
