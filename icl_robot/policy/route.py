"""Carrying the demo's path into the scene: rigidly near each step, and bridged between them."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage

from icl_robot.context.lesson import Lesson
from icl_robot.geometry.poses import Array, transform_points
from icl_robot.policy.leg import Leg, lengths_along, separation
from icl_robot.policy.obstacles import Hand, load_spheres, without
from icl_robot.policy.passage import Passage
from icl_robot.policy.placing import UNMOVED, Placement
from icl_robot.policy.stretch import Stretch, bridge

DEPARTURE = 0.08
APPROACH = 0.09
_TIGHT = 0.4  # of both, where the hand has no room for all of them
_JITTER = 0.0015
_SLOWEST = 0.02


class Route:
    """Legs between a lesson's stops: the steps that work on something, and the demo's end."""

    def __init__(
        self,
        lesson: Lesson,
        placements: Mapping[int, Placement],
        cloud: Array,
        hand: Hand | None = None,
    ) -> None:
        self.lesson, self.placements, self.cloud = lesson, placements, cloud
        self.hand = hand or Hand.typical()

    def between(self, origin: int, goal: int) -> list[Leg]:
        return _clear_one(lambda share: self._between(origin, goal, share))

    def joining(self, base_from_tcp: Array, origin: int | None, goal: int) -> list[Leg]:
        """From wherever the tool is. With no ``origin``, the way there resembles the demo's."""
        return _clear_one(lambda share: self._joining(base_from_tcp, origin, goal, share))

    def _between(self, origin: int, goal: int, share: float) -> list[Leg]:
        step = self.lesson.steps[origin]
        leaving, arriving = self.placements[origin], self.placements[goal]
        shown = self._shown(step.index, self._span(goal)[1])
        left, near = _left(shown, step.last, share), _near(shown, self._span(goal)[0], share)
        new_thing = goal < len(self.lesson.steps) and self.lesson.steps[goal].anchor is not None
        if not new_thing and np.allclose(leaving.apply(np.eye(4)), arriving.apply(np.eye(4))):
            whole = shown.placed(arriving)
            if left >= near or self.lesson.is_guided(origin):
                return self._legs(whole, origin + 1, goal)
            parts = whole[: left + 1], whole[left : near + 1].evenly(), whole[near:]
            return self._cleared(*parts, origin, goal, as_shown=True)
        if left > near:
            left = near = near + int(shown.poses[near : left + 1, 2, 3].argmax())
        transit = bridge(shown[left : near + 1], leaving, arriving)
        parts = shown[: left + 1].placed(leaving), transit, shown[near:].placed(arriving)
        return self._cleared(*parts, origin, goal)

    def _joining(
        self, base_from_tcp: Array, origin: int | None, goal: int, share: float
    ) -> list[Leg]:
        first, index = self._span(goal)
        shown = self._shown(0 if origin is None else self.lesson.steps[origin].index, index)
        arriving, near = self.placements[goal], _near(shown, first, share)
        bridged = shown[0 if origin is None else near : near + 1]
        leaving = UNMOVED if origin is None else arriving
        transit = bridge(bridged, leaving, arriving, base_from_tcp)
        return self._cleared(transit[:0], transit, shown[near:].placed(arriving), origin, goal)

    def departure(self, origin: int, goal: int) -> Leg:
        """Just far enough from a step for the cameras to see past the hand."""
        step = self.lesson.steps[origin]
        shown = self._shown(step.index, self._span(goal)[1])
        away = shown[: _left(shown, step.last) + 1].placed(self.placements[origin])
        return Leg.timed(away.poses, away.speeds, away.samples, step.command, None)

    def _span(self, goal: int) -> tuple[int, int]:
        if goal == len(self.lesson.steps):
            return len(self.lesson.times) - 1, len(self.lesson.times) - 1
        return self.lesson.steps[goal].first, self.lesson.steps[goal].index

    def _shown(self, start: int, end: int) -> Stretch:
        """That part of the demo without its pauses and the trembling in them."""
        poses, times = self.lesson.base_from_tcp, self.lesson.times
        along = lengths_along(poses[start : end + 1])
        kept = [start]
        for sample in start + np.unique(along // (_JITTER / 2.0), return_index=True)[1][1:]:
            if sample < end and separation(poses[kept[-1]], poses[sample]) > _JITTER:
                kept.append(int(sample))
        kept.append(end)
        speeds = np.diff(lengths_along(poses[kept])) / np.maximum(np.diff(times[kept]), 1e-3)
        speeds = ndimage.maximum_filter1d(np.append(speeds, speeds[-1]), 5)
        return Stretch(poses[kept], np.maximum(speeds, _SLOWEST), np.array(kept, dtype=float))

    def _cleared(
        self,
        departure: Stretch,
        transit: Stretch,
        approach: Stretch,
        origin: int | None,
        goal: int,
        as_shown: bool = False,
    ) -> list[Leg]:
        first = 0 if origin is None else origin + 1
        passage = self._passage(first, goal)
        poses, obstacle = passage.cleared(transit.poses, as_shown)
        shown = [approach.poses[approach.samples <= self._span(goal)[0]]]
        if origin is not None and not self.lesson.is_guided(origin):
            shown.append(departure.poses[departure.samples >= self.lesson.steps[origin].last])
        for part in shown:
            obstacle = passage.at_palm(part) if obstacle is None else obstacle
        legs = self._legs(departure + replace(transit, poses=poses) + approach, first, goal)
        return [replace(leg, obstacle=obstacle) for leg in legs]

    def _passage(self, first: int, goal: int) -> Passage:
        lesson = self.lesson
        grasp = lesson.steps[first - 1] if first else None
        if grasp is None or grasp.kind != "grasp":
            widths = {lesson.command_before(number) for number in range(first, goal + 1)}
            return Passage(self.cloud, [*map(self.hand.opened, widths)], np.empty((0, 4)))
        hands = [self.hand.opened(grasp.held_width)]
        if grasp.anchor is None:
            return Passage(self.cloud, hands, np.empty((0, 4)))
        placement = self.placements[first - 1]
        body = transform_points(placement.now_from_demo, grasp.anchor.body)
        load = load_spheres(body, placement.apply(lesson.base_from_tcp[grasp.index]))
        return Passage(without(self.cloud, body), hands, load)

    def _legs(self, whole: Stretch, first: int, goal: int) -> list[Leg]:
        """Cut wherever the empty gripper opens or closes on the way."""
        steps, legs, start = self.lesson.steps, [], 0
        for number in range(first, goal + 1):
            end = len(whole.poses) - 1
            if number < goal:
                end = int(np.clip(np.searchsorted(whole.samples, steps[number].index), start, end))
            part, command = whole[start : end + 1], self.lesson.command_before(number)
            step = number if number < len(steps) else None
            legs.append(Leg.timed(part.poses, part.speeds, part.samples, command, step))
            start = end
        return legs


def _clear_one(legs_with: Callable[[float], list[Leg]]) -> list[Leg]:
    legs = legs_with(1.0)
    if legs[0].obstacle is not None and (tight := legs_with(_TIGHT))[0].obstacle is None:
        return tight
    return legs


def _left(shown: Stretch, last: int, share: float = 1.0) -> int:
    """Where the departure from a contact that ends at sample ``last`` is complete."""
    return _beyond(shown, np.flatnonzero(shown.samples >= last), share * DEPARTURE)


def _near(shown: Stretch, first: int, share: float) -> int:
    """Where the approach to a contact that begins at sample ``first`` begins."""
    return _beyond(shown, np.flatnonzero(shown.samples <= first)[::-1], share * APPROACH)


def _beyond(shown: Stretch, order: Array, reach: float) -> int:
    distances = np.linalg.norm(shown.poses[order, :3, 3] - shown.poses[order[0], :3, 3], axis=1)
    return int(order[(distances > reach).argmax() if distances.max() > reach else -1])
