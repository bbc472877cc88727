"""A real arm's graph in a namespace, with the simulator for its drivers: teleop and the doctor."""

import contextlib
import json
import os
import pty
import signal
import subprocess
import sys
import time
from dataclasses import replace
from math import nan
from types import SimpleNamespace

import numpy as np
import pytest
from controller_manager_msgs.srv import ListControllers
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import Float32
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from icl_robot.action import Demonstrate
from icl_robot.cli.main import main
from icl_robot.msg import RobotState
from icl_robot.nodes import calls, names
from icl_robot.nodes.client import connect
from icl_robot.nodes.domains import private_domain
from icl_robot.nodes.graph import RealOptions, SimOptions, real_graph, sim_graph
from icl_robot.nodes.processes import Processes
from icl_robot.nodes.teleop import topics
from icl_robot.nodes.teleop.remote import Console, VirtualGamepad
from icl_robot.srv import KeepRecording, StartRecording

# The time-outs are long, so that a busy machine is no fault. `eval faults` times the real ones.
MY_ARM = """
/**: {ros__parameters: {use_sim_time: true, gripper: GRIPPER}}
guard:
  ros__parameters:
    {workspace_min: [0.2, -0.4, 0], workspace_max: [0.8, 0.4, 0.7], timeout: 0.8}
teleop: {ros__parameters: {device_timeout: 0.6, use_sim_time: false}}
"""


@contextlib.contextmanager
def real_arm(family, robot, gripper, nodes, folder, listen, until):
    (folder / "my_arm.yaml").write_text(MY_ARM.replace("GRIPPER", gripper))
    real = real_graph(family, RealOptions(folder / "my_arm.yaml", "gamepad", "left", spawn=False))
    with private_domain() as domain:
        sim = sim_graph(SimOptions(robot, quirks=True, domain=domain))
        chosen = {name: real.nodes[name] for name in nodes}
        chosen["sim"] = {**sim.nodes["sim"], "frame_rate": 2.5}  # rendering is slow
        with (
            Processes(replace(real, nodes=chosen, environment=sim.environment)) as processes,
            connect(sim.environment, "left") as client,
            VirtualGamepad(client.node) as pad,
        ):
            rig = SimpleNamespace(client=client, processes=processes, pad=pad)
            rig.where = ["--domain", str(domain), "--namespace", "left"]
            rig.params = str(folder / "my_arm.yaml")
            rig.states = listen(client, RobotState, names.ROBOT_STATE)
            rig.notices, rig.teleop = Console(client.node).notices, real.nodes["teleop"]
            until(lambda: rig.states and client.serves(names.ARM))
            yield rig


@pytest.fixture(scope="module")
def franka(tmp_path_factory, listen, until):
    folder, nodes = tmp_path_factory.mktemp("franka"), ("proprio", "guard", "teleop")
    with real_arm("franka", "franka", "franka_hand", nodes, folder, listen, until) as rig:
        yield rig


def use(rig, device, until):
    if "teleop" not in rig.processes.running or rig.teleop["device"] != device:
        rig.processes.stop(*rig.processes.running.keys() & {"teleop"})
        rig.teleop["device"] = device
        rig.processes.graph.nodes["teleop"] = rig.teleop
        rig.processes.start("teleop")
    until(lambda: f"Ready: {device}" in rig.notices)
    rig.client.guard.arm()
    rig.pad.push()
    rig.pad.hold(False)


def y(rig):
    return rig.states[-1].base_from_tcp.position.y


def rests(rig, until, seconds=0.4):
    """Whether it stays at rest, once it has come to rest."""
    until(lambda: np.abs([state.velocities for state in rig.states[-5:]]).max() < 0.005, 10.0)
    count = len(rig.states)
    until(lambda: len(rig.states) > count + 50 * seconds)
    return np.ptp([state.positions for state in rig.states[count:]], axis=0).max() < 0.002


def said(rig, words):
    return any(words in notice for notice in rig.notices)


def test_a_gamepad_moves_the_arm_only_after_a_fresh_press(franka, until):
    use(franka, "gamepad", until)
    pad, guard = franka.pad, franka.client.guard

    def drive(side):
        start = y(franka)
        pad.hold(False)
        pad.push((0, side, 0))
        pad.hold()
        until(lambda: side * (y(franka) - start) > 0.01)

    pad.push((0, 1, 0))
    assert rests(franka, until, 0.2)
    drive(1)
    assert guard.status().owner.startswith("teleop node")

    pad.plugged = False
    until(lambda: said(franka, "the gamepad fell silent"))
    pad.plugged = True
    assert rests(franka, until) and guard.status().armed and not guard.status().owner

    drive(-1)
    guard.stop()
    until(lambda: said(franka, "told to stop"))
    guard.arm()
    assert rests(franka, until)

    drive(1)
    pad.tap("grip")
    pad.axes[0] = nan
    stranger = franka.client.node.create_publisher(Joy, topics.JOY, 1)
    until(lambda: stranger.publish(Joy(axes=[1.0], buttons=[1])) or not guard.status().owner)
    until(lambda: franka.states[-1].gripper_width < 0.01)
    assert guard.status().armed
    franka.processes.check()


