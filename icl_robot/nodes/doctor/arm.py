"""Judges what the arm reports, and whether the parameters fit it."""

import re
from collections.abc import Iterator
from math import isfinite

import numpy as np

from icl_robot.errors import UserError
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.presets import preset_names
from icl_robot.nodes import names
from icl_robot.nodes.doctor.survey import FAULT, OK, WARNING, Finding, Survey
from icl_robot.nodes.doctor.timing import judge_stream

MAX_RESTING_FORCE = 12.0  # newtons; a Franka's estimate is off by a few even when all is well
AT_REST = 0.02  # radians a second
CLOCK_FIX = "Synchronise the driver's machine with this one (chrony), and match use_sim_time."
START_DRIVER = "Start the arm's driver, with this shell's ROS_DOMAIN_ID."
PAYLOAD_FIX = {
    "franka": "Set the end effector's mass in Desk, or call /service_server/set_load.",
    "ur": "Set the payload on the pendant, then call /io_and_status_controller/zero_ftsensor.",
}


def urdf_name(urdf: str) -> str:
    found = re.search(r"""<robot\b[^>]*?\bname=["']([^"']*)""", urdf)
    return found[1] if found else ""


def guess_robot(urdf: str) -> dict[str, str]:
    """The parameters robot and prefix, as far as the joints' names give them away."""
    if found := re.search(r"""<joint\s+name=["'](\w*?)(fr3|fer|panda)_joint1["']""", urdf):
        return {"robot": found[2], "prefix": found[1]}
    if found := re.search(r"""<joint\s+name=["'](\w*)shoulder_pan_joint["']""", urdf):
        name = urdf_name(urdf)
        return {"robot": name if name in preset_names() else "ur5e", "prefix": found[1]}
    return {}


def check_description(survey: Survey) -> Iterator[Finding]:
    stream, topic = survey.streams[names.ROBOT_DESCRIPTION], survey.full(names.ROBOT_DESCRIPTION)
    if stream.publishers and not stream.latched:
        fix = "Publish it transient-local, as robot_state_publisher does."
        yield Finding("description", FAULT, f"{topic} is not latched, so late nodes miss it", fix)
    elif stream.last is None:
        tail = f"/{names.ROBOT_DESCRIPTION}"
        others = [
            at.removesuffix(tail) for at in survey.topics if at.endswith(tail) and at != topic
        ]
        hints = "".join(f" There is one for --namespace {at or '/'}." for at in others)
        yield Finding("description", FAULT, f"no URDF comes on {topic}", START_DRIVER + hints)
    elif survey.preset is None:
        fix = "Give --params, with a robot preset of your own."
        yield Finding("description", FAULT, "the URDF is of no arm that has a preset", fix)
    else:
        urdf, preset = stream.last.data, survey.preset
        guess = guess_robot(urdf)
        fix = "Under /**, set " + (
            " and ".join(f'{key}: "{value}"' for key, value in guess.items()) or "robot and prefix"
        )
        try:
            Kinematics(urdf, preset)
        except UserError as error:
            yield Finding("description", FAULT, str(error), f"{fix}.")
            return
        # All URs have the same joints, and differ only in their lengths.
        if preset.family == "ur" and preset.name != urdf_name(urdf) in preset_names():
            detail = f"the URDF is of a {urdf_name(urdf)}, and the parameters say {preset.name}"
            yield Finding("description", FAULT, detail, f"{fix}.")
        else:
            yield Finding("description", OK, f"{preset.name}, in the frame {preset.base_link}")


def check_joints(survey: Survey) -> Iterator[Finding]:
    preset, is_heard = survey.robot, True
    for topic in survey.joint_topics:
        stream, fix = survey.streams[topic], f"{START_DRIVER} Or set proprio's joint_topics."
        if topic == preset.joint_topics[1] != preset.joint_topics[0]:
            fix = "Start the gripper's driver (a Franka's: load_gripper:=true), or set gripper."
        finding = judge_stream(survey, "joints", topic, fix, survey.timeout / 2, CLOCK_FIX)
        is_heard &= bool(stream.messages)
        if "joint_state_publisher" in stream.publishers:
            detail = f"{survey.full(topic)} is re-stamped, so it would outlive a dead driver"
            fix = f"Set proprio's joint_topics to the driver's own, as {preset.joint_topics[0]}."
            finding = Finding("joints", FAULT, detail, fix)
        elif finding.level == OK and _is_frozen(survey, topic):
            detail = f"{survey.full(topic)} repeats the positions of a moving arm under new stamps"
            finding = Finding("joints", FAULT, detail, "Restart the arm's driver.")
        yield finding
    wanted = filter(None, (*preset.joint_names, preset.gripper_joint))
    if is_heard and (missing := [name for name in wanted if name not in _read(survey, "position")]):
        yield Finding(
            "joints",
            FAULT,
            f"no finite position comes for {', '.join(missing)}",
            "Under /**, set robot, gripper and prefix to match the joints that do come: "
            f"{', '.join(_read(survey, 'position')) or 'none'}.",
        )


