"""A system model, applied to what the robot senses and to what it is told."""

from collections import deque
from dataclasses import replace
from functools import cache

import numpy as np

from icl_robot.context.chunk import ActionChunk
from icl_robot.context.observation import CameraFrame, LazyFrames, Observation
from icl_robot.context.system import SystemModel
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array, interpolate, invert, make_pose, transform_points
from icl_robot.probe.footage import on_hand, stamp_of
from icl_robot.probe.path import PosePath

HISTORY = 0.9  # seconds of tool poses to keep
MAX_EXTRAPOLATION = 0.1
MIN_LAG = 0.02  # a lag or a loss of gain below these is left alone
MIN_GAIN_ERROR = 0.03
_SPACER_RADIUS = 0.045


class Correction:
    """Takes one stream of raw observations, in time order. Record demos through it too."""

    def __init__(self, system: SystemModel) -> None:
        self.system = system
        self._tcp_from_tip = make_pose((0.0, 0.0, system.tool_extension))
        self._poses: deque[tuple[float, Array]] = deque()
        self._covered: tuple[float, Array] | None = None

    def note_pose(self, stamp: float, base_from_tcp: Array) -> None:
        """Optional: tool poses between observations place a moving wrist camera more exactly."""
        if self._poses and stamp < self._poses[-1][0] - HISTORY:  # the clock was reset
            self._poses.clear()
        if not self._poses or stamp > self._poses[-1][0] + 0.004:
            self._poses.append((stamp, base_from_tcp))
        while self._poses[0][0] < stamp - HISTORY:
            self._poses.popleft()

    def observation(self, raw: Observation) -> Observation:
        """With camera poses, true depth, and the tool frame at the present fingertips."""
        if raw.base_from_tcp is None:
            raise UserError("applying a calibration needs a tool pose (base_from_tcp)")
        tool, commanded = raw.base_from_tcp, raw.commanded_base_from_tcp
        self.note_pose(raw.stamp, tool)
        poses = tuple(self._poses)

        @cache
        def frame(name: str) -> CameraFrame:
            seen, camera = raw.frames[name], self.system.cameras.get(name)
            if camera is None:
                return seen
            exposed, then = stamp_of(raw, seen) + camera.time_offset, tool
            if camera.on_wrist and len(poses) > 1:
                times, path = zip(*poses, strict=True)
                then = PosePath(times, path, MAX_EXTRAPOLATION)(exposed)
            depth = seen.depth * np.float32(camera.depth_scale)
            pose = camera.base_from_camera(then)
            return CameraFrame(seen.rgb, depth, seen.intrinsics, pose, max(exposed, 0.0))

        return replace(
            raw,
            frames=LazyFrames(raw.frames, frame),
            base_from_tcp=tool @ self._tcp_from_tip,
            commanded_base_from_tcp=None if commanded is None else commanded @ self._tcp_from_tip,
            capsules=None if raw.capsules is None else self._cover(raw.stamp, raw.capsules, tool),
        )

    def chunk(self, wanted: ActionChunk, now: Observation) -> ActionChunk:
        """What to command so that the tool does as ``wanted``. ``now`` is a corrected one."""
        assert now.base_from_tcp is not None
        system, poses = self.system, wanted.base_from_tcp
        if system.lag >= MIN_LAG:
            path = np.array([now.base_from_tcp, *poses])
            index = np.interp(wanted.times + system.lag, [0.0, *wanted.times], range(len(path)))
            poses = interpolate(
                path[index.astype(int)], path[np.ceil(index).astype(int)], index % 1
            )
        if abs(system.gain - 1.0) >= MIN_GAIN_ERROR:
            poses = interpolate(now.base_from_tcp, poses, 1.0 / system.gain)
        return replace(wanted, base_from_tcp=self.preset_tool(poses))

    def preset_tool(self, base_from_tip: Array) -> Array:
        """Where the preset's tool frame is, when the present fingertips are at these poses."""
        return np.asarray(base_from_tip @ invert(self._tcp_from_tip))

    def _cover(self, stamp: float, capsules: Array, base_from_tcp: Array) -> Array:
        """The robot with its present tool, now and as a late or early camera shows it."""
        if extension := self.system.tool_extension:
            ends = capsules[:, :6].reshape(-1, 2, 3)
            hand = on_hand(transform_points(invert(base_from_tcp), ends)).min(axis=1)
            shift = np.r_[np.tile(extension * base_from_tcp[:3, 2], 2), 0.0]
            axis = np.array([(0.0, 0.0, -0.16), (0.0, 0.0, extension - 0.11)])
            spacer = np.r_[transform_points(base_from_tcp, axis).ravel(), _SPACER_RADIUS]
            capsules = np.vstack([capsules + hand[:, None] * shift, spacer])
        before, self._covered = self._covered, (stamp, capsules)
        if (
            before is None
            or before[1].shape != capsules.shape
            or not 0 < stamp - before[0] < HISTORY
        ):
            return capsules
        velocity = (capsules - before[1]) / (stamp - before[0])
        shifts = [velocity * camera.time_offset for camera in self.system.cameras.values()]
        ghosts = [(capsules + shift)[np.abs(shift).max(axis=1) > 0.002] for shift in shifts]
        return np.vstack([capsules, *ghosts])
