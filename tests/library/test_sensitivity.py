"""Limits from a count, the cuts that make them best, and spillovers."""

import math

import numpy as np
import pytest
from scipy import stats

import psdcore
from psdcore.numerics.counting_limits import upper_limits
from psdcore.numerics.scattered import polynomial_interpolated

from ..helpers import assert_logs

PAPER = psdcore.load("paper-gaussian").with_changes({"background.rate": 1e6, "exposure": 2})
# Gaussian noise keeps these quick. The photoelectron model's turn is in the browser's worked example.
ARGON = psdcore.load("liquid-argon").with_changes(
    {"noise.kind": "gaussian", "cut": {"kind": "fraction", "fraction": 0.68}, "region": {"low": 130, "high": 300}}
)


def test_the_mean_upper_limit_is_feldman_and_cousins_table_xii():
    table = {0: 2.44, 0.5: 2.86, 1: 3.28, 2: 3.94, 3: 4.42, 5: 5.18, 10: 6.76, 15: 7.99}
    assert [psdcore.limit_events(each) for each in table] == pytest.approx(list(table.values()), abs=0.01)


@pytest.mark.parametrize("background", [0.3, 4.7, 60.0])
def test_upper_limits_agree_with_a_belt_built_count_by_count(background):
    count, means = np.arange(200), background + np.arange(0, 45, 0.01)[:, None]
    chances = stats.poisson.pmf(count, means)
    order = np.argsort(-chances / stats.poisson.pmf(count, np.maximum(count, background)), axis=1)
    ranked, in_belt = np.take_along_axis(chances, order, axis=1), np.empty(chances.shape, dtype=bool)
    np.put_along_axis(in_belt, order, ranked.cumsum(axis=1) - ranked < 0.9, axis=1)
    seen = np.arange(max(int(background) - 4, 0), int(background) + 12)
    built = np.array([means[in_belt[:, each], 0].max() - background for each in seen])
    found = upper_limits(seen.astype(float), background)
    # Below the background a limit may be raised, so that none falls as the background does.
    assert (found > built - 1e-9).all() and (found < built + np.where(seen < background, 0.5, 0.011)).all()


def test_a_large_background_gives_the_gaussian_limit_and_currie_his_formulas():
    assert psdcore.limit_events(4e8) / psdcore.limit_events(1e6) == pytest.approx(20, rel=2e-3)
    assert psdcore.limit_events(100, "currie") == pytest.approx(2.71 + 46.5, abs=0.03)
    assert psdcore.limit_events(100, "currie-known") == pytest.approx(2.71 + 32.9, abs=0.03)


def test_a_signal_at_the_limit_leaves_the_limits_events():
    scenario = PAPER.with_changes({"region": {"low": 200, "high": 900}})
    found = psdcore.sensitivity(scenario)
    counts = psdcore.expected(scenario.with_changes({"signal.rate": math.exp(found.log_rate)}))
    assert_logs(counts.log_signal_events, math.log(psdcore.limit_events(math.exp(counts.log_background_events))))
    assert found.log_cross_section is None


@pytest.mark.parametrize("limit", ["feldman-cousins", "currie"])
def test_the_best_region_and_cut_beat_a_grid_of_others_and_are_exact(limit):
    best = psdcore.best_sensitivity(PAPER, limit)
    assert_logs(best.log_rate, psdcore.sensitivity(best.scenario, limit).log_rate, 1e-5)
    others = [
        psdcore.sensitivity(PAPER.with_changes({"cut.acceptance": kept, "region.low": low}), limit).log_rate
        for kept in (0.5, 0.9, 0.99)
        for low in (220, 300, 380)
    ]
    assert min(others) - 0.3 < best.log_rate < min(others)
    leaked = math.exp(best.log_background_events)
    for plan in (psdcore.optimal_cut(PAPER, leaked * factor) for factor in (0.1, 10)):
        assert psdcore.sensitivity(plan.scenario, limit).log_rate > best.log_rate


