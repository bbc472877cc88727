"""Probes in a store, and the calibration that is in use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from icl_robot.context.chunk import ActionChunk
from icl_robot.context.system import SystemModel
from icl_robot.context.triplet import Triplet
from icl_robot.errors import UserError
from icl_robot.formats.files import write_atomically, writing
from icl_robot.memory.store import Store
from icl_robot.probe.calibration import calibrate
from icl_robot.probe.footage import ProbeRefused

CALIBRATION_FILE = "calibration.safetensors"
_SAME_STAMP = 1e-6
_MAX_EARLY = 0.15  # seconds by which a triplet's first observation may precede its move


@dataclass(frozen=True, eq=False)
class Move:
    """A triplet's action, whose times count from ``start``, and the stamps that bound it."""

    start: float
    end: float
    action: ActionChunk


def probe_metadata(moves: Sequence[Move]) -> dict[str, Any]:
    """What an episode must be stored with, for ``read_triplets`` to cut it up."""
    return {
        "moves": [
            {
                "start": move.start,
                "end": move.end,
                "times": move.action.times.tolist(),
                "base_from_tcp": move.action.base_from_tcp.tolist(),
                "gripper_width": move.action.gripper_width.tolist(),
            }
            for move in moves
        ]
    }


def read_triplets(store: Store, episode_id: str) -> list[Triplet]:
    info = store.info(episode_id)
    if info.kind != "probe":
        raise UserError(f"episode {episode_id} is a {info.kind}, not a probe")
    observations, triplets = store.read(episode_id).observations, []
    stamps = [observation.stamp for observation in observations]
    for move in info.metadata.get("moves", ()):
        # With several cameras, the recorder may have paired other frames than the prober did.
        first, last = np.searchsorted(stamps, np.add((move["start"], move["end"]), _SAME_STAMP)) - 1
        if 0 <= first < last and (early := move["start"] - stamps[first]) < _MAX_EARLY:
            times, poses = np.array(move["times"]) + early, np.array(move["base_from_tcp"])
            action = ActionChunk(times, poses, np.array(move["gripper_width"]))
            start, *between, end = observations[first : last + 1]
            triplets.append(Triplet(start, action, end, between))
    return triplets


class Calibrations:
    def __init__(self, store: Store) -> None:
        self._store, self._path = store, store.root / CALIBRATION_FILE

    def current(self) -> SystemModel:
        """One without cameras, before the first probe."""
        try:
            return SystemModel.from_bytes(self._path.read_bytes())
        except FileNotFoundError:
            return SystemModel()
        except (OSError, UserError) as error:
            raise UserError(
                f"{error}\nRemove {self._path}, and probe with the preset's own tool"
            ) from error

    def keep(self, system: SystemModel) -> None:
        """Leaves out the user's own cameras, unless one has been bumped."""
        cameras = {
            name: camera
            for name, camera in system.cameras.items()
            if camera.given is None or camera.stale or camera.reference is not None
        }
        with writing(self._path):
            write_atomically(self._path, replace(system, cameras=cameras).to_bytes())

    def calibrate(self, episode_id: str, box: Sequence[float]) -> SystemModel:
        """Puts a stored probe's result in use. A refused probe is deleted, and changes nothing."""
        previous = self.current()
        try:
            system = calibrate(read_triplets(self._store, episode_id), previous)
        except ProbeRefused:
            self._store.delete(episode_id)
            raise
        system = replace(system, probe_box=[float(value) for value in box])
        self.keep(system)
        return system
