"""Cross-talk, afterpulses and dark counts, and totals too large to add up."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from scipy import stats
from scipy.special import expit, gammaln, logsumexp

import psdcore
from psdcore import Scenario
from psdcore.laws.noise.photoelectron.bright import BrightLaw
from psdcore.laws.noise.photoelectron.law import ChargeLaw
from psdcore.laws.noise.photoelectron.readout import Readout
from psdcore.laws.noise.photoelectron.saddlepoint import log_joint_density
from psdcore.laws.noise.photoelectron.sensor import Sensor
from psdcore.model.response import Light

from ..helpers import assert_logs, logs_of
from . import twin
from .generate import random_scenario, seeds

SIPM = psdcore.load("argon-sipm")
SENSOR = {"noise.crosstalk": 0.25, "noise.afterpulse": 0.08, "noise.prompt_dark": 0.3, "noise.late_dark": 4}


def with_sensor(seed, largest):
    mapping, rng = random_scenario(seed, "photoelectron", largest=largest), np.random.default_rng([seed, 2])
    for key, most in (("crosstalk", 0.45), ("afterpulse", 0.25), ("prompt_dark", 0.5), ("late_dark", 6)):
        mapping["noise"][key] = most * rng.random() * (rng.random() < 0.7)
    return mapping


def step_by_step(mapping, role, threshold, above, size=90):
    """The log acceptance, with one convolution for each photoelectron's avalanche and one sum for each afterpulse."""
    noise, events, total, count = mapping["noise"], mapping[role], mapping["total"], np.arange(size)
    energy, log_weight = twin.prior_nodes(events, 30)
    scaled = energy * twin.curve(events.get("yield_factor", 1), energy)
    light = (*twin.light(mapping, events, scaled), twin.curve(events.get("fraction_spread", 0), scaled))
    table = np.zeros((size, size))
    for n in count:
        k = count[: n + 1]
        logs = twin.log_counts(n, k[:, None], *light, events.get("yield_spread", 0))
        table[k, n - k] = np.exp(logs[0] + logs[1] + log_weight).sum(axis=1)
    avalanche = np.append(0, stats.poisson.pmf(count[:-1], noise["crosstalk"] * count[1:]) / count[1:])
    fired = [np.eye(size)[0]]
    for _ in count[1:]:
        fired.append(np.convolve(fired[-1], avalanche)[:size])
    prompt, late = (
        stats.poisson.pmf(count - count[:, None], noise[key]) @ fired for key in ("prompt_dark", "late_dark")
    )
    table = prompt.T @ table @ late
    cells = np.array(
        [table[p] @ stats.binom.pmf(count - count[:, None], p + count[:, None], noise["afterpulse"]) for p in count]
    )
    first, second = (noise["charge_spread"] ** 2 * count + noise[key] for key in ("prompt_variance", "late_variance"))
    variance, excess = first[:, None] + second, total - count[:, None] - count
    weights = cells * stats.norm.pdf(excess, 0, np.sqrt(variance))
    law = stats.norm(count[:, None] + first[:, None] * excess / variance, np.sqrt(first[:, None] * second / variance))
    return logsumexp(law.logsf(threshold) if above else law.logcdf(threshold), b=weights) - math.log(weights.sum())


@settings(max_examples=6)
@given(seeds)
def test_agrees_with_each_step_taken_in_turn(seed):
    mapping = with_sensor(seed, 22)
    result = psdcore.evaluate(Scenario.from_dict(mapping))
    above = result.signal_side == "above"
    assert_logs(logs_of(result), [step_by_step(mapping, role, result.threshold, above) for role in psdcore.ROLES])


@settings(max_examples=4)
@given(seeds)
def test_sampled_events_follow_the_spectrum(seed):
    scenario = Scenario.from_dict(with_sensor(seed, 40)).with_changes({"cut": {"kind": "nominal", "acceptance": 0.7}})
    result = psdcore.simulate(scenario, 200_000, scenario.total * np.array([0.3, 0.9, 1.5, 2.5]), seed=seed)
    for role in psdcore.ROLES:
        tally = getattr(result, role)
        for seen, logs in ((tally.passed, f"log_{role}"), (tally.landed, f"log_{role}_uncut")):
            law = stats.binom(200_000, np.exp(getattr(result.predicted, logs)))
            assert np.minimum(law.logcdf(seen), law.logsf(seen - 1)).min() > math.log(1e-6)


def one_line(light, fraction, total, threshold, **noise):
    events = {"prompt_fraction": fraction, "prior": {"kind": "lines", "energy": [light], "weight": [1]}}
    noise = {"kind": "photoelectron", "charge_spread": 0.3, "prompt_variance": 2, "late_variance": 30} | noise
    cut = {"kind": "threshold", "threshold": threshold}
    return Scenario.from_dict({"total": total, "noise": noise, "cut": cut, "signal": events, "background": events})


def log_cells(count, mean, crosstalk):
    grown = mean + crosstalk * count
    return np.log(mean) + (count - 1) * np.log(grown) - grown - gammaln(count + 1)


