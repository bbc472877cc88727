"""Judges each camera's streams, frames and calibration."""

from collections.abc import Iterator

import numpy as np

from icl_robot.nodes import names
from icl_robot.nodes.doctor.survey import FAULT, OK, WARNING, Finding, Survey
from icl_robot.nodes.doctor.timing import judge_stream
from icl_robot.nodes.names import ALIGNED

MAX_AGE = 0.25  # seconds from an exposure to its arrival
MAX_ERROR = 0.01  # metres, on the probe's held-out moves
DEPTH_ENCODINGS = ("16UC1", "32FC1", "mono16")


def check_cameras(survey: Survey) -> Iterator[Finding]:
    for camera in survey.cameras:
        findings = list(_streams(survey, camera))
        if not any(finding.level == FAULT for finding in findings):
            findings += _pair(survey, camera)
        complaint = survey.streams[names.camera_fault(camera)].last
        if complaint and complaint.data and not any(at.level == FAULT for at in findings):
            fix = "Do as it says; the camera node passes frames on again by itself."
            findings.append(Finding(f"camera {camera}", FAULT, complaint.data, fix))
        yield from findings
        if "memory" in survey.running:
            yield _calibration(survey, camera)


def _streams(survey: Survey, camera: str) -> Iterator[Finding]:
    check, given = f"camera {camera}", survey.parameters["camera"]
    color, depth, info = survey.camera_topics(camera)
    clock_fix = (
        "Synchronise the camera's machine with this one (on a RealSense, also set "
        f"global_time_enabled), or set the camera node's {camera}.restamp."
    )
    for key, topic in (("color_topic", color), ("depth_topic", depth)):
        stream, fix = survey.streams[topic], f"Start the camera's driver, or set {camera}.{key}."
        if key == "depth_topic" and topic.endswith("/compressed"):
            detail = f"{survey.full(topic)} is 8-bit JPEG, which destroys depth"
            yield Finding(check, FAULT, detail, "Use the raw topic, or its /compressedDepth.")
            continue
        restamped = bool(given.get(f"{camera}.restamp"))
        yield judge_stream(survey, check, topic, fix, None if restamped else MAX_AGE, clock_fix)
        if stream.best_effort and "compressed" not in topic:
            detail = f"{survey.full(topic)} is best-effort, which loses many whole images"
            fix = "Have it published reliably (on a RealSense, color_qos and depth_qos)."
            yield Finding(check, WARNING, detail, fix)
    if survey.streams[info].last is None:
        fix = f"Start the camera's driver, or set {camera}.info_topic."
        yield Finding(check, FAULT, f"no intrinsics come on {survey.full(info)}", fix)


def _pair(survey: Survey, camera: str) -> Iterator[Finding]:
    check, topics = f"camera {camera}", survey.camera_topics(camera)
    color, depth, info = (survey.streams[topic] for topic in topics)
    lens, size = info.last, (getattr(color.last, "width", 0), getattr(color.last, "height", 0))
    if not lens.k[0] > 0.0 or (any(size) and size != (lens.width, lens.height)):
        detail = f"{survey.full(topics[2])} is empty, or not for the colour image's size"
        fix = f"Calibrate the lens, or set {camera}.info_topic to the colour's."
        yield Finding(check, FAULT, detail, fix)
    if (encoding := getattr(depth.last, "encoding", "16UC1")) not in DEPTH_ENCODINGS:
        fix = f"Set {camera}.depth_topic to a 16UC1 or 32FC1 image, and switch off any colorizer."
        yield Finding(check, FAULT, f"the depth's encoding is {encoding}", fix)
    tolerance = survey.parameters["camera"].get("tolerance", 0.02)
    apart = float(np.median(np.abs(np.subtract.outer(depth.stamps, color.stamps)).min(axis=1)))
    if apart > tolerance:
        detail = f"colour and depth are stamped {1000 * apart:.0f} ms apart, so they do not pair"
        fix = "Give both the same rate, in step (on a RealSense, enable_sync:=true)."
        yield Finding(check, FAULT, detail, fix)
    optical, other = (at.last.header.frame_id.lstrip("/") for at in (color, depth))
    joined = survey.roots.get(optical, optical) == survey.roots.get(other, other)
    if not optical:
        fix = "Have its driver fill in header.frame_id."
        yield Finding(check, WARNING, "the images name no frame, so it stays out of TF", fix)
    elif other and not joined and ALIGNED not in topics[1]:
        detail = f"the depth is not aligned, and /tf_static does not join {other} to {optical}"
        fix = "Have the driver align it (on a RealSense, align_depth.enable:=true)."
        yield Finding(check, FAULT, detail, fix)


def _calibration(survey: Survey, camera: str) -> Finding:
    calibration, frame = (
        survey.streams[at].last for at in (names.CALIBRATION, names.frames(camera))
    )
    for probed in calibration.cameras if calibration else ():
        if probed.camera == camera and probed.held_out_error > MAX_ERROR:
            detail = f"{camera}'s pose is good only to {1000 * probed.held_out_error:.0f} mm"
            return Finding("calibration", WARNING, detail, "Run `icl-robot probe` again.")
        if probed.camera == camera:
            return Finding("calibration", OK, f"{camera}'s pose is stored")
    if frame is not None and frame.mount:
        return Finding("calibration", OK, f"{camera}'s pose is given")
    fix = "Run `icl-robot arm`, then `icl-robot probe`."
    return Finding("calibration", FAULT, f"{camera}'s pose is unknown, or it has moved", fix)
