"""One probing move: what was seen before it, what was commanded, and what was seen after."""

from collections.abc import Sequence
from dataclasses import dataclass

from icl_robot.context.chunk import ActionChunk
from icl_robot.context.observation import Observation
from icl_robot.errors import UserError


@dataclass(frozen=True, eq=False)
class Triplet:
    """(o_start, a, o_end), with the observations between them.

    Attributes:
        action: The tool path that was commanded. Its times count from ``start.stamp``.
    """

    start: Observation
    action: ActionChunk
    end: Observation
    between: Sequence[Observation] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "between", tuple(self.between))
        stamps = [observation.stamp for observation in self.observations]
        if stamps != sorted(stamps) or stamps[0] == stamps[-1]:
            raise UserError("a triplet's observations must be in time order")
        if any(observation.base_from_tcp is None for observation in self.observations):
            raise UserError("every observation in a triplet needs a tool pose (base_from_tcp)")
        if not len(self.action.times):
            raise UserError("a triplet's action is empty")

    @property
    def observations(self) -> tuple[Observation, ...]:
        return (self.start, *self.between, self.end)
