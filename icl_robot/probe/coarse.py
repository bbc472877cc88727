"""A first calibration, good to a centimetre or two, from tracked corners.

A corner on the hand keeps its place in the hand's frame; for a wrist camera, a corner of the
scene keeps its place in the base frame. The scatter of that place is a quadratic form in the
camera's pose, so a candidate is tested against a whole track with one small product.
"""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from icl_robot.geometry.poses import Array, make_pose
from icl_robot.probe.footage import Fit, Footage, on_hand

TOLERANCE = 0.008  # metres of scatter up to which a track agrees with a pose
MAX_WRIST_REACH = 0.5
MIN_TRACKS = 6
_OFFSETS = np.linspace(-0.16, 0.16, 9)
_SAMPLES = 400
_FINALISTS = 12
_GENERATORS = np.cross(np.eye(3)[:, None], np.eye(3)).swapaxes(1, 2)  # [k] @ v = axis k cross v


def coarse_fits(footage: Footage, tracks: Array, rng: Generator) -> list[Fit]:
    """The best pose as a fixed camera and as a wrist camera, the better supported first."""
    if len(tracks) < MIN_TRACKS:
        return []
    found = [_search(footage, tracks, on_wrist, rng) for on_wrist in (False, True)]
    found.sort(key=lambda pair: -pair[1])
    return [fit for fit, support in found if support >= MIN_TRACKS / 2]


class _Scatter:
    """Each track's scatter, for poses written as 13 numbers: the top three rows, and 1."""

    def __init__(self, footage: Footage, tracks: Array, on_wrist: bool, offset: float) -> None:
        self.on_wrist, self.offset = on_wrist, offset
        track, frame = np.nonzero(np.isfinite(tracks[..., 0]))
        motion = footage.body_from_mount(on_wrist, offset)[frame]
        points = np.column_stack([tracks[track, frame], np.ones(len(track))])
        linear = (motion[:, :3, :3, None] * points[:, None, None]).reshape(-1, 3, 12)
        rows = np.concatenate([linear, motion[:, :3, 3:]], axis=2)
        counts = np.bincount(track)
        ends = np.cumsum(counts)
        self.places = np.add.reduceat(rows, ends - counts) / counts[:, None, None]
        blocks = np.split((rows - self.places[track]).reshape(-1, 13), 3 * ends[:-1])
        self.forms = np.array([block.T @ block for block in blocks]) / counts[:, None, None]

    def agreement(self, poses: Array) -> Array:
        """(poses, tracks), from 0 to 1."""
        x = _flat(poses)
        scatter = (x[:, :, None] * x[:, None]).reshape(-1, 169) @ self.forms.reshape(-1, 169).T
        weights = 1.0 / (1.0 + scatter / TOLERANCE**2) ** 2
        if self.on_wrist:
            return weights * (np.linalg.norm(poses[:, :3, 3], axis=1) < MAX_WRIST_REACH)[:, None]
        places = (x @ self.places.reshape(-1, 13).T).reshape(len(poses), -1, 3)
        return weights * np.where(on_hand(places), 1.0, 0.02)

    def polish(self, poses: Array, rounds: int) -> tuple[Array, Array]:
        """The poses after reweighted fits to every track, and their support."""
        for _ in range(rounds):
            poses = _descend(np.tensordot(self.agreement(poses), self.forms, 1), poses)
        return poses, self.agreement(poses).sum(axis=1)


def _search(footage: Footage, tracks: Array, on_wrist: bool, rng: Generator) -> tuple[Fit, float]:
    scatters = [_Scatter(footage, tracks, on_wrist, offset) for offset in _OFFSETS]
    pools = []
    for scatter in scatters[2::2][:3]:
        forms = scatter.forms[rng.integers(len(tracks), size=(_SAMPLES, 3))].sum(axis=1)
        poses = _minimise(forms, rng)
        best = np.argsort(-scatter.agreement(poses).sum(axis=1))[:_FINALISTS]
        pools.append(scatter.polish(poses[best], 6)[0])
    results = []
    for scatter in scatters:
        poses, support = scatter.polish(np.concatenate(pools), 4)
        results.append((Fit(poses[support.argmax()], on_wrist, scatter.offset), support.max()))
    return max(results, key=lambda pair: pair[1])


def _minimise(forms: Array, rng: Generator) -> Array:
    """The pose that minimises each form: the best of many rotations, then Gauss-Newton."""
    shift, rest = [3, 7, 11], [0, 1, 2, 4, 5, 6, 8, 9, 10, 12]
    coupling = forms[:, shift][:, :, rest]
    best_shift = -np.linalg.solve(forms[:, shift][:, :, shift] + 1e-6 * np.eye(3), coupling)
    reduced = forms[:, rest][:, :, rest] + coupling.swapaxes(1, 2) @ best_shift
    grid = Rotation.from_quat(rng.normal(size=(500, 4))).as_matrix()
    x = np.column_stack([grid.reshape(-1, 9), np.ones(len(grid))])
    costs = reduced.reshape(-1, 100) @ (x[:, :, None] * x[:, None]).reshape(-1, 100).T
    best = costs.argmin(axis=1)
    poses = make_pose((best_shift @ x[best, :, None])[..., 0], grid[best])
    for _ in range(4):
        poses = _descend(forms, poses)
    return poses


def _descend(forms: Array, poses: Array) -> Array:
    jacobian = np.zeros((len(poses), 6, 13))
    jacobian[:, [0, 1, 2], [3, 7, 11]] = 1.0
    turning = np.zeros((len(poses), 3, 3, 4))
    turning[..., :3] = poses[:, None, :3, :3] @ _GENERATORS
    jacobian[:, 3:, :12] = turning.reshape(-1, 3, 12)
    weighted = jacobian @ forms
    hessian = weighted @ jacobian.swapaxes(1, 2) + 1e-9 * np.eye(6)
    step = -np.linalg.solve(hessian, weighted @ _flat(poses)[..., None])[..., 0]
    turn = Rotation.from_rotvec(step[:, 3:]).as_matrix()
    return make_pose(poses[:, :3, 3] + step[:, :3], poses[:, :3, :3] @ turn)


def _flat(poses: Array) -> Array:
    return np.column_stack([poses[:, :3].reshape(-1, 12), np.ones(len(poses))])
