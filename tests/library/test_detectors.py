"""Pulses, physical spectra, presets, and the outside checks in docs/validation.md."""

import math
import warnings

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq
from scipy.special import logsumexp, ndtr

import psdcore
from psdcore import Scenario

from ..helpers import assert_logs, logs_of
from . import twin
from .test_scenario import PAPER, PRIORS

ARGON = psdcore.load("liquid-argon")
ALPHAS = psdcore.load("alpha-beta")


def test_a_pulse_is_the_fraction_light_and_noise_that_its_gates_give():
    changes = {"noise.prompt_variance": 0.02 * 30, "noise.late_variance": 0.02 * 470}
    collected = {}
    for role in psdcore.ROLES:
        decays = getattr(ALPHAS, role)[0].prompt_fraction.decays
        prompt, total = (
            sum(each.weight.value * -math.expm1(-gate / each.time) for each in decays) for gate in (30, 500)
        )
        collected[role] = total / sum(each.weight.value for each in decays)
        changes[f"{role}.prompt_fraction"] = prompt / total
        changes[f"{role}.yield_factor"] = getattr(ALPHAS, role)[0].yield_factor.value * collected[role]
    assert_logs(logs_of(psdcore.evaluate(ALPHAS)), logs_of(psdcore.evaluate(ALPHAS.with_changes(changes))))
    assert psdcore.scaled_energy(ALPHAS) == pytest.approx(250 / 0.5 / collected["signal"])


def test_the_argon_pulses_give_the_fractions_they_were_derived_from():
    energy = np.array([5.0, 15, 45])
    fractions = [member.response.scaled_light(energy).fraction for member in ARGON.members()]
    np.testing.assert_allclose(fractions, [[0.598, 0.686, 0.733], [0.368, 0.311, 0.294]], atol=1e-4)
    assert psdcore.scaled_energy(psdcore.at_energy(ARGON, 12.3)) == pytest.approx(12.3, rel=1e-12)


@pytest.mark.parametrize("noise", ["gaussian", "poisson"])
def test_the_best_gates_beat_their_neighbourhood(noise):
    found = psdcore.best_gates(ALPHAS.with_changes({"noise.kind": noise}), energy=300, acceptance=0.9, map_points=5)
    assert found.log_background <= np.nanmin(found.log_background_map) + 0.1
    assert found.log_background < found.log_background_before
    assert psdcore.scaled_energy(found.scenario) == pytest.approx(300, rel=0.005)
    if noise == "gaussian":
        assert_logs(logs_of(psdcore.evaluate(found.scenario)), [math.log(0.9), found.log_background])


def test_gates_need_pulses():
    with pytest.raises(psdcore.PsdError, match="pulse"):
        psdcore.best_gates(PAPER)


@pytest.mark.parametrize("kind", [kind for kind in PRIORS if kind != "lines"])
def test_each_prior_is_normalised_and_matches_its_sampler(kind):
    prior = ARGON.with_changes({"signal.prior.kind": kind}).signal[0].prior
    edges = np.union1d(np.linspace(*prior.support(), 4001), prior.knots())
    x, w = np.polynomial.legendre.leggauss(6)
    half = np.diff(edges)[:, None] / 2
    logs = logsumexp(prior.log_density(edges[:-1, None] + half * (x + 1)) + np.log(half * w), axis=1)
    assert_logs(logsumexp(logs), 0)
    cdf = np.append(0, np.exp(logs).cumsum())
    sample = prior.sample(np.random.default_rng(1), 50_000)
    assert stats.kstest(sample, lambda energy: np.interp(energy, edges, cdf)).pvalue > 1e-4


def test_a_mixture_is_the_weighted_sum_of_its_parts():
    parts = [
        (3, {"kind": "power_law", "low": 20, "high": 190, "index": 1.5}),
        (1, {"kind": "lines", "energy": [230], "weight": [1]}),
        (2, {"kind": "histogram", "edges": [150, 210, 260], "counts": [1, 5]}),
    ]

    def joint(prior):
        return psdcore.spectrum(PAPER.with_changes({"background.prior": prior}), [180, 220]).log_background[0]

    mixture = {"kind": "mixture", "parts": [{"weight": weight, "prior": prior} for weight, prior in parts]}
    assert_logs(joint(mixture), logsumexp([joint(prior) + math.log(weight / 6) for weight, prior in parts]))


def test_the_beta_spectrum_matches_the_iaea_table(shared_data):
    table = np.genfromtxt(shared_data / "ar39.csv", delimiter=",", names=True)
    energy, density = table["bin_en"], np.exp(ARGON.background[0].prior.log_density(table["bin_en"]))
    np.testing.assert_allclose(density[:561], table["dn_de"][:561], rtol=0.01)
    assert np.trapezoid(energy * density, energy) == pytest.approx(218.5, abs=0.1)


