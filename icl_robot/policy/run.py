"""One run of a plan, in closed loop: where it stands, and whether each step worked."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from icl_robot.context.chunk import ActionChunk, Status
from icl_robot.context.lesson import Lesson
from icl_robot.context.observation import Observation
from icl_robot.geometry.poses import Array, distance_between, planar_pose
from icl_robot.perception.scene import Scene
from icl_robot.perception.search import NotFound
from icl_robot.perception.tracking import has_moved
from icl_robot.policy.gripper import EMPTY_WIDTH, SMALLEST_SWING
from icl_robot.policy.holding import seen_in_hand
from icl_robot.policy.leg import CHUNK_TIMES, Leg, separation
from icl_robot.policy.plan import Blocked, Plan
from icl_robot.policy.route import APPROACH, DEPARTURE

GRASP_TRIES = 3
MAX_LOOKS = 10
_ARRIVED = 0.0015
_IN_CONTACT = 0.015
_LONGEST_LEAD = 0.1
_BLOCKED_SECONDS = 4.0
_GRIPPER_SECONDS = 3.0
_SEARCH_SECONDS = 3.0
_STILL_SECONDS = 0.35
_WATCH_UNTIL = 0.03
_SLIP = (0.004, 0.03)

Steps = Generator[ActionChunk, None, None]


class _Failure(Exception):
    """Ends the run."""


class _Moved(Exception):
    """The thing ahead is no longer where it was."""


class _Lost(Exception):
    """The fingers are empty, and should not be."""


class Run:
    """The run is one generator, which yields a chunk and then reads the next observation.

    Attributes:
        legs: What remains of the way to the next stop. The first is being followed.
        clock: Seconds along that leg.
        goal: That stop.
    """

    def __init__(self, plan: Plan, observation: Observation) -> None:
        self.plan, self._now = plan, observation
        self.goal = plan.stop_after(None)
        self.legs = plan.route.joining(self._tool, None, self.goal)
        self.clock, self.progress = 0.0, 0.0
        self.ending: ActionChunk | None = None
        self._command = plan.lesson.start_command
        self._steps = self._run()

    def check_way(self) -> None:
        """Raises ``Blocked``. Later ways are checked as they come: each step changes the scene."""
        plan, goal = self.plan, self.goal
        plan.checked(self.legs, goal)
        if self._lesson.steps[goal].kind == "grasp":
            plan.checked(plan.legs_after(goal), plan.stop_after(goal))

    def act(self, observation: Observation) -> ActionChunk:
        self._now = observation
        if self.ending is None:
            try:
                return next(self._steps)
            except StopIteration:
                self.ending = ActionChunk.ended(Status.DONE, "every step is done", 1.0)
            except (_Failure, NotFound, Blocked) as error:
                self.ending = ActionChunk.ended(Status.FAILED, str(error), self.progress)
            except BaseException:
                self.ending = ActionChunk.ended(Status.FAILED, "an error ended the run")
                raise
        return self.ending

    @property
    def _lesson(self) -> Lesson:
        return self.plan.lesson

    @property
    def _tool(self) -> Array:
        assert self._now.base_from_tcp is not None
        return self._now.base_from_tcp

    def _run(self) -> Steps:
        looks = losses = 0
        while True:
            try:
                yield from self._reach_goal()
            except _Moved:
                if (looks := looks + 1) > MAX_LOOKS:
                    raise _Failure(f"the object of {self._activity()} keeps moving") from None
                yield from self._look_again()
            except _Lost as loss:
                if (losses := losses + 1) == GRASP_TRIES:
                    raise _Failure(f"{loss}, in {GRASP_TRIES} tries") from None
                yield from self._back_off()
                yield from self._look_again()
            else:
                if self.goal == len(self._lesson.steps):
                    return
                self.plan = plan = self.plan.seeing(Scene(self._now))
                origin, self.goal, self.clock = self.goal, plan.stop_after(self.goal), 0.0
                self.legs = plan.checked(plan.legs_after(origin), self.goal)

    def _reach_goal(self) -> Steps:
        while self.legs:
            yield from self._follow()
            if (number := self.legs[0].step) is not None:
                yield from self._do_step(number)
            self.legs, self.clock = self.legs[1:], 0.0
        if self.goal not in self.plan.placements:
            raise _Moved

    def _follow(self, watchful: bool = True) -> Steps:
        """Moves along the first leg, no further ahead of the tool than it can catch up with."""
        self._command = self.legs[0].command
        reached, stamp = 0.0, self._now.stamp
        advanced_at, advanced_to = stamp, 0.0
        unchecked_hand = watchful
        while True:
            leg, elapsed, stamp = self.legs[0], max(self._now.stamp - stamp, 0.0), self._now.stamp
            reached = leg.time_of(self._tool, reached, self.clock + elapsed)
            self.clock = float(np.clip(self.clock + elapsed, reached, reached + _LONGEST_LEAD))
            advanced_at += max(elapsed - CHUNK_TIMES[-1], 0.0)  # waiting for a chunk is no block
            if reached > advanced_to + 0.03:
                advanced_at, advanced_to = stamp, reached
            remaining, stalled = float(separation(self._tool, leg.end)), stamp - advanced_at
            if leg.times[-1] - reached < 1.0 and remaining < (
                _IN_CONTACT if stalled > 2.0 * _STILL_SECONDS else _ARRIVED
            ):
                return
            if stalled > _BLOCKED_SECONDS:
                raise _Failure(
                    f"the arm is blocked {remaining * 1000:.0f} mm short of {self._activity()}"
                )
            if watchful:
                self._watch(remaining)
                self.progress = max(self.progress, self._share_done(leg))
            if unchecked_hand and distance_between(self._tool, leg.base_from_tcp[0]) > DEPARTURE:
                unchecked_hand = False
                self._allow_for_slip()
            yield self._chunk(self.legs[0].ahead(self.clock, self._tool), "moving to")

    def _watch(self, remaining: float) -> None:
        steps, goal = self._lesson.steps, self.goal
        if goal and self._is_empty(goal - 1):
            self.goal = goal - 1
            raise _Lost(f"the object of {self._lesson.describe(goal - 1)} slipped out")
        if goal == len(steps) or goal not in self.plan.placements or remaining < _WATCH_UNTIL:
            return
        step = steps[goal]
        if step.anchor is not None and self.legs[0].sample_at(self.clock) < step.first:
            motion = self.plan.placements[goal].now_from_demo
            if has_moved(step.anchor, motion, self.plan.found_in[goal], Scene(self._now)):
                raise _Moved

    def _allow_for_slip(self) -> None:
        """Puts the held thing, rather than the tool, where the demo put it."""
        steps, goal = self._lesson.steps, self.goal
        if goal == len(steps) or goal not in self.plan.placements:
            return
        release, grasp, poses = steps[goal], steps[goal - 1], self._lesson.base_from_tcp
        if release.held_centre is None or grasp.anchor is None:
            return
        placement = self.plan.placements[goal]
        as_shown = self._tool @ planar_pose(-placement.roll)
        centre = seen_in_hand(grasp.anchor, poses[grasp.index], as_shown, Scene(self._now))
        if centre is not None:
            rotation = (placement.now_from_demo @ poses[release.index])[:3, :3]
            offset = rotation @ (release.held_centre - centre)
            if _SLIP[0] < np.linalg.norm(offset) < _SLIP[1]:
                self.plan = self.plan.shifted(goal, offset)
                self.legs = [self.legs[0].shifted(offset, self.clock)]

    def _do_step(self, number: int) -> Steps:
        step, place = self._lesson.steps[number], self.legs[0].end
        self._command, self.clock = step.command, float(self.legs[0].times[-1])
        if step.kind == "touch":
            until = self._now.stamp + self._lesson.dwell(number)
            while self._now.stamp < until:
                yield self._holding_at(place, "pressing for")
            return
        yield from self._set_gripper(place, step.held_width or step.command)
        if self._is_empty(number):
            raise _Lost(f"the fingers closed on nothing at {self._lesson.describe(number)}")

    def _set_gripper(self, place: Array, expected: float) -> Steps:
        """Waits for the fingers to come to rest. Some grippers take a second to start."""
        started = changed_at = self._now.stamp
        before = width = self._now.gripper_width
        while True:
            asked = self._now.stamp
            yield self._holding_at(place, "working the gripper for")
            started += max(self._now.stamp - asked - CHUNK_TIMES[-1], 0.0)  # a pause is no fault
            if abs(self._now.gripper_width - width) > 0.0005:
                changed_at, width = self._now.stamp, self._now.gripper_width
            answered = abs(width - before) > 0.002 or abs(width - expected) < SMALLEST_SWING
            if answered and self._now.stamp - changed_at >= _STILL_SECONDS:
                return
            if self._now.stamp - started > _GRIPPER_SECONDS * (3.0 if answered else 1.0):
                raise _Failure(f"the gripper stays at {width * 1000:.0f} mm in {self._activity()}")

    def _back_off(self) -> Steps:
        """Opens the empty fingers and, after a missed grasp, leaves the way it came."""
        leg, opening = self.legs[0], self._lesson.command_before(self.goal)
        self._command = opening
        yield from self._set_gripper(self._tool, opening)
        if leg.step == self.goal:
            near = distance_between(leg.base_from_tcp, leg.end) < APPROACH
            back = leg.base_from_tcp[::-1][np.logical_and.accumulate(near[::-1])]
            speeds, samples = np.full(len(back), 0.1), np.full(len(back), leg.samples[-1])
            self.legs, self.clock = [Leg.timed(back, speeds, samples, opening, None)], 0.0
            yield from self._follow(watchful=False)

    def _look_again(self) -> Steps:
        """Stops first, because a search takes longer than a chunk lasts."""
        place, until = self._tool, self._now.stamp + _SEARCH_SECONDS
        self.legs = []
        while True:
            yield self._holding_at(place, "looking for the object of")
            try:
                self.plan = self.plan.revised(self.goal, Scene(self._now))
                break
            except NotFound:
                if self._now.stamp >= until:
                    raise
        legs = self.plan.route.joining(self._tool, self.plan.stop_before(self.goal), self.goal)
        self.plan.checked(legs, self.goal)
        # The gripper may have been set on the way already, and must not be undone.
        done = [n for n, leg in enumerate(legs) if leg.command == self._command]
        self.legs = [
            replace(leg, command=self._command, step=None) if done and n < done[0] else leg
            for n, leg in enumerate(legs)
        ]
        self.clock = 0.0

    def _is_empty(self, number: int) -> bool:
        held = self._lesson.steps[number].held_width
        return bool(held) and self._now.gripper_width < min(0.5 * held, EMPTY_WIDTH)

    def _share_done(self, leg: Leg) -> float:
        return leg.sample_at(self.clock) / (len(self._lesson.times) - 1)

    def _activity(self) -> str:
        return self.plan.name_of(self.goal)

    def _holding_at(self, place: Array, verb: str) -> ActionChunk:
        return self._chunk(np.repeat(place[None], len(CHUNK_TIMES), axis=0), verb)

    def _chunk(self, poses: Array, verb: str) -> ActionChunk:
        widths, reason = np.full(len(poses), self._command), f"{verb} {self._activity()}"
        return ActionChunk(CHUNK_TIMES.copy(), poses, widths, Status.RUNNING, reason, self.progress)
