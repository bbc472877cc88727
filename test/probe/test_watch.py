"""Noticing that a camera has moved."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import FRONT, Holder, rng, with_person, workcell

from icl_robot.agent import Agent
from icl_robot.context.chunk import Status
from icl_robot.context.system import CameraModel, SystemModel
from icl_robot.evaluation.probe_rig import (
    displaced,
    error_at_centre,
)
from icl_robot.geometry.poses import (
    look_at,
    planar_pose,
)
from icl_robot.probe.correction import Correction
from icl_robot.probe.stillness import Stillness
from icl_robot.probe.watch import BumpWatch
from icl_robot.sim.cameras import WRIST_CAMERA, Camera


def watch_until_alarm(cell, system, seconds, change=lambda frame, stamp: frame):
    correction, watch = Correction(system), BumpWatch(system)
    for _ in range(round(seconds / 0.2) + 1):
        seen = cell.observe()
        seen = replace(seen, frames={"eye": change(seen.frames["eye"], seen.stamp)})
        if bump := watch.check(correction.observation(seen)):
            return bump
        cell.advance(0.2)
    return None


@pytest.mark.parametrize(("distance", "degrees"), [(0.02, 0.0), (0.0, 2.0)])
def test_a_bump_between_runs_is_noticed_and_mended(probed, distance, degrees):
    cell = workcell()
    cell.rearrange(3)
    cell.move_camera(
        "eye", displaced(FRONT.mount_from_camera, distance, np.radians(degrees), rng())
    )
    recovered = watch_until_alarm(cell, SystemModel.from_bytes(probed[2].to_bytes()), 1.0).recovered
    assert error_at_centre(cell, "eye", recovered.cameras["eye"]) < 0.003
    assert watch_until_alarm(cell, recovered, 1.0) is None


def test_a_large_move_stops_the_agent_and_needs_a_probe(probed):
    cell = workcell()
    cell.move_camera("eye", look_at((0.9, -0.15, 0.7), (0.47, 0.0, 0.05)))
    agent = Agent(Holder(cell.observe().base_from_tcp), cell.kinematics, probed[2])
    agent.start([])
    while (decision := agent.step(cell.observe())).status == Status.RUNNING and cell.time < 1.0:
        assert decision.command is None  # nothing moves on a calibration that is in doubt
        cell.advance(0.2)
    assert decision.status == Status.FAILED and "camera eye" in decision.reason
    assert agent.bump.recovered is None


def test_a_tripod_that_slides_between_runs_is_noticed(probed):
    cell = workcell()
    cell.move_camera("eye", planar_pose(0.1, (-0.05, -0.2, 0.0)) @ FRONT.mount_from_camera)
    assert watch_until_alarm(cell, probed[2], 1.0) is not None


def test_new_objects_new_light_and_a_passer_by_raise_no_alarm(probed):
    def passing(frame, stamp):
        return with_person(frame, int(400 * stamp) - 400, 300)

    cell = workcell()
    cell.rearrange(4)
    assert watch_until_alarm(cell, probed[2], 3.0, passing) is None


def test_a_marked_camera_stays_in_doubt_until_the_scene_confirms_it(probed):
    cell = workcell()
    blocked = watch_until_alarm(cell, probed[2], 1.0, lambda frame, _: with_person(frame, 0, 640))
    assert blocked.recovered is None
    again = watch_until_alarm(cell, SystemModel.from_bytes(blocked.marked.to_bytes()), 1.0)
    assert error_at_centre(cell, "eye", again.recovered.cameras["eye"]) < 0.002
    assert watch_until_alarm(cell, again.recovered, 1.0) is None


@pytest.mark.parametrize(("error", "alarm"), [(0.0, False), (0.08, True)])
def test_a_given_calibration_must_find_the_hand(error, alarm):
    true = look_at((0.8, 0.1, 1.1), (0.36, 0.0, 0.35))
    given = SystemModel({"eye": CameraModel(planar_pose(0.0, (0.0, error, 0.0)) @ true)})
    cell = workcell(Camera(true, calibrated=False))
    bump = watch_until_alarm(cell, given, 1.0)
    assert (bump is not None) == alarm
    if alarm:
        assert "does not see the hand" in bump.reason and bump.recovered is None
        assert watch_until_alarm(cell, bump.marked, 1.0).recovered is None


def test_a_wrist_camera_without_depth_is_watched_while_the_arm_rests():
    cell, stillness = workcell(WRIST_CAMERA), Stillness()

    def look(confirmed=False):
        cell.advance(0.1)
        frame = cell.render("eye")
        believed = cell.observe().base_from_tcp @ WRIST_CAMERA.mount_from_camera
        stillness.add(replace(frame, depth=0 * frame.depth, base_from_camera=believed), confirmed)
        return stillness.has_jumped

    assert not look(confirmed=True) and not look()
    cell.move_camera("eye", displaced(WRIST_CAMERA.mount_from_camera, 0.0, 0.035, rng()))
    assert look() and look()
    cell.move_camera("eye", WRIST_CAMERA.mount_from_camera)
    assert not look()
