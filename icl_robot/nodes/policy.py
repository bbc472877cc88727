"""The policy node: runs a skill in closed loop or probes, and sends its commands to the guard."""

import sys

from rclpy.callback_groups import ReentrantCallbackGroup

from icl_robot.action import RunSkill
from icl_robot.agent import Agent
from icl_robot.context.chunk import ActionChunk, Status
from icl_robot.errors import UserError
from icl_robot.nodes import convert, names
from icl_robot.nodes.driver import Driver, Ended
from icl_robot.nodes.homing import Homing
from icl_robot.nodes.prober import Prober
from icl_robot.nodes.recovery import Recovery, Trail
from icl_robot.nodes.remote_memory import RemoteMemory
from icl_robot.nodes.shell import Shell, serve
from icl_robot.policy import Policy
from icl_robot.srv import PreviewSkill

MAX_BUMPS = 3
LATE = 1.0  # seconds from an observation to its command


class PolicyNode(Shell):
    def __init__(self) -> None:
        super().__init__("policy")
        self._policy = Policy.load(self.parameter("policy", "transfer", "The policy's name"))
        self._timeout = self.positive("timeout", 120.0, "Seconds that a run may take")
        self._period = 0.9 / self.positive("rate", 10.0, "Decisions a second, at most")
        self._memory, self._driver = RemoteMemory(self), Driver(self)
        prober = Prober(self, self._driver, self._memory)
        self._recovery = Recovery(self._driver, prober, self._memory)
        self._homing = Homing(self, self._driver, self._memory)
        self._server = self._driver.offer(RunSkill, names.RUN_SKILL, self._run)
        self.create_service(
            PreviewSkill,
            names.PREVIEW_SKILL,
            self._on_preview,
            callback_group=ReentrantCallbackGroup(),
        )

    def _agent(self) -> Agent:
        system = self._driver.observe(self.now()).system(self._memory.calibration())
        return Agent(self._policy, self._driver.kinematics, system)

    def _run(self, request: RunSkill.Goal, result: RunSkill.Result) -> str:
        if not 0.0 <= request.timeout < float("inf"):
            raise UserError(f"the timeout must be 0 or more, not {request.timeout}")
        context = self._memory.context(request.skill)
        agent, trail, bumps = self._agent(), Trail(), 0
        agent.start(context)
        pace = self._driver.guard.limits().speed * self._driver.scaling
        while True:
            reason = self._follow(agent, trail, request.timeout or self._timeout / pace, result)
            if agent.bump is None:
                return reason
            if (bumps := bumps + 1) > MAX_BUMPS:
                raise UserError(f"{reason}, after {MAX_BUMPS} new calibrations; fix it firmly")
            if not self._recovery.recover(agent, trail, result.progress):
                agent.start(context)
                trail = Trail()

    def _follow(self, agent: Agent, trail: Trail, timeout: float, result: RunSkill.Result) -> str:
        """Steps the agent until it is done or a camera moves, and says which."""
        driver = self._driver
        started = earliest = self.now()
        late = False
        while self.now() - started < timeout:
            observation = driver.observe(earliest).decode(agent.correction)
            decision = agent.step(observation)
            earliest, result.progress = observation.stamp + self._period, float(decision.progress)
            if agent.bump is not None:
                self._recovery.secure(agent.bump)
            driver.check()
            if decision.status == Status.DONE or agent.bump is not None:
                return decision.reason
            if decision.status != Status.RUNNING:
                raise Ended(str(decision.status), decision.reason)
            # After a search of the scene, the next look gives a fresher command at once.
            was_late, late = late, self.now() - observation.stamp > LATE
            if decision.command is not None and (was_late or not late):
                driver.send(decision.command, observation.stamp)
                trail.add(observation, decision.command.gripper_width)
            driver.report(decision.progress, decision.reason)
        raise Ended(result.FAILED, f"the run took more than {timeout:g} s")

    async def _on_preview(
        self, request: PreviewSkill.Request, response: PreviewSkill.Response
    ) -> PreviewSkill.Response:
        with self.answering(response):
            path = await self.in_thread(lambda: self._preview(request.skill))
            if path.status in (Status.REFUSED, Status.FAILED):
                raise UserError(path.reason)
            response.message = path.reason
            response.times = convert.floats(path.times)
            response.base_from_tcp = [convert.pose_message(pose) for pose in path.base_from_tcp]
            response.gripper_widths = convert.floats(path.gripper_width)
        return response

    def _preview(self, skill: str) -> ActionChunk:
        with self._driver.exclusive():
            context = self._memory.context(skill)
            agent, earliest = self._agent(), self.now()
            agent.start(context)
            while agent.bump is None:
                raw = self._driver.observe(earliest).decode(agent.correction)
                if (observation := agent.perceive(raw)) is not None:
                    return self._policy.preview(observation)
                earliest = raw.stamp + self._period
            raise UserError(f"{agent.bump.reason}; run `icl-robot probe`")


def main() -> int:
    return serve(PolicyNode)


if __name__ == "__main__":
    sys.exit(main())
