"""A calibration, applied to observations and commands."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import FRONT, Holder, rng, workcell

from icl_robot.agent import Agent
from icl_robot.context.chunk import ActionChunk
from icl_robot.context.system import CameraModel, SystemModel
from icl_robot.evaluation.probe_rig import (
    random_camera,
    run_probe,
)
from icl_robot.geometry.clouds import inside_capsules
from icl_robot.geometry.poses import (
    distance_between,
    make_pose,
    planar_pose,
)
from icl_robot.probe.correction import Correction


def test_the_agent_puts_the_true_fingertips_where_they_are_wanted():
    cell = workcell(spacer=0.08, gain=0.8)
    goal = make_pose((0.45, 0.05, 0.15), np.diag([1.0, -1.0, -1.0]))
    system = SystemModel(
        {"eye": CameraModel(FRONT.mount_from_camera)}, gain=0.8, tool_extension=0.08
    )
    policy = Holder(goal)
    agent = Agent(policy, cell.kinematics, system)
    agent.start([])
    cell.follow(agent.step(cell.observe()).command)
    cell.advance(2.0)
    agent.step(cell.observe())
    tips = cell.data.body("tool").xpos
    np.testing.assert_allclose(tips, goal[:3, 3], atol=0.008)  # uncorrected, 30 mm short
    np.testing.assert_allclose(policy.seen.base_from_tcp[:3, 3], tips, atol=1e-4)
    assert inside_capsules(tips + np.array([(0.0, 0.045, 0.0)]), policy.seen.capsules).all()


def test_commands_lead_by_the_lag():
    now, times = workcell().observe(), np.array([0.1, 0.2, 0.3])
    poses = planar_pose(0.0, np.outer(times, (1, 0, 0))) @ now.base_from_tcp
    led = Correction(SystemModel(lag=0.05)).chunk(ActionChunk(times, poses, 0 * times), now)
    np.testing.assert_allclose(
        distance_between(led.base_from_tcp, now.base_from_tcp), (0.15, 0.25, 0.3)
    )


@pytest.mark.parametrize("delay", [-0.04, 0.06])
def test_a_wrist_camera_is_placed_at_its_exposure(delay):
    camera = replace(random_camera(rng(), on_wrist=True), delay=delay, calibrated=True)
    correction = Correction(
        SystemModel({"eye": CameraModel(camera.mount_from_camera, True, -delay)})
    )
    shown = run_probe(workcell(camera), rng())[1].observations
    for raw, corrected in [(raw, correction.observation(raw)) for raw in shown][4:7]:
        true, naive = (
            raw.frames["eye"].base_from_camera,
            raw.base_from_tcp @ camera.mount_from_camera,
        )
        assert distance_between(corrected.frames["eye"].base_from_camera, true) < 0.001
        assert delay < 0 or distance_between(naive, true) > 0.003
