from pathlib import Path

import pytest

from icl_robot import UserError
from icl_robot.evaluation.photos import evaluate

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "apc_shelf"


@pytest.mark.skipif(not DATA.is_dir(), reason="the shelf photographs are not beside the checkout")
def test_a_grasp_carries_over_between_real_views():
    summary = evaluate(DATA, episodes=1, seed=2, workers=1)["summary"]
    assert summary["median_mm"] <= 8.0
    assert summary["object_moved"]["median_mm"] < summary["object_moved"]["whole_scene_mm"] / 3


def test_a_folder_without_the_scene_is_named(tmp_path):
    with pytest.raises(UserError, match="holds no cam"):
        evaluate(tmp_path)
