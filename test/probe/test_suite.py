"""The probe suite's figures."""

from icl_robot.evaluation import probe as suite


def test_the_suite_reports_its_figures():
    report = suite.evaluate("ur5e", episodes=1, seed=1, workers=1, scenarios=["accuracy", "bumps"])
    summary = report["summary"]
    assert summary["p95_mm"] <= 5.0 and summary["bad_accepted"] == summary["refusals"] == 0
    assert (summary["bump_noticed"], summary["false_alarms"], summary["undisturbed_runs"]) == (
        1,
        0,
        2,
    )


def test_the_summary_counts_refusals_and_pairs_seeds():
    probe = {"scenario": "accuracy", "motion_seconds": 10.0, "compute_seconds": 1.0}
    records = [
        probe | {"error_mm": 1.0},
        probe | {"error_mm": 11.0},
        *[probe | {"refusal": ""}] * 2,
    ]
    records += [
        {"scenario": "changes", "seed": seed, "condition": condition, "success": seed < wins}
        for condition, wins in (("unshifted", 20), ("after_shift", 10))
        for seed in range(20)
    ]
    summary = suite.summarise(records)
    assert (summary["bad_accepted"], summary["refusals"], summary["median_mm"]) == (1, 0.5, 6.0)
    assert (summary["success_unshifted"], summary["success_after_shift"]) == (1.0, 0.5)
    low, high = summary["success_after_shift_difference_interval"]
    assert low < -0.5 < high < 0.0
