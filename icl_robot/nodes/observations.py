"""Joins camera frames with the arm's state at the same moment, for the recorder and policy."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from std_msgs.msg import String

from icl_robot.context.observation import CameraFrame, Observation
from icl_robot.context.system import CameraModel, SystemModel
from icl_robot.errors import UserError
from icl_robot.formats.images import decode_color, decode_depth
from icl_robot.geometry.poses import Array, interpolate
from icl_robot.msg import RgbdFrame, RobotState
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.shell import Shell
from icl_robot.probe.correction import Correction

MAX_STATE_GAP = 0.25  # seconds between a frame and the nearest state
_RECENT = 0.25  # seconds of tool poses that a calibration is told of


def _stamp(message: RgbdFrame | RobotState) -> float:
    return convert.seconds(message.header.stamp)


@dataclass(frozen=True)
class Snapshot:
    """The messages of one observation. Decoding waits until someone wants it."""

    frames: Mapping[str, RgbdFrame]
    states: Sequence[RobotState]

    @property
    def stamp(self) -> float:
        return max(map(_stamp, self.frames.values()))

    @property
    def state(self) -> RobotState:
        """The one nearest to the frames."""
        before, after, share = self._around(self.stamp)
        return before if share < 0.5 else after

    @property
    def joints(self) -> Array:
        """The newest."""
        return np.array(self.states[-1].positions)

    def given_cameras(self) -> dict[str, CameraModel]:
        """Those that the user has calibrated."""
        return {
            name: CameraModel(convert.pose_of(at.mount_from_camera), at.mount == RgbdFrame.TOOL)
            for name, at in self.frames.items()
            if at.mount != RgbdFrame.UNCALIBRATED
        }

    def system(self, stored: SystemModel) -> SystemModel:
        system = stored.with_given(self.given_cameras())
        if not system.cameras.keys() & self.frames.keys():
            raise UserError("no camera is calibrated; run `icl-robot probe`")
        return system

    def decode(self, correction: Correction | None = None) -> Observation:
        """The raw observation. ``correction`` learns how the tool moved around it."""
        if correction and any(camera.on_wrist for camera in correction.system.cameras.values()):
            for state in self.states:
                if abs(_stamp(state) - self.stamp) < _RECENT:
                    correction.note_pose(_stamp(state), convert.pose_of(state.base_from_tcp))
        before, after, share = self._around(self.stamp)

        def blend(field: str) -> Array:
            first, second = np.array(getattr(before, field)), np.array(getattr(after, field))
            return first + share * (second - first)

        return Observation(
            stamp=self.stamp,
            frames={name: self._decode_frame(frame) for name, frame in self.frames.items()},
            base_from_tcp=self._base_from_tcp(self.stamp),
            gripper_width=float(blend("gripper_width")),
            joints=blend("positions"),
            capsules=blend("capsules").reshape(-1, 7),
        )

    def _decode_frame(self, frame: RgbdFrame) -> CameraFrame:
        intrinsics = np.reshape(frame.intrinsics, (3, 3))
        rgb, depth = decode_color(frame.color), decode_depth(frame.depth)
        return CameraFrame(rgb, depth, intrinsics, stamp=_stamp(frame))

    def _base_from_tcp(self, stamp: float) -> Array:
        before, after, share = self._around(stamp)
        first, second = convert.pose_of(before.base_from_tcp), convert.pose_of(after.base_from_tcp)
        return interpolate(first, second, share)

    def _around(self, stamp: float) -> tuple[RobotState, RobotState, float]:
        """The states on either side of ``stamp``, and how far it lies from the first."""
        index = float(np.interp(stamp, [*map(_stamp, self.states)], range(len(self.states))))
        return self.states[int(index)], self.states[int(np.ceil(index))], index % 1.0


class ObservationStream:
    """Calls back whenever every camera has a new frame and the arm's state has caught up."""

    def __init__(self, node: Shell, callback: Callable[[Snapshot], None], backlog: int) -> None:
        """``backlog`` is the number of frames that may queue while the node is busy."""
        self._node, self._callback = node, callback
        self._cameras = node.camera_names()
        self._fresh: dict[str, RgbdFrame] = {}
        self._faults: dict[str, str] = {}
        self._waiting: deque[dict[str, RgbdFrame]] = deque(maxlen=backlog + 8)
        self._states: deque[RobotState] = deque(maxlen=400)
        self._heard = dict.fromkeys([names.ROBOT_STATE, *map(names.frames, self._cameras)], -np.inf)
        node.create_subscription(RobotState, names.ROBOT_STATE, self._on_state, qos.reliable(100))
        for camera in self._cameras:
            topic = names.frames(camera)
            node.create_subscription(RgbdFrame, topic, self._on_frame, qos.reliable(backlog))
            on_fault = partial(self._on_fault, camera)
            node.create_subscription(String, names.camera_fault(camera), on_fault, qos.LATCHED)

    def why_silent(self) -> str:
        """Names the input that is furthest behind, or what the camera node finds wrong."""
        if fault := "; ".join(filter(None, self._faults.values())):
            return fault
        topic = min(self._heard, key=self._heard.__getitem__)
        if np.isinf(self._heard[topic]):
            return f"nothing has arrived on /{topic}"
        return (
            f"the newest message on /{topic} is {self._node.now() - self._heard[topic]:.1f} s old"
        )

    def _on_fault(self, camera: str, fault: String) -> None:
        self._faults[camera] = fault.data

    def _on_state(self, state: RobotState) -> None:
        if self._states and _stamp(state) < _stamp(self._states[-1]):  # the clock was reset
            self._states.clear()
            self._waiting.clear()
        self._states.append(state)
        self._heard[names.ROBOT_STATE] = _stamp(state)
        self._release()

    def _on_frame(self, frame: RgbdFrame) -> None:
        self._heard[names.frames(frame.camera)] = _stamp(frame)
        self._fresh[frame.camera] = frame
        if len(self._fresh) == len(self._cameras):
            self._waiting.append({camera: self._fresh.pop(camera) for camera in self._cameras})
            self._release()

    def _release(self) -> None:
        while self._waiting and self._states:
            snapshot = Snapshot(self._waiting[0], tuple(self._states))
            stamp = snapshot.stamp
            if stamp > _stamp(self._states[-1]):
                return
            self._waiting.popleft()
            if any(abs(_stamp(state) - stamp) <= MAX_STATE_GAP for state in reversed(self._states)):
                self._callback(snapshot)
            else:
                self._node.complain("dropping a frame that has no arm state near its stamp")
