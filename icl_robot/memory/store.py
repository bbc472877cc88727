"""Episodes on disk: one bag each, and an SQLite index of them.

An episode exists once its folder is in ``episodes/``. That rename is the only step that counts,
and the index follows the folders, so a crash at any point leaves a whole episode or none.
"""

import fcntl
import json
import re
import shutil
import sqlite3
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from icl_robot.context.demo import Demo
from icl_robot.context.observation import Observation
from icl_robot.errors import UserError
from icl_robot.formats.bag import is_being_written
from icl_robot.formats.episode import EpisodeWriter, close_episode, read_episode
from icl_robot.formats.files import move, write_atomically, writing
from icl_robot.memory.index import ID, INFO_FILE, STORE_VERSION, EpisodeInfo, ids_in, open_index
from icl_robot.memory.spool import Label

KINDS = ("demo", "probe", "attempt")
MAX_SKILL_LENGTH = 500


class Store:
    """Any number of threads and processes may use one folder: each operation takes a lock."""

    def __init__(self, root: Path) -> None:
        self.root = Path(root).expanduser().absolute()
        self._episodes, self._spool = self.root / "episodes", self.root / "spool"
        self._trash, self._cache = self.root / "trash", self.root / "cache"
        with self._index():
            pass

    def spool_path(self) -> Path:
        """A new place for an ``EpisodeWriter``. Pass it to ``commit`` or ``discard`` afterwards."""
        return self._spool / uuid.uuid4().hex[:12]

    def unfinished(self) -> list[Path]:
        """Recordings that nobody is writing, and that were neither committed nor discarded."""
        with self._index():
            paths = [self._spool / name for name in ids_in(self._spool)]
        return sorted(path for path in paths if not is_being_written(path))

    def commit(
        self,
        skill: str,
        spool: Path | str,
        kind: str = "demo",
        metadata: Mapping[str, Any] | None = None,
    ) -> EpisodeInfo:
        """Keep a recording, given by its spool path or name. On an error it stays in the spool."""
        plain = _checked(skill, kind, metadata)
        with self._index():
            path = self._spooled(spool)
            if not path.is_dir():
                raise UserError(f"there is no recording {path.name} in {self._spool}")
            plain = {**Label.read(path).metadata, **plain}
            shown = _trimmed(read_episode(path), plain).observations
            close_episode(path)
            duration = shown[-1].stamp - shown[0].stamp
            info = EpisodeInfo(path.name, skill, time.time(), duration, len(shown), kind, plain)
            text = json.dumps({"version": STORE_VERSION, **asdict(info)}, indent=2)
            write_atomically(path / INFO_FILE, text.encode())
            move(path, self._episodes / info.id)
        return self.info(info.id)

    def add(
        self,
        skill: str,
        observations: Iterable[Observation],
        kind: str = "demo",
        metadata: Mapping[str, Any] | None = None,
    ) -> EpisodeInfo:
        """Spool and commit in one call."""
        _checked(skill, kind, metadata)
        with EpisodeWriter(self.spool_path()) as writer:
            for observation in observations:
                writer.write(observation)
        return self.commit(skill, writer.path, kind, metadata)

    def discard(self, spool: Path | str) -> None:
        with self._index():
            path = self._spooled(spool)
            if is_being_written(path):
                raise UserError(f"the recording {path} is still being written")
            if path.exists():
                move(path, self._trash / path.name)  # half a recording must not be left
                self._empty_trash()

    def episodes(self, skill: str | None = None, kind: str | None = "demo") -> list[EpisodeInfo]:
        """Oldest first. None means every skill, or every kind."""
        return self._select("(:skill IS NULL OR skill = :skill) AND kind = ifnull(:kind, kind)",
                            skill=skill, kind=kind)  # fmt: skip

    def skills(self) -> list[str]:
        return sorted({episode.skill for episode in self.episodes()})

    def info(self, episode_id: str) -> EpisodeInfo:
        found = self._select("id = :id", id=episode_id)
        if not found:
            raise UserError(f"there is no episode {episode_id!r} in {self.root}")
        return found[0]

    def path(self, episode_id: str) -> Path:
        """The episode's bag."""
        return self._episodes / self.info(episode_id).id

    def read(self, episode_id: str) -> Demo:
        """Without the idle ends, which only the bag itself still has."""
        info = self.info(episode_id)
        return _trimmed(read_episode(self._episodes / info.id), info.metadata)

    def cache_folder(self, episode_id: str) -> Path:
        """A place, not yet made, for what can be computed again. It goes with the episode."""
        return self._cache / self.info(episode_id).id

    def delete(self, episode_id: str) -> None:
        path = self.path(episode_id)
        with self._index():
            if path.exists():
                move(path, self._trash / path.name)
            self._empty_trash()

    def _spooled(self, spool: Path | str) -> Path:
        name = Path(spool).name
        if not ID.fullmatch(name) or Path(spool) not in (Path(name), self._spool / name):
            raise UserError(f"{str(spool)!r} is not a recording in {self._spool}")
        return self._spool / name

    def _select(self, condition: str, **values: str | None) -> list[EpisodeInfo]:
        query = f"SELECT * FROM episodes WHERE {condition} ORDER BY created, id"
        with self._index() as index:
            try:
                rows = index.execute(query, values).fetchall()
            except UnicodeEncodeError:  # such a name cannot have been stored
                return []
        return [EpisodeInfo(*row[:6], metadata=json.loads(row[6])) for row in rows]  # type: ignore[misc]

    @contextmanager
    def _index(self) -> Iterator[sqlite3.Connection]:
        """Locks the store, and yields its index, up to date."""
        with writing(self.root):
            self.root.mkdir(parents=True, exist_ok=True)
            with (self.root / "lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                with open_index(self.root / "index.sqlite", self._episodes) as index:
                    self._spool.mkdir(exist_ok=True)
                    self._trash.mkdir(exist_ok=True)
                    self._empty_trash()
                    yield index

    def _empty_trash(self) -> None:
        for name in ids_in(self._trash):
            shutil.rmtree(self._cache / name, ignore_errors=True)
            shutil.rmtree(self._trash / name)


def check_skill(skill: str, kind: str) -> None:
    if kind != "probe" and not skill.strip():  # one probe serves every skill
        raise UserError("the skill needs a name")
    if len(skill) > MAX_SKILL_LENGTH:
        raise UserError(f"a skill's name has at most {MAX_SKILL_LENGTH} characters")
    if re.search("[\ud800-\udfff]", skill):
        raise UserError(f"the skill's name {skill!r} is not valid Unicode")


def _trimmed(demo: Demo, metadata: Mapping[str, Any]) -> Demo:
    try:
        return Demo(demo.observations[slice(*metadata.get("span", (0, None)))])
    except TypeError as error:
        raise UserError("an episode's metadata reserves `span` for two indices") from error


def _checked(skill: str, kind: str, metadata: Mapping[str, Any] | None) -> dict[str, Any]:
    """Returns the metadata as it will be read back."""
    if kind not in KINDS:
        raise UserError(f"unknown kind of episode {kind!r}; choose from {', '.join(KINDS)}")
    check_skill(skill, kind)
    try:
        return dict(json.loads(json.dumps(dict(metadata or {}), allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise UserError(f"an episode's metadata must be JSON: {error}") from error
