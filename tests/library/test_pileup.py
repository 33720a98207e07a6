"""Pile-up against brute force and against sampled events, and the studies that use it."""

import math

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import psdcore
from psdcore import ROLES, Scenario, ScenarioError
from psdcore.laws.pileup.bright import SaddlepointLaw
from psdcore.laws.pileup.dim import CellLaw
from psdcore.laws.pileup.sums import shared_summed_light

from ..helpers import assert_logs, logs_of
from .generate import NOISES
from .pileup_twin import bright_scenario, log_piled_results, log_results, piled_scenario

ORGANIC = psdcore.preset("alpha-beta").with_changes({"pileup.rate": 1e5, "region": {"low": 100, "high": 400}})
SENSOR = {"noise.crosstalk": 0.25, "noise.afterpulse": 0.1, "noise.prompt_dark": 0.3, "noise.late_dark": 2}
WITH_A_SENSOR = [*((noise, {}) for noise in NOISES), ("photoelectron", SENSOR)]


@pytest.mark.parametrize(
    ("noise", "seed"), [*(("gaussian", seed) for seed in range(8)), ("poisson", 0), ("poisson", 8)]
)
def test_agrees_with_brute_force(noise, seed):
    mapping = piled_scenario(seed, noise)
    result = psdcore.scan(Scenario.from_dict(mapping), [mapping["total"]])
    for role in ROLES:
        found = getattr(result, role).log_total_density[0], getattr(result, f"log_{role}")[0]
        assert_logs(found, log_results(mapping, role, result.threshold[0], 16 if noise == "gaussian" else 8), 0.01)


@pytest.mark.parametrize(("total", "seed"), [(300, 3), (1200, 1), (1200, 3), (8000, 0), (8000, 2)])
def test_the_far_tail_of_photoelectrons_is_that_of_their_generating_function(total, seed):
    """With a resolving time of 8 ns it comes from the noise alone, and lies from 1e-5 to 1e-9."""
    mapping = bright_scenario(seed, total)
    events = psdcore.scan(Scenario.from_dict(mapping), [total]).populations[1]
    density = events.pileup.log_total_density[0]
    found = density, events.log_components["pile-up"][0] + events.log_total_density[0] - density
    assert_logs(found, log_piled_results(mapping), 0.01)


@pytest.mark.parametrize(
    "changes",
    [{"pileup.resolving_time": 8}, {"background.fraction_spread": 0.08}, {"noise.late_variance": 400, **SENSOR}],
)
def test_the_sums_and_the_saddlepoint_meet_on_a_physical_spectrum(changes):
    scenario = psdcore.preset("liquid-argon").with_changes({"pileup.rate": 1e4, **changes})
    events, total = scenario.members("background")[0], np.array([710.0])
    arguments = (
        events.second_events.noise,
        shared_summed_light(events.response.unamplified(), events.second_events.anchor),
        events.second_events,
    )
    cuts = total * np.array([[0.2], [0.3], [0.4], [0.6], [0.8]])
    sums, saddlepoint = (
        [law.log_evidence, *law.log_tail(cuts, np.ones(1)), *law.log_density(cuts)]
        for law in (CellLaw(*arguments, total), SaddlepointLaw(*arguments, total))
    )
    assert_logs(saddlepoint, sums, 0.01)


@pytest.mark.parametrize("seed", range(4))
def test_many_thresholds_at_once_are_those_taken_alone(seed):
    scenario = Scenario.from_dict(bright_scenario(seed, 60 + 70 * seed))
    law = scenario.context(np.array([scenario.total])).background.parts[0].pileup
    cuts, sign = np.linspace(-0.1, 1.2, 30)[:, None] * scenario.total, np.array([(-1.0) ** seed])
    assert_logs(law.log_tail(cuts, sign), [law.log_tail(cut[None], sign)[0] for cut in cuts], 2e-5)
    assert_logs(law.log_density(cuts), [law.log_density(cut[None])[0] for cut in cuts], 2e-5)


def test_a_nearby_rate_only_reweights_and_nothing_jumps_between_anchors():
    one, other, past = (ORGANIC.with_changes({"pileup.rate": rate}) for rate in (1e3, 2.5e5 - 1, 2.5e5 + 1))
    assert (
        one.members()[0].second_events.added
        is other.members()[0].second_events.added
        is not past.members()[0].second_events.added
    )
    assert_logs(logs_of(psdcore.evaluate(other)), logs_of(psdcore.evaluate(past)), 3e-3)


