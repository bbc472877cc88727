"""A device with a dead-man control, which must be released before it counts as pressed."""

from math import inf

from icl_robot.nodes.teleop.devices import Reading


class Panel:
    """Times are seconds on any one clock.

    Args:
        name: Completes "the ... fell silent".
        timeout: A longer silence is an unplugging.
        echoes: The driver goes on repeating an unplugged device's last reading, as spacenav does.
            No hand holds six axes exactly still, so such repeats count as silence.
    """

    def __init__(self, name: str, timeout: float, echoes: bool = False) -> None:
        self.name, self._timeout, self._echoes = name, timeout, echoes
        self.reading = Reading()
        self._heard, self._ready = -inf, False

    def hear(self, reading: Reading, now: float) -> frozenset[str]:
        """Returns the actions whose buttons have just gone down."""
        if self._echoes and any(reading.twist) and reading == self.reading:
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
