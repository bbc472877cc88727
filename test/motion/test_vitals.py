import numpy as np
import pytest

from icl_robot.motion.vitals import FORCE_SENSOR, TIMEOUT, Reading, Vitals

TICK = 0.02


class Watch:
    """An arm that moves at 0.2 rad/s, with an owner and a camera that are alive."""

    def __init__(self, force=0.0):
        self.vitals = Vitals(TIMEOUT, 50.0, 100.0, 0.0)
        self.now, self.wall, self.force = 100.0, 0.0, force
        self.step()
        self.vitals.begin("owner")

    def step(
        self, alive=("owner", "camera"), state=True, repeat=False, jump=0.0, stall=0.0, speed=0.2
    ):
        self.now, self.wall = self.now + TICK + jump + stall, self.wall + TICK + stall
        fault, setpoint = self.vitals.tick(self.now, self.wall), np.array([0.2 * self.wall])
        for name in alive:
            self.vitals.hear(name)
        if state:
            joints = self.vitals.state.joints if repeat else setpoint
            self.vitals.note(Reading(self.now, joints, np.array([0.2]), 0.0, self.force))
        return fault or self.vitals.fault(setpoint) or self.vitals.obstruction(speed)


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ({"alive": ["owner"]}, "the camera fell silent"),
        ({"alive": ["camera"]}, "the owner fell silent"),
        ({"state": False}, "newest state is stamped"),
        ({"repeat": True}, "repeat to the last digit"),
        ({"speed": 20.0}, "stands still"),
        ({"jump": 0.3}, "jumped by 0.3"),
        ({"jump": -2.0}, "jumped by -2.0"),
        ({"stall": 0.25}, "held up"),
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


@pytest.mark.parametrize(("name", "is_missed"), [("camera", False), (FORCE_SENSOR, True)])
def test_of_pulses_that_ended_before_the_claim_only_the_force_sensors_is_missed(name, is_missed):
    watch = Watch()
    watch.step(alive=[name])
    for _ in range(60):
        watch.step(alive=["owner"])
    watch.vitals.begin("owner")
    assert bool(watch.step(alive=["owner"])) == is_missed


@pytest.mark.parametrize("forces", [(70, 80), (70, 40, 60), (101,)])
def test_an_arm_that_is_pressing_may_back_off_but_not_press_harder(forces):
    watch = Watch(force=forces[0])
    for watch.force in forces[:-1]:
        assert not watch.step()
    watch.force = forces[-1]
    assert f"{forces[-1]} N" in watch.step()
