"""However a supervisor ends, its nodes end too."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from std_msgs.msg import String

from icl_robot.errors import UserError
from icl_robot.nodes import names, qos
from icl_robot.nodes.domains import isolated_environment, private_domain
from icl_robot.nodes.graph import NODES, PROOFREADER, Graph, RealOptions, real_graph
from icl_robot.nodes.processes import Processes


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_the_demo_leaves_no_process(tmp_path, until, number, status):
    with subprocess.Popen(
        [sys.executable, "-m", "icl_robot.cli", "demo", "--video", tmp_path / "demo.mp4"],
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        # A test run in the background would hand down an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as demo:
        try:
            until(lambda: len(children(demo.pid)) >= len(NODES))
            nodes = children(demo.pid)
            demo.send_signal(number)
            assert demo.wait(60.0) == status
        finally:
            demo.kill()
        assert b"Traceback" not in demo.stderr.read()
    until(lambda: not any(map(is_running, nodes)))


def test_the_simulator_ends_when_a_robot_appears_in_its_domain(start_nodes, until, capfd):
    with start_nodes(sim={}) as (client, processes):
        client.node.create_publisher(String, names.ROBOT_DESCRIPTION, qos.LATCHED)
        assert until(processes.running["sim"].poll) == 2
    assert "a robot's driver is in this ROS domain" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("guard: {ros__parameters: {tool_sped: 0.1}}", "guard node has no parameter 'tool_sped'"),
        (
            "/**: {ros__parameters: {tool_sped: 0.1, max_rate: 50}}",
            "no node has a parameter 'tool_sped'",
        ),
    ],
)
def test_a_mistyped_key_ends_the_graph_with_the_choices(tmp_path, until, text, complaint):
    (tmp_path / "mine.yaml").write_text(text)
    nodes = real_graph("ur", RealOptions(tmp_path / "mine.yaml")).nodes
    # Two light nodes stand for the graph, and proprio asks around in the memory node's place.
    asking = {key: at for key, at in nodes[PROOFREADER].items() if key == "proofread.keys"}
    proprio = {**nodes["proprio"], **asking, "proofread.nodes": ["guard", "proprio"]}
    with private_domain() as domain:
        graph = Graph({"guard": nodes["guard"], "proprio": proprio}, isolated_environment(domain))
        with Processes(graph, quiet=True) as processes, pytest.raises(UserError) as ending:
            until(processes.check)
    assert f"{complaint}. Is it tool_speed? Choose from " in str(ending.value)
    assert "workspace_min" in str(ending.value)
