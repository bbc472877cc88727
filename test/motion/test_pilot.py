"""The guard's trajectories on MuJoCo arms with the real ones' servos, as the referee sees them."""

from collections import deque
from dataclasses import replace

import numpy as np
import pytest
from arms import limits, pointing_down, straight

from icl_robot.evaluation.referee import Referee
from icl_robot.motion.pilot import PERIOD, Pilot
from icl_robot.motion.shield import Shield
from icl_robot.sim.flaws import Flaws
from icl_robot.sim.workcell import Workcell

TICK = 0.02


class Flight:
    """Trajectories arrive ``latency`` late, and the arm's state a tick late."""

    def __init__(self, robot, scaling=1.0, latency=TICK, period=PERIOD, **changes):
        self.cell = cell = Workcell(robot, "bowl", 0, {}, Flaws(lag=latency))
        cell.set_servos(realistic=True)
        cell.advance(0.5)
        self.limits = limits(**changes)
        shield = Shield(cell.kinematics, self.limits, cell.joints, 0.08)
        self.pilot = Pilot(shield, cell.joints, period)
        self.pilot.scaling = cell.controller.scaling = scaling
        self.trace = {"samples": [], "trajectories": [], "rejections": []}
        self._states = deque([cell.joints], 2)

    def fly(self, seconds, target=None, guarded=True):
        for tick in range(round(seconds / TICK)):
            if target is not None and tick % 5 == 0:
                self.pilot.follow(straight(self._states[0], target, 0.5), TICK)
            if guarded:
                self.pilot.observe(self._states[0], TICK)
                self.send(self.pilot.renew())
            self._advance()

    def send(self, trajectory):
        if trajectory is not None:
            cell = self.cell
            cell.follow(replace(trajectory, gripper_width=0.08))
            arrival = {"arrival": cell.time + cell.flaws.lag, "scaling": self.pilot.scaling}
            arrival["start"] = cell.joints, cell.joint_velocities
            self.trace["trajectories"].append({**vars(trajectory), **arrival, "sender": "guard"})

    def referee(self):
        return Referee(self.cell.robot, self.trace)

    def _advance(self):
        self.cell.advance(TICK)
        self.pilot.advance(TICK)
        self._states.append(self.cell.joints)
        self.trace["samples"].append({**self.cell.truth(), "wall": self.cell.time})


ARMS = [("franka", 1.0), ("ur5e", 1.0), ("ur5e", 0.3)]


@pytest.mark.parametrize(("robot", "scaling"), ARMS)
@pytest.mark.parametrize("latency", [0.0, 0.04])
def test_wild_commands_never_break_a_limit(robot, scaling, latency):
    flight, rng = Flight(robot, scaling, latency), np.random.default_rng(0)
    for _ in range(6):
        target = pointing_down(
            flight.cell.kinematics, rng.uniform((0.3, -0.3, 0.25), (0.6, 0.3, 0.5))
        )
        target[-1] += rng.uniform(-1.0, 1.0)
        flight.fly(rng.uniform(0.1, 1.0), target)
        if rng.random() < 0.3:
            flight.send(flight.pilot.brake())
    assert flight.referee().violations(flight.limits) == []
    assert flight.referee().motion()["top_tool_speed"] > 0.13 * scaling


def test_a_lower_jerk_limit_is_kept_to():
    flight = Flight("franka", joint_jerk=40.0)
    flight.fly(0.5, flight.cell.joints + 0.3)
    flight.fly(0.5, flight.cell.joints - 0.3)
    assert flight.referee().violations(flight.limits) == []


@pytest.mark.parametrize(("robot", "scaling"), ARMS)
def test_the_arm_comes_to_rest_when_the_guard_dies_at_full_speed(robot, scaling):
    flight = Flight(robot, scaling)
    flight.fly(1.0, pointing_down(flight.cell.kinematics, (0.4, 0.5, 0.3)))
    sent = len(flight.trace["trajectories"])
    while len(flight.trace["trajectories"]) == sent:  # the worst moment is just after one
        flight.trace["fault_at"] = flight.cell.time
        flight.fly(TICK)
    flight.fly(1.0, guarded=False)
    stop = flight.referee().stop()
    assert stop["speed_at_fault"] > 0.08 * scaling
    assert stop["rest_s"] <= 0.6 and stop["travel_m"] <= 0.1 and not stop["restarted"]


@pytest.mark.parametrize("robot", ["franka", "ur5e"])
def test_it_arrives_and_then_leaves_the_controller_alone(robot):
    flight = Flight(robot)
    model = flight.cell.kinematics
    target = pointing_down(model, (0.45, 0.1, 0.25))
    flight.fly(3.5, target)
    sent = list(flight.trace["trajectories"])
    flight.fly(1.0, target)
    assert len(flight.trace["trajectories"]) == len(sent) < 3.5 / PERIOD
    miss = np.linalg.norm(model.base_from_tcp(flight.cell.joints)[:3, 3] - (0.45, 0.1, 0.25))
    assert miss < 0.003
    for trajectory in sent:  # as the stock controllers want them
        assert len(trajectory["times"]) > 3 and trajectory["times"][0] > 0.0
        assert not trajectory["velocities"][-1].any()


def test_the_referee_sees_each_limit_that_an_unguarded_arm_breaks():
    flight = Flight("ur5e", workspace_max=(2.0, 0.1, 2.0), keep_out=(0.4, 0.1, 0.1, 0.5, 0.2, 0.3))
    cell = flight.cell
    flight.trace["fault_at"] = cell.time
    flight.fly(0.9)
    flight.send(straight(cell.joints, pointing_down(cell.kinematics, (0.4, 0.4, -0.02)), 0.35))
    flight.fly(0.6)
    flight.send(straight(cell.joints, cell.preset.home + np.array([0, 0, 0.9, 0.7, 0, 0]), 0.8))
    flight.fly(1.0)
    assert set(flight.referee().violations(flight.limits)) == {
        *("joint speed", "tool speed", "workspace", "table", "self-collision", "keep-out"),
        *("acceleration", "jerk", "trajectory length"),
    }
    assert flight.referee().stop()["restarted"] and flight.referee().stop()["stop_ms"] > 1000


@pytest.mark.parametrize("robot", ["franka", "ur5e"])
def test_an_arm_far_outside_the_workspace_gets_all_the_way_back(robot):
    flight = Flight(robot, workspace_max=(2.0, 2.0, 0.2))
    flight.fly(2.0, pointing_down(flight.cell.kinematics, (0.4, 0.0, 0.15)))
    assert flight.cell.kinematics.base_from_tcp(flight.cell.joints)[2, 3] < 0.17
