"""The graphs as data. Launch files map them to `launch_ros` nodes, and `up` to processes."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from icl_robot.errors import UserError
from icl_robot.nodes.domains import SIM_DOMAIN, isolated_environment, open_environment
from icl_robot.nodes.parameter_files import EVERY_NODE, read_sections

REAL_NODES = ("camera", "proprio", "guard", "recorder", "memory", "policy")
NODES = ("sim", *REAL_NODES)
SECTIONS = (*NODES, "teleop")
USUAL_ARMS = {"franka": "fr3", "ur": "ur5e"}
SIM_GRIPPERS = {"franka": "franka_hand", "ur5e": "robotiq_2f_85"}
PLAIN_GRIPPER = {"gripper_driver": "trajectory", "gripper_endpoint": "gripper_controller"}
CONFIG = Path(__file__).parents[1] / "config"
FOR_ALL = ("robot", "gripper", "prefix", "tool", "cameras", "store")
PROOFREADER = "memory"  # asks the others whether anyone reads each key under /**

# With more threads than free cores, every one of these libraries is several times slower, and a
# Franka's 1 kHz loop on the same machine misses its deadlines.
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "LP_NUM_THREADS": "0",  # Mesa's software renderer; 0 draws in the calling thread
}

Sections = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Graph:
    """Each node's parameters by its name, and the variables that every process gets.

    Attributes:
        controllers: ros2_control parameters by controller, to spawn. Only the first is activated.
    """

    nodes: Sections
    environment: Mapping[str, str]
    namespace: str = ""
    controllers: Sections = field(default_factory=dict)


def default_store(simulated: bool = False, namespace: str = "") -> Path:
    """Simulated episodes are never run on a real arm, and two arms never share a calibration."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    name = ("sim" if simulated else "robot") + absolute_namespace(namespace).replace("/", "-")
    return data / "icl_robot" / name


def absolute_namespace(namespace: str) -> str:
    """``/left`` for ``left``, and empty for the root."""
    parts = namespace.strip("/").split("/") if namespace.strip("/") else []
    if not all(re.fullmatch(r"[A-Za-z_]\w*", part, re.ASCII) for part in parts):
        raise UserError(f"a namespace is names of letters, digits and _, not {namespace!r}")
    return "".join(f"/{part}" for part in parts)


@dataclass(frozen=True)
class SimOptions:
    """What `icl-robot up sim` and the launch file let a user choose.

    Attributes:
        uncalibrated: Whether only the simulator knows where the cameras are.
        quirks: Whether the simulated drivers have the real ones' actions, delays and errors.
        store: The episodes' folder, or None for the default.
        params: A ROS parameter file, which overrides everything else.
        teleop: A device, to add the teleop node with.
    """

    robot: str = "franka"
    task: str = "bowl"
    seed: int = 0
    policy: str = "transfer"
    uncalibrated: bool = False
    quirks: bool = False
    store: Path | None = None
    domain: int = SIM_DOMAIN
    params: Path | None = None
    teleop: str = ""
    namespace: str = ""


@dataclass(frozen=True)
class RealOptions:
    """The same for `up franka` and `up ur`.

    Attributes:
        params: The user's copy of the family's file. The shipped one cannot be armed.
        spawn: Whether to load a Franka's controllers.
    """

    params: Path | None = None
    teleop: str = ""
    namespace: str = ""
    spawn: bool = True


@dataclass(frozen=True)
class TeleopOptions:
    """The teleop node, beside a graph that runs. ``sim`` or ``domain`` picks a simulated one."""

    device: str = ""
    skill: str = ""
    params: Path | None = None
    namespace: str = ""
    sim: bool = False
    domain: int | None = None


