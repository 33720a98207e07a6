"""Populations, band shapes, the far edge, the region and the expected events."""

import math

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import psdcore
from psdcore import Scenario, ScenarioError

from ..helpers import assert_logs, logs_of
from . import twin
from .generate import NOISES

PAPER = psdcore.load("paper-gaussian")
ARGON = psdcore.load("liquid-argon")
NEUTRONS = {
    "label": "neutrons",
    "rate": 2,
    "prompt_fraction": 0.64,
    "prior": {"kind": "uniform", "low": 0, "high": 400},
}
LINE = {
    "label": "a line",
    "rate": 300,
    "prompt_fraction": 0.55,
    "prior": {"kind": "lines", "energy": [150], "weight": [1]},
}
MIXED = PAPER.with_changes(
    {"signal.rate": 10, "background.rate": 1e6, "background.1": NEUTRONS, "background.2": LINE, "exposure": 3}
)


def refusal(scenario, changes):
    with pytest.raises(ScenarioError) as caught:
        scenario.with_changes(changes)
    return str(caught.value)


def test_a_path_with_no_index_means_the_first_population():
    changed = MIXED.with_changes({"background.prior.high": 800, "background.1.rate": 5})
    assert changed == MIXED.with_changes({"background.0.prior.high": 800, "background.1.rate": "5"})
    assert [each.prior.support()[1] for each in changed.background] == [800, 400, 150]
    assert [each.rate for each in changed.background] == [1e6, 5, 300]
    assert isinstance(changed.to_dict()["signal"], dict) and len(changed.to_dict()["background"]) == 3


def test_populations_are_copied_removed_and_kept_apart_by_name():
    copied = MIXED.with_changes({"background.3": "background.1", "signal.1": "background.1"})
    assert copied.background[3] == copied.signal[1] == MIXED.background[1]
    names = ["signal 1", "neutrons", "background 1", "neutrons (2)", "a line", "neutrons (3)"]
    assert [member.name for member in copied.members()] == names
    assert copied.with_changes({"background.3": "none", "signal.1": None}) == MIXED


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"background.1.rate": 0}, "background.1.rate: must be above 0"),
        ({"background.rate": 0}, "background.rate: must be above 0"),
        ({"background.7.rate": 1}, "background.7: does not exist"),
        ({"background.3.rate": 1}, "background.3.prompt_fraction: is missing"),
        ({"background.3": "signal.4"}, "cannot be copied"),
        ({"signal.0": None}, "signal: must have 1 to 50 populations"),
        ({"background": [NEUTRONS] * 51}, "must have 1 to 50 populations"),
        ({"background.1.prior.hihg": 1}, "background.1.prior.hihg: is not a known key"),
        ({"background.1.shape.0": "on", "noise": "poisson"}, "background.1.shape: needs Gaussian noise"),
        ({"signal.shape": [{"weight": 0.6, "shift": 0, "scale": 2}] * 2}, "add up to 1.2"),
        ({"signal.shape": [{"weight": 0.6, "shift": 0, "scale": 0}]}, "signal.shape.0.scale"),
        ({"region": {"low": 300, "high": 200}}, "region.low: must be below high"),
        ({"region.high": -5}, "region.high: must be above 0"),
        ({"region.low": 2e6, "noise": "photoelectron"}, "region.low: must be below this noise model's limit"),
        ({"cut.far_edge": 5}, "cut.far_edge: must be between -1 and 2"),
    ],
)
def test_refusals_name_the_population(changes, words):
    assert words in refusal(MIXED, changes)


def test_remarks_follow_their_population_when_one_before_it_is_removed():
    uncertainties = [{"field": f"background.{path}", "sd": 0.1} for path in ("rate", "1.rate", "2.prompt_fraction")]
    sources = [{"field": "background.2.rate", "status": "published"}, {"field": "background.rate", "status": "derived"}]
    fewer = MIXED.with_changes({"uncertainties": uncertainties, "sources": sources}).with_changes(
        {"background.0": None}
    )
    assert [each.field for each in fewer.uncertainties] == ["background.rate", "background.1.prompt_fraction"]
    assert [each.field for each in fewer.sources] == ["background.1.rate"]


def test_splitting_a_population_in_two_changes_nothing():
    halves = [MIXED.to_dict()["background"][0] | {"rate": rate} for rate in (3e5, 7e5)]
    split = MIXED.with_changes({"background": [*halves, NEUTRONS, LINE]})
    for study in (psdcore.evaluate, psdcore.expected, lambda each: psdcore.spectrum(each, [100, 200, 300])):
        assert_logs(logs_of(study(split)), logs_of(study(MIXED)))
    result = psdcore.evaluate(split)
    assert_logs(result.populations[1].log_share - result.populations[2].log_share, math.log(3 / 7))
    assert result.leakage == math.exp(result.log_background) and result.acceptance == math.exp(result.log_signal)


def test_the_first_populations_set_the_nominal_cut_and_the_figure_of_merit():
    mixed, plain = psdcore.evaluate(MIXED.with_changes({"signal.1": LINE})), psdcore.evaluate(PAPER)
    assert (mixed.threshold, mixed.figure_of_merit) == pytest.approx((plain.threshold, plain.figure_of_merit))


