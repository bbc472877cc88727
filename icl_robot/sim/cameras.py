"""Where the simulated cameras are, and how their images fall short of the truth."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.random import Generator

from icl_robot.geometry.poses import Array, look_at

DEPTH_NOISE = 0.003  # metres at one metre; it grows with the square of the distance
DEPTH_RANGE = (0.1, 3.0)
EDGE_JUMP = 0.015  # a step in depth that stereo matching stumbles on
_SLACK = 128  # pixels by which the noise fields exceed an image


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole RGB-D camera.

    Attributes:
        mount_from_camera: The optical frame in the base frame or, ``on_wrist``, the tool frame.
        focal_length: Pixels.
        delay: Seconds by which a frame's stamp is later than its exposure.
        depth_scale: Reported depth over true depth.
        warp: The further share by which depth is too long in the image's corners.
        flying_pixels: Whether depth blends near and far surfaces at their edges.
        calibrated: Whether its frames carry its true pose.
    """

    mount_from_camera: Array
    on_wrist: bool = False
    width: int = 640
    height: int = 480
    focal_length: float = 615.0
    delay: float = 0.0
    depth_scale: float = 1.0
    warp: float = 0.0
    flying_pixels: bool = False
    calibrated: bool = True

    @property
    def intrinsics(self) -> Array:
        focal, cx, cy = self.focal_length, (self.width - 1) / 2, (self.height - 1) / 2
        return np.array([(focal, 0.0, cx), (0.0, focal, cy), (0.0, 0.0, 1.0)])

    def stretch(self, x: Array, y: Array) -> Array:
        """Reported depth over true depth, along the rays (x, y, 1)."""
        corner = (self.width**2 + self.height**2) / (2 * self.focal_length) ** 2
        return np.asarray(self.depth_scale * (1.0 + self.warp * (x * x + y * y) / corner))


FRONT_CAMERA = Camera(look_at((1.02, 0.10, 0.59), (0.47, 0.0, 0.02)))
WRIST_CAMERA = Camera(look_at((0.07, 0.0, -0.10), (0.0, 0.0, 0.15)), True, focal_length=430.0)


def bias(depth: Array, camera: Camera) -> Array:
    """A perfect render with the camera's systematic errors."""
    if camera.flying_pixels:
        # Wider than the holes that `spoil` cuts at edges, so that many survive.
        edges = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) > EDGE_JUMP
        depth = np.where(edges, cv2.GaussianBlur(depth, (5, 5), 0), depth)
    if camera.depth_scale != 1.0 or camera.warp:
        (focal, _, cx), (_, _, cy), _ = camera.intrinsics
        rows, columns = np.ogrid[: camera.height, : camera.width]
        stretch = camera.stretch((columns - cx) / focal, (rows - cy) / focal)
        depth = depth * stretch.astype(np.float32)
    return depth


def spoil(rgb: Array, depth: Array, rng: Generator) -> tuple[Array, Array]:
    """A perfect render as a stereo camera reports it: noisy, with holes, in millimetre steps."""
    height, width = depth.shape

    def window(field: Array) -> Array:
        top, left = rng.integers(_SLACK, size=2)
        return field[top : top + height, left : left + width]

    ripple, patches, grain = _noise_fields(height, width)
    edges = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > EDGE_JUMP
    holes = (edges & (window(ripple) > -0.3)) | (window(patches) > 2.5)
    # The second imager cannot see the strip of background to the left of a near object.
    holes[:, :-4] |= depth[:, :-4] - depth[:, 4:] > 2 * EDGE_JUMP
    holes |= (depth < DEPTH_RANGE[0]) | (depth > DEPTH_RANGE[1])
    noisy = np.rint((depth + DEPTH_NOISE * depth * depth * window(ripple)) * 1000.0) / 1000.0
    noisy[holes] = 0.0
    return cv2.add(rgb, window(grain), dtype=cv2.CV_8U), noisy.astype(np.float32, copy=False)


@lru_cache(maxsize=4)
def _noise_fields(height: int, width: int) -> tuple[Array, Array, Array]:
    """Drawing noise costs more than rendering does, so each frame takes a window of these."""
    rng = np.random.default_rng(0)
    shape = (height + _SLACK, width + _SLACK)

    def smooth(sigma: float) -> Array:
        field = cv2.GaussianBlur(rng.standard_normal(shape, dtype=np.float32), (0, 0), sigma)
        return np.asarray(field / field.std())

    return smooth(2.0), smooth(3.0), np.rint(rng.normal(0.0, 2.0, (*shape, 3))).astype(np.int8)
