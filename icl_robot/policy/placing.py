"""Choosing, for each step, how the demo is laid into the present scene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from icl_robot.context.lesson import Lesson
from icl_robot.geometry.poses import Array, invert, planar_pose, transform_points, yaw_of
from icl_robot.perception.search import Match

_AS_GOOD = 0.7  # of the best score: the thing is symmetric under such a match
_FREE_TWIST = np.radians(95.0)  # that any wrist manages, either way from where the demo began
_TURN_COST = 0.03
_TWIST_COST = 0.8
_FLIP_COST = 0.05
_CROWDING_COST = 0.3
_FAR_END = 0.15


@dataclass(frozen=True, eq=False)
class Placement:
    """How a part of the demo moves into the scene.

    Attributes:
        now_from_demo: A turn about z and a shift.
        yaw: That turn, unwrapped so that the wrist gets there the short way from its start.
        roll: 0, or half a turn of the gripper about its own axis, which swaps the fingers.
    """

    now_from_demo: Array
    yaw: float = 0.0
    roll: float = 0.0

    def apply(self, base_from_tcp: Array) -> Array:
        return np.asarray(self.now_from_demo @ base_from_tcp @ planar_pose(self.roll))

    def shifted(self, offset: Array) -> "Placement":
        return replace(self, now_from_demo=planar_pose(0.0, offset) @ self.now_from_demo)


UNMOVED = Placement(np.eye(4))


def place(
    lesson: Lesson,
    matches: Mapping[int, Sequence[Match]],
    done: Mapping[int, Placement],
    cloud: Array,
) -> dict[int, Placement]:
    """Placements by step, as far as ``matches`` reach, and under ``len(steps)`` for the demo's end.

    Those that are ``done`` are kept.
    """
    placements = dict(done)
    for hold in _holds(lesson):
        kept = [placements[number].roll for number in hold if number in placements]
        options = [
            _place_hold(lesson, hold, roll, matches, placements, cloud)
            for roll in kept[:1] or (0.0, np.pi, -np.pi)
        ]
        placements = min(options, key=lambda option: option[0])[1]
        if hold[-1] not in placements:
            return placements
    placements[len(lesson.steps)] = _place_end(lesson, placements)
    return placements


def _holds(lesson: Lesson) -> list[list[int]]:
    """The steps, grouped so that a grasp and its release, which share a roll, stay together."""
    holds: list[list[int]] = []
    for number, step in enumerate(lesson.steps):
        if step.kind == "release" and holds:
            holds[-1].append(number)
        elif step.kind != "shape":
            holds.append([number])
    return holds


def _place_hold(
    lesson: Lesson,
    hold: list[int],
    roll: float,
    matches: Mapping[int, Sequence[Match]],
    earlier: Mapping[int, Placement],
    cloud: Array,
) -> tuple[float, dict[int, Placement]]:
    placements = dict(earlier)
    # A thing that was in the hand from the start would turn with the fingers.
    total = 0.0 if not roll else np.inf if lesson.steps[hold[0]].kind == "release" else _FLIP_COST
    for number in hold:
        step = lesson.steps[number]
        if number in placements:
            continue
        if step.anchor is None:
            followed = UNMOVED if step.follows is None else placements[step.follows]
            candidates = [Match(followed.now_from_demo, 1.0)]
        elif number in matches:
            candidates = list(matches[number])
        else:
            break
        options = []
        for match in candidates:
            share = match.score / candidates[0].score
            if share >= _AS_GOOD:
                cost, placement = _turned(lesson, step.index, match.now_from_demo, roll)
                if step.kind == "grasp" and len(candidates) > 1:
                    cost += _CROWDING_COST * _crowding(lesson, number, placement, cloud)
                options.append((cost + 1.0 - share, placement))
        cost, placements[number] = min(options, key=lambda option: option[0])
        total += cost
    return total, placements


def _turned(
    lesson: Lesson, sample: int, now_from_demo: Array, roll: float
) -> tuple[float, Placement]:
    """The placement, and the cost of its turn."""
    poses = lesson.base_from_tcp[: sample + 1]
    shown = float(np.unwrap(yaw_of(poses @ invert(poses[0])))[-1])
    upright = float(poses[-1, 2, 2])
    yaws = float(yaw_of(now_from_demo)) + np.array([0.0, -2.0, 2.0]) * np.pi
    twists = np.abs(shown + yaws + roll * upright)
    excess = np.maximum(twists - max(_FREE_TWIST, abs(shown)), 0.0)
    costs = _TURN_COST * np.abs(yaws) + _TWIST_COST * upright**2 * excess
    costs += abs(roll) * (1.0 - upright**2)
    return float(costs.min()), Placement(now_from_demo, float(yaws[costs.argmin()]), roll)


def _crowding(lesson: Lesson, number: int, placement: Placement, cloud: Array) -> float:
    """0 to 1: how much stands where the open fingers will be."""
    opening = lesson.command_before(number)
    tcp_from_base = invert(placement.apply(lesson.base_from_tcp[lesson.steps[number].index]))
    x, y, z = transform_points(tcp_from_base, cloud).T
    struck = (np.abs(x) < 0.014) & (np.abs(np.abs(y) - opening / 2.0 - 0.006) < 0.009)
    return min(1.0, np.count_nonzero(struck & (z > -0.06) & (z < 0.004)) / 8.0)


def _place_end(lesson: Lesson, placements: Mapping[int, Placement]) -> Placement:
    """A demo that ends far from its last step goes back to a place of its own, such as home."""
    number = max(placements)
    step, last = lesson.steps[number], placements[number]
    offsets = lesson.base_from_tcp[step.last :, :3, 3] - lesson.base_from_tcp[step.last, :3, 3]
    holding = step.kind == "grasp"
    if np.linalg.norm(offsets[-1, :2]) < _FAR_END or (holding and offsets[:, 2].max() < 0.02):
        return last
    return _turned(lesson, len(lesson.times) - 1, np.eye(4), last.roll * holding)[1]