def test_a_class_posterior_integrates_to_one_and_weights_the_acceptance():
    scenario = MIXED.with_changes({"background.2": None, "background.1.rate": 1e3, "cut.far_edge": 0.7})
    x, w = np.polynomial.legendre.leggauss(200)
    found = psdcore.posterior(scenario, 50 + (x + 1) * 175).background
    assert_logs(logsumexp(found.log_density + np.log(w * 175)), 0)
    passing = logsumexp(found.log_density + found.log_acceptance + np.log(w * 175))
    assert_logs(passing, psdcore.evaluate(scenario).log_background)


def test_a_population_far_brighter_than_the_total_does_not_stop_photoelectron_noise():
    alphas = {"rate": 1e3, "prompt_fraction": 0.75, "prior": {"kind": "lines", "energy": [5300], "weight": [1]}}
    scenario = ARGON.with_changes({"background.1": alphas})
    assert_logs(logs_of(psdcore.evaluate(scenario)), logs_of(psdcore.evaluate(ARGON)))
    assert psdcore.posterior(scenario).background.energy.max() < 100

    # Nearer, the twin's counts can still reach where the prior pulls them.
    noise = {"kind": "photoelectron", "charge_spread": 0.3, "prompt_variance": 2, "late_variance": 9}
    mapping = PAPER.to_dict() | {"total": 60, "noise": noise, "cut": {"kind": "fraction", "fraction": 0.6}}
    mapping["background"] = {"prompt_fraction": 0.4, "prior": {"kind": "lines", "energy": [3000], "weight": [1]}}
    total, both = twin.log_joint(mapping, mapping["background"], 36, True, reach=400)
    assert_logs(psdcore.evaluate(Scenario.from_dict(mapping)).log_background, both - total)


def test_the_figure_of_merit_counts_the_shape_parts_that_overlap_the_core():
    lines = PAPER.with_changes({f"{role}.prior": LINE["prior"] for role in psdcore.ROLES} | {"total": 150})
    core = psdcore.scan(lines, [150])

    def merit(shift, scale):
        part = {"weight": 0.2, "shift": shift, "scale": scale}
        return psdcore.evaluate(lines.with_changes({"background.shape": [part]})).figure_of_merit

    sd = core.background.sd[0] * math.sqrt(0.8 + 0.2 * (1 + 1.5**2) - 0.2**2)
    gap = core.signal.mean[0] - core.background.mean[0] - 0.2 * core.background.sd[0]
    assert merit(1, 1.5) == pytest.approx(gap / 2.3548 / (sd + core.signal.sd[0]))
    assert merit(2.2, 1) == pytest.approx(merit(2.3, 1), rel=0.02)
    assert merit(4, 1) == merit(0, 6) == pytest.approx(core.figure_of_merit[0])


@pytest.mark.parametrize(
    "changes",
    [
        {"background.outliers": {"probability": 0.05, "centre": 0.6, "width": 5e-4}},
        {"background.shape": [{"weight": 0.05, "shift": 4.9, "scale": 0.01}], "background.prior": LINE["prior"]},
    ],
    ids=["outliers", "shape"],
)
def test_a_narrow_component_is_not_lost_from_the_distribution(changes):
    scenario = PAPER.with_changes(changes)
    grid = np.append(np.linspace(40, 180, 1400), 120.014)
    together = psdcore.distribution(scenario, grid).log_background
    for part in np.array_split(np.arange(grid.size), 20):
        assert_logs(together[part], psdcore.distribution(scenario, grid[part]).log_background)
    if "background.outliers" in changes:
        band = psdcore.distribution(PAPER, [120.014]).log_background[0] + math.log(0.95)
        assert_logs(together[-1], np.logaddexp(band, math.log(0.05) + stats.norm.logpdf(120.014, 120, 0.1)))


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("gap", [3, 0.4, 1e-5])
def test_the_far_edge_keeps_its_digits_in_a_valley_and_in_a_narrow_gap(noise, gap):
    """Half of the events lie on each side of the passing range, so every difference of tails cancels."""
    fractions = {"kind": "table", "x": [29, 31], "y": [0.03, 0.97]}
    two_peaks = {"prompt_fraction": fractions, "prior": {"kind": "lines", "energy": [29, 31], "weight": [1, 1]}}
    cut = {"kind": "threshold", "threshold": 15 - gap, "far_edge": 0.5}
    scenario = PAPER.with_changes({"noise": noise, "total": 30, "background": two_peaks, "cut": cut})
    scenario = scenario.with_changes({"signal_side": "above"})
    assert_logs(logs_of(psdcore.evaluate(scenario)), twin.log_acceptances(scenario.to_dict(), 15 - gap, True, 60))


