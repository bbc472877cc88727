"""From a ``sensor_msgs/CameraInfo`` to a pinhole camera: undistortion, and registration."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from icl_robot.errors import UserError
from icl_robot.formats.images import check_size
from icl_robot.geometry.poses import Array

MODELS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
_NEGLIGIBLE = 0.25  # pixels of distortion
_MAX_FOOTPRINT = 16


@dataclass(frozen=True)
class Lens:
    """Equal lenses compare equal, so that what is derived from one can be kept."""

    width: int
    height: int
    focal: tuple[float, float]
    centre: tuple[float, float]
    model: str = "plumb_bob"
    coefficients: tuple[float, ...] = ()

    @classmethod
    def of(cls, info: Any, rectified: bool = False) -> "Lens":
        """A ``rectified`` image follows the projection matrix, and has no distortion left."""
        matrix = np.reshape(info.p if rectified else info.k, (3, -1))
        coefficients = tuple(map(float, info.d)) if any(info.d) and not rectified else ()
        if not np.isfinite([*matrix.flat, *coefficients]).all() or matrix.diagonal()[:2].min() <= 0:
            raise UserError("its camera_info has no usable intrinsics; calibrate the camera")
        model = info.distortion_model
        if coefficients and len(coefficients) not in MODELS.get(model, ()):
            # RealSense drivers pad a fisheye's four coefficients to five.
            if model != "equidistant" or len(coefficients) < 4 or any(coefficients[4:]):
                raise UserError(
                    f"cannot undo the distortion {model!r} with {len(coefficients)} coefficients; "
                    f"use {', '.join(MODELS)}, or a rectified topic"
                )
            coefficients = coefficients[:4]
        roi, across, down = info.roi, max(info.binning_x, 1), max(info.binning_y, 1)
        width, height = (roi.width or info.width) // across, (roi.height or info.height) // down
        check_size(width, height)
        focal = matrix[0, 0] / across, matrix[1, 1] / down
        centre = (matrix[0, 2] - roi.x_offset) / across, (matrix[1, 2] - roi.y_offset) / down
        return cls(width, height, focal, centre, model, coefficients)

    @property
    def intrinsics(self) -> Array:
        (fx, fy), (cx, cy) = self.focal, self.centre
        return np.array([[fx, 0.0, cx], [0.0, fy, cy], [0.0, 0.0, 1.0]])

    @property
    def distorts(self) -> bool:
        return self._sources is not None

    def undistort(self, image: Array) -> Array:
        """What a pinhole with the same intrinsics would show. Depth is never blended."""
        if self._sources is None:
            return image
        blend = cv2.INTER_LINEAR if image.ndim == 3 else cv2.INTER_NEAREST
        return np.asarray(cv2.remap(image, *self._sources, blend))

    @cached_property
    def _sources(self) -> tuple[Array, Array] | None:
        """The column and row that each of the pinhole's pixels comes from."""
        fisheye = self.model == "equidistant"
        if not self.coefficients:  # drivers leave them zero for an image that needs nothing
            return None
        columns, rows = (cv2.fisheye if fisheye else cv2).initUndistortRectifyMap(
            self.intrinsics, np.array(self.coefficients), np.eye(3), self.intrinsics,
            (self.width, self.height), cv2.CV_32FC1,
        )  # fmt: skip
        shifts = (columns - np.arange(self.width), rows - np.arange(self.height)[:, None])
        return None if max(np.abs(s).max() for s in shifts) < _NEGLIGIBLE else (columns, rows)


class Registration:
    """Redraws a depth camera's image as the colour camera's pinhole would have measured it."""

    def __init__(self, depth: Lens, color: Lens, color_from_depth: Array) -> None:
        self._depth, self._color = depth, color
        # One depth pixel covers this many colour pixels a side, with a little to spare.
        scale = max(np.divide(color.focal, depth.focal))
        self._footprint = int(np.clip(np.ceil(1.05 * scale), 1, _MAX_FOOTPRINT))
        corner = color.intrinsics
        corner[:2, 2] += 1.0 + self._footprint / 2.0  # rounds to the footprint's first pixel
        projection = corner @ color_from_depth[:3]
        rows, columns = np.indices((depth.height, depth.width)).reshape(2, -1)
        pixels = np.stack([columns, rows, np.ones_like(rows)])
        rays = projection[:, :3] @ np.linalg.inv(depth.intrinsics) @ pixels
        self._rays, self._shift = rays.astype(np.float32), projection[:, 3:].astype(np.float32)

    def __call__(self, depth: Array) -> Array:
        """Float32 metres in and out, 0 where there is none."""
        depth, side = self._depth.undistort(depth).ravel(), self._footprint
        height, width = self._color.height + side, self._color.width + side
        with np.errstate(all="ignore"):
            x, y, z = self._rays * depth + self._shift
            x, y = x / z, y / z
            seen = (depth > 0) & (z > 0) & (x >= 0) & (x < width) & (y >= 0) & (y < height)
        cells, z = y[seen].astype(np.intp) * width + x[seen].astype(np.intp), z[seen]
        nearest = np.full(height * width, np.inf, np.float32)
        while len(cells):  # several times faster than np.minimum.at before NumPy 1.25
            nearest[cells] = z
            lost = z < nearest[cells]
            cells, z = cells[lost][::-1], z[lost][::-1]
        # Each point fills its footprint, so that no background shows through a near surface.
        kernel = np.ones((side, side), np.uint8)
        filled = cv2.erode(nearest.reshape(height, width), kernel, anchor=(side - 1, side - 1))
        filled = filled[side:, side:]
        return np.where(filled < 1e30, filled, np.float32(0.0))