def test_photoelectrons_with_almost_no_readout_noise_pile_up_as_counts_do():
    counted = Scenario.from_dict(piled_scenario(8, "poisson"))
    counted = counted.with_changes({"cut": {"kind": "threshold", "threshold": 30.5}})
    readout = {"kind": "photoelectron", "charge_spread": 0, "prompt_variance": 1e-3, "late_variance": 1e-3}
    result = psdcore.evaluate(counted.with_changes({"noise": readout}))
    assert result.log_background_pileup > result.log_background - 1
    assert_logs(logs_of(result), logs_of(psdcore.evaluate(counted)), 0.01)


@pytest.mark.parametrize(("noise", "sensor"), WITH_A_SENSOR)
def test_sampled_events_follow_the_spectrum_and_bear_the_loss(noise, sensor):
    scenario = Scenario.from_dict(piled_scenario(3, noise, total=30)).with_changes(sensor)
    gates, second = scenario.gates, {"prior": {"kind": "lines", "energy": [25], "weight": [1]}, "rate": 1}
    changes = {
        "pileup": {"rate": 0.8e9 / gates.total, "resolving_time": gates.total / 2},
        "background.rate": 2,
        "background.1": "background.0",
        **{f"background.1.{key}": value for key, value in second.items()},
        "background.outliers": {"probability": 0.05, "centre": 0.5, "width": 0.1},
        "signal.shape": [{"weight": 0.3, "shift": -1, "scale": 2}] * (noise == "gaussian"),
        "cut": {"kind": "fraction", "fraction": 0.51, "far_edge": 0.2 if scenario.signal_side == "below" else 0.8},
    }
    result = psdcore.simulate(scenario.with_changes(changes), 200_000, [10, 25, 45, 90])
    for role in ROLES:
        tally = getattr(result, role)
        for seen, logs in ((tally.passed, f"log_{role}"), (tally.landed, f"log_{role}_uncut")):
            law = stats.binom(200_000, np.exp(getattr(result.predicted, logs)))
            assert np.minimum(law.logcdf(seen), law.logsf(seen - 1)).min() > math.log(1e-5)


def test_noise_far_narrower_than_the_nodes_leaves_no_comb():
    scenario = ORGANIC.with_changes(
        {"noise.variance_per_count": 1e-3, "gates.baseline_variance": 0, "pileup.rate": 1e6}
    )
    scenario = scenario.with_changes({"cut": {"kind": "fraction", "fraction": 0.6}, "signal_side": "below"})
    events = psdcore.sample(scenario, "background", 1_000_000, rng=np.random.default_rng(0))
    near = np.abs(events.total - 305) < 15
    predicted = psdcore.scan(scenario, np.linspace(300, 310, 12)).log_background
    assert np.ptp(predicted) < 0.03
    assert_logs(predicted.mean(), math.log(np.mean(events.prompt[near] < 0.6 * events.total[near])), 0.03)


@pytest.mark.parametrize(("noise", "sensor"), WITH_A_SENSOR)
def test_the_posterior_and_the_distribution_hold_the_piled_up_events(noise, sensor):
    scenario = Scenario.from_dict(piled_scenario(4, noise, total=30)).with_changes(sensor)
    scenario = scenario.with_changes({"pileup": {"rate": 0.2e9 / scenario.gates.total}})
    scenario = scenario.with_changes({f"{role}.prior": {"kind": "uniform", "low": 2, "high": 80} for role in ROLES})
    x, w = np.polynomial.legendre.leggauss(40)
    result, found = psdcore.evaluate(scenario), psdcore.posterior(scenario, 41 + 39 * x).background
    assert_logs(logsumexp(found.log_density + np.log(39 * w)), 0, 0.01)
    assert_logs(logsumexp(found.log_density + found.log_acceptance + np.log(39 * w)), result.log_background, 0.02)

    step = 1 if noise == "poisson" else 0.25
    density, band = (
        psdcore.distribution(scenario, np.arange(-15, 45, step)),
        psdcore.scan(scenario, [30]).populations[1],
    )
    assert_logs(logsumexp(density.log_background) + math.log(step), 0, 1e-4)
    piled_share = band.pileup.log_total_density[0] - band.log_total_density[0]
    assert_logs(logsumexp(density.log_background_pileup) + math.log(step), piled_share, 1e-4)


def test_a_rate_of_zero_changes_nothing_and_a_solved_cut_meets_its_target():
    quiet = psdcore.evaluate(ORGANIC.with_changes({"pileup.rate": 0}))
    assert quiet == psdcore.evaluate(ORGANIC.with_changes({"pileup": None}))
    assert quiet.log_background_pileup is None
    solved = psdcore.evaluate(ORGANIC.with_changes({"cut": {"kind": "leakage", "leakage": 1e-3}}))
    assert_logs(solved.log_background, math.log(1e-3))


