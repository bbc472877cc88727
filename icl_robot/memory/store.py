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
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from icl_robot.context.demo import Demo
from icl_robot.context.observation import Observation
from icl_robot.errors import UserError
from icl_robot.formats.bag import is_being_written
from icl_robot.formats.episode import EpisodeWriter, close_episode, read_episode
from icl_robot.formats.files import move, write_atomically

STORE_VERSION = 1
KINDS = ("demo", "probe", "attempt")
MAX_SKILL_LENGTH = 500
INFO_FILE = "episode.json"
_ID = re.compile(r"[0-9a-f]{12}")
_TABLE = """CREATE TABLE IF NOT EXISTS episodes (
    id TEXT PRIMARY KEY, skill TEXT NOT NULL, created REAL NOT NULL, duration REAL NOT NULL,
    observations INTEGER NOT NULL, kind TEXT NOT NULL, metadata TEXT NOT NULL)"""


@dataclass(frozen=True)
class EpisodeInfo:
    """A stored episode. ``created`` is in seconds since 1970, and ``metadata`` is any JSON."""

    id: str
    skill: str
    created: float
    duration: float
    observations: int
    kind: str = "demo"
    metadata: Mapping[str, Any] = field(default_factory=dict)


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
        paths = [self._spool / name for name in _ids(self._spool)]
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
            shown = read_episode(path).observations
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
                shutil.rmtree(path)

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
        return read_episode(self.path(episode_id))

    def cache_folder(self, episode_id: str) -> Path:
        """A place, not yet made, for what can be computed again. It goes with the episode."""
        return self._cache / self.info(episode_id).id

    def delete(self, episode_id: str) -> None:
        path = self.path(episode_id)
        with self._index() as index:
            if path.exists():
                move(path, self._trash / path.name)
            self._reconcile(index)

    def _spooled(self, spool: Path | str) -> Path:
        name = Path(spool).name
        if not _ID.fullmatch(name) or Path(spool) not in (Path(name), self._spool / name):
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
        path = self.root / "index.sqlite"
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            with (self.root / "lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                with closing(sqlite3.connect(path)) as index:
                    version = index.execute("PRAGMA user_version").fetchone()[0]
                    _check_version(version, self.root)
                    if not version:
                        index.executescript(f"{_TABLE}; PRAGMA user_version = {STORE_VERSION}")
                    self._reconcile(index)
                    yield index
        except OSError as error:
            raise UserError(f"cannot use the store {self.root}: {error}") from error
        except sqlite3.Error as error:
            raise UserError(
                f"cannot use the index {path} ({error}); remove it, and it is rebuilt from the bags"
            ) from error

    def _reconcile(self, index: sqlite3.Connection) -> None:
        for folder in (self._episodes, self._spool, self._trash):
            folder.mkdir(exist_ok=True)
        present = _ids(self._episodes)
        indexed = {row[0] for row in index.execute("SELECT id FROM episodes")}
        with index:
            for name in indexed - present:
                index.execute("DELETE FROM episodes WHERE id = ?", (name,))
            for name in present - indexed:
                row = _row(self._episodes / name)
                index.execute("INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        for name in _ids(self._trash):
            shutil.rmtree(self._cache / name, ignore_errors=True)
            shutil.rmtree(self._trash / name)


def _ids(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir() if _ID.fullmatch(path.name)}


def _row(bag: Path) -> list[Any]:
    try:
        info = json.loads((bag / INFO_FILE).read_bytes())
        _check_version(info["version"], bag)
        info |= {"id": bag.name, "metadata": json.dumps(info["metadata"])}
        return [info[column.name] for column in fields(EpisodeInfo)]
    except (OSError, json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
        raise UserError(
            f"cannot read {bag / INFO_FILE} ({error}); repair it, or move its folder elsewhere"
        ) from error


def _check_version(version: int, path: Path) -> None:
    if version > STORE_VERSION:
        raise UserError(
            f"{path} has store format {version}, and this icl_robot reads up to {STORE_VERSION}; "
            "upgrade icl_robot"
        )


def _checked(skill: str, kind: str, metadata: Mapping[str, Any] | None) -> dict[str, Any]:
    """Returns the metadata as it will be read back."""
    if kind not in KINDS:
        raise UserError(f"unknown kind of episode {kind!r}; choose from {', '.join(KINDS)}")
    if kind != "probe" and not skill.strip():  # one probe serves every skill
        raise UserError("the skill needs a name")
    if len(skill) > MAX_SKILL_LENGTH:
        raise UserError(f"a skill's name has at most {MAX_SKILL_LENGTH} characters")
    if re.search("[\ud800-\udfff]", skill):
        raise UserError(f"the skill's name {skill!r} is not valid Unicode")
    try:
        return dict(json.loads(json.dumps(dict(metadata or {}), allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise UserError(f"an episode's metadata must be JSON: {error}") from error
