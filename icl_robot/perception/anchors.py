"""Cutting an anchor out of a demo's frame, with no mask and no gap between objects."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from icl_robot.context.anchor import Anchor
from icl_robot.geometry.clouds import height_above, thin
from icl_robot.geometry.poses import Array
from icl_robot.perception.view import View

MIN_POINTS = 12
_ON_SUPPORT = 0.006
_FLAT = 0.01
_MAX_POINTS = 400
_REACH = 0.11
_LIGHTEST = 0.08


def things_in(view: View, level: Array | None, at_site: Array) -> Array:
    """The cells that are not the table. Flat things count where nothing tall is ``at_site``."""
    if level is None:
        return view.usable
    heights = np.where(view.usable, height_above(view.points, level), 0.0)
    tall = heights > _FLAT
    # Noise lifts patches of a flat thing a little, so low cells count only beside higher ones.
    things = (heights > _ON_SUPPORT) & ndimage.binary_dilation(tall, iterations=2)
    if np.count_nonzero(tall & at_site) >= MIN_POINTS:
        return np.asarray(things)
    return np.asarray(things | _marks_on_support(view, level))


def _marks_on_support(view: View, level: Array) -> Array:
    """Cells of flat things, such as a coaster: level with the table, but of another colour."""
    flat = view.usable & (np.abs(height_above(view.points, level)) <= _FLAT)
    rim = flat.copy()
    rim[6:-6, 6:-6] = False
    if not rim.any():
        return rim
    palette = view.colours[rim][:: max(1, int(rim.sum()) // 100)]
    differences = np.linalg.norm(view.colours[:, :, None] - palette, axis=-1)
    return ndimage.binary_opening(flat & (np.quantile(differences, 0.1, axis=-1) > 1.2), None, 2)


def cut_anchor(view: View, things: Array, seeds: Array) -> Anchor | None:
    """The thing that the ``seeds`` cells lie on, grown over the ``things`` cells."""
    site = view.points[seeds].mean(axis=0)
    things = things & (np.linalg.norm(view.points - site, axis=2) < _REACH) | seeds
    membership = _membership(view, things, seeds)
    cells = np.argwhere(membership > _LIGHTEST)
    if len(cells) < MIN_POINTS:
        return None
    cells = cells[thin(view.points[tuple(cells.T)], 0.003)]
    random = np.random.default_rng(0)
    # Sure points come first, and are the ones kept.
    order = np.argsort(random.exponential(size=len(cells)) / membership[tuple(cells.T)] ** 0.5)
    cells = cells[order[:_MAX_POINTS]]
    chosen = tuple(cells.T)
    halo, halo_colours = _halo(view, membership > 0.4)
    kept = random.permutation(len(halo))[:80]
    return Anchor(
        points=view.points[chosen],
        normals=view.normals[chosen],
        colours=view.colours[chosen],
        descriptors=view.descriptors_at(cells),
        weights=membership[chosen],
        halo=halo[kept],
        halo_colours=halo_colours[kept],
        site=site,
    )


def _membership(view: View, things: Array, seeds: Array) -> Array:
    """For each cell, 1 at the seeds, falling with each border that must be crossed to reach it."""
    cells = np.argwhere(things)
    number = np.full(np.add(things.shape, 6), -1)
    number[3:-3, 3:-3][things] = np.arange(len(cells))
    points, normals, colours = view.points[things], view.normals[things], view.colours[things]
    features = view.descriptors_at(cells)
    seeded = seeds[things]
    seed_features = features[seeded][:: max(1, int(seeded.sum()) // 50)]
    strangeness = 1.0 - (features @ seed_features.T).max(axis=1)
    seed_hues = colours[seeded][:: max(1, int(seeded.sum()) // 50), :3]
    other_hue = np.quantile(cdist(colours[:, :3], seed_hues), 0.1, axis=1)

    strides = [_usual_stride(view.points, axis) for axis in (0, 1)]
    starts, ends, costs = [], [], []
    for offset in ((0, 1), (1, 0), (0, 3), (3, 0)):  # The long ones step over holes in the depth.
        neighbour = number[tuple((cells + 3 + offset).T)]
        start, end = np.flatnonzero(neighbour >= 0), neighbour[neighbour >= 0]
        step = points[end] - points[start]
        length = np.linalg.norm(step, axis=1)
        crease = np.einsum("ni,ni->n", normals[start] - normals[end], step) / (length + 1e-9)
        tint = np.linalg.norm(colours[end] - colours[start], axis=1)
        span = max(offset)
        # A face that is seen at a grazing angle has long steps too, but one after another.
        usual = span * strides[offset[0] == 0][things][start]
        cost = (
            length / 0.2
            + np.maximum(length - 0.004 - usual, 0.0) / 0.015
            + 0.55 * np.maximum(crease - 0.15 * span, 0.0)
            + 0.2 * np.maximum(tint - 0.2, 0.0) * (1.0 if span == 1 else 1.3)
        )
        starts.append(start), ends.append(end), costs.append(cost)  # type: ignore[func-returns-value]
    graph = sparse.csr_matrix(
        (np.concatenate(costs), (np.concatenate(starts), np.concatenate(ends))), (len(cells),) * 2
    )
    crossing = dijkstra(graph, directed=False, indices=np.flatnonzero(seeded), min_only=True)
    membership = np.zeros(things.shape)
    membership[things] = np.exp(-((crossing / 1.2) ** 2) - (strangeness / 0.42) ** 4)
    # A part in another colour may as well be a neighbour that touches it.
    membership[things] *= 0.35 + 0.65 * np.exp(-((other_hue / 1.3) ** 4))
    return membership


def _usual_stride(points: Array, axis: int) -> Array:
    """The typical distance between neighbouring cells along an image axis."""
    lengths = np.linalg.norm(np.roll(points, -1, axis) - points, axis=2)
    return np.clip(
        1.3 * ndimage.median_filter(lengths, (7, 1) if axis == 0 else (1, 7)), 0.003, 0.014
    )


def _halo(view: View, body: Array) -> tuple[Array, Array]:
    """Points beside the body's outline that the camera saw through, and the outline's colour."""
    inner = ndimage.binary_erosion(body)
    source = inner if inner.any() else body
    rows, columns = ndimage.distance_transform_edt(
        ~source, return_distances=False, return_indices=True
    )
    depth = view.depth[rows, columns]
    points = view.eye + view.rays * depth[..., None]
    offset = np.linalg.norm(points - view.points[rows, columns], axis=2)
    empty = (offset > 0.010) & (offset < 0.016) & (view.depth > depth + 0.015)
    return points[empty], view.colours[rows, columns][empty]
