"""One decision: an observation in, a joint command out. The graph and evaluation share it."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

from icl_robot.context.chunk import ActionChunk, Status
from icl_robot.context.observation import Observation
from icl_robot.errors import UserError
from icl_robot.motion.kinematics import Kinematics, UnreachableError
from icl_robot.motion.trajectory import JointCommand


class Actor(Protocol):
    """The part of a policy that an agent needs."""

    def prompt(self, context: Any, /) -> None: ...

    def act(self, observation: Observation, /) -> ActionChunk: ...


@dataclass(frozen=True, eq=False)
class Decision:
    """What to do now. ``command`` is None once the run has ended, and ``reason`` says why."""

    command: JointCommand | None
    status: Status
    reason: str
    progress: float


class Agent:
    """Joins a policy, which knows only the tool, to one arm."""

    def __init__(self, policy: Actor, kinematics: Kinematics) -> None:
        self.policy = policy
        self.kinematics = kinematics

    def start(self, context: Any) -> None:
        """Begin a run from a ``Context``, or from a list of demos."""
        self.policy.prompt(context)

    def step(self, observation: Observation) -> Decision:
        joints = observation.joints
        if joints is None:
            raise UserError("moving an arm needs an observation with joints")
        if observation.base_from_tcp is None:
            observation = replace(observation, base_from_tcp=self.kinematics.base_from_tcp(joints))
        if observation.capsules is None:
            capsules = self.kinematics.capsules(joints, observation.gripper_width)
            observation = replace(observation, capsules=capsules)
        chunk = self.policy.act(observation)
        if chunk.status != Status.RUNNING:
            return Decision(None, chunk.status, chunk.reason, chunk.progress)
        try:
            command = JointCommand.from_chunk(chunk, self.kinematics, joints)
        except UnreachableError as error:
            return Decision(None, Status.FAILED, str(error), chunk.progress)
        return Decision(command, Status.RUNNING, chunk.reason, chunk.progress)
