"""Judges the way from the guard to the motors: packages, controllers, gripper, a UR's program."""

from collections.abc import Iterator

from icl_robot.nodes import names
from icl_robot.nodes.doctor.survey import FAULT, OK, WARNING, Finding, Survey
from icl_robot.nodes.ur_modes import NORMAL_SAFETY_MODES, PROTECTIVE_STOP, RUNNING

PACKAGES = ("control_msgs", "controller_manager_msgs", "franka_msgs", "ur_dashboard_msgs")
GRIPPER_PACKAGES = {"franka_hand": "franka_msgs", "gripper_action": "control_msgs"}
PLAY = "Press Play on the pendant's External Control program, or call /dashboard_client/play."


def check_packages(survey: Survey) -> Iterator[Finding]:
    uses = {
        GRIPPER_PACKAGES.get(survey.gripper_driver): (FAULT, "the gripper cannot work"),
        "controller_manager_msgs": (WARNING, "there is no hand-guiding or controller check"),
    }
    if survey.robot.family == "ur":
        uses["ur_dashboard_msgs"] = WARNING, "a protective stop shows only as the program's end"
    for package in survey.missing_packages:
        if package in uses:
            level, loss = uses[package]
            fix = "Source the workspace that has your drivers, here and for the graph."
            yield Finding("packages", level, f"without {package}, {loss}", fix)


def check_controller(survey: Survey) -> Iterator[Finding]:
    name, limp = survey.controller, survey.robot.guiding_controller
    topic = names.controller_topic(name)
    stream, loaded = survey.streams[topic], survey.controllers
    if others := [node for node in stream.publishers if node != "guard"]:
        detail = f"{', '.join(others)} can command the arm past the guard, on {survey.full(topic)}"
        yield Finding("controller", FAULT, detail, "Stop that node while the graph runs.")
    if loaded is None:
        if set(stream.subscribers) - {"guard"}:
            detail = f"no controller manager answers, so {name} may be inactive"
            yield Finding("controller", WARNING, detail, "Check `ros2 control list_controllers`.")
        else:
            detail = f"no controller listens on {survey.full(topic)}"
            yield Finding("controller", FAULT, detail, _how_to_load(survey))
        return
    state, claimed = loaded.get(name, ("not loaded", []))
    if state == "not loaded":
        detail = f"{name} is not loaded; these are: {', '.join(loaded) or 'none'}"
        yield Finding("controller", FAULT, detail, _how_to_load(survey))
    elif state != "active":
        is_limp = loaded.get(limp, ("", []))[0] == "active"
        manager = survey.namespace and f" -c {survey.full('controller_manager')}"
        switch = f"--activate {name}" + f" --deactivate {limp}" * is_limp
        fix = f"Run `ros2 control switch_controllers{manager} {switch}`."
        if survey.robot.family == "ur" and not is_limp:
            fix = f"A UR's driver activates it once the program runs. Otherwise: {fix}"
        detail = f"{name} is {state}" + f", and {limp} has the arm" * is_limp
        yield Finding("controller", FAULT, detail, fix)
    elif survey.robot.family == "franka" and any(at.endswith("/position") for at in claimed):
        detail = f"{name} commands positions, on which a Franka aborts at any discontinuity"
        fix = "Use the effort controller that `icl-robot config franka --controllers` prints."
        yield Finding("controller", FAULT, detail, fix)
    else:
        yield Finding("controller", OK, f"{name} is active")
    if limp not in loaded:
        detail = f"{limp} is not loaded, so there is no hand-guiding"
        yield Finding("controller", WARNING, detail, "Load it with the spawner's --inactive.")


def check_gripper(survey: Survey) -> Iterator[Finding]:
    driver, endpoint = survey.gripper_driver, survey.gripper_endpoint
    if driver == "none":
        return
    if driver == "trajectory":
        topic = names.controller_topic(endpoint)
        missing = [] if survey.streams[topic].subscribers else [topic]
    else:
        wanted = (
            [f"{endpoint}/move", f"{endpoint}/grasp"] if driver == "franka_hand" else [endpoint]
        )
        missing = [name for name in wanted if survey.full(name) not in survey.actions]
    if missing:
        alike = [at for at in survey.actions if at.endswith(("/grasp", "/gripper_cmd"))]
        fix = (
            "Start the gripper's driver, or set the guard's gripper_endpoint. Franka's fake "
            "hardware has no gripper actions: for that, set gripper_driver to none."
        ) + "".join(f" There is {name}." for name in alike)
        yield Finding("gripper", FAULT, f"nothing serves {survey.full(missing[0])}", fix)
    else:
        yield Finding("gripper", OK, f"{survey.full(endpoint)} is there")


def check_ur(survey: Survey) -> Iterator[Finding]:
    if survey.robot.family != "ur":
        return
    program, safety, mode, scaling = (
        survey.streams[topic].last
        for topic in (names.UR_PROGRAM, names.UR_SAFETY, names.UR_MODE, names.UR_SCALING)
    )
    if safety is not None and safety.mode == PROTECTIVE_STOP:
        fix = f"Free the arm, then call /dashboard_client/unlock_protective_stop. {PLAY}"
        yield Finding("program", FAULT, "the robot is in a protective stop", fix)
    elif safety is not None and safety.mode not in NORMAL_SAFETY_MODES:
        fix = f"Clear it on the pendant. {PLAY}"
        yield Finding("program", FAULT, f"the robot is in safety mode {safety.mode}", fix)
    elif mode is not None and mode.mode != RUNNING:
        fix = "Power it on and release the brakes."
        yield Finding("program", FAULT, f"the robot's mode is {mode.mode}, not running", fix)
    elif program is None:
        detail = f"nothing comes on {survey.full(names.UR_PROGRAM)}, so a stop would go unseen"
        yield Finding("program", WARNING, detail, "Activate io_and_status_controller.")
    elif not program.data:
        yield Finding("program", FAULT, "the robot's program is not running", PLAY)
    elif scaling is not None and not scaling.data >= 1.0:
        fix = "Resume the program, and raise the pendant's speed slider."
        yield Finding("program", FAULT, "the robot is paused, or its speed slider is at zero", fix)
    elif scaling is not None and scaling.data < 99.0:
        detail = f"the robot runs at {scaling.data:.0f}% of its speed"
        yield Finding("program", WARNING, detail, "Raise the pendant's slider once all is well.")
    else:
        yield Finding("program", OK, "the robot's program is running")


def _how_to_load(survey: Survey) -> str:
    if survey.robot.family == "franka":
        return "franka.launch.py loads it, where the driver is on this machine: docs/real-arm.md."
    return "Start the driver with it as initial_joint_controller, or set the guard's controller."
