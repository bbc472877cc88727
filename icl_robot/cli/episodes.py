"""The verbs that look after the store: list, delete and recording."""

import argparse
import contextlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icl_robot.cli import options
from icl_robot.errors import UserError
from icl_robot.nodes import names
from icl_robot.nodes.graph import default_store

if TYPE_CHECKING:
    from icl_robot.memory.store import EpisodeInfo, Store
    from icl_robot.memory.unfinished import Spool
    from icl_robot.nodes.client import Client
    from icl_robot.nodes.remote_recorder import RemoteSpool

DISCOVERY = 4.0  # seconds to look for a memory node before opening the folder


def add_verbs(verbs: Any) -> None:
    parser = verbs.add_parser("list", help="list the stored episodes")
    parser.add_argument("skill", type=options.text, nargs="?", help="only this skill's")
    parser.add_argument("--probes", action="store_true", help="the probes, not the demonstrations")
    _add_store_choice(parser)
    parser.set_defaults(verb=list_episodes)

    parser = verbs.add_parser("delete", help="delete an episode for good")
    parser.add_argument("id", type=options.text, help="as `icl-robot list` prints it")
    _add_store_choice(parser)
    parser.set_defaults(verb=delete)

    parser = verbs.add_parser("recording", help="end a recording that is running or unfinished")
    parser.add_argument("ending", choices=["keep", "discard"])
    parser.add_argument("id", type=options.text, nargs="?", help="as `icl-robot list` prints it")
    parser.add_argument("--skill", type=options.text, help="keep that one under another name")
    _add_store_choice(parser)
    parser.set_defaults(verb=end_recording)


def _add_store_choice(parser: argparse.ArgumentParser) -> None:
    options.add_graph_choice(parser)
    parser.add_argument("--store", type=Path, metavar="DIR", help="use this folder, not a graph")


@contextlib.contextmanager
def _open(arguments: argparse.Namespace) -> Iterator["Client | Store"]:
    """The running graph's store, or else the folder itself."""
    from icl_robot.memory.store import Store

    if arguments.store is not None:
        if not arguments.store.is_dir():
            raise UserError(f"there is no store at {arguments.store}")
        yield Store(arguments.store)
        return
    with options.connect(arguments) as client:
        if client.serves(names.LIST_EPISODES, DISCOVERY):
            yield client
            return
    store = Store(default_store(options.is_simulated(arguments), arguments.namespace))
    print(f"No memory node answers, so this is the store in {store.root}", file=sys.stderr)
    yield store


def _spool_of(source: "Client | Store") -> "RemoteSpool | Spool | None":
    """None in a graph that has no recorder."""
    from icl_robot.memory.store import Store
    from icl_robot.memory.unfinished import Spool

    if isinstance(source, Store):
        return Spool(source)
    from icl_robot.nodes.remote_recorder import LIST_UNFINISHED, RemoteSpool

    return RemoteSpool(source.node) if source.serves(LIST_UNFINISHED, DISCOVERY) else None


def _row(episode: "EpisodeInfo") -> str:
    created = time.strftime("%Y-%m-%d %H:%M", time.localtime(episode.created))
    return f"{episode.id}  {created}  {episode.duration:6.1f} s  {episode.skill}"


def list_episodes(arguments: argparse.Namespace) -> int:
    from icl_robot.memory.spool import how_to_finish

    with _open(arguments) as store:
        episodes = store.episodes(arguments.skill, "probe" if arguments.probes else "demo")
        waiting = spool.recordings() if (spool := _spool_of(store)) else []
    print("\n".join(map(_row, episodes)) or "No episodes.")
    if waiting := [found for found in waiting if arguments.skill in (None, found.skill)]:
        print(f"\nUnfinished, and followed by no run. {how_to_finish('ID')}:")
        print("\n".join(map(_row, waiting)))
    return 0


def end_recording(arguments: argparse.Namespace) -> int:
    keep = arguments.ending == "keep"
    if arguments.skill and not (keep and arguments.id):
        raise UserError("--skill goes with `recording keep ID`")
    with _open(arguments) as source:
        spool = _spool_of(source)
        if spool is None:
            raise UserError("the graph has no recorder; start it, or give --store")
        if arguments.id is None and _end_running(source, keep):
            return 0
        name = arguments.id or _only_one(spool.recordings(), keep)
        if keep:
            print_kept(*spool.keep(name, arguments.skill or ""))
        else:
            spool.discard(name)
            print(f"Discarded {name}")
    return 0


def _end_running(source: "Client | Store", keep: bool) -> bool:
    """False if nothing is being recorded."""
    from icl_robot.memory.store import Store

    if isinstance(source, Store):
        return False
    from icl_robot.nodes.remote_recorder import NOT_RECORDING

    try:
        if keep:
            print_kept(*source.recorder.keep())
        else:
            source.recorder.discard()
    except UserError as error:
        if str(error) != NOT_RECORDING:
            raise
        return False
    return True


def _only_one(waiting: list["EpisodeInfo"], keep: bool) -> str:
    """Discarding cannot be undone, so it always needs the id."""
    if keep and len(waiting) == 1:
        return waiting[0].id
    choices = ["; give the id of an unfinished recording:", *map(_row, waiting)] if waiting else []
    raise UserError("nothing is being recorded" + "\n".join(choices))


def print_kept(episode: "EpisodeInfo", warnings: str) -> None:
    print(f"Kept {episode.id}: {episode.duration:.1f} s", flush=True)
    print_warnings(warnings)


def print_warnings(warnings: str) -> None:
    for warning in warnings.splitlines():
        print(f"warning: {warning}", file=sys.stderr)


def delete(arguments: argparse.Namespace) -> int:
    with _open(arguments) as store:
        store.delete(arguments.id)
    print(f"Deleted {arguments.id}")
    return 0
