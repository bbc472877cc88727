"""A task, shown once."""

from collections.abc import Sequence
from dataclasses import dataclass

from icl_robot.context.observation import Observation
from icl_robot.errors import UserError

MAX_OBSERVATIONS = 200_000


@dataclass(frozen=True, eq=False)
class Demo:
    """The observations of one demonstration, in time order."""

    observations: Sequence[Observation]

    def __post_init__(self) -> None:
        observations = tuple(self.observations)
        if not 2 <= len(observations) <= MAX_OBSERVATIONS:
            raise UserError(
                f"a demo needs 2 to {MAX_OBSERVATIONS} observations, not {len(observations)}"
            )
        for index, observation in enumerate(observations):
            if not isinstance(observation, Observation):
                kind = type(observation).__name__
                raise UserError(f"item {index} of the demo is a {kind}, not an Observation")
            if index and observation.stamp < observations[index - 1].stamp:
                raise UserError(f"the demo's stamps go backwards at observation {index}")
        if observations[-1].stamp == observations[0].stamp:
            raise UserError("the demo's observations all have the same stamp")
        object.__setattr__(self, "observations", observations)
