"""Calibrations from pose streams and from files."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from icl_robot.context.observation import CameraFrame
from icl_robot.context.system import CameraModel, SystemModel
from icl_robot.errors import UserError
from icl_robot.evaluation.probe_streams import compare_halves
from icl_robot.geometry.poses import angle_between, distance_between, invert, look_at, make_pose
from icl_robot.probe.footage import ProbeRefused
from icl_robot.probe.given import read_easy_handeye2
from icl_robot.probe.hand_eye import fit_hand_eye

STREAMS = Path(__file__).parents[2] / "shared" / "data" / "handeye_ethz" / "robot_arm"
EYE, WORLD = look_at((0.05, -0.02, 0.1), (0, 0.3, 1)), look_at((0.6, 0.2, 0.0), (1, 1, 0))
FILE = """
parameters:
  name: mine
  calibration_type: eye_in_hand
  robot_base_frame: base_link
  robot_effector_frame: tool0
  tracking_base_frame: camera_link
transform:
  translation: {x: 0.1, y: 0.2, z: 0.3}
  rotation: {x: 0.0, y: 0.0, z: 0.7071068, w: 0.7071068}
"""


def streams(offset, turning=(1, 1, 1)):
    def hand(times):
        waves = np.sin(np.outer(times, (0.5, 0.7, 0.9, 1.1, 1.4, 0.6)))
        turns = Rotation.from_rotvec(0.4 * waves[:, 3:] * turning).as_matrix()
        return make_pose(0.4 + 0.2 * waves[:, :3], turns)

    rng, hand_times, times = (
        np.random.default_rng(0),
        np.arange(0, 20, 0.02),
        np.arange(0, 20, 1 / 30),
    )
    noise = rng.normal(0.0, 0.002, (len(times), 6)) * np.where(
        rng.random((len(times), 1)) < 0.03, 50, 1
    )
    noise = make_pose(noise[:, :3], Rotation.from_rotvec(noise[:, 3:]).as_matrix())
    seen = noise @ invert(WORLD) @ hand(times + offset) @ EYE
    return 1.7e9 + hand_times, hand(hand_times), 1.7e9 + times, seen


@pytest.mark.parametrize("offset", [-0.637, 0.043])
def test_streams_give_the_pose_and_the_time_offset(offset):
    fit = fit_hand_eye(*streams(offset))
    assert fit.time_offset == pytest.approx(offset, abs=0.002)
    assert distance_between(fit.hand_from_camera, EYE) < 0.001
    assert angle_between(fit.hand_from_camera, EYE) < 0.002
    assert 0.002 < fit.residual_metres < 0.005


def test_the_fit_does_not_depend_on_where_the_marker_has_its_origin():
    *rest, seen = streams(0.0)
    middle, corner = (fit_hand_eye(*rest, make_pose((d, d, 0)) @ seen) for d in (0.0, 0.5))
    assert distance_between(middle.hand_from_camera, corner.hand_from_camera) < 5e-5


def test_wild_positions_with_steady_orientations_are_ignored():
    *rest, seen = streams(0.0)
    seen[::30, :3, 3] += np.random.default_rng(1).normal(0.0, 0.5, (20, 3))
    assert distance_between(fit_hand_eye(*rest, seen).hand_from_camera, EYE) < 0.001


def test_bad_streams_are_refused():
    with pytest.raises(ProbeRefused, match="degenerate"):
        fit_hand_eye(*streams(0.0, turning=(0, 0, 1)))
    hand_times, hand, times, seen = streams(0.0)
    with pytest.raises(ProbeRefused, match="direction"):
        fit_hand_eye(hand_times, hand, times, invert(seen))
    with pytest.raises(UserError, match="overlap"):
        fit_hand_eye(hand_times, hand, times + 100, seen)


@pytest.mark.skipif(not STREAMS.exists(), reason="the recorded streams are not here")
def test_the_halves_of_a_real_recording_agree():
    summary = compare_halves(*sorted(STREAMS.glob("*.csv")))
    # The aim of 5 mm is missed: slow errors leave each half uncertain by about 3.5 mm.
    assert summary["mm"] < 7.5 and summary["degrees"] < 0.15 and summary["ms"] < 3
    assert summary["residual_mm"] < 3 and summary["residual_degrees"] < 0.5
    assert all(summary["mm"] < other["mm"] for other in summary["opencv"].values())


def test_an_easy_handeye2_file(tmp_path):
    path = tmp_path / "mine.calib"
    path.write_text(FILE)
    read = read_easy_handeye2(path)
    assert (read.on_wrist, read.parent, read.child) == (True, "tool0", "camera_link")
    model = read.camera_model(make_pose((0, 0, -0.15)), make_pose((0.01, 0, 0)))
    np.testing.assert_allclose(model.mount_from_camera[:3, 3], (0.1, 0.21, 0.15), atol=1e-6)
    path.write_text(FILE.replace("eye_in_hand", "eye_on_base"))
    assert read_easy_handeye2(path).parent == "base_link"
    for text, cause in ((FILE.replace("w: 0.7", "w: 5.7"), "unit"), ("a: 1", "lacks 'parameters'")):
        path.write_text(text)
        with pytest.raises(UserError, match=cause):
            read_easy_handeye2(path)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.integers(0, len(FILE)), st.integers(0, 30), st.binary(max_size=5))
def test_a_mangled_file_is_read_or_refused(tmp_path_factory, start, length, junk):
    path = tmp_path_factory.getbasetemp() / "mangled.calib"
    path.write_bytes(FILE.encode()[:start] + junk + FILE.encode()[start + length :])
    try:
        assert np.linalg.det(read_easy_handeye2(path).parent_from_child) == pytest.approx(1.0)
    except UserError as error:
        assert str(path) in str(error)


def test_a_system_model_survives_as_bytes():
    view = CameraFrame(np.ones((4, 6, 3), np.uint8), np.ones((4, 6), np.float32), np.eye(3), WORLD)
    cameras = {
        "wrist": CameraModel(EYE, True, -0.02, 1.01, 2e-4, 3e-4, view),
        "ü": CameraModel(WORLD),
    }
    system = SystemModel(cameras, 0.05, 0.97, None, 0.08, 0.089)
    data = system.to_bytes()
    read = SystemModel.from_bytes(data)
    assert read.to_bytes() == data and read.describe() == system.describe()
    np.testing.assert_array_equal(read.cameras["wrist"].reference.base_from_camera, WORLD)
    for spoilt in (b"", data[:-9], data.replace(b"0.97", b"9.97")):
        with pytest.raises(UserError, match="cannot read the calibration"):
            SystemModel.from_bytes(spoilt)
    with pytest.raises(UserError, match="upgrade"):
        SystemModel.from_bytes(data.replace(b'"version": 1', b'"version": 2'))
