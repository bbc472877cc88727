"""The verbs that teach a skill and run it: record and run."""

import argparse
import contextlib
import sys
import time
from typing import TYPE_CHECKING, Any

from icl_robot.cli import options
from icl_robot.cli.episodes import print_kept, print_warnings
from icl_robot.errors import UserError

if TYPE_CHECKING:
    from icl_robot.context.chunk import ActionChunk
    from icl_robot.memory.store import EpisodeInfo
    from icl_robot.nodes.client import Client

PREVIEW_SPACING = 1.0  # seconds between the rows of a path


def add_verbs(verbs: Any) -> None:
    parser = verbs.add_parser("record", help="record a demonstration of a skill")
    parser.add_argument("skill", type=options.text, help="any name, such as 'mug on the rack'")
    options.add_graph_choice(parser)
    ending = parser.add_mutually_exclusive_group()
    ending.add_argument("--duration", type=options.seconds, help="keep it after so many seconds")
    ending.add_argument("--teacher", action="store_true", help="let the simulator's teacher do it")
    parser.set_defaults(verb=record)

    parser = verbs.add_parser("run", help="do a skill; Ctrl-C stops the arm")
    parser.add_argument("skill", type=options.text)
    options.add_graph_choice(parser)
    parser.add_argument("--preview", action="store_true", help="print the path, and move nothing")
    parser.add_argument("--timeout", type=options.seconds, help="seconds that the run may take")
    parser.set_defaults(verb=run)


def record(arguments: argparse.Namespace) -> int:
    from icl_robot.nodes.simulation import teach

    if arguments.teacher and not options.is_simulated(arguments):
        raise UserError("only the simulator has a teacher; add --sim")
    with options.connect(arguments) as client:
        if arguments.teacher:
            episode, warning = teach(client, arguments.skill, seed=0)
        else:
            episode, warning = _record_person(client, arguments.skill, arguments.duration)
        print_kept(episode, warning)
        # Studying it now shows a useless demonstration while the table is still set for another.
        try:
            client.memory.context(arguments.skill)
        except UserError as error:
            raise UserError(f"{error}\nIt is stored until `icl-robot delete` removes it") from error
    return 0


def _record_person(
    client: "Client", skill: str, duration: float | None
) -> tuple["EpisodeInfo", str]:
    try:
        print_warnings(client.recorder.start(skill))
        if duration is None:
            print("Recording. Enter keeps it, and Ctrl-C discards it.", flush=True)
            sys.stdin.readline()
        else:
            print(f"Recording for {duration:g} s. Ctrl-C discards it.", flush=True)
            time.sleep(duration)
    except KeyboardInterrupt:
        with contextlib.suppress(UserError):  # it had not begun
            client.recorder.discard()
        raise
    return client.recorder.keep()


def run(arguments: argparse.Namespace) -> int:
    with options.connect(arguments) as client:
        if arguments.preview:
            return _print_path(client.preview(arguments.skill))
        outcome = client.run(arguments.skill, arguments.timeout or 0.0, options.progress_printer())
    print(f"{outcome.status}: {outcome.reason}")
    return 0 if outcome.status == "done" else 1


def _print_path(path: "ActionChunk") -> int:
    from icl_robot.context.chunk import BLOCKED

    if not len(path.times):
        print(f"{path.status}: {path.reason}")
        return 1
    print("time s      x m      y m      z m  gripper m")
    due, last_width = 0.0, None
    for at, pose, width in zip(path.times, path.base_from_tcp, path.gripper_width, strict=True):
        if at >= due or width != last_width or at == path.times[-1]:
            x, y, z = pose[:3, 3]
            print(f"{at:6.1f} {x:8.3f} {y:8.3f} {z:8.3f} {width:10.3f}")
            due, last_width = at + PREVIEW_SPACING, width
    if is_blocked := path.reason.startswith(BLOCKED):
        print(path.reason)
    return int(is_blocked)
