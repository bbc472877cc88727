"""One decision: an observation in, a joint command out. The graph and evaluation share it."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

from icl_robot.context.chunk import ActionChunk, Status
from icl_robot.context.observation import Observation
from icl_robot.context.system import SystemModel
from icl_robot.errors import UserError
from icl_robot.motion.kinematics import Kinematics, UnreachableError
from icl_robot.motion.trajectory import JointCommand
from icl_robot.probe.correction import Correction
from icl_robot.probe.watch import Bump, BumpWatch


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
    """Joins a policy, which knows only the tool, to one arm.

    With a ``system``, observations and commands are corrected by it. Unless ``watch`` is off, a
    run then fails when a camera moves, and ``bump`` holds the details until the next ``start``.
    """

    def __init__(
        self,
        policy: Actor,
        kinematics: Kinematics,
        system: SystemModel | None = None,
        watch: bool = True,
    ) -> None:
        self.policy = policy
        self.kinematics = kinematics
        self.correction = None if system is None else Correction(system)
        self.bump: Bump | None = None
        self._watched = system if watch else None
        self._watch: BumpWatch | None = None
        self._progress = 0.0

    def start(self, context: Any) -> None:
        """Begin a run from a ``Context``, or from a list of demos."""
        self.policy.prompt(context)
        self._watch = None if self._watched is None else BumpWatch(self._watched)
        self.bump, self._progress = None, 0.0

    def step(self, observation: Observation) -> Decision:
        joints = observation.joints
        if joints is None:
            raise UserError("moving an arm needs an observation with joints")
        if observation.base_from_tcp is None:
            observation = replace(observation, base_from_tcp=self.kinematics.base_from_tcp(joints))
        if observation.capsules is None:
            capsules = self.kinematics.capsules(joints, observation.gripper_width)
            observation = replace(observation, capsules=capsules)
        if self.correction is not None:
            observation = self.correction.observation(observation)
        if self._watch is not None:
            self.bump = self.bump or self._watch.check(observation)
        if self.bump is not None:
            return Decision(None, Status.FAILED, self.bump.reason, self._progress)
        chunk = self.policy.act(observation)
        self._progress = chunk.progress
        if chunk.status != Status.RUNNING:
            return Decision(None, chunk.status, chunk.reason, chunk.progress)
        if self.correction is not None:
            chunk = self.correction.chunk(chunk, observation)
        try:
            command = JointCommand.from_chunk(chunk, self.kinematics, joints)
        except UnreachableError as error:
            return Decision(None, Status.FAILED, str(error), chunk.progress)
        return Decision(command, Status.RUNNING, chunk.reason, chunk.progress)
