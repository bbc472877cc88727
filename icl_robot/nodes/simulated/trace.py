"""The simulated arm's true motion, and what its controller was sent, for a referee to judge."""

import json
import time
from collections import deque
from typing import Any

import numpy as np

from icl_robot.motion.trajectory import JointCommand
from icl_robot.nodes.simulated.bench import TICK, Bench

KEPT_SECONDS = 120


class Trace:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._samples: deque[dict[str, Any]] = deque(maxlen=int(KEPT_SECONDS / TICK))
        self._trajectories: deque[dict[str, Any]] = deque(maxlen=10 * KEPT_SECONDS)
        self._rejections: deque[str] = deque(maxlen=100)

    def sample(self) -> None:
        self._samples.append(self._bench.cell.truth() | {"wall": time.monotonic()})

    def note_trajectory(self, command: JointCommand, sender: str) -> None:
        cell = self._bench.cell
        arrival = {"arrival": cell.time, "scaling": cell.controller.scaling, "sender": sender}
        self._trajectories.append(
            vars(command) | arrival | {"start": [cell.joints, cell.joint_velocities]}
        )

    def note_rejection(self, reason: str) -> None:
        self._rejections.append(reason)

    def take(self, fault_at: float) -> str:
        """All of it as JSON, with the wall time ``fault_at`` on the simulator's clock."""
        before = [sample["time"] for sample in self._samples if sample["wall"] <= fault_at]
        report = {
            "fault_at": before[-1] if before else None,
            "samples": list(self._samples),
            "trajectories": list(self._trajectories),
            "rejections": list(self._rejections),
        }
        for kept in (self._samples, self._trajectories, self._rejections):
            kept.clear()
        return json.dumps(report, default=np.ndarray.tolist)
