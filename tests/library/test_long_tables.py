"""Long curves and many lines, whose rows are integrated in groups, against sums that take each row alone."""

import numpy as np
import pytest

import psdcore
from psdcore import Scenario

from ..helpers import assert_logs, logs_of
from . import twin
from .generate import random_scenario, with_long_curves_and_lines

_ENERGY = np.linspace(10, 1000, 3000)
_SMOOTH = 0.4 + np.sqrt(_ENERGY) / 300


@pytest.mark.parametrize(
    ("noise", "largest", "seed"),
    [("gaussian", None, seed) for seed in range(12)]
    + [("poisson", 60, seed) for seed in range(12, 16)]
    + [("photoelectron", 10, seed) for seed in (16, 17)],
)
def test_random_ones_agree_with_the_slow_twin(noise, largest, seed):
    mapping = with_long_curves_and_lines(random_scenario(seed, noise, largest=largest), seed, 1000 if largest else 4000)
    result = psdcore.evaluate(Scenario.from_dict(mapping))
    panels = 6000 if noise == "gaussian" else 100
    assert_logs(logs_of(result), twin.log_acceptances(mapping, result.threshold, result.signal_side == "above", panels))


@pytest.mark.parametrize(
    "change",
    [0.0, 8e-6 * (-1) ** np.arange(3000), 1.5e-5 * (np.arange(3000) == 1500), 2e-3 * (np.arange(3000) == 1600)],
    ids=["smooth", "zigzag", "small stray row", "stray row"],
)
def test_kinks_too_small_to_matter_near_the_band_still_count_in_its_far_tail(change):
    curve = {"kind": "table", "x": _ENERGY.tolist(), "y": (_SMOOTH + change).tolist()}
    events = {"prompt_fraction": curve, "prior": {"kind": "uniform", "low": 10, "high": 1000}}
    noise = {"kind": "gaussian", "variance_per_count": 0.2, "prompt_variance": 1, "late_variance": 1}
    mapping = {"total": 500, "noise": noise, "cut": {"kind": "threshold", "threshold": 0}}
    scenario = Scenario.from_dict(mapping | {"format": 1, "signal": events, "background": events})
    assert scenario.first_response().cells.rough_curves.size
    cuts = np.linspace(230, 430, 21)
    expected = [twin.log_contributions(mapping | {"signal": events}, "signal", cut, True, 6000) for cut in cuts[::5]]
    assert_logs(psdcore.roc(scenario, cuts).log_signal[::5], np.ravel(expected))
    assert_logs([psdcore.roc(scenario, [cut]).log_signal for cut in cuts[::5]], expected)


def test_lines_beside_a_density_are_their_sum():
    rng = np.random.default_rng(0)
    lines = {"kind": "lines", "energy": rng.uniform(10, 400, 3000), "weight": rng.random(3000)}
    priors = [lines, {"kind": "exponential", "low": 150, "high": 1000, "scale": 100}]
    priors.append({"kind": "mixture", "parts": [{"weight": 1, "prior": prior} for prior in priors]})
    paper = psdcore.load("paper-gaussian")
    scans = [
        psdcore.scan(paper.with_changes({"background.prior": prior}), [5, 150, 300, 400, 2000]) for prior in priors
    ]
    first, second, both = (each.log_background + each.background.log_total_density for each in scans)
    assert_logs(both, np.logaddexp(first, second) - np.log(2))


@pytest.mark.parametrize("noise", ["gaussian", "poisson"])
@pytest.mark.parametrize(
    "fraction", [_SMOOTH.round(3), _SMOOTH + 0.004 * (_ENERGY // 37 % 2)], ids=["rounded", "stepped"]
)
def test_rounded_and_stepped_curves_agree_with_the_twin_in_both_far_tails(noise, fraction):
    curve = {"kind": "table", "x": _ENERGY.tolist(), "y": fraction.tolist()}
    scenario = psdcore.load(f"paper-{noise}").with_changes({"total": 60, "signal.prompt_fraction": curve})
    for side, cut in (("above", 58.5), ("below", 1.5)):
        found = psdcore.roc(scenario.with_changes({"signal_side": side}), [cut]).log_signal
        assert_logs(found, twin.log_contributions(scenario.to_dict(), "signal", cut, side == "above"))


@pytest.mark.parametrize("stray", [0.0, 1e-8, 1e-4], ids=["smooth", "slight stray row", "stray row"])
def test_a_spectrum_under_a_long_cut_table_is_the_sum_over_its_rows(stray):
    totals = np.linspace(300, 360, 1201)
    fraction = 0.5 + np.sqrt(totals) / 100 + stray * (np.arange(totals.size) == 611)
    table = {"kind": "table", "x": totals, "y": fraction}
    scenario = psdcore.load("paper-gaussian").with_changes({"cut.kind": "fraction", "cut.fraction": table})
    x, w = np.polynomial.legendre.leggauss(3)
    scan = psdcore.scan(scenario, (totals[:-1, None] + 0.025 * (x + 1)).ravel())
    logs = scan.log_background + scan.background.log_total_density + np.log(0.025 * np.tile(w, 1200))
    assert_logs(psdcore.spectrum(scenario, [300, 360]).log_background, [np.logaddexp.reduce(logs)])
