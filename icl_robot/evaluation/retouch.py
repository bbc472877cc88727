"""Moving one object within a real RGB-D frame."""

from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from icl_robot.context.observation import CameraFrame
from icl_robot.geometry.poses import Array, invert, transform_points


def frame_points(frame: CameraFrame, depth: Array | None = None) -> Array:
    """(H, W, 3) in the base frame; NaN where there is no depth."""
    assert frame.base_from_camera is not None
    depth = frame.depth if depth is None else depth
    rows, columns = np.indices(depth.shape)
    rays = np.dstack([columns, rows, np.ones(depth.shape)]) @ np.linalg.inv(frame.intrinsics).T
    local = rays * np.where(depth > 0.0, depth, np.nan)[..., None]
    return transform_points(frame.base_from_camera, local)


def move_alone(frame: CameraFrame, mask: Array, motion: Array) -> tuple[CameraFrame, float]:
    """The frame with the ``mask`` pixels' points moved, and their area there as a share of before.

    What was behind them is unknown: it gets no depth, and the colours around it.
    """
    assert frame.base_from_camera is not None
    # Pixels of the object that lack depth travel with their neighbours, and still lack it.
    dense = ndimage.binary_opening(ndimage.binary_closing(mask, iterations=2), iterations=3)
    hull = cv2.convexHull(np.argwhere(dense if dense.any() else mask)[:, ::-1].astype(np.int32))
    within = cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), hull, 1) > 0
    solid = mask | within & ~ndimage.binary_dilation((frame.depth > 0.0) & ~mask)
    nearest = ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True)
    guessed = ndimage.gaussian_filter(frame.depth[tuple(nearest)], 4.0)
    points = frame_points(frame, np.where(mask, frame.depth, guessed))[solid]
    local = transform_points(invert(frame.base_from_camera) @ motion, points)
    pixels = local @ frame.intrinsics[1::-1].T / local[:, 2:]

    vacated = ndimage.binary_dilation(solid, iterations=2)
    rgb = cv2.inpaint(
        np.ascontiguousarray(frame.rgb), vacated.astype(np.uint8), 3, cv2.INPAINT_TELEA
    )
    depth = np.where(vacated, np.float32(0.0), frame.depth)
    front = ndimage.minimum_filter(np.where(depth > 0.0, depth, np.inf), 3)
    colours, measured = frame.rgb[solid], mask[solid]
    order, covered = np.argsort(-local[:, 2]), np.zeros_like(mask)
    # Each point covers the pixels around it, the nearest last, so that no cracks open.
    for offset in ((0.0, 0.0), (0.0, 1.0), (1.0, 0.0), (1.0, 1.0), (0.5, 0.5)):
        cells = np.floor(pixels + offset).astype(int)
        shown = ((cells >= 0) & (cells < depth.shape)).all(axis=1)
        shown[shown] = local[shown, 2] < front[tuple(cells[shown].T)]
        drawn = order[shown[order]]
        rgb[tuple(cells[drawn].T)] = colours[drawn]
        covered[tuple(cells[drawn].T)] = True
        depth[tuple(cells[drawn].T)] = local[drawn, 2] * measured[drawn]
    return replace(frame, rgb=rgb, depth=depth), float(covered.sum() / solid.sum())
