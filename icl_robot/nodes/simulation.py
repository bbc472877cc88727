"""A simulated graph of one's own, for the demo, the evaluation and the benchmark."""

import contextlib
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from icl_robot.errors import UserError
from icl_robot.memory.store import EpisodeInfo
from icl_robot.nodes import names
from icl_robot.nodes.client import Client, connect
from icl_robot.nodes.domains import private_domain
from icl_robot.nodes.graph import Sections, SimOptions, sim_graph
from icl_robot.nodes.processes import Processes

START_TIMEOUT = 600.0  # the first start downloads the model
RETAKES = 3
SERVICES = {
    "sim": names.REARRANGE,
    "guard": names.STOP,
    "recorder": names.START_RECORDING,
    "memory": names.GET_CONTEXT,
    "policy": names.PREVIEW_SKILL,
    "teleop": "teleop/list_parameters",
}


def wait_until_ready(processes: Processes, client: Client) -> None:
    deadline = time.monotonic() + START_TIMEOUT
    for service in (SERVICES[name] for name in processes.running if name in SERVICES):
        while not client.serves(service, timeout=0.5):
            processes.check()
            if time.monotonic() > deadline:
                raise UserError(f"/{service} did not appear within {START_TIMEOUT:.0f} s")
    processes.check()


@contextlib.contextmanager
def private_simulation(
    options: SimOptions, changes: Sections | None = None
) -> Iterator[tuple[Client, Processes]]:
    """Starts the graph in a free domain with an empty store, and leaves nothing behind.

    ``changes`` has parameters by node, which override the graph's.
    """
    with private_domain() as domain, tempfile.TemporaryDirectory(prefix="icl_robot_") as store:
        graph = sim_graph(replace(options, store=Path(store), domain=domain))
        nodes = {name: {**at, **(changes or {}).get(name, {})} for name, at in graph.nodes.items()}
        graph = replace(graph, nodes=nodes)
        with (
            Processes(graph, quiet=True) as processes,
            connect(graph.environment, graph.namespace) as client,
        ):
            wait_until_ready(processes, client)
            try:
                yield client, processes
            except UserError:
                processes.check()  # a node's death says more than the time-out that it caused
                raise


def teach(client: Client, skill: str, seed: int) -> tuple[EpisodeInfo, str]:
    """Records the simulator's teacher. Like a person, it redoes a take that went wrong."""
    for take in range(seed, seed + RETAKES):
        if take != seed:
            client.rearrange(take)
        client.recorder.start(skill)
        succeeded = False
        try:
            client.demonstrate(take)
            succeeded = client.succeeded()
        finally:
            if not succeeded:
                client.recorder.discard()
        if succeeded:
            return client.recorder.keep()
    raise UserError(f"the simulator's teacher failed {RETAKES} times; try another seed")
