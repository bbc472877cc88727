"""What every policy offers, and how one is chosen by name."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pkgutil import resolve_name

from icl_robot.context.chunk import ActionChunk
from icl_robot.context.context import Context
from icl_robot.context.demo import Demo
from icl_robot.context.observation import Observation
from icl_robot.errors import UserError

DEFAULT_POLICY = "transfer"
POLICIES = {"transfer": "icl_robot.policy.transfer:Transfer"}


class Policy(ABC):
    """Does what its context shows, with frozen weights. One policy runs one task at a time."""

    @staticmethod
    def load(name: str = DEFAULT_POLICY) -> "Policy":
        if name not in POLICIES:
            raise UserError(f"unknown policy {name!r}; choose from {', '.join(POLICIES)}")
        policy: Policy = resolve_name(POLICIES[name])()
        return policy

    @abstractmethod
    def prompt(self, context: Context | Sequence[Demo]) -> None:
        """Begin a run.

        Raises:
            UserError: A demo cannot teach anything, for the reason given.
        """

    @abstractmethod
    def act(self, observation: Observation) -> ActionChunk:
        """The next second or so of motion, which ends at rest. Call it 5 or more times a second."""

    @abstractmethod
    def preview(self, observation: Observation) -> ActionChunk:
        """All the motion that remains, with no effect on the run."""
