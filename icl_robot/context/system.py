"""What a probe has learnt about the cameras and the arm."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from icl_robot.context.checks import finite_array, rigid_pose
from icl_robot.context.observation import CameraFrame
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array

SYSTEM_VERSION = 1
MAX_TIME_OFFSET = 0.2
_FRAME_ARRAYS = ("rgb", "depth", "intrinsics", "base_from_camera")


@dataclass(frozen=True, eq=False)
class CameraModel:
    """Where one camera is, and how it errs.

    Attributes:
        mount_from_camera: The optical frame in the base frame or, ``on_wrist``, in the preset's
            tool frame.
        time_offset: Seconds to add to a frame's stamp to get its exposure on the joints' clock.
        depth_scale: The factor that makes its depth true.
        held_out_error: Metres, RMS, by which the fit misses surfaces in triplets left out of it.
        uncertainty: Metres, one standard error of the fit's random part, at the work.
        reference: A small calibrated frame without the robot, by which a bump is noticed.
        stale: It was bumped, and its pose is not to be used until the scene or a probe renews it.
        given: The 16 numbers of the user's own pose, where this model stems from that one.
    """

    mount_from_camera: Array
    on_wrist: bool = False
    time_offset: float = 0.0
    depth_scale: float = 1.0
    held_out_error: float | None = None
    uncertainty: float | None = None
    reference: CameraFrame | None = None
    stale: bool = False
    given: Sequence[float] | None = None

    def __post_init__(self) -> None:
        pose = rigid_pose("mount_from_camera", self.mount_from_camera)
        object.__setattr__(self, "mount_from_camera", pose)
        _check_range("time_offset", self.time_offset, -MAX_TIME_OFFSET, MAX_TIME_OFFSET)
        _check_range("depth_scale", self.depth_scale, 0.9, 1.1)

    def base_from_camera(self, base_from_tcp: Array) -> Array:
        """``base_from_tcp`` is the preset's tool frame at the time of the exposure."""
        return base_from_tcp @ self.mount_from_camera if self.on_wrist else self.mount_from_camera


@dataclass(frozen=True, eq=False)
class SystemModel:
    """The cameras by name, and the arm.

    Attributes:
        lag: Seconds by which the arm follows a command.
        gain: The share of a commanded displacement that the arm makes.
        tool_length_change: Metres since the previous probe. None where it is unknown: no camera
            saw the fingertips, this time or before.
        tool_extension: Metres by which the tool is longer than when its fingertips were first
            seen, which is taken to be the tool that the preset describes.
        fingertip: How far past the preset's tool frame the fingertips were last seen to reach.
        probe_box: The low and the high corner of the box that the probe moved in.
    """

    cameras: Mapping[str, CameraModel] = field(default_factory=dict)
    lag: float = 0.0
    gain: float = 1.0
    tool_length_change: float | None = None
    tool_extension: float = 0.0
    fingertip: float | None = None
    probe_box: Sequence[float] | None = None

    def __post_init__(self) -> None:
        _check_range("lag", self.lag, 0.0, 0.5)
        _check_range("gain", self.gain, 0.5, 1.5)
        _check_range("tool_extension", self.tool_extension, -0.3, 0.3)

    def with_camera(self, name: str, camera: CameraModel) -> "SystemModel":
        return replace(self, cameras={**self.cameras, name: camera})

    def with_given(self, given: Mapping[str, CameraModel]) -> "SystemModel":
        """With the user's cameras, except where a probe, or a bump of that very pose, is known."""
        known = {
            name: camera
            for name, camera in self.cameras.items()
            if camera.given is None
            or (name in given and np.allclose(camera.given, given[name].mount_from_camera.ravel()))
        }
        own = {
            name: replace(camera, given=camera.mount_from_camera.ravel().tolist())
            for name, camera in given.items()
        }
        return replace(self, cameras=own | known)

    def describe(self) -> str:
        lines = []
        for name, camera in self.cameras.items():
            place = ", ".join(f"{value:.3f}" for value in camera.mount_from_camera[:3, 3])
            error = camera.held_out_error
            lines.append(
                f"camera {name}: {'on the wrist' if camera.on_wrist else 'fixed'} at ({place}), "
                f"time offset {1000 * camera.time_offset:+.0f} ms, held-out error "
                + ("not measured" if error is None else f"{1000 * error:.1f} mm")
            )
        change = self.tool_length_change
        lines.append(
            f"arm: lag {1000 * self.lag:.0f} ms, gain {self.gain:.2f}, change of tool length "
            + ("unknown" if change is None else f"{1000 * change:+.0f} mm")
        )
        return "\n".join(lines)

    def to_bytes(self) -> bytes:
        arrays, cameras = {}, {}
        for number, (name, camera) in enumerate(self.cameras.items()):
            plain = dict(vars(camera))
            arrays[f"{number}.pose"] = plain.pop("mount_from_camera")
            if (reference := plain.pop("reference")) is not None:
                arrays |= {f"{number}.{part}": getattr(reference, part) for part in _FRAME_ARRAYS}
            cameras[name] = plain
        header = {**vars(self), "cameras": cameras, "version": SYSTEM_VERSION}
        text = json.dumps(header, default=lambda scalar: scalar.item())
        arrays["header"] = np.frombuffer(text.encode(), np.uint8)
        return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> "SystemModel":
        try:
            arrays = load(bytes(data))
            header = json.loads(arrays["header"].tobytes())
            if (version := header.pop("version")) > SYSTEM_VERSION:
                raise ValueError(f"it has format {version}; upgrade icl_robot")
            cameras = {
                name: CameraModel(arrays[f"{n}.pose"], **plain, reference=_reference(arrays, n))
                for n, (name, plain) in enumerate(header.pop("cameras").items())
            }
            return cls(cameras, **header)
        except (SafetensorError, AttributeError, KeyError, TypeError, ValueError) as error:
            raise UserError(f"cannot read the calibration: {error}") from error


def _reference(arrays: dict[str, Array], number: int) -> CameraFrame | None:
    if f"{number}.rgb" not in arrays:
        return None
    rgb, depth, intrinsics, pose = (arrays[f"{number}.{part}"] for part in _FRAME_ARRAYS)
    return CameraFrame(rgb, depth, intrinsics, pose)


def _check_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= finite_array(name, value, ()) <= high:
        raise UserError(f"{name} must lie between {low} and {high}, not {value}")
