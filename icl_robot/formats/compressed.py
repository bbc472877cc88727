"""Pixels from ``sensor_msgs/CompressedImage``, as image_transport's plugins write them."""

import struct
from typing import Any

import cv2
import numpy as np

from icl_robot.errors import UserError
from icl_robot.formats.images import check_size, metres_from_millimetres, to_rgb
from icl_robot.formats.rvl import decode_rvl
from icl_robot.geometry.poses import Array

LOSSY_DEPTH = "depth from a `compressed` topic is 8-bit or lossy; use its `compressedDepth` topic"
_PNG, _JPEG = b"\x89PNG\r\n\x1a\n", b"\xff\xd8"
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_SEGMENTS = 256
_DEPTH_HEADER = struct.Struct("<iff")
_RVL_HEADER = struct.Struct("<II")


def decompress_color(message: Any) -> Array:
    """(H, W, 3) uint8 RGB from a JPEG or a PNG."""
    source, _, description = message.format.partition(";")
    if "compressedDepth" in description:
        raise UserError("a colour image cannot come from a `compressedDepth` topic")
    pixels = _decode(bytes(message.data))
    bits = 8 * pixels.itemsize
    if pixels.ndim == 2:
        return to_rgb(pixels, f"{source[:10] if source.startswith('bayer') else 'mono'}{bits}")
    # The last word is the order of the channels that OpenCV was given, and so gives back.
    order = "rgb" if description.rpartition(" ")[2].startswith("rgb") else "bgr"
    return to_rgb(np.ascontiguousarray(pixels[..., :3]), f"{order}{bits}")


def decompress_depth(message: Any) -> Array:
    """(H, W) float32 metres, 0 where the camera measured nothing."""
    encoding, _, description = (part.strip() for part in message.format.partition(";"))
    if not description.startswith("compressedDepth"):
        raise UserError(f"{LOSSY_DEPTH} (its format is {message.format!r})")
    if encoding not in ("16UC1", "mono16", "32FC1"):
        raise UserError(f"compressed depth must be 16UC1 or 32FC1, not {encoding!r}")
    data = bytes(message.data)
    payload = data[_DEPTH_HEADER.size :]
    if len(payload) < _RVL_HEADER.size:
        raise UserError(f"a compressed depth image cannot be {len(data)} bytes long")
    if description.endswith("rvl"):
        width, height = _RVL_HEADER.unpack_from(payload)
        check_size(width, height)
        steps = decode_rvl(payload[_RVL_HEADER.size :], width * height).reshape(height, width)
    else:
        steps = _decode(payload)
    if steps.dtype != np.uint16 or steps.ndim != 2:
        raise UserError("compressed depth must hold one channel of 16 bits, which no JPEG does")
    if encoding != "32FC1":
        return metres_from_millimetres(steps)
    _, scale, offset = _DEPTH_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        depth = np.float32(scale) / (steps.astype(np.float32) - np.float32(offset))
        return np.where((steps > 0) & np.isfinite(depth) & (depth > 0.0), depth, np.float32(0.0))


def _decode(data: bytes) -> Array:
    """The size is checked first, as a few kilobytes can unpack to gigabytes."""
    check_size(*_size(data))
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise UserError("a compressed image is damaged")
    return np.asarray(pixels)


def _size(data: bytes) -> tuple[int, int]:
    """Width and height."""
    if data.startswith(_PNG) and len(data) >= 24:
        return struct.unpack_from(">II", data, 16)
    if data.startswith(_JPEG):
        at = len(_JPEG)
        for _ in range(_JPEG_SEGMENTS):
            if at + 9 > len(data) or data[at] != 0xFF:
                break
            marker, length, _, height, width = struct.unpack_from(">BHBHH", data, at + 1)
            if marker in _JPEG_FRAMES:
                return width, height
            at += 1 if marker == 0xFF else 2 + length
    raise UserError("a compressed image is damaged, or is neither a JPEG nor a PNG")
