"""Turning a demo into a lesson: its steps, and the thing that each one follows."""

from dataclasses import replace

import numpy as np

from icl_robot.context.demo import Demo
from icl_robot.context.lesson import LIFTED, Lesson, Step
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array, invert, transform_points
from icl_robot.policy.gripper import EMPTY_WIDTH, Swing, find_swings, is_squeezing
from icl_robot.policy.holding import seen_in_hand
from icl_robot.policy.sites import Distance, Footage, at_fingertips, beneath, between_fingers
from icl_robot.policy.touches import CONTACT, Touch, clearances, find_touches

MAX_STEPS = 200
_REACH = 0.07
_BESIDE = 0.05
_SAME_THING = 0.035
_HAND_ROOM = 0.06


def study(demo: Demo) -> Lesson:
    """Raises ``UserError`` where the demo lacks what a run needs, or works on nothing in view."""
    _check(demo)
    # Fingers that close on nothing, or pass close by, mean little if there is a real contact.
    for lenient in (False, True):
        lesson = _Student(demo, lenient).lesson()
        if any(step.anchor is not None for step in lesson.steps):
            return lesson
    raise UserError(
        "the demo does not grasp or touch anything that a camera sees. Check the cameras' poses, "
        "and that the objects are in view and have depth"
    )


def _check(demo: Demo) -> None:
    for number, observation in enumerate(demo.observations):
        if observation.base_from_tcp is None:
            raise UserError(f"observation {number} of the demo has no tool pose (base_from_tcp)")
    filmed = next((seen for seen in demo.observations if len(seen.frames)), None)
    if filmed is None:
        raise UserError("the demo has no camera frames")
    if all(frame.base_from_camera is None for frame in filmed.frames.values()):
        raise UserError("no camera in the demo has a pose (base_from_camera)")