def check_payload(survey: Survey) -> Iterator[Finding]:
    wrench = survey.streams[survey.wrench_topic].last
    if wrench is None:
        where = survey.full(survey.wrench_topic) if survey.wrench_topic else "any topic"
        detail = f"no wrench comes on {where}, so there is no force limit"
        fix = "Mock hardware has none. On a real arm, set proprio's wrench_topic."
        yield Finding("payload", WARNING, detail, fix)
        return
    if (timing := judge_stream(survey, "payload", survey.wrench_topic, "", None, "")).level != OK:
        yield timing
    force = float(np.linalg.norm([getattr(wrench.wrench.force, axis) for axis in "xyz"]))
    if max(map(abs, _read(survey, "velocity").values()), default=0.0) > AT_REST:
        yield Finding("payload", WARNING, "not checked, as the arm moves", "Ask again at rest.")
    elif force <= MAX_RESTING_FORCE:
        yield Finding("payload", OK, f"{force:.1f} N on the tool at rest")
    else:
        detail = f"{force:.0f} N on the tool at rest: it touches something, or its mass is wrong"
        yield Finding("payload", FAULT, detail, PAYLOAD_FIX[survey.robot.family])


def check_limits(survey: Survey) -> Iterator[Finding]:
    preset, guard = survey.robot, survey.parameters["guard"]
    if not preset.tool_is_known:
        fix = "Under /**, set gripper, or tool.xyz and tool.capsules."
        yield Finding("tool", FAULT, "nothing says what is on the flange", fix)
    at = _tool_position(survey)
    where = f"the tool is at ({', '.join(f'{value:.3f}' for value in at)}) in {preset.base_link}"
    low, high = (list(guard.get(f"workspace_{end}") or []) for end in ("min", "max"))
    if not (len(low) == len(high) == 3 and np.less(low, high).all()):
        fix = (
            "Set the guard's workspace_min and workspace_max, in the file that "
            f"`icl-robot config {preset.family}` prints, and give that as --params."
        )
        detail = "there is no box for the tool to stay in" + (f"; {where}" if at else "")
        yield Finding("workspace", FAULT, detail, fix)
    elif at and (np.less_equal(low, at) & np.less_equal(at, high)).all():
        yield Finding("workspace", OK, where)
    elif at:
        flipped = " The pendant's x and y have the opposite signs." * (preset.family == "ur")
        fix = f"Move the arm into the box, or correct the box.{flipped}"
        yield Finding("workspace", FAULT, f"{where}, outside {low} to {high}", fix)


def _tool_position(survey: Survey) -> list[float]:
    """Empty without the URDF or a joint, which the other checks report."""
    urdf, positions = survey.streams[names.ROBOT_DESCRIPTION].last, _read(survey, "position")
    try:
        joints = [positions[name] for name in survey.robot.joint_names]
        return list(
            Kinematics(urdf.data if urdf else "", survey.robot).base_from_tcp(joints)[:3, 3]
        )
    except (KeyError, UserError):
        return []


def _read(survey: Survey, field: str) -> dict[str, float]:
    """By joint, the newest finite values of a JointState's field."""
    states = [state for at in survey.joint_topics for state in survey.streams[at].messages]
    pairs = (pair for at in states for pair in zip(at.name, getattr(at, field), strict=False))
    return {name: value for name, value in pairs if isfinite(value)}


def _is_frozen(survey: Survey, topic: str) -> bool:
    first, *_, last = survey.streams[topic].messages
    moves = any(abs(speed) > AT_REST for speed in last.velocity)
    return moves and list(first.position) == list(last.position)
