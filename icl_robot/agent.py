"""One decision: an observation in, a joint command out. The graph and evaluation share it."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

from icl_robot.context.chunk import ActionChunk, Status
from icl_robot.context.observation import Observation
from icl_robot.context.system import SystemModel
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array
from icl_robot.motion.kinematics import Kinematics, UnreachableError
from icl_robot.motion.trajectory import JointCommand
from icl_robot.policy import Policy
from icl_robot.probe.correction import Correction
from icl_robot.probe.watch import Bump, BumpWatch


class Actor(Protocol):
    """The part of a policy that an agent needs."""

    def prompt(self, context: Any, /) -> None: ...

    def act(self, observation: Observation, /) -> ActionChunk: ...


@dataclass(frozen=True, eq=False)
class Decision:
    """What to do now. ``command`` is None while the agent waits, and once the run has ended."""

    command: JointCommand | None
    status: Status
    reason: str
    progress: float


class Agent:
    """Joins a policy, which knows only the tool, to one arm.

    With a ``system``, observations and commands are corrected by it. Unless ``watch`` is off, the
    run fails when a camera moves. ``bump`` then holds the details, and ``recalibrate`` resumes it.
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
        self._watching = watch
        self._progress, self._under_way = 0.0, False
        self.recalibrate(system)

    def recalibrate(self, system: SystemModel | None) -> None:
        self.system = system
        self.correction = None if system is None else Correction(system)
        self._watch = BumpWatch(system) if system is not None and self._watching else None
        self.bump: Bump | None = None

    def start(self, context: Any) -> None:
        """Begin a run from a ``Context``, or from a list of demos."""
        self.policy.prompt(context)
        self._progress, self._under_way = 0.0, False
        self.recalibrate(self.system if self.bump is None else self.bump.marked)

    def perceive(self, observation: Observation) -> Observation | None:
        """What the policy may see. None after a bump, and before a run while one is suspected."""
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
        if self._watch is None:
            return observation
        self.bump = self.bump or self._watch.check(observation)
        if self.bump is not None or (self._watch.doubted and not self._under_way):
            return None
        return self._watch.trusted(observation)

    def step(self, raw: Observation) -> Decision:
        observation = self.perceive(raw)
        if self.bump is not None:
            return Decision(None, Status.FAILED, self.bump.reason, self._progress)
        if observation is None:
            return Decision(None, Status.RUNNING, "checking the calibration", self._progress)
        chunk = self.policy.act(observation)
        if chunk.status != Status.RUNNING:
            return Decision(None, chunk.status, chunk.reason, chunk.progress)
        joints = raw.joints
        assert joints is not None
        try:
            # Finding out half-way would leave the arm stuck, with the object in its hand.
            if not self._under_way and isinstance(self.policy, Policy):
                self._check_reach(self.policy.preview(observation), joints)
            if self.correction is not None:
                chunk = self.correction.chunk(chunk, observation)
            command = JointCommand.from_chunk(chunk, self.kinematics, joints)
        except UnreachableError as error:
            status = Status.FAILED if self._under_way else Status.REFUSED
            return Decision(None, status, str(error), chunk.progress)
        self._progress, self._under_way = chunk.progress, True
        return Decision(command, Status.RUNNING, chunk.reason, chunk.progress)

    def _check_reach(self, path: ActionChunk, joints: Array) -> None:
        poses = path.base_from_tcp
        for pose in poses if self.correction is None else self.correction.preset_tool(poses):
            joints = self.kinematics.solve(pose, joints)
