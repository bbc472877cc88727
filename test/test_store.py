"""Episode bags, the store that keeps them, and the memory on top of it."""

import shutil
import signal
import sqlite3
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader

from icl_robot.context.lesson import Lesson, Step
from icl_robot.context.observation import CameraFrame, Observation
from icl_robot.errors import UserError
from icl_robot.evaluation import small_disk
from icl_robot.formats import episode
from icl_robot.formats.episode import EpisodeWriter, close_episode, read_episode
from icl_robot.geometry.poses import look_at
from icl_robot.memory import local, store
from icl_robot.memory.local import LocalMemory
from icl_robot.memory.store import Store

quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)


def observation(index, side=64):
    rng = np.random.default_rng(index)
    ramp = np.linspace(0, 255, side).astype(np.uint8)
    rgb = np.dstack(np.broadcast_arrays(ramp, ramp[:, None], np.uint8(index % 256)))
    depth = rng.integers(0, 3000, (side, side)).astype(np.float32) / np.float32(1000)
    floats = rng.random((side, side), np.float32)
    floats[0, 0] = np.nan
    intrinsics, stamp = [[60, 0, 31.5], [0, 61, 30.5], [0, 0, 1]], 1.7e9 + index / 10

    def pose():
        return look_at(rng.normal(size=3), rng.normal(size=3))

    frames = {
        "front": CameraFrame(rgb, depth, intrinsics, pose(), stamp - 0.013),
        "wrist/ü 1": CameraFrame(rgb, floats, intrinsics),
    }
    return Observation(
        stamp, frames, pose(), 0.03, rng.normal(size=7), rng.random((4, 7)), rng.normal(size=6),
        pose(), 0.0, 25.0,
    )  # fmt: skip


def record(path, count=3, side=64):
    with EpisodeWriter(path) as writer:
        for index in range(count):
            writer.write(observation(index, side))
    return path


def run_python(code, *arguments, prefix=()):
    prelude = "import os, sys; from pathlib import Path; from test_store import *\n"
    command = [*prefix, sys.executable, "-c", prelude + code, *map(str, arguments)]
    return subprocess.run(command, cwd=Path(__file__).parent, timeout=120).returncode


def test_everything_in_an_observation_comes_back(tmp_path):
    for index, read in enumerate(read_episode(record(tmp_path / "bag")).observations):
        written = observation(index)
        assert read.stamp == written.stamp
        for name in {field.name for field in fields(Observation)} - {"frames"}:
            np.testing.assert_allclose(getattr(read, name), getattr(written, name), atol=1e-12)
        assert list(read.frames) == list(written.frames)
        for name, frame in written.frames.items():
            back = read.frames[name]
            assert np.abs(back.rgb.astype(int) - frame.rgb).mean() < 2
            np.testing.assert_array_equal(back.depth, frame.depth)
            np.testing.assert_array_equal(back.intrinsics, frame.intrinsics)
            assert back.stamp == frame.stamp
        pose = written.frames["front"].base_from_camera
        np.testing.assert_allclose(read.frames["front"].base_from_camera, pose, atol=1e-12)
        assert read.frames["wrist/ü 1"].base_from_camera is None


def test_what_an_observation_lacks_stays_absent(tmp_path):
    with EpisodeWriter(tmp_path / "bag") as writer:
        writer.write(observation(0))
        writer.write(Observation(2e9, {}))
    last = read_episode(writer.path).observations[1]
    assert (len(last.frames), last.base_from_tcp, last.wrench, last.grip_force) == (0, *[None] * 3)


def test_a_refused_observation_spoils_nothing(tmp_path):
    with EpisodeWriter(tmp_path / "bag") as writer:
        writer.write(observation(1))
        with pytest.raises(UserError, match="backwards"):
            writer.write(observation(0))
        with pytest.raises(UserError, match="stamp"):
            writer.write(replace(observation(2), stamp=1e12))
        writer.write(observation(2))
    with pytest.raises(UserError, match="cannot start"):
        EpisodeWriter(writer.path)
    assert len(read_episode(writer.path).observations) == 2


def assert_other_readers_open(path, count):
    with AnyReader([path]) as reader:
        read = [(c.topic, reader.deserialize(raw, c.msgtype)) for c, _, raw in reader.messages()]
        assert len(read) == reader.message_count
    assert [message.data for topic, message in read if topic == "/gripper/force"] == [25.0] * count
    with (path / "episode.mcap").open("rb") as file:
        assert sum(1 for _ in make_reader(file, validate_crcs=True).iter_messages()) == len(read)


def test_other_readers_open_the_bag(tmp_path):
    assert_other_readers_open(record(tmp_path / "bag"), 3)


