"""The policy that carries a demo into the scene by rules."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icl_robot.context.chunk import BLOCKED, ActionChunk, Status
from icl_robot.context.context import Context
from icl_robot.context.demo import Demo
from icl_robot.context.lesson import Lesson
from icl_robot.context.observation import Observation
from icl_robot.errors import UserError
from icl_robot.perception.descriptors import load_backbone
from icl_robot.perception.scene import Scene
from icl_robot.perception.search import NotFound
from icl_robot.policy.base import Policy
from icl_robot.policy.gripper import EMPTY_WIDTH, is_squeezing
from icl_robot.policy.leg import PERIOD
from icl_robot.policy.plan import Blocked, Plan
from icl_robot.policy.run import Run
from icl_robot.policy.study import study

DEMOS_TRIED = 5
_GRIPPER_SECONDS = 1.0


class Transfer(Policy):
    """Follows the most trusted demo whose objects it finds; of equals, the latest."""

    def __init__(self) -> None:
        load_backbone()
        self._lessons: list[Lesson] = []
        self._run: Run | None = None

    def prompt(self, context: Context | Sequence[Demo]) -> None:
        self._lessons, self._run = [], None
        trusted = (context if isinstance(context, Context) else Context(context)).trusted()
        ranked = sorted(trusted, key=lambda pair: pair[1])[::-1][:DEMOS_TRIED]
        self._lessons = [study(demo) if isinstance(demo, Demo) else demo for demo, _ in ranked]

    def act(self, observation: Observation) -> ActionChunk:
        self._check(observation)
        if self._run is None:
            run, refusal = self._start(observation)
            if run is None or refusal:
                return ActionChunk.ended(Status.REFUSED, refusal)
            self._run = run
        return self._run.act(observation)

    def preview(self, observation: Observation) -> ActionChunk:
        self._check(observation)
        run, refusal = (self._run, "") if self._run else self._start(observation)
        if run is None:
            return ActionChunk.ended(Status.REFUSED, refusal)
        path = run.ending or _remainder(run)
        return replace(path, reason=f"{BLOCKED}: {refusal}") if refusal else path

    def _check(self, observation: Observation) -> None:
        if not self._lessons:
            raise UserError("the policy has no demo; call prompt first")
        if not isinstance(observation, Observation):
            raise UserError(f"expected an Observation, not a {type(observation).__name__}")
        if observation.base_from_tcp is None:
            raise UserError("the observation has no tool pose (base_from_tcp)")

    def _start(self, observation: Observation) -> tuple[Run | None, str]:
        """A run, and why it must not begin or an empty string. A blocked one can still be shown."""
        scene, reasons, blocked = Scene(observation), [], []
        if not scene.frames:
            reasons.append("no camera frame has a pose (base_from_camera)")
        elif not len(scene.cloud):
            reasons.append("the cameras give no depth")
        for lesson in [] if reasons else self._lessons:
            if is_squeezing(observation) and lesson.start_command > EMPTY_WIDTH:
                reasons.append("the gripper holds something, and the demo begins by opening it")
                continue
            try:
                run = Run(Plan.make(lesson, scene), observation)
                run.check_way()
                return run, ""
            except NotFound as error:
                reasons.append(str(error))
            except Blocked as error:
                blocked.append((run, str(error)))
        return blocked[0] if blocked else (None, reasons[0])


def _remainder(run: Run) -> ActionChunk:
    plan, steps = run.plan, run.plan.lesson.steps
    legs, goal = list(run.legs), run.goal
    while goal < len(steps) and goal in plan.placements:
        legs += plan.legs_after(goal)
        goal = plan.stop_after(goal)

    poses, widths = [], []
    for leg in legs:
        start = run.clock if run.legs and leg is run.legs[0] else 0.0
        times = np.arange(start + PERIOD, leg.times[-1] + PERIOD, PERIOD)
        poses.append(leg.at(np.append(times, leg.times[-1])))
        widths.append(np.full(len(poses[-1]), leg.command))
        if leg.step is not None:
            step = steps[leg.step]
            seconds = plan.lesson.dwell(leg.step) if step.kind == "touch" else _GRIPPER_SECONDS
            poses.append(np.repeat(leg.end[None], round(seconds / PERIOD), axis=0))
            widths.append(np.full(len(poses[-1]), step.command))
    reason = "all that remains"
    if goal not in plan.placements:
        reason = f"the way until the object of {plan.lesson.describe(goal)} comes into view"
    path, width = np.concatenate(poses), np.concatenate(widths)
    times = PERIOD * np.arange(1, len(path) + 1)
    return ActionChunk(times, path, width, Status.RUNNING, reason, run.progress)
