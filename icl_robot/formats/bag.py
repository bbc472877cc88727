"""A rosbag2 folder with one MCAP file, written so that a crash leaves it readable."""

import fcntl
import os
import struct
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import yaml
from mcap.exceptions import McapError
from mcap.records import Channel, Chunk, Footer, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import Writer
from rosbags.typesys import Stores, get_typestore
from zstandard import ZstdError

from icl_robot.errors import UserError
from icl_robot.formats.files import write_atomically, writing

DATA_FILE = "episode.mcap"
METADATA_FILE = "metadata.yaml"
SYNC_PERIOD = 1.0  # seconds of data that a power cut may cost
CHUNK_BYTES = 2048  # MCAP writes only whole chunks, so this is what a killed process may lose
_DAMAGE = (McapError, ZstdError, struct.error, ValueError, MemoryError, OverflowError)


@cache
def typestore() -> Any:
    return get_typestore(Stores.ROS2_HUMBLE)


@dataclass(frozen=True)
class Place:
    """Where a message lies: its chunk's offset in the file, and its index in that chunk."""

    offset: int
    index: int


@dataclass(frozen=True)
class Entry:
    """A serialised message. ``time`` is in nanoseconds."""

    topic: str
    kind: str
    time: int
    data: bytes
    place: Place | None = None

    @classmethod
    def of(cls, topic: str, time: int, message: Any) -> "Entry":
        kind = message.__msgtype__
        return cls(topic, kind, time, bytes(typestore().serialize_cdr(message, kind)))

    def message(self) -> Any:
        return typestore().deserialize_cdr(self.data, self.kind)


class BagWriter:
    """Holds a lock on its file until ``close``, by which others know that it is alive.

    A write that fails ends the bag as a crash would: whatever followed it could not be read.
    """

    def __init__(self, folder: Path) -> None:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                self._file = (folder / DATA_FILE).open("xb")
            except FileExistsError as error:
                raise UserError(f"cannot start a recording in {folder}: it has one") from error
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self._folder = folder
        self._writer = Writer(self._file, chunk_size=CHUNK_BYTES)
        with self._writing():
            self._writer.start(profile="ros2")
        self._schemas: dict[str, int] = {}
        self._channels: dict[tuple[str, str], int] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._span: tuple[int, int] | None = None
        self._synced = time.monotonic()
        self.flush()

    def add(self, entry: Entry) -> None:
        """Entries must come in time order."""
        key = (entry.topic, entry.kind)
        if entry.kind not in self._schemas:
            text = typestore().generate_msgdef(entry.kind, ros_version=2)[0].encode()
            self._schemas[entry.kind] = self._writer.register_schema(entry.kind, "ros2msg", text)
        if key not in self._channels:
            self._channels[key] = self._writer.register_channel(
                entry.topic, "cdr", self._schemas[entry.kind], {"offered_qos_profiles": ""}
            )
        with self._writing():
            self._writer.add_message(self._channels[key], entry.time, entry.data, entry.time)
        self._counts[key] += 1
        self._span = (self._span[0] if self._span else entry.time, entry.time)

    def flush(self) -> None:
        with self._writing():
            self._file.flush()
            if time.monotonic() - self._synced >= SYNC_PERIOD:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()

    def close(self) -> None:
        if self._file.closed:
            return
        with self._writing(), self._file:
            self._writer.finish()
            self._file.flush()
            os.fsync(self._file.fileno())
            write_atomically(self._folder / METADATA_FILE, yaml.safe_dump(self._summary()).encode())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        if self._file.closed:
            raise UserError(f"the recording {self._folder} has ended")
        with writing(self._folder):
            try:
                yield
            except OSError:
                with suppress(OSError):
                    self._file.close()
                raise

    def _summary(self) -> dict[str, Any]:
        first, last = self._span or (0, 0)

        def extent() -> dict[str, Any]:
            return {
                "starting_time": {"nanoseconds_since_epoch": first},
                "duration": {"nanoseconds": last - first},
                "message_count": self._counts.total(),
            }

        plain = {"serialization_format": "cdr", "offered_qos_profiles": ""}
        topics = [
            {"topic_metadata": {"name": topic, "type": kind, **plain}, "message_count": count}
            for (topic, kind), count in self._counts.items()
        ]
        information = {
            "version": 5,  # Humble's, which later releases read too
            "storage_identifier": "mcap",
            "relative_file_paths": [DATA_FILE],
            "files": [{"path": DATA_FILE, **extent()}],
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
        }
        return {"rosbag2_bagfile_information": information | extent()}


def is_closed(folder: Path) -> bool:
    return (folder / METADATA_FILE).exists()


def is_being_written(folder: Path) -> bool:
    try:
        with (folder / DATA_FILE).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def read_entries(folder: Path) -> Iterator[Entry]:
    """Every message in file order. A bag that was never closed ends where it was cut off."""
    closed = is_closed(folder)
    schemas: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    with _open(folder) as file:
        size, offset = os.fstat(file.fileno()).st_size, 0
        try:
            for record in StreamReader(file, emit_chunks=True, record_size_limit=size).records:
                if isinstance(record, Footer):
                    return
                inside = breakup_chunk(record, True) if isinstance(record, Chunk) else []
                for index, item in enumerate(inside):
                    if isinstance(item, Schema):
                        schemas[item.id] = item.name
                    elif isinstance(item, Channel):
                        channels[item.id] = (item.topic, schemas[item.schema_id])
                    elif isinstance(item, Message):
                        topic, kind = channels[item.channel_id]
                        yield Entry(topic, kind, item.log_time, item.data, Place(offset, index))
                offset = file.tell()
        except (*_DAMAGE, KeyError) as error:
            if closed:
                raise UserError(f"the recording {folder} is damaged at byte {offset}") from error


def read_message(folder: Path, place: Place, kind: str) -> Any:
    with _open(folder) as file:
        file.seek(place.offset)
        try:
            chunk: Any = next(StreamReader(file, skip_magic=True, emit_chunks=True).records)
            message: Any = breakup_chunk(chunk, True)[place.index]
        except (*_DAMAGE, AttributeError, IndexError) as error:
            raise UserError(f"the recording {folder} is damaged at byte {place.offset}") from error
    return typestore().deserialize_cdr(message.data, kind)


def _open(folder: Path) -> BinaryIO:
    try:
        return (folder / DATA_FILE).open("rb")
    except OSError as error:
        raise UserError(f"cannot read the recording {folder}: {error.strerror}") from error
