"""The probe action: random moves through the guard, recorded, and calibrated from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icl_robot import msg
from icl_robot.action import Probe
from icl_robot.context.chunk import ActionChunk
from icl_robot.context.system import SystemModel
from icl_robot.errors import UserError
from icl_robot.memory.calibrations import Move
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.driver import Driver, Ended
from icl_robot.nodes.observations import Snapshot
from icl_robot.nodes.remote_memory import RemoteMemory, move_message
from icl_robot.nodes.remote_recorder import RemoteRecorder
from icl_robot.nodes.shell import Shell
from icl_robot.policy.gripper import EMPTY_WIDTH, SMALLEST_SWING
from icl_robot.probe.given import check_calibration
from icl_robot.probe.plan import HALF_SIZE, MOVES, ProbePlan, plan_probe

SLOW = 0.4  # of full speed, in a box that a real arm has not probed in before
BOX_TOLERANCE = 0.01


class Prober:
    def __init__(self, node: Shell, driver: Driver, memory: RemoteMemory) -> None:
        self._node, self._driver, self._memory = node, driver, memory
        centre = node.parameter("probe_centre", [np.nan] * 3, "NaN for wherever the tool is")
        self._centre = None if np.isnan(centre).all() else centre
        self._half_size = node.parameter("probe_half_size", [*HALF_SIZE], "Of its box, metres")
        self._recorder = RemoteRecorder(node)
        self._triplets = node.create_publisher(msg.Triplet, names.TRIPLETS, qos.reliable(MOVES))
        self._server = driver.offer(Probe, names.PROBE, self._on_goal)

    def probe_again(self) -> SystemModel:
        """A probe that nobody asked for, so a real arm makes it only in the last probe's box."""
        seen = self._driver.observe(self._node.now())
        plan = self._plan(seen)
        if self._needs_approval(plan):
            raise UserError("the arm is not where it last probed; run `icl-robot probe`")
        return self._probe(plan)

    def _on_goal(self, request: Probe.Goal, result: Probe.Result) -> str:
        seen = self._driver.observe(self._node.now())
        plan = self._plan(seen)
        result.box = convert.floats(plan.box)
        if self._needs_approval(plan):
            if not _within(plan, request.approved_box):
                raise Ended(result.UNAPPROVED, "a person must approve the probe's box")
            plan = self._plan(seen, SLOW)
        system, tool = self._probe(plan), convert.pose_of(seen.state.base_from_tcp)
        verdicts = [
            check_calibration(name, given, system, tool).message + "; the probe's is used"
            for name, given in seen.given_cameras().items()
        ]
        return "\n".join([system.describe(), *verdicts])

    def _plan(self, seen: Snapshot, speed: float = 1.0) -> ProbePlan:
        width, widest = seen.state.gripper_width, self._driver.preset.max_width
        # What it holds would be dropped, or taken for a longer tool.
        if EMPTY_WIDTH < width < widest - SMALLEST_SWING:
            raise UserError(f"the gripper stands at {1000 * width:.0f} mm; open it before a probe")
        rng, kinematics = np.random.default_rng(), self._driver.kinematics
        return plan_probe(kinematics, seen.joints, width, rng, self._centre, self._half_size, speed)

    def _needs_approval(self, plan: ProbePlan) -> bool:
        known = self._memory.calibration().probe_box
        return self._driver.real_arm and not _within(plan, known or ())

    def _probe(self, plan: ProbePlan) -> SystemModel:
        self._recorder.start(probe=True)
        try:
            moves = self._carry_out(plan)
        except BaseException:
            self._recorder.discard()
            raise
        self._driver.report(1.0, "calibrating")
        episode, _ = self._recorder.keep(moves)
        return self._memory.calibrate(episode.id, plan.box)

    def _carry_out(self, plan: ProbePlan) -> list[msg.Move]:
        driver, moves = self._driver, []
        end = driver.observe(self._node.now())
        for index, path in enumerate(plan.moves):
            driver.report(index / len(plan.moves), "probing")
            start = end
            sent, end = driver.play(path, plan.period, start)
            moves.append(move_message(Move(start.stamp, end.stamp, _as_sent(path, start, sent))))
            self._triplets.publish(
                msg.Triplet(
                    index=index,
                    start_frames=list(start.frames.values()),
                    start_state=start.state,
                    action=moves[-1],
                    end_frames=list(end.frames.values()),
                    end_state=end.state,
                )
            )
        return moves


def _as_sent(path: ActionChunk, start: Snapshot, sent: float) -> ActionChunk:
    """Timed from the observation. The time until it was sent is the graph's, not the arm's lag."""
    wait = max(sent - start.stamp, 0.0)
    if wait < 0.01:
        return replace(path, times=path.times + wait)
    origin = convert.pose_of(start.state.base_from_tcp)
    return ActionChunk(
        np.append(0.0, path.times) + wait,
        np.array([origin, *path.base_from_tcp]),
        np.append(path.gripper_width[0], path.gripper_width),
    )


def _within(plan: ProbePlan, box: Sequence[float]) -> bool:
    return len(box) == 6 and bool(
        (plan.low >= np.subtract(box[:3], BOX_TOLERANCE)).all()
        and (plan.high <= np.add(box[3:], BOX_TOLERANCE)).all()
    )
