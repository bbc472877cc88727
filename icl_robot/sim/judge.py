"""Whether a task is done, from the simulator's true state."""

from collections.abc import Sequence

import numpy as np

from icl_robot.sim.engine import mujoco
from icl_robot.sim.model import prop_name
from icl_robot.sim.props import Prop

PRESSED = 0.005  # of the button's 8 mm
OPENED = 0.055  # the teacher pulls 70 to 80 mm
DISTURBED = 0.005  # a look-alike button or drawer that moved this far fails the task
STACK_OFFSET = 0.015
UPRIGHT = np.cos(np.radians(10.0))
RESTING_SPEED = 0.02


class Judge:
    """Watches one layout. The first prop is the one to handle; the second is where it goes."""

    def __init__(
        self, task: str, props: Sequence[Prop], model: mujoco.MjModel, data: mujoco.MjData
    ) -> None:
        self._task, self._props, self._model, self._data = task, props, model, data
        self._slides = [
            model.joint(prop_name(index)).qposadr[0]
            for index, prop in enumerate(props)
            if prop.kind in ("button", "cabinet")
        ]
        self._deepest = np.zeros(len(self._slides))

    def watch(self) -> None:
        """Call often: a button springs back."""
        if self._slides:
            np.maximum(self._deepest, self._data.qpos[self._slides], out=self._deepest)

    def succeeded(self) -> bool:
        touching = self._touching(prop_name(0))
        if self._task in ("button", "drawer"):
            released = self._root("tool") not in touching
            if not released or (self._deepest[1:] >= DISTURBED).any():
                return False
            if self._task == "button":
                return bool(self._deepest[0] >= PRESSED)
            return bool(self._data.qpos[self._slides[0]] >= OPENED)

        item, target = self._data.body(prop_name(0)), self._data.body(prop_name(1))
        speed = np.linalg.norm(self._data.joint(prop_name(0)).qvel[:3])
        # Resting on the target and on nothing else: not on the table, and not in the hand.
        if touching != {target.id} or speed > RESTING_SPEED or target.xmat[8] < UPRIGHT:
            return False
        offset = np.linalg.norm((item.xipos - target.xpos)[:2])
        height, (diameter, _, top) = item.xipos[2] - target.xpos[2], self._props[1].size
        if self._task == "bowl":
            return bool(offset < diameter / 2 - 0.015 and height < top)
        return bool(offset <= STACK_OFFSET and height > top and item.xmat[8] >= UPRIGHT)

    def _root(self, body: str) -> int:
        return int(self._model.body(body).rootid[0])

    def _touching(self, body: str) -> set[int]:
        """The root bodies in contact with any part of ``body``."""
        pairs = self._model.body_rootid[self._model.geom_bodyid[self._data.contact.geom]]
        own = self._root(body)
        return set(pairs[(pairs == own).any(axis=1)].ravel().tolist()) - {own}
