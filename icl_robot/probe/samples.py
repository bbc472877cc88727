"""Depth points from a probe's frames: those on the hand, or those on the scene."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from icl_robot.geometry.poses import Array, invert, transform_points
from icl_robot.probe.footage import Fit, Footage, on_hand, project, unproject

POINTS_PER_FRAME = 700
SCENE_RANGE = 1.2
_HAND_CORNERS = np.array(np.meshgrid((-0.12, 0.12), (-0.12, 0.12), (-0.16, 0.2))).reshape(3, -1).T


@dataclass(frozen=True, eq=False)
class Samples:
    """``points`` (N, 3) as the camera reported them, and the rising index of each one's frame."""

    points: Array
    frames: Array

    def moved(self, poses: Array, vectors: Array, shift: bool = True) -> Array:
        """One vector for each sample, each under its own frame's pose."""
        moved = np.empty_like(vectors)
        bounds = np.searchsorted(self.frames, np.arange(len(poses) + 1))
        for pose, first, last in zip(poses, bounds[:-1], bounds[1:], strict=True):
            moved[first:last] = vectors[first:last] @ pose[:3, :3].T + shift * pose[:3, 3]
        return moved


def sample_body(footage: Footage, fit: Fit, rng: Generator) -> Samples:
    """Points of what should hold still in the body's frame."""
    chosen = []
    for index, tcp_from_camera in enumerate(footage.tcp_from_camera(fit)):
        if fit.on_wrist:
            height, width = footage.depths[index].shape
            points = _smooth_points(footage, index, (0, 0), (width, height), 10, rng)
            hand = on_hand(transform_points(tcp_from_camera, points))
            points = points[~hand & (points[:, 2] < SCENE_RANGE)]
        else:
            points = points_near_hand(footage, index, tcp_from_camera, 3, rng)
            points = points[on_hand(transform_points(tcp_from_camera, points))]
        chosen.append(points[rng.permutation(len(points))[:POINTS_PER_FRAME]])
    frames = np.repeat(np.arange(len(chosen)), [len(points) for points in chosen])
    return Samples(np.concatenate(chosen), frames)


def points_near_hand(
    footage: Footage, index: int, tcp_from_camera: Array, stride: int, rng: Generator
) -> Array:
    """Points, in the camera's frame, from the part of the image that the hand can be in."""
    corners = transform_points(invert(tcp_from_camera), _HAND_CORNERS)
    size = footage.depths[index].shape[::-1]
    low, high = (0, 0), size
    if corners[:, 2].min() > 0.01:
        pixels = project(footage.intrinsics, corners).clip(0, size).astype(int)
        low, high = tuple(pixels.min(axis=0)), tuple(pixels.max(axis=0))
    return _smooth_points(footage, index, low, high, stride, rng)


def _smooth_points(
    footage: Footage,
    index: int,
    low: tuple[int, ...],
    high: tuple[int, ...],
    stride: int,
    rng: Generator,
) -> Array:
    """A grid of points, without those at steps in depth, which may hang in the air."""
    depth = footage.depths[index][low[1] : high[1], low[0] : high[0]]
    if min(depth.shape) <= stride:
        return np.empty((0, 3))
    top, left = rng.integers(stride, size=2)
    grid = np.s_[top::stride, left::stride]
    square = np.ones((5, 5), np.uint8)
    nearest = cv2.erode(np.where(depth > 0.0, depth, np.float32(np.inf)), square)[grid]
    farthest, depth = cv2.dilate(depth, square)[grid], depth[grid]
    rows, columns = np.nonzero((depth > 0.0) & (farthest - nearest < 0.006 + 0.02 * depth))
    at = (low[0] + left + stride * columns, low[1] + top + stride * rows)
    return unproject(footage.intrinsics, *at, depth[rows, columns].astype(float))
