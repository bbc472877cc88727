"""The policy behind the public API, with the real vision model, in MuJoCo."""

from dataclasses import replace

import numpy as np
import pytest

from icl_robot import Context, Demo, Observation, Policy, Status, UserError
from icl_robot.agent import Agent
from icl_robot.evaluation.episode import run_episode
from icl_robot.geometry.poses import make_pose
from icl_robot.policy.study import study
from icl_robot.sim import workcell
from icl_robot.sim.engine import mujoco
from icl_robot.sim.model import prop_name
from icl_robot.sim.teacher import record_demo
from icl_robot.sim.workcell import Workcell


@pytest.fixture(scope="module")
def policy():
    return Policy.load()


@pytest.fixture(scope="module")
def demo():
    return record_demo(Workcell("franka", "stack", 3), 0)


@pytest.fixture(scope="module")
def context(demo):
    return Context([study(demo)])


@pytest.fixture
def cell():
    cell = Workcell("franka", "stack", 3)
    cell.rearrange(0)
    return cell


def shove(cell, index, offset):
    cell.data.joint(prop_name(index)).qpos[:3] += offset
    mujoco.mj_forward(cell.model, cell.data)


def run(policy, context, cell, meddle=lambda decision: None):
    agent, reasons = Agent(policy, cell.kinematics), []
    agent.start(context)
    while (decision := agent.step(cell.observe())).command is not None and cell.time < 90.0:
        reasons.append(decision.reason)
        cell.follow(decision.command)
        meddle(decision)
        cell.advance(0.2)
    cell.advance(0.5)
    return decision, reasons


def bare(observation):
    """Only what the public API requires."""
    seen = observation
    return Observation(seen.stamp, seen.frames, seen.base_from_tcp, seen.gripper_width)


@pytest.mark.parametrize(
    ("robot", "task", "condition"),
    [("ur5e", "bowl", "cross_arm"), ("franka", "button", "success"), ("ur5e", "drawer", "success")],
)
def test_one_demo_is_enough(policy, robot, task, condition):
    record = run_episode(policy, robot, task, 2, condition)
    assert (record["success"], record["status"]) == (True, "done")


def test_the_controls_fail(policy):
    assert not run_episode(policy, "franka", "bowl", 2, "blind_replay")["success"]
    assert not run_episode(policy, "franka", "bowl", 2, "wrong_demo")["success"]


def test_a_preview_grasps_the_object_without_a_robot_model_and_changes_nothing(policy, demo, cell):
    now = bare(cell.observe())
    policy.prompt([Demo([bare(seen) for seen in demo.observations])])
    first = policy.act(now)
    path = policy.preview(now)
    grasp = path.base_from_tcp[np.argmax(path.gripper_width == 0.0), :2, 3]
    assert np.linalg.norm(grasp - cell.prop_pose(0)[:2, 3]) < 0.008
    assert (np.diff(path.times, prepend=0.0) > 0.0).all()
    assert path.gripper_width[-1] > 0.07
    assert np.allclose(policy.act(now).base_from_tcp, first.base_from_tcp)


@pytest.mark.parametrize(
    ("index", "step"), [(0, "step 1 of 2 (grasp"), (1, "step 2 of 2 (release")]
)
def test_a_missing_object_is_refused_by_its_step(policy, context, cell, index, step):
    shove(cell, index, (0.0, 5.0, 0.0))
    policy.prompt(context)
    chunk = policy.act(cell.observe())
    assert (chunk.status, len(chunk.times)) == ("refused", 0)
    assert step in chunk.reason


def test_identical_twins_are_refused(policy, context, cell, monkeypatch):
    item, target = cell.props[:2]
    twins = [item.at((0.45, -0.1), 0.0), target.at((0.58, 0.1), 0.0), item.at((0.45, 0.05), 0.0)]
    monkeypatch.setattr(workcell, "arrange", lambda *_: twins)
    cell.rearrange(0)
    policy.prompt(context)
    assert "equally well" in policy.act(cell.observe()).reason


def test_an_object_that_is_moved_on_the_way_is_followed(policy, context, cell):
    moves = [(0.0, 0.04, 0.0)]

    def meddle(decision):
        if decision.progress > 0.08 and moves:
            shove(cell, 0, moves.pop())

    decision, reasons = run(policy, context, cell, meddle)
    assert decision.status == Status.DONE and cell.succeeded()
    assert any("looking" in reason for reason in reasons)


def test_a_missed_grasp_is_tried_again(policy, context, cell):
    moves = [(0.0, 0.09, 0.0)]

    def meddle(decision):
        if decision.command.gripper_width == 0.0 and moves:
            shove(cell, 0, moves.pop())

    decision, _ = run(policy, context, cell, meddle)
    assert decision.status == Status.DONE and cell.succeeded() and not moves


def test_an_arm_that_does_not_move_fails_the_run(policy, context, cell):
    policy.prompt(context)
    now = cell.observe()
    chunks = [policy.act(replace(now, stamp=0.2 * step)) for step in range(30)]
    assert chunks[-1].status == Status.FAILED and "blocked" in chunks[-1].reason


def test_a_path_out_of_reach_is_refused_before_the_arm_moves(policy, context, cell):
    seen, further = cell.observe(), make_pose((0.5, 0.0, 0.0))
    frame = seen.frames["front"]
    frame = replace(frame, base_from_camera=further @ frame.base_from_camera)
    agent = Agent(policy, cell.kinematics)
    agent.start(context)
    pictured = seen.capsules + np.array([0.5, 0, 0, 0.5, 0, 0, 0])  # the robot, in that frame
    capsules = np.vstack([seen.capsules, pictured])
    decision = agent.step(replace(seen, frames={"front": frame}, capsules=capsules))
    assert decision.status == Status.REFUSED and "the tool cannot go to" in decision.reason


def test_a_full_hand_is_not_opened(policy, context, cell):
    policy.prompt(context)
    chunk = policy.act(replace(cell.observe(), gripper_width=0.03, commanded_gripper_width=0.0))
    assert chunk.status == Status.REFUSED and "holds something" in chunk.reason


def test_mistakes_name_their_cause(policy, demo, cell):
    with pytest.raises(UserError, match="choose from transfer"):
        Policy.load("transferr")
    for observations, cause in [
        (demo.observations[:3], "does not grasp or touch"),
        ([replace(seen, frames={}) for seen in demo.observations], "no camera frames"),
        ([replace(seen, base_from_tcp=None) for seen in demo.observations], "no tool pose"),
    ]:
        with pytest.raises(UserError, match=cause):
            policy.prompt([Demo(observations)])
    with pytest.raises(UserError, match="prompt first"):
        policy.act(cell.observe())


def test_frames_without_depth_or_pose_are_refused(policy, context, cell):
    policy.prompt(context)
    now, frame = cell.observe(), cell.render("front")
    for change, cause in [
        ({"depth": frame.depth * np.nan}, "depth"),
        ({"base_from_camera": None}, "pose"),
    ]:
        chunk = policy.act(replace(now, frames={"front": replace(frame, **change)}))
        assert chunk.status == Status.REFUSED and cause in chunk.reason
