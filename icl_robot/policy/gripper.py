"""Reading the gripper's openings and closings from its measured width."""

from dataclasses import dataclass, replace

import numpy as np

from icl_robot.context.observation import Observation
from icl_robot.geometry.poses import Array

SMALLEST_SWING = 0.004
EMPTY_WIDTH = 0.003
_STILL = 0.0008
_SETTLING_SECONDS = 0.4
_SAME_PLACE = 0.01


@dataclass(frozen=True)
class Swing:
    """The fingers move one way between two samples, and come to rest at ``width``."""

    start: int
    end: int
    width: float
    closes: bool


def find_swings(times: Array, widths: Array, positions: Array) -> list[Swing]:
    """A swing that stutters while the tool, at ``positions``, stays in place counts once."""
    swings: list[Swing] = []
    rest = 0
    while len(away := np.flatnonzero(np.abs(widths[rest:] - widths[rest]) > SMALLEST_SWING)):
        end = rest + int(away[0])
        direction = np.sign(widths[end] - widths[rest])
        travel = direction * (widths - widths[rest])
        start = rest + int(np.flatnonzero(travel[rest:end] <= _STILL)[-1])
        while True:
            horizon = max(int(np.searchsorted(times, times[end] + _SETTLING_SECONDS)), end + 1)
            further = np.flatnonzero(travel[end : horizon + 1] > travel[end] + _STILL)
            if not len(further):
                break
            end += int(further[0])
        swing = Swing(start, end, float(widths[end]), bool(direction < 0.0))
        if swings and swings[-1].closes == swing.closes:
            moved = np.linalg.norm(positions[start] - positions[swings[-1].end])
            if moved < _SAME_PLACE:
                swing = replace(swing, start=swings.pop().start)
        swings.append(swing)
        rest = end
    return swings


def is_squeezing(observation: Observation) -> bool | None:
    """Whether something keeps the fingers from closing as told; None if the command is unknown."""
    if observation.commanded_gripper_width is None:
        return None
    return observation.commanded_gripper_width < observation.gripper_width - SMALLEST_SWING
