"""How the arm answers a command: how late, and how fully."""

from collections.abc import Sequence

import numpy as np

from icl_robot.context.triplet import Triplet
from icl_robot.probe.footage import ProbeRefused
from icl_robot.probe.path import PosePath

MAX_LAG = 0.4
GAIN_RANGE = (0.5, 1.5)
MAX_UNEXPLAINED = 0.25  # RMS share of the motion


def fit_response(triplets: Sequence[Triplet]) -> tuple[float, float]:
    """The lag and gain with which displacement(t) = gain * commanded displacement(t - lag)."""
    lags = np.arange(0.0, MAX_LAG, 0.002)
    asked, made = [], []
    for triplet in triplets:
        times = np.array([seen.stamp - triplet.start.stamp for seen in triplet.observations])
        poses = np.array([seen.base_from_tcp for seen in triplet.observations])
        action, origin = triplet.action, poses[0, :3, 3]
        command = PosePath([0.0, *action.times], [poses[0], *action.base_from_tcp])
        asked.append(command.positions(times - lags[:, None]) - origin)
        made.append(poses[:, :3, 3] - origin)
    commanded = np.concatenate(asked, axis=1).reshape(len(lags), -1)
    measured = np.concatenate(made).ravel()
    gains = commanded @ measured / (np.square(commanded).sum(axis=1) + 1e-12)
    misses = np.linalg.norm(measured - gains[:, None] * commanded, axis=1)
    best = int(misses.argmin())
    if (
        best == len(lags) - 1
        or not GAIN_RANGE[0] <= gains[best] <= GAIN_RANGE[1]
        or misses[best] > MAX_UNEXPLAINED * np.linalg.norm(measured)
    ):
        raise ProbeRefused(
            f"the arm did not follow the probe (lag {lags[best]:.2f} s, gain {gains[best]:.2f}); "
            "check that nothing blocks it and that its speed is not scaled down"
        )
    return float(lags[best]), float(gains[best])
