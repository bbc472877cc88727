"""What each device's axes and buttons mean. A reading that makes no sense gives None."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isfinite

import numpy as np

from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array

ACTIONS = ("grip", "record", "keep", "redo", "discard")
STILL = (0.0,) * 6

# The layout of the joy package's game_controller_node.
LEFT_X, LEFT_Y, RIGHT_X, RIGHT_Y = range(4)
GAMEPAD_AXES, GAMEPAD_BUTTONS = 6, 15
DEAD_MAN, TILT = 9, 10
GAMEPAD_ACTIONS = {"grip": 0, "record": 6, "keep": 14, "redo": 13, "discard": 4}

SPACEMOUSE_FULL = 350 / 512  # the cap's whole travel, as spacenav scales it
SPACEMOUSE_SLACK = 0.1  # a push along one axis always leaks a little into the others
CLOSED_BELOW, OPEN_ABOVE = 0.35, 0.65


@dataclass(frozen=True)
class Reading:
    """What a person's hands ask for.

    Attributes:
        held: The dead-man control is down.
        released: It is surely up. A terminal needs a while to know, and is neither until then.
        twist: Forward, left, up, and turns about those axes, each from -1 to 1.
        pressed: The ``ACTIONS`` whose buttons are down.
    """

    held: bool = False
    released: bool = True
    twist: tuple[float, ...] = STILL
    pressed: frozenset[str] = frozenset()


def gamepad(axes: Sequence[float], buttons: Sequence[int]) -> Reading | None:
    if len(axes) < GAMEPAD_AXES or len(buttons) < GAMEPAD_BUTTONS or not _are_sane(axes):
        return None
    forward, left, up, turn = axes[LEFT_Y], axes[LEFT_X], axes[RIGHT_Y], axes[RIGHT_X]
    # Tilting swings the fingertips of a tool that points down the way that the stick points.
    twist = (0, 0, up, left, -forward, turn) if buttons[TILT] else (forward, left, up, 0, 0, turn)
    pressed = frozenset(action for action, index in GAMEPAD_ACTIONS.items() if buttons[index])
    held = bool(buttons[DEAD_MAN])
    return Reading(held, not held, _clipped(twist), pressed)


def spacemouse(axes: Sequence[float], buttons: Sequence[int]) -> Reading | None:
    """The left button is the dead-man, and the right one works the gripper."""
    if len(axes) != 6 or not _are_sane(axes):
        return None
    held, grip = map(bool, [*buttons, 0, 0][:2])
    beyond = np.maximum(np.abs(axes) - SPACEMOUSE_SLACK, 0.0)
    twist = np.sign(axes) * beyond / (SPACEMOUSE_FULL - SPACEMOUSE_SLACK)
    return Reading(held, not held, _clipped(twist), frozenset(["grip"] if grip else []))


def console(axes: Sequence[float], buttons: Sequence[int]) -> Reading | None:
    """The inverse of ``console_layout``."""
    if len(axes) != 6 or len(buttons) != 2 + len(ACTIONS) or not _are_sane(axes):
        return None
    pressed = frozenset(action for action, down in zip(ACTIONS, buttons[2:], strict=True) if down)
    return Reading(bool(buttons[0]), bool(buttons[1]), _clipped(axes), pressed)


def space_bar(axes: Sequence[float], buttons: Sequence[int]) -> Reading | None:
    """A terminal where the dead-man frees the arm or starts it following, as no jog key may."""
    reading = console(axes, buttons)
    return replace(reading, held=False, twist=STILL) if reading and any(reading.twist) else reading


def console_layout(reading: Reading) -> tuple[list[float], list[int]]:
    """A terminal's reading as axes and buttons."""
    down = [reading.held, reading.released, *(action in reading.pressed for action in ACTIONS)]
    return [float(axis) for axis in reading.twist], [int(button) for button in down]


def leader_joints(names: Sequence[str], positions: Sequence[float], arm: Sequence[str]) -> Array:
    """In the arm's order. GELLO calls its joints fr3_joint1 and so on, whatever it leads."""
    if len(names) != len(positions) or not np.isfinite(positions).all():
        raise UserError("the leader arm's message lacks a finite position for each joint")
    given = dict(zip(names, positions, strict=True))
    numbered = [f"fr3_joint{number + 1}" for number in range(len(arm))]
    if given.keys() >= set(arm):
        return np.array([given[name] for name in arm])
    if given.keys() == set(numbered):
        return np.array([given[name] for name in numbered])
    raise UserError(
        f"the leader arm has the joints {', '.join(names)}; it needs the arm's own, "
        f"or {numbered[0]} to {numbered[-1]}"
    )


class Trigger:
    """A leader's gripper as open or closed, because a Franka Hand takes a second for each goal."""

    def __init__(self) -> None:
        self._open: bool | None = None

    def pull(self, fraction: float) -> bool | None:
        """True as it opens, False as it closes, and else None. The first reading is no change."""
        if not isfinite(fraction) or CLOSED_BELOW <= fraction <= OPEN_ABOVE:
            return None
        before, self._open = self._open, fraction > OPEN_ABOVE
        return None if before in (None, self._open) else self._open


def _are_sane(axes: Sequence[float]) -> bool:
    return all(abs(axis) <= 1.5 for axis in axes)  # false for NaN too


def _clipped(twist: Sequence[float] | Array) -> tuple[float, ...]:
    return tuple(np.clip(np.asarray(twist, dtype=float), -1.0, 1.0).tolist())
