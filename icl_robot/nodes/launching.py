"""Maps a graph to a launch description. Only launch files import it."""

import atexit
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription  # type: ignore[attr-defined]
from launch.actions import DeclareLaunchArgument, ExecuteProcess, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from icl_robot.errors import UserError
from icl_robot.nodes.graph import Graph
from icl_robot.nodes.parameter_files import write_parameters
from icl_robot.nodes.spawners import NO_SPAWNER, spawner_commands
from icl_robot.nodes.teleop.topics import DEVICES


def _flag(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError(f"expected true or false, not {text!r}")
    return text.lower() == "true"


ARGUMENTS: dict[str, tuple[Callable[[str], Any], str]] = {
    "robot": (str, "franka or ur5e"),
    "task": (str, "bowl, stack, button or drawer"),
    "seed": (int, "Chooses the objects and their first layout"),
    "policy": (str, "The policy's name"),
    "uncalibrated": (_flag, "true to keep the cameras' poses from the graph"),
    "quirks": (_flag, "true for the real drivers' actions, delays and errors"),
    "store": (Path, "The folder that holds the episodes"),
    "domain": (int, "The simulated graph's ROS domain, 1 to 101"),
    "params": (Path, "Your ROS parameter file; `icl-robot config` prints one to start from"),
    "teleop": (str, f"Adds the teleop node, for one of {', '.join(DEVICES)}"),
    "namespace": (str, "The namespace that the arm's driver is in"),
    "spawn": (_flag, "false if a Franka's controllers are loaded already"),
    "device": (str, f"One of {', '.join(DEVICES)}"),
    "skill": (str, "Names the recordings"),
    "sim": (_flag, "true to join the simulated graph"),
}


def describe(options: type, build: Callable[[Any], Graph]) -> LaunchDescription:
    """Each field of the dataclass ``options`` is a launch argument."""
    defaults = {name: "" if at is None else str(at) for name, at in vars(options()).items()}

    def start(context: LaunchContext) -> list[Any]:
        given = {name: context.launch_configurations[name] for name in defaults}
        chosen = {name: _parsed(name, text) for name, text in given.items() if text}
        return _actions(build(options(**chosen)))

    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=ARGUMENTS[name][1])
        for name, default in defaults.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def _parsed(name: str, text: str) -> Any:
    try:
        return ARGUMENTS[name][0](text)
    except ValueError as error:
        raise UserError(f"cannot use {name}:={text}: {error}") from error


def _actions(graph: Graph) -> list[Any]:
    folder = Path(tempfile.mkdtemp(prefix="icl_robot_"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    shared = {"additional_env": dict(graph.environment), "output": "screen"}
    nodes = [
        Node(
            package="icl_robot",
            executable=f"{name}_node",
            namespace=graph.namespace or None,
            parameters=[str(write_parameters(folder / f"{name}.yaml", parameters))],
            on_exit=Shutdown(reason=f"the {name} node ended"),
            **shared,
        )
        for name, parameters in graph.nodes.items()
    ]
    commands = spawner_commands(graph.controllers, graph.namespace, folder)
    spawners = [ExecuteProcess(cmd=command, **shared) for command in commands]
    notes = [LogInfo(msg=NO_SPAWNER)] if graph.controllers and not commands else []
    return [*nodes, *spawners, *notes]
