"""What holds for every noise model, on seeded random scenarios."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from scipy import stats
from scipy.special import logsumexp

import psdcore
from psdcore import Scenario

from ..helpers import assert_logs, logs_of
from . import twin
from .generate import NOISES, detailed_scenario, mirrored, random_scenario, seeds, with_long_tables

pytestmark = pytest.mark.parametrize("noise", NOISES)


@settings(max_examples=12)
@given(seeds)
def test_agrees_with_the_slow_twin(noise, seed):
    mapping = random_scenario(seed, noise, largest=25 if noise == "photoelectron" else None)
    result = psdcore.evaluate(Scenario.from_dict(mapping))
    panels = {"gaussian": 6000, "poisson": 400, "photoelectron": 40}[noise]
    assert_logs(logs_of(result), twin.log_acceptances(mapping, result.threshold, result.signal_side == "above", panels))


@settings(max_examples=25)
@given(seeds)
def test_populations_pulses_outliers_shapes_and_physical_priors_agree_with_the_slow_twin(noise, seed):
    mapping = detailed_scenario(seed, noise, largest={"gaussian": None, "poisson": 100, "photoelectron": 12}[noise])
    scenario = Scenario.from_dict(mapping)
    result = psdcore.evaluate(scenario)
    curve = psdcore.roc(scenario, [result.threshold])
    panels = {"gaussian": 3000, "poisson": 300, "photoelectron": 40}[noise]
    for role in psdcore.ROLES:
        parts = twin.log_contributions(mapping, role, result.threshold, result.signal_side == "above", panels)
        assert_logs(getattr(result, f"log_{role}"), logsumexp(parts))
        # The twin's fixed counts do not reach a population that is very far from the total.
        seen = parts > logsumexp(parts) - 60
        own = np.array([each.log_contribution for each in result.populations if each.role == role])
        assert_logs(own[seen], parts[seen])
        assert_logs(getattr(curve, f"log_{role}_contributions")[seen, 0], parts[seen])


@pytest.mark.slow
@settings(max_examples=6)
@given(seeds)
def test_a_simulation_follows_populations_shapes_the_far_edge_and_the_region(noise, seed):
    scenario = Scenario.from_dict(
        detailed_scenario(seed, noise, largest=20) | {"cut": {"kind": "acceptance", "acceptance": 0.4}}
    )
    far_edge = 0.85 if scenario.signal_side == "above" else 0.15
    scenario = scenario.with_changes(
        {"cut.far_edge": far_edge, "region": {"low": 0.5 * scenario.total, "high": 1.7 * scenario.total}}
    )
    result = psdcore.simulate(scenario, 200_000, scenario.total * np.array([0.3, 0.8, 1.2, 2]), seed=seed)
    for role in psdcore.ROLES:
        tally = getattr(result, role)
        for seen, logs in ((tally.passed, f"log_{role}"), (tally.landed, f"log_{role}_uncut")):
            law = stats.binom(200_000, np.exp(getattr(result.predicted, logs)))
            assert np.minimum(law.logcdf(seen), law.logsf(seen - 1)).min() > math.log(1e-6)


@pytest.mark.slow
@settings(max_examples=8)
@given(seeds)
def test_long_tables_agree_with_the_slow_twin(noise, seed):
    small = noise == "photoelectron"
    mapping = random_scenario(seed, noise, largest={"gaussian": None, "poisson": 60, "photoelectron": 15}[noise])
    mapping = with_long_tables(mapping, seed, 200 if small else 3000)
    result = psdcore.evaluate(Scenario.from_dict(mapping))
    panels = {"gaussian": 6000, "poisson": 400, "photoelectron": 40}[noise]
    assert_logs(logs_of(result), twin.log_acceptances(mapping, result.threshold, result.signal_side == "above", panels))


@given(seeds)
def test_prompt_and_late_mirror_each_other(noise, seed):
    mapping = random_scenario(seed, noise)
    result, mirror = (psdcore.evaluate(Scenario.from_dict(each)) for each in (mapping, mirrored(mapping)))
    assert mirror.signal_side != result.signal_side
    assert mirror.threshold == pytest.approx(mapping["total"] - result.threshold, abs=1e-6 * mapping["total"])
    assert mirror.figure_of_merit == pytest.approx(result.figure_of_merit, rel=1e-6)
    assert_logs(logs_of(mirror), logs_of(result))


@given(seeds)
def test_a_tighter_cut_keeps_less_and_the_roc_agrees_with_single_cuts(noise, seed):
    scenario = Scenario.from_dict(random_scenario(seed, noise))
    curve = psdcore.roc(scenario)
    for logs in logs_of(curve):
        tightening = logs if curve.signal_side == "above" else logs[::-1]
        assert (tightening[1:] <= tightening[:-1] + 1e-8).all()
        assert tightening[0] <= 0
    for index in np.random.default_rng(seed).integers(curve.threshold.size, size=4):
        single = scenario.with_changes({"cut": {"kind": "threshold", "threshold": curve.threshold[index]}})
        assert_logs(logs_of(psdcore.evaluate(single)), [logs[index] for logs in logs_of(curve)])


@given(seeds)
def test_solved_cuts_meet_their_targets(noise, seed):
    rng = np.random.default_rng(seed)
    scenario = Scenario.from_dict(random_scenario(seed, noise))
    for index, kind, target in (
        (0, "acceptance", rng.uniform(0.01, 0.9999)),
        (1, "leakage", 10 ** rng.uniform(-40, -0.1)),
    ):
        solved = scenario.with_changes({"cut": {"kind": kind, kind: target}})
        result = psdcore.evaluate(solved)
        if noise != "poisson":
            assert_logs(logs_of(result)[index], math.log(target))
            continue
        step = (1 if result.signal_side == "above" else -1) * (1 if kind == "acceptance" else -1)
        here, further = logs_of(psdcore.roc(solved, [result.threshold, result.threshold + step]))[index]
        assert result.threshold == round(result.threshold)
        assert further < math.log(target) <= here if kind == "acceptance" else here <= math.log(target) < further


@settings(max_examples=15)
@given(seeds)
def test_a_scan_is_evaluate_at_each_total(noise, seed):
    scenario = Scenario.from_dict(random_scenario(seed, noise))
    totals = np.round(scenario.total * np.array([0.5, 1, 1.7]))
    scan = psdcore.scan(scenario, totals)
    for index, total in enumerate(totals):
        single = psdcore.evaluate(scenario.with_changes({"total": total}))
        assert scan.figure_of_merit[index] == pytest.approx(single.figure_of_merit, rel=1e-6)
        assert_logs([logs[index] for logs in logs_of(scan)], logs_of(single))


@settings(max_examples=15)
@given(seeds)
def test_the_distribution_has_the_stated_moments_and_tails(noise, seed):
    scenario = Scenario.from_dict(random_scenario(seed, noise))
    result, band = psdcore.evaluate(scenario), psdcore.scan(scenario, [scenario.total]).signal
    mean, sd = band.mean[0], band.sd[0]
    if noise == "poisson":
        prompt, weight = np.arange(scenario.total + 1), 1.0
    else:
        breaks = np.union1d(
            np.linspace(mean - 40 * sd, mean + 40 * sd, 401), np.clip(result.threshold, mean - sd, mean + sd)
        )
        x, w = np.polynomial.legendre.leggauss(8)
        prompt = (breaks[:-1, None] + np.diff(breaks)[:, None] * (x + 1) / 2).ravel()
        weight = (np.diff(breaks)[:, None] * w / 2).ravel()
    logs = psdcore.distribution(scenario, prompt).log_signal + np.log(weight)
    assert_logs(logsumexp(logs), 0)
    assert np.exp(logs) @ prompt == pytest.approx(mean, abs=1e-5 * sd)
    assert math.sqrt(np.exp(logs) @ (prompt - mean) ** 2) == pytest.approx(sd, rel=1e-4)
    cut = np.clip(result.threshold, mean - sd, mean + sd)
    passing = prompt > cut if result.signal_side == "above" else prompt < cut
    assert_logs(logsumexp(logs[passing]), psdcore.roc(scenario, [cut]).log_signal[0])


def test_the_posterior_integrates_to_one_and_weights_the_acceptance(noise):
    scenario = psdcore.load("paper-gaussian").with_changes({"noise.kind": noise, "total": 100})
    x, w = np.polynomial.legendre.leggauss(120)
    energy, log_weight = 10 + (x + 1) * 150, np.log(w * 150)
    result, expected = psdcore.posterior(scenario, energy), psdcore.evaluate(scenario)
    for events, log_pass in zip((result.signal, result.background), logs_of(expected), strict=True):
        assert_logs(logsumexp(events.log_density + log_weight), 0)
        assert_logs(logsumexp(events.log_density + events.log_acceptance + log_weight), log_pass)


@settings(max_examples=6)
@given(seeds)
def test_sampled_events_follow_the_spectrum(noise, seed):
    scenario = Scenario.from_dict(random_scenario(seed, noise, largest=30))
    scenario = scenario.with_changes({"cut": {"kind": "fraction", "fraction": 0.53}, "signal_side": "above"})
    edges, count = scenario.total * np.array([0.3, 0.8, 1.2, 2.0]), 200_000
    predicted = psdcore.spectrum(scenario, edges)
    for role in psdcore.ROLES:
        events = psdcore.sample(scenario, role, count, rng=np.random.default_rng(seed))
        passing = events.prompt > 0.53 * events.total + 1e-9
        for totals, logs in ((events.total[passing], f"log_{role}"), (events.total, f"log_{role}_uncut")):
            seen = np.diff(np.sort(totals).searchsorted(edges))
            law = stats.binom(count, np.exp(getattr(predicted, logs)))
            assert np.minimum(law.logcdf(seen), law.logsf(seen - 1)).min() > math.log(1e-6)


@pytest.mark.parametrize("cut", ["nominal", "acceptance", "leakage", "fraction", "threshold"])
def test_bins_add_up_and_narrow_ones_give_equation_24(noise, cut):
    scenario = psdcore.load("paper-gaussian").with_changes({"noise.kind": noise, "cut.kind": cut, "total": 30})
    scenario = scenario.with_changes({"cut.threshold": 18} if cut == "threshold" else {})
    parts, whole = psdcore.spectrum(scenario, [26, 30, 30.001, 33]), psdcore.spectrum(scenario, [26, 33])
    assert_logs(logsumexp(logs_of(parts), axis=1, keepdims=True), logs_of(whole))
    point = psdcore.scan(scenario, [30 if noise == "poisson" else 30.0005])
    log_width = 0 if noise == "poisson" else math.log(0.001)
    assert_logs(parts.log_background[1], point.log_background[0] + point.background.log_total_density[0] + log_width)
