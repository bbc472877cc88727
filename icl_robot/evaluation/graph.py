"""The graph suite: the bowl task through the ROS graph, every node a process of its own."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tqdm import tqdm

from icl_robot.errors import UserError
from icl_robot.evaluation.statistics import wilson_interval
from icl_robot.nodes.client import Client
from icl_robot.nodes.graph import SimOptions
from icl_robot.nodes.simulation import RETAKES, private_simulation, teach

TASK = "bowl"
TIME_LIMIT = 60.0  # simulated seconds


def evaluate(
    robot: str = "franka",
    policy: str | None = None,
    demos: int = 1,
    episodes: int = 10,
    seed: int = 1000,
) -> dict[str, Any]:
    """Each episode has a graph, objects and demos of its own. Tune on seeds below 1000."""
    if min(demos, episodes) < 1:
        raise UserError(f"demos and episodes must be at least 1, not {demos} and {episodes}")
    options = SimOptions(robot, TASK, policy=policy or SimOptions.policy)
    seeds = tqdm(range(seed, seed + episodes), desc=f"graph on {robot}", unit="episode")
    records = [_run_episode(replace(options, seed=each), demos) for each in seeds]
    outcomes = [record["success"] for record in records]
    return {
        "suite": "graph",
        "robot": robot,
        "policy": options.policy,
        "demos": demos,
        "seed": seed,
        "summary": {
            "success": sum(outcomes) / len(outcomes),
            "success_interval": list(wilson_interval(outcomes)),
            "success_episodes": len(outcomes),
        },
        "episodes": records,
    }


def attempt(
    client: Client, skill: str, on_progress: Callable[[float, str], None] = lambda *_: None
) -> dict[str, Any]:
    """Runs a skill. It is a success if the run ends by itself, with the simulator satisfied."""
    outcome = client.run(skill, TIME_LIMIT, on_progress)
    return {"success": client.succeeded() and outcome.status == "done", **vars(outcome)}


def _run_episode(options: SimOptions, demos: int) -> dict[str, Any]:
    with private_simulation(options) as (client, _):
        for number in range(demos):
            if number:
                client.rearrange(number * RETAKES)
            teach(client, TASK, number * RETAKES)
        client.rearrange(0)  # the layout that the basics suite tests with the same seed
        return {"robot": options.robot, "task": TASK, "seed": options.seed, **attempt(client, TASK)}