def test_the_mass_curve_is_the_limit_at_each_mass_and_its_band_each_uncertaintys_effect():
    uncertain = ARGON.with_changes(
        {"uncertainties": [{"field": "signal.yield_factor", "sd": 0.05, "scale": "relative"}]}
    )
    curve = psdcore.mass_curve(uncertain, [25, 1000])

    def log_limit(mass, factor=1.0):
        yields = [factor * each for each in ARGON.signal[0].yield_factor.y]
        return psdcore.sensitivity(
            ARGON.with_changes({"signal.prior.mass": mass, "signal.yield_factor.y": yields})
        ).log_cross_section

    assert_logs(curve.log_cross_section, [log_limit(25), log_limit(1000)], 1e-4)
    assert_logs(curve.log_band[:, 0], [log_limit(25, 1.05), log_limit(25, 0.95)], 1e-4)
    [effect] = psdcore.limit_effects(uncertain)
    assert_logs(effect.log_up, log_limit(100, 1.05) - log_limit(100), 1e-4)


def test_with_no_background_the_limit_is_2_44_events_of_the_published_rate():
    clean = ARGON.with_changes(
        {"background.prior.activity": 1e-6, "region": None, "cut": {"kind": "threshold", "threshold": -100}}
    )
    # wimprates gives 51.05 recoils in a tonne·year for 1e-45 cm² at 100 GeV.
    assert math.exp(psdcore.sensitivity(clean).log_cross_section + 45 * math.log(10)) == pytest.approx(
        2.44 / 51.05, rel=0.04
    )


@pytest.mark.parametrize("name", ["alpha-beta", "paper-poisson"])
def test_spillovers_are_those_of_sampled_events(name):
    scenario = psdcore.load(name).with_changes({"background.rate": 1e4, "region": {"low": 40, "high": 300}})
    found, rng = psdcore.spillover(scenario), np.random.default_rng(0)
    sign = 1 if psdcore.evaluate(scenario).signal_side == "above" else -1
    for role in psdcore.ROLES:
        events = psdcore.sample(scenario, role, 300_000, rng=rng)
        inside = scenario.region.holds(events.total)
        passing = sign * (events.prompt[inside] - found.fraction[:, None] * events.total[inside]) > 1e-9
        wrong = (passing if role == "background" else ~passing).sum(axis=1)
        law = stats.binom(inside.sum(), np.exp(getattr(found, f"log_{role}_spillover")))
        assert np.minimum(law.logcdf(wrong), law.logsf(wrong - 1)).min() > math.log(1e-6)
    assert_logs(found.crossover.log_signal_spillover, found.crossover.log_background_spillover, 0.02)
    assert found.best.log_rate_limit < found.log_rate_limit.min() + 1e-3
    assert_logs(found.best.log_rate_limit, psdcore.sensitivity(found.best.scenario, "currie").log_rate, 1e-5)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: psdcore.sensitivity(psdcore.load("paper-gaussian")), "background.rate: is needed"),
        (lambda: psdcore.sensitivity(PAPER, "bayes"), "must be one of feldman-cousins"),
        (lambda: psdcore.mass_curve(PAPER), 'kind "wimp"'),
        (lambda: psdcore.mass_curve(ARGON, [0, 10]), "above 0"),
        (lambda: psdcore.spillover(PAPER, [0.5, 7]), "between −1 and 2"),
    ],
)
def test_bad_questions_name_their_cause(call, words):
    with pytest.raises(psdcore.ScenarioError, match=words):
        call()


def test_draws_are_interpolated_only_where_that_is_right():
    points, calls = np.random.default_rng(0).normal(size=(256, 2)), []
    smooth = np.column_stack([np.exp(points[:, 0] / 4) * points[:, 1], np.sin(points.sum(axis=1) / 5)])
    assert_logs(polynomial_interpolated(lambda index: calls.append(index) or smooth[index], points, 1e-3), smooth, 1e-3)
    assert len(calls) < 64
    kinked = np.abs(points)
    assert (polynomial_interpolated(lambda index: kinked[index], points, 1e-3) == kinked).all()
