"""Parses the command line, and turns every way of ending into an exit status."""

import argparse
import signal
import sys
from collections.abc import Sequence
from types import FrameType

from icl_robot.cli import arm, calibrate, doctor, episodes, measure, simulate, skills, teleop, up
from icl_robot.errors import UserError

STATUSES = "exit status: 0 done, 1 the task failed or was refused, 2 an error, 130 interrupted"
ROS_MODULES = ("rclpy", "icl_robot.action", "icl_robot.msg", "icl_robot.srv")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="icl-robot",
        description="Show a robot arm a task once, and it does it with the objects somewhere else.",
        epilog=STATUSES,
    )
    verbs = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (simulate, up, doctor, arm, calibrate, teleop, skills, episodes, measure):
        module.add_verbs(verbs)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup keeps its meaning
            signal.signal(number, _interrupt)
    try:
        return int(arguments.verb(arguments))
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        if error.name not in ROS_MODULES:
            raise
        print(f"error: this needs ROS 2, and {error}. See docs/install.md", file=sys.stderr)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return 2


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt  # so that a run is canceled and a graph is stopped, as with Ctrl-C