def test_memory_does_not_grow_with_images(tmp_path):
    path = record(tmp_path / "bag", count=60, side=256)
    tracemalloc.start()
    demo = read_episode(path)
    pixels = sum(
        f.rgb.nbytes + f.depth.nbytes for o in demo.observations for f in o.frames.values()
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < pixels / 5


def test_a_killed_recording_is_recovered_whole(tmp_path):
    code = (
        "writer = EpisodeWriter(Store(sys.argv[1]).spool_path())\n"
        "for index in range(5): writer.write(observation(index))\n"
        "os.kill(os.getpid(), signal.SIGKILL)"
    )
    assert run_python(code, tmp_path) == -signal.SIGKILL
    kept = Store(tmp_path)
    (path,) = kept.unfinished()
    assert len(read_episode(path).observations) == 5
    assert_other_readers_open(kept.path(kept.commit("pour", path).id), 5)


@pytest.fixture(scope="module")
def bag_bytes(tmp_path_factory):
    return (record(tmp_path_factory.mktemp("whole"), 6) / "episode.mcap").read_bytes()


@quick
@given(st.floats(0.0, 1.0))
def test_a_bag_cut_anywhere_gives_a_prefix(tmp_path_factory, bag_bytes, share):
    path = tmp_path_factory.mktemp("cut")
    (path / "episode.mcap").write_bytes(bag_bytes[: int(share * len(bag_bytes))])
    try:
        shown = read_episode(path).observations
    except UserError:
        assert share < 0.45
        return
    assert len(shown) >= int(6 * share) - 1
    for index, read in enumerate(shown):
        for name, frame in observation(index).frames.items():
            np.testing.assert_array_equal(read.frames[name].depth, frame.depth)
    close_episode(path)
    assert_other_readers_open(path, len(shown))


def test_damage_to_a_closed_bag_is_reported(tmp_path):
    file = record(tmp_path) / "episode.mcap"
    data = bytearray(file.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 400] = bytes(400)
    file.write_bytes(data)
    with pytest.raises(UserError, match="damaged"):
        read_episode(tmp_path)


def test_commit_list_restart_delete(tmp_path):
    first = Store(tmp_path)
    pour = first.commit("pour", record(first.spool_path()).name, metadata={"robot": "ur5e"})
    wipe = first.commit("wipe", record(first.spool_path(), 4))
    probe = first.add("", map(observation, range(2)), kind="probe")
    assert (pour.observations, pour.metadata) == (3, {"robot": "ur5e"})
    assert pour.duration == pytest.approx(0.2, abs=1e-5)

    second = Store(tmp_path)
    assert second.episodes() == [pour, wipe]
    assert second.episodes("wipe") == [wipe]
    assert second.episodes(kind=None) == [pour, wipe, probe]
    path = second.path(pour.id)
    second.delete(pour.id)
    assert first.skills() == ["wipe"] and not path.exists()
    with pytest.raises(UserError, match="no episode"):
        second.delete(pour.id)


@quick
@given(st.text(min_size=1, max_size=60).filter(str.strip))
@example("../../escape")
@example("'; DROP TABLE episodes; --")
@example("007")
@example("a\0b 杯子 🫖")
def test_any_skill_name_stays_text(tmp_path_factory, skill):
    kept = Store(tmp_path_factory.mktemp("names") / "store")
    info = kept.add(skill, [Observation(0, {}), Observation(1, {})])
    assert [found.skill for found in kept.episodes(skill)] == [skill]
    assert kept.episodes(skill + "x") == []
    assert list(kept.root.parent.iterdir()) == [kept.root]
    assert list((kept.root / "episodes").iterdir()) == [kept.root / "episodes" / info.id]


def test_a_refused_commit_keeps_the_recording(tmp_path):
    kept = Store(tmp_path / "store")
    path = record(kept.spool_path())
    for skill, cause in ((" ", "needs a name"), ("x" * 501, "at most"), ("\ud800", "Unicode")):
        with pytest.raises(UserError, match=cause):
            kept.commit(skill, path)
    with pytest.raises(UserError, match="JSON"):
        kept.commit("pour", path, metadata={"pose": np.eye(4)})
    for elsewhere in ("..", "", tmp_path / path.name):
        with pytest.raises(UserError, match="not a recording"):
            kept.discard(elsewhere)
    assert kept.unfinished() == [path]
    kept.discard(path)
    assert kept.unfinished() == []


def test_a_live_recording_is_left_alone(tmp_path):
    kept = Store(tmp_path)
    with EpisodeWriter(kept.spool_path()) as writer:
        for index in range(3):
            writer.write(observation(index))
        assert kept.unfinished() == []
        with pytest.raises(UserError, match="still being written"):
            kept.commit("pour", writer.path)


@pytest.mark.parametrize("moved", [False, True])
def test_a_crash_in_a_commit_loses_nothing(tmp_path, moved):
    path = record(Store(tmp_path).spool_path())
    code = (
        "move = store.move\n"
        f"store.move = lambda *paths: ({moved} and move(*paths), os.kill(os.getpid(), 9))\n"
        "Store(sys.argv[1]).commit('pour', sys.argv[2])"
    )
    assert run_python(code, tmp_path, path) == -signal.SIGKILL
    kept = Store(tmp_path)
    assert kept.unfinished() == ([] if moved else [path])
    if not moved:
        kept.commit("pour", path)
    (info,) = kept.episodes("pour")
    assert len(kept.read(info.id).observations) == 3


def test_commits_at_the_same_time(tmp_path):
    def commit(index):
        return Store(tmp_path).add(f"skill {index}", map(observation, range(2))).id

    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(commit, range(8)))
    assert {info.id for info in Store(tmp_path).episodes()} == ids and len(ids) == 8


