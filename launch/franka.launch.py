"""The graph beside a Franka's stock driver, as `icl-robot up franka` starts it."""

from functools import partial

from launch import LaunchDescription

from icl_robot.nodes.graph import RealOptions, real_graph
from icl_robot.nodes.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe(RealOptions, partial(real_graph, "franka"))
