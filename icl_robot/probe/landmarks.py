"""Corners of the static scene, and the camera's pose as they show it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from icl_robot.context.observation import CameraFrame, Observation
from icl_robot.geometry.clouds import inside_capsules
from icl_robot.geometry.poses import Array, invert, make_pose, transform_points
from icl_robot.probe.footage import depth_at, project, thinned, unproject
from icl_robot.probe.tracks import flow

WIDTH = 450  # pixels, at most
MIN_CORNERS = 20
MIN_CELLS = 6  # of 4 x 4 over the image: more than any one object covers
INLIER_PIXELS = 1.2
_ROBOT_MARGIN = 0.03
_CARRIED_PIXELS = 3.0
_IN_PLACE_PIXELS = 3.0
_CARRIED_CHANGE = 22  # grey levels of `contrast`; unrelated texture differs by about 60
_HANDLED = 0.07  # what is this near the tool may be moving with it


def occupied(observation: Observation) -> Array:
    """Capsules around what is not static: the robot, and whatever it may hold."""
    assert observation.base_from_tcp is not None
    tool = observation.base_from_tcp
    hand = np.r_[tool[:3, 3], tool[:3, 3] - 0.15 * tool[:3, 2], _HANDLED - _ROBOT_MARGIN]
    return np.vstack([hand, *([] if observation.capsules is None else observation.capsules)])


def reference_view(frame: CameraFrame, capsules: Array) -> CameraFrame:
    """A small copy of a calibrated frame, with no depth where the robot is."""
    assert frame.base_from_camera is not None
    small = thinned(frame, WIDTH)
    rows, columns = _grid(small.depth)
    points = unproject(small.intrinsics, columns, rows, small.depth).reshape(-1, 3)
    robot = inside_capsules(
        transform_points(frame.base_from_camera, points), capsules, _ROBOT_MARGIN
    )
    return replace(small, depth=small.depth * ~robot.reshape(rows.shape), stamp=None)


def without_carried(frame: CameraFrame, earlier: CameraFrame) -> CameraFrame:
    """No depth where the image stayed the same though the camera moved: the hand carries that."""
    assert frame.base_from_camera is not None and earlier.base_from_camera is not None
    if frame.depth.shape != earlier.depth.shape:
        return frame
    rows, columns = _grid(frame.depth)
    points = unproject(frame.intrinsics, columns, rows, frame.depth).reshape(-1, 3)
    then = transform_points(invert(earlier.base_from_camera) @ frame.base_from_camera, points)
    pixels = project(frame.intrinsics, then).reshape(*rows.shape, 2)
    should_move = np.hypot(pixels[..., 0] - columns, pixels[..., 1] - rows) > _CARRIED_PIXELS
    change = cv2.blur(cv2.absdiff(contrast(frame.rgb), contrast(earlier.rgb)), (15, 15))
    carried = should_move & (frame.depth > 0.0) & (change < _CARRIED_CHANGE)
    carried = cv2.dilate(carried.astype(np.uint8), np.ones((11, 11), np.uint8))
    return replace(frame, depth=frame.depth * (carried == 0))


@dataclass(frozen=True, eq=False)
class Sighting:
    """What one frame shows of the landmarks.

    Attributes:
        expected: How many should be visible.
        depth_agreement: The share of the scene that is as far away as expected.
        in_place: The share of those expected that are found where they should be.
        base_from_camera: The pose that most agree on; None if they are too few or too close.
        inliers: How many agree on it.
        displacement: Their median distance, in pixels, from where they were expected.
    """

    expected: int
    depth_agreement: float
    in_place: float | None = None
    base_from_camera: Array | None = None
    inliers: int = 0
    displacement: float = 0.0


class Landmarks:
    def __init__(self, reference: CameraFrame) -> None:
        assert reference.base_from_camera is not None
        self.reference = reference
        self.base_from_camera: Array = reference.base_from_camera
        self._grey = contrast(reference.rgb)
        depth, square = reference.depth, np.ones((5, 5), np.uint8)
        depth = np.where(depth > 0.0, depth, cv2.morphologyEx(depth, cv2.MORPH_CLOSE, square))
        smooth = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, square) < 0.01 + 0.03 * depth
        usable = smooth & (depth > 0.0)
        mask = usable.astype(np.uint8)
        found = cv2.goodFeaturesToTrack(self._grey, 250, 0.02, 10, mask=mask, blockSize=7)
        self._corners = np.empty((0, 2), np.float32) if found is None else found[:, 0]
        mean = cv2.blur(depth, (3, 3))

        def lifted(pixels: Array) -> Array:
            local = unproject(
                reference.intrinsics, pixels[:, 0], pixels[:, 1], depth_at(mean, pixels)
            )
            return transform_points(self.base_from_camera, local)

        self._points = lifted(self._corners)
        self._surface = lifted(12 * np.argwhere(usable[::12, ::12])[:, ::-1])

    def sight(self, frame: CameraFrame, capsules: Array) -> Sighting:
        """``frame`` is thinned to ``WIDTH``, and carries the pose that it is believed to have."""
        gaps = _gaps(self._surface, frame, capsules)[1]
        gaps = gaps[np.isfinite(gaps)]
        agreement = float(np.mean(np.abs(gaps) < 0.025)) if len(gaps) >= 2 * MIN_CORNERS else 1.0
        pixels, gaps = _gaps(self._points, frame, capsules)
        visible = np.flatnonzero(gaps > -0.08)
        unsure = Sighting(len(visible), agreement)
        if len(visible) < MIN_CORNERS:
            return unsure
        # Undo the camera's own motion first, so that each corner looks as it did.
        corners = self._corners[visible]
        warp = cv2.findHomography(corners, pixels[visible], cv2.LMEDS)[0]
        if warp is None:
            return unsure
        seen = self._warped(frame, warp)
        located, in_place = self._follow(seen, warp, visible, pixels, frame)
        if located is None or len(located[1]) < len(visible) / 3:
            # A knock slides the whole image, too far to follow a corner on faint texture.
            x, y = cv2.phaseCorrelate(self._grey.astype(np.float32), seen.astype(np.float32))[0]
            warp = warp @ np.array([(1.0, 0.0, x), (0.0, 1.0, y), (0.0, 0.0, 1.0)])
            slid = self._follow(self._warped(frame, warp), warp, visible, pixels, frame)[0]
            if slid is not None and (located is None or len(slid[1]) > 1.5 * len(located[1])):
                located = slid
        if located is None:
            return replace(unsure, in_place=in_place)
        pose, shifts = located
        shift = float(np.median(shifts))
        return Sighting(len(visible), agreement, in_place, pose, len(shifts), shift)

    def _warped(self, frame: CameraFrame, warp: Array) -> Array:
        flags, size = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR, self._grey.shape[::-1]
        rgb = cv2.warpPerspective(
            frame.rgb, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        return contrast(rgb)

    def _follow(
        self, seen: Array, warp: Array, visible: Array, expected: Array, frame: CameraFrame
    ) -> tuple[tuple[Array, Array] | None, float]:
        """The pose, with each agreeing corner's distance from ``expected``; and ``in_place``."""
        moved, kept = flow(self._grey, seen, self._corners[visible], window=17, levels=2)
        found = cv2.perspectiveTransform(moved[None].astype(float), warp)[0][kept]
        shifts = np.linalg.norm(found - expected[visible[kept]], axis=1)
        in_place = np.count_nonzero(shifts < _IN_PLACE_PIXELS) / len(visible)
        if kept.sum() < MIN_CORNERS:
            return None, in_place
        located = _locate(self._points[visible[kept]], found, frame)
        return located and (located[0], shifts[located[1]]), in_place


