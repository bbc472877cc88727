"""Pixels from ``sensor_msgs/Image`` messages, in cv_bridge's encodings."""

from typing import Any

import cv2
import numpy as np
from rosbags.image import ImageError
from rosbags.image.image import convert_color, to_cvtype

from icl_robot.context.observation import MAX_IMAGE_SIDE
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array

MILLIMETRE_ENCODINGS = ("16UC1", "mono16")
METRE_ENCODINGS = ("32FC1",)


def check_size(width: int, height: int, encoding: str = "") -> None:
    if not (0 < width <= MAX_IMAGE_SIDE and 0 < height <= MAX_IMAGE_SIDE):
        size = f"{width}x{height} {encoding}".strip()
        raise UserError(f"an image cannot be {size}; a side is 1 to {MAX_IMAGE_SIDE}")


def check_color(message: Any) -> None:
    """Raises for most of what ``decode_color`` would, without reading a pixel."""
    encoding = message.encoding
    if encoding[:1].isdigit() or encoding.startswith("nv"):
        raise UserError(
            f"a colour image cannot have the encoding {encoding!r}; "
            "use rgb8, bgr8, their alpha or 16-bit forms, mono, bayer or yuv422"
        )
    _layout(message)


def check_depth(message: Any) -> None:
    if message.encoding not in MILLIMETRE_ENCODINGS + METRE_ENCODINGS:
        raise UserError(
            f"a depth image must be 16UC1 (millimetres) or 32FC1 (metres), not {message.encoding!r}"
        )
    _layout(message)


def decode_color(message: Any) -> Array:
    """(H, W, 3) uint8 RGB from any colour, mono, Bayer or YUV 4:2:2 encoding."""
    check_color(message)
    return to_rgb(_pixels(message), message.encoding)


def to_rgb(pixels: Array, encoding: str) -> Array:
    wide = pixels.itemsize == 2
    try:
        rgb: Array = np.asarray(convert_color(pixels, encoding, "rgb16" if wide else "rgb8"))
    except (ImageError, cv2.error) as error:
        raise UserError(f"cannot convert a {encoding} image to RGB: {error}") from error
    return np.rint(rgb / 257.0).astype(np.uint8) if wide else rgb


def decode_depth(message: Any) -> Array:
    """(H, W) float32 metres, 0 where the camera measured nothing."""
    check_depth(message)
    depth = _pixels(message)
    if message.encoding in MILLIMETRE_ENCODINGS:
        return metres_from_millimetres(depth)
    depth[~(np.isfinite(depth) & (depth > 0.0))] = 0.0
    return depth


def metres_from_millimetres(depth: Array) -> Array:
    return depth.astype(np.float32) / np.float32(1000.0)


def millimetres_from_metres(depth: Array) -> Array:
    return np.asarray(np.rint(np.nan_to_num(depth).clip(0.0, 65.535) * 1000.0), dtype="<u2")


def _layout(message: Any) -> tuple[Any, int]:
    """The type of one channel of a pixel, and the number of channels."""
    try:
        _, _, kind, channels = to_cvtype(message.encoding)
    except ImageError as error:
        raise UserError(f"unknown image encoding {message.encoding!r}") from error
    height, width, step, size = message.height, message.width, message.step, len(message.data)
    check_size(width, height, message.encoding)
    if step < width * channels * np.dtype(kind).itemsize or size != height * step:
        raise UserError(
            f"a {width}x{height} {message.encoding} image with step {step} "
            f"cannot be {size} bytes long"
        )
    return np.dtype(kind), channels


def _pixels(message: Any) -> Array:
    """A copy without row padding, in this machine's byte order."""
    kind, channels = _layout(message)
    rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)
    rows = np.ascontiguousarray(rows[:, : message.width * channels * kind.itemsize])
    pixels = rows.view(kind.newbyteorder(">" if message.is_bigendian else "<")).astype(kind)
    return pixels if channels == 1 else pixels.reshape(message.height, message.width, channels)
