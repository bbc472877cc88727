"""The verbs that start a graph, and print its parameter file: up and config."""

import argparse
import time
from pathlib import Path
from typing import Any

from icl_robot.cli import options, simulate
from icl_robot.errors import UserError
from icl_robot.nodes import graph as graphs
from icl_robot.nodes.domains import SIM_DOMAIN
from icl_robot.nodes.spawners import controllers_file
from icl_robot.nodes.teleop.topics import DEVICES


def add_verbs(verbs: Any) -> None:
    parser = verbs.add_parser("config", help="print a real arm's parameter file, to edit a copy")
    parser.add_argument("family", choices=graphs.USUAL_ARMS)
    parser.add_argument("--controllers", action="store_true", help="a Franka's controllers instead")
    parser.add_argument("--params", type=Path, metavar="FILE", help="your copy, for --controllers")
    parser.set_defaults(verb=config)

    parser = verbs.add_parser("up", help="start the graph, until Ctrl-C")
    kinds = parser.add_subparsers(title="graphs", metavar="GRAPH", required=True)

    parser = kinds.add_parser("sim", help="a simulated arm")
    simulate.add_scene(parser)
    parser.add_argument("--uncalibrated", action="store_true", help="start without camera poses")
    parser.add_argument("--quirks", action="store_true", help="behave as the real drivers do")
    parser.add_argument("--store", type=Path, metavar="DIR", help="the episodes' folder")
    parser.add_argument("--domain", type=int, default=SIM_DOMAIN, help="the ROS domain, 1 to 101")
    _add_shared(parser)
    parser.set_defaults(verb=up_sim)

    for family, name in (("franka", "Franka"), ("ur", "UR")):
        parser = kinds.add_parser(family, help=f"beside a {name}'s driver")
        _add_shared(parser)
        parser.set_defaults(verb=up_real, family=family)
        if family == "franka":
            parser.add_argument(
                "--no-spawn", dest="spawn", action="store_false", help="load no controllers"
            )

    parser = kinds.add_parser("teleop", help="the teleop node, beside a graph that is up")
    parser.add_argument("--device", choices=DEVICES, default="")
    parser.add_argument("--skill", type=options.text, help="names the recordings")
    parser.add_argument("--params", type=Path, metavar="FILE", help="a ROS parameter file")
    options.add_graph_choice(parser)
    parser.set_defaults(verb=up_teleop)


def _add_shared(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--params", type=Path, metavar="FILE", help="a ROS parameter file")
    parser.add_argument("--teleop", choices=DEVICES, default="", help="add the teleop node")
    options.add_namespace(parser)


def config(arguments: argparse.Namespace) -> int:
    if not arguments.controllers:
        if arguments.params:
            raise UserError("--params is only for --controllers")
        print((graphs.CONFIG / f"{arguments.family}.yaml").read_text(encoding="utf-8"), end="")
    elif arguments.family == "franka":
        graph = graphs.real_graph("franka", graphs.RealOptions(arguments.params))
        print(controllers_file(graph.controllers), end="")
    else:
        raise UserError("a UR's driver loads every controller that is needed")
    return 0


def up_sim(arguments: argparse.Namespace) -> int:
    graph = graphs.sim_graph(options.chosen(graphs.SimOptions, arguments))
    where = " --sim" if arguments.domain == SIM_DOMAIN else f" --domain {arguments.domain}"
    where += _namespace_option(graph)
    return _run(
        graph,
        f"The graph is up on localhost, in ROS domain {arguments.domain}. In another shell:\n"
        + f"  icl-robot probe{where}\n" * arguments.uncalibrated
        + f"  icl-robot record{where} --teacher {arguments.task}\n"
        f"  icl-robot run{where} {arguments.task}   # after icl-robot rearrange",
    )


def up_real(arguments: argparse.Namespace) -> int:
    graph = graphs.real_graph(arguments.family, options.chosen(graphs.RealOptions, arguments))
    where = _namespace_option(graph)
    steps = f"In another shell:\n  icl-robot doctor{where}\n  icl-robot arm{where} --speed 0.1"
    if arguments.params is None:
        steps = (
            f"It has no workspace, so it cannot be armed. Edit a copy of its parameters:\n"
            f"  icl-robot config {arguments.family} > my_arm.yaml\n"
            f"  icl-robot up {arguments.family}{where} --params my_arm.yaml"
        )
    return _run(graph, f"The graph is up. {steps}")


def up_teleop(arguments: argparse.Namespace) -> int:
    graph = graphs.teleop_graph(options.chosen(graphs.TeleopOptions, arguments))
    return _run(graph, "The teleop node is up. `icl-robot teleop` gives it a keyboard.")


def _namespace_option(graph: graphs.Graph) -> str:
    return graph.namespace and f" --namespace {graph.namespace}"


def _run(graph: graphs.Graph, greeting: str) -> int:
    from icl_robot.nodes.client import connect
    from icl_robot.nodes.processes import Processes
    from icl_robot.nodes.simulation import wait_until_ready

    with Processes(graph) as processes:
        with connect(graph.environment, graph.namespace) as client:
            wait_until_ready(processes, client)
        print(greeting, flush=True)
        while True:
            processes.check()
            time.sleep(0.2)
