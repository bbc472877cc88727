"""The verbs that show or change a simulation: demo and rearrange."""

import argparse
from typing import Any

from icl_robot.cli import options
from icl_robot.nodes.graph import SimOptions


def add_verbs(verbs: Any) -> None:
    parser = verbs.add_parser("demo", help="teach a simulated arm once, and watch it three times")
    add_scene(parser)
    parser.add_argument("--runs", type=options.count, default=3, help="layouts to try (default 3)")
    parser.add_argument("--video", type=options.output, default="demo.mp4", metavar="FILE.mp4")
    parser.set_defaults(verb=demo)

    parser = verbs.add_parser("rearrange", help="lay the simulated table out anew")
    parser.add_argument("seed", type=options.seed, help="chooses the layout")
    parser.add_argument("--domain", type=int, help="the simulated graph's ROS domain")
    options.add_namespace(parser)
    parser.set_defaults(verb=rearrange, sim=True)


def add_scene(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--robot", choices=options.ROBOTS, default=SimOptions.robot)
    parser.add_argument("--task", choices=options.TASKS, default=SimOptions.task)
    parser.add_argument("--seed", type=options.seed, default=0, help="chooses the objects")
    parser.add_argument("--policy", default=SimOptions.policy, metavar="NAME")


def demo(arguments: argparse.Namespace) -> int:
    from icl_robot.evaluation.demo import run_demo

    successes = run_demo(options.chosen(SimOptions, arguments), arguments.runs, arguments.video)
    return 0 if all(successes) else 1


def rearrange(arguments: argparse.Namespace) -> int:
    with options.connect(arguments) as client:
        client.rearrange(arguments.seed)
    return 0
