from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icl_robot.errors import UserError
from icl_robot.formats.images import decode_color, decode_depth

RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
MILLIMETRES = np.random.default_rng(1).integers(0, 65536, (6, 8), np.uint16)


def image(pixels, encoding, padding=0, big_endian=False):
    ordered = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.frombuffer(ordered.tobytes(), np.uint8).reshape(len(pixels), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=0xAB)
    return SimpleNamespace(
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=int(big_endian),
        step=rows.shape[1],
        data=rows.tobytes(),
    )


COLOURS = {
    "rgb8": RGB,
    "bgr8": RGB[..., ::-1],
    "rgba8": np.dstack([RGB, RGB[..., 0]]),
    "bgra8": np.dstack([RGB[..., ::-1], RGB[..., 0]]),
    "rgb16": RGB.astype(np.uint16) * 257,
    "bgr16": RGB[..., ::-1].astype(np.uint16) * 257,
}


@pytest.mark.parametrize("encoding", COLOURS)
@pytest.mark.parametrize("padding", [0, 3])
def test_colour_comes_out_as_rgb(encoding, padding):
    decoded = decode_color(image(COLOURS[encoding], encoding, padding))
    assert decoded.dtype == np.uint8
    np.testing.assert_array_equal(decoded, RGB)


def test_mono_and_bayer():
    grey = decode_color(image(RGB[..., 0], "mono8"))
    np.testing.assert_array_equal(grey, RGB[..., [0, 0, 0]])
    red = np.zeros((6, 8), np.uint8)
    red[::2, ::2] = 200
    assert decode_color(image(red, "bayer_rggb8"))[3, 3].tolist() == [200, 0, 0]


@pytest.mark.parametrize("padding", [0, 1, 8])
@pytest.mark.parametrize("big_endian", [False, True])
def test_depth_comes_out_in_metres(padding, big_endian):
    metres = (MILLIMETRES / 1000).astype(np.float32)
    for pixels, encoding in ((MILLIMETRES, "16UC1"), (metres, "32FC1")):
        decoded = decode_depth(image(pixels, encoding, padding, big_endian))
        assert decoded.dtype == np.float32
        np.testing.assert_allclose(decoded, metres, rtol=1e-6)


def test_missing_depth_is_zero():
    pixels = np.array([[np.nan, np.inf, -np.inf, -1.0, 0.5]], np.float32)
    assert decode_depth(image(pixels, "32FC1")).tolist() == [[0, 0, 0, 0, 0.5]]


def test_swapped_streams_are_named():
    with pytest.raises(UserError, match="16UC1"):
        decode_color(image(MILLIMETRES, "16UC1"))
    with pytest.raises(UserError, match="rgb8"):
        decode_depth(image(RGB, "rgb8"))


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from([*COLOURS, "mono16", "16UC1", "32FC1", "yuv422", "bayer_bggr8", "nv21", "?"]),
    *[st.integers(0, 4)] * 2,
    st.integers(0, 24),
    st.sampled_from([0, 0, 0, -1, 1]),
)
def test_any_message_decodes_or_is_refused(encoding, height, width, step, surplus):
    message = SimpleNamespace(
        height=height,
        width=width,
        encoding=encoding,
        is_bigendian=0,
        step=step,
        data=bytes(max(0, height * step + surplus)),
    )
    for decode in (decode_color, decode_depth):
        try:
            assert decode(message).shape[:2] == (height, width)
        except UserError as error:
            assert encoding in str(error)


def test_agrees_with_ros2_cv_bridge():
    cv_bridge = pytest.importorskip("cv_bridge", exc_type=ImportError)
    packages = pytest.importorskip("ament_index_python.packages")
    if "cv_bridge" not in packages.get_packages_with_prefixes():
        pytest.skip("this cv_bridge is not ROS 2's")
    from sensor_msgs.msg import Image

    bridge = cv_bridge.CvBridge()
    others = {"mono8": RGB[..., 0], "bayer_rggb8": RGB[..., 1], "yuv422": RGB[..., :2]}
    for encoding, pixels in (COLOURS | others).items():
        message = Image(**vars(image(pixels, encoding)))
        np.testing.assert_array_equal(decode_color(message), bridge.imgmsg_to_cv2(message, "rgb8"))
    metres = (MILLIMETRES / 1000).astype(np.float32)
    for pixels, encoding, unit in ((MILLIMETRES, "16UC1", 0.001), (metres, "32FC1", 1.0)):
        message = Image(**vars(image(pixels, encoding)))
        np.testing.assert_allclose(
            decode_depth(message), bridge.imgmsg_to_cv2(message) * unit, 1e-6
        )
