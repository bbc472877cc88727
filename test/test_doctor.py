"""The doctor's judgement of a healthy survey, with one fault at a time put into it."""

from math import nan
from types import SimpleNamespace as Message

import numpy as np
import pytest

from icl_robot.motion.presets import load_preset
from icl_robot.nodes import names
from icl_robot.nodes.doctor.arm import guess_robot
from icl_robot.nodes.doctor.judge import judge
from icl_robot.nodes.doctor.survey import FAULT, OK, WARNING, Stream, Survey
from icl_robot.nodes.graph import REAL_NODES
from icl_robot.sim.arms import ARMS, write_urdf

COLOR, DEPTH, INFO = names.realsense_topics("front").values()
RAW_DEPTH = "camera/front/depth/image_rect_raw"
JOINTS, FINGERS = "franka/joint_states", "franka_gripper/joint_states"
ARM, LIMP = "fr3_arm_controller", "gravity_compensation_example_controller"
COMMANDS, WRENCH = names.controller_topic(ARM), load_preset("fr3").wrench_topic


def stream(rate=30, **fields):
    stamps, message = 1000.0 + np.arange(2 * rate + 1) / rate, Message(**fields)
    return Stream(["driver"], [], False, True, stamps + 0.005, stamps, [message, message])


def image(encoding, frame="optical"):
    return stream(encoding=encoding, width=640, height=480, header=Message(frame_id=frame))


def healthy(robot):
    preset = load_preset(robot, ARMS[robot].gripper)
    survey = Survey(preset=preset, running=list(REAL_NODES), ended=1002.01)
    survey.parameters["guard"] = {"workspace_min": [0.2, -0.4, 0], "workspace_max": [0.8, 0.4, 0.7]}
    survey.controllers = {
        preset.controller: ("active", ["joint/effort"]),
        preset.guiding_controller: ("inactive", []),
    }
    endpoint = preset.gripper_endpoint
    survey.actions = {f"/{endpoint}{end}": "" for end in ("", "/move", "/grasp")}
    joints = [*preset.joint_names, preset.gripper_joint]
    for topic in survey.joint_topics:
        part = slice(None) if robot == "ur5e" else slice(7) if topic == JOINTS else slice(7, 8)
        values = {"position": [*preset.home, 0.0][part], "velocity": [0.0] * len(joints[part])}
        survey.streams[topic] = stream(name=joints[part], **values)
    survey.streams |= {
        names.ROBOT_DESCRIPTION: stream(data=write_urdf(ARMS[robot], preset)),
        names.controller_topic(preset.controller): Stream(["guard"], ["guard", preset.controller]),
        preset.wrench_topic: stream(wrench=Message(force=Message(x=1.0, y=0.0, z=2.0))),
        names.UR_PROGRAM: stream(data=True),
        names.UR_SAFETY: stream(mode=1),
        names.UR_MODE: stream(mode=7),
        names.UR_SCALING: stream(data=100.0),
        names.CALIBRATION: stream(cameras=[Message(camera="front", held_out_error=0.002)]),
        COLOR: image("rgb8"),
        DEPTH: image("16UC1"),
        INFO: stream(k=[600.0], width=640, height=480),
    }
    return survey


def on(topic, **changes):
    """Changes a stream. A function makes a field's new value from its old one."""

    def spoil(survey):
        for key, new in changes.items():
            old = getattr(survey.streams[topic], key)
            setattr(survey.streams[topic], key, new(old) if callable(new) else new)

    return spoil


def says(topic, **fields):
    return lambda survey: vars(survey.streams[topic].last).update(fields)


def swap(streams):
    return lambda survey: survey.streams.update(streams)


def has(**fields):
    return lambda survey: vars(survey).update(fields)


def sets(node, **parameters):
    return lambda survey: survey.parameters[node].update(parameters)


def both(*spoilers):
    return lambda survey: [spoil(survey) for spoil in spoilers]


def drop(times):
    return np.delete(times, range(20, 26))


