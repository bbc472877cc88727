"""Cheap checks on an anchor whose place is already known. None of them runs the network."""

import numpy as np

from icl_robot.context.anchor import Anchor
from icl_robot.geometry.poses import Array, transform_points
from icl_robot.perception.alignment import align, judge
from icl_robot.perception.scene import Scene

_MOVED = 0.15
_SCALES = (0.01, 0.008, 0.006, 0.004, 0.004, 0.004)


def has_moved(anchor: Anchor, now_from_demo: Array, found_in: Scene, scene: Scene) -> bool:
    """Whether a camera sees through much more of the anchor than when it was found.

    Being hidden is not moving.
    """
    vacated = _vacated(anchor, now_from_demo, scene)
    return vacated > _MOVED and vacated > _MOVED + _vacated(anchor, now_from_demo, found_in)


def track(anchor: Anchor, scene: Scene, now_from_demo: Array) -> Array | None:
    """The anchor's motion, within two centimetres or so of the one given; None if not sure."""
    best, best_score = None, 0.6
    for view in scene.views_around(transform_points(now_from_demo, anchor.centre)):
        motions = align(anchor, view, now_from_demo[None], _SCALES)
        fit = judge(anchor, view, motions)
        if fit.visible[0] > 0.4 and fit.score[0] > best_score:
            best, best_score = motions[0], fit.score[0]
    return best


def _vacated(anchor: Anchor, now_from_demo: Array, scene: Scene) -> float:
    points, most = transform_points(now_from_demo, anchor.body), 0.0
    for view in scene.views_around(points.mean(axis=0)):
        if np.mean(view.gaps(points) > 0.01) > _MOVED / 2.0:  # spares the neighbour search
            most = max(most, float(judge(anchor, view, now_from_demo[None]).vacated[0]))
    return most