def log_tail_of_a_line(scenario):
    """With steady light and no afterpulses the windows are independent, and each has Consul's law of cells."""
    noise, events, total, cut = scenario.noise, scenario.signal[0], scenario.total, scenario.cut.threshold
    light, fraction = events.prior.energy[0], events.prompt_fraction.value

    def window(charge, mean, baseline):
        sd = math.sqrt(noise.charge_spread**2 * charge + baseline)
        step = max(int(sd / 3), 1)
        n = np.arange(max(int(charge - 250 * sd), 0), charge + 250 * sd, step)
        v = noise.charge_spread**2 * n + baseline
        return logsumexp(log_cells(n, mean, noise.crosstalk) - (charge - n) ** 2 / (2 * v) - np.log(v) / 2, b=step)

    def log_integral(low, high):
        nodes, weights = np.polynomial.legendre.leggauss(60)
        logs = [
            window(x, light * fraction + noise.prompt_dark, noise.prompt_variance)
            + window(total - x, light * (1 - fraction) + noise.late_dark, noise.late_variance)
            for x in low + (high - low) * (nodes + 1) / 2
        ]
        return logsumexp(logs, b=weights * (high - low))

    centre, sd = total * fraction, math.sqrt(total * fraction * (1 - fraction) * 1.1) / (1 - noise.crosstalk)
    reach = min(10 * sd, 90 * sd * sd / (cut - centre) + 12 * (total < 2000), total - cut)
    return log_integral(cut, cut + reach) - log_integral(max(centre - 10 * sd, -1.0), centre + 11 * sd)


@pytest.mark.parametrize(
    ("total", "cut", "noise"),
    [
        (20_000, 0.34, {}),
        (1e5, 0.302, {"crosstalk": 0.3, "late_dark": 5}),
        (1e5, 0.7, {"crosstalk": 0.3, "prompt_dark": 0.2}),
        (1e6, 0.31, {"charge_spread": 0}),
        (1e6, 0.6, {"crosstalk": 0.5}),
        (600, 0.7, {"crosstalk": 0.2, "late_dark": 3}),
    ],
)
def test_bright_lines_agree_with_direct_sums(total, cut, noise):
    scenario = one_line(0.999 * total * (1 - noise.get("crosstalk", 0)), 0.3, total, cut * total, **noise)
    assert_logs(psdcore.evaluate(scenario).log_signal, log_tail_of_a_line(scenario))


def test_a_tail_below_the_smallest_double_passes_through_the_sensor():
    scenario = one_line(640, 0.12, 650, 590, crosstalk=0.02, late_dark=1, charge_spread=0.1, late_variance=4)
    result = psdcore.evaluate(scenario)
    assert result.log_signal < -750
    assert_logs(result.log_signal, log_tail_of_a_line(scenario))
    assert_logs(psdcore.posterior(scenario, [640.0]).signal.log_acceptance, [result.log_signal])


def test_the_sums_and_the_expansion_agree_with_afterpulses_spreads_and_a_physical_prior():
    response = psdcore.load("liquid-argon").with_changes({"background.yield_spread": 0.05}).first_response("background")
    total, sign, energy, found = np.array([900.0]), np.ones(1), np.array([80.0, 90.0]), []
    for method in (ChargeLaw, BrightLaw):
        law = method(Readout(0.15**2, 0.6, 49), Sensor(0.15, 0.1, 0.1, 5), response, total)
        tails = law.log_tail(total * np.array([[0.2], [0.3], [0.65]]), sign)[:, 0]
        at_deposits = *law.log_likelihood_at(energy), *law.log_tail_at(energy, 500.0, 1.0)
        found.append([*law.log_evidence, *np.log(law.moments())[:, 0], *tails, *at_deposits])
    assert_logs(*found)


@pytest.mark.parametrize(("crosstalk", "leakage"), [(0, 1.3e-17), (0.2, 1.5e-13), (0.3, 6.6e-12)])
def test_cross_talk_alone_costs_what_the_manual_says(crosstalk, leakage):
    total, quiet = round(120 / (1 - crosstalk)), {"charge_spread": 0, "prompt_variance": 1e-4, "late_variance": 1e-4}
    scenario = one_line(1, 0.311, total, 0.686 * total, crosstalk=crosstalk, **quiet)
    flat = scenario.with_changes({"background.prior": {"kind": "uniform", "low": 16, "high": 360}})

    # With no other noise the total is a count of cells, and each window has Consul's law of those.
    nodes, weights = np.polynomial.legendre.leggauss(200)
    light, prompt = 188 + 172 * nodes[:, None], np.arange(total + 1)
    logs = log_cells(prompt, 0.311 * light, crosstalk) + log_cells(total - prompt, 0.689 * light, crosstalk)
    logs += np.log(weights)[:, None]
    exact = logsumexp(logs[:, prompt > 0.686 * total]) - logsumexp(logs)
    assert_logs(psdcore.evaluate(flat).log_background, exact)
    assert_logs(math.log(leakage), exact, 0.04)


