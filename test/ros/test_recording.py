"""Recordings that are cut short, with the test as the camera and proprio nodes."""

import threading
import time

import numpy as np
import pytest

from icl_robot.cli.main import main
from icl_robot.errors import UserError
from icl_robot.geometry.poses import make_pose
from icl_robot.memory.store import Store
from icl_robot.memory.unfinished import Spool
from icl_robot.msg import RgbdFrame, RobotState
from icl_robot.nodes import convert, names
from icl_robot.nodes.remote_recorder import RemoteSpool

K = np.array([[50.0, 0.0, 31.5], [0.0, 50.0, 23.5], [0.0, 0.0, 1.0]])
STEPS = np.random.default_rng(0).integers(900, 1000, (48, 64)).astype("<u2")


class Senses:
    """An arm without a gripper that somebody else moves: no guard runs."""

    def __init__(self, node):
        self._states = node.create_publisher(RobotState, names.ROBOT_STATE, 10)
        self._frames = node.create_publisher(RgbdFrame, names.frames("front"), 10)
        self.alive, self.speed, self.offset, self.ending = True, 0.0, 0.0, threading.Event()

    def run(self):
        x = 0.0
        while not self.ending.wait(0.05):
            header, x = convert.header(time.time() + self.offset), x + 0.05 * self.speed
            frame = RgbdFrame(header=header, camera="front", intrinsics=convert.floats(K))
            frame.color = convert.image_message(np.zeros((48, 64, 3), np.uint8), "rgb8", header)
            frame.depth, frame.mount = convert.image_message(STEPS, "16UC1", header), RgbdFrame.BASE
            self._frames.publish(frame)
            if self.alive:
                pose = convert.pose_message(make_pose((x, 0.0, 0.5)))
                self._states.publish(
                    RobotState(header=header, base_from_tcp=pose, positions=[0.0] * 7)
                )


@pytest.fixture(scope="module")
def graph(start_nodes, until):
    with start_nodes(recorder={"use_sim_time": False}, memory={}) as (client, processes):
        senses = Senses(client.node)
        thread = threading.Thread(target=senses.run, daemon=True)
        thread.start()
        until(lambda: client.serves(names.START_RECORDING) and client.serves(names.LIST_EPISODES))
        yield client, processes, senses, Store(processes.graph.nodes["memory"]["store"])
        senses.ending.set()
        thread.join()


def test_a_demo_outlives_the_arms_driver_and_names_its_frames(graph):
    client, _, senses, store = graph
    client.recorder.start("partial")
    time.sleep(1.2)
    senses.speed = 0.1
    time.sleep(0.5)
    senses.alive = False
    time.sleep(0.7)
    episode, warnings = client.recorder.keep()
    senses.alive, senses.speed = True, 0.0
    assert "are missing" in warnings and names.ROBOT_STATE in warnings
    metadata = store.info(episode.id).metadata
    assert metadata["span"][0] > 0
    assert metadata["frames"]["base"] == "fr3_link0"
    assert metadata["frames"]["flange_from_tcp"][2][3] == pytest.approx(0.1034)


def test_a_clock_that_jumps_back_ends_the_recording_and_loses_nothing(graph, capsys):
    client, processes, senses, _ = graph
    client.recorder.start("jumped")
    time.sleep(0.4)
    senses.offset = -60.0
    time.sleep(0.3)
    with pytest.raises(UserError, match=r"jumped back(.|\n)*recording keep"):
        client.recorder.keep()
    senses.offset, spool = 0.0, RemoteSpool(client.node)
    (waiting,) = spool.recordings()
    assert waiting.skill == "jumped" and waiting.observations > 1
    assert not client.episodes("jumped")
    assert (
        main(["recording", "keep", "--domain", processes.graph.environment["ROS_DOMAIN_ID"]]) == 0
    )
    assert "left unfinished" in capsys.readouterr().err
    assert client.episodes("jumped")[0].id == waiting.id and not spool.recordings()


def test_a_killed_recorders_demo_waits_until_a_person_keeps_it(graph):
    client, processes, _, store = graph
    client.recorder.start("pour")
    time.sleep(1.0)
    processes.running["recorder"].kill()
    killed = time.time()
    processes.stop("recorder")
    (waiting,) = store.unfinished()
    assert not client.episodes("pour")
    with pytest.raises(UserError, match=f"recording keep {waiting.name}"):
        client.memory.context("pour")
    episode, _ = Spool(store).keep(waiting.name)
    assert [found.id for found in client.episodes("pour")] == [episode.id]
    assert killed - store.read(episode.id).observations[-1].stamp < 1.0
