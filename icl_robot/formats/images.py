"""Pixels from ``sensor_msgs/Image`` messages, in cv_bridge's encodings."""

from typing import Any

import cv2
import numpy as np
from rosbags.image import ImageError
from rosbags.image.image import convert_color, to_cvtype

from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array

MILLIMETRE_ENCODINGS = ("16UC1", "mono16")
METRE_ENCODINGS = ("32FC1",)


def decode_color(message: Any) -> Array:
    """(H, W, 3) uint8 RGB from any colour, mono, Bayer or YUV 4:2:2 encoding."""
    encoding = message.encoding
    if encoding[:1].isdigit() or encoding.startswith("nv"):
        raise UserError(
            f"a colour image cannot have the encoding {encoding!r}; "
            "use rgb8, bgr8, their alpha or 16-bit forms, mono, bayer or yuv422"
        )
    pixels = _pixels(message)
    wide = pixels.itemsize == 2
    try:
        rgb: Array = np.asarray(convert_color(pixels, encoding, "rgb16" if wide else "rgb8"))
    except (ImageError, cv2.error) as error:
        raise UserError(f"cannot convert a {encoding} image to RGB: {error}") from error
    return np.rint(rgb / 257.0).astype(np.uint8) if wide else rgb


def decode_depth(message: Any) -> Array:
    """(H, W) float32 metres, 0 where the camera measured nothing."""
    if message.encoding in MILLIMETRE_ENCODINGS:
        return metres_from_millimetres(_pixels(message))
    if message.encoding in METRE_ENCODINGS:
        depth = _pixels(message)
        depth[~(np.isfinite(depth) & (depth > 0.0))] = 0.0
        return depth
    raise UserError(
        f"a depth image must be 16UC1 (millimetres) or 32FC1 (metres), not {message.encoding!r}"
    )


def metres_from_millimetres(depth: Array) -> Array:
    return depth.astype(np.float32) / np.float32(1000.0)


def millimetres_from_metres(depth: Array) -> Array:
    return np.asarray(np.rint(np.nan_to_num(depth).clip(0.0, 65.535) * 1000.0), dtype="<u2")


def _pixels(message: Any) -> Array:
    """A copy without row padding, in this machine's byte order."""
    try:
        _, _, kind, channels = to_cvtype(message.encoding)
    except ImageError as error:
        raise UserError(f"unknown image encoding {message.encoding!r}") from error
    item = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    height, width, step = message.height, message.width, message.step
    data, row = np.frombuffer(message.data, np.uint8), width * channels * item.itemsize
    if not height or not width or step < row or len(data) != height * step:
        raise UserError(
            f"a {width}x{height} {message.encoding} image with step {step} "
            f"cannot be {len(data)} bytes long"
        )
    rows = np.ascontiguousarray(data.reshape(height, step)[:, :row])
    pixels = rows.view(item).astype(kind)
    return pixels if channels == 1 else pixels.reshape(height, width, channels)
