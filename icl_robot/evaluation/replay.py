"""The control that shows how much of a task can be done without looking."""

from collections.abc import Sequence

import numpy as np

from icl_robot.context.chunk import ActionChunk, Status
from icl_robot.context.demo import Demo
from icl_robot.context.observation import Observation

_HORIZON = 0.1 * np.arange(1, 6)


class BlindReplay:
    """Repeats the first demo's tool path and gripper commands, at their own pace."""

    def prompt(self, demos: Sequence[Demo]) -> None:
        self._shown = demos[0].observations
        self._times = np.array([shown.stamp for shown in self._shown]) - self._shown[0].stamp
        self._start: float | None = None

    def act(self, observation: Observation) -> ActionChunk:
        if self._start is None:
            self._start = observation.stamp
        elapsed = observation.stamp - self._start
        if elapsed > self._times[-1]:
            return ActionChunk.ended(Status.DONE, "the demo has been replayed", 1.0)
        indices = np.searchsorted(self._times[:-1], elapsed + _HORIZON - 1e-6)
        ahead = [self._shown[index] for index in indices]
        poses = np.array([shown.commanded_base_from_tcp for shown in ahead])
        widths = np.array([shown.commanded_gripper_width for shown in ahead])
        progress = elapsed / self._times[-1]
        return ActionChunk(_HORIZON, poses, widths, Status.RUNNING, "replaying", progress)
