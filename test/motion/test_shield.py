import numpy as np
import pytest
from arms import MODELS, limits, pointing_down, straight
from hypothesis import given, settings
from hypothesis import strategies as st

from icl_robot.errors import UserError
from icl_robot.motion.clearance import _gaps
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.limits import UnsafeCommand
from icl_robot.motion.presets import load_preset
from icl_robot.motion.shield import Shield
from icl_robot.motion.trajectory import JointCommand
from icl_robot.sim.arms import ARMS, write_urdf

FRANKA, UR = MODELS["franka"], MODELS["ur5e"]
HOME = FRANKA.preset.home


def admit(command, joints=HOME, age=0.0, model=FRANKA, **changes):
    return Shield(model, limits(**changes), joints, 0.08).admit(command, joints, age)


def turning(angle, joint=0, start=HOME, **options):
    return straight(start, start + angle * np.eye(len(start))[joint], **options)


def test_a_late_command_is_joined_where_the_arm_is():
    command = turning(0.3)
    assert admit(command, command.positions[2], age=0.3).duration == pytest.approx(0.7)
    assert admit(command, HOME, age=0.3).duration == pytest.approx(1.0)


@pytest.mark.parametrize("changes", [{"tool_speed": 0.1}, {"speed": 0.4}])
def test_the_tools_speed_is_limited(changes):
    course = admit(turning(0.5), **changes)
    tool = FRANKA.sweep(course.at([0.0, course.duration]), 0.0)[0]
    assert 0.06 < np.linalg.norm(tool[1] - tool[0]) / course.duration <= 0.1


def test_an_fr3_slows_toward_a_joint_limit():
    near = HOME.copy()
    near[6] = FRANKA.upper[6] - 0.03
    pace, turn = Shield(FRANKA, limits(), near, 0.08).pace, 0.7 * np.eye(7)[6]
    assert pace.share(near, turn) > 1.0 > pace.share(near, -turn)


def test_a_limit_between_two_points_is_seen():
    near = HOME.copy()
    near[6] = FRANKA.upper[6] - 0.02
    back, velocities = near - 0.1 * np.eye(7)[6], np.outer([0.0, 1.0, 0.0], np.eye(7)[6])
    command = JointCommand(np.array([0.9, 1.0, 2.0]), np.array([back, near, near]), velocities, 0)
    with pytest.raises(UnsafeCommand, match="fr3_joint7"):
        admit(command, back)


@pytest.mark.parametrize(
    ("command", "changes", "cause"),
    [
        (turning(np.nan), {}, "NaN"),
        (turning(1e100), {}, "absurd"),
        (turning(0.1, count=101), {}, "1 to 100 points"),
        (turning(0.1, start=HOME + np.eye(7)[1]), {}, r"jump of 1\.00 rad in fr3_joint2"),
        (turning(3.0, joint=6, count=2), {}, "jump of 1.50 rad in fr3_joint7"),
        (turning(2.5, joint=6), {}, "fr3_joint7 past its limit"),
        (turning(1.0), {"workspace_max": (2.0, 0.2, 2.0)}, "workspace, whose y"),
        (straight(HOME, pointing_down(FRANKA, (0.5, 0, -0.01))), {}, "the hand into the table"),
        (turning(1.2), {"keep_out": (0.1, 0.2, 0.5, 0.2, 0.3, 0.6)}, r"link\d into the keep-out"),
        (turning(-1.2, joint=1), {"table_height": 0.25}, "into the table at z = 0.25"),
    ],
)
def test_an_unsafe_command_is_rejected_with_its_cause(command, changes, cause):
    with pytest.raises(UnsafeCommand, match=cause):
        admit(command, **changes)


def test_a_hand_may_work_just_above_the_table():
    for model in MODELS.values():
        home, low = model.preset.home, pointing_down(model, (0.5, 0.2, 0.012))
        np.testing.assert_allclose(admit(straight(home, low), home, model=model).end, low)


def test_the_hand_is_kept_from_the_arm_itself():
    home = UR.preset.home
    with pytest.raises(UnsafeCommand, match=r"(hand|wrist_\d_link) into \w+_link"):
        admit(turning(1.1, joint=2, start=home), home, model=UR, min_dexterity=0.0)


def test_a_straight_wrist_is_a_singularity():
    home = UR.preset.home
    with pytest.raises(UnsafeCommand, match="singularity"):
        admit(turning(np.pi / 2, joint=4, start=home), home, model=UR)


def test_an_arm_outside_the_workspace_may_come_back_but_not_creep_out():
    shield = Shield(FRANKA, limits(workspace_min=(-1.0, 0.1, 0.0)), HOME, 0.08)
    assert shield.admit(turning(0.2), HOME).end[0] == pytest.approx(0.2)
    with pytest.raises(UnsafeCommand, match="workspace"):
        for step in range(10):
            start = HOME - 0.002 * step * np.eye(7)[0]
            shield.admit(turning(-0.002, start=start), start)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(-4, 4), min_size=12, max_size=12))
def test_the_gap_between_capsules_is_that_of_their_nearest_points(numbers):
    ends, shares = np.reshape(numbers, (2, 2, 3)) / 10.0, np.linspace(0, 1, 200)[:, None]
    first, second = (start + shares * (end - start) for start, end in ends)
    nearest = np.linalg.norm(first[:, None] - second, axis=-1).min()
    gap = _gaps(np.append(ends[0], 0.02), np.append(ends[1], 0.03))
    assert nearest - 0.006 <= gap + 0.05 <= nearest + 1e-6


@pytest.mark.parametrize(
    "changes",
    [
        {"joint_speed": 1.5},
        {"speed": "fast"},
        {"tool_speed": np.nan},
        {"workspace_max": (0.0, 0.0, -3.0)},
        {"workspace_max": ()},
        {"keep_out": (0.0, 0.0, 0.0, 1.0, 1.0)},
        {"keep_out": (0.0, 0.0, 0.0, 1.0, 1.0, 1.0) * 33},
    ],
)
def test_senseless_limits_are_errors(changes):
    with pytest.raises(UserError, match=next(iter(changes)).split("_m")[0]):
        limits(**changes)


def test_fingers_that_open_into_a_box_do_not_lock_the_arm_in():
    x, _, z = FRANKA.base_from_tcp(HOME)[:3, 3]
    beside = limits(keep_out=(x - 0.05, 0.03, 0.0, x + 0.05, 0.06, z - 0.005))
    shield = Shield(FRANKA, beside, HOME, 0.0)
    shield.width = 0.08
    assert shield.admit(straight(HOME, pointing_down(FRANKA, (x, 0.0, z + 0.1))), HOME)


def test_a_rigid_tool_stops_at_the_table():
    rod = {"xyz": [0, 0, 0.15], "capsules": [[0, 0, -0.15, 0, 0, -0.04, 0.04]]}
    preset = load_preset("ur5e", "none", tool=rod | {"rpy": [0, 0, -np.pi / 2]})
    model, home = Kinematics(write_urdf(ARMS["ur5e"], preset), preset), preset.home
    assert admit(straight(home, pointing_down(model, (0.5, 0, 0.002))), home, model=model)
    with pytest.raises(UnsafeCommand, match="the hand into the table"):
        admit(straight(home, pointing_down(model, (0.5, 0, -0.005))), home, model=model)
