"""Finding an anchor anywhere in a scene."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from icl_robot.context.anchor import Anchor
from icl_robot.geometry.clouds import thin
from icl_robot.geometry.poses import Array, planar_pose, transform_points, yaw_of
from icl_robot.geometry.rigid import turn_about
from icl_robot.perception.alignment import align, judge
from icl_robot.perception.scene import Scene
from icl_robot.perception.view import View

WEAKEST_SCORE = 0.3
AMBIGUOUS_RATIO = 0.92
_CANDIDATES = 4
_SAMPLE = 120
_COARSE = (0.015, 0.012, 0.009, 0.006, 0.005)
_FINE = (0.006,) * 3 + (0.004,) * 5
_SAME_TURN = 0.25
_SAME_PLACE = 0.018
_YAWS = np.linspace(-np.pi, np.pi, 24, endpoint=False)


class NotFound(Exception):
    """The anchor is missing, or fits in two places. The message says which."""


@dataclass(frozen=True, eq=False)
class Match:
    now_from_demo: Array
    score: float


def find(anchor: Anchor, scene: Scene) -> list[Match]:
    """Ways in which the anchor fits its one place, best first. A symmetric thing has several."""
    matches = rank(anchor, scene)
    if not matches:
        raise NotFound("nothing in view looks like it")
    best = matches[0]
    if best.score < WEAKEST_SCORE:
        raise NotFound(f"the best match scores {best.score:.2f}, and {WEAKEST_SCORE} is needed")
    # A round thing that was seen from one side turns about its site rather than its centre.
    marks = np.array([anchor.centre, anchor.site])
    marks = transform_points(np.array([match.now_from_demo for match in matches]), marks)
    apart = np.linalg.norm(marks - marks[0], axis=2).min(axis=1)
    elsewhere = apart > max(1.4 * anchor.radius, 0.03)
    for match, distance in zip(matches, apart * elsewhere, strict=True):
        if distance and match.score > AMBIGUOUS_RATIO * best.score:
            raise NotFound(f"two things {distance * 100:.0f} cm apart match it equally well")
    return [match for match, other in zip(matches, elsewhere, strict=True) if not other]


def rank(anchor: Anchor, scene: Scene) -> list[Match]:
    """Every fit at every likely place, best first."""
    matches: list[Match] = []
    for whole in scene.views:
        for place in _likely_places(anchor, whole):
            view = View.around(whole.frame, whole.capsules, place)
            if view is not None and view.usable.any():
                matches += _fits(anchor, view, place)
    return sorted(matches, key=lambda match: -match.score)


def _likely_places(anchor: Anchor, view: View) -> list[Array]:
    """Peaks of likeness in descriptor and colour. Small things get only a patch or two here."""
    if not view.usable.any():
        return []
    sure = np.flatnonzero(anchor.weights > 0.4 * anchor.weights.max())[:48]
    features = view.features / np.linalg.norm(view.features, axis=2, keepdims=True)
    similarity = (features @ anchor.descriptors[sure].T).max(axis=2)
    likeness = cv2.resize(similarity, view.depth.shape[::-1], interpolation=cv2.INTER_CUBIC)
    tint = cdist(view.colours[view.usable], anchor.colours[sure], "sqeuclidean")
    heat = np.zeros(view.depth.shape, dtype=np.float32)
    colour = np.exp(-0.5 * np.partition(tint, len(sure) // 8, axis=1)[:, len(sure) // 8])
    heat[view.usable] = np.maximum(likeness[view.usable], 0.0) * (0.4 + 0.6 * colour)
    heat = cv2.GaussianBlur(heat, (0, 0), 1.2)[view.usable]

    points, floor = view.points[view.usable], 0.6 * heat.max()
    places: list[Array] = []
    while len(places) < _CANDIDATES and heat.max() > floor:
        place = points[heat.argmax()]
        covered = np.linalg.norm(points - place, axis=1) < 0.06
        warm = covered & (heat > 0.8 * heat.max())
        places.append(points[warm].mean(axis=0))
        heat[covered | (np.linalg.norm(points - places[-1], axis=1) < 0.07)] = 0.0
    return places


def _fits(anchor: Anchor, view: View, place: Array) -> list[Match]:
    """Tries every turn at one place, with descriptors from a close crop."""
    surface = view.surface
    similarity = anchor.descriptors @ view.descriptors_at(surface.cells).T
    lookalikes = _lookalikes(anchor, view, place, similarity)
    motions = _vote(anchor, lookalikes)
    motions = align(anchor, view, motions, _COARSE, _SAMPLE, lookalikes)
    likeness = np.clip((similarity - 0.2) / 0.55, 0.0, 1.0)
    matches = _merged(anchor, motions, _scores(anchor, view, motions, likeness))
    if matches[0].score < 0.5 * WEAKEST_SCORE:
        return matches[:1]
    motions = np.array([m.now_from_demo for m in matches if m.score >= 0.6 * matches[0].score])
    motions = align(anchor, view, motions, _FINE, None, lookalikes)
    return _merged(anchor, motions, _scores(anchor, view, motions, likeness))


def _scores(anchor: Anchor, view: View, motions: Array, likeness: Array) -> Array:
    """A thing is a little likelier to stand at its old height than at another."""
    risen = np.abs(motions[:, 2, 3]) > 0.02
    return judge(anchor, view, motions, likeness).score * np.where(risen, 0.88, 1.0)


def _lookalikes(anchor: Anchor, view: View, place: Array, similarity: Array) -> Array:
    """For each anchor point, the surface point near ``place`` that is most like it."""
    surface = view.surface
    spaced = thin(surface.points, 0.004)
    distance = np.linalg.norm(surface.points[spaced] - place, axis=1)
    affinity = similarity[:, spaced] - np.maximum(distance - anchor.radius - 0.03, 0.0) * 3.0
    tint = cdist(anchor.colours, surface.colours[spaced], "sqeuclidean")
    affinity += 0.1 * np.exp(-0.5 * tint)
    affinity -= 0.05 * np.abs(anchor.normals[:, 2:] - surface.normals[spaced, 2])
    return np.asarray(surface.points[spaced[affinity.argmax(axis=1)]])


def _vote(anchor: Anchor, lookalikes: Array) -> Array:
    """For each turn, the shift on which most descriptor matches agree."""
    motions = planar_pose(_YAWS)
    shifts = lookalikes[:_SAMPLE] - transform_points(motions, anchor.points[:_SAMPLE])
    for motion, votes in zip(motions, shifts, strict=True):
        agreement = np.exp(-0.5 * cdist(votes, votes, "sqeuclidean") / 0.015**2)
        agreement *= anchor.weights[:_SAMPLE]
        backers = agreement[agreement.sum(axis=1).argmax()]
        motion[:3, 3] = backers @ votes / backers.sum()
    return motions


def _merged(anchor: Anchor, motions: Array, scores: Array) -> list[Match]:
    """Fits that differ by no more than noise does become one, their weighted mean. Best first."""
    centres, yaws = transform_points(motions, anchor.centre[None])[:, 0], yaw_of(motions)
    left, matches = np.ones(len(scores), dtype=bool), []
    for index in np.argsort(-scores):
        if left[index]:
            turns = (yaws - yaws[index] + np.pi) % (2.0 * np.pi) - np.pi
            apart = np.linalg.norm(centres - centres[index], axis=1)
            same = left & (np.abs(turns) < _SAME_TURN) & (apart < _SAME_PLACE)
            left &= ~same
            weights = np.exp((scores[same] - scores[index]) / 0.05)
            yaw = yaws[index] + np.average(turns[same], weights=weights)
            shift = np.average(centres[same], axis=0, weights=weights) - anchor.centre
            matches.append(Match(turn_about(anchor.centre, yaw, shift), float(scores[index])))
    return matches
