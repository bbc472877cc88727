"""The verb for a new or a bumped camera: probe."""

import argparse
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from icl_robot.cli import options


def add_verbs(verbs: Any) -> None:
    parser = verbs.add_parser("probe", help="calibrate from a few seconds of random motion")
    options.add_graph_choice(parser)
    parser.add_argument("--yes", action="store_true", help="approve the box without being asked")
    parser.add_argument("--forget", action="store_true", help="drop the cameras' poses; no motion")
    parser.set_defaults(verb=probe)


def probe(arguments: argparse.Namespace) -> int:
    with options.connect(arguments) as client:
        if arguments.forget:  # the tool's length stays known
            client.memory.keep_calibration(replace(client.memory.calibration(), cameras={}))
            return 0
        outcome = client.probe(partial(_approve, arguments.yes), options.progress_printer())
    done = outcome.status == "done"
    print(outcome.reason if done else f"{outcome.status}: {outcome.reason}")
    return 0 if done else 1


def _approve(beforehand: bool, corners: Iterable[Iterable[float]]) -> bool:
    print("The tool will move slowly inside this box, in the robot's base frame:")
    for axis, low, high in zip("xyz", *corners, strict=True):
        print(f"  {axis}  {low:6.3f} to {high:6.3f} m")
    print("The hand turns by up to 40 degrees, so leave 15 cm clear around it. Ctrl-C stops it.")
    if beforehand:
        return True
    print("Move the arm? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
