"""The graph as data. Launch files map it to `launch_ros` nodes, and `icl-robot up` to processes."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from icl_robot.errors import UserError
from icl_robot.nodes import names
from icl_robot.nodes.domains import SIM_DOMAIN, isolated_environment

NODES = ("sim", "camera", "proprio", "guard", "recorder", "memory", "policy")
SIM_PARAMETERS = Path(__file__).parents[1] / "config" / "sim.yaml"

# With more threads than free cores, every one of these libraries is several times slower.
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "LP_NUM_THREADS": "0",  # Mesa's software renderer; 0 draws in the calling thread
}


@dataclass(frozen=True)
class Graph:
    """Each node's parameters by its name, and the variables that every process gets."""

    nodes: Mapping[str, Mapping[str, Any]]
    environment: Mapping[str, str]


def default_store(simulated: bool = False) -> Path:
    """Simulated episodes have a store of their own, so that none is run on a real arm."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    return data / "icl_robot" / ("sim" if simulated else "robot")


@dataclass(frozen=True)
class SimOptions:
    """What `icl-robot up sim` and the launch file let a user choose.

    Attributes:
        uncalibrated: Whether only the simulator knows where the cameras are.
        store: The episodes' folder, or None for the default.
        params: A ROS parameter file, which overrides everything else.
    """

    robot: str = "franka"
    task: str = "bowl"
    seed: int = 0
    policy: str = "transfer"
    uncalibrated: bool = False
    store: Path | None = None
    domain: int = SIM_DOMAIN
    params: Path | None = None


def sim_graph(options: SimOptions) -> Graph:
    if options.robot not in names.JOINT_STATES:
        choices = ", ".join(names.JOINT_STATES)
        raise UserError(f"no simulated robot {options.robot!r}; choose from {choices}")
    if not 0 <= options.seed < 2**32:
        raise UserError(f"the seed must be 0 to {2**32 - 1}, not {options.seed}")
    robot = {"robot": options.robot}
    store = {"store": str((options.store or default_store(True)).expanduser().absolute())}
    chosen: dict[str, dict[str, Any]] = {
        "sim": {**robot, "task": options.task, "seed": options.seed},
        "camera": robot,
        "proprio": robot,
        "guard": robot,
        "recorder": {**robot, **store},
        "memory": store,
        "policy": {**robot, "policy": options.policy},
    }
    defaults = read_parameters(SIM_PARAMETERS)
    overrides = read_parameters(options.params) if options.params else {}
    nodes = {
        name: {**defaults[name], **chosen.get(name, {}), **overrides.get(name, {})}
        for name in NODES
    }
    if options.uncalibrated:
        nodes["camera"] = {k: at for k, at in nodes["camera"].items() if not k.endswith(".mount")}
    return Graph(nodes, {**ONE_THREAD, **isolated_environment(options.domain)})


def read_parameters(path: Path) -> dict[str, dict[str, Any]]:
    """Each node's parameters in a ROS parameter file, under their dotted names."""
    try:
        sections = yaml.safe_load(path.expanduser().read_text(encoding="utf-8"))
    except (OSError, UnicodeError, yaml.YAMLError) as error:
        raise UserError(f"cannot read the parameter file {path}: {error}") from error
    try:
        flat = {key.lstrip("/"): _flatten(at["ros__parameters"]) for key, at in sections.items()}
    except (AttributeError, KeyError, TypeError) as error:
        raise UserError(f"{path} must map each node's name to its ros__parameters") from error
    for name in flat.keys() - {"**", *NODES}:
        raise UserError(f"{path} names the node {name!r}; choose from /**, {', '.join(NODES)}")
    return {name: {**flat.get("**", {}), **flat.get(name, {})} for name in NODES}


def _flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{key}.")
        elif isinstance(value, list) and {type(item) for item in value} == {int, float}:
            flat[f"{prefix}{key}"] = [float(item) for item in value]  # ROS has no mixed lists
        else:
            flat[f"{prefix}{key}"] = value
    return flat