def _grid(image: Array) -> Array:
    return np.indices(image.shape)


def contrast(rgb: Array) -> Array:
    """Texture at one strength everywhere: light does not matter, and a faint table counts."""
    grey = cv2.GaussianBlur(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32), (3, 3), 0)
    detail = grey - cv2.blur(grey, (21, 21))
    strength = cv2.blur(np.abs(detail), (11, 11)) + 1.0
    return np.asarray(128.0 + 50.0 * detail / strength).clip(0, 255).astype(np.uint8)


def _gaps(points: Array, frame: CameraFrame, capsules: Array) -> tuple[Array, Array]:
    """Pixels, and how far behind each point a surface is seen; NaN if none, or the robot."""
    assert frame.base_from_camera is not None
    local = transform_points(invert(frame.base_from_camera), points)
    pixels = project(frame.intrinsics, local)
    depth = depth_at(frame.depth, pixels)
    seen = transform_points(
        frame.base_from_camera, unproject(frame.intrinsics, pixels[:, 0], pixels[:, 1], depth)
    )
    known = (depth > 0.0) & ~inside_capsules(seen, capsules, _ROBOT_MARGIN)
    return pixels, np.where(known, depth - local[:, 2], np.nan)


def _locate(points: Array, pixels: Array, frame: CameraFrame) -> tuple[Array, Array] | None:
    """The camera's pose, and which of the points agree with it."""
    assert frame.base_from_camera is not None
    intrinsics, local = frame.intrinsics, transform_points(invert(frame.base_from_camera), points)
    inliers = np.linalg.norm(project(intrinsics, local) - pixels, axis=1) < INLIER_PIXELS
    if inliers.mean() < 0.8:
        chosen = cv2.solvePnPRansac(
            local,
            pixels,
            intrinsics,
            None,
            reprojectionError=INLIER_PIXELS,
            flags=cv2.SOLVEPNP_AP3P,
        )[3]
        # Objects move more often than cameras, so "nothing moved" wins unless clearly outvoted.
        if chosen is not None and len(chosen) > 1.5 * inliers.sum():
            inliers = np.isin(np.arange(len(points)), chosen)
    turn, shift = np.zeros((3, 1)), np.zeros((3, 1))
    for _ in range(3):
        cells = np.unique((4 * pixels[inliers] / frame.depth.shape[::-1]).astype(int), axis=0)
        if inliers.sum() < MIN_CORNERS or len(cells) < MIN_CELLS:
            return None
        turn, shift = cv2.solvePnPRefineLM(
            local[inliers], pixels[inliers], intrinsics, None, turn, shift
        )
        actual_from_believed = make_pose(shift.ravel(), cv2.Rodrigues(turn)[0])
        placed = project(intrinsics, transform_points(actual_from_believed, local))
        misses = np.linalg.norm(placed - pixels, axis=1)
        inliers = misses < np.clip(3.0 * np.median(misses[inliers]), 0.3, INLIER_PIXELS)
    return frame.base_from_camera @ invert(actual_from_believed), inliers
