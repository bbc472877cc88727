"""An uncalibrated graph that takes its arm for a real one. The tests follow on from each other."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from icl_robot.cli.main import main
from icl_robot.errors import UserError
from icl_robot.geometry.poses import angle_between, distance_between, invert, look_at, make_pose
from icl_robot.msg import RobotState, Triplet
from icl_robot.nodes import convert, names
from icl_robot.nodes.graph import NODES
from icl_robot.nodes.simulation import wait_until_ready
from icl_robot.nodes.static_tf import StaticTf
from icl_robot.sim.cameras import FRONT_CAMERA

NUDGE = make_pose((0.02, 0.0, 0.0))
ELSEWHERE = look_at((0.95, 0.36, 0.62), (0.47, 0.0, 0.05))


@pytest.fixture(scope="module")
def graph(start_nodes):
    changes = {name: {} for name in NODES}
    changes |= {"camera": {"front.mount": "auto"}, "policy": {"real_arm": True}}
    with start_nodes(**changes) as (client, processes):
        wait_until_ready(processes, client)
        yield client, ["--domain", processes.graph.environment["ROS_DOMAIN_ID"]]


@pytest.fixture(scope="module")
def states(graph, listen, until):
    heard = listen(graph[0], RobotState, names.ROBOT_STATE)
    return until(lambda: heard)


@pytest.fixture(scope="module")
def is_in_tf(graph, until):
    tf = StaticTf(graph[0].node)

    def check(true):
        def agrees():
            pose = tf.lookup("fr3_link0", "front_color_optical_frame")
            close = pose is not None and distance_between(pose, true) < 0.006
            return close and angle_between(pose, true) < 0.01

        return until(agrees, 10.0)

    return check


def bump_while_running(graph, states, until, old_from_new, meanwhile=lambda: None):
    """Returns the run's outcome and what it said. It must keep still until it is armed."""
    client, said = graph[0], []
    client.rearrange(4)

    def wait(seconds):
        later = convert.seconds(states[-1].header.stamp) + seconds
        until(lambda: convert.seconds(states[-1].header.stamp) > later)

    with ThreadPoolExecutor() as pool:
        run = pool.submit(client.run, "bowl", 60.0, lambda _, activity: said.append(activity))
        try:
            until(lambda: np.abs(states[-1].velocities).max() > 0.1 or run.done())
            assert not run.done(), run.result()
            client.move_camera("front", old_from_new)
            until(lambda: "icl-robot arm" in said[-1])
            wait(0.5)
            stopped = np.array(states[-1].positions)
            wait(2.0)
            np.testing.assert_allclose(states[-1].positions, stopped, atol=1e-3)
            meanwhile()
        finally:
            assert main(["arm", *graph[1]]) == 0
        return run.result(), said


def test_nothing_is_recorded_without_a_calibration(graph):
    with pytest.raises(UserError, match="no camera is calibrated; run `icl-robot probe`"):
        graph[0].recorder.start("bowl")


def test_the_first_probe_shows_its_box_and_asks(graph, states, monkeypatch, capsys):
    before = np.array(states[-1].positions)
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    assert main(["probe", *graph[1]]) == 1
    assert "y  -0.070 to  0.070 m" in capsys.readouterr().out
    np.testing.assert_allclose(states[-1].positions, before, atol=1e-3)


def test_an_approved_probe_is_slow_and_calibrates(graph, listen, is_in_tf, monkeypatch, capsys):
    client, triplets = graph[0], listen(graph[0], Triplet, names.TRIPLETS)
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert main(["probe", *graph[1]]) == 0, capsys.readouterr().out
    assert "camera front: fixed" in capsys.readouterr().out
    assert [triplet.index for triplet in triplets] == list(range(10))
    reached, wanted = triplets[3].end_state.base_from_tcp, triplets[3].action.base_from_tcp[-1]
    assert distance_between(convert.pose_of(reached), convert.pose_of(wanted)) < 0.005
    (probe,) = client.episodes(kind="probe")
    assert probe.duration > 24.0 and client.episodes() == []
    assert is_in_tf(FRONT_CAMERA.mount_from_camera)


def test_a_demonstration_outlives_a_bump(graph, is_in_tf):
    client = graph[0]
    client.rearrange(0)
    client.recorder.start("bowl")
    client.move_camera("front", NUDGE)
    client.demonstrate(0)
    assert "camera front has moved by" in client.recorder.keep()[1]
    assert is_in_tf(FRONT_CAMERA.mount_from_camera @ NUDGE)


def test_a_nudge_is_mended_from_the_scene(graph, states, until, is_in_tf):
    outcome, said = bump_while_running(graph, states, until, invert(NUDGE))
    assert outcome.status == "done" and graph[0].succeeded(), outcome
    assert "probing" not in said
    assert is_in_tf(FRONT_CAMERA.mount_from_camera)


def test_a_large_move_is_mended_by_a_probe(graph, states, until, is_in_tf):
    shift = invert(FRONT_CAMERA.mount_from_camera) @ ELSEWHERE
    outcome, said = bump_while_running(graph, states, until, shift)
    assert outcome.status == "done" and graph[0].succeeded(), outcome
    assert "probing" in said
    assert is_in_tf(ELSEWHERE)


def test_a_run_does_not_resume_from_where_a_person_has_put_the_arm(graph, states, until):
    outcome, _ = bump_while_running(graph, states, until, NUDGE, lambda: graph[0].rearrange(4))
    assert outcome.status == "failed" and "the arm was moved" in outcome.reason
