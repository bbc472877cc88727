"""Where a lesson's things are in this run, and the legs that follow from it."""

from dataclasses import dataclass, replace

from icl_robot.context.lesson import Lesson
from icl_robot.geometry.poses import Array
from icl_robot.perception.scene import Scene
from icl_robot.perception.search import Match, NotFound, find
from icl_robot.policy.leg import Leg
from icl_robot.policy.placing import Placement, place
from icl_robot.policy.route import Route


@dataclass(frozen=True, eq=False)
class Plan:
    """``placements`` stop short of a thing that an earlier step has yet to bring into view."""

    lesson: Lesson
    matches: dict[int, list[Match]]
    found_in: dict[int, Scene]
    placements: dict[int, Placement]
    cloud: Array

    @classmethod
    def make(cls, lesson: Lesson, scene: Scene) -> "Plan":
        """Raises ``NotFound``, naming the step, where something that should be in view is not."""
        matches = {
            number: _find(lesson, number, scene)
            for number, step in enumerate(lesson.steps)
            if step.anchor is not None and not step.appears_late
        }
        placements = place(lesson, matches, {}, scene.cloud)
        return cls(lesson, matches, dict.fromkeys(matches, scene), placements, scene.cloud)

    def revised(self, goal: int, scene: Scene) -> "Plan":
        """After looking again for the thing of step ``goal``. Earlier steps stay as they were."""
        matches = self.matches
        if self.lesson.steps[goal].anchor is not None:
            matches = matches | {goal: _find(self.lesson, goal, scene)}
        done = {number: placed for number, placed in self.placements.items() if number < goal}
        placements = place(self.lesson, matches, done, self.cloud)
        return Plan(self.lesson, matches, self.found_in | {goal: scene}, placements, self.cloud)

    def shifted(self, goal: int, offset: Array) -> "Plan":
        done = {number: placed for number, placed in self.placements.items() if number < goal}
        done[goal] = self.placements[goal].shifted(offset)
        return replace(self, placements=place(self.lesson, self.matches, done, self.cloud))

    @property
    def route(self) -> Route:
        return Route(self.lesson, self.placements, self.cloud)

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


def _find(lesson: Lesson, number: int, scene: Scene) -> list[Match]:
    anchor = lesson.steps[number].anchor
    assert anchor is not None
    try:
        return find(anchor, scene)
    except NotFound as error:
        raise NotFound(f"cannot find the object of {lesson.describe(number)}: {error}") from error
