"""A simulated Franka's quirks, and how proprio and the guard live with them."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from cells import open_cell
from franka_msgs.action import Grasp
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from icl_robot.errors import UserError
from icl_robot.nodes import convert, names
from icl_robot.nodes.client import connect
from icl_robot.nodes.domains import private_domain
from icl_robot.nodes.graph import Graph, SimOptions, sim_graph
from icl_robot.nodes.processes import Processes

STOCK_HASHES = {
    "control_msgs/action/GripperCommand": "e17c0e644eccf14bea84a0a93e0977182872c2eb7873ca66949",
    "control_msgs/action/ParallelGripperCommand": "adfd3c1ebe8abc38ebcc0e454b6423d291d4010dd5697",
    "franka_msgs/action/Grasp": "8e8a4bb9d96564ae56fb2d47e932c65656316f5c10365958a26df3517a06bb92",
    "franka_msgs/action/Move": "ff1f93537cae0ce92792433e368199606771ad62bb819d78078bfe37144d3ef1",
}


@pytest.fixture(scope="module")
def running():
    """On the system's clock, as with a real arm."""
    guard = {"use_sim_time": False, "timeout": 0.5, "max_tracking_error": 0.3}
    with open_cell("franka", {"system_time": True}, guard) as cell:
        yield cell


@pytest.fixture
def cell(running):
    running.reset()
    return running


@pytest.mark.parametrize("name", STOCK_HASHES)
def test_a_double_has_the_stock_type_hash(name):
    described = json.loads(Path(sys.prefix, "share", f"{name}.json").read_text())
    assert described["type_hashes"][0]["hash_string"].startswith(f"RIHS01_{STOCK_HASHES[name]}")


def test_joints_are_read_by_name_and_by_one_subscriber(cell, listen, until):
    subscribers = cell.client.node.get_subscriptions_info_by_topic("/franka/joint_states")
    assert [it.node_name for it in subscribers] == ["proprio"]
    raw = listen(cell.client, JointState, "franka/joint_states")
    until(lambda: len({tuple(it.name) for it in raw}) > 2)
    np.testing.assert_allclose(cell.joints, cell.preset.home, atol=0.01)


def test_the_controller_drops_what_the_stock_one_drops(cell, until):
    topic = names.controller_topic(cell.preset.controller)
    publisher = cell.client.node.create_publisher(JointTrajectory, topic, 10)
    until(lambda: publisher.get_subscription_count() == 2)
    joints, point, rest = cell.preset.joint_names, cell.joints[None] + 0.1, np.zeros((1, 7))
    for message in (
        JointTrajectory(joint_names=joints),
        convert.trajectory_message(joints, np.ones(1), point, rest + 1e-6),
        convert.trajectory_message(joints, np.array([0.01]), point, rest, stamp=0.01),
    ):
        publisher.publish(message)
        cell.wait(0.1)
    trace = cell.client.audit()
    assert not trace["trajectories"]
    assert trace["rejections"][1:] == ["it does not end at rest", "it ends in the past"]


def test_a_dead_driver_is_noticed_though_joint_states_goes_on(cell, listen, until):
    merged = listen(cell.client, JointState, "joint_states")
    with cell.sweeping():
        cell.client.disturb("pause")
        assert "state is stamped" in cell.stopped()
        until(lambda: convert.seconds(merged[-1].header.stamp) > cell.stamp + 0.3)
        cell.client.disturb("pause", active=False)
        cell.assert_stays_at_rest()


def test_readings_that_repeat_under_new_stamps_are_a_fault(cell):
    with cell.sweeping():
        cell.client.disturb("joints_repeat")
        assert "repeat" in cell.stopped()
    cell.client.disturb("joints_repeat", active=False)


def test_a_jammed_arm_is_not_pressed_on_and_does_not_spring_forward(cell):
    with cell.sweeping():
        cell.client.disturb("jam")
        assert "blocked" in cell.stopped()
        cell.wait(0.5)
        before = cell.joints
        cell.client.disturb("jam", active=False)
        cell.wait(0.4)
        np.testing.assert_allclose(cell.joints, before, atol=0.005)


def test_a_stream_of_widths_becomes_one_grasp_and_one_move(cell, listen, until):
    grasps, moves = (
        listen(cell.client, GoalStatusArray, f"franka_gripper/{name}/_action/status")
        for name in ("grasp", "move")
    )
    cell.lease.claim()
    for width in (0.079, 0.0, 0.001, 0.0, 0.03, 0.04, 0.05, 0.051):
        cell.lease.grip(width)
        cell.wait(0.04)
    until(lambda: moves and moves[-1].status_list[-1].status == GoalStatus.STATUS_SUCCEEDED)
    assert cell.width == pytest.approx(0.051, abs=0.002)
    assert [it.status for it in grasps[-1].status_list] == [GoalStatus.STATUS_SUCCEEDED]
    assert len(moves[-1].status_list) == 1


def test_the_hand_is_slow_and_aborts_on_a_wrong_width(cell):
    started = cell.stamp
    assert not cell.client.goals.pursue(
        Grasp, "franka_gripper/grasp", Grasp.Goal(width=0.04)
    ).success
    assert cell.stamp - started > 1.0


@pytest.mark.parametrize(
    ("missing", "cause"), [("workspace", "set workspace_min and"), ("gripper", "or tool.xyz")]
)
def test_an_arm_without_a_workspace_or_a_tool_cannot_be_armed(missing, cause):
    with private_domain() as domain:
        graph = sim_graph(SimOptions("ur5e", domain=domain))
        given = {key: at for key, at in graph.nodes["guard"].items() if not key.startswith(missing)}
        alone = Graph({"guard": given | {"start_armed": False}}, graph.environment)
        with Processes(alone), connect(graph.environment) as client:
            assert client.serves(names.ARM, 60.0)
            with pytest.raises(UserError, match=cause):
                client.guard.arm()
