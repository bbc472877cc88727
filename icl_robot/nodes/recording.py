"""One recording under way: a probe as it was sensed, or a demonstration with its calibration."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from icl_robot.context.observation import Observation
from icl_robot.context.system import SystemModel
from icl_robot.errors import UserError
from icl_robot.formats.episode import EpisodeWriter
from icl_robot.formats.images import metres_from_millimetres, millimetres_from_metres
from icl_robot.memory.spool import Label
from icl_robot.memory.store import Store
from icl_robot.motion.presets import RobotPreset
from icl_robot.nodes.observations import Snapshot
from icl_robot.probe.correction import Correction
from icl_robot.probe.watch import BumpWatch

MAX_STEP_BACK = 0.5  # seconds; frames from a smaller step are left out


def open_writer(store: Store, preset: RobotPreset, skill: str, probe: bool) -> EpisodeWriter:
    """A new spool, labelled with all that storing it will need."""
    frames = {
        "base": preset.base_link,
        "flange": preset.flange_link,
        "flange_from_tcp": preset.flange_from_tcp.tolist(),
    }
    label = Label(skill, "probe" if probe else "demo", {"robot": preset.name, "frames": frames})
    path = store.spool_path()
    try:
        with ExitStack() as failed:
            writer = failed.enter_context(EpisodeWriter(path, preset.joint_names, preset.base_link))
            label.write(path)
            failed.pop_all()
    except UserError:
        store.discard(path)
        raise
    return writer


class Recording:
    """A camera that has moved is stored without a pose, until the scene gives it a new one.

    Attributes:
        fault: Why the recording has stopped, or an empty string.
        bump: What happened to a camera meanwhile, or an empty string.
    """

    def __init__(
        self,
        skill: str,
        writer: EpisodeWriter,
        started: float,
        stored: SystemModel | None,
        keep_calibration: Callable[[SystemModel], None],
    ) -> None:
        """``stored`` is the calibration in use, or None for a probe."""
        self.skill, self.writer, self.is_probe = skill, writer, stored is None
        self.started = self.last_stamp = started
        self.fault, self.bump, self._heard = "", "", time.monotonic()
        self._stored, self._keep_calibration = stored, keep_calibration
        self._sight: tuple[Correction, BumpWatch] | None = None

    def add(self, snapshot: Snapshot) -> None:
        self._heard = time.monotonic()
        if (back := self.last_stamp - snapshot.stamp) > MAX_STEP_BACK and self.writer.count:
            raise UserError(f"the stamps jumped back by {back:.1f} s")
        if back > 0.0:
            return
        observation = snapshot.decode() if self.is_probe else self._calibrated(snapshot)
        if observation is None:
            return
        self.writer.write(observation)
        self.last_stamp = snapshot.stamp

    def has_reached(self, stamp: float, silence: float) -> bool:
        """Whether all that will come from before ``stamp`` is in."""
        silent = time.monotonic() - self._heard > silence
        return (self.last_stamp >= stamp and self.writer.count > 1) or silent or bool(self.fault)

    def _calibrated(self, snapshot: Snapshot) -> Observation | None:
        """None while a recording that has not begun waits for a camera that it can trust."""
        assert self._stored is not None
        correction, watch = self._sight or self._use(snapshot.system(self._stored))
        observation = correction.observation(snapshot.decode(correction))
        bump = watch.check(observation)
        observation = watch.trusted(observation)
        begun = self.writer.count or any(
            frame.base_from_camera is not None for frame in observation.frames.values()
        )
        if bump is not None:
            if bump.recovered is not None or not correction.system.cameras[bump.camera].stale:
                self._keep_calibration(bump.recovered or bump.marked)
            if not begun and bump.recovered is None:
                raise UserError(f"{bump.reason}; run `icl-robot probe`")
            self._use(bump.recovered or bump.marked)
            if begun:
                self.bump = self.bump or bump.reason
        return _in_millimetres(observation) if begun else None

    def _use(self, system: SystemModel) -> tuple[Correction, BumpWatch]:
        self._sight = Correction(system), BumpWatch(system)
        return self._sight


def _in_millimetres(observation: Observation) -> Observation:
    """Scaled depth lies between whole millimetres, and would take ten times the space."""
    frames = {}
    for name, frame in observation.frames.items():
        steps = millimetres_from_metres(frame.depth)
        frames[name] = replace(frame, depth=metres_from_millimetres(steps))
    return replace(observation, frames=frames)
