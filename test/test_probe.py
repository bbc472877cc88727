"""Calibration from simulated probes, its refusals, and its use while running."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from icl_robot.agent import Agent
from icl_robot.context.chunk import ActionChunk, Status
from icl_robot.context.system import CameraModel, SystemModel
from icl_robot.context.triplet import Triplet
from icl_robot.errors import UserError
from icl_robot.evaluation import probe as suite
from icl_robot.evaluation.probe_rig import (
    PROBE_CENTRE,
    displaced,
    error_at_centre,
    random_camera,
    run_probe,
)
from icl_robot.geometry.clouds import inside_capsules
from icl_robot.geometry.poses import (
    angle_between,
    distance_between,
    look_at,
    make_pose,
    planar_pose,
)
from icl_robot.memory.calibrations import Calibrations, Move, probe_metadata
from icl_robot.memory.store import Store
from icl_robot.motion.shield import Limits, Shield
from icl_robot.motion.trajectory import JointCommand
from icl_robot.probe.calibration import calibrate
from icl_robot.probe.correction import Correction
from icl_robot.probe.footage import ProbeRefused
from icl_robot.probe.given import check_calibration
from icl_robot.probe.plan import plan_probe
from icl_robot.probe.stillness import Stillness
from icl_robot.probe.watch import BumpWatch
from icl_robot.sim.cameras import FRONT_CAMERA, WRIST_CAMERA, Camera
from icl_robot.sim.flaws import Flaws
from icl_robot.sim.workcell import Workcell

FRONT = replace(FRONT_CAMERA, delay=0.05, depth_scale=1.015, calibrated=False)


def rng(seed=0):
    return np.random.default_rng(seed)


def workcell(camera=FRONT, robot="franka", **flaws):
    return Workcell(robot, "bowl", 0, {"eye": camera}, Flaws(**flaws))


@pytest.fixture(scope="module")
def probed():
    cell = workcell(lag=0.08, gain=0.9)
    triplets = run_probe(cell, rng())
    return cell, triplets, calibrate(triplets)


def with_frames(triplets, change):
    """``change(frame, stamp)`` gives each new frame."""

    @cache
    def changed(seen):
        return replace(seen, frames={"eye": change(seen.frames["eye"], seen.stamp)})

    return [
        Triplet(changed(t.start), t.action, changed(t.end), [*map(changed, t.between)])
        for t in triplets
    ]


def with_person(frame, left, width):
    """A striped figure 35 cm from the camera."""
    rgb, depth, columns = frame.rgb.copy(), frame.depth.copy(), np.arange(frame.depth.shape[1])
    covered = (columns >= left) & (columns < left + width)
    stripes = (columns[covered] - left) // 25 + np.arange(len(depth))[:, None] // 40
    rgb[:, covered], depth[:, covered] = (60 + 120 * (stripes % 2))[..., None], 0.35
    return replace(frame, rgb=rgb, depth=depth)


@pytest.mark.parametrize("robot", ["franka", "ur5e"])
def test_the_plan_keeps_to_its_box_and_passes_the_shield_unslowed(robot):
    cell = workcell(robot=robot)
    shield, start = Shield(cell.kinematics, Limits()), cell.kinematics.base_from_tcp(cell.joints)
    for seed in range(5):
        plan = plan_probe(cell.kinematics, cell.joints, 0.08, rng(seed), PROBE_CENTRE)
        assert len(plan.moves) == 10 and len(plan.moves) * plan.period <= 10.0
        joints = cell.joints
        for move in plan.moves:
            places = move.base_from_tcp[:, :3, 3]
            assert (places >= plan.low - 1e-9).all() and (places <= plan.high + 1e-9).all()
            assert angle_between(move.base_from_tcp, start).max() < 0.71
            command = shield.admit(JointCommand.from_chunk(move, cell.kinematics, joints), joints)
            assert command.times[-1] == pytest.approx(move.times[-1], abs=0.03)
            joints = command.positions[-1]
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


class Holder:
    """Asks for one pose, and keeps what it was shown."""

    def __init__(self, goal):
        self.goal = goal

    def prompt(self, context):
        self.seen = None

    def act(self, observation):
        self.seen = observation
        return ActionChunk(np.array([1.5]), self.goal[None], np.array([0.08]))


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


def test_a_stored_probe_calibrates_and_a_refused_one_changes_nothing(probed, tmp_path):
    def stored(triplets):
        seen = dict.fromkeys(one for triplet in triplets for one in triplet.observations)
        moves = [  # as a second camera would stamp them
            Move(
                t.start.stamp + 0.03,
                t.end.stamp + 0.03,
                replace(t.action, times=t.action.times - 0.03),
            )
            for t in triplets
        ]
        return store.add("", seen, "probe", probe_metadata(moves)).id

    store, box = Store(tmp_path), [0.0] * 6
    assert not Calibrations(store).current().cameras
    good = stored(probed[1])
    Calibrations(store).calibrate(good, box)
    with pytest.raises(ProbeRefused, match="not 2"):
        Calibrations(store).calibrate(stored(probed[1][:2]), box)
    system = Calibrations(Store(tmp_path)).current()
    assert error_at_centre(probed[0], "eye", system.cameras["eye"]) < 0.002
    assert system.lag == pytest.approx(probed[2].lag)
    assert [episode.id for episode in store.episodes(kind="probe")] == [good]


def test_a_users_new_calibration_replaces_what_a_bump_made_of_the_old(tmp_path):
    old, new, mended = (CameraModel(make_pose((x, 0.0, 0.5))) for x in (1.0, 1.1, 1.02))
    system, kept = SystemModel().with_given({"a": old, "b": old}), Calibrations(Store(tmp_path))
    bumped = replace(system.cameras["a"], mount_from_camera=mended.mount_from_camera, stale=True)
    kept.keep(system.with_camera("a", bumped))

    def places(**given):
        cameras = kept.current().with_given(given).cameras
        return [cameras[name].mount_from_camera[0, 3] for name in "ab"]

    assert places(a=old, b=new) == [1.02, 1.1]
    assert places(a=new, b=old) == [1.1, 1.0]


def test_the_suite_reports_its_figures():
    report = suite.evaluate("ur5e", episodes=1, seed=1, workers=1, scenarios=["accuracy", "bumps"])
    summary = report["summary"]
    assert summary["p95_mm"] <= 5.0 and summary["bad_accepted"] == summary["refusals"] == 0
    assert (summary["bump_noticed"], summary["false_alarms"], summary["undisturbed_runs"]) == (
        1,
        0,
        2,
    )


def test_the_summary_counts_refusals_and_pairs_seeds():
    probe = {"scenario": "accuracy", "motion_seconds": 10.0, "compute_seconds": 1.0}
    records = [
        probe | {"error_mm": 1.0},
        probe | {"error_mm": 11.0},
        *[probe | {"refusal": ""}] * 2,
    ]
    records += [
        {"scenario": "changes", "seed": seed, "condition": condition, "success": seed < wins}
        for condition, wins in (("unshifted", 20), ("after_shift", 10))
        for seed in range(20)
    ]
    summary = suite.summarise(records)
    assert (summary["bad_accepted"], summary["refusals"], summary["median_mm"]) == (1, 0.5, 6.0)
    assert (summary["success_unshifted"], summary["success_after_shift"]) == (1.0, 0.5)
    low, high = summary["success_after_shift_difference_interval"]
    assert low < -0.5 < high < 0.0