def test_a_solved_cut_says_when_its_far_edge_keeps_it_from_its_target():
    scenario = PAPER.with_changes({"cut": {"kind": "acceptance", "acceptance": 0.9, "far_edge": 0.66}})
    result = psdcore.evaluate(scenario)
    assert_logs(result.log_signal, twin.log_acceptances(scenario.to_dict(), -1e3, True)[0])
    assert result.acceptance < 0.5 and "far edge leaves only" in result.notes[0]
    closed = psdcore.evaluate(scenario.with_changes({"cut.kind": "leakage", "cut.leakage": 1e-30}))
    assert closed.log_background == -math.inf and "nothing passes" in closed.notes[0]
    assert "Nothing passes" in psdcore.evaluate(PAPER.with_changes({"cut.far_edge": 0.6})).notes[0]


@pytest.mark.parametrize("side", ["above", "below"])
@pytest.mark.parametrize("cut", [{"kind": "acceptance", "acceptance": 0.5}, {"kind": "leakage", "leakage": 0.7}])
def test_a_solved_cut_settles_at_the_smallest_counts(side, cut):
    outliers = {f"{role}.outliers": "on" for role in psdcore.ROLES}
    scenario = psdcore.load("paper-poisson").with_changes({"cut": cut, "signal_side": side, **outliers})
    scan = psdcore.scan(scenario, np.arange(6))
    assert (
        (scan.log_signal >= math.log(0.5)).all()
        if "acceptance" in cut
        else (scan.log_background <= math.log(0.7)).all()
    )
    assert psdcore.simulate(scenario, 1000).signal.landed.sum() > 900


@pytest.mark.parametrize("noise", NOISES)
def test_events_outside_the_region_are_not_counted(noise):
    scenario = MIXED.with_changes({"noise": noise, "cut.kind": "fraction"})
    boxed = scenario.with_changes({"region": {"low": 120, "high": 170}})
    whole, result = psdcore.spectrum(scenario, [120, 150, 170]), psdcore.spectrum(boxed, [50, 100, 150, 200, 250])
    for name in ("log_signal", "log_background", "log_background_uncut"):
        assert_logs(getattr(result, name), [None, *getattr(whole, name), None])

    counts = psdcore.expected(boxed)
    assert_logs(counts.log_background_events, logsumexp(whole.log_background) + math.log(3 * (1e6 + 302)))
    for count, own in zip(counts.populations[1:], boxed.to_dict()["background"], strict=True):
        alone = psdcore.spectrum(scenario.with_changes({"background": own, "signal_side": "above"}), [120, 170])
        assert_logs(count.log_events, alone.log_background_events[0])
        assert_logs(count.log_events_uncut, alone.log_background_uncut[0] + math.log(3 * own["rate"]))

    inside, outside = psdcore.evaluate(scenario), psdcore.evaluate(boxed)
    assert logs_of(outside) == logs_of(inside) and inside.in_region and not outside.in_region
    assert outside.log_background_events == -math.inf and "outside the region" in outside.notes[0]


@pytest.mark.parametrize("region", [{}, {"low": 140}, {"high": 140}])
@pytest.mark.parametrize("noise", NOISES)
def test_expected_events_against_simulated_ones(noise, region):
    changes = {"noise": noise, "cut": {"kind": "fraction", "fraction": 0.55, "far_edge": 0.7}, "region": region}
    scenario = MIXED.with_changes(changes | {"background.rate": 1e3, "background.1.rate": 500, "signal_side": "above"})
    scenario = scenario.with_changes({"signal.prior.high": 300, "background.prior.high": 300})
    drawn = psdcore.sample(scenario, "background", 400_000, rng=np.random.default_rng(0))
    inside = (drawn.total >= region.get("low", -np.inf)) & (drawn.total < region.get("high", np.inf))
    passing = inside & (drawn.prompt > 0.55 * drawn.total + 1e-9) & (drawn.prompt <= 0.7 * drawn.total + 1e-9)
    for count in psdcore.expected(scenario).populations[1:]:
        for chosen, log_events in ((inside, count.log_events_uncut), (passing, count.log_events)):
            law = stats.binom(400_000, math.exp(log_events) / (3 * 1800))
            seen = np.count_nonzero(chosen & (drawn.population == count.index))
            assert min(law.logcdf(seen), law.logsf(seen - 1)) > math.log(1e-5)


def test_with_no_region_events_count_however_far_their_totals_stray():
    """A fixed threshold passes this line only where its total is some ten sd high."""
    scenario = PAPER.with_changes({"background.prior": LINE["prior"], "signal.prior": LINE["prior"]})
    scenario = scenario.with_changes({"cut": {"kind": "threshold", "threshold": 260}})
    mean = 150 * (0.5 - 0.1 * -math.expm1(-150 / 200))
    result = psdcore.expected(scenario)
    assert_logs(result.log_background, stats.norm.logsf(260, mean, math.sqrt(2 * mean + 1)))
    assert result.log_background_events is None and result.populations[1].log_uncut == 0


def test_totals_past_the_noise_models_limit_are_left_out_with_a_note():
    scenario = PAPER.with_changes({"background.prior.high": 2e7, "region.low": 100})
    result = psdcore.expected(scenario)
    assert result.high == 1e7 and "not counted" in result.notes[0]
    assert_logs(result.populations[1].log_uncut, math.log(0.5), 1e-4)
