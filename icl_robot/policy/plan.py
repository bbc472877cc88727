"""Where a lesson's things are in this run, and the legs that follow from it."""

from dataclasses import dataclass, replace

import numpy as np

from icl_robot.context.lesson import Lesson
from icl_robot.geometry.poses import Array
from icl_robot.perception.scene import Scene
from icl_robot.perception.search import Match, NotFound, find
from icl_robot.policy.leg import Leg
from icl_robot.policy.obstacles import Hand, remembered
from icl_robot.policy.placing import Placement, place
from icl_robot.policy.route import Route


class Blocked(Exception):
    """No clear way leads to the next stop."""


@dataclass(frozen=True, eq=False)
class Plan:
    """``placements`` stop short of a thing that an earlier step has yet to bring into view.

    ``cloud`` is the scene at the start, and ``obstacles`` is the scene as it was last seen.
    """

    lesson: Lesson
    matches: dict[int, list[Match]]
    found_in: dict[int, Scene]
    placements: dict[int, Placement]
    cloud: Array
    obstacles: Array
    hand: Hand

    @classmethod
    def make(cls, lesson: Lesson, scene: Scene) -> "Plan":
        """Raises ``NotFound``, naming the step, where something that should be in view is not."""
        matches = {
            number: _find(lesson, number, scene)
            for number, step in enumerate(lesson.steps)
            if step.anchor is not None and not step.appears_late
        }
        placements = place(lesson, matches, {}, scene.cloud)
        now = scene.observation
        assert now.base_from_tcp is not None
        hand = Hand.of(scene.capsules, now.base_from_tcp, now.gripper_width)
        found_in, obstacles = dict.fromkeys(matches, scene), remembered(np.empty((0, 3)), scene)
        return cls(lesson, matches, found_in, placements, scene.cloud, obstacles, hand)

    def seeing(self, scene: Scene) -> "Plan":
        return replace(self, obstacles=remembered(self.obstacles, scene))

    def revised(self, goal: int, scene: Scene) -> "Plan":
        """After looking again for the thing of step ``goal``. Earlier steps stay as they were."""
        matches = self.matches
        if self.lesson.steps[goal].anchor is not None:
            matches = matches | {goal: _find(self.lesson, goal, scene)}
        done = {number: placed for number, placed in self.placements.items() if number < goal}
        placements = place(self.lesson, matches, done, self.cloud)
        found_in = self.found_in | {goal: scene}
        return replace(
            self.seeing(scene), matches=matches, found_in=found_in, placements=placements
        )

    def shifted(self, goal: int, offset: Array) -> "Plan":
        done = {number: placed for number, placed in self.placements.items() if number < goal}
        done[goal] = self.placements[goal].shifted(offset)
        return replace(self, placements=place(self.lesson, self.matches, done, self.cloud))

    @property
    def route(self) -> Route:
        return Route(self.lesson, self.placements, self.obstacles, self.hand)

    def stop_after(self, origin: int | None) -> int:
        """The next step that works on something, or ``len(steps)`` for the demo's end."""
        steps = self.lesson.steps
        later = range(0 if origin is None else origin + 1, len(steps))
        return next((number for number in later if steps[number].kind != "shape"), len(steps))

    def stop_before(self, goal: int) -> int | None:
        earlier = reversed(range(goal))
        return next((n for n in earlier if self.lesson.steps[n].kind != "shape"), None)

    def legs_after(self, origin: int) -> list[Leg]:
        """To the next stop or, where that is yet to be found, to a place to look for it from."""
        goal = self.stop_after(origin)
        if goal in self.placements:
            return self.route.between(origin, goal)
        return [self.route.departure(origin, goal)]

    def checked(self, legs: list[Leg], goal: int) -> list[Leg]:
        """Raises ``Blocked`` unless the legs, which lead to ``goal``, are clear."""
        if (obstacle := legs[0].obstacle) is not None:
            where = ", ".join(f"{value:.2f}" for value in obstacle)
            raise Blocked(
                f"something at ({where}) m is in the way to {self.name_of(goal)}, "
                "and the hand cannot pass over it"
            )
        return legs

    def name_of(self, goal: int) -> str:
        return (
            "the demo's last pose" if goal == len(self.lesson.steps) else self.lesson.describe(goal)
        )


def _find(lesson: Lesson, number: int, scene: Scene) -> list[Match]:
    anchor = lesson.steps[number].anchor
    assert anchor is not None
    try:
        return find(anchor, scene)
    except NotFound as error:
        raise NotFound(f"cannot find the object of {lesson.describe(number)}: {error}") from error
