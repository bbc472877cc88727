"""Probes and calibrations in a store."""

from dataclasses import replace

import pytest

from icl_robot.context.system import CameraModel, SystemModel
from icl_robot.evaluation.probe_rig import (
    error_at_centre,
)
from icl_robot.geometry.poses import (
    make_pose,
)
from icl_robot.memory.calibrations import Calibrations, Move, probe_metadata
from icl_robot.memory.store import Store
from icl_robot.probe.footage import ProbeRefused


def test_a_stored_probe_calibrates_and_a_refused_one_changes_nothing(probed, tmp_path):
    def stored(triplets):
        seen = dict.fromkeys(one for triplet in triplets for one in triplet.observations)
        moves = [  # as a second camera would stamp them
            Move(
                t.start.stamp + 0.03,
                t.end.stamp + 0.03,
                replace(t.action, times=t.action.times - 0.03),
            )
            for t in triplets
        ]
        return store.add("", seen, "probe", probe_metadata(moves)).id

    store, box = Store(tmp_path), [0.0] * 6
    assert not Calibrations(store).current().cameras
    good = stored(probed[1])
    Calibrations(store).calibrate(good, box)
    with pytest.raises(ProbeRefused, match="not 2"):
        Calibrations(store).calibrate(stored(probed[1][:2]), box)
    system = Calibrations(Store(tmp_path)).current()
    assert error_at_centre(probed[0], "eye", system.cameras["eye"]) < 0.002
    assert system.lag == pytest.approx(probed[2].lag)
    assert [episode.id for episode in store.episodes(kind="probe")] == [good]


def test_a_users_new_calibration_replaces_what_a_bump_made_of_the_old(tmp_path):
    old, new, mended = (CameraModel(make_pose((x, 0.0, 0.5))) for x in (1.0, 1.1, 1.02))
    system, kept = SystemModel().with_given({"a": old, "b": old}), Calibrations(Store(tmp_path))
    bumped = replace(system.cameras["a"], mount_from_camera=mended.mount_from_camera, stale=True)
    kept.keep(system.with_camera("a", bumped))

    def places(**given):
        cameras = kept.current().with_given(given).cameras
        return [cameras[name].mount_from_camera[0, 3] for name in "ab"]

    assert places(a=old, b=new) == [1.02, 1.1]
    assert places(a=new, b=old) == [1.1, 1.0]
