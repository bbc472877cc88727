"""A scripted stand-in for a person who shows a task. It reads the true state."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from icl_robot.context.chunk import ActionChunk
from icl_robot.context.demo import Demo
from icl_robot.geometry.poses import (
    Array,
    angle_between,
    distance_between,
    interpolate,
    planar_pose,
    transform_points,
    yaw_of,
)
from icl_robot.motion.trajectory import JointCommand
from icl_robot.sim.arms import ARMS
from icl_robot.sim.props import BUTTON_TRAVEL, CAP_HEIGHT, HANDLE_DROP, HANDLE_REACH
from icl_robot.sim.workcell import Workcell

PERIOD = 0.1
_LOOKAHEAD = PERIOD * np.arange(1, 5)
_TOOL_DOWN = np.diag([1.0, -1.0, -1.0, 1.0])


@dataclass(frozen=True, eq=False)
class _Stroke:
    """One movement or pause, with the gripper's width during it."""

    start: float
    duration: float
    origin: Array
    goal: Array
    width: float
    wobble: Array  # (3 harmonics, 3 axes) metres

    def pose(self, time: float) -> Array:
        share = min(1.0, (time - self.start) / self.duration)
        eased = share**3 * (10.0 - 15.0 * share + 6.0 * share**2)  # minimum jerk, as hands move
        pose = interpolate(self.origin, self.goal, eased)
        pose[:3, 3] += np.sin(np.pi * eased * np.arange(1, 4)) @ self.wobble
        return pose


class Teacher:
    """Does the workcell's task once, from the state in which ``step`` first finds it."""

    def __init__(self, workcell: Workcell, seed: int) -> None:
        self._cell = workcell
        self._rng = np.random.default_rng([seed, workcell.seed, 2])
        self._pace = self._rng.uniform(0.8, 1.25)
        self._strokes: list[_Stroke] = []

    def step(self) -> JointCommand | None:
        """The next command, or None when the task is finished. Call it every ``PERIOD``."""
        cell = self._cell
        if not self._strokes:
            self._plan()
        if cell.time >= self._end:
            return None
        poses = np.array([self._stroke(time).pose(time) for time in cell.time + _LOOKAHEAD])
        widths = np.full(len(poses), self._stroke(cell.time).width)
        chunk = ActionChunk(_LOOKAHEAD, poses, widths)
        return JointCommand.from_chunk(chunk, cell.kinematics, cell.joints)

    def _stroke(self, time: float) -> _Stroke:
        return next(stroke for stroke in reversed(self._strokes) if stroke.start <= time)

    def _plan(self) -> None:
        cell = self._cell
        self._end, self._width = cell.time, cell.preset.max_width
        self._pose = cell.kinematics.base_from_tcp(cell.joints)
        self._pause(self._rng.uniform(0.3, 0.6))
        scripts = {"button": self._press, "drawer": self._pull}
        scripts.get(cell.task, self._pick_and_place)()
        self._move(_raised(self._pose, self._rng.uniform(0.09, 0.13)), careful=True)
        self._pause(0.4)

    def _pick_and_place(self) -> None:
        cell, rng = self._cell, self._rng
        item, target = cell.props[:2]
        item_pose, target_pose = cell.prop_pose(0), cell.prop_pose(1)
        yaw = rng.uniform(-0.5, 0.5) if item.kind == "can" else float(yaw_of(item_pose))
        height = max(0.02, item.size[2] - rng.uniform(0.014, 0.02))
        self._reach(self._aim(item_pose[:3, 3] + (0, 0, height), yaw))
        self._grip(0.0)
        self._move(_raised(self._pose, rng.uniform(0.10, 0.14)), careful=True)
        if cell.task == "bowl":
            height += rng.uniform(0.016, 0.024)
        else:
            height += target.size[2] + rng.uniform(0.002, 0.004)
        if cell.task == "stack" and item.kind == target.kind == "block":
            yaw = float(yaw_of(target_pose))
        else:
            yaw *= rng.uniform(0.6, 1.0)
        self._reach(self._aim(target_pose[:3, 3] + (0, 0, height), yaw))
        self._grip(cell.preset.max_width)

    def _press(self) -> None:
        cell = self._cell
        pose = cell.prop_pose(0)
        height = cell.props[0].size[2] + CAP_HEIGHT - BUTTON_TRAVEL + ARMS[cell.robot].fingertip
        self._grip(0.0)
        self._reach(self._aim(pose[:3, 3] + (0, 0, height - 0.001), float(yaw_of(pose))))
        self._pause(self._rng.uniform(0.3, 0.6))

    def _pull(self) -> None:
        cell = self._cell
        pose, (length, _, height) = cell.prop_pose(0), cell.props[0].size
        handle = np.array([length / 2 + HANDLE_REACH, 0.0, height - HANDLE_DROP])
        self._reach(self._aim(transform_points(pose, handle), float(yaw_of(pose))))
        self._grip(0.0)
        pulled = self._pose.copy()
        pulled[:3, 3] += self._rng.uniform(0.07, 0.08) * pose[:3, 0]
        self._move(pulled, careful=True)
        self._grip(cell.preset.max_width)

    def _aim(self, position: ArrayLike, yaw: float) -> Array:
        """A tool pose that points down, and misses by a little."""
        miss = np.append(self._rng.uniform(-0.002, 0.002, 2), 0.0)
        pose = planar_pose(yaw + self._rng.uniform(-0.03, 0.03), np.asarray(position) + miss)
        return np.asarray(pose @ _TOOL_DOWN)

    def _reach(self, pose: Array) -> None:
        above = _raised(pose, self._rng.uniform(0.08, 0.11))
        above[:2, 3] += self._rng.uniform(-0.005, 0.005, 2)
        self._move(above, careful=False)
        self._move(pose, careful=True)

    def _move(self, goal: Array, careful: bool) -> None:
        rng = self._rng
        speed, wobble = (0.09, 0.0005) if careful else (0.18, 0.004)
        seconds = max(
            float(distance_between(self._pose, goal)) / speed,
            float(angle_between(self._pose, goal)) / 0.7,
            0.6,
        )
        seconds /= self._pace * rng.uniform(0.85, 1.15)
        self._add(seconds, goal, rng.normal(0.0, wobble, (3, 3)) / [[1], [2], [3]])
        if rng.random() < 0.3:
            self._pause(rng.uniform(0.2, 0.7))

    def _grip(self, width: float) -> None:
        self._pause(self._rng.uniform(0.2, 0.4))
        self._width = width
        self._pause(self._rng.uniform(1.0, 1.3))

    def _pause(self, seconds: float) -> None:
        self._add(seconds, self._pose, self._rng.normal(0.0, 0.0001, (3, 3)))

    def _add(self, seconds: float, goal: Array, wobble: Array) -> None:
        self._strokes.append(_Stroke(self._end, seconds, self._pose, goal, self._width, wobble))
        self._end += seconds
        self._pose = goal


def record_demo(workcell: Workcell, seed: int) -> Demo:
    """Let the teacher do the task, and observe it at 10 Hz."""
    teacher, observations = Teacher(workcell, seed), [workcell.observe()]
    while (command := teacher.step()) is not None:
        workcell.follow(command)
        workcell.advance(PERIOD)
        observations.append(workcell.observe())
    return Demo(observations)


def _raised(pose: Array, height: float) -> Array:
    return np.asarray(planar_pose(0.0, (0.0, 0.0, height)) @ pose)
