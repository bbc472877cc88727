"""The SQLite index of a store's episodes. It follows their folders, and is only a cache."""

import json
import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from icl_robot.errors import UserError

STORE_VERSION = 1
INFO_FILE = "episode.json"
ID = re.compile(r"[0-9a-f]{12}")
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


def ids_in(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir() if ID.fullmatch(path.name)}


@contextmanager
def open_index(path: Path, episodes: Path) -> Iterator[sqlite3.Connection]:
    """An up-to-date copy in memory, so that a store on a full disk can be read and pruned."""
    try:
        with closing(sqlite3.connect(path)) as file, closing(sqlite3.connect(":memory:")) as index:
            version = file.execute("PRAGMA user_version").fetchone()[0]
            _check_version(version, path.parent)
            if version:
                file.backup(index)
            else:
                index.executescript(f"{_TABLE}; PRAGMA user_version = {STORE_VERSION}")
            episodes.mkdir(exist_ok=True)
            _follow(index, episodes)
            if index.total_changes or not version:
                with suppress(sqlite3.OperationalError):  # no room: the next operation tries again
                    index.backup(file)
            yield index
    except sqlite3.Error as error:
        raise UserError(
            f"cannot use the index {path} ({error}); remove it, and it is rebuilt from the bags"
        ) from error


def _follow(index: sqlite3.Connection, episodes: Path) -> None:
    present = ids_in(episodes)
    indexed = {row[0] for row in index.execute("SELECT id FROM episodes")}
    with index:
        for name in indexed - present:
            index.execute("DELETE FROM episodes WHERE id = ?", (name,))
        for row in (_row(episodes / name) for name in present - indexed):
            index.execute("INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?)", row)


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
