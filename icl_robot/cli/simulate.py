"""The verbs that start or change a simulation: demo, up and rearrange."""

import argparse
import time
from pathlib import Path
from typing import Any

from icl_robot.cli import options
from icl_robot.nodes.domains import SIM_DOMAIN
from icl_robot.nodes.graph import SimOptions, sim_graph


def add_verbs(verbs: Any) -> None:
    parser = verbs.add_parser("demo", help="teach a simulated arm once, and watch it three times")
    _add_scene(parser)
    parser.add_argument("--runs", type=options.count, default=3, help="layouts to try (default 3)")
    parser.add_argument("--video", type=options.output, default="demo.mp4", metavar="FILE.mp4")
    parser.set_defaults(verb=demo)

    parser = verbs.add_parser("up", help="start the graph, until Ctrl-C")
    parser.add_argument("graph", choices=["sim"])
    _add_scene(parser)
    parser.add_argument("--uncalibrated", action="store_true", help="start without camera poses")
    parser.add_argument("--store", type=Path, metavar="DIR", help="the episodes' folder")
    parser.add_argument("--domain", type=int, default=SIM_DOMAIN, help="the ROS domain, 1 to 101")
    parser.add_argument("--params", type=Path, metavar="FILE", help="a ROS parameter file")
    parser.set_defaults(verb=up)

    parser = verbs.add_parser("rearrange", help="lay the simulated table out anew")
    parser.add_argument("seed", type=options.seed, help="chooses the layout")
    parser.add_argument("--domain", type=int, help="the simulated graph's ROS domain")
    parser.set_defaults(verb=rearrange, sim=True)


def _add_scene(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--robot", choices=options.ROBOTS, default=SimOptions.robot)
    parser.add_argument("--task", choices=options.TASKS, default=SimOptions.task)
    parser.add_argument("--seed", type=options.seed, default=0, help="chooses the objects")
    parser.add_argument("--policy", default=SimOptions.policy, metavar="NAME")


def _scene(arguments: argparse.Namespace) -> SimOptions:
    given = vars(arguments)
    return SimOptions(**{name: given[name] for name in vars(SimOptions()) if name in given})


def demo(arguments: argparse.Namespace) -> int:
    from icl_robot.evaluation.demo import run_demo

    successes = run_demo(_scene(arguments), arguments.runs, arguments.video)
    return 0 if all(successes) else 1


def up(arguments: argparse.Namespace) -> int:
    from icl_robot.nodes.client import connect
    from icl_robot.nodes.processes import Processes
    from icl_robot.nodes.simulation import wait_until_ready

    graph = sim_graph(_scene(arguments))
    with Processes(graph) as processes:
        with connect(graph.environment) as client:
            wait_until_ready(processes, client)
        choice = "--sim" if arguments.domain == SIM_DOMAIN else f"--domain {arguments.domain}"
        print(
            f"The graph is up on localhost, in ROS domain {arguments.domain}. In another shell:\n"
            + f"  icl-robot probe {choice}\n" * arguments.uncalibrated
            + f"  icl-robot record {choice} --teacher {arguments.task}\n"
            f"  icl-robot run {choice} {arguments.task}   # after icl-robot rearrange",
            flush=True,
        )
        while True:
            processes.check()
            time.sleep(0.2)


def rearrange(arguments: argparse.Namespace) -> int:
    with options.connect(arguments) as client:
        client.rearrange(arguments.seed)
    return 0
