"""Compressed images, written here as image_transport's plugins lay them out."""

import struct
from itertools import groupby
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icl_robot.errors import UserError
from icl_robot.formats.compressed import decompress_color, decompress_depth

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)
generators = st.integers(0, 2**32).map(np.random.default_rng)
RGB = np.full((16, 24, 3), (200, 90, 20), np.uint8)
STEPS = np.random.default_rng(0).integers(0, 3, (16, 24), np.uint16) * np.uint16(30001)
UNSET = struct.pack("<iff", 0, np.nan, 1e30)  # what a 16UC1 header may hold


def message(description, data):
    return SimpleNamespace(format=description, data=data)


def packed(extension, pixels):
    return cv2.imencode(extension, pixels)[1].tobytes()


def rvl(steps):
    runs = [list(run) for _, run in groupby(steps.ravel().tolist(), bool)]
    runs = [[], *runs] if runs[0][0] else runs
    numbers, previous = [], 0
    for zeros, values in zip(runs[::2], [*runs[1::2], []], strict=False):
        numbers += [len(zeros), len(values)]
        for value in values:
            numbers.append(
                2 * (value - previous) if value >= previous else 2 * (previous - value) - 1
            )
            previous = value
    digits = ""
    for number in numbers:
        *low, top = (int(digit) for digit in reversed(f"{number:o}"))
        digits += "".join(f"{digit + 8:x}" for digit in low) + str(top)
    words = [int(digits[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(digits), 8)]
    return struct.pack(f"<{len(words) + 2}I", *steps.shape[::-1], *words)


SAMPLES = [
    (decompress_color, "rgb8; jpeg compressed bgr8", packed(".jpg", RGB[..., ::-1])),
    (decompress_color, "bgr8; png compressed bgr8", packed(".png", RGB[..., ::-1])),
    (decompress_color, "rgb8; png compressed rgb8", packed(".png", RGB)),
    (decompress_color, "jpeg", packed(".jpg", RGB[..., ::-1])),
    (decompress_depth, "16UC1; compressedDepth", UNSET + packed(".png", STEPS)),
    (decompress_depth, "16UC1; compressedDepth png", UNSET + packed(".png", STEPS)),
    (decompress_depth, "16UC1; compressedDepth rvl", UNSET + rvl(STEPS)),
]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample[1])
def test_each_format_decodes(sample):
    decode, description, data = sample
    wanted, tolerance = (RGB, 2) if decode is decompress_color else (STEPS / 1000, 1e-5)
    np.testing.assert_allclose(decode(message(description, data)) * 1.0, wanted, atol=tolerance)


def test_a_compressed_bayer_image_gets_its_colours():
    red = np.zeros((6, 8), np.uint8)
    red[::2, ::2] = 200
    rgb = decompress_color(message("bayer_rggb8; png compressed ", packed(".png", red)))
    assert rgb[3, 3].tolist() == [200, 0, 0]


def test_float_depth_is_inverted():
    scale = 100.0 * 101.0
    offset, metres = 1.0 - scale / 10.0, np.array([[0.3, 0.8, 2.0, 1.0]])
    steps = (scale / metres + offset).astype(np.uint16) * np.array([1, 1, 1, 0], np.uint16)
    data = struct.pack("<iff", 0, scale, offset) + packed(".png", steps)
    depth = decompress_depth(message("32FC1; compressedDepth png", data))
    np.testing.assert_allclose(depth, [[0.3, 0.8, 2.0, 0.0]], atol=5e-4)


@quick
@given(generators, st.floats(0.0, 1.0), st.sampled_from([3, 900, 65536]))
def test_rvl_comes_back_exactly(rng, holes, top):
    shape = rng.integers(1, 12, 2)
    steps = rng.integers(1, top, shape, np.uint16) * (rng.random(shape) >= holes)
    depth = decompress_depth(message("16UC1; compressedDepth rvl", UNSET + rvl(steps)))
    np.testing.assert_array_equal(np.rint(depth * 1000), steps)


def test_jpeg_depth_is_refused():
    jpeg = packed(".jpg", (STEPS >> 8).astype(np.uint8))
    with pytest.raises(UserError, match="use its `compressedDepth` topic"):
        decompress_depth(message("16UC1; jpeg compressed mono8", jpeg))
    with pytest.raises(UserError, match="16 bits"):
        decompress_depth(message("16UC1; compressedDepth", UNSET + jpeg))


def test_a_huge_image_is_refused_by_its_header():
    wide = np.zeros((1, 5000), np.uint8)
    for extension in (".png", ".jpg"):
        with pytest.raises(UserError, match="5000x1"):
            decompress_color(message("", packed(extension, wide)[:-10]))
    with pytest.raises(UserError, match="60000x60000"):
        huge = UNSET + struct.pack("<III", 60000, 60000, 0)
        decompress_depth(message("16UC1; compressedDepth rvl", huge))


@settings(quick, max_examples=300)
@given(generators, st.sampled_from(SAMPLES))
def test_a_damaged_image_decodes_or_is_refused(rng, sample):
    decode, description, data = sample
    damaged = np.frombuffer(data, np.uint8).copy()
    damaged[rng.integers(len(data), size=2)] = rng.integers(256, size=2)
    try:
        pixels = decode(message(description, damaged[: rng.integers(2 * len(data))].tobytes()))
    except UserError:
        return
    assert pixels.ndim == (3 if decode is decompress_color else 2) and np.isfinite(pixels).all()