def test_a_terminal_steers_and_shows_what_the_node_says(franka, until):
    use(franka, "gamepad", until)
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "icl_robot.cli", "teleop", *franka.where]
    with subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE, text=True) as terminal:
        try:
            next(line for line in terminal.stdout if "Ready" in line)
            time.sleep(0.3)
            start = y(franka)
            until(lambda: os.write(ours, b"d") and y(franka) < start - 0.01, 10.0)
            os.write(ours, b"\n")
            assert "the skill needs a name" in next(at for at in terminal.stdout if "error" in at)
            until(lambda: not franka.client.guard.status().owner)  # no key repeats any more
            os.write(ours, b"\x04")
            assert terminal.wait(10.0) == 0
        finally:
            terminal.kill()
            os.close(ours)
            os.close(theirs)


def test_buttons_work_the_recorder_and_show_its_warning(franka, until):
    use(franka, "gamepad", until)
    node, asked = franka.client.node, []

    def serve(kind, name):
        def answer(request, response):
            asked.append(getattr(request, "skill", name.rpartition("/")[2]))
            response.success, response.message = True, "the mug was hidden"
            return response

        node.create_service(kind, name, answer)

    serve(StartRecording, names.START_RECORDING)
    serve(KeepRecording, names.KEEP_RECORDING)
    serve(Trigger, names.DISCARD_RECORDING)
    Console(node).name_skill("1e3; mug")
    for action in ("discard", "record", "redo", "keep"):
        franka.pad.tap(action)
    until(lambda: said(franka, "warning: the mug was hidden"))
    assert asked == ["discard", "1e3; mug", "discard", "1e3; mug", "keep"]


def test_a_leader_arm_is_followed_only_from_nearby(franka, until):
    use(franka, "leader", until)
    node, joints = franka.client.node, list(franka.states[-1].positions)
    arm = node.create_publisher(JointState, topics.LEADER, 10)
    trigger = node.create_publisher(Float32, topics.LEADER_GRIPPER, 10)
    gello = [f"fr3_joint{number}" for number in range(1, 8)]

    def lead(turn, opening, condition):
        def publish():
            arm.publish(JointState(name=gello, position=[*joints[:6], joints[6] + turn]))
            trigger.publish(Float32(data=opening))
            return condition()

        until(publish, 20.0)

    later = time.monotonic() + 0.5
    lead(1.0, 0.0, lambda: time.monotonic() > later)
    franka.pad.hold()
    lead(1.0, 0.0, lambda: said(franka, "+57 degrees from the arm in joint 7"))
    np.testing.assert_allclose(franka.states[-1].positions, joints, atol=0.002)
    franka.pad.hold(False)
    lead(0.1, 0.0, iter([False, True]).__next__)
    franka.pad.hold()
    lead(0.1, 0.0, lambda: franka.states[-1].positions[6] > joints[6] + 0.08)
    lead(0.1, 1.0, lambda: franka.states[-1].gripper_width > 0.07)
    until(lambda: said(franka, "the leader arm is silent"))


def test_the_doctor_reads_the_live_drivers(franka, capsys, listen):
    node, topic = franka.client.node, names.controller_topic("fr3_arm_controller")
    commands, second = (
        listen(franka.client, JointTrajectory, topic),
        node.create_publisher(JointTrajectory, topic, 1),
    )
    assert main(["doctor", *franka.where, "--params", franka.params, "--json"]) == 1
    node.destroy_publisher(second)
    findings = json.loads(capsys.readouterr().out)["findings"]
    passed = {finding["check"] for finding in findings if finding["level"] == "ok"}
    assert passed >= {"description", "joints", "controller", "gripper", "payload", "workspace"}
    assert "camera front" in passed and not commands
    graph, controller = (finding["detail"] for finding in findings if finding["level"] == "fault")
    assert "do not answer: camera" in graph and "past the guard" in controller


def test_a_guided_arm_is_given_back_however_guiding_ends(tmp_path, listen, until):
    with real_arm(
        "ur", "ur5e", "robotiq_2f_85", ("proprio", "guard"), tmp_path, listen, until
    ) as ur:
        use(ur, "hand", until)
        lister = ur.client.node.create_client(ListControllers, names.LIST_CONTROLLERS)

        def active():
            listed = calls.ask(lister, ListControllers.Request()).controller
            arms = [at for at in listed if at.name.startswith(("scaled", "freedrive"))]
            return [at.name.split("_")[0] for at in arms if at.state == "active"]

        def loosen():
            ur.pad.hold(False)
            ur.pad.hold()
            until(lambda: active() == ["freedrive"])

        loosen()
        home = np.array(ur.states[-1].positions)
        # The simulator's hand moves the arm only while freedrive is kept alive.
        moved = SimpleNamespace(is_set=lambda: np.abs(ur.states[-1].positions - home).max() > 0.03)
        hand = (Demonstrate, names.DEMONSTRATE, Demonstrate.Goal(), lambda _: None, moved)
        until(lambda: ur.client.goals.pursue(*hand) and moved.is_set(), 20.0)
        assert rests(ur, until, 0.2)
        left_at = ur.states[-1].positions
        ur.client.guard.stop()
        until(lambda: active() == ["scaled"])
        ur.client.guard.arm()
        assert rests(ur, until) and active() == ["scaled"]
        np.testing.assert_allclose(ur.states[-1].positions, left_at, atol=0.005)

        loosen()
        ur.pad.tap("grip")
        until(lambda: ur.states[-1].gripper_width < 0.07)
        ur.pad.hold(False)
        until(lambda: active() == ["scaled"])

        loosen()
        ur.processes.running["teleop"].send_signal(signal.SIGINT)
        assert ur.processes.running["teleop"].wait(10.0) == 0
        assert active() == ["scaled"]
