"""The devices, the dead-man and the steering. None of this starts ROS."""

from math import inf, nan

import numpy as np
import pytest

from icl_robot.errors import UserError
from icl_robot.geometry.poses import yaw_of
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.limits import Limits
from icl_robot.motion.presets import load_preset
from icl_robot.nodes.teleop import devices, steering
from icl_robot.nodes.teleop.devices import Reading
from icl_robot.nodes.teleop.keyboard import Keyboard
from icl_robot.nodes.teleop.panel import Panel
from icl_robot.sim.arms import ARMS, write_urdf

UP, DOWN = Reading(), Reading(held=True, released=False)
ROOMY = Limits((-2, -2, -1), (2, 2, 2))
STEP = 0.06


def buttons(*down):
    return [int(index in down) for index in range(15)]


@pytest.fixture(scope="module", params=list(ARMS))
def arm(request):
    preset = load_preset(request.param, ARMS[request.param].gripper)
    return Kinematics(write_urdf(ARMS[request.param], preset), preset)


def test_the_gamepad_has_game_controller_nodes_layout():
    sticks = [0.25, 0.5, -1.0, 0.75, 0.0, 0.0]
    assert devices.gamepad(sticks, buttons(9, 0, 14)) == Reading(
        True, False, (0.5, 0.25, 0.75, 0, 0, -1.0), frozenset({"grip", "keep"})
    )
    assert devices.gamepad(sticks, buttons(10, 13)) == Reading(
        False, True, (0, 0, 0.75, 0.25, -0.5, -1.0), frozenset({"redo"})
    )


@pytest.mark.parametrize("layout", [devices.gamepad, devices.spacemouse, devices.console])
@pytest.mark.parametrize("axes", [[], [0.0] * 3, [nan] * 6, [0, 0, inf, 0, 0, 0], [32767.0] * 6])
def test_axes_that_make_no_sense_are_no_reading(layout, axes):
    down = [1] * (7 if layout is devices.console else 15)
    assert layout([0.0] * 6, down).held
    assert layout(axes, down) is None


def test_missing_buttons_are_never_a_dead_man():
    assert devices.gamepad([0.0] * 6, [1] * 9) is None
    assert not devices.spacemouse([0.0] * 6, []).held


def test_a_spacemouse_reaches_full_speed_and_ignores_leaks():
    reading = devices.spacemouse([350 / 512, 0.08, 0, 0, 0, -350 / 512], [1, 1])
    assert reading.held and reading.pressed == {"grip"}
    np.testing.assert_allclose(reading.twist, [1, 0, 0, 0, 0, -1])


def test_a_leader_is_read_by_name():
    arm = [f"left_fer_joint{number}" for number in range(1, 8)]
    names = [f"fr3_joint{number}" for number in range(7, 0, -1)]
    assert list(devices.leader_joints(names, range(7, 0, -1), arm)) == [1, 2, 3, 4, 5, 6, 7]
    with pytest.raises(UserError, match="fr3_joint1 to fr3_joint6"):
        devices.leader_joints(names, range(7), arm[:6])
    with pytest.raises(UserError, match="finite"):
        devices.leader_joints(names, [nan] * 7, arm)


def test_a_leaders_trigger_commands_only_clear_changes():
    trigger = devices.Trigger()
    pulls = [1.0, 0.6, 0.4, 0.3, 0.4, 0.3, nan, 0.6, 0.7, 0.9]
    changes = {
        index: wish for index, at in enumerate(pulls) if (wish := trigger.pull(at)) is not None
    }
    assert changes == {3: False, 8: True}


def test_a_key_is_down_only_while_it_repeats():
    keyboard = Keyboard()
    keyboard.feed("W", 0.0)
    assert keyboard.reading(0.1).twist == (1, 0, 0, 0, 0, 0)
    assert keyboard.reading(0.15) == Reading(held=False, released=False)
    assert keyboard.reading(0.8) == UP
    keyboard.feed(" ", 1.0)
    assert not keyboard.reading(1.0).held
    keyboard.feed(" ", 1.04)
    assert keyboard.reading(1.05) == DOWN


