"""The probe action: random moves through the guard, recorded, and calibrated from."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from icl_robot import msg
from icl_robot.action import Probe
from icl_robot.context.chunk import ActionChunk
from icl_robot.context.system import SystemModel
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array
from icl_robot.memory.calibrations import Move
from icl_robot.motion.shield import Shield
from icl_robot.motion.trajectory import JointCommand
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
SLOWEST = 0.04
BOX_TOLERANCE = 0.01
CLEAR = 0.15  # metres that a person leaves free around an approved box
_STREAMING_MARGIN = 1.1  # a move that is sent in pieces seems faster to the guard


class Prober:
    def __init__(self, node: Shell, driver: Driver, memory: RemoteMemory) -> None:
        self._node, self._driver, self._memory = node, driver, memory
        centre = node.parameter("probe_centre", [np.nan] * 3, "NaN for wherever the tool is")
        self._centre = None if np.isnan(centre).all() else centre
        self._half_size = node.parameter("probe_half_size", [*HALF_SIZE], "Of its box, metres")
        self._recorder = RemoteRecorder(node)
        self._triplets = node.create_publisher(msg.Triplet, names.TRIPLETS, qos.reliable(MOVES))
        self._server = driver.offer(Probe, names.PROBE, self._on_goal)

    def plan_again(self, joints: Array, width: float) -> ProbePlan:
        """A probe that nobody asked for, so a real arm makes it only in the last probe's box."""
        if not self._driver.real_arm:
            return self._plan(joints, width, self._centre)
        if box := self._memory.calibration().probe_box:
            centre = self._centre or np.mean([box[:3], box[3:]], axis=0)
            tool = self._driver.kinematics.base_from_tcp(joints)[:3, 3]
            gap = np.linalg.norm(tool - np.clip(tool, box[:3], box[3:]))
            reach = np.array(
                [np.subtract(centre, self._half_size), np.add(centre, self._half_size)]
            )
            if gap <= CLEAR and _within(reach.ravel(), box):
                plan = self._plan(joints, width, centre, SLOW if gap > BOX_TOLERANCE else 1.0)
                return replace(plan, low=np.array(box[:3]), high=np.array(box[3:]))
        raise UserError("the run did not begin near the last probe's box; run `icl-robot probe`")

    def probe(self, plan: ProbePlan) -> SystemModel:
        self._recorder.start(probe=True)
        try:
            moves = self._carry_out(plan)
        except BaseException:
            with contextlib.suppress(UserError):  # the first fault is the one to tell of
                self._recorder.discard()
            raise
        self._driver.report(1.0, "calibrating")
        episode, _ = self._recorder.keep(moves)
        return self._memory.calibrate(episode.id, plan.box)

    def _on_goal(self, request: Probe.Goal, result: Probe.Result) -> str:
        seen, known = self._driver.observe(self._node.now()), self._memory.calibration().probe_box
        plan = self._plan(seen.joints, seen.state.gripper_width, self._centre)
        result.box = convert.floats(plan.box)
        if self._driver.real_arm and not _within(plan.box, known or ()):
            if not _within(plan.box, request.approved_box):
                raise Ended(result.UNAPPROVED, "a person must approve the probe's box")
            plan = self._plan(seen.joints, seen.state.gripper_width, self._centre, SLOW)
        system, tool = self.probe(plan), convert.pose_of(seen.state.base_from_tcp)
        verdicts = [
            check_calibration(name, given, system, tool).message + "; the probe's is used"
            for name, given in seen.given_cameras().items()
        ]
        return "\n".join([system.describe(), *verdicts])

    def _plan(
        self, joints: Array, width: float, centre: ArrayLike | None, speed: float = 1.0
    ) -> ProbePlan:
        """Slow enough that the guard leaves it alone: its slowing would pass for the arm's lag."""
        # What the gripper holds would be dropped, or taken for a longer tool.
        if EMPTY_WIDTH < width < self._driver.preset.max_width - SMALLEST_SWING:
            raise UserError(f"the gripper stands at {1000 * width:.0f} mm; open it before a probe")
        kinematics, seed = self._driver.kinematics, time.time_ns()

        def at(speed: float) -> ProbePlan:
            rng = np.random.default_rng(seed)
            return plan_probe(kinematics, joints, width, rng, centre, self._half_size, speed)

        plan, reached, load = at(1.0), joints, 0.0
        shield = Shield(kinematics, self._driver.guard.limits(), joints, width)
        for move in plan.moves:
            command = JointCommand.from_chunk(move, kinematics, reached)
            shield.admit(command, reached)  # so that it is refused now, and not half-way
            load, reached = max(load, shield.pace.load(command, reached)), command.positions[-1]
        speed = min(speed, 1.0 / (_STREAMING_MARGIN * load)) * self._driver.scaling
        if speed < SLOWEST:
            raise UserError(
                "the guard's speed limits, or the speed slider, are too low for a probe"
            )
        return plan if speed == 1.0 else at(speed)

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
    wait = max(sent - start.stamp, 1e-3)
    origin = convert.pose_of(start.state.base_from_tcp)
    return ActionChunk(
        np.append(0.0, path.times) + wait,
        np.array([origin, *path.base_from_tcp]),
        np.append(path.gripper_width[0], path.gripper_width),
    )


def _within(inner: Array, outer: Sequence[float]) -> bool:
    return len(outer) == 6 and bool(
        (inner[:3] >= np.subtract(outer[:3], BOX_TOLERANCE)).all()
        and (inner[3:] <= np.add(outer[3:], BOX_TOLERANCE)).all()
    )
