"""Fits against runs whose truth is known. `python -m benchmarks.fits` runs the whole study."""

import math

import numpy as np
import pytest
from scipy import stats

import psdcore
from psdcore import Events, FitError

from ..helpers import assert_logs
from .known_runs import TRUTHS, Truth, gamma_band, judged, neutron_band, with_part

EVENTS = 400_000
HARDER = [
    "Neutrons with a far shoulder of 0.5%",
    "Neutrons with a far shoulder of 8%",
    "Neutrons skewed towards the cut",
    "Gammas skewed towards the cut",
    "Gammas skewed away",
    "Student-t(8) on both",
    "A third band of 5%",
    "1,000 gammas to a neutron",
    "Pile-up of 1%",
    "A trigger threshold",
    "Flat-topped bands",
]


@pytest.mark.parametrize("name", ["Normal bands", *(pytest.param(name, marks=pytest.mark.slow) for name in HARDER)])
@pytest.mark.parametrize(("with_pure", "factor"), [(False, 3), (True, 1.5)], ids=["mixed", "pure"])
def test_the_predicted_leakage_is_near_the_true_one(name, with_pure, factor):
    truth = TRUTHS[name]
    fit = psdcore.fit(truth.mixed(1, EVENTS), background=truth.pure(1, EVENTS) if with_pure else None)
    predicted, limits = judged(truth, fit.scenario, totals=(1000, 2500))
    assert np.nanmax(np.abs(predicted[:, :3])) < math.log(factor)
    assert not (predicted[:, 3] > math.log(100)).any()
    assert with_pure or not (limits < 0).any()


@pytest.mark.slow
@pytest.mark.parametrize("with_pure", [False, True])
def test_the_limit_lies_above_the_truth_nine_times_in_ten(with_pure):
    truth, limits = TRUTHS["Student-t(8) gammas"], []
    for seed in range(12):
        fit = psdcore.fit(truth.mixed(seed, 20_000), background=truth.pure(seed, 20_000) if with_pure else None)
        limits.append(judged(truth, fit.scenario, leakages=(1e-2, 1e-3))[1])
    assert np.mean(np.array(limits) > 0) >= 0.9
    # A limit of 1 would cover too.
    assert np.median(np.array(limits)[..., 0]) < math.log(2 if with_pure else 10)


@pytest.mark.parametrize("far", [stats.norm(-5, 2), stats.uniform(-30, 24), stats.norm(-25, 3)])
def test_events_beyond_the_signals_band_are_no_leakage(far):
    truth = Truth(neutrons=with_part(0.02, far))
    assert np.nanmax(np.abs(judged(truth, psdcore.fit(truth.mixed(0, 200_000)).scenario)[0])) < math.log(2)


def test_a_pure_run_of_a_few_hundred_events_may_accompany_a_mixed_one():
    truth = TRUTHS["Normal bands"]
    fit = psdcore.fit(truth.mixed(0, 100_000), background=truth.pure(0, 300))
    assert fit.high > 5000 and np.nanmax(np.abs(judged(truth, fit.scenario)[0, :, :3])) < math.log(1.5)


@pytest.mark.parametrize(
    ("name", "key", "role", "events"),
    [
        ("A third band of 5%", "third band", "left out", 5000),
        ("A capture island", "island", "signal", 50_000),
        ("A column of noise", "noise column", "background", None),
    ],
)
def test_further_populations_are_found_with_sensible_roles(name, key, role, events):
    [found] = psdcore.fit(TRUTHS[name].mixed(0, 100_000)).populations[2:]
    assert (found.key, found.role) == (key, role)
    assert events is None or found.events == pytest.approx(events, rel=0.1)


