"""The simulated graph, as `icl-robot up sim` starts it: on localhost, in a domain of its own."""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from icl_robot.nodes.graph import SimOptions, sim_graph


def flag(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError(f"expected true or false, not {text!r}")
    return text.lower() == "true"


ARGUMENTS = {
    "robot": (str, "franka or ur5e"),
    "task": (str, "bowl, stack, button or drawer"),
    "seed": (int, "Chooses the objects and their first layout"),
    "policy": (str, "The policy's name"),
    "uncalibrated": (flag, "true to keep the cameras' poses from the graph"),
    "store": (Path, "The folder that holds the episodes"),
    "domain": (int, "The ROS domain, 1 to 101"),
    "params": (Path, "A ROS parameter file that overrides config/sim.yaml"),
}


def start_nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    options = {name: kind(given[name]) for name, (kind, _) in ARGUMENTS.items() if given[name]}
    graph = sim_graph(SimOptions(**options))
    return [
        Node(
            package="icl_robot",
            executable=f"{name}_node",
            parameters=[parameters],
            additional_env=dict(graph.environment),
            output="screen",
            on_exit=Shutdown(reason=f"the {name} node ended"),
        )
        for name, parameters in graph.nodes.items()
    ]


def generate_launch_description() -> LaunchDescription:
    defaults = {name: "" if at is None else str(at) for name, at in vars(SimOptions()).items()}
    arguments = [
        DeclareLaunchArgument(name, default_value=defaults[name], description=description)
        for name, (_, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_nodes)])
