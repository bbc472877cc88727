"""The policy node: runs a skill in closed loop, and sends its joint commands to the guard."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from icl_robot.action import RunSkill
from icl_robot.agent import Agent
from icl_robot.context.chunk import ActionChunk, Status
from icl_robot.context.observation import Observation
from icl_robot.errors import UserError
from icl_robot.memory.local import Memory
from icl_robot.motion.kinematics import Kinematics
from icl_robot.msg import GuardEvent
from icl_robot.nodes import calls, convert, names, qos
from icl_robot.nodes.observations import ObservationStream, Snapshot
from icl_robot.nodes.remote_memory import RemoteMemory
from icl_robot.nodes.shell import Shell, serve
from icl_robot.perception.descriptors import load_backbone
from icl_robot.policy import Policy
from icl_robot.srv import PreviewSkill

WALL_PATIENCE = 20.0  # seconds to wait for an observation when the graph's clock has stopped


class PolicyNode(Shell):
    def __init__(self) -> None:
        super().__init__("policy")
        self._preset = self.robot_preset()
        self._policy = Policy.load(self.parameter("policy", "transfer", "The policy's name"))
        self._timeout = self.positive("timeout", 120.0, "Seconds that a run may take")
        self._input_timeout = self.positive("input_timeout", 1.0, "Seconds without an observation")
        self._period = 0.9 / self.positive("rate", 10.0, "Decisions a second, at most")
        load_backbone()  # now, so that a run never waits for it
        self._kinematics: Kinematics | None = None
        self._snapshot: Snapshot | None = None
        self._arrived = threading.Event()
        self._busy = threading.Lock()
        self._guard_fault = ""

        self._memory: Memory = RemoteMemory(self)
        self._stream = ObservationStream(self, self._on_snapshot, backlog=1)
        self._commands = self.create_publisher(JointTrajectory, names.JOINT_COMMAND, 1)
        self._stop = self.create_client(Trigger, names.STOP)
        self.on_kinematics(self._preset, self._on_kinematics)
        self.create_subscription(GuardEvent, names.GUARD_EVENTS, self._on_guard, qos.reliable(10))
        group = ReentrantCallbackGroup()
        self.create_service(
            PreviewSkill, names.PREVIEW_SKILL, self._on_preview, callback_group=group
        )
        self._server = ActionServer(
            self,
            RunSkill,
            names.RUN_SKILL,
            self._on_run,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=group,
        )

    def _on_kinematics(self, kinematics: Kinematics) -> None:
        self._kinematics = kinematics

    def _on_snapshot(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._arrived.set()

    def _on_guard(self, event: GuardEvent) -> None:
        # After a late command the arm only waits for the next one, so the run can go on.
        if event.cause != GuardEvent.STALE_COMMAND:
            self._guard_fault = event.reason

    async def _on_run(self, goal: ServerGoalHandle) -> RunSkill.Result:
        result = RunSkill.Result()
        try:
            await self.in_thread(lambda: self._run(goal, result))
        except Exception as error:
            # A run that never moved the arm was refused.
            result.status = result.status or RunSkill.Result.REFUSED
            result.reason = self.explain(error)
        if result.status == RunSkill.Result.CANCELED:
            goal.canceled()
        elif result.status == RunSkill.Result.DONE:
            goal.succeed()
        else:
            goal.abort()
        return result

    def _run(self, goal: ServerGoalHandle, result: RunSkill.Result) -> None:
        with self._exclusive():
            if not 0.0 <= goal.request.timeout < float("inf"):
                raise UserError(f"the timeout must be 0 or more, not {goal.request.timeout}")
            context = self._memory.context(goal.request.skill)
            if not self._stop.wait_for_service(calls.DISCOVERY_TIMEOUT):
                raise UserError("the guard node is not running")
            if self._kinematics is None:
                raise UserError(f"no URDF has arrived on /{names.ROBOT_DESCRIPTION}")
            agent = Agent(self._policy, self._kinematics)
            agent.start(context)
            self._guard_fault = ""
            try:
                result.status, result.reason = self._follow(agent, goal, result)
            finally:
                self._stop.call_async(Trigger.Request())

    def _follow(
        self, agent: Agent, goal: ServerGoalHandle, result: RunSkill.Result
    ) -> tuple[str, str]:
        """Steps the agent until the run ends, and returns its status and reason."""
        timeout = goal.request.timeout or self._timeout
        started = earliest = self.now()
        while self.now() - started < timeout:
            observation = self._observe(earliest)
            decision = agent.step(observation)
            # After a slow step, frames may still be queued that are too old to act on.
            earliest = max(observation.stamp + self._period, self.now() - self._input_timeout / 2)
            result.progress = float(decision.progress)
            if goal.is_cancel_requested:
                return RunSkill.Result.CANCELED, "the run was canceled"
            if self._guard_fault:
                return RunSkill.Result.FAILED, f"the guard stopped the arm: {self._guard_fault}"
            if decision.status != Status.RUNNING:
                return str(decision.status), decision.reason
            if not self._stop.service_is_ready():
                return RunSkill.Result.FAILED, "the guard node has gone"
            if decision.command is not None:
                result.status = RunSkill.Result.FAILED  # should an error end the run from here on
                joints = self._preset.joint_names
                message = convert.command_message(decision.command, joints, observation.stamp)
                self._commands.publish(message)
            feedback = RunSkill.Feedback(progress=result.progress, activity=decision.reason)
            goal.publish_feedback(feedback)
        return RunSkill.Result.FAILED, f"the run took more than {timeout:g} s"

    def _observe(self, earliest: float) -> Observation:
        """The newest observation, once there is one from ``earliest`` or later."""
        deadline = max(earliest, self.now()) + self._input_timeout
        wall_deadline = time.monotonic() + WALL_PATIENCE
        while True:
            self._arrived.clear()
            snapshot = self._snapshot
            if snapshot is not None and snapshot.stamp >= earliest:
                return snapshot.decode()
            if self.now() > deadline or time.monotonic() > wall_deadline:
                raise UserError(f"the input went stale: {self._stream.why_silent()}")
            self._arrived.wait(0.1)

    async def _on_preview(
        self, request: PreviewSkill.Request, response: PreviewSkill.Response
    ) -> PreviewSkill.Response:
        with self.answering(response):
            path = await self.in_thread(lambda: self._preview(request.skill))
            if path.status in (Status.REFUSED, Status.FAILED):
                raise UserError(path.reason)
            response.times = convert.floats(path.times)
            response.base_from_tcp = [convert.pose_message(pose) for pose in path.base_from_tcp]
            response.gripper_widths = convert.floats(path.gripper_width)
        return response

    def _preview(self, skill: str) -> ActionChunk:
        with self._exclusive():
            self._policy.prompt(self._memory.context(skill))
            return self._policy.preview(self._observe(self.now()))

    @contextlib.contextmanager
    def _exclusive(self) -> Iterator[None]:
        if not self._busy.acquire(blocking=False):
            raise UserError("another run is in progress")
        try:
            yield
        finally:
            self._busy.release()


def main() -> int:
    return serve(PolicyNode)


if __name__ == "__main__":
    sys.exit(main())
