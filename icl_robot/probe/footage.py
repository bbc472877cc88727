"""One camera's frames of a probe, with the tool's path."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from icl_robot.context.observation import CameraFrame, Observation
from icl_robot.context.triplet import Triplet
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array, invert, make_pose
from icl_robot.probe.path import PosePath

MAX_FRAMES = 150
MIN_FRAME_RATE = 4.0
MAX_WIDTH = 900  # wider images are thinned
MAX_DEPTH = 2.5


class ProbeRefused(UserError):
    """The probe does not support a calibration. The message says what to change."""


@dataclass(frozen=True, eq=False)
class Fit:
    """A camera's calibration while it is being estimated; see ``CameraModel``."""

    mount_from_camera: Array
    on_wrist: bool
    time_offset: float = 0.0
    depth_scale: float = 1.0

    def stepped(self, step: Array) -> "Fit":
        """After a shift and a turn in the camera's frame, and changes of time offset and scale."""
        pose = self.mount_from_camera @ make_pose(step[:3], cv2.Rodrigues(step[3:6].copy())[0])
        return Fit(pose, self.on_wrist, self.time_offset + step[6], self.depth_scale + step[7])


@dataclass(frozen=True, eq=False)
class Footage:
    """Frames in time order: their stamps, the triplet that each belongs to, and their pixels."""

    stamps: Array
    triplets: Array
    greys: list[Array]
    depths: list[Array]
    intrinsics: Array
    tool: PosePath

    @classmethod
    def of(cls, triplets: Sequence[Triplet], camera: str) -> "Footage":
        numbered = {
            seen.stamp: (number, seen)
            for number, triplet in enumerate(triplets)
            for seen in triplet.observations
            if camera in seen.frames
        }
        if len(numbered) < 2 or np.median(np.diff(sorted(numbered))) > 1.0 / MIN_FRAME_RATE:
            raise ProbeRefused(f"it must give {MIN_FRAME_RATE:.0f} frames a second or more")
        stamps = sorted(numbered)[:: -(-len(numbered) // MAX_FRAMES)]
        rows = {}
        for number, seen in map(numbered.__getitem__, stamps):
            frame = thinned(seen.frames[camera], MAX_WIDTH)
            grey = cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY)
            rows[stamp_of(seen, frame)] = (number, grey, frame.depth)
        numbers, greys, depths = zip(*(rows[stamp] for stamp in sorted(rows)), strict=True)
        if len({depth.shape for depth in depths}) > 1:
            raise ProbeRefused("its image size changed during the probe; probe again")
        times, path = np.array(sorted(rows)), tool_path(triplets)
        return cls(times, np.array(numbers), [*greys], [*depths], frame.intrinsics, path)

    def body_from_mount(self, on_wrist: bool, time_offset: float) -> Array:
        """(F, 4, 4). The body is what the camera measures against: the scene, or else the hand."""
        base_from_tcp = self.tool(self.stamps + time_offset)
        return base_from_tcp if on_wrist else invert(base_from_tcp)

    def body_from_camera(self, fit: Fit) -> Array:
        return self.body_from_mount(fit.on_wrist, fit.time_offset) @ fit.mount_from_camera

    def tcp_from_camera(self, fit: Fit) -> Array:
        if fit.on_wrist:
            return np.broadcast_to(fit.mount_from_camera, (len(self.stamps), 4, 4))
        return self.body_from_camera(fit)


def tool_path(triplets: Sequence[Triplet]) -> PosePath:
    seen = [observation for triplet in triplets for observation in triplet.observations]
    return PosePath([one.stamp for one in seen], np.array([one.base_from_tcp for one in seen]))


def stamp_of(observation: Observation, frame: CameraFrame) -> float:
    return observation.stamp if frame.stamp is None else frame.stamp


def thinned(frame: CameraFrame, max_width: int) -> CameraFrame:
    """Every n-th pixel, with 0 for depth that is missing or too far to be of use."""
    stride = -(-frame.depth.shape[1] // max_width)
    rgb = frame.rgb if stride == 1 else cv2.GaussianBlur(frame.rgb, (0, 0), stride / 2.5)
    depth = frame.depth[::stride, ::stride]
    depth = np.where((depth > 0.0) & (depth < MAX_DEPTH), depth, np.float32(0.0))
    intrinsics = frame.intrinsics / [[stride], [stride], [1]]
    rgb = np.ascontiguousarray(rgb[::stride, ::stride])
    return CameraFrame(rgb, depth, intrinsics, frame.base_from_camera, frame.stamp)


def unproject(intrinsics: Array, columns: Array, rows: Array, depth: Array) -> Array:
    (fx, _, cx), (_, fy, cy), _ = intrinsics
    return np.stack([(columns - cx) / fx * depth, (rows - cy) / fy * depth, depth], axis=-1)


def project(intrinsics: Array, points: Array) -> Array:
    """Columns and rows (..., 2). A point behind the camera lands far outside the image."""
    ahead = points[..., 2:] > 1e-3
    return np.where(ahead, points @ intrinsics[:2].T / np.where(ahead, points[..., 2:], 1.0), -1e4)


def depth_at(depth: Array, pixels: Array) -> Array:
    """At the nearest pixels to (..., 2) columns and rows; 0 outside the image."""
    cells = np.rint(pixels).astype(int)
    inside = ((cells >= 0) & (cells < depth.shape[::-1])).all(axis=-1)
    cells[~inside] = 0
    return np.where(inside, depth[cells[..., 1], cells[..., 0]], 0.0)


def on_hand(points_in_tcp: Array, beyond: float = 0.11) -> Array:
    """Whether points lie in the space that a gripper takes, up to ``beyond`` the tool frame."""
    x, y, z = np.moveaxis(points_in_tcp, -1, 0)
    return np.asarray((x * x + y * y < 0.14**2) & (z > -0.16) & (z < beyond))