def test_one_scan_spans_both_methods():
    scenario = psdcore.load("liquid-argon").with_changes({"light_yield": 2000, "noise.afterpulse": 0.05})
    totals = [300.0, 40_000.0]
    scan = psdcore.scan(scenario, totals)
    for index, total in enumerate(totals):
        assert_logs(
            [logs[index] for logs in logs_of(scan)], logs_of(psdcore.evaluate(scenario.with_changes({"total": total})))
        )


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"noise.crosstalk": 1}, "noise.crosstalk: must be between 0 and 0.99"),
        ({"total": 1.1e6}, "limit of 1,000,000"),
        ({"gates.dark_rate": 100, "gates.total": 1e5}, "with no light at all"),
        ({"total": 5e4, "light_yield": 3000, "noise.charge_spread": 0}, "a charge noise of at least one"),
    ],
)
def test_what_cannot_be_computed_is_refused(changes, words):
    with pytest.raises(psdcore.PsdError, match=words):
        psdcore.evaluate(SIPM.with_changes(changes))


def test_the_energy_the_nominal_cut_and_the_yields_follow_the_sampled_events():
    scenario = one_line(400, 0.7, 100, 0).with_changes(SENSOR | {"cut": {"kind": "nominal", "acceptance": 0.9}})
    scenario = psdcore.at_energy(scenario.with_changes({"signal.fraction_spread": 0.02}), 400)
    events = psdcore.sample(scenario, "signal", 400_000, rng=np.random.default_rng(0))
    assert events.total.mean() == pytest.approx(scenario.total, abs=0.2)
    assert psdcore.scaled_energy(scenario) == pytest.approx(400)
    near = np.abs(events.total - scenario.total) < 2
    assert (events.prompt[near] > psdcore.evaluate(scenario).threshold).mean() == pytest.approx(0.9, abs=0.01)
    yields, primaries = psdcore.sensor_yields(scenario), 400 + 4.3
    assert events.total.mean() / primaries == pytest.approx(yields.gross, rel=1e-3)
    assert (events.total.var() - 32) / (yields.gross**2 * primaries) == pytest.approx(
        yields.excess_noise_factor, rel=0.01
    )


def test_a_dark_rate_fills_each_gate_and_shortens_the_best_one():
    argon = psdcore.load("liquid-argon").with_changes({"total": 60, "gates.baseline_variance": 1e-4})
    dark = argon.with_changes({"gates.dark_rate": 0.01})
    counted = argon.with_changes({"noise.prompt_dark": 0.9, "noise.late_dark": 69.1})
    assert_logs(*(logs_of(psdcore.evaluate(psdcore.at_energy(each, 7))) for each in (dark, counted)))
    quiet, noisy = (psdcore.best_gates(each, energy=7, map_points=0).scenario.gates.total for each in (argon, dark))
    assert noisy < 0.7 * quiet


def test_each_source_of_noise_is_costed_at_the_same_energy_and_acceptance():
    costs = psdcore.noise_costs(SIPM)
    without = {each.source: each for each in costs.without_each}
    assert set(without) == {
        "cross-talk",
        "afterpulses",
        "dark counts",
        "charge spread",
        "baseline noise",
        "fraction spread",
    }
    quiet = SIPM.with_changes({"noise.crosstalk": 0, "cut.kind": "acceptance", "total": SIPM.total * 0.8})
    assert_logs(without["cross-talk"].log_background, psdcore.evaluate(quiet).log_background)
    own = [each.log_first_population for each in (costs.without_all, *costs.without_each, costs)]
    assert own == sorted(own)
    with pytest.raises(psdcore.ScenarioError, match="photoelectron"):
        psdcore.noise_costs(psdcore.load("alpha-beta"))


def test_a_very_wide_band_whose_late_light_afterpulses_drown():
    readout, sensor, total = Readout(0.16, 0.63, 48), Sensor(0.2, 0.05), np.array([1e6])
    prompt, mean, shapes = total / 1.05 - np.array([5000, 2000, 1000]), total / sensor.gain, 0.72 * 0.28 / 0.1**2 - 1
    wide = Light(mean.repeat(3), np.full(3, 0.72), np.full(3, 0.1), 0.0)
    fraction = expit(np.arange(3, 14, 0.02))[:, None].repeat(3, axis=1)
    logs = log_joint_density(readout, sensor, Light(mean + 0 * fraction, fraction, None, 0.0), prompt, total)
    logs += stats.beta.logpdf(fraction, 0.72 * shapes, 0.28 * shapes)
    summed = logsumexp(logs, b=0.02 * fraction * (1 - fraction), axis=0)
    assert_logs(log_joint_density(readout, sensor, wide, prompt, total), summed)

    line = one_line(mean[0], 0.72, 1e6, 0.9e6, crosstalk=0.2, afterpulse=0.05)
    spread = line.with_changes({"signal.fraction_spread": 0.1})
    # At this total the band is its beta distribution, widened by a part in ten thousand.
    assert_logs(psdcore.evaluate(spread).log_signal, stats.beta.logsf(0.945, 0.72 * shapes, 0.28 * shapes), 2e-3)
