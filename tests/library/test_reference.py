"""Against an independent brute-force integrator, and against the paper."""

import json
import math
from pathlib import Path

import pytest

import psdcore

from ..helpers import assert_logs, logs_of

CASES, CASES_2 = (json.loads((Path(__file__).parents[1] / name).read_text()) for name in ("cases.json", "cases-2.json"))
POINTS = CASES["points"] + [case for case in CASES_2["points"] if case["group"] in ("populations", "sensor")]


@pytest.mark.parametrize("case", POINTS, ids=lambda case: case["name"])
def test_point(case):
    scenario = psdcore.Scenario.from_dict(case["scenario"])
    result = psdcore.evaluate(scenario)
    expected = [case["log_signal"], case["log_background"]]
    assert result.threshold == pytest.approx(case["threshold"], rel=1e-6)
    assert_logs(logs_of(result), expected)
    assert_logs([logs[0] for logs in logs_of(psdcore.roc(scenario, [case["threshold"]]))], expected)


@pytest.mark.parametrize(
    "case", [each for each in CASES_2["points"] if each["group"] == "pileup"], ids=lambda case: case["name"]
)
def test_pileup(case):
    scenario = psdcore.Scenario.from_dict(case["scenario"])
    expected = [case["log_signal"], case["log_background"]]
    assert_logs(logs_of(psdcore.evaluate(scenario)), expected, 0.01)
    assert_logs([logs[0] for logs in logs_of(psdcore.roc(scenario, [case["threshold"]]))], expected, 0.01)


@pytest.mark.parametrize("case", CASES["spectra"], ids=lambda case: case["name"])
def test_spectrum(case):
    result = psdcore.spectrum(psdcore.Scenario.from_dict(case["scenario"]), case["edges"])
    assert_logs(logs_of(result), [case["log_signal"], case["log_background"]])


def test_sixteen_printed_values_are_reproduced_and_eight_explained():
    entries = psdcore.paper_tables()
    differing = {(entry.table, entry.role, entry.total) for entry in entries if not entry.agrees}
    assert sum(entry.agrees for entry in entries) == 16
    assert differing == {(1, "signal", 100), (1, "signal", 200), (1, "signal", 300), (2, "background", 300)}
    assert all(bool(entry.note) != entry.agrees for entry in entries)


def test_no_energy_in_the_prior_leaks_as_little_as_table_2_prints():
    result = psdcore.posterior(psdcore.paper_scenario("poisson", 300), [1000.0])
    assert_logs(result.background.log_acceptance, [math.log(1.4e-22)], 0.04)


@pytest.mark.parametrize(
    ("noise", "changes", "direction"),
    [("gaussian", {}, 1), ("gaussian", {"noise.variance_per_count": 0.5}, 1), ("poisson", {}, -1)],
)
def test_leakage_rises_with_energy_only_under_gaussian_noise(noise, changes, direction):
    scenario = psdcore.paper_scenario(noise).with_changes(changes)
    low, middle, high = psdcore.posterior(scenario, [170, 200, 230]).background.log_acceptance * direction
    assert low < middle < high
