"""The verbs that allow and end motion: arm, stop, home and keep-out."""

import argparse
from typing import Any

from icl_robot.cli import options


def add_verbs(verbs: Any) -> None:
    parser = verbs.add_parser("arm", help="allow motion, at first and after every stop")
    options.add_graph_choice(parser)
    parser.add_argument("--speed", type=float, metavar="SHARE", help="of full speed, as in 0.1")
    parser.set_defaults(verb=arm)

    parser = verbs.add_parser("stop", help="bring the arm to rest, until it is armed again")
    options.add_graph_choice(parser)
    parser.set_defaults(verb=stop)

    parser = verbs.add_parser("home", help="take the arm to its home posture; Ctrl-C stops it")
    options.add_graph_choice(parser)
    parser.set_defaults(verb=home)

    parser = verbs.add_parser("keep-out", help="list or change the boxes that the arm stays out of")
    options.add_graph_choice(parser)
    parser.add_argument("--clear", action="store_true", help="remove them all")
    parser.add_argument(
        "--add",
        type=float,
        nargs=6,
        action="extend",
        default=[],
        metavar=("X0", "Y0", "Z0", "X1", "Y1", "Z1"),
        help="the low corner and the high one, in metres in the base frame",
    )
    parser.set_defaults(verb=keep_out)


def arm(arguments: argparse.Namespace) -> int:
    with options.connect(arguments) as client:
        if arguments.speed is not None:
            client.guard.set_speed(arguments.speed)
        client.guard.arm()
        limits = client.guard.limits()
    print(f"Armed. The tool may move at {limits.speed * limits.tool_speed:g} m/s.")
    return 0


def stop(arguments: argparse.Namespace) -> int:
    with options.connect(arguments) as client:
        client.guard.stop()
    print("Stopped. `icl-robot arm` allows motion again.")
    return 0


def home(arguments: argparse.Namespace) -> int:
    with options.connect(arguments) as client:
        outcome = client.home(options.progress_printer())
    print(f"{outcome.status}: {outcome.reason}")
    return 0 if outcome.status == "done" else 1


def keep_out(arguments: argparse.Namespace) -> int:
    with options.connect(arguments) as client:
        if arguments.clear or arguments.add:
            kept = [] if arguments.clear else client.guard.limits().keep_out
            client.guard.set_keep_out([*kept, *arguments.add])
        boxes = client.guard.limits().boxes
    for box in boxes:
        print("  ".join(f"{x} {a:.3f} to {b:.3f}" for x, a, b in zip("xyz", *box, strict=True)))
    if not len(boxes):
        print("No keep-out boxes.")
    return 0