@pytest.mark.parametrize(
    ("pieces", "pressed"),
    [
        (["\x1b[D"], {"redo"}),
        (["\x1b", "[", "D"], {"redo"}),
        (["\x1bOC"], {"keep"}),
        (["\x1b[A", "\x1b[1;5D"], set()),
    ],
)
def test_an_arrows_letter_never_moves_the_arm(pieces, pressed):
    keyboard = Keyboard()
    for piece in pieces:
        keyboard.feed(piece, 0.0)
    reading = keyboard.reading(0.01)
    assert reading == Reading(pressed=frozenset(pressed))
    assert devices.console(*devices.console_layout(reading)) == reading


@pytest.mark.parametrize("mishap", ["never released", "unplugged", "blocked"])
def test_the_dead_man_counts_only_after_a_release(mishap):
    panel = Panel("gamepad", 0.15)
    if mishap != "never released":
        panel.hear(UP, 0.0)
        panel.hear(DOWN, 0.05)
        assert panel.is_engaged(0.19) and not panel.is_engaged(0.21)
    if mishap == "blocked":
        panel.block()
    now = 0.3 if mishap == "unplugged" else 0.1
    for reading, engaged in ((DOWN, False), (DOWN, False), (UP, False), (DOWN, True)):
        panel.hear(reading, now := now + 0.05)
        assert panel.is_engaged(now) == engaged


def test_a_button_acts_once_and_the_gripper_needs_the_dead_man():
    panel, both = Panel("gamepad", 0.15), frozenset({"grip", "keep"})
    assert not panel.hear(Reading(pressed=both), 0.0)  # it was down when it was plugged in
    panel.hear(UP, 0.05)
    assert panel.hear(Reading(pressed=both), 0.1) == {"keep"}
    panel.hear(DOWN, 0.15)
    assert panel.hear(Reading(True, False, pressed=both), 0.2) == both
    assert not panel.hear(Reading(True, False, pressed=both), 0.25)


def test_an_unplugged_spacemouses_echo_is_silence():
    panel = Panel("SpaceMouse", 0.15, echoes=True)
    panel.hear(UP, 0.0)
    for now in np.arange(0.0, 0.5, 0.03):
        panel.hear(DOWN, now)
    assert panel.is_engaged(0.5)
    for now in np.arange(0.5, 0.7, 0.03):
        panel.hear(Reading(True, False, (0.5, 0, 0, 0, 0, 0)), now)
    assert not panel.is_engaged(0.7)


def test_an_unplugged_spacemouse_does_not_keep_its_dead_man_down():
    """The stock driver zeroes the axes, and repeats the buttons for ever."""
    panel = Panel("SpaceMouse", 0.15, echoes=True)
    panel.hear(UP, 0.0)
    for now in np.arange(0.0, 2.5, 0.03):
        panel.hear(DOWN, now)
    panel.hear(Reading(True, False, (0.5, 0, 0, 0, 0, 0)), 2.5)  # plugged in again, and brushed
    assert not panel.is_engaged(2.5)


def test_a_spacemouse_at_full_deflection_is_no_echo():
    panel = Panel("SpaceMouse", 0.15, echoes=True)
    panel.hear(UP, 0.0)
    for step in range(30):
        axes = [350 / 512, step % 5 / 512, 0, 0, 0, 0]
        panel.hear(devices.spacemouse(axes, [1, 0]), step * 0.016, axes)
    assert panel.is_engaged(0.5)


def test_only_the_space_bar_frees_the_arm():
    jog = Reading(True, False, (1, 0, 0, 0, 0, 0))
    assert not devices.space_bar(*devices.console_layout(jog)).held
    assert devices.space_bar(*devices.console_layout(DOWN)) == DOWN


