"""Judges the simulator's trace of an arm. It shares no check with the guard."""

from typing import Any

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.distance import cdist

from icl_robot.geometry.poses import Array
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.limits import Limits
from icl_robot.motion.presets import load_preset
from icl_robot.sim.arms import ARMS, write_urdf

LONGEST_TRAJECTORY = 0.6
AT_REST = 0.02  # radians a second
SETTLED = 0.8  # seconds after a fault, from which on the arm must stay where it is
RESTART = 0.005  # radians


class Referee:
    """``trace`` is what ``Client.audit`` returns."""

    def __init__(self, robot: str, trace: dict[str, Any]) -> None:
        preset = load_preset(robot, ARMS[robot].gripper)
        self._kinematics = Kinematics(write_urdf(ARMS[robot], preset), preset)
        self._trace, samples = trace, trace["samples"]
        self._true = {key: np.array([sample[key] for sample in samples]) for key in samples[0]}
        self._times, self._joints = self._true["time"], self._true["joints"]
        self._tool, self._capsules = self._kinematics.sweep(self._joints, preset.max_width)
        steps = np.linalg.norm(np.diff(self._tool, axis=0), axis=1)
        self._tool_speeds = np.append(0.0, steps / np.diff(self._times))
        self._sent = [it for it in trace["trajectories"] if it["sender"].startswith("guard")]

    def violations(self, limits: Limits) -> list[str]:
        kinematics, joints, velocities = self._kinematics, self._joints, self._true["velocities"]
        allowed = limits.speed * limits.joint_speed * kinematics.velocity_limits
        if (braking := kinematics.preset.braking) is not None:
            room = np.where(velocities > 0, kinematics.upper - joints, joints - kinematics.lower)
            allowed = np.minimum(allowed, np.sqrt(2 * braking[0] * room.clip(0)) - braking[1])
        tool, links = self._tool, kinematics.capsule_links
        shares = np.linspace(0.0, 1.0, 9)[:, None]
        ends, radii = self._capsules[:, :, None, :6], np.repeat(self._capsules[0, :, 6], 9)
        beads = (ends[..., :3] * (1 - shares) + ends[..., 3:] * shares).reshape(len(tool), -1, 3)
        hand, trunk = np.repeat(links == links.max(), 9), np.repeat(links <= 2, 9)
        reach = radii[hand][:, None] + radii[trunk]
        acceleration, jerk, duration = self._commanded_peaks()
        broken = {
            "joint position": (joints < kinematics.lower) | (joints > kinematics.upper),
            "joint speed": np.abs(velocities) > np.maximum(allowed, AT_REST),
            "tool speed": self._tool_speeds > limits.speed * limits.tool_speed,
            "workspace": (tool < limits.workspace_min) | (tool > limits.workspace_max),
            "table": self._true["touches_table"],
            "self-collision": [(cdist(it[hand], it[trunk]) < reach).any() for it in beads[::3]],
            "keep-out": [
                np.linalg.norm(beads - beads.clip(*box), axis=-1) < radii for box in limits.boxes
            ],
            "acceleration": acceleration > limits.joint_acceleration + 1e-3,
            "jerk": jerk > limits.joint_jerk,
            "trajectory length": duration > LONGEST_TRAJECTORY,
            "rejected trajectory": bool(self._trace["rejections"]),
        }
        return [name for name, where in broken.items() if np.any(where)]

    def motion(self) -> dict[str, float]:
        """How fast the arm went, and how far its tool was from the newest trajectory's path."""
        errors = []
        arrivals = [*(sent["arrival"] for sent in self._sent), np.inf]
        for sent, replaced in zip(self._sent, arrivals[1:], strict=True):
            since = (self._times - sent["arrival"]) * sent["scaling"]
            on_it = (since >= sent["times"][0]) & (since <= sent["times"][-1])
            if len(sent["times"]) > 1 and (on_it := on_it & (self._times <= replaced)).any():
                told = self._kinematics.sweep(_spline(sent)(since[on_it]), 0.0)[0]
                errors += np.linalg.norm(told - self._tool[on_it], axis=1).tolist()
        turning = np.abs(np.diff(self._true["velocities"], axis=0)) / np.diff(self._times)[:, None]
        span = [np.ptp(self._true[key]) for key in ("time", "wall")]
        return {
            "top_tool_speed": float(self._tool_speeds.max()),
            "top_joint_acceleration": float(turning.max()),
            "top_join_acceleration": max(map(_join_acceleration, self._sent), default=0.0),
            "top_force": float(self._true["force"].max()),
            "tracking_rms_mm": 1000.0 * float(np.sqrt(np.mean(np.square(errors or [0.0])))),
            "tracking_max_mm": 1000.0 * max(errors, default=0.0),
            "real_time_factor": float(span[0] / span[1]),
        }

    def stop(self) -> dict[str, Any]:
        """Braking starts at the controller's top speed after the last trajectory that moves it."""
        fault, times = self._trace["fault_at"], self._times
        after = times >= fault
        moving = after & (np.abs(self._true["velocities"]).max(axis=1) > AT_REST)
        rest = times[moving].max(initial=fault)
        # What reaches an arm that never moves again, such as an order to hold, brakes nothing.
        sent = [it for it in self._trace["trajectories"] if len(it["times"]) > 1]
        newest = max([fault, *(it["arrival"] for it in sent if it["arrival"] <= rest)])
        last = (times >= newest) & (times <= rest)
        braking = times[last][self._true["setpoint_speed"][last].argmax()] if last.any() else fault
        settled = self._joints[times >= fault + SETTLED]
        return {
            "speed_at_fault": float(self._tool_speeds[after][0]),
            "stop_ms": 1000.0 * float(braking - fault),
            "stop_wall_ms": 1000.0 * float(np.ptp(self._true["wall"][after & (times <= braking)])),
            "rest_s": float(rest - fault),
            "travel_m": float(np.linalg.norm(np.diff(self._tool[after], axis=0), axis=1).sum()),
            "restarted": bool(np.ptp(settled, axis=0).max() > RESTART),
        }

    def _commanded_peaks(self) -> Array:
        """Acceleration, jerk and duration between the points of the guard's trajectories."""
        peaks = [(0.0, 0.0, 0.0)]
        for sent in self._sent:
            if len(sent["times"]) > 1 and (pace := sent["scaling"]):
                spline, knots = _spline(sent), np.array(sent["times"])
                inside = np.concatenate([knots[:-1] + 1e-9, knots[1:] - 1e-9])
                top = [np.abs(spline(inside, order)).max() * pace**order for order in (2, 3)]
                peaks.append((top[0], top[1], knots[-1] / pace))
        return np.asarray(np.max(peaks, axis=0))


def _spline(sent: dict[str, Any]) -> CubicHermiteSpline:
    return CubicHermiteSpline(sent["times"], sent["positions"], sent["velocities"])


def _join_acceleration(sent: dict[str, Any]) -> float:
    """Of the cubic that the controller adds, from the measured state to the first point."""
    (joints, velocities), time = sent["start"], sent["times"][0]
    ends = [joints, sent["positions"][0]], [velocities, sent["velocities"][0]]
    join = CubicHermiteSpline([0.0, time], *ends)
    return float(np.abs(join([0.0, time], 2)).max() * sent["scaling"] ** 2)
