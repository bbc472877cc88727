import json
import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from icl_robot.cli import options
from icl_robot.cli.main import main
from icl_robot.context.observation import Observation
from icl_robot.evaluation.video import VERDICT_FRAMES, Video
from icl_robot.memory.store import Store
from icl_robot.nodes.graph import default_store
from icl_robot.sim.arms import ARMS
from icl_robot.sim.layouts import TASKS


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from icl_robot.cli.main import make_parser; make_parser().format_help();"
        "print({'numpy', 'rclpy', 'torch'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_choices_are_the_simulators():
    assert (tuple(ARMS), TASKS) == (options.ROBOTS, options.TASKS)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("eval photos", "needs --data"),
        ("eval basics --data .", "takes no --data"),
        ("eval basics --episodes 0", "at least 1"),
        ("eval basics --json no/such/folder.json", "folder that exists"),
        ("run x --timeout nan", "positive number"),
        ("up franka --params no/such.yaml", "cannot read the parameter file"),
        ("up ur --namespace 1st", "a namespace is"),
        ("config ur --controllers", "loads every controller"),
        ("teleop", "needs a terminal"),
        ("list --store no/such/folder", "there is no store"),
    ],
)
def test_a_mistake_is_named(words, complaint, capsys):
    with pytest.raises(SystemExit) as ending:
        sys.exit(main(words.split()))
    assert ending.value.code == 2
    assert complaint in capsys.readouterr().err


def test_a_suite_gets_the_given_options_and_its_report_is_written(monkeypatch, tmp_path, capsys):
    suite = SimpleNamespace(evaluate=lambda **given: {"summary": {"success": 0.5}, "given": given})
    monkeypatch.setitem(sys.modules, "icl_robot.evaluation.basics", suite)
    assert main(["eval", "basics", "--seed", "0", "--json", str(tmp_path / "out.json")]) == 0
    assert json.loads((tmp_path / "out.json").read_text())["given"] == {"seed": 0}
    assert capsys.readouterr().out.split() == ["success", "0.5"]


def test_episodes_are_listed_and_deleted_without_a_graph(tmp_path, capsys):
    episode = Store(tmp_path).add("wipe; it", [Observation(stamp, {}) for stamp in (0.0, 1.0)])
    store = ["--store", str(tmp_path)]
    assert main(["list", *store]) == 0
    assert capsys.readouterr().out.startswith(episode.id)
    assert main(["delete", "..", *store]) == 2
    assert main(["delete", episode.id, *store]) == 0
    assert Store(tmp_path).episodes() == []


def test_without_a_graph_a_namespace_still_picks_its_store(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    nobody = SimpleNamespace(serves=lambda *_: False)
    monkeypatch.setattr(options, "connect", lambda _: nullcontext(nobody))
    store = Store(default_store(namespace="left"))
    episode = store.add("wipe", [Observation(stamp, {}) for stamp in (0.0, 1.0)])
    assert main(["delete", episode.id]) == 2
    assert main(["list", "--namespace", "left"]) == 0
    assert episode.id in capsys.readouterr().out
    assert main(["delete", episode.id, "--namespace", "left"]) == 0


def test_the_video_holds_the_captioned_frames(tmp_path):
    video, frame = Video(tmp_path / "a.mp4"), np.full((120, 160, 3), (200, 0, 0), np.uint8)
    video.add(0.0, frame)
    video.caption = "shown"
    video.add(0.1, frame)
    video.hold("the end")
    video.close()
    reader = cv2.VideoCapture(str(tmp_path / "a.mp4"))
    assert reader.get(cv2.CAP_PROP_FRAME_COUNT) == 1 + VERDICT_FRAMES
    np.testing.assert_allclose(reader.read()[1][10, 10], (0, 0, 200), atol=10)
