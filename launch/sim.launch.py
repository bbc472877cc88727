"""The simulated graph, as `icl-robot up sim` starts it: on localhost, in a domain of its own."""

from launch import LaunchDescription

from icl_robot.nodes.graph import SimOptions, sim_graph
from icl_robot.nodes.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe(SimOptions, sim_graph)
