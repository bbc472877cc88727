"""What a demo teaches, without its images: the tool's path, cut into steps, and their anchors."""

import json
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from icl_robot.context.anchor import Anchor
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array

LESSON_VERSION = 1
"""Rises whenever a demo would give another lesson, which outdates cached ones."""

LIFTED = 0.02
"""A grasped thing that rises less is a drawer, a door or a slider."""

StepKind = Literal["grasp", "release", "touch", "shape"]


@dataclass(frozen=True, eq=False)
class Step:
    """One thing done at one place. ``shape`` opens or closes the empty gripper.

    Attributes:
        kind: What is done.
        index: The sample of the path at which it is done.
        first: The sample at which contact begins.
        last: The sample at which contact ends.
        command: The gripper width to command at ``index``.
        held_width: The width of what the fingers hold afterwards, or 0.
        anchor: The thing worked on, where the step has one of its own.
        follows: The step whose anchor carries this one along, or None for the robot's base.
        appears_late: Whether the anchor came into view only after an earlier step.
        held_centre: For a release, where the grasped thing was seen to be, in the tool frame.
    """

    kind: StepKind
    index: int
    first: int
    last: int
    command: float
    held_width: float = 0.0
    anchor: Anchor | None = None
    follows: int | None = None
    appears_late: bool = False
    held_centre: Array | None = None


@dataclass(frozen=True, eq=False)
class Lesson:
    """A studied demo: ``times`` (T,) from its start, ``base_from_tcp`` (T, 4, 4), and steps."""

    times: Array
    base_from_tcp: Array
    start_command: float
    steps: tuple[Step, ...]

    def describe(self, number: int) -> str:
        """Names a step in a way that lets a person find it in the demo."""
        step = self.steps[number]
        action = "set the gripper" if step.kind == "shape" else step.kind
        seconds = self.times[step.index]
        return f"step {number + 1} of {len(self.steps)} ({action}, {seconds:.1f} s into the demo)"

    def command_before(self, number: int) -> float:
        return self.steps[number - 1].command if number else self.start_command

    def is_guided(self, number: int) -> bool:
        """Whether the step grasps a thing that is then moved without being lifted."""
        later = self.steps[number + 1 :]
        end = later[0].index + 1 if later else None
        heights = self.base_from_tcp[self.steps[number].index : end, 2, 3]
        return self.steps[number].kind == "grasp" and bool(heights.max() - heights[0] < LIFTED)

    def dwell(self, number: int) -> float:
        """Seconds for which the tool rests at a step, to within a millimetre or two."""
        step = self.steps[number]
        positions = self.base_from_tcp[step.first : step.last + 1, :3, 3]
        resting = np.linalg.norm(positions - positions[step.index - step.first], axis=1) < 0.0015
        return float(np.ptp(self.times[step.first : step.last + 1][resting]))

    def to_bytes(self) -> bytes:
        arrays = {"times": self.times, "base_from_tcp": self.base_from_tcp}
        steps = []
        for number, step in enumerate(self.steps):
            plain = dict(vars(step))
            anchor, held_centre = plain.pop("anchor"), plain.pop("held_centre")
            steps.append(plain)
            if anchor is not None:
                arrays |= {f"{number}.{name}": array for name, array in vars(anchor).items()}
            if held_centre is not None:
                arrays[f"{number}.held_centre"] = held_centre
        header = {"version": LESSON_VERSION, "start_command": self.start_command, "steps": steps}
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Lesson":
        try:
            arrays = load(bytes(data))
            header = json.loads(arrays["header"].tobytes())
            if header["version"] != LESSON_VERSION:
                raise ValueError(f"version {header['version']} instead of {LESSON_VERSION}")
            steps = tuple(
                Step(
                    **plain,
                    anchor=_stored_anchor(arrays, number),
                    held_centre=arrays.get(f"{number}.held_centre"),
                )
                for number, plain in enumerate(header["steps"])
            )
            return cls(arrays["times"], arrays["base_from_tcp"], header["start_command"], steps)
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise UserError(f"cannot read a demo's features: {error}") from error


def _stored_anchor(arrays: dict[str, Array], number: int) -> Anchor | None:
    if f"{number}.points" not in arrays:
        return None
    return Anchor(*(arrays[f"{number}.{field.name}"] for field in fields(Anchor)))
