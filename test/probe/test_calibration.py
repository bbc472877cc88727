"""Calibration from simulated probes, and its refusals."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scenes import FRONT, rng, with_person, workcell

from icl_robot.context.system import CameraModel
from icl_robot.context.triplet import Triplet
from icl_robot.errors import UserError
from icl_robot.evaluation.probe_rig import (
    PROBE_CENTRE,
    displaced,
    error_at_centre,
    random_camera,
    run_probe,
)
from icl_robot.geometry.poses import (
    angle_between,
    look_at,
    make_pose,
    planar_pose,
)
from icl_robot.motion.limits import Limits
from icl_robot.motion.shield import Shield
from icl_robot.motion.trajectory import JointCommand
from icl_robot.probe.calibration import calibrate
from icl_robot.probe.footage import ProbeRefused
from icl_robot.probe.given import check_calibration
from icl_robot.probe.plan import plan_probe
from icl_robot.sim.cameras import FRONT_CAMERA, Camera
from icl_robot.sim.workcell import Workcell


def with_frames(triplets, change):
    """``change(frame, stamp)`` gives each new frame."""

    @cache
    def changed(seen):
        return replace(seen, frames={"eye": change(seen.frames["eye"], seen.stamp)})

    return [
        Triplet(changed(t.start), t.action, changed(t.end), [*map(changed, t.between)])
        for t in triplets
    ]


@pytest.mark.parametrize("robot", ["franka", "ur5e"])
def test_the_plan_keeps_to_its_box_and_passes_the_shield(robot):
    cell = workcell(robot=robot)
    shield = Shield(cell.kinematics, Limits((-1, -1, 0), (1, 1, 1)), cell.joints, 0.08)
    start = cell.kinematics.base_from_tcp(cell.joints)
    for seed in range(5):
        plan = plan_probe(cell.kinematics, cell.joints, 0.08, rng(seed), PROBE_CENTRE)
        assert len(plan.moves) == 10 and len(plan.moves) * plan.period <= 10.0
        joints = cell.joints
        for move in plan.moves:
            places = move.base_from_tcp[:, :3, 3]
            assert (places >= plan.low - 1e-9).all() and (places <= plan.high + 1e-9).all()
            assert angle_between(move.base_from_tcp, start).max() < 0.71
            joints = shield.admit(
                JointCommand.from_chunk(move, cell.kinematics, joints), joints
            ).end
        np.testing.assert_allclose(cell.kinematics.base_from_tcp(joints), start, atol=1e-3)


def test_an_unsafe_plan_is_refused():
    cell = workcell()
    for settings, cause in (
        ({"centre": (0.9, 0, 0.2)}, "within"),
        ({"half_size": (0.3, 0.1, 0.1)}, "half sizes"),
        ({"speed": 2.0}, "speed"),
    ):
        with pytest.raises(UserError, match=cause):
            plan_probe(cell.kinematics, cell.joints, 0.08, rng(), **settings)


def test_a_fixed_camera_and_a_sluggish_arm(probed):
    cell, triplets, system = probed
    camera = system.cameras["eye"]
    assert triplets[0].start.frames["eye"].base_from_camera is None
    assert not camera.on_wrist and error_at_centre(cell, "eye", camera) < 0.002
    assert camera.time_offset == pytest.approx(-0.05, abs=0.003)
    assert camera.depth_scale == pytest.approx(1 / 1.015, abs=0.003)
    assert 0.0 < camera.held_out_error < 0.001
    assert (system.lag, system.gain) == pytest.approx((0.08, 0.9), abs=0.015)
    assert system.tool_length_change is None and "unknown" in system.describe()


def test_a_wrist_camera_with_a_real_sensors_biases():
    cell = workcell(random_camera(rng(1), True, biased=True), "ur5e", kinematic_error=0.002)
    camera = calibrate(run_probe(cell, rng())).cameras["eye"]
    assert camera.on_wrist and error_at_centre(cell, "eye", camera) < 0.005
    assert camera.time_offset == pytest.approx(-cell.cameras["eye"].delay, abs=0.003)


def test_a_spacer_is_measured_from_another_view(probed):
    side = Camera(look_at((0.7, 0.7, 0.55), (0.47, 0.0, 0.12)), calibrated=False)
    system = calibrate(run_probe(workcell(side, spacer=0.08), rng(1)), probed[2])
    assert system.tool_length_change == pytest.approx(0.08, abs=0.004)
    assert system.tool_extension == system.tool_length_change


def test_a_cabinet_under_the_hand_is_not_taken_for_a_finger():
    draws = np.random.default_rng([1011, 6])
    camera = replace(FRONT_CAMERA, delay=draws.uniform(-0.06, 0.06))
    cell = Workcell("franka", "drawer", 1011, {"eye": camera})
    assert calibrate(run_probe(cell, draws)).fingertip == pytest.approx(0.01, abs=0.004)


def test_the_tool_length_is_unknown_where_the_fingers_are_not_seen(probed):
    backwards = Camera(look_at((0.07, 0.0, -0.1), (0.3, 0.0, 0.1)), True, calibrated=False)
    before = replace(probed[2], tool_extension=0.03)
    system = calibrate(run_probe(workcell(backwards), rng()), before)
    assert (system.tool_length_change, system.tool_extension) == (None, 0.03)


def test_a_hand_out_of_view_is_refused():
    elbow = Camera(look_at((0.1, 0.75, 0.6), (-0.1, 0.0, 0.6)), calibrated=False)
    with pytest.raises(ProbeRefused, match="eye: the hand is out of view"):
        calibrate(run_probe(workcell(elbow), rng()))


def test_degenerate_motion_is_refused(probed):
    cell = workcell()
    plan = plan_probe(cell.kinematics, cell.joints, 0.08, rng(), PROBE_CENTRE)
    level = cell.observe().base_from_tcp[:3, :3]
    moves = [
        replace(m, base_from_tcp=make_pose(m.base_from_tcp[:, :3, 3], level)) for m in plan.moves
    ]
    with pytest.raises(ProbeRefused, match="degenerate"):
        calibrate(run_probe(cell, rng(), replace(plan, moves=tuple(moves))))
    with pytest.raises(ProbeRefused, match="moves"):
        calibrate(probed[1][:3])


def test_a_camera_without_depth_is_told_so(probed):
    flat = with_frames(probed[1], lambda frame, _: replace(frame, depth=0 * frame.depth))
    with pytest.raises(ProbeRefused, match="depth is needed"):
        calibrate(flat)


def test_a_person_is_seen_past_or_named(probed):
    cell, triplets, _ = probed
    passing = with_frames(triplets, lambda frame, t: with_person(frame, int(400 * (t - 4)), 300))
    assert error_at_centre(cell, "eye", calibrate(passing).cameras["eye"]) < 0.003
    lingering = with_frames(
        triplets, lambda frame, t: with_person(frame, int(100 + 9 * t), 400 * (1.5 < t < 8))
    )
    with pytest.raises(ProbeRefused, match="person"):
        calibrate(lingering)


def test_a_camera_knocked_during_the_probe_is_refused():
    cell = workcell()
    plan = plan_probe(cell.kinematics, cell.joints, 0.08, rng(), PROBE_CENTRE)
    triplets = run_probe(cell, rng(), replace(plan, moves=plan.moves[:8]))
    cell.move_camera("eye", displaced(FRONT.mount_from_camera, 0.012, 0.0, rng()))
    triplets += run_probe(cell, rng(), replace(plan, moves=plan.moves[8:]))
    with pytest.raises(ProbeRefused, match="disagree"):
        calibrate(triplets)


def test_a_given_calibration_is_checked(probed):
    true = FRONT.mount_from_camera
    for given, agrees in (
        (CameraModel(true), True),
        (CameraModel(planar_pose(0.0, (0.0, 0.02, 0.0)) @ true), False),
        (CameraModel(true, on_wrist=True), False),
    ):
        verdict = check_calibration("eye", given, probed[2], probed[1][0].start.base_from_tcp)
        assert verdict.agrees == agrees, verdict.message
