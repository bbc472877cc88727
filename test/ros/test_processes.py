"""However a supervisor ends, its nodes end too."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from std_msgs.msg import String

from icl_robot.nodes import names, qos
from icl_robot.nodes.graph import NODES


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