def test_an_arc_of_pile_up_is_found():
    def arc(rng, size):
        total = 1000 + rng.uniform(200, 1500, size // 100)
        return 820 + rng.normal(0, 25, total.size), total

    fit = psdcore.fit_background(Truth(neutron_share=0, extra=arc).mixed(0, 100_000))
    assert sum(each.events for each in fit.populations if each.key.startswith("arc")) == pytest.approx(1000, rel=0.15)


def test_names_and_roles_need_no_new_fit():
    run = TRUTHS["A third band of 5%"].mixed(0, 100_000)
    fit = psdcore.fit(run)
    assert not psdcore.classify(fit, run).passes[100_000:].any()
    other = fit.with_populations(roles={"third band": "background"}, names={"third band": "alphas", "signal": "n"})
    assert [member.name for member in other.scenario.members()] == ["n", "background", "alphas"]
    result = psdcore.evaluate(other.scenario.with_changes({"total": 1000}))
    assert result.log_background < math.log(1e-3) and result.log_background_limit < math.log(0.02)
    result = psdcore.evaluate(other.scenario.with_changes({"total": 1000, "cut.far_edge": None}))
    assert_logs(result.log_background, math.log(5 / 65), 0.15)
    assert result.log_background_limit > result.log_background
    for options, words in [
        ({"roles": {"island": "signal"}}, "no population"),
        ({"roles": {"signal": "noise"}}, "not .noise"),
        ({"roles": {"signal": "left out"}}, "must be signal"),
    ]:
        with pytest.raises(FitError, match=words):
            fit.with_populations(**options)


def test_the_headline_is_quoted_where_an_island_of_signal_is():
    rng = np.random.default_rng(0)
    gammas, captures = 150 + rng.exponential(700, 15_000), rng.normal(3200, 90, 3000)
    total = np.append(gammas, captures)
    fraction = np.where(np.arange(total.size) < gammas.size, 0.3, 0.2) + 0.35 / np.sqrt(total) * rng.normal(size=18_000)
    scenario = psdcore.fit(Events(fraction * total, total)).scenario
    assert 3100 < scenario.total < 3300
    assert psdcore.evaluate(scenario).figure_of_merit == pytest.approx(0.1 / (4.71 * 0.35 / 3200**0.5), rel=0.08)


def test_single_slices_give_the_true_figures_of_merit():
    slices = psdcore.slice_merits(psdcore.fit(TRUTHS["Normal bands"].mixed(0, 200_000)))
    gammas, neutrons = (band(np.sqrt(slices.low * slices.high)) for band in (gamma_band, neutron_band))
    pulls = (slices.figure_of_merit - (gammas[0] - neutrons[0]) / 2.3548 / (gammas[1] + neutrons[1])) / slices.error
    assert pulls.size >= 8 and 0.5 < np.sqrt(np.mean(pulls**2)) < 1.7


@pytest.fixture(scope="module")
def with_pure_run():
    truth = TRUTHS["Normal bands"]
    return psdcore.fit(truth.mixed(0, 50_000), background=(pure := truth.pure(0, 50_000))), pure


def test_rejection_is_counted_with_exact_limits(with_pure_run):
    fit, pure = with_pure_run
    counts = psdcore.count_rejection(fit.scenario.with_changes({"cut.fraction": 0.77}), pure, low=400)
    inside = (pure.total >= 400) & (pure.total < fit.high)
    passed, events = int((inside & (pure.prompt < 0.77 * pure.total)).sum()), int(inside.sum())
    above = counts.above
    assert (above.passed[0], above.events[0]) == (passed, events) == tuple(np.sum(
        [counts.in_bins.passed, counts.in_bins.events], axis=1))  # fmt: skip
    exact = stats.binomtest(passed, events).proportion_ci(0.8)
    assert_logs([above.log_lower_limit[0], above.log_upper_limit[0]], np.log(exact))
    assert_logs(above.log_predicted[0], math.log(passed / events), 0.3)
    assert above.passed[-1] == 0
    assert_logs(above.log_upper_limit[-1], math.log(1 - 0.1 ** (1 / above.events[-1])))


def test_a_pure_run_vouches_only_for_the_totals_that_it_reaches(with_pure_run):
    pure = with_pure_run[1]
    part = Events(*(each[(pure.total > 400) & (pure.total < 800)] for each in (pure.prompt, pure.total)))
    scenario = psdcore.fit(TRUTHS["Normal bands"].mixed(0, 50_000), background=part).scenario
    assert [scenario.run.slice_at(total).source for total in (360, 600, 880)] == ["mixed", "pure", "mixed"]
    counted = psdcore.count_rejection(scenario, part).above
    assert (counted.low[0], counted.high[0]) == pytest.approx((400, 800), rel=0.01) and counted.events[0] == len(part)


def test_a_pure_run_of_another_gain_is_named_as_the_cause(with_pure_run):
    shifted = Events(with_pure_run[1].prompt * 0.965, with_pure_run[1].total)
    with pytest.raises(FitError, match="without the background run"):
        psdcore.fit(TRUTHS["Normal bands"].mixed(0, 50_000), background=shifted)


def test_rejection_at_a_chosen_acceptance(with_pure_run):
    fit, pure = with_pure_run
    mean, sd = neutron_band(pure.total)
    passed = (pure.prompt < (mean + stats.norm.ppf(0.999) * sd) * pure.total) & (pure.total >= fit.low)
    assert psdcore.count_rejection(fit.scenario, pure, acceptance=0.999).above.passed[0] == pytest.approx(
        passed.sum(), rel=0.15
    )


def test_a_pure_run_alone_gives_its_band_and_its_counted_rejection(with_pure_run):
    fit = psdcore.fit_background(pure := with_pure_run[1])
    totals = np.array([300.0, 1000, 3000])
    np.testing.assert_allclose(fit.band("background", totals), gamma_band(totals), rtol=0.03)
    above = psdcore.count_beyond(fit, pure).above
    assert_logs([above.log_leakage[0], above.log_predicted[0]], [stats.norm.logcdf(-3)] * 2, 0.3)


def test_with_no_event_past_the_cut_the_limit_is_that_of_none_in_the_slice(with_pure_run):
    scenario = with_pure_run[0].scenario.with_changes({"total": 1000, "cut.fraction": 0.7})
    piece, pure = scenario.run.slice_at(1000), with_pure_run[1]
    assert piece.events == ((pure.total >= piece.low) & (pure.total < piece.high)).sum()
    assert_logs(psdcore.evaluate(scenario).log_background_limit, math.log(1 - 0.1 ** (1 / piece.events)))
    assert psdcore.evaluate(scenario.with_changes({"total": 20_000})).log_background_limit == 0
    assert psdcore.evaluate(scenario.with_changes({"signal_side": "above"})).log_background_limit == 0


@pytest.mark.parametrize(
    ("changes", "holds"),
    [
        ({"total": 700, "cut.kind": "acceptance", "region.low": 500, "exposure": 5, "background.label": "γ"}, True),
        ({"background.prior.kind": "uniform", "signal.rate": 1}, True),
        ({"light_yield": 2}, False),
        ({"noise.late_variance": 1}, False),
        ({"background.prompt_fraction.y.3": 0.8}, False),
        ({"background.shape.0": "on"}, False),
        ({"run": None}, False),
    ],
)
def test_the_limit_holds_only_for_the_fitted_detector(with_pure_run, changes, holds):
    changed = with_pure_run[0].scenario.with_changes(changes)
    for scenario in (changed, psdcore.loads(psdcore.dumps(changed)), psdcore.from_query(psdcore.to_query(changed))[1]):
        assert scenario == changed and (psdcore.evaluate(scenario).log_background_limit is not None) == holds


def test_a_scenario_that_was_not_fitted_has_no_limit():
    assert psdcore.evaluate(psdcore.load("paper-gaussian")).log_background_limit is None
    assert psdcore.evaluate(psdcore.load("ej301")).log_background_limit < 0