class _Student:
    """Goes through a demo once, in order, since a step may follow an earlier one."""

    def __init__(self, demo: Demo, lenient: bool) -> None:
        self._observations, self._lenient = demo.observations, lenient
        self._footage = Footage(demo.observations)
        self._times = np.array(
            [seen.stamp - demo.observations[0].stamp for seen in demo.observations]
        )
        self._poses = np.array([seen.base_from_tcp for seen in demo.observations])
        self._positions = self._poses[:, :3, 3]
        self._steps: list[Step] = []
        self._grasp: int | None = None
        self._holding = False
        self._command = 0.0

    def lesson(self) -> Lesson:
        widths = np.array([max(seen.gripper_width, 0.0) for seen in self._observations])
        swings = find_swings(self._times, widths, self._positions)
        if len(swings) > MAX_STEPS:
            raise UserError(f"the gripper moves {len(swings)} times; the limit is {MAX_STEPS}")
        squeezing = is_squeezing(self._observations[0])
        if squeezing is None:
            squeezing = widths[0] > EMPTY_WIDTH and [swing.closes for swing in swings] == [False]
        self._holding = bool(squeezing) and not (swings and swings[0].closes)
        start_command = self._command = 0.0 if self._holding else float(widths[0])
        for swing, following in zip(swings, [*swings[1:], None], strict=False):
            self._add_swing(swing, following)
        self._add_touches(len(self._times) - 1, before_grasp=False)

        path = self._poses.copy()
        for step in self._steps:
            # A compliant arm presses with the difference between where it is told to be, and is.
            for sample in range(step.first, step.last + 1) if step.kind == "touch" else ():
                if (told := self._observations[sample].commanded_base_from_tcp) is not None:
                    path[sample] = told
        return Lesson(self._times, path, start_command, tuple(self._steps))

    def _add_swing(self, swing: Swing, following: Swing | None) -> None:
        if not swing.closes and self._holding:
            self._add_release(swing)
        elif swing.closes and self._holding:
            return  # The grip tightens, or what it holds slips out.
        elif not (swing.closes and self._add_grasp(swing, following)):
            self._add_touches(swing.start, before_grasp=not swing.closes and following is not None)
            command = swing.width if swing.width > EMPTY_WIDTH else 0.0
            self._add(Step("shape", swing.start, swing.start, swing.start, command))

    def _add_grasp(self, swing: Swing, following: Swing | None) -> bool:
        held = swing.width if swing.width > EMPTY_WIDTH else 0.0
        squeezing = is_squeezing(self._observations[swing.end])
        if held and not squeezing and following is not None and following.closes:
            return False
        pose = self._poses[swing.end]
        reach = _REACH if self._lenient or (held and squeezing is not False) else 0.005
        grasp = Step("grasp", swing.end, swing.end, swing.end, 0.0, held)
        step = self._anchored(grasp, pose[:3, 3], between_fingers(pose, held), reach)
        if step is None:
            if held and squeezing:
                raise UserError(
                    f"no camera sees what the demo grasps {self._times[swing.end]:.1f} s in. "
                    "Check the cameras' poses, and that the object is in view and has depth"
                )
            return False
        self._add_touches(swing.start, before_grasp=True)
        self._grasp, self._holding = len(self._steps), True
        self._add(step)
        return True

    def _add_release(self, swing: Swing) -> None:
        step = Step("release", swing.start, swing.start, swing.start, swing.width)
        pose = self._poses[swing.start]
        grasp = None if self._grasp is None else self._steps[self._grasp]
        underside = pose[:3, 3] - (0.0, 0.0, 0.02)
        if grasp is not None:
            heights = self._positions[grasp.index : swing.start + 1, 2]
            if heights.max() - heights[0] < LIFTED:
                # A drawer, a door or a slider goes where the thing itself lets it.
                self._add(replace(step, follows=self._follows(self._grasp)))
                self._grasp, self._holding = None, False
                return
            if grasp.anchor is not None and self._grasp is not None:
                anchor, highest = grasp.anchor, grasp.index + int(heights.argmax())
                for sample in (highest, swing.start):
                    anchor = self._footage.without_bystanders(anchor, sample)
                self._steps[self._grasp] = grasp = replace(grasp, anchor=anchor)
                body = transform_points(pose @ invert(self._poses[grasp.index]), anchor.body)
                underside = np.append(body[:, :2].mean(axis=0), np.percentile(body[:, 2], 2))
                step = replace(step, held_centre=self._held_centre(grasp, highest))
        anchored = self._anchored(step, underside, beneath(underside), _REACH, grasp)
        self._add(anchored or step)
        self._grasp, self._holding = None, False

    def _add_touches(self, end: int, before_grasp: bool) -> None:
        """Between the last step and ``end``, away from the fingers' work on a grasped thing."""
        if self._holding:
            return
        start = self._steps[-1].last if self._steps else 0
        positions = self._positions[start : end + 1]
        free = np.ones(len(positions), dtype=bool)
        contacts = [step for step in self._steps if step.kind != "shape"]
        if contacts and contacts[-1].kind == "release":
            near = np.linalg.norm(positions - self._positions[contacts[-1].last], axis=1)
            free &= np.logical_or.accumulate(near > _HAND_ROOM)
        if before_grasp:
            near = np.linalg.norm(positions - positions[-1], axis=1)
            free &= np.logical_or.accumulate(near[::-1] > _HAND_ROOM)[::-1]
        if not free.any():
            return
        scene = self._footage.scene(start + int(free.argmax()) if contacts else 0)
        gaps = np.where(free, clearances(self._poses[start : end + 1], scene), np.inf)
        reach = CONTACT
        if self._lenient and not before_grasp and not contacts:
            reach = min(gaps.min() + 0.005, _BESIDE)
        for touch in find_touches(positions, gaps < reach):
            self._add_touch(touch, start, reach)

    def _add_touch(self, touch: Touch, offset: int, reach: float) -> None:
        first, last = offset + touch.first, offset + touch.last
        step = Step("touch", offset + touch.deepest, first, last, self._command)
        pose = self._poses[first]
        if anchored := self._anchored(step, pose[:3, 3], at_fingertips(pose), reach):
            self._add(anchored)

    def _anchored(
        self, step: Step, site: Array, distance: Distance, reach: float, grasp: Step | None = None
    ) -> Step | None:
        """The step with the thing at ``site`` to follow, or None where there is none."""
        for number, earlier in reversed(list(enumerate(self._steps))):
            if earlier.kind == "grasp" and distance(self._positions[earlier.index]) < _SAME_THING:
                break  # What stood there has been taken away.
            if earlier.kind == "release" and distance(self._positions[earlier.index]) < _SAME_THING:
                return replace(step, follows=self._follows(number))
        start = max((other.last for other in self._steps if other.kind != "shape"), default=0)
        carried = None if grasp is None else grasp.anchor
        radius = _HAND_ROOM if self._holding else 0.0
        found = self._footage.anchor_at(site, distance, reach, (start, step.first), carried, radius)
        if found is None:
            return None
        return replace(step, anchor=found[0], appears_late=bool(start and found[1] >= start))

    def _held_centre(self, grasp: Step, near: int) -> Array | None:
        assert grasp.anchor is not None
        sample = self._footage.filmed_near(near)
        scene = self._footage.scene(sample)
        return seen_in_hand(grasp.anchor, self._poses[grasp.index], self._poses[sample], scene)

    def _follows(self, number: int | None) -> int | None:
        return None if number is None else self._steps[number].follows

    def _add(self, step: Step) -> None:
        if step.anchor is not None:
            step = replace(step, follows=len(self._steps))
        self._steps.append(step)
        self._command = step.command