GONE = Stream()
NO_URDF = swap({names.ROBOT_DESCRIPTION: GONE})
FRANKA_FAULTS = {
    "do not answer: guard": has(running=[name for name in REAL_NODES if name != "guard"]),
    "two guards": on(names.GUARD_STATUS, publishers=["guard", "guard"]),
    "no URDF": NO_URDF,
    "--namespace /left": both(NO_URDF, has(topics=["/left/robot_description"])),
    "not latched": on(names.ROBOT_DESCRIPTION, latched=False),
    "no arm that has a preset": has(preset=None),
    "without franka_msgs": has(missing_packages=["franka_msgs", "ur_dashboard_msgs"]),
    "There is /a/franka/joint_states": both(swap({JOINTS: GONE}), has(topics=[f"/a/{JOINTS}"])),
    "load_gripper:=true": swap({FINGERS: GONE}),
    "0 messages came": swap({JOINTS: Stream(["driver"])}),
    "zero stamps": on(JOINTS, stamps=lambda stamps: 0 * stamps),
    "do not advance": on(JOINTS, stamps=lambda stamps: 0 * stamps + 1001),
    "0.20 s behind": on(JOINTS, stamps=lambda stamps: stamps - 0.195),
    "3.00 s ahead": on(JOINTS, stamps=lambda stamps: stamps + 3.005),
    "drift by 30 ms": on(JOINTS, stamps=lambda stamps: stamps - 0.03 * (stamps - 1000)),
    "gaps of 0.23 s": on(JOINTS, stamps=drop, arrivals=drop),
    "gaps of 0.50 s": on(JOINTS, stamps=lambda at: at[:-15], arrivals=lambda at: at[:-15] + 0.005),
    "re-stamped": on(JOINTS, publishers=["joint_state_publisher"]),
    "no finite position comes for fr3_finger_joint1": says(FINGERS, position=[nan]),
    "not loaded; these are: " + LIMP: has(controllers={LIMP: ("inactive", [])}),
    f"--deactivate {LIMP}": has(controllers={ARM: ("inactive", []), LIMP: ("active", [])}),
    "commands positions": has(controllers={ARM: ("active", ["j/position"]), LIMP: ("", [])}),
    "no controller listens": both(has(controllers=None), on(COMMANDS, subscribers=["guard"])),
    "servo can command the arm": on(COMMANDS, publishers=["guard", "servo"]),
    "fake hardware has no gripper actions": has(actions={}),
    "set_load": says(WRENCH, wrench=Message(force=Message(x=0, y=0, z=-20))),
    "wrench_in_base_frame comes at": on(WRENCH, stamps=drop, arrivals=drop),
    "to stay in; the tool is at": sets("guard", workspace_max=[]),
    "outside": sets("guard", workspace_max=[0.3, 0.4, 0.7]),
    "front.color_topic": swap({COLOR: GONE}),
    "front.restamp": on(COLOR, stamps=lambda stamps: stamps - 900),
    "comes at 6 Hz": swap({DEPTH: stream(6)}),
    "destroys depth": sets("camera", **{"front.depth_topic": f"{DEPTH}/compressed"}),
    "encoding is rgb8": says(DEPTH, encoding="rgb8"),
    "no intrinsics": swap({INFO: GONE}),
    "colour image's size": says(INFO, width=1280),
    "do not pair": both(on(DEPTH, stamps=lambda at: at - 0.016), sets("camera", tolerance=0.01)),
    "does not join own": swap({DEPTH: GONE, RAW_DEPTH: image("16UC1", "own")}),
    "lens is odd": swap({names.camera_fault("front"): stream(data="the lens is odd")}),
    "icl-robot probe": says(names.CALIBRATION, cameras=[]),
}
UR_FAULTS = {
    'set robot: "ur5e"': has(preset=load_preset("ur10e", "robotiq_2f_85")),
    "on the flange": has(preset=load_preset("ur5e")),
    "opposite signs": sets("guard", workspace_min=[-0.8, -0.4, 0], workspace_max=[-0.2, 0.4, 1]),
    "unlock_protective_stop": says(names.UR_SAFETY, mode=3),
    "safety mode 7": says(names.UR_SAFETY, mode=7),
    "release the brakes": says(names.UR_MODE, mode=3),
    "program is not running": says(names.UR_PROGRAM, data=False),
    "slider is at zero": says(names.UR_SCALING, data=0.0),
    "without control_msgs": has(missing_packages=["control_msgs", "franka_msgs"]),
    "nothing serves /robotiq": has(actions={}),
}
FRANKA_WARNINGS = {
    "not up": has(running=[]),
    "no force limit": swap({WRENCH: GONE}),
    "best-effort": on(COLOR, best_effort=True),
    "no hand-guiding": has(controllers={ARM: ("active", [])}),
    "may be inactive": has(controllers=None),
    "only to 20 mm": says(
        names.CALIBRATION, cameras=[Message(camera="front", held_out_error=0.02)]
    ),
}
CASES = [
    pytest.param(robot, level, words, spoil, id=words)
    for robot, level, table in (
        ("franka", FAULT, FRANKA_FAULTS),
        ("ur5e", FAULT, UR_FAULTS),
        ("franka", WARNING, FRANKA_WARNINGS),
        ("ur5e", WARNING, {"30% of its speed": says(names.UR_SCALING, data=30.0)}),
    )
    for words, spoil in table.items()
]


def complaints(survey):
    return [(at.level, f"{at.detail} {at.fix}") for at in judge(survey) if at.level != OK]


@pytest.mark.parametrize(("robot", "level", "words", "spoil"), CASES)
def test_each_fault_is_one_finding_with_a_fix(robot, level, words, spoil):
    survey = healthy(robot)
    assert complaints(survey) == []
    spoil(survey)
    (finding,) = (at for at in judge(survey) if at.level != OK)
    assert finding.level == level and finding.fix
    assert words in f"{finding.detail} {finding.fix}"


@pytest.mark.parametrize(
    "change",
    [
        both(swap({DEPTH: GONE, RAW_DEPTH: image("16UC1", "own")}), has(roots={"own": "optical"})),
        both(says(names.CALIBRATION, cameras=[]), swap({names.frames("front"): stream(mount=1)})),
        both(
            *(on(topic, stamps=lambda stamps: stamps - 900) for topic in (COLOR, DEPTH)),
            sets("camera", **{"front.restamp": True}),
        ),
        both(has(actions={}), sets("guard", gripper_driver="none")),
    ],
)
def test_another_sound_set_up_is_no_fault(change):
    survey = healthy("franka")
    change(survey)
    assert complaints(survey) == []


def test_a_frozen_state_under_new_stamps_is_seen():
    survey = healthy("franka")
    says(JOINTS, velocity=[0.3] * 7)(survey)
    assert "repeats the positions" in dict(complaints(survey))[FAULT]


def test_a_missing_prefix_is_read_from_the_urdf():
    survey = healthy("franka")
    urdf = survey.streams[names.ROBOT_DESCRIPTION].last.data.replace("fr3_", "left_fer_")
    assert guess_robot(urdf) == {"robot": "fer", "prefix": "left_"}
    says(names.ROBOT_DESCRIPTION, data=urdf)(survey)
    assert 'robot: "fer" and prefix: "left_"' in dict(complaints(survey))[FAULT]
