import numpy as np
import pytest

from icl_robot.errors import UserError
from icl_robot.geometry.poses import transform_points
from icl_robot.sim.layouts import AREA, TASKS, overlap
from icl_robot.sim.teacher import PERIOD, Teacher, record_demo
from icl_robot.sim.workcell import Workcell

ROBOTS = ["franka", "ur5e"]


@pytest.mark.parametrize("robot", ROBOTS)
@pytest.mark.parametrize("task", TASKS)
def test_doing_nothing_fails_and_the_teacher_succeeds(robot, task):
    cell = Workcell(robot, task, seed=1)
    cell.advance(2.0)
    assert not cell.succeeded()
    record_demo(cell, seed=0)
    assert cell.succeeded()
    cell.rearrange(1)
    assert not cell.succeeded()


@pytest.mark.parametrize("robot", ROBOTS)
def test_only_friction_holds_a_grasp(robot):
    cell = Workcell(robot, "bowl", seed=2)
    teacher = Teacher(cell, seed=0)
    while cell.prop_pose(0)[2, 3] < 0.09:
        cell.follow(teacher.step())
        cell.advance(PERIOD)
    cell.advance(1.0)
    height = cell.prop_pose(0)[2, 3]
    cell.advance(2.0)
    assert cell.prop_pose(0)[2, 3] == pytest.approx(height, abs=0.001)
    assert cell.model.neq == 1  # the one that couples the fingers
    cell.model.geom_friction[:] = 1e-4
    cell.advance(1.0)
    assert cell.prop_pose(0)[2, 3] < height - 0.03


@pytest.mark.parametrize("robot", ROBOTS)
def test_the_urdf_and_the_physics_agree(robot):
    cell = Workcell(robot, "stack", seed=0)
    record_demo(cell, seed=0)
    position = cell.observe().base_from_tcp[:3, 3]
    np.testing.assert_allclose(position, cell.data.body("tool").xpos, atol=1e-4)


@pytest.mark.parametrize("task", TASKS)
def test_layouts_spread_over_the_area_without_overlap(task):
    cell, places = Workcell("franka", task, seed=0), []
    for seed in range(12):
        cell.rearrange(seed)
        outlines = [prop.outline() for prop in cell.props]
        assert not any(overlap(a, b) for i, a in enumerate(outlines) for b in outlines[:i])
        assert 2 <= len(cell.props) - (2 if task in ("bowl", "stack") else 1) <= 4
        places.append((cell.props[0].x, cell.props[0].y))
    assert (np.ptp(places, axis=0) > 0.5 * (AREA[1] - AREA[0])).all()


def test_depth_is_noisy_holed_and_unbiased():
    frame = Workcell("franka", "bowl", seed=0).render("front")
    rows, columns = np.nonzero(frame.depth)
    assert 0.005 < 1 - len(rows) / frame.depth.size < 0.2
    depth = frame.depth[rows, columns]
    np.testing.assert_allclose(depth * 1000, np.rint(depth * 1000), atol=1e-3)
    rays = np.column_stack([columns, rows, np.ones(len(rows))]) @ np.linalg.inv(frame.intrinsics).T
    heights = transform_points(frame.base_from_camera, rays * depth[:, None])[:, 2]
    table = heights[np.abs(heights) < 0.01]
    assert abs(np.median(table)) < 0.0005 < table.std()


def test_a_frame_is_the_same_whenever_it_is_read():
    first, second = Workcell("ur5e", "button", seed=3), Workcell("ur5e", "button", seed=3)
    late = second.observe()
    second.rearrange(5)
    np.testing.assert_array_equal(first.render("front").rgb, late.frames["front"].rgb)


def test_errors_list_the_choices():
    with pytest.raises(UserError, match="franka, ur5e"):
        Workcell("kuka", "bowl", 0)
    with pytest.raises(UserError, match="bowl, stack"):
        Workcell("franka", "juggle", 0)
