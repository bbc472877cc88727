"""One probe for all of these tests."""

import pytest
from scenes import rng, workcell

from icl_robot.evaluation.probe_rig import (
    run_probe,
)
from icl_robot.probe.calibration import calibrate


@pytest.fixture(scope="session")
def probed():
    cell = workcell(lag=0.08, gain=0.9)
    triplets = run_probe(cell, rng())
    return cell, triplets, calibrate(triplets)
