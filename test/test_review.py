"""What is done with a demo between its recording and its storing."""

from dataclasses import replace

import numpy as np
import pytest

from icl_robot.cli.main import main
from icl_robot.context.observation import CameraFrame, Observation
from icl_robot.errors import UserError
from icl_robot.formats.episode import EpisodeWriter, read_episode
from icl_robot.geometry.poses import make_pose
from icl_robot.memory.local import LocalMemory
from icl_robot.memory.review import MARGIN, active_span, dropped_frames, unseen_work
from icl_robot.memory.spool import Label
from icl_robot.memory.store import Store

DOWN = np.diag([1.0, -1.0, -1.0])
INTRINSICS = [[200.0, 0.0, 15.5], [0.0, 200.0, 15.5], [0.0, 0.0, 1.0]]


def demo(widths=(0.08, 0.08, 0.03, 0.03), depth=1.0, camera_x=0.0, drop=0.2):
    """Ten seconds: the tool comes down from 3 s to 5 s, and the fingers close from 6 s to 7 s."""
    rgb, camera = np.zeros((32, 32, 3), np.uint8), make_pose((camera_x, 0.0, 1.0), DOWN)
    frame = CameraFrame(rgb, np.full((32, 32), depth, np.float32), INTRINSICS, camera)
    rng, shown = np.random.default_rng(0), []
    for time in np.arange(100) / 10:
        place = rng.normal((0.0, 0.0, np.interp(time, (3, 5), (drop, 0.0))), 0.0002)
        width = np.interp(time, (0, 6, 7, 10), widths)
        shown.append(Observation(time, {"front": frame}, make_pose(place, DOWN), width))
    return shown


@pytest.mark.parametrize(
    ("changes", "active"), [({}, (3, 7)), ({"widths": [0] * 4}, (3, 5)), ({"drop": 0}, (6, 7))]
)
def test_only_rest_is_trimmed(changes, active):
    shown = demo(**changes)
    kept = shown[slice(*active_span(shown))]
    wanted = (active[0] - MARGIN, active[1] + MARGIN)
    assert (kept[0].stamp, kept[-1].stamp) == pytest.approx(wanted, abs=0.11)


def test_dropped_frames_are_counted():
    shown = demo()
    assert not [*dropped_frames(shown)]
    (warning,) = dropped_frames(shown[:40] + shown[48:])
    assert warning == "8 of 100 frames were dropped, with a gap of 0.9 s at 3.9 s"
    assert [*dropped_frames([seen for n, seen in enumerate(shown) if n % 5])]
    assert "2.0 frames a second" in next(dropped_frames(shown[::5]))


@pytest.mark.parametrize("widths", [(0.08, 0.08, 0.03, 0.03), [0.0] * 4])
def test_work_that_no_camera_measures_is_named(widths):
    assert not [*unseen_work(demo(widths))]
    for changes, cause in [
        ({"depth": 0.0}, "has no depth"),
        ({"depth": 0.6}, "is hidden"),
        ({"camera_x": 0.5}, "is outside"),
    ]:
        (warning,) = unseen_work(demo(widths, **changes))
        assert cause in warning


def left_unfinished(store, shown):
    with EpisodeWriter(store.spool_path()) as writer:
        Label("pour", metadata={"robot": "ur5e"}).write(writer.path)
        for seen in shown:
            writer.write(seen)
    (writer.path / "metadata.yaml").unlink()
    return writer.path.name


def test_an_unfinished_demo_is_followed_only_once_it_is_kept(tmp_path, capsys):
    store, where = Store(tmp_path), ["--store", str(tmp_path)]
    name = left_unfinished(store, demo())
    with pytest.raises(UserError, match=f"unknown skill(.|\n)*recording keep {name}"):
        LocalMemory(store).context("pour")
    assert main(["list", *where]) == 0
    assert name in capsys.readouterr().out.partition("Unfinished")[2]
    assert main(["recording", "discard", *where]) == 2
    assert main(["recording", "keep", *where]) == 0
    assert "left unfinished" in capsys.readouterr().err
    (info,) = store.episodes("pour")
    assert info.duration == pytest.approx(5.0, abs=0.21) and info.metadata["robot"] == "ur5e"
    assert len(store.read(name).observations) == info.observations
    assert len(read_episode(store.path(name)).observations) == 100


def test_an_idle_demo_is_kept_whole_with_a_warning(tmp_path, capsys):
    store, where = Store(tmp_path), ["--store", str(tmp_path)]
    still = [replace(seen, gripper_width=0.0) for seen in demo()[:20]]
    kept, discarded = left_unfinished(store, still), left_unfinished(store, still)
    assert main(["recording", "keep", *where]) == 2
    assert main(["recording", "keep", kept, "--skill", "wait", *where]) == 0
    assert "neither the arm nor the gripper moved" in capsys.readouterr().err
    assert main(["recording", "discard", discarded, *where]) == 0
    assert store.episodes("wait")[0].observations == 20 and not store.unfinished()
