import math

import numpy as np
import pytest
from scipy import stats

import psdcore
from psdcore import ROLES, Events, FitError

from ..helpers import assert_logs

PAPER = psdcore.load("paper-gaussian").with_changes({"signal.prior.low": 60, "background.prior.low": 60})
FLOORED = PAPER.with_changes({"background.outliers": {"probability": 0.02, "centre": 0.55, "width": 0.25}})


def drawn(scenario, seed=0, count=10_000, roles=ROLES):
    rng = np.random.default_rng(seed)
    samples = [psdcore.sample(scenario, role, count, rng=rng) for role in roles]
    return Events(*(np.concatenate([getattr(each, key) for each in samples]) for key in ("prompt", "total")))


def at(scenario, total, **changes):
    return psdcore.evaluate(scenario.with_changes({"total": total, **changes}))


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


def test_the_predicted_far_tail_errs_as_its_uncertainty_says():
    cut, pulls = {"kind": "threshold", "threshold": 190}, []
    for seed in range(24):
        scenario = psdcore.fit(drawn(PAPER, seed, 50_000), "above").scenario.with_changes({"total": 300, "cut": cut})
        spread = psdcore.systematics(scenario, draws=16)
        miss = spread.log_central - at(PAPER, 300, cut=cut).log_background
        pulls.append(miss / (spread.effects[0].log_up - spread.log_central))
    assert abs(np.mean(pulls)) < 0.5 and 0.7 < np.std(pulls) < 1.3


def test_the_fitted_scenario_holds_the_spectra_and_feeds_the_systematics():
    fit = psdcore.fit(drawn(PAPER, count=50_000), "above")
    assert fit.scenario.background[0].outliers is None and fit.chi_square < 1.2 * fit.degrees_of_freedom
    scenario = fit.scenario.with_changes({"total": 300, "cut": {"kind": "threshold", "threshold": 190}})
    assert psdcore.loads(psdcore.dumps(scenario)) == scenario
    spread = psdcore.systematics(scenario)
    assert spread.effects[0].field == "covariance" and spread.share_invalid == 0
    counts = np.exp(psdcore.spectrum(scenario, [100, 400, 900]).log_background_uncut) * scenario.background[0].rate
    np.testing.assert_allclose(counts, np.array([300, 500]) / 940 * 50_000, rtol=0.03)


def test_a_floor_is_found_and_counted_as_background():
    events = drawn(FLOORED, count=50_000)
    fit = psdcore.fit(events, "above")
    result = at(fit.scenario, 600)
    assert_logs(result.log_background, at(FLOORED, 600, cut=fit.scenario.cut).log_background, 0.3)
    assert result.log_background_band < math.log(1e-6) and fit.scenario.signal[0].outliers is None
    assert any("counted as background" in note for note in fit.notes)
    check = psdcore.check_cut(fit, events)
    assert check.between.sum() == pytest.approx(np.exp(check.log_between).sum(), rel=0.15)
    assert check.between.sum() > 2 * np.exp(check.log_between_by_bands).sum()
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
    assert (found.passes == (events.prompt > fit.scenario.cut.fraction(events.total) * events.total)).all()
    piece = psdcore.fit_slice(fit, 400)
    assert piece.low < 400 < piece.high and piece.chi_square < 2 * piece.bins


def joined(*runs):
    return Events(np.concatenate([run.prompt for run in runs]), np.concatenate([run.total for run in runs]))


@pytest.mark.parametrize(
    ("events", "words"),
    [
        (drawn(PAPER, roles=("background",)), "Only one band"),
        (drawn(FLOORED, count=100_000, roles=("background",)), "Only one band"),
        (drawn(PAPER, count=200), "too few events"),
        (Events(drawn(PAPER).total, drawn(PAPER).prompt), "not a fraction"),
        (
            joined(drawn(PAPER), drawn(PAPER.with_changes({"signal.prompt_fraction": 0.15}), 1, roles=("signal",))),
            "three populations",
        ),
        (
            joined(drawn(PAPER), drawn(PAPER.with_changes({"signal.prompt_fraction": 0.9}), 1, 3000, ("signal",))),
            "three populations",
        ),
    ],
)
def test_what_cannot_be_fitted_is_explained(events, words):
    with pytest.raises(FitError, match=words):
        psdcore.fit(events)


@pytest.mark.parametrize(
    ("files", "columns", "slices"),
    [
        (
            ["ej301-ambe/AmBe_CCM_longInts.npy", "ej301-ambe/AmBe_CCM_PSDs.npy"],
            {"fraction": 1},
            {0.325: 1.29, 1.05: 2.23, 2.65: 2.83},
        ),
        (["plastic-cf252.ade"], {}, {1750: 0.87, 4500: 1.13, 9000: 1.28}),
    ],
)
def test_measured_figures_of_merit(shared_data, files, columns, slices):
    fit = psdcore.fit(psdcore.read_events([shared_data / name for name in files], **columns), signal_side="below")
    np.testing.assert_allclose(
        psdcore.scan(fit.scenario, list(slices)).figure_of_merit, list(slices.values()), rtol=0.1
    )
    assert fit.scenario.background[0].outliers


@pytest.mark.parametrize(
    ("name", "columns", "words"),
    [
        ("compass/am241_spectrum.csv", {}, "Only one band"),
        ("boron-plastic-ambe.npy", {"total": 1, "prompt": 2}, "three populations"),
        ("ne213-adc.root", {"total": "ea", "prompt": "psd"}, "not a fraction"),
    ],
)
def test_measured_files_that_must_not_be_fitted(shared_data, name, columns, words):
    with pytest.raises(FitError, match=words):
        psdcore.fit(psdcore.read_events(shared_data / name, **columns))
