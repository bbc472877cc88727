"""How fast the arm may go: never so fast that it could not come to rest in a quarter second."""

import numpy as np

from icl_robot.geometry.poses import Array
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.limits import Limits
from icl_robot.motion.trajectory import JointCommand

STEP = 0.05  # seconds in which the acceleration changes once
BRAKING = np.array([0.75, 0.5, 0.25, 0.0])  # the share of the speed that is left after each step
STOPPING = STEP * (1.0 + BRAKING.sum())  # the way to rest, in seconds at the present speed
HEADROOM = 0.7  # of each speed limit, since an arm overshoots the speed that it is given
_RAMP = STEP * (len(BRAKING) - 0.5)  # seconds to rest; it may have to stop speeding up first
_CRAWL = 1e-3


class Pace:
    def __init__(self, kinematics: Kinematics, limits: Limits) -> None:
        self._kinematics = kinematics
        # Within one step, the acceleration may swing from one bound to the other.
        self._acceleration = min(
            limits.joint_acceleration, kinematics.preset.acceleration, limits.joint_jerk * STEP / 2
        )
        share = HEADROOM * limits.speed
        self._tool_speed = share * limits.tool_speed
        self._tool_acceleration = HEADROOM * limits.tool_speed / _RAMP
        self._joint_speeds = np.minimum(
            share * limits.joint_speed * kinematics.velocity_limits,
            self._acceleration * _RAMP,
        )

    def share(self, joints: Array, velocity: Array) -> float:
        """``velocity`` over the most that is allowed in its direction."""
        kinematics, allowed = self._kinematics, self._joint_speeds
        if (braking := kinematics.preset.braking) is not None:
            room = np.where(velocity > 0.0, kinematics.upper - joints, joints - kinematics.lower)
            # A joint that closes in no faster than this can always ramp to rest in time.
            reserve = np.maximum(room - STOPPING * np.minimum(np.abs(velocity), allowed), room / 2)
            near_limit = np.sqrt(2.0 * braking[0] * np.maximum(reserve, 0.0)) - braking[1]
            allowed = np.clip(HEADROOM * near_limit, _CRAWL, allowed)
        tool = np.linalg.norm(kinematics.jacobian(joints)[:3] @ velocity)
        return float(max((np.abs(velocity) / allowed).max(), tool / self._tool_speed))

    def strain(self, joints: Array, acceleration: Array) -> float:
        """The same for an acceleration. The tool's is bounded too, or a soft arm overshoots."""
        tool = np.linalg.norm(self._kinematics.jacobian(joints)[:3] @ acceleration)
        return float(
            max(np.abs(acceleration).max() / self._acceleration, tool / self._tool_acceleration)
        )

    def load(self, command: JointCommand, joints: Array) -> float:
        """How many times too fast a command is, for an arm that starts it at ``joints``."""
        spans = np.diff(command.times, prepend=0.0)[:, None]
        slopes = np.diff(command.positions, axis=0, prepend=joints[None]) / spans
        speed = max(map(self.share, command.positions, slopes))
        bends = np.abs(np.diff(slopes[1:], axis=0)) / ((spans[1:-1] + spans[2:]) / 2)
        return max(speed, float(np.sqrt(bends.max(initial=0.0) / self._acceleration)))
