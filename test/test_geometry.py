import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from icl_robot.geometry.clouds import fit_level, height_above, inside_capsules, thin
from icl_robot.geometry.poses import (
    angle_between,
    interpolate,
    invert,
    look_at,
    make_pose,
    planar_pose,
    pose_from_quaternion,
    quaternion_of,
    transform_points,
    yaw_of,
)
from icl_robot.geometry.rigid import upright_step

quick = settings(max_examples=40, derandomize=True, deadline=None)
generators = st.integers(0, 2**32).map(np.random.default_rng)


def random_pose(rng):
    return make_pose(rng.normal(size=3), Rotation.from_quat(rng.normal(size=4)).as_matrix())


@quick
@given(generators)
def test_inverse_and_quaternion_undo_a_pose(rng):
    pose, points = random_pose(rng), rng.normal(size=(5, 3))
    assert np.allclose(transform_points(invert(pose), transform_points(pose, points)), points)
    assert np.allclose(pose_from_quaternion(pose[:3, 3], quaternion_of(pose)), pose)


@quick
@given(generators, st.floats(0.0, 1.0))
def test_interpolation_takes_the_shortest_turn(rng, share):
    first, second = random_pose(rng), random_pose(rng)
    between, whole = interpolate(first, second, share), angle_between(first, second)
    assert np.isclose(angle_between(first, between), share * whole, atol=1e-6)
    assert np.isclose(angle_between(between, second), (1.0 - share) * whole, atol=1e-6)


@quick
@given(st.floats(-3.14, 3.14))
def test_yaw_is_read_back(yaw):
    assert np.isclose(yaw_of(planar_pose(yaw, (1.0, 2.0, 3.0))), yaw)


@quick
@given(generators)
def test_a_camera_looks_at_its_target_with_the_sky_up(rng):
    eye, target = rng.normal(size=(2, 3))
    pose = look_at(eye, target)
    assert np.allclose(transform_points(invert(pose), target), (0, 0, np.linalg.norm(target - eye)))
    assert pose[2, 1] < 0.0


@quick
@given(generators)
def test_thinning_leaves_no_point_far_from_a_kept_one(rng):
    points = rng.normal(0.0, 0.02, (300, 3))
    kept = points[thin(points, 0.02)]
    assert len(kept) < len(points)
    assert cdist(points, kept).min(axis=1).max() <= 0.02 * np.sqrt(3.0)


@quick
@given(generators)
def test_capsules_agree_with_a_string_of_spheres(rng):
    start, end, points = rng.normal(size=3), rng.normal(size=3), rng.normal(size=(200, 3))
    distances = cdist(points, np.linspace(start, end, 2000)).min(axis=1)
    clear = np.abs(distances - 0.8) > 1e-3
    inside = inside_capsules(points, np.array([[*start, *end, 0.7]]), margin=0.1)
    assert (inside == (distances < 0.8))[clear].all()


@quick
@given(generators)
def test_a_level_is_fitted_through_clutter(rng):
    level = np.array([*rng.uniform(-0.02, 0.02, 2), 0.3])
    points = rng.uniform(-0.3, 0.3, (500, 3))
    points[:, 2] -= height_above(points, level)
    table = points.copy()
    points[:200, 2] += rng.uniform(0.02, 0.1, 200)
    assert np.abs(height_above(table, fit_level(points, 0.3))).max() < 1e-3


@quick
@given(generators)
def test_upright_steps_reach_the_motion(rng):
    source = rng.normal(0.0, 0.05, (30, 3))
    truth = planar_pose(rng.uniform(-1.5, 1.5), rng.normal(size=3))
    pulls = [(transform_points(truth, source)[None], np.tile(np.eye(3), (1, 30, 1, 1)))]
    motion = np.eye(4)[None]
    for _ in range(8):
        motion = upright_step(transform_points(motion, source), pulls) @ motion
    assert np.allclose(motion[0], truth, atol=1e-6)


def test_an_upright_step_does_not_slide_along_a_face():
    source = np.random.default_rng(0).normal(size=(1, 20, 3))
    pulls = [(source + 0.1, np.tile(np.diag([0.0, 0.0, 1.0]), (1, 20, 1, 1)))]
    assert np.allclose(upright_step(source, pulls)[0], make_pose((0.0, 0.0, 0.1)))
