"""What is known of a recording before it is stored, so that it outlives its recorder."""

import json
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from icl_robot.errors import UserError
from icl_robot.formats.episode import read_episode
from icl_robot.formats.files import write_atomically, writing
from icl_robot.memory.index import EpisodeInfo

LABEL_FILE = "recording.json"


@dataclass(frozen=True)
class Label:
    """``metadata`` goes into the episode's."""

    skill: str = ""
    kind: str = "demo"
    metadata: Mapping[str, Any] = field(default_factory=dict)
    started: float = field(default_factory=time.time)

    def write(self, spool: Path) -> None:
        with writing(spool):
            write_atomically(spool / LABEL_FILE, json.dumps(asdict(self), indent=2).encode())

    @classmethod
    def read(cls, spool: Path) -> "Label":
        """A blank one, for a recording that has none."""
        try:
            return cls(**json.loads((spool / LABEL_FILE).read_bytes()))
        except FileNotFoundError:
            return cls()
        except (OSError, ValueError, TypeError) as error:
            raise UserError(f"cannot read {spool / LABEL_FILE} ({error}); remove it") from error


def describe(spool: Path) -> EpisodeInfo:
    """Reads the whole recording. One with nothing to keep has no observations."""
    label = Label.read(spool)
    try:
        shown = read_episode(spool).observations
    except UserError:
        shown = ()
    duration = shown[-1].stamp - shown[0].stamp if shown else 0.0
    return EpisodeInfo(spool.name, label.skill, label.started, duration, len(shown), label.kind)


def how_to_finish(name: str) -> str:
    return (
        f"`icl-robot recording keep {name}` stores it, "
        f"and `icl-robot recording discard {name}` removes it"
    )


def notice(spool: Path) -> str:
    try:
        label = Label.read(spool)
    except UserError as error:
        return str(error)
    if label.kind == "probe":
        return f"a probe was interrupted; `icl-robot recording discard {spool.name}` removes it"
    return f"a recording of {label.skill!r} is unfinished; {how_to_finish(spool.name)}"
