"""One seed of each of the probe suite's scenarios. Each returns plain records."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from icl_robot.agent import Actor, Agent
from icl_robot.context.chunk import Status
from icl_robot.context.demo import Demo
from icl_robot.context.system import SystemModel
from icl_robot.errors import UserError
from icl_robot.evaluation.episode import PERIOD, RETAKES, SETTLING, run_to_end
from icl_robot.evaluation.probe_rig import (
    MAX_DELAY,
    displaced,
    error_at_centre,
    random_camera,
    run_probe,
)
from icl_robot.geometry.poses import Array, angle_between, look_at, planar_pose
from icl_robot.probe.calibration import calibrate
from icl_robot.probe.correction import Correction
from icl_robot.probe.footage import ProbeRefused
from icl_robot.probe.watch import BumpWatch
from icl_robot.sim import teacher
from icl_robot.sim.cameras import FRONT_CAMERA, Camera
from icl_robot.sim.flaws import Flaws
from icl_robot.sim.layouts import TASKS
from icl_robot.sim.workcell import Workcell

CAMERA = "camera"
KINEMATIC_ERROR = 0.002
SPACER = 0.08
CONTROL_EVERY = 5  # seeds
MAX_SHIFT, MAX_TURN = 0.3, np.radians(30.0)
BUMPS = ((0.02, 0.0), (0.0, np.radians(2.0)))

Record = dict[str, Any]


def accuracy(robot: str, seed: int, biased: bool) -> list[Record]:
    """Probe with a random camera, which is on the wrist for every third seed."""
    rng = np.random.default_rng([seed, 4])
    camera = random_camera(rng, seed % 3 == 0, biased)
    cell = _cell(robot, seed, camera, Flaws(kinematic_error=KINEMATIC_ERROR * biased))
    triplets = run_probe(cell, rng)
    for triplet in triplets:  # rendering is not the calibration's time
        for observation in triplet.observations:
            observation.frames[CAMERA]
    record: Record = {"on_wrist": camera.on_wrist, "motion_seconds": round(cell.time, 6)}
    started = time.process_time()
    try:
        model = calibrate(triplets).cameras[CAMERA]
    except ProbeRefused as error:
        record["refusal"] = str(error)
    else:
        record["error_mm"] = 1000 * error_at_centre(cell, CAMERA, model)
        record["held_out_mm"] = 1000 * (model.held_out_error or 0.0)
        record["time_offset_error_ms"] = 1000 * abs(model.time_offset + camera.delay)
    return [record | {"compute_seconds": time.process_time() - started}]


def bumps(robot: str, seed: int) -> list[Record]:
    """After one probe, the teacher works in three new layouts. In the last, the camera is hit."""
    rng = np.random.default_rng([seed, 5])
    cell = _cell(robot, seed, random_camera(rng, seed % 3 == 0), Flaws())
    try:
        system = calibrate(run_probe(cell, rng))
    except ProbeRefused as error:
        return [{"refusal": str(error)}]
    distance, angle = BUMPS[rng.integers(2)]
    moved = displaced(cell.cameras[CAMERA].mount_from_camera, distance, angle, rng)
    runs = [(np.inf, moved), (np.inf, moved), (rng.uniform(0.5, 4.5), moved)]
    return [_watched(cell, system, layout, *run) for layout, run in enumerate(runs)]


def _watched(cell: Workcell, system: SystemModel, layout: int, when: float, pose: Array) -> Record:
    cell.rearrange(layout)
    correction, watch, hand = Correction(system), BumpWatch(system), teacher.Teacher(cell, layout)
    start, hit, ticks = cell.time, None, 0
    record: Record = {"on_wrist": cell.cameras[CAMERA].on_wrist, "bumped": bool(when < np.inf)}
    while (command := hand.step()) is not None:
        if hit is None and cell.time - start >= when:
            cell.move_camera(CAMERA, pose)
            hit = cell.time
        looking = ticks % round(PERIOD / teacher.PERIOD) == 0  # as often as the agent does
        if looking and (bump := watch.check(correction.observation(cell.observe()))):
            record |= {
                "alarm": bump.reason,
                "after_seconds": None if hit is None else cell.time - hit,
            }
            if bump.recovered is not None:
                model = bump.recovered.cameras[CAMERA]
                record["recovered_mm"] = 1000 * error_at_centre(cell, CAMERA, model)
            break
        cell.follow(command)
        cell.advance(teacher.PERIOD)
        ticks += 1
    return record


def changes(policy: Actor, robot: str, seed: int) -> list[Record]:
    """Probe and show a task; then run it in one layout, unchanged and after each change."""
    rng = np.random.default_rng([seed, 6])
    camera = replace(FRONT_CAMERA, delay=rng.uniform(-MAX_DELAY, MAX_DELAY), calibrated=False)
    cell = _cell(robot, seed, camera, Flaws())
    try:
        first = calibrate(run_probe(cell, rng))
    except ProbeRefused as error:
        return [{"condition": "unshifted", "success": False, "reason": str(error)}]
    demo = _show(cell, first)

    def attempt(condition: str, system: SystemModel | None, probe: bool = False) -> Record:
        record: Record = {"condition": condition}
        try:
            if probe:
                cell.rearrange(0)
                system = calibrate(run_probe(cell, rng), system)
                record["tool_length_change"] = system.tool_length_change
            # The watch would stop a run on the old probe, and hide what staleness costs.
            agent = Agent(policy, cell.kinematics, system, watch="old_probe" not in condition)
            return record | _run(agent, cell, demo)
        except UserError as error:
            return record | {"success": False, "reason": str(error)}

    def controls(change: str) -> list[Record]:
        if seed % CONTROL_EVERY:
            return []
        return [attempt(f"{change}_old_probe", first), attempt(f"{change}_no_probe", None)]

    records = [attempt("unshifted", first)]
    cell.move_camera(CAMERA, _shifted(camera.mount_from_camera, rng))
    noticed = _is_noticed(cell, first)
    records.append(attempt("after_shift", first, probe=True) | {"shift_noticed": noticed})
    records += controls("shift")
    cell.move_camera(CAMERA, camera.mount_from_camera)
    cell.flaws = Flaws(spacer=SPACER)
    records.append(attempt("after_spacer", first, probe=True))
    return [*records, *controls("spacer")]


def _cell(robot: str, seed: int, camera: Camera, flaws: Flaws) -> Workcell:
    return Workcell(robot, TASKS[seed % len(TASKS)], seed, {CAMERA: camera}, flaws)


def _shifted(pose: Array, rng: Generator) -> Array:
    """Moved by 10 to 30 cm, and aimed roughly at the table again, as a person would."""
    while True:
        eye = displaced(pose, rng.uniform(0.1, MAX_SHIFT), 0.0, rng)[:3, 3]
        aimed = look_at(eye, np.array([0.47, 0.0, 0.06]) + rng.uniform(-0.03, 0.03, 3))
        aimed = aimed @ planar_pose(rng.uniform(-0.2, 0.2))
        if angle_between(pose, aimed) <= MAX_TURN:
            return np.asarray(aimed)


def _show(cell: Workcell, system: SystemModel) -> Demo:
    for take in range(1, RETAKES + 2):
        cell.rearrange(take)
        shown = teacher.record_demo(cell, take).observations
        if cell.succeeded():
            return Demo([*map(Correction(system).observation, shown)])
    raise RuntimeError(f"the teacher keeps failing at {cell.task} with seed {cell.seed}")


def _run(agent: Agent, cell: Workcell, demo: Demo) -> Record:
    cell.rearrange(0)
    agent.start([demo])
    decision = run_to_end(agent, cell)
    cell.advance(SETTLING)
    ended = decision.status != Status.RUNNING and agent.bump is None
    return {"success": cell.succeeded() and ended, "reason": decision.reason}


def _is_noticed(cell: Workcell, system: SystemModel) -> bool:
    """Whether a run would be held back: its first look raises a doubt, and the doubt stays."""
    cell.rearrange(0)
    correction, watch = Correction(system), BumpWatch(system)
    while watch.check(correction.observation(cell.observe())) is None:
        if not watch.doubted:
            return False
        cell.advance(PERIOD)
    return True
