import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import psdcore
from psdcore import ROLES, Events, FitError
from psdcore.data.fitting.likelihood import Model

from ..helpers import assert_logs
from .known_runs import TRUTHS

PAPER = psdcore.load("paper-gaussian").with_changes({"signal.prior.low": 60, "background.prior.low": 60})
FLOORED = PAPER.with_changes({"background.outliers": {"probability": 0.02, "centre": 0.55, "width": 0.25}})


def drawn(scenario, seed=0, count=10_000, roles=ROLES):
    rng = np.random.default_rng(seed)
    samples = [psdcore.sample(scenario, role, count, rng=rng) for role in roles]
    return Events(*(np.concatenate([getattr(each, key) for each in samples]) for key in ("prompt", "total")))


def at(scenario, total, **changes):
    return psdcore.evaluate(scenario.with_changes({"total": total, **changes}))


@pytest.mark.slow
def test_intervals_cover_the_truth_in_100_seeded_runs():
    totals = np.array([200.0, 600.0])
    merit, hits = psdcore.scan(PAPER, totals).figure_of_merit, []
    for seed in range(100):
        fit = psdcore.fit(drawn(PAPER, seed, 5000), "above")
        value, error = fit.figure_of_merit(totals)
        scenario, covered = fit.scenario, list(np.abs(value - merit) < error)
        sds = dict(zip(scenario.covariance.fields, np.sqrt(scenario.covariance.as_array().diagonal()), strict=True))
        for role in ROLES:
            table = getattr(scenario, role)[0].prompt_fraction
            truth = getattr(PAPER, role)[0].prompt_fraction.at(table.x[8])
            covered.append(abs(table.y[8] - truth) < sds[f"{role}.prompt_fraction.y.8"])
        hits.append(covered)
    assert all(55 <= count <= 80 for count in np.sum(hits, axis=0)), np.sum(hits, axis=0)


@pytest.mark.slow
def test_the_predicted_far_tail_errs_as_its_uncertainty_says():
    cut, pulls = {"kind": "threshold", "threshold": 190}, []
    for seed in range(24):
        scenario = psdcore.fit(drawn(PAPER, seed, 50_000), "above").scenario.with_changes({"total": 300, "cut": cut})
        spread = psdcore.systematics(scenario, draws=16)
        miss = spread.log_central - at(PAPER, 300, cut=cut).log_background
        pulls.append(miss / (spread.effects[0].log_up - spread.log_central))
    assert abs(np.mean(pulls)) < 0.5 and 0.7 < np.std(pulls) < 1.3


@pytest.mark.slow
def test_the_fitted_scenario_holds_the_spectra_and_feeds_the_systematics():
    fit = psdcore.fit(drawn(PAPER, count=50_000), "above")
    assert not fit.scenario.background[0].shape and fit.chi_square < 1.2 * fit.degrees_of_freedom
    scenario = fit.scenario.with_changes({"total": 300, "cut": {"kind": "threshold", "threshold": 190}})
    assert psdcore.loads(psdcore.dumps(scenario)) == scenario
    spread = psdcore.systematics(scenario)
    assert spread.effects[0].field == "covariance" and spread.share_invalid == 0
    counts = np.exp(psdcore.spectrum(scenario, [100, 400, 900]).log_background_uncut) * scenario.background[0].rate
    np.testing.assert_allclose(counts, np.array([300, 500]) / 940 * 50_000, rtol=0.03)


def test_a_floor_of_outliers_across_the_valley_counts_as_background():
    events = drawn(FLOORED, count=50_000)
    fit = psdcore.fit(events, "above")
    assert_logs(at(fit.scenario, 600).log_background, at(FLOORED, 600, cut=fit.scenario.cut).log_background, 0.3)
    check = psdcore.check_cut(fit, events)
    assert check.between.sum() == pytest.approx(np.exp(check.log_between).sum(), rel=0.15)
    np.testing.assert_allclose(check.passed[1:-1], np.exp(check.log_passed[1:-1]), rtol=0.06)


@pytest.mark.parametrize("signal_roles", [("signal",), ROLES])
def test_one_run_for_each_class(signal_roles):
    background = drawn(PAPER, 1, roles=("background",))
    fit = psdcore.fit(drawn(PAPER, roles=signal_roles), background=background)
    assert fit.scenario.signal_side == "above"
    assert at(fit.scenario, 300).figure_of_merit == pytest.approx(at(PAPER, 300).figure_of_merit, rel=0.04)
    check = psdcore.check_cut(fit, background)
    assert stats.poisson.cdf(check.passed.sum(), np.exp(check.log_passed).sum()) == pytest.approx(0.5, abs=0.499)
    assert 200 < check.extrapolated_from < 500


