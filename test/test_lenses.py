"""Undistortion, and the registration of depth to colour."""

from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from icl_robot.errors import UserError
from icl_robot.formats.lenses import Lens, Registration
from icl_robot.geometry.poses import make_pose

M3T = Path(__file__).resolve().parents[2] / "shared" / "data" / "m3t"
K = np.array([[200.0, 0.0, 158.0], [0.0, 202.0, 121.0], [0.0, 0.0, 1.0]])


def info(**changes):
    whole = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    plain = {"width": 320, "height": 240, "binning_x": 0, "binning_y": 0, "roi": whole}
    lens = {"k": K.ravel(), "p": np.zeros(12), "d": [0.0] * 5, "distortion_model": "plumb_bob"}
    return SimpleNamespace(**(plain | lens | changes))


@pytest.mark.parametrize(
    ("model", "d", "bend"),
    [
        ("plumb_bob", [-0.2, 0.05, 0, 0, 0], lambda r: 1 - 0.2 * r**2 + 0.05 * r**4),
        (
            "rational_polynomial",
            [0.1, 0, 0, 0, 0, 0.4, 0, 0],
            lambda r: (10 + r**2) / (10 + 4 * r**2),
        ),
        (
            "equidistant",
            [0.05, 0, 0, 0, 0],
            lambda r: (np.arctan(r) + 0.05 * np.arctan(r) ** 3) / r,
        ),
    ],
)
def test_a_distorted_spot_lands_where_a_pinhole_sees_it(model, d, bend):
    ray, lens = np.array([0.6, -0.45]), Lens.of(info(distortion_model=model, d=d))
    column, row = np.rint(K[:2] @ [*ray * bend(np.linalg.norm(ray)), 1.0]).astype(int)
    depth = np.ones((240, 320), np.float32)
    depth[row - 2 : row + 3, column - 2 : column + 3] = 2.0
    flat = lens.undistort(depth)
    assert np.abs(np.argwhere(flat == 2.0).mean(axis=0)[::-1] - K[:2] @ [*ray, 1.0]).max() < 1.0
    assert set(np.unique(flat)) <= {0.0, 1.0, 2.0}


def test_binning_a_window_and_rectified_topics_change_the_intrinsics():
    window = SimpleNamespace(x_offset=20, y_offset=10, width=200, height=100)
    lens = Lens.of(info(binning_x=2, binning_y=2, roi=window))
    assert lens == Lens(100, 50, (100.0, 101.0), (69.0, 55.5))
    lens = Lens.of(info(d=[0.3, 0, 0, 0, 0], p=np.c_[0.9 * K, np.zeros(3)].ravel()), rectified=True)
    assert lens.focal[0] == 180.0 and not lens.distorts


def test_an_unusable_camera_info_is_named():
    for changes, cause in [
        ({"k": np.zeros(9)}, "calibrate the camera"),
        ({"d": [np.nan] * 5}, "calibrate the camera"),
        ({"distortion_model": "kannala", "d": [0.1] * 4}, "'kannala'"),
        ({"width": 100_000}, "100000x240"),
    ]:
        with pytest.raises(UserError, match=cause):
            Lens.of(info(**changes))


def test_a_near_thing_shifts_by_its_parallax_and_hides_the_wall():
    depth = np.full((120, 160), 2.0, np.float32)
    depth[40:80, 60:100] = 0.5
    coarse, fine = (
        Lens(160, 120, (100, 100), (79.5, 59.5)),
        Lens(240, 180, (160, 160), (119.5, 89.5)),
    )
    seen = Registration(coarse, fine, make_pose((0.05, 0.0, 0.0)))(depth)
    rows, columns = np.nonzero(seen == 0.5)
    assert (rows.mean(), columns.mean()) == pytest.approx((89.5, 119.5 + 16), abs=0.5)
    assert (seen[59:121, 105:167] == 0.5).all()
    assert (seen[70:110, 94:102] == 0.0).all()  # the wall that only the colour camera sees
    assert (seen[:50, 5:] == 2.0).all()


def _m3t_camera(name):
    storage = cv2.FileStorage(str(M3T / f"{name}_camera.yaml"), cv2.FILE_STORAGE_READ)
    keys = ("width", "height", "f_u", "f_v", "pp_x", "pp_y")
    width, height, *rest = (storage.getNode("intrinsics").getNode(key).real() for key in keys)
    lens = Lens(int(width), int(height), tuple(rest[:2]), tuple(rest[2:]))
    image = cv2.imread(str(M3T / f"{name}_camera_image_200.png"), cv2.IMREAD_UNCHANGED)
    return lens, storage.getNode("camera2world_pose").mat(), image


@pytest.mark.skipif(not M3T.is_dir(), reason=f"the M3T frames are not in {M3T}")
def test_a_real_cameras_depth_falls_on_the_bottle_in_its_colour_image():
    color, _, _ = _m3t_camera("color")
    source, color_from_depth, steps = _m3t_camera("depth")

    def misfit(pose):
        row = Registration(source, color, pose)(steps.astype(np.float32) / 1000)[230]
        bottle = np.flatnonzero(np.abs(row - row[460]) < 0.04)
        return np.abs(bottle[[0, -1]] - (412, 523)).max()  # model-labelled in the colour image

    assert misfit(color_from_depth) < 8 and misfit(np.eye(4)) > 25
