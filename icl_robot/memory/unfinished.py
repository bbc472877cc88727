"""Recordings that were never stored. No run follows one until a person keeps it."""

from pathlib import Path

from icl_robot.errors import UserError
from icl_robot.memory.review import review
from icl_robot.memory.spool import Label, describe
from icl_robot.memory.store import EpisodeInfo, Store

INTERRUPTED = "it was left unfinished, so check with `icl-robot run --preview` that it is whole"


class Spool:
    def __init__(self, store: Store) -> None:
        self._store = store

    def recordings(self) -> list[EpisodeInfo]:
        """Oldest first."""
        return sorted(map(describe, self._store.unfinished()), key=lambda info: info.created)

    def prepare(self, name: str, skill: str = "") -> tuple[str, str]:
        """Does all but the commit. Returns the skill to store it under, and the warnings."""
        path = self._path(name)
        label = Label.read(path)
        if label.kind == "probe":
            raise UserError(f"{name} is part of a probe, which cannot be kept; probe again")
        if not (skill or label.skill):
            raise UserError(f"the recording {name} has no skill; name one with --skill")
        return skill or label.skill, "\n".join([INTERRUPTED, *review(path)])

    def keep(self, name: str, skill: str = "") -> tuple[EpisodeInfo, str]:
        skill, warnings = self.prepare(name, skill)
        return self._store.commit(skill, name), warnings

    def discard(self, name: str) -> None:
        self._store.discard(self._path(name))

    def _path(self, name: str) -> Path:
        paths = {path.name: path for path in self._store.unfinished()}
        if name not in paths:
            raise UserError(f"there is no unfinished recording {name!r}; `icl-robot list` has them")
        return paths[name]
