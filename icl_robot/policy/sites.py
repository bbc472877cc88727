"""Which thing a demo works on at a given moment, and the best frame to cut its anchor from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from icl_robot.context.anchor import Anchor
from icl_robot.context.observation import Observation
from icl_robot.geometry.clouds import thin
from icl_robot.geometry.poses import Array, invert, transform_points
from icl_robot.perception.alignment import judge
from icl_robot.perception.anchors import MIN_POINTS, cut_anchor, things_in
from icl_robot.perception.scene import Scene
from icl_robot.perception.view import View

_FRAMES_TRIED = 4
_GOOD_ENOUGH = 0.6
_SEED_BAND = 0.01
_SURROUNDINGS = 0.05
_FEWEST_SEEDS = 4

Distance = Callable[[Array], Array]
"""How far points (..., 3) are from the place where the work is done."""


@dataclass(frozen=True, eq=False)
class _Sighting:
    sample: int
    view: View
    things: Array
    seeds: Array
    gap: float
    coverage: int


class Footage:
    """A demo's frames. Only a few are ever read, however long it is."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        self.observations = observations
        self._filmed = np.flatnonzero([len(seen.frames) > 0 for seen in observations])
        self._scenes: dict[int, Scene] = {}

    def filmed_near(self, sample: int) -> int:
        return int(self._filmed[np.abs(self._filmed - sample).argmin()])

    def scene(self, sample: int) -> Scene:
        sample = self.filmed_near(sample)
        if sample not in self._scenes:
            self._scenes[sample] = Scene(self.observations[sample])
        return self._scenes[sample]

    def anchor_at(
        self,
        site: Array,
        distance: Distance,
        reach: float,
        between: tuple[int, int],
        carried: Anchor | None = None,
        carried_radius: float = 0.0,
    ) -> tuple[Anchor, int] | None:
        """The thing nearest to ``site`` and within ``reach``, and the sample it was cut from.

        The demo's first frame is preferred, since a run begins by looking from there too.
        The frames ``between`` two samples serve where they show much more.
        """
        later = np.linspace(*between, _FRAMES_TRIED, endpoint=False)
        sightings = []
        for sample in sorted({self.filmed_near(int(wanted)) for wanted in (0, *later)}):
            scene = self.scene(sample)
            level = self.scene(0).support_under(site)
            if level is None:
                level = scene.support_under(site)
            for view in scene.views_around(site):
                distances = distance(view.points)
                things = things_in(view, level, distances < _SEED_BAND)
                if carried is not None:
                    things = things & ~_near(view, carried.body)
                if sample > between[0] and carried_radius:
                    tool = scene.observation.base_from_tcp
                    assert tool is not None
                    things = things & ~_near(view, tool[None, :3, 3], carried_radius)
                gap = _gap(distances, things)
                if gap <= reach:
                    seeds = things & (distances <= (gap + _SEED_BAND if gap else 0.0))
                    around = view.points[things & (distances < gap + _SURROUNDINGS)]
                    coverage = len(thin(around, 0.005))
                    sightings.append(_Sighting(sample, view, things, seeds, gap, coverage))
        if not sightings:
            return None
        closest = min(sighting.gap for sighting in sightings)
        sightings = [seen for seen in sightings if seen.gap <= closest + 2.0 * _SEED_BAND]
        enough = _GOOD_ENOUGH * max(seen.coverage for seen in sightings)
        sightings.sort(key=lambda seen: (seen.coverage < enough, seen.sample, -seen.coverage))
        for seen in sightings:
            if anchor := cut_anchor(seen.view, seen.things, seen.seeds):
                return anchor, seen.sample
        return None

    def without_bystanders(self, anchor: Anchor, sample: int) -> Anchor:
        """What is still in place after the thing has been carried off was never part of it."""
        for view in self.scene(sample).views_around(anchor.centre):
            fit = judge(anchor, view, np.eye(4)[None])
            if np.mean(view.gaps(anchor.body) > 0.01) > 0.2:
                stayed = (fit.support[0] > 0.6) & (np.abs(view.gaps(anchor.points)) < 0.004)
                if np.count_nonzero(~stayed) >= MIN_POINTS:
                    anchor = anchor.only(~stayed)
        return anchor


def between_fingers(base_from_tcp: Array, width: float) -> Distance:
    half = np.array([0.01, max(width / 2.0, 0.006), 0.02])
    return _to_box(base_from_tcp, np.array([0.0, 0.0, -0.012]), half)


def at_fingertips(base_from_tcp: Array) -> Distance:
    return _to_box(base_from_tcp, np.array([0.0, 0.0, 0.005]), np.full(3, 0.008))


def beneath(underside: Array) -> Distance:
    """The space under a thing that is let go, which it stands on or falls through."""
    half = np.array([0.012, 0.012, 0.03])
    return _to_box(np.eye(4), underside - (0.0, 0.0, 0.02), half)


def _to_box(base_from_box: Array, centre: Array, half: Array) -> Distance:
    box_from_base = invert(base_from_box)

    def distance(points: Array) -> Array:
        outside = np.abs(transform_points(box_from_base, points) - centre) - half
        return np.linalg.norm(np.maximum(outside, 0.0), axis=-1)

    return distance


def _gap(distances: Array, things: Array) -> float:
    """The distance to the nearest thing, which a stray pixel or two is not."""
    if things.sum() < _FEWEST_SEEDS:
        return np.inf
    return float(np.partition(distances[things], _FEWEST_SEEDS - 1)[_FEWEST_SEEDS - 1])


def _near(view: View, points: Array, radius: float = 0.007) -> Array:
    return np.isfinite(cKDTree(points).query(view.points, distance_upper_bound=radius)[0])
