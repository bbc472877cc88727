"""The calibration under which every frame puts the body's surface in the same place.

The points of all frames are pooled in the body's frame and cut into small patches. Each patch is a
plane of unknown place, so no model of the hand or of the scene is needed.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial import cKDTree

from icl_robot.geometry.poses import Array, invert
from icl_robot.probe.footage import Fit, Footage
from icl_robot.probe.samples import Samples, sample_body

MIN_POINTS = 3000
MIN_PATCH_POINTS = 30
MIN_PATCH_TRIPLETS = 3
_HAND_PATCHES = (0.03, 0.02, 0.014, 0.014)  # metres across, round by round
_SCENE_PATCHES = (0.06, 0.04, 0.025, 0.025)
_SIZE_PER_NOISE = 12.0  # a patch must be much wider than it is thick, or its normal is noise
_STEPS_PER_ROUND = 3
_THINNEST = 0.0005
_TICK = 0.002
_PRIOR = np.diag([1.0] * 7 + [0.02**-2])  # keeps the step finite where the data say nothing


@dataclass(frozen=True, eq=False)
class Equations:
    """One row for each point: its distance from its patch, and how a step would change that."""

    residuals: Array
    jacobian: Array
    weights: Array
    patches: Array
    triplets: Array

    def normal(self, rows: Array | slice = np.s_[:]) -> tuple[Array, Array]:
        weighted = self.jacobian[rows].T * self.weights[rows]
        return weighted @ self.jacobian[rows], weighted @ self.residuals[rows]


def solve(hessian: Array, gradient: Array) -> Array:
    return -np.linalg.solve(hessian + _PRIOR, gradient)


def refine(footage: Footage, fit: Fit, rng: Generator) -> tuple[Fit, Equations] | None:
    """The better fit and the equations at it, or None if too little of the body is seen."""
    noise = 0.0
    for number, smallest in enumerate(_SCENE_PATCHES if fit.on_wrist else _HAND_PATCHES):
        size = max(smallest, min(_SIZE_PER_NOISE * noise, 2 * smallest))
        if number % 2 == 0:
            samples = sample_body(footage, fit, rng)
            if len(samples.points) < MIN_POINTS:
                return None
            if not number:
                samples = Samples(samples.points[::3], samples.frames[::3])
        pooled = samples.moved(footage.body_from_camera(fit), fit.depth_scale * samples.points)
        patches = _cut(pooled, size, rng)
        for _ in range(_STEPS_PER_ROUND):
            equations = _linearise(footage, fit, samples, patches, size)
            step = solve(*equations.normal())
            if number < 1:
                step[7] = 0.0
            fit = fit.stepped(step)
        noise = 1.48 * float(np.median(np.abs(equations.residuals)))
    return fit, _linearise(footage, fit, samples, patches, size)


def _cut(points: Array, size: float, rng: Generator) -> Array:
    """Each point's patch. Seeds keep apart, so that no surface is split into layers by noise."""
    candidates = points[rng.permutation(len(points))[:4000]]
    tree, free, seeds = cKDTree(candidates), np.ones(len(candidates), bool), []
    for index in range(len(candidates)):
        if free[index]:
            near = tree.query_ball_point(candidates[index], size)
            free[near] = False
            seeds.append((candidates[index] + candidates[near].mean(axis=0)) / 2)
    return np.asarray(cKDTree(seeds).query(points)[1])


def _linearise(
    footage: Footage, fit: Fit, samples: Samples, patches: Array, size: float
) -> Equations:
    body_from_camera, points = footage.body_from_camera(fit), fit.depth_scale * samples.points
    pooled = samples.moved(body_from_camera, points)
    triplets = footage.triplets[samples.frames]
    weights = np.ones(len(points))
    for _ in range(2):
        offsets = pooled - patch_means(pooled, weights, patches)[patches]
        pairs = offsets[:, [0, 0, 0, 1, 1, 2]] * offsets[:, [0, 1, 2, 1, 2, 2]]
        moments = patch_means(pairs, weights, patches)[:, [[0, 1, 2], [1, 3, 4], [2, 4, 5]]]
        variances, axes = np.linalg.eigh(moments)
        normals = axes[patches, :, 0]
        residuals = np.einsum("ni,ni->n", offsets, normals)
        thickness = variances[:, 0].clip(0.0) + _THINNEST**2
        weights = 1.0 / (1.0 + residuals**2 / (4.0 * thickness[patches]))

    seen = np.zeros((len(variances), triplets.max() + 1), bool)
    seen[patches, triplets] = True
    usable = (seen.sum(axis=1) >= MIN_PATCH_TRIPLETS) & (np.bincount(patches) >= MIN_PATCH_POINTS)
    usable &= (variances[:, 1] > 3.0 * variances[:, 0]) & (variances[:, 1] > (size / 8) ** 2)
    weights *= (usable / thickness)[patches]

    # Depth noise lies along the ray. Left in the Jacobian, it would bias the fit.
    facing = samples.moved(invert(body_from_camera), normals, shift=False)
    along = np.einsum("ni,ni->n", facing, points)
    steep = np.abs(along) > 0.2 * points[:, 2]
    points = points * (1.0 - steep * residuals / np.where(steep, along, 1.0))[:, None]
    later = footage.body_from_mount(fit.on_wrist, fit.time_offset + _TICK) @ fit.mount_from_camera
    velocities = samples.moved((later - body_from_camera) / _TICK, points)
    jacobian = np.column_stack(
        [
            facing,
            np.cross(points, facing),
            np.einsum("ni,ni->n", normals, velocities),
            np.einsum("ni,ni->n", facing, points) / fit.depth_scale,
        ]
    )
    # A patch follows its points, so only what differs among them counts.
    jacobian -= patch_means(jacobian, weights, patches)[patches]
    residuals -= patch_means(residuals[:, None], weights, patches)[patches, 0]
    return Equations(residuals, jacobian, weights, patches, triplets)


def patch_means(values: Array, weights: Array, patches: Array) -> Array:
    """(patches, K) weighted means of (N, K) values."""
    sums = [np.bincount(patches, weights * column) for column in values.T]
    return np.column_stack(sums) / (np.bincount(patches, weights)[:, None] + 1e-12)
