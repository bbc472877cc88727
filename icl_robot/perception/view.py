"""A camera frame, or a window of it, as a grid of surface points in the base frame."""

from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import cKDTree

from icl_robot.context.observation import CameraFrame
from icl_robot.geometry.clouds import inside_capsules, thin
from icl_robot.geometry.poses import Array, invert, transform_points
from icl_robot.perception import descriptors

WINDOW_RADIUS = 0.12
MAX_DEPTH = 4.0
SURFACE_SPACING = 0.0025
COLOUR_METRES = 0.006
"""How far a neighbour search will go to avoid one unit of colour difference."""

_ROBOT_MARGIN = 0.006
_HUE_UNIT = 0.16
_LOG_BRIGHTNESS_UNIT = 1.1


class View:
    """Cleaned depth, points and colours on a grid. The rest is computed when first needed.

    Attributes:
        depth: (H, W), 0 where there is none.
        points: (H, W, 3).
        colours: (H, W, 4).
        usable: (H, W) cells that have depth and are not the robot.
    """

    def __init__(
        self,
        frame: CameraFrame,
        capsules: Array,
        window: tuple[slice, slice],
        cells: int,
        patches: int,
    ) -> None:
        if frame.base_from_camera is None:
            raise ValueError("a view needs a calibrated frame")
        self.frame, self.capsules, self._patches = frame, capsules, patches
        self.base_from_camera: Array = frame.base_from_camera
        self.eye = self.base_from_camera[:3, 3]
        self._rgb = np.ascontiguousarray(frame.rgb[window])
        self._corner = np.array([window[0].start, window[1].start])
        self._stride = stride = max(1, round(np.sqrt(self._rgb[..., 0].size / cells)))

        self.depth = _clean(frame.depth[window], stride)
        (fx, _, cx), (_, fy, cy), _ = frame.intrinsics
        rows, columns = np.indices(self.depth.shape) * stride + self._corner[:, None, None]
        rays = np.dstack([(columns - cx) / fx, (rows - cy) / fy, np.ones(rows.shape)])
        self.rays = rays @ self.base_from_camera[:3, :3].T
        self.points = self.eye + self.rays * self.depth[..., None]
        self.colours = _colours(cv2.GaussianBlur(self._rgb, (3, 3), 0)[::stride, ::stride])
        robot = inside_capsules(self.points.reshape(-1, 3), capsules, _ROBOT_MARGIN)
        self.usable = (self.depth > 0.0) & ~robot.reshape(self.depth.shape)

    @classmethod
    def whole(cls, frame: CameraFrame, capsules: Array) -> "View":
        height, width = frame.depth.shape
        return cls(frame, capsules, (slice(0, height), slice(0, width)), 34_000, 768)

    @classmethod
    def around(cls, frame: CameraFrame, capsules: Array, centre: Array) -> "View | None":
        """A close view of the space about ``centre``, or None if that is out of the picture."""
        pixel, depth = _project(frame, centre)
        if depth < 0.05:
            return None
        half = frame.intrinsics[0, 0] * WINDOW_RADIUS / depth
        low = np.clip(pixel - half, 0, frame.depth.shape).astype(int)
        high = np.clip(pixel + half, 0, frame.depth.shape).astype(int)
        if (high - low < max(0.8 * min(half, min(frame.depth.shape)), 8)).any():
            return None
        window = (slice(low[0], high[0]), slice(low[1], high[1]))
        share = max(np.prod(high - low) / (2 * half) ** 2, 0.3)
        return cls(frame, capsules, window, int(11_000 * share), int(256 * share))

    @cached_property
    def normals(self) -> Array:
        """(H, W, 3), facing the camera; zero at edges and holes."""
        padded = np.pad(self.points, ((2, 2), (2, 2), (0, 0)), mode="edge")
        normals = np.cross(
            padded[4:, 2:-2] - padded[:-4, 2:-2], padded[2:-2, 4:] - padded[2:-2, :-4]
        )
        normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-12
        cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (5, 5))
        nearest, farthest = cv2.erode(self.depth, cross), cv2.dilate(self.depth, cross)
        cell = nearest * self._stride / self.frame.intrinsics[0, 0]
        return normals * ((nearest > 0.0) & (farthest - nearest < 14.0 * cell))[..., None]

    @cached_property
    def surface(self) -> "Surface":
        return Surface(self)

    @cached_property
    def features(self) -> Array:
        return descriptors.describe(self._rgb, self._patches)

    def descriptors_at(self, cells: Array) -> Array:
        """Unit descriptors at (N, 2) grid cells."""
        return descriptors.sample(self.features, (cells * self._stride + 0.5) / self._rgb.shape[:2])

    def covers(self, points: Array) -> Array:
        """Which points (N, 3) are in the whole frame's picture, hidden or not."""
        pixels, depth = _project(self.frame, points)
        return ((pixels >= 0) & (pixels < self.frame.depth.shape)).all(axis=-1) & (depth > 0.0)

    def gaps(self, points: Array) -> Array:
        """How far behind each point (..., 3) the camera saw a surface; NaN where it saw none.

        A positive gap means that the point is in empty space, a negative one that it is hidden.
        """
        pixels, depth = _project(self.frame, points)
        cells = np.rint((pixels - self._corner) / self._stride).astype(int)
        inside = ((cells >= 0) & (cells < self.depth.shape)).all(axis=-1) & (depth > 0.0)
        cells[~inside] = 0
        seen = self.depth[cells[..., 0], cells[..., 1]]
        return np.where(inside & (seen > 0.0), seen - depth, np.nan)


