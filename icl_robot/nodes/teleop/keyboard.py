"""A terminal's bytes as a device. It reports no key-up, so a key is down while it repeats."""

import re
from math import inf

from icl_robot.nodes.teleop.devices import STILL, Reading

REPEAT = 0.12  # seconds; keys repeat at 25 Hz or so
FIRST_REPEAT = 0.7  # the longest usual wait before a held key starts to repeat

# Each pair moves along one axis of the twist, first in its positive direction.
JOG_KEYS = ("ws", "ad", "rf", "jl", "ki", "qe")
ACTION_KEYS = {
    "g": "grip",
    "\n": "record",
    "\r": "record",
    "\x1b[C": "keep",
    "\x1bOC": "keep",
    "\x1b[D": "redo",
    "\x1bOD": "redo",
    "\x7f": "discard",
    "\b": "discard",
}
LEGEND = """\
  w s  forward, back     a d  left, right     r f  up, down
  q e  turn              i k  tilt forward, back     j l  tilt left, right
  g    gripper           space (held)  follow the leader arm, or guide by hand
  Enter  record          right arrow  keep    left arrow  redo    Backspace  discard
  Ctrl-C  leave"""

_KEY = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1bO.|\x1b[^\[O]|[^\x1b]", re.DOTALL)
_UNFINISHED = re.compile(r"\x1b(\[[0-?]*[ -/]*|O)?\Z")
_TWISTS = {
    key: tuple(sign * (index == axis) for index in range(6))
    for axis, pair in enumerate(JOG_KEYS)
    for key, sign in zip(pair, (1.0, -1.0), strict=True)
}


class Keyboard:
    def __init__(self) -> None:
        self._rest = self._key = ""
        self._since = self._at = self._before = self._steered = -inf
        self._actions: dict[str, float] = {}

    def feed(self, text: str, now: float) -> None:
        """An escape sequence is one key, so that the D of a left arrow never moves the arm."""
        text = (self._rest if now - self._since < REPEAT else "") + text
        cut = found.start() if (found := _UNFINISHED.search(text)) else len(text)
        self._rest, self._since = text[cut:], now
        for key in _KEY.findall(text[:cut]):
            key = key.lower() if len(key) == 1 else key
            self._before = self._at if key == self._key else -inf
            self._key, self._at = key, now
            if key in ACTION_KEYS:
                self._actions[ACTION_KEYS[key]] = now
            if key in _TWISTS or key in (" ", "g"):
                self._steered = now

    def reading(self, now: float) -> Reading:
        down = now - self._at < REPEAT
        # Space counts once it repeats, or the controllers would switch twice in the wait for that.
        repeating = self._at - self._before < REPEAT
        held = down and (self._key in _TWISTS or (self._key == " " and repeating))
        return Reading(
            held,
            now - self._steered > FIRST_REPEAT,
            _TWISTS.get(self._key, STILL) if held else STILL,
            frozenset(name for name, at in self._actions.items() if now - at < FIRST_REPEAT),
        )
