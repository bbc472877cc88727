"""Corners that move in the image, followed from frame to frame and lifted to 3D."""

import cv2
import numpy as np

from icl_robot.geometry.poses import Array
from icl_robot.probe.footage import Footage, unproject

MAX_CORNERS = 120
WINDOW = 20  # frames; a longer track has drifted
MIN_LENGTH = 7
MIN_TRAVEL = 0.008  # metres, RMS about the track's mean
_NEIGHBOURS = np.mgrid[-2:3, -2:3].reshape(2, 1, -1)


def follow_corners(footage: Footage) -> Array:
    """(tracks, frames, 3) points in the camera's frame, NaN where a track is absent."""
    greys, count = footage.greys, len(footage.greys)
    corners, ids, ages = np.empty((0, 2), np.float32), np.empty(0, int), np.empty(0, int)
    sightings, total = [], 0
    for index in range(count - 1):
        if index % 3 == 0:
            fresh = _new_corners(greys[index], greys[min(index + 3, count - 1)], corners)
            corners, ages = np.vstack([corners, fresh]), np.r_[ages, np.zeros(len(fresh), int)]
            ids, total = np.r_[ids, total + np.arange(len(fresh))], total + len(fresh)
        if not len(corners):
            continue
        sightings.append((index, ids, _lift(footage, index, corners)))
        moved, kept = flow(greys[index], greys[index + 1], corners)
        still = np.abs(moved - corners).max(axis=1) < 0.15
        # Background corners next to the arm would soon take up every place.
        kept &= (ages < WINDOW) & ~(still & (ages > 0) & (still.mean() < 0.8) & (ages < 4))
        corners, ids, ages = moved[kept], ids[kept], ages[kept] + 1
    tracks = np.full((total, count, 3), np.nan)
    for index, seen, points in sightings:
        tracks[seen, index] = points
    tracks = tracks[np.isfinite(tracks[..., 0]).sum(axis=1) >= MIN_LENGTH]
    if not len(tracks):
        return tracks
    sideways = np.nanvar(tracks[..., :2] / tracks[..., 2:], axis=1).sum(axis=1) ** 0.5
    return tracks[sideways * np.nanmean(tracks[..., 2], axis=1) > MIN_TRAVEL]


def flow(
    first: Array, second: Array, corners: Array, window: int = 13, levels: int = 3
) -> tuple[Array, Array]:
    """Where the corners went, and which of them lead back to where they came from."""
    settings = {"winSize": (window, window), "maxLevel": levels}
    moved, found, _ = cv2.calcOpticalFlowPyrLK(first, second, corners, None, **settings)
    back, returned, _ = cv2.calcOpticalFlowPyrLK(second, first, moved, None, **settings)
    return moved, (found & returned).ravel().astype(bool) & (np.abs(back - corners).max(axis=1) < 1)


def _new_corners(grey: Array, later: Array, existing: Array) -> Array:
    small = cv2.pyrDown(grey)
    mask = cv2.dilate((cv2.absdiff(small, cv2.pyrDown(later)) > 6).astype(np.uint8), None)
    for column, row in existing / 2:
        cv2.circle(mask, (int(column), int(row)), 4, 0, -1)
    wanted = min(MAX_CORNERS - len(existing), MAX_CORNERS // 3)
    found = cv2.goodFeaturesToTrack(small, wanted, 0.005, 4, mask=mask) if wanted > 0 else None
    return np.empty((0, 2), np.float32) if found is None else 2 * found[:, 0]


def _lift(footage: Footage, index: int, corners: Array) -> Array:
    """A corner on an outline belongs to the nearer side, so take a low depth from around it."""
    depth = footage.depths[index]
    columns, rows = np.rint(corners.T[..., None]).astype(int) + _NEIGHBOURS
    around = depth[rows.clip(0, depth.shape[0] - 1), columns.clip(0, depth.shape[1] - 1)]
    nearest = np.sort(np.where(around > 0.0, around, np.nan), axis=1)[:, 1]
    return unproject(footage.intrinsics, corners[:, 0], corners[:, 1], nearest)
