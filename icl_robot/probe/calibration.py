"""From triplets to a system model, or to a refusal that says what to change."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from icl_robot.context.system import MAX_TIME_OFFSET, CameraModel, SystemModel
from icl_robot.context.triplet import Triplet
from icl_robot.geometry.poses import Array
from icl_robot.probe.coarse import coarse_fits
from icl_robot.probe.correction import Correction
from icl_robot.probe.fingertips import find_fingertip
from icl_robot.probe.footage import MAX_DEPTH, Fit, Footage, ProbeRefused, tool_path
from icl_robot.probe.landmarks import occupied, reference_view
from icl_robot.probe.refine import refine
from icl_robot.probe.response import fit_response
from icl_robot.probe.tracks import follow_corners
from icl_robot.probe.validation import Validation, validate

MIN_TRIPLETS = 6
MAX_TRIPLETS = 100
MIN_TURN = np.radians(4.0)  # RMS, about the second most used axis
MIN_SHIFT = 0.008  # RMS, along the second most used direction
MAX_HELD_OUT_ERROR = 0.0012
MAX_UNCERTAINTY = 0.0015  # it misses systematic error, which can be several times larger
MIN_EXPLAINED = 0.6
MAX_SCALE_ERROR = 0.06
TOOL_RESOLUTION = 0.006  # a smaller change of tool length is the measurement's own error


def calibrate(triplets: Sequence[Triplet], previous: SystemModel | None = None) -> SystemModel:
    """Calibrate every camera in the triplets. Any camera poses that they carry are ignored.

    Args:
        triplets: Of raw observations, not corrected ones, in time order.
        previous: The last probe's result, against which the tool's length is compared.

    Raises:
        ProbeRefused: The triplets do not support a calibration that can be trusted.
    """
    _check_motion(triplets)
    lag, gain = fit_response(triplets)
    seen = [observation for triplet in triplets for observation in triplet.observations]
    names = list(dict.fromkeys(name for observation in seen for name in observation.frames))
    if not names:
        raise ProbeRefused("the probe has no camera frames; check that a camera is running")
    width = float(np.median([observation.gripper_width for observation in seen]))
    rng, cameras, tips = np.random.default_rng(0), {}, []
    for name in names:
        try:
            footage = Footage.of(triplets, name)
            fit, validation = _fit_camera(footage, rng)
        except ProbeRefused as error:
            raise ProbeRefused(f"cannot calibrate camera {name}: {error}") from error
        cameras[name] = CameraModel(
            fit.mount_from_camera, fit.on_wrist, float(fit.time_offset), float(fit.depth_scale),
            validation.held_out_error, validation.uncertainty,
        )  # fmt: skip
        if (tip := find_fingertip(footage, fit, width, rng)) is not None:
            tips.append(tip)
    system = _with_tool(SystemModel(cameras, lag, gain), tips, previous)
    return _with_references(system, triplets)


def _check_motion(triplets: Sequence[Triplet]) -> None:
    if not MIN_TRIPLETS <= len(triplets) <= MAX_TRIPLETS:
        raise ProbeRefused(
            f"a probe needs {MIN_TRIPLETS} to {MAX_TRIPLETS} moves, not {len(triplets)}"
        )
    poses = tool_path(triplets).poses
    turns = Rotation.from_matrix(poses[:, :3, :3] @ poses[0, :3, :3].T).as_rotvec()
    if _second_spread(turns) < MIN_TURN:
        raise ProbeRefused("the motion is degenerate: the hand must turn about two axes or more")
    if _second_spread(poses[:, :3, 3]) < MIN_SHIFT:
        raise ProbeRefused("the motion is degenerate: the hand must move further; use a larger box")


def _second_spread(vectors: Array) -> float:
    return float(np.sqrt(max(np.linalg.eigvalsh(np.cov(vectors.T))[1], 0.0)))


def _fit_camera(footage: Footage, rng: Generator) -> tuple[Fit, Validation]:
    if np.mean([(depth[::8, ::8] > 0.0).mean() for depth in footage.depths]) < 0.02:
        raise ProbeRefused(
            f"depth is needed, and it gives none within {MAX_DEPTH} m; "
            "use an RGB-D camera, with depth aligned to colour"
        )
    nearest = None
    for guess in coarse_fits(footage, follow_corners(footage), rng):
        refined = refine(footage, guess, rng)
        if refined is None:
            continue
        fit, validation = refined[0], validate(*refined, footage.tool.poses)
        if _trusted(fit, validation):
            return fit, validation
        nearest = nearest or validation
    raise ProbeRefused(_diagnosis(footage, nearest))


def _trusted(fit: Fit, validation: Validation) -> bool:
    return (
        validation.triplets >= MIN_TRIPLETS
        and validation.explained >= MIN_EXPLAINED
        and validation.held_out_error <= MAX_HELD_OUT_ERROR
        and validation.uncertainty <= MAX_UNCERTAINTY
        and abs(fit.depth_scale - 1.0) <= MAX_SCALE_ERROR
        and abs(fit.time_offset) <= MAX_TIME_OFFSET
    )


def _diagnosis(footage: Footage, validation: Validation | None) -> str:
    depths = np.array([depth[::16, ::16] for depth in footage.depths]).reshape(
        len(footage.depths), -1
    )
    usual = np.percentile(depths, 75, axis=0)
    covered = ((depths > 0.0) & (depths < usual - 0.15)).mean(axis=1)
    if covered.max() > 0.3:
        return "something large, such as a person, passed through its view; keep clear, probe again"
    if validation is None or validation.explained < MIN_EXPLAINED:
        return (
            "the hand is out of view; aim the camera at it from 0.4 to 1.2 m, or probe elsewhere "
            "(a wrist camera must see a textured scene within 1.2 m)"
        )
    if validation.triplets < MIN_TRIPLETS:
        return (
            f"the hand was out of view in all but {validation.triplets} moves; aim the camera at it"
        )
    return (
        f"the moves disagree (held-out error {1000 * validation.held_out_error:.1f} mm, "
        f"uncertainty {1000 * validation.uncertainty:.1f} mm); see that the camera is fixed "
        "firmly, has the whole hand in view within 1.2 m, and that nothing else moves"
    )


def _with_tool(system: SystemModel, tips: list[float], previous: SystemModel | None) -> SystemModel:
    before = previous or SystemModel()
    system = replace(system, tool_extension=before.tool_extension, fingertip=before.fingertip)
    if not tips:
        return system
    tip = float(np.median(tips))
    if before.fingertip is None:
        return replace(system, fingertip=tip)
    change = tip - before.fingertip
    if abs(change) < TOOL_RESOLUTION:
        return replace(system, tool_length_change=0.0)
    extension = before.tool_extension + change
    extension *= abs(extension) >= TOOL_RESOLUTION
    return replace(system, tool_length_change=change, tool_extension=extension, fingertip=tip)


def _with_references(system: SystemModel, triplets: Sequence[Triplet]) -> SystemModel:
    correction, cameras = Correction(system), dict(system.cameras)
    corrected = [correction.observation(seen) for seen in triplets[-1].observations]
    for name, camera in system.cameras.items():
        if last := next((seen for seen in reversed(corrected) if name in seen.frames), None):
            view = reference_view(last.frames[name], occupied(last))
            cameras[name] = replace(camera, reference=view)
    return replace(system, cameras=cameras)
