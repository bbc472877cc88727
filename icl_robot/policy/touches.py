"""Finding where empty fingers press or push something."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from icl_robot.geometry.clouds import height_above
from icl_robot.geometry.poses import Array, transform_points
from icl_robot.perception.scene import Scene

CONTACT = 0.012
_FINGERTIP = np.array([[0.0, 0.0, 0.008]])
_ABOVE_SUPPORT = 0.008
_APART = 0.03


@dataclass(frozen=True)
class Touch:
    """The samples at which contact begins, goes deepest, and ends."""

    first: int
    deepest: int
    last: int


def clearances(base_from_tcp: Array, scene: Scene) -> Array:
    """For each pose, how far the fingertips are from anything but the table."""
    tips = transform_points(base_from_tcp, _FINGERTIP)[:, 0]
    cloud, level = scene.cloud, scene.support_under(tips[tips[:, 2].argmin()])
    if level is not None:
        cloud = cloud[height_above(cloud, level) > _ABOVE_SUPPORT]
    # The third nearest point, because depth cameras leave stray ones in the air.
    return cKDTree(cloud).query(tips, k=[3], distance_upper_bound=0.1)[0][:, 0]


def find_touches(positions: Array, touching: Array) -> list[Touch]:
    touches: list[Touch] = []
    for first in np.flatnonzero(touching):
        if touches and first <= touches[-1].last:
            continue
        last = _end_of_push(positions, int(first), _end_of_contact(positions, touching, int(first)))
        away = np.linalg.norm(positions[:first] - positions[first], axis=1) > 0.02
        before = np.flatnonzero(away)[-1] if away.any() else 0
        depth = positions[first : last + 1] @ (positions[first] - positions[before])
        touches.append(Touch(int(first), int(first + depth.argmax()), last))
    return touches


def _end_of_contact(positions: Array, touching: Array, last: int) -> int:
    for sample in range(last, len(positions)):
        if touching[sample]:
            last = sample
        elif np.linalg.norm(positions[sample] - positions[last]) > _APART:
            break
    return last


def _end_of_push(positions: Array, first: int, last: int) -> int:
    """A pushed thing leaves the place where it was seen; the fingers go on, low and forwards."""
    offsets = positions[last:] - positions[first]
    travel = np.linalg.norm(offsets, axis=1)
    if travel[0] < CONTACT:
        return last
    over = (offsets[:, 2] > 0.01) | (travel < np.maximum.accumulate(travel) - 0.003)
    return last + (max(int(over.argmax()) - 1, 0) if over.any() else len(over) - 1)
