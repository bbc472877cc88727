"""A device with a dead-man control, which must be released before it counts as pressed."""

from collections.abc import Sequence
from math import inf

from icl_robot.nodes.teleop.devices import Reading

MAX_REST = 2.0  # seconds for which an echo may hold the dead-man down, with the axes at zero


class Panel:
    """Times are seconds on any one clock.

    Args:
        name: Completes "the ... fell silent".
        timeout: A longer silence is an unplugging.
        echoes: The driver goes on repeating an unplugged device's buttons, as spacenav does, with
            its axes at zero or as they last were. No hand holds six axes exactly still, so repeats
            count as silence: at once if they would move the arm, else after ``MAX_REST``.
    """

    def __init__(self, name: str, timeout: float, echoes: bool = False) -> None:
        self.name, self._timeout, self._echoes = name, timeout, echoes
        self.reading = Reading()
        self._heard, self._ready = -inf, False
        self._axes: tuple[float, ...] = ()
        self._changed = -inf

    def hear(self, reading: Reading, now: float, axes: Sequence[float] = ()) -> frozenset[str]:
        """Returns the actions whose buttons have just gone down.

        The raw ``axes`` tremble even at full deflection, where the twist is clipped.
        """
        if (reading, tuple(axes)) != (self.reading, self._axes):
            self._axes, self._changed = tuple(axes), now
        elif (
            self._echoes and reading.held and (any(reading.twist) or now - self._changed > MAX_REST)
        ):
            return frozenset()
        before = self.reading.pressed
        if self.is_silent(now):
            self._ready, before = False, reading.pressed
        self.reading, self._heard = reading, now
        self._ready |= reading.released
        actions = reading.pressed - before
        return actions if self.is_engaged(now) else actions - {"grip"}

    def is_silent(self, now: float) -> bool:
        return now - self._heard > self._timeout

    def is_engaged(self, now: float) -> bool:
        return self._ready and not self.reading.released and not self.is_silent(now)

    def block(self) -> None:
        """It stays disengaged until its dead-man has been released."""
        self._ready = False
