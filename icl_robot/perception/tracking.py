"""Cheap checks on an anchor whose place is already known. None of them runs the network."""

import numpy as np

from icl_robot.context.anchor import Anchor
from icl_robot.geometry.poses import Array, transform_points
from icl_robot.perception.alignment import align, judge
from icl_robot.perception.scene import Scene

_SCALES = (0.01, 0.008, 0.006, 0.004, 0.004, 0.004)


def has_moved(anchor: Anchor, scene: Scene, now_from_demo: Array) -> bool:
    """Whether a camera sees through a good part of the anchor. Being hidden is not moving."""
    for view in scene.views_around(transform_points(now_from_demo, anchor.centre)):
        points = transform_points(now_from_demo, anchor.body)
        if np.mean(view.gaps(points) > 0.01) > 0.15:
            fit = judge(anchor, view, now_from_demo[None])
            if fit.vacated[0] > 0.15 and fit.score[0] < 0.5:
                return True
    return False


def track(anchor: Anchor, scene: Scene, now_from_demo: Array) -> Array | None:
    """The anchor's motion, within two centimetres or so of the one given; None if not sure."""
    best, best_score = None, 0.6
    for view in scene.views_around(transform_points(now_from_demo, anchor.centre)):
        motions = align(anchor, view, now_from_demo[None], _SCALES)
        fit = judge(anchor, view, motions)
        if fit.visible[0] > 0.4 and fit.score[0] > best_score:
            best, best_score = motions[0], fit.score[0]
    return best
