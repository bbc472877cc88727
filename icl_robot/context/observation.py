"""What the robot senses at one moment."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from icl_robot.context.checks import finite_array, rigid_pose
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array

MAX_IMAGE_SIDE = 4096
MAX_GRIPPER_WIDTH = 0.5


@dataclass(frozen=True, eq=False)
class CameraFrame:
    """One colour image with the depth that is aligned to it.

    Attributes:
        rgb: (H, W, 3) uint8.
        depth: (H, W) float32, metres along the optical axis. 0 or NaN where there is none.
        intrinsics: (3, 3) pinhole matrix.
        base_from_camera: The optical frame's pose; None before calibration.
        stamp: Seconds, where the frame's time differs from its observation's.
    """

    rgb: Array
    depth: Array
    intrinsics: Array
    base_from_camera: Array | None = None
    stamp: float | None = None

    def __post_init__(self) -> None:
        rgb, depth = np.asarray(self.rgb), np.asarray(self.depth)
        if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
            raise UserError(f"rgb must be uint8 of shape (H, W, 3), not {rgb.dtype} {rgb.shape}")
        if max(rgb.shape) > MAX_IMAGE_SIDE:
            raise UserError(f"rgb has shape {rgb.shape}; the limit is {MAX_IMAGE_SIDE} a side")
        if depth.shape != rgb.shape[:2]:
            raise UserError(
                f"depth must be aligned to rgb, with shape {rgb.shape[:2]}, not {depth.shape}"
            )
        if depth.dtype.kind != "f":
            raise UserError(
                f"depth must be floats in metres, not {depth.dtype}; divide millimetres by 1000"
            )
        intrinsics = finite_array("intrinsics", self.intrinsics, (3, 3))
        if min(intrinsics[0, 0], intrinsics[1, 1]) <= 0.0 or intrinsics[2, :2].any():
            raise UserError("intrinsics must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], fx, fy > 0")
        object.__setattr__(self, "rgb", rgb)
        object.__setattr__(self, "depth", depth.astype(np.float32, copy=False))
        object.__setattr__(self, "intrinsics", intrinsics)
        if self.base_from_camera is not None:
            pose = rigid_pose("base_from_camera", self.base_from_camera)
            object.__setattr__(self, "base_from_camera", pose)


class LazyFrames(Mapping[str, CameraFrame]):
    """Frames that ``load`` makes from a camera's name, only when one is read."""

    def __init__(self, names: Iterable[str], load: Callable[[str], CameraFrame]) -> None:
        self._names, self._load = tuple(names), load

    def __getitem__(self, name: str) -> CameraFrame:
        return self._load(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True, eq=False)
class Observation:
    """The cameras and the arm at one moment.

    Attributes:
        stamp: Seconds.
        frames: Frames by camera name. May be empty, and may load a frame only when it is read.
        base_from_tcp: The tool's pose; z points out between the fingers, which close along y.
        gripper_width: Metres between the fingers.
        joints: (J,) radians, in chain order.
        capsules: (K, 7) volumes that cover the robot: both ends in the base frame, and the radius.
        wrench: (6,) newtons and newton metres on the tool, in the base frame.
        commanded_base_from_tcp: Where the tool was told to be. A compliant arm presses with the
            difference.
        commanded_gripper_width: The width that the gripper was told to reach.
        grip_force: Newtons that the gripper was told to close with.
    """

    stamp: float
    frames: Mapping[str, CameraFrame]
    base_from_tcp: Array | None = None
    gripper_width: float = 0.0
    joints: Array | None = None
    capsules: Array | None = None
    wrench: Array | None = None
    commanded_base_from_tcp: Array | None = None
    commanded_gripper_width: float | None = None
    grip_force: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.frames, Mapping):
            raise UserError('frames must map camera names to frames, as in {"front": frame}')
        for name in ("stamp", "gripper_width"):
            object.__setattr__(self, name, float(finite_array(name, getattr(self, name), ())))
        if not -0.01 <= self.gripper_width <= MAX_GRIPPER_WIDTH:
            raise UserError(
                f"gripper_width is {self.gripper_width}; give metres, 0 to {MAX_GRIPPER_WIDTH}"
            )
        for name in ("base_from_tcp", "commanded_base_from_tcp"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, rigid_pose(name, getattr(self, name)))
        for name, shape in (("joints", (-1,)), ("capsules", (-1, 7)), ("wrench", (6,))):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, finite_array(name, getattr(self, name), shape))
