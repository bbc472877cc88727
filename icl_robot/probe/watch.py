"""Notices that a camera has moved, by comparing its frames with the scene and the hand."""

from dataclasses import dataclass, replace

import numpy as np

from icl_robot.context.observation import CameraFrame, Observation
from icl_robot.context.system import CameraModel, SystemModel
from icl_robot.geometry.poses import Array, angle_between, distance_between, invert
from icl_robot.probe.footage import thinned
from icl_robot.probe.hand_check import sees_through_hand
from icl_robot.probe.landmarks import (
    MIN_CORNERS,
    WIDTH,
    Landmarks,
    Sighting,
    occupied,
    reference_view,
    without_carried,
)
from icl_robot.probe.stillness import Stillness

PERIOD = 0.09  # seconds between checks, at least
ALARM = np.array([0.01, np.radians(1.0)])  # metres and radians
MIN_DISPLACEMENT = 0.8  # pixels; with less, a change of pose is the fit's own noise
TIMING_ERROR = 0.01  # seconds of a wrist camera's motion that are not held against it
CONFIRMATION = 0.35  # seconds for which the camera must seem moved
LOST_CONFIRMATION = 0.55
MIN_DEPTH_AGREEMENT = 0.25
_SUDDEN = 1.5  # seconds within which losing every landmark is not just a change of scene
_SEEN, _VANISHED = 0.4, 0.1  # shares of the landmarks in place, before a jolt and after it
_BY_CHANCE = 0.05
_TOO_FAST = 0.25  # metres a second, at which a small error in timing loses the landmarks too
_NEW_VIEW = np.array([0.008, np.radians(4.0)])
_SETTLED = np.array([0.003, np.radians(0.3)])
_RECOVERY_CORNERS = 50


@dataclass(frozen=True, eq=False)
class Bump:
    """A camera whose calibration no longer holds.

    Attributes:
        recovered: The model with its new pose, or None where the scene does not give one.
        marked: The model with the camera marked as stale, so that every later watch objects too.
    """

    camera: str
    reason: str
    recovered: SystemModel | None
    marked: SystemModel


class BumpWatch:
    """Give it each observation of a run, after ``Correction``."""

    def __init__(self, system: SystemModel) -> None:
        self._system = system
        self._watches = {name: _CameraWatch(camera) for name, camera in system.cameras.items()}
        self._checked = -np.inf

    @property
    def doubted(self) -> set[str]:
        """The cameras that seem to have moved, whether or not that is certain yet."""
        return {name for name, watch in self._watches.items() if watch.doubted is not None}

    def check(self, observation: Observation) -> Bump | None:
        if 0.0 <= observation.stamp - self._checked < PERIOD:
            return None
        self._checked, capsules = observation.stamp, occupied(observation)
        bumps = []
        for name, watch in self._watches.items():
            if name not in observation.frames:
                continue
            frame = thinned(observation.frames[name], WIDTH)
            if reason := watch.check(frame, capsules, observation):
                camera = watch.recover(frame, capsules, observation)
                recovered = None if camera is None else self._system.with_camera(name, camera)
                marked = self._system.with_camera(name, watch.marked())
                bumps.append(Bump(name, f"camera {name} {reason}", recovered, marked))
        return min(bumps, key=lambda bump: bump.recovered is None, default=None)

    def trusted(self, observation: Observation) -> Observation:
        """Without the poses of the doubted cameras."""
        if not (doubted := self.doubted):
            return observation
        frames = {
            name: replace(frame, base_from_camera=None) if name in doubted else frame
            for name, frame in observation.frames.items()
        }
        return replace(observation, frames=frames)