class Surface:
    """A view's usable points, evenly spaced, and searchable by place and colour together."""

    def __init__(self, view: View) -> None:
        cells = np.argwhere(view.usable)
        self.cells = cells[thin(view.points[view.usable], SURFACE_SPACING)]
        rows, columns = self.cells.T
        self.points = view.points[rows, columns]
        self.normals = view.normals[rows, columns]
        self.colours = view.colours[rows, columns]
        self._tree = cKDTree(np.c_[self.points, COLOUR_METRES * self.colours], balanced_tree=False)

    def nearest(self, points: Array, colours: Array, reach: float) -> tuple[Array, Array]:
        """For points (K, N, 3) of colours (N, 4): indices, and whether one was within reach."""
        tint = np.broadcast_to(COLOUR_METRES * colours, (*points.shape[:-1], colours.shape[-1]))
        distances, indices = self._tree.query(
            np.concatenate([points, tint], axis=-1), eps=0.3, distance_upper_bound=reach
        )
        found = np.isfinite(distances)
        return np.where(found, indices, 0), found


def _project(frame: CameraFrame, points: Array) -> tuple[Array, Array]:
    """Rows and columns (..., 2), and depths."""
    assert frame.base_from_camera is not None
    local = transform_points(invert(frame.base_from_camera), points)
    pixels = local @ frame.intrinsics[1::-1].T / np.maximum(local[..., 2:], 1e-3)
    return pixels, local[..., 2]


def _clean(depth: Array, stride: int) -> Array:
    """Depth at every ``stride``-th pixel, with pinholes closed and noise smoothed."""
    depth = np.where((depth > 0.0) & (depth < MAX_DEPTH), depth, np.float32(0.0))
    closed = cv2.morphologyEx(depth, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    depth = np.where(depth > 0.0, depth, closed)
    depth = cv2.medianBlur(depth, 3)[::stride, ::stride]
    return np.where(depth > 0.0, cv2.bilateralFilter(depth, 5, 0.006, 1.5), np.float32(0.0))


def _colours(rgb: Array) -> Array:
    """Hue apart from brightness, which shading changes. The offset calms dark pixels' hue."""
    lifted = rgb.astype(np.float32) + 20.0
    brightness = np.sqrt(np.einsum("...i,...i", lifted, lifted))[..., None]
    return np.dstack([lifted / brightness / _HUE_UNIT, np.log(brightness) / _LOG_BRIGHTNESS_UNIT])
