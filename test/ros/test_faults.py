import pytest

from icl_robot.errors import UserError
from icl_robot.evaluation import faults, injections, soak


def injection(kind, **figures):
    keys = ("stop_ms", "stop_wall_ms", "rest_s", "travel_m", "top_tool_speed", "real_time_factor")
    quiet = {"violations": [], "restarted": False, "early_stops": [], "disarmed": True}
    return {"kind": kind, "top_join_acceleration": 0, **dict.fromkeys(keys, 0), **quiet, **figures}


def test_a_dead_guard_is_judged_by_rest_and_a_live_one_by_braking():
    summary = injections.summarise(
        [
            injection("guard_frozen", stop_ms=1000, rest_s=0.4, violations=["tool speed"]),
            injection("jam", stop_ms=200, rest_s=0.9, restarted=True, disarmed=False),
        ]
    )
    assert (summary["worst_stop_ms"], summary["guard_dead_worst_rest_s"]) == (200, 0.4)
    assert (summary["limit_violations"], summary["restarts"]) == (1, 1)
    assert summary["left_armed"] == ["jam"]


def test_a_leak_shows_in_the_soak_and_warming_up_does_not():
    run = {"success": True, "violations": [], "tracking_rms_mm": 1.0, "tracking_max_mm": 2.0}
    pair = {"robot": "franka", "quirks": run, "ideal": run}
    sizes = [{"leaky": 100 + 2 * minute, "flat": 50 * min(minute, 2)} for minute in range(9)]
    records = [{**pair, "minute": minute, "megabytes": at} for minute, at in enumerate(sizes)]
    slopes = soak.summarise(records)["franka"]["megabytes_per_minute"]
    assert slopes == pytest.approx({"leaky": 2.0, "flat": 0.0}, abs=1e-6)


def test_an_unknown_scenario_lists_the_choices():
    with pytest.raises(UserError, match=r"choose from injections, .* guard_killed"):
        faults.evaluate(scenarios=["gremlins"])
