"""Point clouds: thinning them, and finding their parts near capsules and planes."""

import numpy as np

from icl_robot.geometry.poses import Array


def thin(points: Array, spacing: float) -> Array:
    """Indices of one point (N, 3) in each occupied cube of side ``spacing``."""
    cells = np.floor(points / spacing).astype(np.int64)
    return np.unique(cells @ np.array([1 << 42, 1 << 21, 1]), return_index=True)[1]


def distance_to_segment(points: Array, start: Array, end: Array) -> Array:
    axis, offsets = end - start, points - start
    along = np.clip(offsets @ axis / max(float(axis @ axis), 1e-12), 0.0, 1.0)
    offsets = offsets - along[..., None] * axis
    return np.sqrt(np.einsum("...i,...i", offsets, offsets))


def inside_capsules(points: Array, capsules: Array, margin: float = 0.0) -> Array:
    """Which points (N, 3) lie within ``margin`` of a capsule (K, 7): two ends and a radius."""
    inside = np.zeros(len(points), dtype=bool)
    x, y, z = np.ascontiguousarray(points.T)
    for capsule in capsules:
        start, end, reach = capsule[:3], capsule[3:6], capsule[6] + margin
        low, high = np.minimum(start, end) - reach, np.maximum(start, end) + reach
        near = np.flatnonzero(
            (z >= low[2]) & (z <= high[2]) & (x >= low[0]) & (x <= high[0])
            & (y >= low[1]) & (y <= high[1])
        )  # fmt: skip
        if len(near):
            inside[near] |= distance_to_segment(points[near], start, end) <= reach
    return inside


def height_above(points: Array, level: Array) -> Array:
    """Heights over the plane z = a x + b y + c, given as ``level`` = (a, b, c)."""
    return points[..., 2] - points[..., :2] @ level[:2] - level[2]


def fit_level(points: Array, height: float) -> Array:
    """The nearly horizontal plane (a, b, c) through those points that lie about ``height``."""
    level = np.array([0.0, 0.0, height])
    for tolerance in (0.012, 0.008, 0.005):
        near = points[np.abs(height_above(points, level)) < tolerance]
        if len(near) < 3:
            break
        level = np.linalg.lstsq(np.c_[near[:, :2], np.ones(len(near))], near[:, 2], rcond=None)[0]
    return level