def sim_graph(options: SimOptions) -> Graph:
    if options.robot not in SIM_GRIPPERS:
        choices = ", ".join(SIM_GRIPPERS)
        raise UserError(f"no simulated robot {options.robot!r}; choose from {choices}")
    if not 0 <= options.seed < 2**32:
        raise UserError(f"the seed must be 0 to {2**32 - 1}, not {options.seed}")
    robot = {"robot": options.robot, "gripper": SIM_GRIPPERS[options.robot]}
    folder = options.store or default_store(True, options.namespace)
    store = {"store": str(folder.expanduser().absolute())}
    quirks = {"quirks": options.quirks}
    chosen: dict[str, dict[str, Any]] = {
        "sim": {"robot": options.robot, "task": options.task, "seed": options.seed, **quirks},
        "camera": robot,
        "proprio": robot,
        "guard": robot if options.quirks else {**robot, **PLAIN_GRIPPER},
        "recorder": {**robot, **store},
        "memory": store,
        "policy": {**robot, "policy": options.policy},
    }
    if options.teleop:
        chosen["teleop"] = {"device": options.teleop}
    defaults = read_sections(CONFIG / "sim.yaml", SECTIONS)
    own = read_sections(options.params, SECTIONS) if options.params else {}
    nodes = _layered(list(chosen), defaults, chosen, own)
    if options.uncalibrated:
        camera = nodes["camera"].items()
        nodes["camera"] = {k: at for k, at in camera if not k.endswith((".mount", ".pose"))}
    environment = {**ONE_THREAD, **isolated_environment(options.domain)}
    return Graph(_proofread(nodes, own), environment, absolute_namespace(options.namespace))


def real_graph(family: str, options: RealOptions) -> Graph:
    from icl_robot.motion.presets import load_preset  # NumPy is too slow for --help
    from icl_robot.nodes.spawners import franka_controllers

    store = {"store": str(default_store(False, options.namespace))}
    defaults = {EVERY_NODE: {"robot": USUAL_ARMS[family], **store}}
    own = read_sections(options.params or CONFIG / f"{family}.yaml", SECTIONS)
    chosen = {"teleop": {"device": options.teleop}} if options.teleop else {}
    nodes = _layered([*REAL_NODES, *chosen], defaults, own, chosen)
    for name in REAL_NODES:
        # In one node's section, these would leave the others with another robot or folder.
        for key in (key for key in own[name] if key.partition(".")[0] in FOR_ALL):
            raise UserError(f"{options.params}: move {key} from the {name} section to /**")
    guard = nodes["guard"]
    arm, gripper, prefix = (str(guard.get(key, "")) for key in ("robot", "gripper", "prefix"))
    preset = load_preset(arm, gripper, prefix)
    if preset.family != family:
        raise UserError(f"{options.params} is for a {arm}; start it as {preset.family}")
    spawns = family == "franka" and options.spawn
    return Graph(
        _proofread(nodes, own),
        {**ONE_THREAD, **open_environment()},
        absolute_namespace(options.namespace),
        franka_controllers(preset, prefix, guard.get("controller", "")) if spawns else {},
    )


def teleop_graph(options: TeleopOptions) -> Graph:
    own = read_sections(options.params, SECTIONS) if options.params else {}
    given = {"device": options.device, "skill": options.skill}
    chosen = {"teleop": {key: value for key, value in given.items() if value}}
    domain = SIM_DOMAIN if options.sim and options.domain is None else options.domain
    reach = open_environment() if domain is None else isolated_environment(domain)
    nodes = _layered(["teleop"], own, chosen)
    return Graph(nodes, {**ONE_THREAD, **reach}, absolute_namespace(options.namespace))


def _layered(names: list[str], *layers: Sections) -> dict[str, dict[str, Any]]:
    """Later layers win. ``shared_keys`` tells a node which keys may be meant for others."""
    nodes = {}
    for name in names:
        merged: dict[str, Any] = {}
        for layer in layers:
            for section in (layer.get(EVERY_NODE, {}), layer.get(name, {})):
                merged |= {key: value for key, value in section.items() if value is not None}
        own = {key for layer in layers for key in layer.get(name, {})}
        shared = sorted(merged.keys() - own)
        nodes[name] = {**merged, "shared_keys": shared} if shared else merged
    return nodes


def _proofread(nodes: dict[str, dict[str, Any]], own: Sections) -> Sections:
    if keys := sorted(own.get(EVERY_NODE, {})):
        nodes[PROOFREADER] |= {"proofread.keys": keys, "proofread.nodes": list(nodes)}
    return nodes
