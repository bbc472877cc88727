"""A simulated graph that only records, and a ledger of the episodes that it has confirmed."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from icl_robot.errors import UserError
from icl_robot.evaluation.remains import Remains
from icl_robot.formats.episode import read_episode
from icl_robot.memory.store import EpisodeInfo, Store
from icl_robot.nodes.client import Client, connect
from icl_robot.nodes.domains import private_domain
from icl_robot.nodes.graph import SimOptions, sim_graph
from icl_robot.nodes.processes import Processes
from icl_robot.nodes.remote_recorder import RemoteSpool
from icl_robot.nodes.simulation import wait_until_ready

NODES = ("sim", "camera", "proprio", "recorder", "memory")
TIMEOUT = 120.0


def attempt(call: Callable[[], Any]) -> "Future[Any]":
    """In a thread that can be abandoned, as a killed node never answers."""
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


@dataclass
class Ledger:
    """``count`` episodes were confirmed, and ``kept`` are those not deleted since."""

    count: int = 0
    kept: dict[str, EpisodeInfo] = field(default_factory=dict)
    lost: set[str] = field(default_factory=set)

    def confirm(self, episode: EpisodeInfo) -> None:
        self.kept[episode.id] = episode
        self.count += 1


class Rig:
    """``exposed`` is the stamp of the camera driver's newest frame."""

    def __init__(
        self, client: Client, processes: Processes, root: Path, ledger: Ledger, remains: Remains
    ) -> None:
        self._ledger, self._remains = ledger, remains
        self.client, self.processes, self.root = client, processes, root
        self.spool = RemoteSpool(client.node)
        self.exposed = 0.0
        client.watch_exposures("front", lambda stamp: setattr(self, "exposed", stamp))
        self.until(lambda: self.exposed > 0.0)

    def until(self, condition: Callable[[], bool], period: float = 0.01) -> None:
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            self.processes.check()
            if time.monotonic() > deadline:
                raise UserError(f"the recording graph made no progress in {TIMEOUT:.0f} s")
            time.sleep(period)

    def record(self, skill: str, seconds: float) -> None:
        """Starts a recording, and lets it run for so many simulated seconds."""
        self.client.recorder.start(skill)
        end = self.exposed + seconds
        self.until(lambda: self.exposed >= end)

    def kill(self, node: str) -> None:
        self._remains.kill(self.processes.running[node])
        self.processes.stop(node)

    def restart(self, node: str) -> None:
        """The dead node's services linger in the graph, so only an answer shows the new one."""
        self.processes.start(node)
        ask = self.client.episodes if node == "memory" else self.spool.recordings
        asked: list[Future[Any]] = []

        def answered() -> bool:
            asked.append(attempt(ask))
            wait(asked[-1:], timeout=0.25)
            return any(each.done() and each.exception() is None for each in asked)

        self.until(answered)

    def audit(self) -> bool:
        """Whether the store opens. Notes each confirmed episode that does not read back whole."""
        try:
            store = Store(self.root)
            listed = {episode.id for episode in self.client.episodes()}
        except UserError:
            return False
        self._ledger.lost |= {
            name
            for name, episode in self._ledger.kept.items()
            if name not in listed or not _is_whole(store, episode)
        }
        return True

    def last_stamp(self, episode: EpisodeInfo) -> float:
        return read_episode(Store(self.root).path(episode.id)).observations[-1].stamp


def _is_whole(store: Store, episode: EpisodeInfo) -> bool:
    try:
        shown = store.read(episode.id).observations  # which checks every chunk's checksum
        return len(shown) == episode.observations and bool(shown[-1].frames["front"].depth.any())
    except UserError:
        return False


@contextlib.contextmanager
def recording_rig(robot: str, seed: int, root: Path, ledger: Ledger) -> Iterator[Rig]:
    with private_domain() as domain, contextlib.closing(Remains()) as remains:
        graph = sim_graph(SimOptions(robot, seed=seed, store=root, domain=domain))
        graph = replace(graph, nodes={name: graph.nodes[name] for name in NODES})
        with Processes(graph, quiet=True) as processes, connect(graph.environment) as client:
            wait_until_ready(processes, client)
            yield Rig(client, processes, root, ledger, remains)
