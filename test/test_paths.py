"""The parts of the policy that need no camera."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from icl_robot.context.anchor import Anchor
from icl_robot.context.lesson import Lesson, Step
from icl_robot.geometry.poses import distance_between, make_pose, planar_pose, yaw_of
from icl_robot.perception.search import Match
from icl_robot.policy.gripper import find_swings
from icl_robot.policy.leg import ACCELERATION, MAX_SPEED, PERIOD, Leg, separation
from icl_robot.policy.placing import place
from icl_robot.policy.route import Route
from icl_robot.policy.touches import find_touches

quick = settings(max_examples=25, derandomize=True, deadline=None)
generators = st.integers(0, 2**32).map(np.random.default_rng)
DOWN = np.diag([1.0, -1.0, -1.0])
NO_CLOUD = np.empty((0, 3))


def through(*corners):
    """Twenty samples on each side of a path."""
    sides = [np.linspace(a, b, 20, endpoint=False) for a, b in pairwise(corners)]
    return np.vstack([*sides, corners[-1]])


def pick_and_place():
    pick, drop, up = np.array([0.4, -0.1, 0.03]), np.array([0.5, 0.1, 0.05]), (0, 0, 0.12)
    path = through((0.4, 0, 0.3), pick + up, pick, pick + up, drop + up, drop, drop + up)
    anchor = Anchor(*[pick[None]] * 4, np.ones(1), NO_CLOUD, NO_CLOUD, pick)
    steps = (
        Step("grasp", 40, 40, 40, 0.0, 0.03, anchor, 0),
        Step("release", 100, 100, 100, 0.08, 0.0, anchor, 1),
    )
    return Lesson(0.05 * np.arange(len(path)), make_pose(path, DOWN), 0.08, steps)


@quick
@given(generators, st.sampled_from([5, 10, 30, 100]))
def test_swings_are_found_at_any_rate_despite_noise(rng, rate):
    times = np.arange(0.0, 8.0, 1.0 / rate)
    widths = np.interp(times, (1, 2, 5, 5.5), (0.08, 0.03, 0.03, 0.08))
    widths += rng.uniform(-0.0003, 0.0003, len(times))
    close, reopen = find_swings(times, widths, np.zeros((len(times), 3)))
    assert (close.closes, reopen.closes) == (True, False)
    assert abs(close.width - 0.03) < 0.002
    assert abs(times[close.end] - 2.0) <= 0.2
    assert abs(times[reopen.start] - 5.0) <= 0.2


def test_a_stuttering_close_counts_once_but_a_preshape_is_apart():
    times = np.arange(0.0, 6.0, 0.1)
    widths = np.interp(times, (1, 1.5, 3, 3.5), (0.08, 0.05, 0.05, 0.02))
    assert len(find_swings(times, widths, np.zeros((60, 3)))) == 1
    assert len(find_swings(times, widths, np.outer(times, (0.05, 0, 0)))) == 2


def test_a_push_lasts_until_the_fingers_rise():
    path = through((0, 0, 0.1), (0, 0, 0.02), (0.2, 0, 0.02), (0.2, 0, 0.12))
    (touch,) = find_touches(path, (np.abs(path[:, 0] - 0.05) < 0.025) & (path[:, 2] < 0.04))
    assert path[touch.first, 0] < 0.04
    assert np.allclose(path[touch.deepest], (0.2, 0, 0.02))


@quick
@given(generators)
def test_a_leg_keeps_its_limits_and_its_chunks_join_the_tool(rng):
    poses = make_pose(through(*rng.uniform(-0.3, 0.3, (3, 3))), DOWN)
    leg = Leg.timed(poses, np.full(len(poses), 5.0), np.arange(len(poses)), 0.0, None)
    speeds = distance_between(leg.base_from_tcp[1:], leg.base_from_tcp[:-1]) / np.diff(leg.times)
    assert speeds.max() <= MAX_SPEED * 1.001
    assert speeds[0] <= ACCELERATION * leg.times[1]
    assert np.allclose(leg.end, poses[-1])

    time = rng.uniform(0.0, leg.times[-1])
    tool = planar_pose(0.0, rng.normal(0.0, 0.01, 3)) @ leg.at(np.array([time]))[0]
    chunk = np.concatenate([tool[None], leg.ahead(time, tool)])
    strides = separation(chunk[1:], chunk[:-1])
    assert strides.max() < PERIOD * MAX_SPEED + 0.012
    assert strides[-1] < 0.2 * PERIOD * MAX_SPEED


@quick
@given(generators)
def test_a_route_is_unbroken_and_meets_each_moved_step(rng):
    lesson = pick_and_place()
    motions = [planar_pose(rng.uniform(-np.pi, np.pi), (*rng.normal(0, 0.1, 2), 0)) for _ in "ab"]
    placements = place(lesson, {n: [Match(m, 1.0)] for n, m in enumerate(motions)}, {}, NO_CLOUD)
    route, start = Route(lesson, placements, NO_CLOUD), make_pose((0.3, 0.2, 0.4), DOWN)
    legs = route.joining(start, None, 0) + route.between(0, 1) + route.between(1, 2)
    path = np.concatenate([start[None], *(leg.base_from_tcp for leg in legs)])
    assert separation(path[1:], path[:-1]).max() < 0.004
    for leg, step, motion in zip(legs, lesson.steps, motions, strict=False):
        wanted = motion @ lesson.base_from_tcp[step.index]
        assert np.allclose(leg.end @ planar_pose(-placements[0].roll), wanted)
    assert np.abs(np.unwrap(yaw_of(path @ np.linalg.inv(start)))).max() < np.pi


def test_a_symmetric_thing_gets_the_smallest_turn():
    ways = [Match(planar_pose(2.8), 0.9), Match(planar_pose(-0.3), 0.88), Match(np.eye(4), 0.5)]
    assert np.isclose(place(pick_and_place(), {0: ways, 1: ways}, {}, NO_CLOUD)[1].yaw, -0.3)


def test_the_way_between_steps_rises_over_a_tall_thing():
    lesson = pick_and_place()
    tower = np.array([(0.45, 0.0, z) for z in np.arange(0.0, 0.22, 0.002)])
    unmoved = [Match(np.eye(4), 1.0)]
    moved = [Match(planar_pose(0.0, (0.0, 0.02, 0.0)), 1.0)]
    for target in (unmoved, moved):
        placements = place(lesson, {0: unmoved, 1: target}, {}, tower)
        path = Route(lesson, placements, tower).between(0, 1)[0].base_from_tcp[:, :3, 3]
        assert path[np.linalg.norm(path[:, :2] - tower[0, :2], axis=1) < 0.04, 2].min() > 0.24


def slab(low, high):
    return (
        np.mgrid[tuple(slice(a, b, 0.005) for a, b in zip(low, high, strict=True))].reshape(3, -1).T
    )


def way_past(cloud, lesson=None):
    lesson, moved = lesson or pick_and_place(), planar_pose(0.0, (0.0, 0.2, 0.0))
    placements = place(lesson, {0: [Match(np.eye(4), 1.0)], 1: [Match(moved, 1.0)]}, {}, NO_CLOUD)
    return Route(lesson, placements, cloud).between(0, 1)[0]


def test_a_wide_load_clears_what_the_hand_alone_would_miss():
    lesson, post = pick_and_place(), slab((0.58, 0.09, 0.0), (0.6, 0.11, 0.2))
    plank = slab((0.25, -0.11, 0.0), (0.55, -0.09, 0.02))
    anchor = replace(lesson.steps[0].anchor, points=plank, weights=np.ones(len(plank)))
    laden = replace(lesson, steps=(replace(lesson.steps[0], anchor=anchor), lesson.steps[1]))
    assert way_past(post).base_from_tcp[:, 2, 3].max() < 0.18
    path = way_past(post, laden).base_from_tcp[:, :3, 3]
    assert path[np.abs(path[:, 1] - 0.1) < 0.02, 2].min() > 0.2 + 0.03


def test_what_cannot_be_passed_is_named_but_stray_points_are_not():
    wall = slab((0.3, 0.09, 0.0), (0.6, 0.1, 0.7))
    assert abs(way_past(wall).obstacle[1] - 0.09) < 0.01
    strays = np.random.default_rng(0).uniform((0.3, -0.1, 0.0), (0.6, 0.3, 0.5), (300, 3))
    assert way_past(strays).obstacle is None
    beside_the_goal = slab((0.49, 0.39, 0.0), (0.51, 0.41, 0.14))
    assert way_past(beside_the_goal).obstacle[1] > 0.38
