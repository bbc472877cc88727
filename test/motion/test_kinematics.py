"""Presets, kinematics and joint trajectories."""

from pathlib import Path

import numpy as np
import pytest
from arms import MODELS
from scipy.interpolate import CubicHermiteSpline

from icl_robot.agent import Agent
from icl_robot.context.chunk import ActionChunk, Status
from icl_robot.context.observation import Observation
from icl_robot.errors import UserError
from icl_robot.geometry.clouds import inside_capsules
from icl_robot.geometry.poses import make_pose, planar_pose, transform_points
from icl_robot.motion.kinematics import Kinematics, UnreachableError
from icl_robot.motion.presets import load_preset
from icl_robot.motion.trajectory import JointCommand
from icl_robot.sim.arms import ARMS, write_urdf

VENDOR_URDFS = Path(__file__).parents[3] / "shared" / "data" / "urdf" / "expanded"


@pytest.fixture(params=MODELS)
def arm(request):
    return MODELS[request.param]


def test_agrees_with_the_vendors_urdf(arm):
    path = VENDOR_URDFS / f"{arm.preset.name}.urdf"
    if not path.exists():
        pytest.skip("the vendors' URDFs are not here")
    vendor = Kinematics(path.read_text(), arm.preset)
    for q in np.random.default_rng(0).uniform(arm.lower, arm.upper, (100, len(arm.lower))):
        np.testing.assert_allclose(arm.base_from_tcp(q), vendor.base_from_tcp(q), atol=1e-6)
        np.testing.assert_allclose(arm.capsules(q, 0.02), vendor.capsules(q, 0.02), atol=1e-6)
    assert (arm.lower >= vendor.lower - 1e-6).all() and (arm.upper <= vendor.upper + 1e-6).all()
    np.testing.assert_allclose(arm.velocity_limits, vendor.velocity_limits, rtol=1e-6)


def test_home_points_down(arm):
    rotation = arm.base_from_tcp(arm.preset.home)[:3, :3]
    np.testing.assert_allclose(rotation, np.diag([1, -1, -1]), atol=1e-3)


def test_solve_inverts_forward_kinematics(arm):
    home = arm.preset.home
    for q in home + np.random.default_rng(0).uniform(-0.3, 0.3, (50, len(home))):
        pose = arm.base_from_tcp(q)
        solved = arm.solve(pose, home)
        np.testing.assert_allclose(arm.base_from_tcp(solved), pose, atol=1e-4)
        assert (arm.lower < solved).all() and (solved < arm.upper).all()


def test_a_far_pose_is_unreachable(arm):
    with pytest.raises(UnreachableError, match=r"2\.000"):
        arm.solve(make_pose((2.0, 0.0, 0.3)), arm.preset.home)


def test_capsules_follow_the_fingers(arm):
    home = arm.preset.home
    points = transform_points(arm.base_from_tcp(home), np.array([(0, 0, 0), (0, 0.045, 0)]))
    assert inside_capsules(points, arm.capsules(home, 0.0)).tolist() == [True, False]
    assert inside_capsules(points, arm.capsules(home, 0.08)).tolist() == [False, True]


def test_the_wrong_description_is_named():
    franka = load_preset("franka")
    with pytest.raises(UserError, match="fr3_joint1"):
        Kinematics(write_urdf(ARMS["ur5e"], load_preset("ur5e")), franka)
    with pytest.raises(UserError, match="not a valid URDF"):
        Kinematics("<robot", franka)


def chunk_along(arm, shifts, period):
    poses = planar_pose(0.0, np.outer(shifts, (1, 1, -0.5))) @ arm.base_from_tcp(arm.preset.home)
    return ActionChunk(period * np.arange(1, len(poses) + 1), poses, np.ones(len(poses)))


@pytest.mark.parametrize("period", [0.001, 0.5])
def test_a_command_keeps_within_speed_limits(arm, period):
    home, chunk = arm.preset.home, chunk_along(arm, [0.03, 0.08, 0.05, 0.1], period)
    command = JointCommand.from_chunk(chunk, arm, home)
    spline = CubicHermiteSpline(
        [0.0, *command.times], [home, *command.positions], [0 * home, *command.velocities]
    )
    speeds = np.abs(spline(np.linspace(0.0, command.times[-1], 2000), 1))
    assert (speeds <= arm.velocity_limits).all()
    assert np.allclose(command.times, chunk.times) == (period == 0.5)
    assert not command.velocities[-1].any() and command.gripper_width == arm.preset.max_width
    for q, pose in zip(command.positions, chunk.base_from_tcp, strict=True):
        np.testing.assert_allclose(arm.base_from_tcp(q), pose, atol=1e-4)


@pytest.mark.parametrize(("good_steps", "status"), [(0, Status.REFUSED), (1, Status.FAILED)])
def test_an_unreachable_chunk_ends_the_run(arm, good_steps, status):
    shifts = iter([0.01] * good_steps + [3.0])

    class Reacher:
        def act(self, observation):
            assert observation.base_from_tcp is not None and len(observation.capsules)
            return chunk_along(arm, [next(shifts)], 1.0)

    agent, now = Agent(Reacher(), arm), Observation(0.0, {}, joints=arm.preset.home)
    decision = [agent.step(now) for _ in range(good_steps + 1)][-1]
    assert (decision.command, decision.status) == (None, status)
    assert "cannot go to" in decision.reason
