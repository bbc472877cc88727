import numpy as np
import pytest

from icl_robot.motion.vitals import TIMEOUT, Reading, Vitals

TICK = 0.02


class Watch:
    """An arm that moves at 0.2 rad/s, with an owner and a camera that are alive."""

    def __init__(self, force=0.0):
        self.vitals = Vitals(TIMEOUT, 50.0, 100.0, 0.0)
        self.now, self.wall, self.force = 100.0, 0.0, force
        self.step()
        self.vitals.begin("owner")

    def step(self, alive=("owner", "camera"), state=True, repeat=False, jump=0.0, stall=0.0):
        self.now, self.wall = self.now + TICK + jump + stall, self.wall + TICK + stall
        fault, setpoint = self.vitals.tick(self.now, self.wall), np.array([0.2 * self.wall])
        for name in alive:
            self.vitals.hear(name)
        if state:
            joints = self.vitals.state.joints if repeat else setpoint
            self.vitals.note(Reading(self.now, joints, np.array([0.2]), 0.0, self.force))
        return fault or self.vitals.fault(setpoint)


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ({"alive": ["owner"]}, "the camera fell silent"),
        ({"alive": ["camera"]}, "the owner fell silent"),
        ({"state": False}, "newest state is stamped"),
        ({"repeat": True}, "repeat to the last digit"),
        ({"jump": 0.3}, "jumped by 0.3"),
        ({"jump": -2.0}, "jumped by -2.0"),
        ({"stall": 0.5}, "held up"),
    ],
)
def test_a_fault_is_named_within_the_timeout(trouble, cause):
    watch = Watch()
    assert not any(watch.step() for _ in range(50))
    assert cause in next(filter(None, (watch.step(**trouble) for _ in range(8))))


def test_a_brief_gap_is_no_fault_and_a_jump_does_not_move_the_guards_own_time():
    watch = Watch()
    assert not any(watch.step(alive=[], state=False) for _ in range(5))
    watch.step(jump=30.0)
    assert watch.vitals.time == pytest.approx(watch.wall)
    assert not watch.step()


def test_a_pulse_that_ended_long_before_the_claim_is_not_missed():
    watch = Watch()
    for _ in range(60):
        watch.step(alive=["owner"])
    watch.vitals.begin("owner")
    assert not watch.step(alive=["owner"])


def test_an_arm_that_is_pressing_may_back_off_but_not_press_harder():
    watch = Watch(force=70.0)
    assert not watch.step()
    watch.force = 80.0
    assert "80 N" in watch.step()
