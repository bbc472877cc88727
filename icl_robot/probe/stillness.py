"""A test of a wrist camera that needs no depth: while the arm rests, its image must rest too.

At the work, such a camera is often nearer to things than its depth reaches.
"""

import cv2
import numpy as np

from icl_robot.context.observation import CameraFrame
from icl_robot.geometry.poses import angle_between, distance_between
from icl_robot.probe.landmarks import contrast
from icl_robot.probe.tracks import flow

_NEAREST = 0.07  # metres to the scene
_MAX_DRIFT = 0.08  # radians by which the arm's own motion may have shifted the view
_SLACK = 0.006
_FEWEST_CORNERS = 12
_STEADY, _JUMPED = 0.4, 0.15  # shares of the corners that stay in place


class Stillness:
    """``has_jumped`` holds until the earlier image returns, as after something passing by."""

    def __init__(self) -> None:
        self.has_jumped = False
        self._earlier: CameraFrame | None = None
        self._textured = False  # else the corners may be the sensor's noise

    def add(self, frame: CameraFrame, confirmed: bool) -> None:
        """``confirmed`` says that other evidence shows this frame's pose to be right."""
        share = None
        if self._earlier is not None and not confirmed:
            share = _share_in_place(self._earlier, frame)
        if share is not None:
            self.has_jumped = self._textured and share < _JUMPED
        self.has_jumped &= not confirmed
        if not self.has_jumped:
            self._earlier = frame
            self._textured = confirmed or (self._textured if share is None else share >= _STEADY)


def _share_in_place(earlier: CameraFrame, frame: CameraFrame) -> float | None:
    """Of the earlier frame's corners. None where the arm moved too much, or the view is blank."""
    then, now = earlier.base_from_camera, frame.base_from_camera
    assert then is not None and now is not None
    drift = distance_between(then, now) / _NEAREST + angle_between(then, now)
    if drift > _MAX_DRIFT or earlier.rgb.shape != frame.rgb.shape:
        return None
    first, second = contrast(earlier.rgb), contrast(frame.rgb)
    corners = cv2.goodFeaturesToTrack(first, 80, 0.05, 15, blockSize=7)
    if corners is None or len(corners) < _FEWEST_CORNERS:
        return None
    moved, kept = flow(first, second, corners[:, 0], window=17, levels=2)
    shifts = np.linalg.norm(moved - corners[:, 0], axis=1) / frame.intrinsics[0, 0]
    return float(np.mean(kept & (shifts < drift + _SLACK)))
