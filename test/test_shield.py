import numpy as np
import pytest

from icl_robot.errors import UserError
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.presets import load_preset
from icl_robot.motion.shield import Limits, Shield, UnsafeCommand
from icl_robot.motion.trajectory import JointCommand
from icl_robot.sim.arms import ARMS, write_urdf

PRESET = load_preset("franka")
KINEMATICS = Kinematics(write_urdf(ARMS["franka"], PRESET), PRESET)
SHIELD = Shield(KINEMATICS, Limits())
TIMES = np.linspace(0.1, 1.0, 10)


def turning(speed, joint=0):
    axis = np.eye(7)[joint]
    positions = PRESET.home + speed * np.outer(TIMES, axis)
    return JointCommand(TIMES, positions, speed * np.outer(TIMES < 1.0, axis), 0.08)


def test_a_late_command_is_joined_where_the_arm_is():
    command = turning(0.5)
    moving = SHIELD.admit(command, command.positions[2], age=0.3)
    np.testing.assert_allclose(moving.positions, command.positions[3:])
    waiting = SHIELD.admit(command, PRESET.home, age=0.3)
    np.testing.assert_allclose(waiting.positions, command.positions)


def test_the_tools_speed_is_limited():
    command = Shield(KINEMATICS, Limits(tool_speed=0.1)).admit(turning(0.5), PRESET.home)
    tool = [KINEMATICS.base_from_tcp(q)[:3, 3] for q in command.positions]
    speeds = np.linalg.norm(np.diff(tool, axis=0), axis=1) / np.diff(command.times)
    assert 0.06 < speeds.max() <= 0.1


def test_a_limit_between_two_points_is_seen():
    near = PRESET.home.copy()
    near[6] = KINEMATICS.upper[6] - 0.02
    velocities = np.outer([1.0, 0.0], np.eye(7)[6])
    with pytest.raises(UnsafeCommand, match="fr3_joint7"):
        SHIELD.admit(
            JointCommand(np.array([0.1, 1.0]), np.array([near, near]), velocities, 0), near
        )


def test_a_command_that_starts_elsewhere_is_rejected():
    with pytest.raises(UnsafeCommand, match="from where fr3_joint2 is"):
        SHIELD.admit(turning(0.1), PRESET.home + np.eye(7)[1])


def test_an_arm_outside_the_workspace_may_only_come_back():
    shield = Shield(KINEMATICS, Limits(workspace_min=(-1.0, 0.1, 0.0)))
    assert len(shield.admit(turning(0.2), PRESET.home).times) == 10
    with pytest.raises(UnsafeCommand, match="workspace"):
        shield.admit(turning(-0.2), PRESET.home)


@pytest.mark.parametrize(
    "limits", [{"joint_speed": 1.5}, {"tool_speed": np.nan}, {"workspace_max": (0.0, 0.0, -1.0)}]
)
def test_senseless_limits_are_errors(limits):
    with pytest.raises(UserError):
        Limits(**limits)
