"""Timings of the policy and the probe alone, and of the whole graph around them."""

import os
import platform
import time
from typing import Any

import numpy as np

from icl_robot.agent import Actor
from icl_robot.context.chunk import ActionChunk
from icl_robot.context.observation import Observation
from icl_robot.errors import UserError
from icl_robot.evaluation.episode import run_episode
from icl_robot.evaluation.graph import TASK, attempt
from icl_robot.evaluation.probe_rig import run_probe
from icl_robot.evaluation.workers import run_jobs
from icl_robot.nodes.graph import SimOptions
from icl_robot.nodes.simulation import RETAKES, private_simulation, teach
from icl_robot.probe.calibration import calibrate
from icl_robot.probe.correction import Correction
from icl_robot.probe.watch import BumpWatch
from icl_robot.sim.workcell import Workcell

Samples = dict[str, list[float]]  # seconds, by the row's name


def benchmark(episodes: int = 3) -> dict[str, Any]:
    """Every row's median and 95th percentile, over ``episodes`` runs of the bowl task."""
    # In a worker, which has one thread as the policy node does.
    (alone,) = run_jobs(time_policy, [episodes], 2, "the policy alone")
    (probed,) = run_jobs(time_probe, [episodes], 2, "the probe")
    samples = alone | probed | time_graph(episodes)
    for name in (name for name, values in samples.items() if not values):
        raise UserError(f"there is nothing to time for {name}: the policy never moved the arm")
    return {
        "machine": {"cores": os.cpu_count(), "python": platform.python_version()},
        "summary": {name: summarise(values) for name, values in samples.items()},
    }


def summarise(seconds: list[float]) -> dict[str, float]:
    median, high = 1000.0 * np.percentile(seconds, (50, 95))
    return {"median_ms": float(median), "p95_ms": float(high), "samples": len(seconds)}


class Stopwatch:
    """A policy that times another. Frames are rendered first, since a camera's come for free."""

    def __init__(self, policy: Actor) -> None:
        self._policy, self._row = policy, "first_act"
        self.samples: Samples = {"prompt": [], "first_act": [], "act": []}

    def prompt(self, demos: Any) -> None:
        for demo in demos:
            for observation in demo.observations:
                dict(observation.frames)
        started = time.perf_counter()
        self._policy.prompt(demos)
        self.samples["prompt"].append(time.perf_counter() - started)
        self._row = "first_act"

    def act(self, observation: Observation) -> ActionChunk:
        dict(observation.frames)
        started = time.perf_counter()
        chunk = self._policy.act(observation)
        self.samples[self._row].append(time.perf_counter() - started)
        self._row = "act"
        return chunk


def time_policy(episodes: int) -> Samples:
    from icl_robot.perception.descriptors import load_backbone
    from icl_robot.policy import Policy

    load_backbone()
    stopwatch = Stopwatch(Policy.load())
    for seed in range(episodes):
        run_episode(stopwatch, SimOptions.robot, TASK, seed)
    return stopwatch.samples


def time_probe(episodes: int) -> Samples:
    """Calibrating a fixed camera, and then watching it over the probe's own frames."""
    samples: Samples = {"calibrate": [], "bump_check": []}
    for seed in range(episodes):
        triplets = run_probe(Workcell(SimOptions.robot, TASK, seed), np.random.default_rng(seed))
        seen = [one for triplet in triplets for one in triplet.observations[1:]]
        for observation in (triplets[0].start, *seen):
            dict(observation.frames)
        started = time.perf_counter()
        system = calibrate(triplets)
        samples["calibrate"].append(time.perf_counter() - started)
        correction, watch = Correction(system), BumpWatch(system)
        for observation in seen:
            started = time.perf_counter()
            watch.check(correction.observation(observation))
            samples["bump_check"].append(time.perf_counter() - started)
    return samples


def time_graph(episodes: int) -> Samples:
    """Wall time from a frame's leaving the camera driver to the command that answers it.

    Stamps are in simulated time, so they only match the messages, and a listener times them.
    """
    exposures: dict[float, float] = {}
    commands: dict[float, float] = {}

    def note(arrivals: dict[float, float], stamp: float) -> None:
        arrivals[round(stamp, 4)] = time.perf_counter()

    with private_simulation(SimOptions(task=TASK)) as (client, _):
        teach(client, TASK, seed=0)
        client.watch_exposures("front", lambda stamp: note(exposures, stamp))
        client.watch_commands(lambda stamp: note(commands, stamp))
        for number in range(episodes):
            client.rearrange(RETAKES + number)
            attempt(client, TASK)

    answered = commands.keys() & exposures.keys()
    return {"camera_to_command": [commands[stamp] - exposures[stamp] for stamp in answered]}