def jogged(arm, limits, twist, seconds, heading=0.0, moves=True, sag=0.0):
    """The tool's poses on every command, as the arm follows them."""
    jog, joints, poses = steering.Jog(arm, limits, 0.1, 0.5, heading), arm.preset.home, []
    for _ in range(round(seconds / STEP) + 1):
        path = jog.path(twist, joints, STEP)
        assert not steering.velocities(path)[-1].any()
        poses.append([arm.base_from_tcp(point) for point in path])
        joints = path[0] + sag if moves else joints
    return np.array(poses)


def test_a_jog_goes_the_operators_way_and_does_not_add_up_sag(arm):
    poses = jogged(arm, ROOMY, (1, 0, 0, 0, 0, 1), 0.6, heading=np.pi / 2, sag=0.002)[:, 0]
    np.testing.assert_allclose(poses[-1, :3, 3] - poses[0, :3, 3], (0, 0.06, 0), atol=1e-3)
    assert yaw_of(poses[-1] @ np.linalg.inv(poses[0])) == pytest.approx(0.3, abs=0.01)


def test_a_jog_slides_along_a_wall_and_the_table(arm):
    x, y, z = arm.base_from_tcp(arm.preset.home)[:3, 3]
    limits = Limits((-2, -2, -1), (x + 0.03, 2, 2), table_height=z - 0.06)
    poses = jogged(arm, limits, (1, 1, -1, 0, 0, 0), 1.8)
    assert x + 0.019 < poses[..., 0, 3].max() < x + 0.021
    assert poses[-1, 0, 1, 3] > y + 0.09
    capsules = arm.capsules(arm.solve(poses[-1, -1], arm.preset.home), 0.08)[-4:]
    assert 0.0 < capsules[:, 5].min() - limits.table_height < 0.004


def test_a_jog_waits_for_an_arm_that_is_held_back(arm):
    poses = jogged(arm, ROOMY, (0, 1, 0, 0, 0, 0), 1.2, moves=False)[:, 0]
    assert 0.01 < poses[-1, 1, 3] - poses[0, 1, 3] <= steering.LEASH


def test_a_jog_stops_at_the_end_of_the_arms_reach(arm):
    jog, joints, reach = steering.Jog(arm, ROOMY, 0.25, 0.5, 0.0), arm.preset.home, []
    for _ in range(45):
        joints = jog.path((1, 0, 0, 0, 0, 0), joints, 0.09)[0]
        reach.append(arm.base_from_tcp(joints)[0, 3])
    assert reach[-1] == pytest.approx(reach[-2]) and reach[-1] > 0.7


def test_a_leader_is_joined_slowly_or_not_at_all(arm):
    joints = arm.preset.home
    leader = joints + 0.4 * np.eye(len(joints))[0]
    with pytest.raises(UserError, match=r"\+46 degrees from the arm in joint 1"):
        steering.Follow(arm, ROOMY).path(2 * leader - joints, joints, STEP)
    follow = steering.Follow(arm, ROOMY)
    path = follow.path(leader + 2 * np.pi, joints, STEP)
    np.testing.assert_array_equal(path[0], joints)
    assert 0.0 < steering.velocities(path).max() <= steering.CATCH_UP_SPEED + 1e-9
    for _ in range(30):
        joints = follow.path(leader, joints, STEP)[0]
    np.testing.assert_allclose(joints, leader, atol=1e-6)
    np.testing.assert_allclose(follow.path(leader + 0.3, joints, STEP)[-1], leader + 0.3)
    assert np.abs(follow.path(leader + 1.5, joints, STEP)[-1] - joints).max() < 0.3  # a glitch


def test_a_leader_beyond_a_wall_leaves_the_tool_inside(arm):
    joints = arm.preset.home
    leader, y = joints + 0.4 * np.eye(len(joints))[0], arm.base_from_tcp(joints)[1, 3]
    follow = steering.Follow(arm, Limits((-2, -2, -1), (2, y + 0.05, 2)))
    for _ in range(20):
        path = follow.path(leader, joints, STEP)
        joints = path[0]
    assert all(y + 0.039 < arm.base_from_tcp(point)[1, 3] < y + 0.041 for point in path)
