"""The verbs that look after the store: list and delete."""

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
    from icl_robot.memory.store import Store
    from icl_robot.nodes.client import Client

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
    store = Store(default_store(options.is_simulated(arguments)))
    print(f"No memory node answers, so this is the store in {store.root}", file=sys.stderr)
    yield store


def list_episodes(arguments: argparse.Namespace) -> int:
    with _open(arguments) as store:
        episodes = store.episodes(arguments.skill, "probe" if arguments.probes else "demo")
    for episode in episodes:
        created = time.strftime("%Y-%m-%d %H:%M", time.localtime(episode.created))
        print(f"{episode.id}  {created}  {episode.duration:6.1f} s  {episode.skill}")
    if not episodes:
        print("No episodes.")
    return 0


def delete(arguments: argparse.Namespace) -> int:
    with _open(arguments) as store:
        store.delete(arguments.id)
    print(f"Deleted {arguments.id}")
    return 0