def test_class_probabilities_are_calibrated_and_passes_follow_the_cut():
    events = drawn(PAPER, count=30_000)
    fit = psdcore.fit(events, "above")
    found, is_signal = psdcore.classify(fit, events), np.arange(60_000) < 30_000
    doubtful = (found.signal_probability > 0.6) & (found.signal_probability < 0.9)
    assert is_signal[doubtful].mean() == pytest.approx(found.signal_probability[doubtful].mean(), abs=0.05)
    inside = (events.total >= fit.low) & (events.total < fit.high)
    assert (found.in_region == inside).all() and not inside.all()
    assert (found.passes == inside & (events.prompt > fit.scenario.cut.fraction(events.total) * events.total)).all()
    matrix, is_first = psdcore.confusion(fit), found.population == 0
    for fitted, seen in (
        (matrix.taken_for[1, 0], is_first & is_signal),
        (matrix.passing[0], found.passes & ~is_signal),
    ):
        assert abs(fitted - seen.sum()) < 3 * np.sqrt(fitted)
    piece = psdcore.fit_slice(fit, 400)
    assert piece.low < 400 < piece.high and piece.chi_square < 2 * piece.bins


@pytest.mark.parametrize(
    ("events", "words"),
    [
        (drawn(PAPER, roles=("background",)), "Only one band"),
        (drawn(FLOORED, count=100_000, roles=("background",)), "Only one band"),
        (drawn(PAPER, count=200), "too few events"),
        (Events(drawn(PAPER).total, drawn(PAPER).prompt), "not a fraction"),
    ],
)
def test_what_cannot_be_fitted_is_explained(events, words):
    with pytest.raises(FitError, match=words):
        psdcore.fit(events)


def test_a_fit_that_does_not_settle_is_refused(monkeypatch):
    maximised = Model.maximised
    monkeypatch.setattr(Model, "maximised", lambda *args, **more: replace(maximised(*args, **more), converged=False))
    with pytest.raises(FitError, match="did not settle"):
        psdcore.fit(drawn(PAPER), "above")


def test_the_advice_for_bands_that_overlap_works():
    close = PAPER.with_changes({"signal.prompt_fraction": 0.5, "background.prompt_fraction": 0.45})
    mixed = drawn(close, count=50_000)
    with pytest.raises(psdcore.OneBandError, match="pure background run"):
        psdcore.fit(mixed, "above")
    fit = psdcore.fit(mixed, "above", background=drawn(close, 1, 50_000, ("background",)))
    assert at(fit.scenario, 500).figure_of_merit == pytest.approx(at(close, 500).figure_of_merit, rel=0.1)


def test_the_engine_gives_the_fitted_tail_under_baseline_noise_and_shapes():
    part = {"weight": 0.2, "shift": 1, "scale": 1.5}
    noisy = PAPER.with_changes({"noise.late_variance": 600, "background.shape": [part], "signal.prompt_fraction": 0.8})
    fit = psdcore.fit(drawn(noisy, count=200_000), "above")
    for total, leakage in itertools.product((250, 400, 700), (0.5, 1e-2, 1e-4)):
        cut = at(fit.scenario, total, cut={"kind": "leakage", "leakage": leakage}).threshold / total
        fitted = fit.model.bands[0].profile(np.array([total])).masses(np.array([[cut, np.inf]]))
        assert_logs(math.log(fitted.item()), math.log(leakage), 0.03 * (1 - math.log(leakage)))


def test_the_range_starts_above_a_trigger_ends_below_clipping_and_is_the_region():
    run = TRUTHS["A trigger threshold"].mixed(0, 100_000)
    fit = psdcore.fit(replace(run, clipping_from=3000))
    # Neutrons at a fraction of 0.6 reach the trigger of 170 at a total of 283.
    assert 250 < fit.low < 380 and 2900 < fit.high < 3000 and fit.scenario.region.edges() == (fit.low, fit.high)
    assert "trigger" in fit.notes[0] and "clip" in fit.notes[1]


def test_small_whole_numbers_leave_no_stripes():
    run = TRUTHS["Normal bands"].mixed(0, 200_000)
    fit = psdcore.fit(Events(np.round(run.prompt / 2), np.round(run.total / 2)))
    assert len(fit.populations) == 2 and fit.chi_square < 1.15 * fit.degrees_of_freedom
