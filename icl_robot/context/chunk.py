"""What a policy answers."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from icl_robot.geometry.poses import Array

BLOCKED = "a run would be refused"  # starts the reason of a preview whose way is not clear


class Status(str, Enum):
    """How a run stands. Each member equals its own name as a string."""

    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    REFUSED = "refused"

    def __str__(self) -> str:
        return str(self.value)


@dataclass(frozen=True, eq=False)
class ActionChunk:
    """Tool motion to carry out. It is empty once the run has ended.

    Attributes:
        times: (N,) seconds after the observation's stamp, positive and rising.
        base_from_tcp: (N, 4, 4).
        gripper_width: (N,) metres to command. 0 closes on whatever is between the fingers.
        status: Whether the run goes on.
        reason: What is being done, or why the run ended.
        progress: The share of the demo that is done, 0 to 1.
    """

    times: Array
    base_from_tcp: Array
    gripper_width: Array
    status: Status = Status.RUNNING
    reason: str = ""
    progress: float = 0.0

    @classmethod
    def ended(cls, status: Status, reason: str, progress: float = 0.0) -> "ActionChunk":
        return cls(np.empty(0), np.empty((0, 4, 4)), np.empty(0), status, reason, progress)
