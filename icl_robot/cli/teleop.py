"""The teleop verb: this terminal as the teleop node's keyboard and screen."""

import argparse
import contextlib
import os
import select
import sys
import termios
import time
import tty
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icl_robot.cli import options
from icl_robot.errors import UserError
from icl_robot.nodes.graph import TeleopOptions, teleop_graph
from icl_robot.nodes.teleop.topics import DEVICES

if TYPE_CHECKING:
    from icl_robot.nodes.teleop.remote import Console

PERIOD = 0.025
DISCOVERY = 3.0  # seconds to look for a teleop node before starting one


def add_verbs(verbs: Any) -> None:
    parser = verbs.add_parser("teleop", help="steer the arm and record, from this terminal")
    parser.add_argument("skill", type=options.text, nargs="?", help="names the recordings")
    parser.add_argument("--device", choices=DEVICES, default="", help="beside the keyboard")
    parser.add_argument("--params", type=Path, metavar="FILE", help="a ROS parameter file")
    options.add_graph_choice(parser)
    parser.set_defaults(verb=teleop)


def teleop(arguments: argparse.Namespace) -> int:
    from icl_robot.nodes.processes import Processes
    from icl_robot.nodes.teleop.keyboard import LEGEND
    from icl_robot.nodes.teleop.remote import Console

    if not sys.stdin.isatty():
        raise UserError("teleop needs a terminal; `icl-robot up teleop` runs without one")
    graph = teleop_graph(options.chosen(TeleopOptions, arguments))
    with options.connect(arguments) as client, contextlib.ExitStack() as stack:
        console, check = Console(client.node), lambda: None
        if not client.serves("teleop/list_parameters", DISCOVERY):
            check = stack.enter_context(Processes(graph, quiet=True)).check
        elif arguments.device or arguments.params:
            raise UserError("a teleop node is up already, so --device and --params cannot apply")
        if arguments.skill:
            console.name_skill(arguments.skill)
        print(f"Hold a key to move.\n{LEGEND}", flush=True)
        with _raw_keys() as terminal:
            _relay(terminal, console, check)
    return 0


@contextlib.contextmanager
def _raw_keys() -> Iterator[int]:
    terminal = sys.stdin.fileno()
    before = termios.tcgetattr(terminal)
    tty.setcbreak(terminal)  # which also drops whatever was typed while waiting
    try:
        yield terminal
    finally:
        with contextlib.suppress(termios.error):  # the terminal has been closed
            termios.tcsetattr(terminal, termios.TCSAFLUSH, before)


def _relay(terminal: int, console: "Console", check: Callable[[], None]) -> None:
    """Until Ctrl-D, or the terminal's end."""
    from icl_robot.nodes.teleop.keyboard import Keyboard

    keyboard, shown = Keyboard(), 0
    while True:
        if select.select([terminal], [], [], PERIOD)[0]:
            typed = os.read(terminal, 1024)
            if not typed or b"\x04" in typed:
                return
            keyboard.feed(typed.decode("ascii", "replace"), time.monotonic())
        console.send(keyboard.reading(time.monotonic()))
        for notice in console.notices[shown:]:
            shown += 1
            print(notice, flush=True)
        check()