@pytest.mark.parametrize(
    ("material", "mass_number", "mass"), [("Ar", 39.948, 100), ("Xe", 131.293, 50), ("Ar", 39.948, 10)]
)
def test_wimp_recoils_match_wimprates(material, mass_number, mass):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import wimprates
    prior = ARGON.with_changes({"signal.prior.mass": mass, "signal.prior.mass_number": mass_number}).signal[0].prior
    energy = np.linspace(0.5, min(0.9 * prior.end(), 90), 8)
    rates = wimprates.rate_wimp_std(energy, mw=mass, sigma_nucleon=1e-45, material=material)
    log_totals = np.log(rates) - prior.log_density(energy)
    assert_logs(log_totals, log_totals[0], 2e-3)


@pytest.mark.parametrize("name", [name for name in psdcore.presets() if not name.startswith("paper")])
def test_every_physical_number_of_a_preset_has_a_source(name):
    scenario = psdcore.load(name)
    nodes = psdcore.fields_of(scenario)
    neutral = {"total", "cut.acceptance"}
    sourced = tuple(source.field for source in scenario.sources if source.source and source.range)
    for node in nodes:
        if (
            node.form in ("number", "column")
            and node.path not in neutral
            and not node.derived
            and node.value not in (0, 1, None)
        ):
            assert node.path.startswith(sourced), node.path
    assert set(sourced) <= {node.path for node in nodes}


@pytest.mark.parametrize("name", [name for name in psdcore.presets() if not name.startswith("paper")])
def test_a_detector_preset_keeps_the_acceptance_that_its_control_shows(name):
    scenario = psdcore.load(name)
    assert_logs(psdcore.evaluate(scenario).log_signal, math.log(scenario.cut.acceptance))


def test_changing_a_field_drops_its_source_in_links_too():
    changed = ARGON.with_changes({"light_yield": 9, "signal.prior.mass": 50, "total": 99})
    assert {source.field for source in ARGON.sources} - {source.field for source in changed.sources} == {
        "light_yield",
        "signal.prior",
    }
    assert "sources" not in psdcore.to_query(changed, "liquid-argon")
    assert psdcore.from_query(psdcore.to_query(changed))[1] == changed


def photoelectron_sums(mapping, role, low, high):
    """The model's sum over both counts in plain numpy, for totals from `low` to `high` and a signal above the cut.

    Gives a function of the total and the threshold: the density of totals with passing, and without the cut.
    """
    events, noise, gates = mapping[role], mapping["noise"], mapping.get("gates")
    energy, log_weight = twin.prior_nodes(events, 200)
    scaled = energy * twin.curve(events.get("yield_factor", 1), energy)
    light, fraction = twin.light(mapping, events, scaled)
    spread, rows = twin.curve(events.get("fraction_spread", 0), scaled), []
    for count in range(max(round(low) - 130, 0), round(high) + 130):
        near, prompt = np.abs(light - count) < 8 * math.sqrt(count) + 15, np.arange(count + 1)
        logs = sum(twin.log_counts(count, prompt[:, None], light[near], fraction[near], spread[near], 0))
        rows.append([prompt, count - prompt, np.exp(logs + log_weight[near]).sum(axis=1)])
    prompt, late, chance = np.hstack(rows)
    prompt_variance = noise["charge_spread"] ** 2 * prompt + noise["prompt_variance"]
    late_variance = noise["charge_spread"] ** 2 * late + noise["late_variance"]
    if gates:
        prompt_variance += gates["baseline_variance"] * gates["prompt"]
        late_variance += gates["baseline_variance"] * (gates["total"] - gates["prompt"])
    variance = prompt_variance + late_variance

    def densities(total, threshold):
        weights = chance * stats.norm.pdf(total, prompt + late, np.sqrt(variance))
        mean = prompt + prompt_variance / variance * (total - prompt - late)
        return weights @ ndtr((mean - threshold) / np.sqrt(prompt_variance * late_variance / variance)), weights.sum()

    return densities


def counted(noise, spread=0):
    events = {"prompt_fraction": 0.311, "prior": {"kind": "uniform", "low": 2, "high": 45}, "fraction_spread": spread}
    return Scenario.from_dict(
        {"total": 120, "light_yield": 8, "noise": noise, "cut": {"kind": "fraction", "fraction": 0.686}}
        | {"signal": events | {"prompt_fraction": 0.686}, "background": events}
    )


