import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icl_robot import CameraFrame, Context, Demo, Observation, UserError
from icl_robot.context.anchor import Anchor
from icl_robot.context.lesson import Lesson, Step

FRAME = {
    "rgb": np.zeros((4, 6, 3), np.uint8),
    "depth": np.ones((4, 6), np.float32),
    "intrinsics": np.array([[5.0, 0, 3], [0, 5, 2], [0, 0, 1]]),
}


def still(*stamps):
    return [Observation(stamp, {}, np.eye(4), 0.08) for stamp in stamps]


def a_lesson():
    rng = np.random.default_rng(0)
    shapes = [(9, 3), (9, 3), (9, 4), (9, 8), (9,), (0, 3), (0, 4), (3,)]
    anchor = Anchor(*(rng.random(shape) for shape in shapes))
    steps = (
        Step("grasp", 1, 1, 1, 0.0, 0.03, anchor, 0),
        Step("release", 2, 2, 2, 0.08, held_centre=np.ones(3)),
    )
    return Lesson(np.arange(4.0), np.tile(np.eye(4), (4, 1, 1)), 0.08, steps)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rgb": np.zeros((4, 6, 3))}, "uint8"),
        ({"depth": np.ones((4, 6), np.uint16)}, "millimetres"),
        ({"depth": np.ones((2, 3))}, "aligned"),
        ({"intrinsics": FRAME["intrinsics"].T}, "intrinsics"),
        ({"base_from_camera": 2 * np.eye(4)}, "rigid"),
        ({"base_from_camera": np.full((4, 4), np.nan)}, "NaN"),
    ],
)
def test_a_bad_frame_names_its_fault(change, cause):
    with pytest.raises(UserError, match=cause):
        CameraFrame(**FRAME | change)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Observation(0.0, {}, np.eye(4), 80.0), "metres"),
        (lambda: Observation(0.0, [CameraFrame(**FRAME)]), "camera names"),
        (lambda: Demo(still(0.0)), "2 to"),
        (lambda: Demo(still(0.0, 2.0, 1.0)), "backwards at observation 2"),
        (lambda: Context([]), "1 to"),
        (lambda: Context(still(0.0, 1.0)), "list of demos"),
        (lambda: Context([Demo(still(0.0, 1.0))], trust=[0.0]), "trust"),
    ],
)
def test_bad_values_name_their_fault(make, cause):
    with pytest.raises(UserError, match=cause):
        make()


def test_a_lesson_survives_its_bytes():
    lesson = a_lesson()
    again = Lesson.from_bytes(lesson.to_bytes())
    assert again.to_bytes() == lesson.to_bytes()
    assert np.array_equal(again.steps[0].anchor.descriptors, lesson.steps[0].anchor.descriptors)
    assert again.describe(1) == "step 2 of 2 (release, 2.0 s into the demo)"


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, len(a_lesson().to_bytes()) - 1))
def test_a_cut_lesson_is_refused(length):
    with pytest.raises(UserError, match="features"):
        Lesson.from_bytes(a_lesson().to_bytes()[:length])


def test_the_api_needs_no_ros_and_no_robot_model():
    script = (
        "import sys; from icl_robot import Policy; import icl_robot.policy.transfer; "
        "print({'rclpy', 'pinocchio', 'mujoco'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
