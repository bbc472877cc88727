"""The teleop node beside a running graph, as `icl-robot up teleop` starts it."""

from launch import LaunchDescription

from icl_robot.nodes.graph import TeleopOptions, teleop_graph
from icl_robot.nodes.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe(TeleopOptions, teleop_graph)
