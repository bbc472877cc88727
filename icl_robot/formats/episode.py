"""Observations in a rosbag2 bag.

Each observation is a JSON head on ``/observation``, then as many messages as the head announces.
"""

import json
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

from icl_robot.context.demo import MAX_OBSERVATIONS, Demo
from icl_robot.context.observation import CameraFrame, LazyFrames, Observation
from icl_robot.errors import UserError
from icl_robot.formats import bag, messages
from icl_robot.formats.bag import BagWriter, Entry, Place
from icl_robot.formats.files import move

EPISODE_VERSION = 1
HEAD_TOPIC = "/observation"
CACHED_FRAMES = 8

_Parts = tuple[tuple[str, str, Place], ...]  # each message's relative topic, type and place
_FrameKey = tuple[Path, _Parts, float | None]


class EpisodeWriter:
    """Spools observations into the new bag folder ``path``. Use it in a ``with``, or close it."""

    def __init__(
        self, path: Path, joint_names: Sequence[str] = (), base_frame: str = "base_link"
    ) -> None:
        self.path, self.count = Path(path), 0
        self._bag = BagWriter(self.path)
        self._joint_names, self._base_frame = joint_names, base_frame
        self._topics: dict[str, str] = {}
        self._stamp = 0.0

    def write(self, observation: Observation) -> None:
        time = messages.nanoseconds(observation.stamp)
        if observation.stamp < self._stamp:
            raise UserError(f"the stamps go backwards, from {self._stamp} to {observation.stamp}")
        if self.count >= MAX_OBSERVATIONS:
            raise UserError(f"a recording holds at most {MAX_OBSERVATIONS} observations")
        parts = messages.state_messages(observation, self._joint_names, self._base_frame)
        cameras = {}
        for name, frame in observation.frames.items():
            topic = self._topic(name)
            own_stamp = None if frame.stamp is None else float(frame.stamp)
            cameras[name] = {"topic": topic, "stamp": own_stamp}
            stamp = observation.stamp if own_stamp is None else own_stamp
            drawn = messages.frame_messages(
                frame, stamp, topic.rpartition("/")[2], self._base_frame
            )
            parts |= {f"{topic}/{part}": message for part, message in drawn.items()}
        head = {
            "version": EPISODE_VERSION,
            "stamp": observation.stamp,
            "messages": len(parts),
            "cameras": cameras,
        }
        parts = {HEAD_TOPIC: messages.make("std_msgs/String", data=json.dumps(head)), **parts}
        # Serialise everything first, so that bad input leaves no half observation behind.
        for entry in [Entry.of(topic, time, message) for topic, message in parts.items()]:
            self._bag.add(entry)
        self._bag.flush()
        self._stamp, self.count = observation.stamp, self.count + 1

    def close(self) -> None:
        self._bag.close()

    def __enter__(self) -> "EpisodeWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _topic(self, camera: str) -> str:
        legal = re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", camera)
        name = camera if legal else f"unnamed{len(self._topics)}_"
        return self._topics.setdefault(camera, f"/cameras/{name}")


def read_episode(path: Path) -> Demo:
    """The recording, up to its last whole observation. A frame is decoded when it is read."""
    path, observations = Path(path).absolute(), []
    decode = lru_cache(maxsize=CACHED_FRAMES)(_decode_frame)
    for head, entries in _groups(path):
        by_topic = {entry.topic: entry for entry in entries}
        state = {
            field: messages.state_value(field, by_topic[topic].message())
            for field, topic in messages.STATE_TOPICS.items()
            if topic in by_topic
        }
        keys = {
            name: (path, _parts(entries, camera["topic"] + "/"), camera["stamp"])
            for name, camera in head["cameras"].items()
        }
        observations.append(Observation(head["stamp"], _stored_frames(keys, decode), **state))
    if len(observations) < 2:
        raise UserError(f"the recording {path} has {len(observations)} observations; it needs 2")
    return Demo(observations)


def close_episode(path: Path) -> None:
    """Give a bag that was cut off the index and summary that stock tools need."""
    if bag.is_being_written(path):
        raise UserError(f"the recording {path} is still being written")
    if bag.is_closed(path):
        return
    draft = path / ".repair"
    shutil.rmtree(draft, ignore_errors=True)
    try:
        with closing(BagWriter(draft)) as writer:
            for _, entries in _groups(path):
                for entry in entries:
                    writer.add(entry)
        for name in (bag.DATA_FILE, bag.METADATA_FILE):
            move(draft / name, path / name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _groups(path: Path) -> Iterator[tuple[dict[str, Any], list[Entry]]]:
    """Each whole observation's head, and its entries, the head's included."""
    head: dict[str, Any] = {}
    entries: list[Entry] = []
    for entry in bag.read_entries(path):
        if entry.topic == HEAD_TOPIC:
            head, entries = json.loads(entry.message().data), []
            if head["version"] > EPISODE_VERSION:
                raise UserError(
                    f"the recording {path} has format {head['version']}, and this icl_robot "
                    f"reads up to {EPISODE_VERSION}; upgrade icl_robot"
                )
        if head:
            entries.append(entry)
            if len(entries) > head["messages"]:
                yield head, entries
                head = {}


def _parts(entries: list[Entry], prefix: str) -> _Parts:
    return tuple(
        (entry.topic.removeprefix(prefix), entry.kind, entry.place)
        for entry in entries
        if entry.topic.startswith(prefix) and entry.place
    )


def _decode_frame(path: Path, parts: _Parts, stamp: float | None) -> CameraFrame:
    read = {part: bag.read_message(path, place, kind) for part, kind, place in parts}
    return messages.frame_of(read, stamp)


def _stored_frames(keys: dict[str, _FrameKey], decode: Callable[..., CameraFrame]) -> LazyFrames:
    return LazyFrames(keys, lambda name: decode(*keys[name]))