def test_counts_lose_the_rejected_events_and_third_pulses_are_noted():
    scenario = ORGANIC.with_changes({"pileup": {"rate": 1e6, "resolving_time": 100}, "region": None})
    kept = math.exp(-0.5) - math.expm1(-0.1)
    everything = psdcore.expected(scenario.with_changes({"cut": {"kind": "threshold", "threshold": 1e6}}))
    assert_logs(
        [[each.log_uncut, each.log_passing] for each in everything.populations], [[math.log(kept)] * 2] * 2, 1e-3
    )
    assert any("Third pulses" in note for note in psdcore.evaluate(scenario).notes)
    assert not psdcore.evaluate(ORGANIC).notes


def test_pileup_needs_pulses_and_goes_with_the_last_of_them():
    with pytest.raises(ScenarioError, match="pileup: needs a pulse"):
        psdcore.preset("paper-gaussian").with_changes({"pileup.rate": 1e3})
    with pytest.raises(ScenarioError, match=r"pileup\.rate: puts 500 further events"):
        ORGANIC.with_changes({"pileup.rate": 1e9})
    curves = {"signal.prompt_fraction": 0.6, "background.prompt_fraction": 0.8}
    assert ORGANIC.with_changes(curves).pileup is None
    assert psdcore.loads(psdcore.dumps(ORGANIC)) == ORGANIC


@pytest.mark.parametrize("resolving_time", [None, 40])
def test_the_count_rate_study_agrees_with_the_spectrum_at_each_rate(resolving_time):
    changes = {"cut": {"kind": "fraction", "fraction": 0.74}, "pileup.resolving_time": resolving_time}
    scenario, rates = ORGANIC.with_changes(changes), [0, 100, 3e4, 1.5e6]
    study = psdcore.against_count_rate(scenario, rates, leakage=5e-3)

    def spectrum(rate):
        return psdcore.spectrum(scenario.with_changes({"pileup.rate": rate}), [100, 400])

    for index, found in enumerate(map(spectrum, rates)):
        assert_logs(study.log_background[index], found.log_background - found.log_background_uncut, 2e-3)
        assert_logs(study.log_efficiency[index], found.log_signal - spectrum(0).log_signal, 2e-3)
    assert study.rejected[-1] == pytest.approx(math.exp(-0.06) - math.exp(-0.75) if resolving_time else 0)
    at_limit = spectrum(study.highest_rate)
    assert_logs(at_limit.log_background - at_limit.log_background_uncut, math.log(5e-3), 2e-3)
    assert psdcore.against_count_rate(scenario, leakage=1e-30).highest_rate == 0
    assert psdcore.against_count_rate(scenario, leakage=0.9).highest_rate == math.inf
    with pytest.raises(ScenarioError, match="high: leaves no totals"):
        psdcore.against_count_rate(scenario, high=50)


def test_the_best_total_gate_shortens_at_a_high_rate():
    quiet, busy = (psdcore.best_gates(ORGANIC.with_changes({"pileup.rate": rate}), map_points=0) for rate in (0, 1e5))
    assert busy.scenario.gates.total < quiet.scenario.gates.total / 2
    assert busy.log_background < busy.log_background_before


def test_the_count_rate_can_be_solved_for():
    fixed = ORGANIC.with_changes({"cut": {"kind": "fraction", "fraction": 0.74}})
    found = psdcore.solve(fixed, "pileup.rate", 0.01)
    assert found.reached
    assert_logs(psdcore.evaluate(fixed.with_changes({"pileup.rate": found.value})).log_background, math.log(0.01), 1e-3)


def test_a_faint_first_event_with_a_fraction_spread_gives_no_false_tail():
    """Late light only lowers the fraction, so above the band pile-up cannot leak far more than the band does."""
    changes = {"noise.kind": "poisson", "total": 300, "cut": {"kind": "fraction", "fraction": 0.66}, "pileup.rate": 3e3}
    result = psdcore.evaluate(psdcore.preset("liquid-argon").with_changes(changes))
    assert result.log_background_pileup < result.log_background - 1


@pytest.mark.parametrize("light_yield", [3, 300])
def test_bright_events_of_a_sensor_pile_up_as_sampled(light_yield):
    noise = {"noise.kind": "photoelectron", **SENSOR, "light_yield": light_yield, "total": 500 * light_yield}
    cut = {"cut": {"kind": "fraction", "fraction": 0.6}, "signal_side": "below", "pileup.rate": 1e6, "region": None}
    scenario = ORGANIC.with_changes(noise | cut)
    events = psdcore.sample(scenario, "background", 600_000, rng=np.random.default_rng(0))
    near = np.abs(events.total / scenario.total - 1) < 0.1
    seen = np.mean(events.prompt[near] < 0.6 * events.total[near])
    assert_logs(psdcore.evaluate(scenario).log_background, math.log(seen), 0.03)
