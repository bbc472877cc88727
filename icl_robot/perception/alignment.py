"""Laying an anchor on what a camera sees, and judging how well it lies there.

A motion is a 4x4 ``now_from_demo``: a turn about z and a shift. Functions take K at once.
"""

from dataclasses import dataclass

import numpy as np

from icl_robot.context.anchor import Anchor
from icl_robot.geometry.poses import Array, transform_points
from icl_robot.geometry.rigid import upright_step
from icl_robot.perception.view import COLOUR_METRES, View

_DEPTH_TOLERANCE = 0.01
_HIDDEN_COST = 0.25
_SLIDING_WEIGHT = 0.05
_LOOKALIKE_WEIGHT = 0.25
_LOOKALIKE_SCALE = 0.018
_LEVEL_WEIGHT = 0.15
_LEVEL_SCALE = 0.02


@dataclass(frozen=True)
class Fit:
    """Shares (K,) of the anchor's weight.

    Attributes:
        score: What is confirmed, of what should be visible; less what sticks out beyond it.
        visible: What faces the camera, has depth, and is not behind something else.
        vacated: What lies where the camera sees empty space.
        support: (K, N) how well each point is confirmed.
    """

    score: Array
    visible: Array
    vacated: Array
    support: Array


def align(
    anchor: Anchor,
    view: View,
    motions: Array,
    scales: tuple[float, ...],
    count: int | None = None,
    lookalikes: Array | None = None,
) -> Array:
    """Pulls the anchor's first ``count`` points onto the surface, one step for each error scale.

    Pairs agree in colour too, and count mostly along the normal, because two views sample a face
    at different places. Points that the camera cannot see do not pull. What shape leaves open,
    such as sliding along a face, is settled by ``lookalikes``: (N, 3) places that the points'
    descriptors match. Things tend to stay at their height, which pulls a little too.
    """
    surface = view.surface
    colours, weights = anchor.colours[:count], anchor.weights[:count]
    for scale in scales:
        points = transform_points(motions, anchor.points[:count])
        nearest, found = surface.nearest(points, colours, 3.0 * scale + COLOUR_METRES)
        target, normals = surface.points[nearest], surface.normals[nearest]
        error = np.sum((target - points) ** 2, axis=-1) / scale**2
        tint = np.sum((surface.colours[nearest] - colours) ** 2, axis=-1)
        seen = _facing(anchor.normals[:count], points, motions, view)
        seen &= view.gaps(points) > -_DEPTH_TOLERANCE - scale
        pull = weights * found * np.where(seen, 1.0, 0.05) / (1.0 + error) / (1.0 + tint)
        information = normals[..., :, None] * normals[..., None, :] + _SLIDING_WEIGHT * np.eye(3)
        pulls = [(target, pull[..., None, None] * information)]
        weak = weights * seen
        risen = points[..., 2] - anchor.points[:count, 2]
        level = _LEVEL_WEIGHT * weak / (1.0 + (risen / _LEVEL_SCALE) ** 2) ** 2
        pulls.append((anchor.points[:count], level[..., None, None] * np.diag([0.0, 0.0, 1.0])))
        if lookalikes is not None:
            miss = np.sum((lookalikes[:count] - points) ** 2, axis=-1) / _LOOKALIKE_SCALE**2
            alike = _LOOKALIKE_WEIGHT * weak / (1.0 + miss) ** 2
            pulls.append((lookalikes[:count], alike[..., None, None] * np.eye(3)))
        motions = upright_step(points, pulls) @ motions
    return motions


def judge(anchor: Anchor, view: View, motions: Array, likeness: Array | None = None) -> Fit:
    """``likeness`` (N, S), 0 to 1, rates each anchor point's descriptor on each surface point."""
    surface = view.surface
    points = transform_points(motions, anchor.points)
    nearest, found = surface.nearest(points, anchor.colours, 0.02)
    distance = np.linalg.norm(surface.points[nearest] - points, axis=-1)
    tint = np.sum((surface.colours[nearest] - anchor.colours) ** 2, axis=-1)
    support = found * np.exp(-0.5 * (distance / 0.0055) ** 2 - 0.5 * tint)
    if likeness is not None:
        support = support * likeness[np.arange(len(anchor.points)), nearest]

    gaps = view.gaps(points)
    vacated = (gaps > _DEPTH_TOLERANCE) & (~found | (distance > 0.006))
    facing = _facing(anchor.normals, points, motions, view)
    visible = vacated | (facing & (gaps > -_DEPTH_TOLERANCE))
    weights = anchor.weights / anchor.weights.sum()
    share = visible @ weights
    score = (support * visible) @ weights / (share + _HIDDEN_COST * (1.0 - share))
    if len(anchor.halo):
        halo = transform_points(motions, anchor.halo)
        overgrown = surface.nearest(halo, anchor.halo_colours, 0.006)[1]
        score = score * (1.0 - overgrown.sum(axis=1) / max(len(anchor.halo), 40))
    return Fit(score, share, vacated @ weights, support)


def _facing(normals: Array, points: Array, motions: Array, view: View) -> Array:
    turned = normals @ motions[:, :3, :3].swapaxes(1, 2)
    towards = view.eye - points
    cosine = np.sum(turned * towards, axis=-1) / np.linalg.norm(towards, axis=-1)
    return (cosine > 0.1) | ~normals.any(axis=1)
