"""One camera driver's topics, and making a pinhole RGB-D pair from whatever they carry."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from icl_robot.errors import UserError
from icl_robot.formats import images
from icl_robot.formats.compressed import LOSSY_DEPTH, decompress_color, decompress_depth
from icl_robot.formats.lenses import Lens, Registration
from icl_robot.geometry.poses import Array
from icl_robot.nodes import convert, names
from icl_robot.nodes.feeds import Feed
from icl_robot.nodes.names import ALIGNED, UNALIGNED
from icl_robot.nodes.shell import Shell
from icl_robot.nodes.static_tf import StaticTf

COLOR, DEPTH = 0, 1
TRANSPORTS = ("compressed", "compressedDepth", "theora", "zstd", "ffmpeg")


class NotYet(UserError):
    """A fault that is usual for a frame or two, as when intrinsics follow the first image."""


def split_transport(topic: str) -> tuple[str, str]:
    """The raw topic, and image_transport's suffix or an empty string."""
    base, _, last = topic.rpartition("/")
    return (base, last) if last in TRANSPORTS else (topic, "")


def _info_topic(topic: str) -> str:
    folder, slash, _ = split_transport(topic)[0].rpartition("/")
    return f"{folder}{slash}camera_info"


def _is_rectified(topic: str) -> bool:
    return "rect" in split_transport(topic)[0].rpartition("/")[2].split("_")


def _kind(parameter: str, topic: str, allowed: str) -> type:
    transport = split_transport(topic)[1]
    if transport == "compressed" != allowed:
        raise UserError(f"{parameter}: {LOSSY_DEPTH}")
    if transport not in ("", allowed):
        raise UserError(f"{parameter} cannot be a `{transport}` topic; use raw or `{allowed}`")
    return CompressedImage if transport else Image


class CameraDriver:
    """``on_image`` gets ``COLOR`` or ``DEPTH``, and the message."""

    def __init__(
        self, node: Shell, name: str, tf: StaticTf, on_image: Callable[[int, Any], None]
    ) -> None:
        color, depth, info = (
            node.parameter(f"{name}.{key}", names.realsense_topics(name)[key], "The driver's topic")
            for key in ("color_topic", "depth_topic", "info_topic")
        )
        depths = list(dict.fromkeys([depth, depth.replace(ALIGNED, UNALIGNED)]))
        depth_info = node.parameter(
            f"{name}.depth_info_topic", _info_topic(depths[-1]), "Of depth that is not aligned"
        )
        self._tf = tf
        self._infos: tuple[deque[CameraInfo], ...] = deque(maxlen=8), deque(maxlen=8)
        color_kind = _kind(f"{name}.color_topic", color, "compressed")
        depth_kind = _kind(f"{name}.depth_topic", depth, "compressedDepth")
        self.images = (
            Feed(node, color_kind, [color], partial(on_image, COLOR)),
            Feed(node, depth_kind, depths, partial(on_image, DEPTH)),
        )
        self._info_feeds = [
            Feed(node, CameraInfo, [topic], partial(self._on_info, stream))
            for stream, topic in enumerate((info, depth_info))
        ]
        self._lenses: dict[int, Lens] = {}
        self._registration: tuple[object, Registration] | None = None

    def refresh(self) -> None:
        for feed in (*self._info_feeds, *self.images):
            feed.refresh()

    def check(self, color: Any, depth: Any) -> None:
        """Refuses what can be refused without touching a pixel."""
        lens = self._lens(COLOR, color)
        if isinstance(color, Image):
            images.check_color(color)
            _check_size("colour", (color.height, color.width), lens)
        if isinstance(depth, Image):
            images.check_depth(depth)
            source, _ = self._depth_source(color, depth, (depth.height, depth.width), lens)
            _check_size("depth", (depth.height, depth.width), source)

    def pinhole_pair(self, color: Any, depth: Any) -> tuple[Image, Image, Array]:
        """Of a checked pair: colour, the depth at its pixels, and their intrinsics."""
        lens, header = self._lens(COLOR, color), color.header
        metres = None if isinstance(depth, Image) else decompress_depth(depth)
        shape = (depth.height, depth.width) if metres is None else metres.shape
        source, registration = self._depth_source(color, depth, shape, lens)
        _check_size("depth", shape, source)
        if metres is not None or registration or lens.distorts:
            metres = images.decode_depth(depth) if metres is None else metres
            steps = images.millimetres_from_metres((registration or lens.undistort)(metres))
            depth = convert.image_message(steps, "16UC1", header)
        if not isinstance(color, Image) or lens.distorts:
            rgb = (images.decode_color if isinstance(color, Image) else decompress_color)(color)
            _check_size("colour", rgb.shape, lens)
            color = convert.image_message(lens.undistort(rgb), "rgb8", header)
        return color, depth, lens.intrinsics

    def _on_info(self, stream: int, info: CameraInfo) -> None:
        self._infos[stream].append(info)

    def _lens(self, stream: int, image: Any) -> Lens:
        if not self._infos[stream]:
            why = "the depth is not aligned to the colour, and " if stream == DEPTH else ""
            raise NotYet(f"{why}no intrinsics come on {self._info_feeds[stream].topic}")
        stamp = convert.seconds(image.header.stamp)
        info = min(
            reversed(self._infos[stream]),
            key=lambda info: abs(convert.seconds(info.header.stamp) - stamp),
        )
        lens = Lens.of(info, _is_rectified(self.images[stream].topic))
        if lens != self._lenses.get(stream):  # the old one holds its maps
            self._lenses[stream] = lens
        return self._lenses[stream]

    def _depth_source(
        self, color: Any, depth: Any, shape: tuple[int, ...], lens: Lens
    ) -> tuple[Lens, Registration | None]:
        """The lens that the depth was seen through, and any way into the colour's."""
        optical, frame = (image.header.frame_id.lstrip("/") for image in (color, depth))
        if frame in ("", optical) or ALIGNED in self.images[DEPTH].topic:
            if shape == (lens.height, lens.width):
                return lens, None
            frame = optical
        source = self._lens(DEPTH, depth)
        color_from_depth = self._tf.lookup(optical, frame)
        if color_from_depth is None:
            raise NotYet(
                f"the depth is not aligned to the colour, and /tf_static does not join {frame} "
                f"to {optical}. Publish that transform, or have the driver align the depth"
            )
        key = source, lens, color_from_depth.tobytes()
        if self._registration is None or self._registration[0] != key:
            self._registration = key, Registration(source, lens, color_from_depth)
        return source, self._registration[1]


def _check_size(stream: str, shape: tuple[int, ...], lens: Lens) -> None:
    if shape[:2] != (lens.height, lens.width):
        raise UserError(
            f"the {stream} is {shape[1]}x{shape[0]}, and its camera_info is for "
            f"{lens.width}x{lens.height}"
        )
