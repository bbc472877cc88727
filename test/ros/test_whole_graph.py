"""All seven nodes, with one demonstration that the tests share."""

import signal
import threading
from dataclasses import replace

import numpy as np
import pytest

from icl_robot.cli.main import main
from icl_robot.errors import UserError
from icl_robot.evaluation.graph import attempt
from icl_robot.msg import RobotState
from icl_robot.nodes import convert, names
from icl_robot.nodes.graph import NODES
from icl_robot.nodes.processes import Processes
from icl_robot.nodes.simulation import teach, wait_until_ready

SKILL = "block in the bowl; 'süß' ../%"


@pytest.fixture(scope="module")
def graph(start_nodes):
    with start_nodes("ur5e", **{name: {} for name in NODES}) as (client, processes):
        wait_until_ready(processes, client)
        teach(client, SKILL, seed=0)
        yield client, processes


@pytest.fixture(scope="module")
def states(graph, listen):
    return listen(graph[0], RobotState, names.ROBOT_STATE)


@pytest.fixture
def client(graph):
    graph[0].rearrange(4)
    return graph[0]


def command_line(graph, *words):
    return main([*words, "--domain", graph[1].graph.environment["ROS_DOMAIN_ID"]])


def speed(states):
    return np.abs(states[-1].velocities).max()


def assert_comes_to_rest(states, until):
    later = convert.seconds(states[-1].header.stamp) + 0.6  # sooner than a chunk would end
    until(lambda: convert.seconds(states[-1].header.stamp) > later)
    assert speed(states) < 0.02


def test_one_demonstration_is_enough_for_a_new_layout(client):
    assert not client.succeeded()
    record = attempt(client, SKILL)
    assert record["success"], record


def test_only_the_guard_publishes_to_the_controllers(client):
    for controller in ("scaled_joint_trajectory_controller", names.GRIPPER_CONTROLLER):
        topic = f"/{names.controller_topic(controller)}"
        assert [it.node_name for it in client.node.get_publishers_info_by_topic(topic)] == ["guard"]


def test_a_preview_moves_nothing(graph, client, states, capsys):
    before = np.array(states[-1].positions)
    assert command_line(graph, "run", "--preview", SKILL) == 0
    widths = [float(row.split()[-1]) for row in capsys.readouterr().out.splitlines()[1:]]
    assert min(widths) < 0.01 < widths[-1]  # it closes, and opens again
    np.testing.assert_allclose(states[-1].positions, before, atol=1e-3)


def test_a_run_excludes_another_and_stops_when_canceled(client, states, until):
    cancel, outcomes = threading.Event(), []
    runner = threading.Thread(target=lambda: outcomes.append(client.run(SKILL, cancel=cancel)))
    runner.start()
    try:
        until(lambda: speed(states) > 0.1)
        second = client.run(SKILL)
    finally:
        cancel.set()
        runner.join()
    assert (second.status, second.reason) == ("refused", "another run is in progress")
    assert outcomes[0].status == "canceled"
    assert_comes_to_rest(states, until)


def test_an_error_in_the_caller_stops_the_arm(client, states, until):
    def fail_once_moving(*_):
        if speed(states) > 0.1:
            raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        client.run(SKILL, on_progress=fail_once_moving)
    later = convert.seconds(states[-1].header.stamp) + 0.3  # a decision may be under way
    until(lambda: convert.seconds(states[-1].header.stamp) > later)
    assert_comes_to_rest(states, until)


def test_a_run_fails_when_the_camera_falls_silent(graph, client, states, until):
    camera = graph[1].running["camera"]

    def freeze_once_moving(*_):
        if speed(states) > 0.1:
            camera.send_signal(signal.SIGSTOP)

    try:
        outcome = client.run(SKILL, on_progress=freeze_once_moving)
    finally:
        camera.send_signal(signal.SIGCONT)
    assert outcome.status == "failed"
    # The guard and the policy wait equally long here, and either may be first.
    assert "front camera" in outcome.reason or names.frames("front") in outcome.reason
    assert_comes_to_rest(states, until)
    client.guard.arm()


def test_an_unknown_skill_is_refused_with_the_known_ones(graph, capsys):
    assert command_line(graph, "run", "juggle") == 1
    assert (
        f"refused: unknown skill 'juggle'; the known skills are {SKILL!r}"
        in capsys.readouterr().out
    )


def test_a_discarded_recording_leaves_nothing(client):
    client.recorder.start("mistake")
    with pytest.raises(UserError, match="'mistake' is being recorded"):
        client.recorder.start("another")
    client.recorder.discard()
    with pytest.raises(UserError, match="nothing is being recorded"):
        client.recorder.keep()
    assert [episode.skill for episode in client.episodes()] == [SKILL]


def test_a_second_simulator_refuses_to_join_the_domain(graph, until):
    processes = graph[1]
    with Processes(
        replace(processes.graph, nodes={"sim": processes.graph.nodes["sim"]}), True
    ) as second:
        until(second.running["sim"].poll)
        with pytest.raises(UserError, match="another simulator is in this ROS domain"):
            second.check()


def test_memory_survives_a_restart_and_deletes(graph, client, until, capsys):
    processes = graph[1]
    before, lesson = client.episodes(), client.memory.context(SKILL).demos[0]
    processes.stop("memory")
    until(lambda: not client.serves(names.GET_CONTEXT))
    processes.start("memory")
    assert client.serves(names.GET_CONTEXT, 60.0)
    assert client.episodes() == before
    assert client.memory.context(SKILL).demos[0].to_bytes() == lesson.to_bytes()

    assert command_line(graph, "list") == 0
    assert before[0].id in capsys.readouterr().out
    assert command_line(graph, "delete", before[0].id) == 0
    assert client.episodes() == []
