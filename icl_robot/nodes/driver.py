"""The policy node's hold on the arm: observations in, commands out, for one goal at a time."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup

from icl_robot.context.chunk import ActionChunk
from icl_robot.errors import UserError
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.trajectory import JointCommand
from icl_robot.nodes import names
from icl_robot.nodes.lease import Lease
from icl_robot.nodes.observations import ObservationStream, Snapshot
from icl_robot.nodes.remote_guard import RemoteGuard
from icl_robot.nodes.shell import Shell

WALL_PATIENCE = 20.0  # seconds to wait for an observation when the graph's clock has stopped
HORIZON = 0.95  # seconds of a path in one command; the guard brakes a longer one
RENEWAL = 0.5
_LEAD = 0.08


class Ended(Exception):
    """Ends a goal with one of its result's statuses."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Driver:
    """Its methods block, so they run in a goal's thread."""

    def __init__(self, node: Shell) -> None:
        self._node = node
        self.preset = node.robot_preset()
        self.real_arm = node.parameter("real_arm", True, "Whether a person must allow a probe")
        self._input_timeout = node.positive("input_timeout", 1.0, "Seconds without an observation")
        self._rearm_timeout = node.positive("rearm_timeout", 300.0, "Seconds to wait after a bump")
        self._kinematics: Kinematics | None = None
        self._snapshot: Snapshot | None = None
        self._arrived = threading.Event()
        self._busy = threading.Lock()
        self._goal: Any = None
        self._feedback: Any = None
        self._moved, self._stops = False, 0

        self._stream = ObservationStream(node, self._on_snapshot, backlog=1)
        self.guard, self._lease = RemoteGuard(node), Lease(node, self.preset.joint_names)
        node.on_kinematics(self.preset, self._on_kinematics)

    @property
    def kinematics(self) -> Kinematics:
        if self._kinematics is None:
            raise UserError(f"no URDF has arrived on /{names.ROBOT_DESCRIPTION}")
        return self._kinematics

    @property
    def scaling(self) -> float:
        """The share of a command's pace that the robot keeps, as a UR's slider sets it."""
        return float(self._lease.status.speed_scaling) or 1.0

    def offer(self, kind: Any, name: str, work: Callable[[Any, Any], str]) -> ActionServer:
        """Serves an action. ``work`` gets the request and the result, and says how it was done."""

        async def execute(goal: ServerGoalHandle) -> Any:
            result = kind.Result()
            await self._node.in_thread(lambda: self._pursue(goal, kind, result, work))
            {result.DONE: goal.succeed, result.CANCELED: goal.canceled}.get(
                result.status, goal.abort
            )()
            return result

        return ActionServer(
            self._node,
            kind,
            name,
            execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[None]:
        if not self._busy.acquire(blocking=False):
            raise UserError("another run is in progress")
        try:
            yield
        finally:
            self._busy.release()

    def report(self, progress: float, activity: str) -> None:
        self._goal.publish_feedback(self._feedback(progress=float(progress), activity=activity))

    def check(self) -> None:
        """Raises if the goal must not go on."""
        if self._goal.is_cancel_requested:
            raise Ended("canceled", "the run was canceled")
        if lost := self._lease.lost:
            raise Ended(
                "failed", f"the guard stopped the arm: {lost}. `icl-robot arm` allows motion"
            )
        if not self._lease.guard_is_there:
            raise Ended("failed", "the guard node has gone")

    def observe(self, earliest: float = 0.0) -> Snapshot:
        """The newest observation, once there is one from ``earliest`` or later."""
        now = self._node.now()
        # After a slow step, frames may still be queued that are too old to act on.
        earliest = max(earliest, now - self._input_timeout / 2)
        deadline = max(earliest, now) + self._input_timeout
        wall_deadline = time.monotonic() + WALL_PATIENCE
        while True:
            self._arrived.clear()
            snapshot = self._snapshot
            if snapshot is not None and snapshot.stamp >= earliest:
                return snapshot
            if self._node.now() > deadline or time.monotonic() > wall_deadline:
                raise UserError(f"the input went stale: {self._stream.why_silent()}")
            self._arrived.wait(0.1)

    def send(self, command: JointCommand, stamp: float) -> None:
        self.check()
        self._moved = True
        self._lease.move(command, stamp)

    def play(self, path: ActionChunk, seconds: float, seen: Snapshot) -> tuple[float, Snapshot]:
        """Follows a path in open loop. Returns when it was sent, and the view ``seconds`` later."""
        began, sent_at, covered = self._node.now(), -RENEWAL, 0.0
        while seen.stamp < began + seconds - _LEAD:
            elapsed = self._node.now() - began if covered else 0.0
            times = path.times - elapsed
            ahead = (times > _LEAD) & (times <= HORIZON)
            if covered < path.times[-1] and elapsed >= sent_at + RENEWAL and ahead.any():
                part = ActionChunk(  # the robot's scaling will stretch it to its own times again
                    times[ahead] * self.scaling,
                    path.base_from_tcp[ahead],
                    path.gripper_width[ahead],
                )
                command = JointCommand.from_chunk(part, self.kinematics, seen.joints)
                self.send(command, began + elapsed)
                sent_at, covered = elapsed, path.times[ahead][-1]
            seen = self.observe(seen.stamp + 1e-3)
            self.check()
        return began, seen

    def halt(self) -> None:
        """Brakes the arm. A real one is disarmed too."""
        if self.real_arm:
            self._lease.release()
            self._stops = self._lease.status.stops + 1
            self.guard.stop()
        else:
            self._lease.brake()

    def wait_until_armed(self, reason: str, progress: float) -> None:
        if not self.real_arm:
            return
        self.report(progress, f"{reason}; stand clear, then allow motion with `icl-robot arm`")
        deadline = time.monotonic() + self._rearm_timeout
        while not (status := self._lease.status).armed and status.stops <= self._stops:
            time.sleep(0.1)
            self.check()
            if time.monotonic() > deadline:
                raise UserError(f"{reason}, and the arm was not armed again")
        if status.stops > self._stops:
            raise UserError(f"{reason}, and the run was told to stop")
        self._lease.claim()

    def _pursue(
        self, goal: ServerGoalHandle, kind: Any, result: Any, work: Callable[[Any, Any], str]
    ) -> None:
        moved = False
        try:
            with self.exclusive():
                self._goal, self._feedback = goal, kind.Feedback
                self._moved = False
                self._lease.claim()
                try:
                    result.status, result.reason = result.DONE, work(goal.request, result)
                finally:
                    moved = self._moved
                    self._lease.release()
        except Ended as ending:
            result.status, result.reason = ending.status, str(ending)
        except Exception as error:
            result.status = result.FAILED if moved else result.REFUSED
            result.reason = self._node.explain(error)

    def _on_kinematics(self, kinematics: Kinematics) -> None:
        self._kinematics = kinematics

    def _on_snapshot(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._arrived.set()
