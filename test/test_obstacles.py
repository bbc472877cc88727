"""Ways between steps, with a wall on the table, judged by MuJoCo's contacts."""

import numpy as np
import pytest

from icl_robot import Context, Policy, Status
from icl_robot.agent import Agent
from icl_robot.policy.study import study
from icl_robot.sim import workcell
from icl_robot.sim.engine import mujoco
from icl_robot.sim.model import prop_name
from icl_robot.sim.props import Prop
from icl_robot.sim.teacher import record_demo
from icl_robot.sim.workcell import Workcell

WALL, PLACE, AWAY = 2, (0.5, 0.0), (0.5, 5.0)


@pytest.fixture(scope="module")
def policy():
    return Policy.load()


@pytest.fixture(scope="module")
def context():
    return Context([study(record_demo(Workcell("franka", "stack", 3), 0))])


@pytest.fixture
def attempt(policy, context, monkeypatch):
    def attempt(height, late=False):
        """The last decision, the cell, and whether anything but the table touched the wall."""
        cell = Workcell("franka", "stack", 3)
        item, target = cell.props[:2]
        wall = Prop("block", (0.1, 0.04, height), (item.hue + 0.4) % 1, 1)
        props = [item.at((0.5, -0.21), 0.0), target.at((0.5, 0.21), 0.0)]
        props.append(wall.at(AWAY if late else PLACE, 0.0))
        monkeypatch.setattr(workcell, "arrange", lambda *_: props)
        cell.rearrange(0)
        agent, body, touched = (
            Agent(policy, cell.kinematics),
            cell.model.body(prop_name(WALL)).id,
            False,
        )
        agent.start(context)
        while (decision := agent.step(cell.observe())).command is not None and cell.time < 60.0:
            cell.follow(decision.command)
            if late and decision.command.gripper_width == 0.0:
                joint, late = cell.data.joint(prop_name(WALL)), False
                joint.qpos, joint.qvel = (*PLACE, 0, 1, 0, 0, 0), 0.0
                mujoco.mj_forward(cell.model, cell.data)
            for _ in range(4):
                cell.advance(0.05)
                pairs = cell.model.geom_bodyid[cell.data.contact.geom]
                touched |= bool(((pairs == body).any(axis=1) & (pairs != 0).all(axis=1)).any())
        cell.advance(1.0)
        return decision, cell, touched

    return attempt


def test_a_wall_put_up_after_the_start_is_passed_over(attempt):
    decision, cell, touched = attempt(0.22, late=True)
    assert (decision.status, cell.succeeded(), touched) == (Status.DONE, True, False)


def test_a_wall_too_tall_is_refused_before_the_arm_moves(attempt, policy):
    decision, cell, touched = attempt(0.5)
    assert (decision.status, touched) == (Status.REFUSED, False)
    assert "is in the way" in decision.reason
    path = policy.preview(cell.observe())
    assert len(path.times) and path.reason.startswith("a run would be refused: something at")


def test_a_wall_too_tall_that_comes_later_leaves_the_arm_at_rest(attempt):
    decision, cell, touched = attempt(0.5, late=True)
    assert (decision.status, touched) == (Status.FAILED, False)
    assert "is in the way to step 2" in decision.reason
    assert np.abs(cell.joint_velocities).max() < 0.01
