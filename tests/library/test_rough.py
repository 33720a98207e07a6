"""Rough scenarios and sketches, against full accuracy."""

import numpy as np
import pytest
from hypothesis import given, settings

import psdcore
from psdcore import Scenario

from ..helpers import assert_logs
from .generate import detailed_scenario, seeds
from .test_sensor import SIPM


@pytest.mark.parametrize("noise", ["gaussian", "poisson"])
@settings(max_examples=20)
@given(seeds)
def test_a_rough_scan_is_right_to_three_digits(noise, seed):
    scenario = Scenario.from_dict(detailed_scenario(seed, noise, largest=None if noise == "gaussian" else 100))
    totals = np.unique(np.round(scenario.total * np.array([0.7, 1, 1.4])))
    quick, exact = (psdcore.scan(each, totals) for each in (psdcore.rough(scenario), scenario))
    assert_logs([quick.log_signal, quick.log_background], [exact.log_signal, exact.log_background], 5e-4)


@pytest.mark.parametrize("preset", psdcore.presets())
def test_a_sketch_is_right_to_three_digits(preset):
    scenario = psdcore.load(preset).with_changes({"light_yield": 1.013 * psdcore.load(preset).light_yield})
    sketch = psdcore.Sketch(scenario)
    grid = sketch.default_thresholds(140)
    quick = sketch.roc(grid), sketch.distribution(grid)
    for ours, exact in zip(quick, (psdcore.roc(scenario, grid), psdcore.distribution(scenario, grid)), strict=True):
        for name in ("log_signal_contributions", "log_background_contributions"):
            assert_logs(getattr(ours, name), getattr(exact, name), 5e-4)


@pytest.mark.parametrize("threshold", [97, 135])
@pytest.mark.parametrize(
    "fractions", [None, {"kind": "table", "x": [3, 5, 6], "y": [0.8, 0.8, 0.3]}], ids=["near", "far"]
)
def test_the_default_energies_hold_the_events_that_leak(threshold, fractions):
    """With the table, they come from energies that hardly ever give this total."""
    changes = {"cut.kind": "threshold", "cut.threshold": threshold}
    scenario = SIPM.with_changes(changes | ({"background.prompt_fraction": fractions} if fractions else {}))
    energy, result = psdcore.posterior(scenario).background.energy, psdcore.evaluate(scenario).populations[1]
    # The table's kink is sharper than the default step.
    own = psdcore.posterior(scenario, np.linspace(energy[0], 16, 750)).populations[1]
    shares = np.exp(own.log_density + own.log_acceptance - result.log_acceptance)
    assert np.trapezoid(shares, own.energy) == pytest.approx(1, abs=0.02)


def test_a_rough_efficiency_drops_only_what_is_negligible():
    energies = [2.5, 20, 40, 90]
    quick, exact = (psdcore.efficiency(each, 500, 520, energies).log_efficiency for each in (psdcore.rough(SIPM), SIPM))
    assert (quick == -np.inf).tolist() == (exact < np.log(1e-82)).tolist() == [True, True, False, False]
    assert_logs(quick[2:], exact[2:], 5e-4)


def test_a_map_that_takes_its_highest_totals_first_keeps_each_in_its_place():
    totals, spreads = [90, 150, 120], [0.01, 0.03]
    found = psdcore.sweep(SIPM, {"total": totals, "background.yield_spread": spreads}).log_background
    scans = [psdcore.scan(SIPM.with_changes({"background.yield_spread": each}), totals) for each in spreads]
    assert_logs(found.T, [each.log_background for each in scans])
