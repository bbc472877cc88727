"""The names that teleoperation uses. The devices' are those of their stock drivers."""

DEVICES = ("keyboard", "gamepad", "spacemouse", "leader", "hand")

JOY = "joy"
SPACEMOUSE = "spacenav/joy"
LEADER = "gello/joint_states"
LEADER_GRIPPER = "gripper/gripper_client/target_gripper_width_percent"

KEYS = "icl_robot/teleop/keys"
SKILL = "icl_robot/teleop/skill"
NOTICES = "icl_robot/teleop/notices"


def freedrive(controller: str) -> str:
    return f"{controller}/enable_freedrive_mode"