@pytest.mark.parametrize(
    ("late", "spread", "documented"), [(0.25, 0, 3.50e-15), (25, 0, 2.28e-13), (49, 0, 3.21e-12), (49, 0.02, 1.48e-10)]
)
def test_noise_raises_argon_leakage_by_decades(late, spread, documented):
    noise = {"kind": "photoelectron", "charge_spread": 0.4, "prompt_variance": 0.25, "late_variance": late}
    scenario = counted(noise, spread)
    mapping = scenario.to_dict()
    passing, landing = photoelectron_sums(mapping, "background", 120, 120)(120, 0.686 * 120)
    assert_logs(psdcore.evaluate(scenario).log_background, math.log(passing / landing))
    assert_logs(math.log(documented), math.log(passing / landing), 0.004)
    gaussian = {"kind": "gaussian", "variance_per_count": 1.16, "prompt_variance": 0.25, "late_variance": late}
    expected = [psdcore.evaluate(counted(each, spread)).log_background for each in ({"kind": "poisson"}, gaussian)]
    assert_logs([result.log_background for result in psdcore.rival_results(scenario).values()], expected)


def window_leakage(scenario, low, high):
    """The share of the background between two scaled energies that passes."""
    edges = [psdcore.at_energy(scenario, energy).total for energy in (low, high)]
    result = psdcore.spectrum(scenario, edges)
    return result.log_background[0] - result.log_background_uncut[0]


@pytest.mark.parametrize("signal_fraction", [0.3, 0.5, 0.7])
def test_xmass_low_light_follows_from_high_light(signal_fraction):
    def xenon(light_yield, separation):
        prior = {"kind": "uniform", "low": 0, "high": 30}
        return PAPER.with_changes(
            {"light_yield": light_yield, "cut": {"kind": "acceptance", "acceptance": 0.5}}
            | {"noise": {"kind": "gaussian", "variance_per_count": 1, "prompt_variance": 0, "late_variance": 0}}
            | {"signal": {"prompt_fraction": signal_fraction, "prior": prior}}
            | {"background": {"prompt_fraction": signal_fraction - separation, "prior": prior}}
        )

    separation = brentq(lambda gap: window_leakage(xenon(20.9, gap), 4.8, 7.2) - math.log(0.077), 0.01, 0.2)
    predicted = math.exp(window_leakage(xenon(4.6, separation), 4.8, 7.2))
    assert abs(predicted - 0.24) < 0.02

    # At any energy half of the signal lies above its own fraction, so that is the cut.
    nodes, weights = np.polynomial.legendre.leggauss(20)
    total, light, fraction = 4.6 * (6 + 1.2 * nodes), np.linspace(0.1, 138, 2000)[:, None], signal_fraction - separation
    landing = weights * stats.norm.pdf(total, light, np.sqrt(light))
    passing = landing * ndtr(-separation * total / np.sqrt(fraction * (1 - fraction) * light))
    assert_logs(math.log(predicted), math.log(passing.sum() / landing.sum()))


def argon_in_a_window(light_yield, acceptance):
    flat = {"kind": "uniform", "low": 0, "high": 500}
    return ARGON.with_changes({"light_yield": light_yield, "cut.acceptance": acceptance, "signal.prior": flat})


# The light yield, the acceptance and the window; the published value or bound; the figure in docs/validation.md.
ARGON_WINDOWS = {
    "Lippincott": ((4.85, 0.5, 14.9, 33), 7.6e-7, 3.0e-8),
    "DEAP-1": ((8, 0.9, 44, 89), 2.7e-8, 4.8e-28),
    "DEAP-1 projection": ((8, 0.5, 15, 30), 1e-10, 3.8e-12),
    "DEAP-3600": ((8, 0.9, 16, 33), 1.2e-7, 1.7e-9),
}


@pytest.mark.parametrize("name", ARGON_WINDOWS)
def test_argon_predictions_lie_under_the_published_bounds(name):
    (light_yield, acceptance, *window), published, _ = ARGON_WINDOWS[name]
    assert window_leakage(argon_in_a_window(light_yield, acceptance), *window) < math.log(published)


@pytest.mark.slow
@pytest.mark.parametrize("name", ARGON_WINDOWS)
def test_argon_predictions_against_direct_sums(name):
    (light_yield, acceptance, *window), _, documented = ARGON_WINDOWS[name]
    scenario = argon_in_a_window(light_yield, acceptance)
    low, high = (psdcore.at_energy(scenario, energy).total for energy in window)
    signal, background = (photoelectron_sums(scenario.to_dict(), role, low, high) for role in psdcore.ROLES)

    def leaking_and_landing(total):
        return background(total, brentq(lambda cut: np.divide(*signal(total, cut)) - acceptance, 0, total, xtol=1e-7))

    nodes, weights = np.polynomial.legendre.leggauss(24)
    leaking, landing = weights @ [leaking_and_landing(total) for total in low + (high - low) * (nodes + 1) / 2]
    assert_logs(window_leakage(scenario, *window), math.log(leaking / landing), 1e-4)
    assert_logs(math.log(documented), math.log(leaking / landing), 0.05)