class _CameraWatch:
    def __init__(self, camera: CameraModel) -> None:
        self._camera = camera
        self._landmarks = None if camera.reference is None else Landmarks(camera.reference)
        self._previous: tuple[float, Array, CameraFrame] | None = None
        self._stillness = Stillness()
        # A view that was taken under a wrong pose would only confirm that pose.
        self._view_is_sound = camera.reference is not None or not camera.stale
        self._seen = self._vanished = False
        self._located = -np.inf
        self._missed_from = np.inf  # so many corners in view should be enough to locate it again
        self.doubted: float | None = None
        self._speed = np.zeros(2)
        self._errors: list[Array] = []  # believed_from_actual, since the doubt began

    def check(self, frame: CameraFrame, capsules: Array, observation: Observation) -> str:
        """Why the calibration is stale, or an empty string."""
        believed, stamp = frame.base_from_camera, observation.stamp
        assert believed is not None
        previous, self._previous = self._previous, (stamp, believed, frame)
        if self._camera.on_wrist and previous is not None and stamp > previous[0]:
            self._speed = _apart(previous[1], believed) / (stamp - previous[0])
            frame = without_carried(frame, previous[2])
        if self._landmarks is None:
            self._landmarks = Landmarks(reference_view(frame, capsules))
        sighting = self._landmarks.sight(frame, capsules)
        reason, patience = self._doubt(sighting, believed, stamp)
        if self._camera.on_wrist:
            self._stillness.add(frame, sighting.base_from_camera is not None and not reason)
            if self._stillness.has_jumped and not reason:
                reason, patience = "has moved on the wrist, or is blocked", LOST_CONFIRMATION
        if not (reason or self._camera.on_wrist) and sees_through_hand(frame, observation):
            reason, patience = "does not see the hand where it should be", LOST_CONFIRMATION
            self._view_is_sound = False
        if reason:
            self.doubted = stamp if self.doubted is None else self.doubted
            return reason if stamp - self.doubted >= patience else ""
        self.doubted, self._errors, self._view_is_sound = None, [], True
        self._seen = (sighting.in_place or 0.0) > _SEEN
        if self._outdated(sighting, believed):
            if sighting.base_from_camera is None:
                self._located = -np.inf  # nothing has confirmed the new reference yet
            self._landmarks = Landmarks(reference_view(frame, capsules))
        return ""

    def recover(
        self, frame: CameraFrame, capsules: Array, observation: Observation
    ) -> CameraModel | None:
        """The new calibration, if the camera has settled and the scene confirms it."""
        # A wrist camera's landmarks are a chain of views, too loose to calibrate from.
        if self._camera.on_wrist or len(self._errors) < 2 or not self._view_is_sound:
            return None
        assert self._landmarks is not None
        guess = replace(frame, base_from_camera=self._camera.mount_from_camera @ self._errors[-1])
        sighting = self._landmarks.sight(guess, capsules)
        pose, earlier = sighting.base_from_camera, self._camera.mount_from_camera @ self._errors[-2]
        if (
            pose is None
            or sighting.inliers < _RECOVERY_CORNERS
            or sighting.depth_agreement < 0.6
            or (_apart(pose, earlier) > _SETTLED).any()
            or sees_through_hand(replace(frame, base_from_camera=pose), observation)
        ):
            return None
        # The reference stays, so that errors do not add up from bump to bump.
        return replace(
            self.marked(),
            mount_from_camera=pose,
            held_out_error=None,
            uncertainty=None,
            stale=False,
        )

    def marked(self) -> CameraModel:
        assert self._landmarks is not None
        view = self._landmarks.reference if self._view_is_sound else None
        return replace(self._camera, reference=view, stale=True)

    def _doubt(self, sighting: Sighting, believed: Array, stamp: float) -> tuple[str, float]:
        actual = sighting.base_from_camera
        if self._camera.stale:
            if actual is not None:
                self._errors.append(invert(believed) @ actual)
            return "has moved since it was calibrated", LOST_CONFIRMATION
        if actual is None and (sighting.in_place or 0.0) > _SEEN:  # too close together for a pose
            self._vanished = False
            return "", 0.0
        if actual is None:
            sudden = stamp - self._located < _SUDDEN and sighting.expected >= self._missed_from
            if self._camera.on_wrist:  # it soon looks elsewhere, so a doubt stands until refuted
                if sighting.in_place is not None:
                    jolted = self._seen and self._speed[0] < _TOO_FAST
                    self._vanished = jolted and sighting.in_place < _VANISHED
                sudden |= self._vanished
            elif sighting.in_place is not None:  # a tripod that slides sees the table as far away
                sudden |= sighting.in_place < _BY_CHANCE
            if sudden or len(self._errors) >= 2 or sighting.depth_agreement < MIN_DEPTH_AGREEMENT:
                return "no longer sees its scene: it has moved, or is blocked", LOST_CONFIRMATION
            return "", 0.0
        self._vanished = False
        if sighting.inliers >= max(1.5 * MIN_CORNERS, sighting.expected / 2):
            self._located = stamp
            self._missed_from = min(3.0 * MIN_CORNERS, 0.9 * sighting.expected)
        error = _apart(believed, actual)
        if sighting.displacement < MIN_DISPLACEMENT or (error < self._tolerance).all():
            return "", 0.0
        self._errors.append(invert(believed) @ actual)
        moved = f"{1000 * error[0]:.0f} mm and {np.degrees(error[1]):.1f} degrees"
        return f"has moved by {moved}", CONFIRMATION

    @property
    def _tolerance(self) -> Array:
        return np.asarray(ALARM + TIMING_ERROR * self._speed)

    def _outdated(self, sighting: Sighting, believed: Array) -> bool:
        """Whether this frame should become the reference."""
        assert self._landmarks is not None
        if sighting.base_from_camera is None:
            return sighting.expected >= MIN_CORNERS or self._camera.on_wrist
        if not self._camera.on_wrist:
            return sighting.inliers < 0.7 * sighting.expected and sighting.displacement < 0.2
        moved_on = (_apart(self._landmarks.base_from_camera, believed) > _NEW_VIEW).any()
        return bool(moved_on and (_apart(sighting.base_from_camera, believed) < ALARM).all())


def _apart(first: Array, second: Array) -> Array:
    return np.array([distance_between(first, second), angle_between(first, second)])
