"""The names of the graph's own topics, services and actions. docs/ros.md describes them."""

ROBOT_DESCRIPTION = "robot_description"
TF_STATIC = "tf_static"
ROBOT_STATE = "icl_robot/state"
JOINT_COMMAND = "icl_robot/joint_command"
GUARD_EVENTS = "icl_robot/guard/events"
STOP = "icl_robot/guard/stop"
GUARD_PARAMETERS = "guard/get_parameters"
DISARM = "icl_robot/guard/disarm"
ARM = "icl_robot/guard/arm"

START_RECORDING = "icl_robot/recorder/start"
KEEP_RECORDING = "icl_robot/recorder/keep"
DISCARD_RECORDING = "icl_robot/recorder/discard"

COMMIT_EPISODE = "icl_robot/memory/commit"
LIST_EPISODES = "icl_robot/memory/list"
DELETE_EPISODE = "icl_robot/memory/delete"
GET_CONTEXT = "icl_robot/memory/context"
CALIBRATE = "icl_robot/memory/calibrate"
GET_CALIBRATION = "icl_robot/memory/get_calibration"
SET_CALIBRATION = "icl_robot/memory/set_calibration"
CALIBRATION = "icl_robot/calibration"

RUN_SKILL = "icl_robot/policy/run"
PREVIEW_SKILL = "icl_robot/policy/preview"
PROBE = "icl_robot/probe"
TRIPLETS = "icl_robot/triplets"

DEMONSTRATE = "icl_robot/sim/demonstrate"
REARRANGE = "icl_robot/sim/rearrange"
MOVE_CAMERA = "icl_robot/sim/move_camera"
CHECK_SUCCESS = "icl_robot/sim/check"

# The last joint of a joint command, in metres. One message keeps the arm and gripper in step.
GRIPPER_WIDTH = "gripper_width"

CLOCK = "clock"
GRIPPER_CONTROLLER = "gripper_controller"

# Where each robot's drivers publish the arm's joints and the gripper's. A Franka's /joint_states
# is no use: it repeats old values under new stamps when the driver dies.
JOINT_STATES = {
    "franka": ("franka/joint_states", "franka_gripper/joint_states"),
    "ur5e": ("joint_states", "joint_states"),
}


def frames(camera: str) -> str:
    return f"icl_robot/frames/{camera}"


def camera_fault(camera: str) -> str:
    return f"icl_robot/camera_faults/{camera}"


def controller_topic(controller: str) -> str:
    return f"{controller}/joint_trajectory"


def realsense_topics(camera: str) -> dict[str, str]:
    """Where realsense2_camera publishes when it is started with ``camera_name:=<camera>``."""
    return {
        "color_topic": f"camera/{camera}/color/image_raw",
        "depth_topic": f"camera/{camera}/aligned_depth_to_color/image_raw",
        "info_topic": f"camera/{camera}/color/camera_info",
    }
