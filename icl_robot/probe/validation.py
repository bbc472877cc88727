"""How far a fit can be trusted, found by leaving out one triplet at a time."""

from dataclasses import dataclass

import numpy as np

from icl_robot.geometry.poses import Array, invert, transform_points
from icl_robot.probe.footage import Fit
from icl_robot.probe.refine import Equations, solve

WORK_DISTANCE = 0.22  # how far beyond the probing tool the work is taken to lie
MIN_TRIPLET_POINTS = 150
_MIN_CELL_POINTS = 5


@dataclass(frozen=True)
class Validation:
    """Lengths are in metres.

    Attributes:
        triplets: How many triplets showed enough of the body.
        explained: The share of the points that lie on surfaces which hold still.
        held_out_error: RMS distance of a left-out triplet's surfaces from the others'.
        uncertainty: The jackknife's standard error at the work.
    """

    triplets: int
    explained: float
    held_out_error: float
    uncertainty: float


def work_point(base_from_tcp: Array, mount_from_camera: Array, on_wrist: bool) -> Array:
    """The place that a calibration is judged at, in the camera's frame, for a probe's poses."""
    work = np.array([0.0, 0.0, WORK_DISTANCE])
    if not on_wrist:
        work = transform_points(base_from_tcp, work[None])[:, 0].mean(axis=0)
    return transform_points(invert(mount_from_camera), work)


def validate(fit: Fit, equations: Equations, base_from_tcp: Array) -> Validation:
    used = equations.weights > 0.0
    counts = np.bincount(equations.triplets, used)
    hessian, gradient = equations.normal()
    errors, steps = [], []
    for triplet in np.flatnonzero(counts >= MIN_TRIPLET_POINTS):
        own = equations.triplets == triplet
        own_hessian, own_gradient = equations.normal(own)
        steps.append(solve(hessian - own_hessian, gradient - own_gradient))
        errors.append(_miss(equations, own, steps[-1]))
    if len(steps) < 2:
        return Validation(len(steps), 0.0, np.inf, np.inf)
    work, step = work_point(base_from_tcp, fit.mount_from_camera, fit.on_wrist), np.array(steps)
    shifts = step[:, :3] + np.cross(step[:, 3:6], work) + step[:, 7:] * work
    # Unfinished descent counts as error too, so the shifts are not centred.
    scatter = (len(steps) - 1) * shifts.var(axis=0).sum() + np.square(shifts.mean(axis=0)).sum()
    held_out = float(np.sqrt(np.mean(np.square(errors))))
    return Validation(len(steps), float(used.mean()), held_out, float(scatter**0.5))


def _miss(equations: Equations, own: Array, step: Array) -> float:
    """Averaging over a patch removes the sensor's noise, and leaves the calibration's error."""
    residuals, patches = equations.residuals + equations.jacobian @ step, equations.patches
    totals, means = [], []
    for weights in (equations.weights * own, equations.weights * ~own):
        totals.append(np.bincount(patches, weights))
        means.append(np.bincount(patches, weights * residuals) / (totals[-1] + 1e-12))
    shared = totals[0] * (totals[1] > 0.0) * (np.bincount(patches, own) >= _MIN_CELL_POINTS)
    if not shared.any():
        return np.inf
    return float(np.sqrt(np.average((means[0] - means[1]) ** 2, weights=shared)))
