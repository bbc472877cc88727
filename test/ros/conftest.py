"""Real nodes as real processes, on localhost and in a domain of their own."""

import contextlib
import time
from dataclasses import replace
from importlib.util import find_spec

import pytest

from icl_robot.nodes.domains import private_domain
from icl_robot.nodes.graph import SimOptions, sim_graph
from icl_robot.nodes.processes import Processes

if find_spec("rclpy") is None:
    collect_ignore_glob = ["*"]


@pytest.fixture(autouse=True)
def spare_the_users_store(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))


@pytest.fixture(scope="session")
def start_nodes(tmp_path_factory):
    """Starts some of the simulated graph's nodes, each with its changed parameters."""
    from icl_robot.nodes.client import connect

    @contextlib.contextmanager
    def start(robot="franka", **changes):
        with private_domain() as domain:
            store = tmp_path_factory.mktemp("a store: 1")
            graph = sim_graph(SimOptions(robot, store=store, domain=domain))
            nodes = {name: {**graph.nodes[name], **changed} for name, changed in changes.items()}
            with (
                Processes(replace(graph, nodes=nodes)) as processes,
                connect(graph.environment) as client,
            ):
                yield client, processes

    return start


@pytest.fixture(scope="session")
def until():
    """Polls until the condition gives something true, and returns that."""

    def poll(condition, timeout=60.0):
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            assert time.monotonic() < deadline, f"still false after {timeout} s"
            time.sleep(0.03)
        return value

    return poll


@pytest.fixture(scope="session")
def listen():
    """A list that fills with a topic's messages."""

    def subscribe(client, kind, topic):
        heard = []
        client.node.create_subscription(kind, topic, lambda message: heard.append(message), 100)
        return heard

    return subscribe
