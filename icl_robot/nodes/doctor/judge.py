"""All of the doctor's checks, in the order in which to mend what they find."""

from collections.abc import Iterator

from icl_robot.nodes import names
from icl_robot.nodes.doctor import arm, cameras, control
from icl_robot.nodes.doctor.survey import FAULT, OK, WARNING, Finding, Survey
from icl_robot.nodes.graph import REAL_NODES

NEED_A_ROBOT = (
    control.check_packages,
    arm.check_joints,
    control.check_ur,
    control.check_controller,
    control.check_gripper,
    arm.check_payload,
    arm.check_limits,
    cameras.check_cameras,
)


def judge(survey: Survey) -> list[Finding]:
    checks = (_check_graph, arm.check_description, *(NEED_A_ROBOT if survey.preset else ()))
    return [finding for check in checks for finding in check(survey)]


def _check_graph(survey: Survey) -> Iterator[Finding]:
    missing = [name for name in REAL_NODES if name not in survey.running]
    status = survey.streams[names.GUARD_STATUS]
    if not survey.running:
        detail = "it is not up, so calibration is not checked"
        yield Finding("graph", WARNING, detail, "Start it with `icl-robot up`, or a launch file.")
    elif len(status.publishers) > 1:
        yield Finding("graph", FAULT, "two guards share this arm", "Stop one of the graphs.")
    elif missing:
        fix = "Wait if the graph is starting. Otherwise read its log, and start it again."
        yield Finding("graph", FAULT, f"these nodes do not answer: {', '.join(missing)}", fix)
    elif status.last is not None and not status.last.armed:
        yield Finding("graph", OK, f"it is up, and disarmed, as {status.last.reason}")
    else:
        yield Finding("graph", OK, "it is up")
