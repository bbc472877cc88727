"""Getting the hand, and what it holds, from one place to another without touching anything."""

import numpy as np
from scipy import ndimage

from icl_robot.geometry.poses import Array
from icl_robot.policy.leg import lengths_along, poses_at
from icl_robot.policy.obstacles import Corridor, Hand

_CHECK_SPACING = 0.008
_RAMP = 15  # poses over which a rise is spread
_LIFTING = 0.02  # this near to either end, a load may brush its neighbours
_PALM_ALLOWANCE = 0.012


class Passage:
    """One move. ``hands`` has each opening on the way, and ``load`` is (M, 4) spheres."""

    def __init__(self, cloud: Array, hands: list[Hand], load: Array) -> None:
        self._cloud, self._palm, self._load = cloud, hands[0].palm, load
        self._hand = np.unique(np.vstack([hand.spheres for hand in hands]), axis=0)

    def cleared(self, poses: Array, as_shown: bool = False) -> tuple[Array, Array | None]:
        """The poses, raised between their ends, and what they still run into or None.

        A way ``as_shown`` is left alone unless the hand is blocked: its load may be a tool at work.
        """
        spheres = np.vstack([self._hand, self._load])
        # Only a hand that comes from above is safer higher up; in a shelf it is not.
        from_above = poses[:, 2, 2].max() < -0.7 and not as_shown
        corridor = Corridor(self._cloud, poses, spheres)
        raised = poses.copy()
        if from_above:
            raised[:, 2, 3] = np.maximum(poses[:, 2, 3], poses[[0, -1], 2, 3].min())
        lifts = ndimage.maximum_filter1d(corridor.lifts(raised, spheres), _RAMP)
        raised[1:-1, 2, 3] += ndimage.uniform_filter1d(lifts, _RAMP)[1:-1]
        options = [raised, poses] if from_above else [poses, raised]
        hits = []
        for option in options:
            hits.append(self._hit(corridor, option, not (as_shown and option is poses)))
            if hits[-1] is None:
                return option, None
        return options[0], hits[0]

    def at_palm(self, poses: Array) -> Array | None:
        """What the palm runs into near a step, where the fingers and the load may touch."""
        if not (len(self._palm) and len(poses)):
            return None
        corridor = Corridor(self._cloud, poses, self._palm)
        return corridor.first_hit(_evenly(poses), self._palm, _PALM_ALLOWANCE)

    def _hit(self, corridor: Corridor, poses: Array, with_load: bool) -> Array | None:
        poses = _evenly(poses)
        # The hand is at the start already, whatever it touches there.
        away = np.linalg.norm(poses[:, :3, 3] - poses[0, :3, 3], axis=1) > _LIFTING
        hit = corridor.first_hit(poses[away], self._hand)
        if hit is not None or not with_load:
            return hit
        aside = np.linalg.norm(poses[:, None, :2, 3] - poses[[0, -1], :2, 3], axis=2).min(axis=1)
        return corridor.first_hit(poses[aside > _LIFTING], self._load, 0.0)


def _evenly(poses: Array) -> Array:
    along = lengths_along(poses)
    return poses_at(np.linspace(0.0, along[-1], int(along[-1] / _CHECK_SPACING) + 2), along, poses)
