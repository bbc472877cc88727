"""The names of the graph's own topics, services and actions. docs/ros.md describes them."""

ROBOT_DESCRIPTION = "robot_description"
TF_STATIC = "/tf_static"
ROBOT_STATE = "icl_robot/state"
JOINT_COMMAND = "icl_robot/joint_command"
PULSE = "icl_robot/pulse"
GUARD_STATUS = "icl_robot/guard/status"
ARM = "icl_robot/guard/arm"
STOP = "icl_robot/guard/stop"
CLAIM_ARM = "icl_robot/guard/claim"
RELEASE_ARM = "icl_robot/guard/release"
GUARD_PARAMETERS = "guard/get_parameters"
SET_GUARD_PARAMETERS = "guard/set_parameters_atomically"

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
HOME = "icl_robot/home"
TRIPLETS = "icl_robot/triplets"

DEMONSTRATE = "icl_robot/sim/demonstrate"
REARRANGE = "icl_robot/sim/rearrange"
MOVE_CAMERA = "icl_robot/sim/move_camera"
DISTURB = "icl_robot/sim/disturb"
AUDIT = "icl_robot/sim/audit"
CHECK_SUCCESS = "icl_robot/sim/check"

# The last joint of a joint command, in metres. One message keeps the arm and gripper in step.
GRIPPER_WIDTH = "gripper_width"

CLOCK = "/clock"
GRIPPER_CONTROLLER = "gripper_controller"
ALIGNED, UNALIGNED = "aligned_depth_to_color/image_raw", "depth/image_rect_raw"  # a RealSense's
SWITCH_CONTROLLER = "controller_manager/switch_controller"
LIST_CONTROLLERS = "controller_manager/list_controllers"
UR_PROGRAM = "io_and_status_controller/robot_program_running"
UR_SAFETY = "io_and_status_controller/safety_mode"
UR_MODE = "io_and_status_controller/robot_mode"
UR_SCALING = "speed_scaling_state_broadcaster/speed_scaling"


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
        "depth_topic": f"camera/{camera}/{ALIGNED}",
        "info_topic": f"camera/{camera}/color/camera_info",
    }
