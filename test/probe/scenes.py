"""The simulated scenes that the probe's tests share."""

from dataclasses import replace

import numpy as np

from icl_robot.context.chunk import ActionChunk
from icl_robot.sim.cameras import FRONT_CAMERA
from icl_robot.sim.flaws import Flaws
from icl_robot.sim.workcell import Workcell

FRONT = replace(FRONT_CAMERA, delay=0.05, depth_scale=1.015, calibrated=False)


def rng(seed=0):
    return np.random.default_rng(seed)


def workcell(camera=FRONT, robot="franka", **flaws):
    return Workcell(robot, "bowl", 0, {"eye": camera}, Flaws(**flaws))


def with_person(frame, left, width):
    """A striped figure 35 cm from the camera."""
    rgb, depth, columns = frame.rgb.copy(), frame.depth.copy(), np.arange(frame.depth.shape[1])
    covered = (columns >= left) & (columns < left + width)
    stripes = (columns[covered] - left) // 25 + np.arange(len(depth))[:, None] // 40
    rgb[:, covered], depth[:, covered] = (60 + 120 * (stripes % 2))[..., None], 0.35
    return replace(frame, rgb=rgb, depth=depth)


class Holder:
    """Asks for one pose, and keeps what it was shown."""

    def __init__(self, goal):
        self.goal = goal

    def prompt(self, context):
        self.seen = None

    def act(self, observation):
        self.seen = observation
        return ActionChunk(np.array([1.5]), self.goal[None], np.array([0.08]))
