"""Options that several verbs share."""

import argparse
import json
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from icl_robot.nodes.domains import SIM_DOMAIN, isolated_environment
from icl_robot.nodes.graph import absolute_namespace

if TYPE_CHECKING:
    from icl_robot.nodes.client import Client

T = TypeVar("T")

ROBOTS = ("franka", "ur5e")
TASKS = ("bowl", "stack", "button", "drawer")


def count(value: str) -> int:
    if int(value) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {value}")
    return int(value)


def seed(value: str) -> int:
    if not 0 <= int(value) < 2**31:
        raise argparse.ArgumentTypeError(f"must be 0 to {2**31 - 1}, not {value}")
    return int(value)


def seconds(value: str) -> float:
    if not 0.0 < float(value) < inf:
        raise argparse.ArgumentTypeError(f"must be a positive number of seconds, not {value}")
    return float(value)


def text(value: str) -> str:
    """What a ROS string can carry."""
    if not value.strip() or not value.isprintable():
        raise argparse.ArgumentTypeError(f"must be printable text, not {value!r}")
    return value


def output(value: str) -> Path:
    """A file to write. It is checked now, and not after an hour's work."""
    path = Path(value).expanduser()
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{value} must name a file in a folder that exists")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"{value} is not writable")
    return path


def write_json(path: Path | None, content: dict[str, Any]) -> None:
    if path is not None:
        path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def progress_printer() -> Callable[[float, str], None]:
    """Prints each change of activity."""
    shown = ""

    def show(progress: float, activity: str) -> None:
        nonlocal shown
        if activity and activity != shown:
            shown = activity
            print(f"{progress:4.0%}  {activity}", flush=True)

    return show


def chosen(kind: type[T], arguments: argparse.Namespace) -> T:
    """A dataclass of options, with those of its fields that the command line gives."""
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    return kind(**{name: given[name] for name in vars(kind()) if name in given})


def add_graph_choice(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sim", action="store_true", help="use the simulated graph")
    parser.add_argument("--domain", type=int, help="use the simulated graph in this ROS domain")
    add_namespace(parser)


def add_namespace(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--namespace", default="", metavar="NAME", help="the arm's ROS namespace")


def is_simulated(arguments: argparse.Namespace) -> bool:
    return bool(arguments.sim or arguments.domain is not None)


def connect(arguments: argparse.Namespace) -> AbstractContextManager["Client"]:
    """A client of the simulated graph if that was chosen, else of this shell's ROS domain."""
    from icl_robot.nodes import client

    namespace = absolute_namespace(arguments.namespace)
    if not is_simulated(arguments):
        return client.connect(namespace=namespace)
    domain = SIM_DOMAIN if arguments.domain is None else arguments.domain
    return client.connect(isolated_environment(domain), namespace)
