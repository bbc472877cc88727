from pathlib import Path

import numpy as np
import pytest
from arms import limits, straight

from icl_robot.errors import UserError
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.presets import PRESET_FOLDER, load_preset, preset_names
from icl_robot.motion.shield import Shield
from icl_robot.sim.arms import ARMS, write_urdf

VENDOR_URDFS = Path(__file__).parents[3] / "shared" / "data" / "urdf"


def assert_can_leave_home(urdf, preset):
    model = Kinematics(urdf, preset)
    pose = model.base_from_tcp(preset.home)
    np.testing.assert_allclose(pose[:3, :3], np.diag([1, -1, -1]), atol=2e-3)
    assert pose[0, 3] > 0.25 and abs(pose[1, 3]) < 0.02 and pose[2, 3] > 0.08
    pose[:3, 3] += (0.03, 0.05, -0.05)
    there, shield = model.solve(pose, preset.home), Shield(model, limits(), preset.home, 0.0)
    np.testing.assert_allclose(shield.admit(straight(preset.home, there), preset.home).end, there)


@pytest.mark.parametrize(
    ("robot", "gripper", "file"),
    [
        ("fr3", "", "expanded/fr3.urdf"),
        ("fer", "", "expanded/fer.urdf"),
        ("panda", "", "example_robot_data/panda.urdf"),
        ("ur5e", "robotiq_2f_140", "expanded/ur5e.urdf"),
        ("ur10e", "robotiq_2f_85", "expanded/ur10e.urdf"),
    ],
)
def test_a_preset_fits_its_vendors_urdf(robot, gripper, file):
    if not VENDOR_URDFS.exists():
        pytest.skip("the vendors' URDFs are not here")
    assert_can_leave_home((VENDOR_URDFS / file).read_text(), load_preset(robot, gripper))


def test_the_ur3e_preset_fits_its_dimensions_under_a_prefix():
    urdf = write_urdf(ARMS["ur5e"], load_preset("ur5e"))
    ur5e = ("0.1625", "0.425", "0.3922", "0.1333", "0.0997", "0.0996")
    ur3e = ("0.15185", "0.24355", "0.2132", "0.13105", "0.08535", "0.0921")
    for old, new in (*zip(ur5e, ur3e, strict=True), ('name="', 'name="a_'), ('link="', 'link="a_')):
        urdf = urdf.replace(old, new)
    preset = load_preset("ur3e", "robotiq_2f_85", prefix="a_")
    assert preset.gripper_joint == "a_robotiq_85_left_knuckle_joint"
    assert_can_leave_home(urdf, preset)


def test_a_urs_tool_must_be_described():
    rod = {"xyz": [0, 0, 0.1], "capsules": [[0, 0, -0.1, 0, 0, 0, 0.01]]}
    assert not load_preset("ur5e").tool_is_known
    assert not load_preset("ur5e", "none", tool={"xyz": rod["xyz"]}).tool_is_known
    preset = load_preset("ur5e", "none", tool=rod | {"rpy": [0, 0, -np.pi / 2]})
    assert preset.tool_is_known and preset.max_width == 0.0 and not preset.gripper_joint
    assert_can_leave_home(write_urdf(ARMS["ur5e"], preset), preset)


@pytest.mark.parametrize("gripper", preset_names("gripper"))
def test_gripper_width_and_joint_are_inverses(gripper):
    preset = load_preset("fr3", gripper)
    for width in np.linspace(0.0, preset.max_width, 9):
        assert preset.width_from_joint(preset.joint_from_width(width)) == pytest.approx(width)


def test_ones_own_preset_needs_only_what_differs(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_bytes(b"\xef\xbb\xbfbased_on: panda\r\ncontroller: mine\r\n")
    preset = load_preset(str(path))
    assert (preset.controller, preset.joint_names[0]) == ("mine", "panda_joint1")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("\ncontroller:", "\ncontroler:", "'controler'; choose from .* controller"),
        ("\ncontroller:", "\n#", "lacks controller"),
        ("home: [0.0, ", "home: [", "home"),
        ("family: franka", "family: kuka", "one of franka, ur"),
        ("family:", "based_on: mine\nfamily:", "based_on must be one of"),
        ("home: [", "home: [[", "cannot read"),
    ],
)
def test_a_bad_preset_is_explained(tmp_path, old, new, cause):
    path = tmp_path / "mine.yaml"
    path.write_text((PRESET_FOLDER / "arms" / "fr3.yaml").read_text().replace(old, new))
    with pytest.raises(UserError, match=cause):
        load_preset(str(path))


def test_an_unknown_preset_lists_the_choices():
    with pytest.raises(UserError, match="fr3, panda, ur10e, ur3e, ur5e"):
        load_preset("kuka")
    with pytest.raises(UserError, match="franka_hand, none, robotiq_2f_140, robotiq_2f_85"):
        load_preset("ur5e", "suction")
