"""The guard node on a simulated UR5e with Humble's gripper action."""

import time

import numpy as np
import pytest
from cells import open_cell
from trajectory_msgs.msg import JointTrajectory

from icl_robot.cli.main import main
from icl_robot.errors import UserError
from icl_robot.nodes import names


@pytest.fixture(scope="module")
def running():
    with open_cell("ur5e", sim={"humble": True}) as cell:
        yield cell


@pytest.fixture
def cell(running):
    running.reset()
    return running


def command_line(cell, *words):
    return main([*words, "--domain", cell.processes.graph.environment["ROS_DOMAIN_ID"]])


def test_nothing_moves_until_it_is_armed(running):
    with pytest.raises(UserError, match="has not been armed; run `icl-robot arm`"):
        running.lease.claim()
    running.intruder.command_guard(running.toward(running.joints + 0.3))
    running.wait(0.3)
    assert not running.client.audit()["trajectories"]


def test_the_controller_gets_what_the_stock_one_accepts_at_a_safe_speed(cell, listen):
    sent = listen(cell.client, JointTrajectory, names.controller_topic(cell.preset.controller))
    with cell.sweeping():
        cell.wait(1.0)
    cell.assert_stays_at_rest()
    assert cell.violations() == [] and cell.status.armed and not cell.status.owner
    assert len(sent) > 5 and all(it.header.stamp.sec == it.header.stamp.nanosec == 0 for it in sent)


def test_a_stop_holds_even_after_arming_again(cell, capsys):
    with cell.sweeping():
        cell.client.guard.stop()
        assert cell.stopped() == "it was told to stop"
        assert command_line(cell, "arm", "--speed", "0.1") == 0
        cell.assert_stays_at_rest()
    assert "0.025 m/s" in capsys.readouterr().out
    cell.client.audit()
    with cell.moving("sweep"):
        cell.wait(1.0)
        assert cell.tool_speed > 0.005
    assert cell.violations() == []
    with pytest.raises(UserError, match="speed must be above 0"):
        cell.client.guard.set_speed(2.0)
    cell.client.guard.set_speed(1.0)


def test_there_is_one_owner_and_a_second_sender_is_a_fault(cell):
    with cell.sweeping():
        assert not cell.intruder.gets_the_arm() and cell.status.armed
        cell.intruder.command_guard(cell.toward(cell.preset.home))
        assert "someone other than" in cell.stopped()


def test_another_publisher_to_the_controller_is_a_fault(cell):
    with cell.sweeping():
        cell.intruder.command_controller(cell.toward(cell.preset.home, 5.0))
        assert "someone else published" in cell.stopped()
        cell.assert_stays_at_rest()


@pytest.mark.parametrize(
    ("fault", "cause"), [("protective_stop", "protective stop|program"), ("pause", "stop|paused")]
)
def test_a_robot_that_stopped_itself_does_not_go_on_by_itself(cell, fault, cause):
    with cell.sweeping():
        cell.client.disturb(fault)
        cell.stopped()
        cell.wait(0.5)
        with pytest.raises(UserError, match=cause):
            cell.client.guard.arm()
        before = cell.joints
        cell.client.disturb(fault, active=False)
        cell.wait(0.6)
        np.testing.assert_allclose(cell.joints, before, atol=2e-3)


def test_a_keep_out_box_takes_effect_while_the_arm_moves(cell, capsys):
    with cell.sweeping():
        ahead = cell.kinematics.base_from_tcp(cell.destination)[:3, 3]
        cell.client.guard.set_keep_out([*(ahead - 0.03), *(ahead + 0.03)])
        assert "into the keep-out box" in cell.stopped()
    assert command_line(cell, "keep-out", "--add", "0.7", "-0.1", "0", "0.8", "0.1", "0.2") == 0
    assert capsys.readouterr().out.splitlines()[1].startswith("x 0.700 to 0.800  y -0.100")


@pytest.mark.parametrize("manual", [False, True])
def test_a_limit_latches_unless_a_person_steers(cell, until, manual):
    cell.lease.claim(manual)
    cell.lease.move(cell.toward(cell.posture_at((0.5, 0.0, -0.05))), cell.stamp)
    until(lambda: "the motion would take" in cell.status.reason)
    assert cell.status.armed == manual and not cell.client.audit()["trajectories"]
    until(lambda: cell.lease.held == manual)


def test_too_much_force_stops_the_arm(cell):
    with cell.sweeping():
        cell.client.disturb("high_force")
        assert "150 N" in cell.stopped()
    cell.client.disturb("high_force", active=False)


def test_a_foreign_trajectory_is_ended_though_the_guard_had_none_under_way(cell):
    cell.intruder.command_controller(cell.toward(cell.joints + 0.5, 5.0))
    cell.wait(0.3)
    cell.client.guard.stop()
    cell.assert_stays_at_rest()


def test_a_robotiq_is_commanded_in_knuckle_angles(cell, until):
    cell.lease.claim()
    for width in (0.0, 0.05):
        cell.lease.grip(width)
        until(lambda: abs(cell.width - width) < 0.001)  # noqa: B023


def test_the_guard_brakes_as_it_ends(cell):
    with cell.sweeping():
        cell.processes.stop("guard")
        time.sleep(0.3)
    assert len(cell.client.audit()["trajectories"][-1]["times"]) == 4  # a ramp, and nothing else
