"""The sample shelf scene of the MIT-Princeton Amazon Picking Challenge vision toolbox."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from icl_robot.context.observation import CameraFrame
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array, invert, make_pose, transform_points


@dataclass(frozen=True)
class Region:
    """A box around one object: metres in the world frame, and degrees about x, y and z."""

    centre: tuple[float, float, float]
    half: tuple[float, float, float]
    angles: tuple[float, float, float]

    def contains(self, points: Array) -> Array:
        rotation = Rotation.from_euler("xyz", self.angles, degrees=True).as_matrix()
        local = transform_points(invert(make_pose(self.centre, rotation)), points)
        return np.asarray((np.abs(local) < self.half).all(axis=-1))


# Model-labelled from the photographs. Only the judge sees these.
OBJECTS = {
    "tissue box": Region((1.805, 0.013, 1.082), (0.05, 0.062, 0.063), (0.0, 0.0, -11.0)),
    "picture book": Region((1.625, 0.111, 1.122), (0.075, 0.008, 0.102), (-14.0, 0.0, -2.0)),
    "joke book": Region((1.571, -0.130, 1.124), (0.055, 0.007, 0.082), (7.5, 0.0, 3.0)),
    "craft stems": Region((1.665, -0.076, 1.04), (0.155, 0.036, 0.018), (0.0, 0.0, -1.0)),
}


def read_views(folder: Path) -> list[CameraFrame]:
    """The frames of the scene in or under ``folder``, with the world as the base frame."""
    info = next(folder.glob("**/cam.info.txt"), None)
    if info is None:
        raise UserError(f"{folder} holds no cam.info.txt; it should be the toolbox's data/sample")
    blocks = dict(block.split("\n", 1) for block in info.read_text().split("# ")[1:])

    def matrix(title: str) -> Array:
        if title not in blocks:
            raise UserError(f"{info} has no block called {title!r}")
        return np.loadtxt(blocks[title].splitlines())

    views = []
    for path in sorted(info.parent.glob("frame-*.color.png")):
        name = path.name.split(".")[0]
        bgr = cv2.imread(str(path))
        stored = cv2.imread(str(path.with_name(f"{name}.depth.png")), cv2.IMREAD_UNCHANGED)
        if bgr is None or stored is None:
            raise UserError(f"cannot read the colour and depth of {name} in {info.parent}")
        depth = ((stored >> 3) | (stored << 13)) / 1e4  # the toolbox rotates the bits
        pose = matrix(f"Camera-to-world extrinsic matrix (camera pose) for {name}")
        views.append(
            CameraFrame(bgr[..., ::-1], depth, matrix("Color camera intrinsic matrix"), pose)
        )
    if len(views) < 2:
        raise UserError(f"{info.parent} must hold at least two frames")
    return views