def test_the_index_is_rebuilt_from_the_bags(tmp_path):
    info = Store(tmp_path).add("pour", map(observation, range(2)))
    (tmp_path / "index.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(UserError, match="remove it"):
        Store(tmp_path)
    (tmp_path / "index.sqlite").unlink()
    assert Store(tmp_path).episodes() == [info]


def test_newer_formats_are_refused(tmp_path, monkeypatch):
    Store(tmp_path)
    with closing(sqlite3.connect(tmp_path / "index.sqlite")) as index:
        index.execute(f"PRAGMA user_version = {store.STORE_VERSION + 1}")
    with pytest.raises(UserError, match="upgrade"):
        Store(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(episode, "EPISODE_VERSION", episode.EPISODE_VERSION + 1)
        path = record(tmp_path / "bag")
    with pytest.raises(UserError, match="upgrade"):
        read_episode(path)


def test_a_store_of_format_1_opens(tmp_path):
    """The fixture was written by the first release. Never write it again."""
    kept = Store(shutil.copytree(Path(__file__).parent / "data" / "store_v1", tmp_path / "store"))
    (info,) = kept.episodes("mug on the rack")
    last = kept.read(info.id).observations[-1]
    assert (info.observations, last.grip_force, last.joints.shape) == (2, 25.0, (7,))
    assert [frame.depth.shape for frame in last.frames.values()] == [(8, 8)] * 2


def test_lessons_are_cached_and_rebuilt(tmp_path, monkeypatch):
    studied = []

    def study(demo):
        studied.append(demo)
        poses = np.array([shown.base_from_tcp for shown in demo.observations])
        return Lesson(np.arange(len(poses)) / 10, poses, 0.08, (Step("grasp", 1, 1, 1, 0.0),))

    def lengths():
        return [len(d.times) for d in LocalMemory(Store(tmp_path), study).context("pour").demos]

    kept = Store(tmp_path)
    first, _ = (kept.add("pour", map(observation, range(count))) for count in (2, 3))
    assert lengths() == lengths() == [2, 3] and len(studied) == 2
    cache = kept.cache_folder(first.id)
    next(cache.iterdir()).write_bytes(b"torn")
    assert lengths() == [2, 3] and len(studied) == 3
    monkeypatch.setattr(local, "LESSON_VERSION", local.LESSON_VERSION + 1)
    assert lengths() == [2, 3] and len(studied) == 5
    kept.delete(first.id)
    assert lengths() == [3] and not cache.exists()


def test_an_unknown_skill_lists_the_known_ones(tmp_path):
    memory = LocalMemory(Store(tmp_path))
    with pytest.raises(UserError, match="none has been recorded"):
        memory.context("pour")
    memory.store.add("wipe", map(observation, range(2)))
    with pytest.raises(UserError, match=r"'pour'.*'wipe'"):
        memory.context("pour")


def fill_the_disk(disk):
    """Runs where ``disk`` is a small file system of its own."""
    kept = Store(disk / "store")
    first, second = (kept.add("pour", map(observation, range(2))) for _ in range(2))
    (disk / "room").write_bytes(bytes(10_000_000))
    writer = EpisodeWriter(kept.spool_path())
    with pytest.raises(UserError, match="is full"):
        for index in range(1000):
            writer.write(observation(index, 256))
    with pytest.raises(UserError, match="is full"):
        kept.commit("pour", writer.path)
    (kept.root / "index.sqlite").write_bytes(b"")
    with pytest.raises(OSError, match="No space"):
        (disk / "rest").write_bytes(bytes(8_000_000))
    assert len(Store(kept.root).episodes()) == 2
    kept.delete(first.id)
    (disk / "room").unlink()
    writer.close()
    info = kept.commit("pour", writer.path)
    assert kept.episodes("pour") == [second, info] and info.observations == writer.count > 5
    assert_other_readers_open(kept.path(info.id), writer.count)


def test_a_full_disk_keeps_what_was_written(tmp_path):
    if reason := small_disk.why_impossible():
        pytest.skip(reason)
    code = "fill_the_disk(Path(sys.argv[1]))"
    assert run_python(code, tmp_path, prefix=small_disk.on_small_disk(tmp_path)) == 0
