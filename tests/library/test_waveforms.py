"""From samples to integrals, gates and a scenario, against what the samples were made from."""

import math

import numpy as np
import pytest
from scipy.special import gammainc

import psdcore
from psdcore import FitError, OneBandError, read_waveforms

from .simulated_runs import GATES, counted_merits, counted_passing, fitted, merit_ratios


@pytest.fixture(scope="module")
def run():
    return psdcore.simulate_waveforms(40_000, record_length=224)


@pytest.fixture(scope="module")
def waveforms(run):
    return read_waveforms(run.samples, sample_time=run.sample_time)


@pytest.fixture(scope="module")
def scenario(run):
    return fitted(run)


def shape(starts, length=200):
    """Pulses of unit area with a known integral, averaged over each sample."""
    return np.diff(gammainc(3, np.maximum(np.arange(length + 1) - starts[:, None], 0) / 2), axis=1)


@pytest.mark.parametrize("sign", [1, -1])
def test_integrals_depend_on_neither_the_baseline_nor_the_samples_phase(sign):
    rng = np.random.default_rng(0)
    areas, baselines = rng.uniform(100, 5000, 500), rng.uniform(-900, 900, (500, 1))
    waveforms = read_waveforms(baselines + sign * areas[:, None] * shape(rng.uniform(40, 60, 500)), sample_time=4)
    events = waveforms.integrate(24, 200)
    assert waveforms.polarity == ("positive" if sign > 0 else "negative")
    np.testing.assert_allclose(events.total, areas, rtol=2e-3)
    # Aligned to whole samples, the fractions would span 0.11.
    assert np.ptp(events.prompt / events.total) < 0.01
    assert np.mean(events.prompt / events.total) == pytest.approx(gammainc(3, 3), abs=0.03)


def test_each_kind_of_spoilt_pulse_is_counted():
    rng = np.random.default_rng(1)
    starts, areas = rng.uniform(50, 51, 1000), rng.uniform(3000, 30_000, 1000)
    starts[:3], starts[3:5], areas[5:9], areas[9:11] = 1, 170, 200_000, 0
    light = areas[:, None] * shape(starts)
    light[11:16] += 5000 * shape(np.full(5, 80.0))
    light[16:23] += 5000 * shape(np.full(7, 150.0))
    samples = np.rint(15_000 - light + rng.normal(0, 3, light.shape)).clip(0)
    samples[23, 100] = np.nan
    events = read_waveforms(samples, sample_time=4).integrate(24, 200)
    reasons = {"too near the record's edge": 5, "clipped": 4, "with no pulse": 2, "missing or infinite": 1}
    assert events.dropped == reasons | {"with a second pulse": 5}
    assert np.flatnonzero(~events.kept).tolist() == [*range(16), 23]
    assert read_waveforms(samples, sample_time=4, keep_pileup=True).integrate(24, 200).dropped == reasons


def test_second_pulses_are_found_and_neutrons_are_not_taken_for_them():
    run = psdcore.simulate_waveforms(8000, rate=5e5, record_length=160)
    kept = read_waveforms(run.samples, sample_time=2).integrate(*GATES).kept
    usable = read_waveforms(run.samples, sample_time=2, keep_pileup=True).integrate(*GATES).kept
    assert kept[usable & (run.next_start > 20) & (run.next_start < 190)].mean() < 0.02
    assert kept[usable & (run.next_start > 220) & run.is_neutron].mean() > 0.995


def test_the_sample_and_a_gain_give_the_same_integrals(run, waveforms):
    events, quick = waveforms.integrate(*GATES), waveforms.sample().integrate(*GATES)
    assert abs(len(events) - len(quick)) < 5
    assert np.median(quick.prompt / quick.total) == pytest.approx(np.median(events.prompt / events.total), abs=1e-3)
    scaled = read_waveforms(run.samples, sample_time=2, gain=0.05).integrate(*GATES)
    np.testing.assert_allclose(scaled.total, 0.05 * events.total, rtol=1e-6)
    # The simulated noise has an sd of 7 counts in each sample of 2 ns.
    assert scaled.pulses.gates.baseline_variance == pytest.approx(0.05**2 * 49 / 2, rel=0.05)


def test_the_map_agrees_with_the_true_labels_and_finds_their_best_gates(run, waveforms):
    middle = counted_merits(run, psdcore.starting_gates(waveforms.sample()), [0.6])[0][0]
    found = psdcore.gate_map(waveforms.sample(), low=0.9 * middle, high=1.1 * middle)
    others = (8, 200), (16, 60), (16, 200), (16, 330), (40, 200)
    truths = [counted_merits(run, gates, [0.6])[1][0] for gates in ((found.prompt, found.total), *others)]
    assert [found.judged_merit, *(found.judge(*gates)[0] for gates in others)] == pytest.approx(truths, rel=0.08)
    assert truths[0] > 0.97 * max(truths)
    assert found.prompt_range[0] < found.prompt < found.prompt_range[1] < 40
    assert found.mean_pulses[0, -20:].sum() > 2 * found.mean_pulses[1, -20:].sum()


@pytest.mark.parametrize("neutron_share", [0, 1])
def test_one_kind_of_pulse_has_no_map(neutron_share):
    samples = psdcore.simulate_waveforms(6000, neutron_share=neutron_share, record_length=128).samples
    with pytest.raises(OneBandError, match="two peaks"):
        psdcore.gate_map(read_waveforms(samples, sample_time=2).sample())
    with pytest.raises(FitError, match="usable pulses, and a map of gates needs 400"):
        psdcore.gate_map(read_waveforms(samples[:100], sample_time=2).sample())


def test_the_scenario_keeps_the_fitted_bands_and_their_uncertainties(waveforms):
    fit = psdcore.fit(waveforms.integrate(*GATES), low=6000)
    totals, scenario = np.array([7000.0, 12_000, 25_000]), fit.scenario
    scan = psdcore.scan(scenario, totals)
    for role in psdcore.ROLES:
        mean, sd = fit.band(role, totals)
        np.testing.assert_allclose(getattr(scan, role).mean / totals, mean, atol=0.05 * sd.min())
        np.testing.assert_allclose(getattr(scan, role).sd / totals, sd, rtol=0.04)
    # Pulses below the fitted range still pile up.
    assert sum(map(scenario.expected_events, psdcore.ROLES)) == pytest.approx(40_000, rel=0.04)
    assert scenario.matching_run() and psdcore.loads(psdcore.dumps(scenario)) == scenario
    assert "signal.prompt_fraction.offset.y.3" in scenario.covariance.fields
    assert fit.with_populations(names={"signal": "neutrons"}).scenario.gates == scenario.gates


@pytest.mark.parametrize("gates", [(12, 200), (16, 100), (16, 330), (24, 60), (40, 330)])
def test_the_scenario_predicts_other_gates(scenario, run, gates):
    np.testing.assert_allclose(merit_ratios(scenario, run, gates, [0.3, 0.6, 0.9]), 1, atol=0.1)


def test_a_fit_at_1_khz_predicts_100_khz(scenario):
    scenario = scenario.with_changes({"region": {"low": 8000, "high": 30_000}})
    passed, landed = counted_passing(scenario, 30_000, 1e5, 0, seed=1)
    predicted = psdcore.against_count_rate(scenario, [1e5]).log_background[0]
    assert abs(predicted - math.log(passed / landed)) < math.log(1.3)


def test_coarse_counts_are_not_taken_for_clipping_and_a_shifted_rail_is(run):
    coarse = read_waveforms((run.samples[:5000] // 64).astype(np.uint8), sample_time=2).integrate(*GATES)
    assert len(coarse) > 4950 and coarse.clipping_from == math.inf
    cut = np.maximum(run.samples[:5000], 11_000)
    shifted = read_waveforms(cut - cut[:, :40].mean(axis=1, keepdims=True), sample_time=2).integrate(*GATES)
    assert not shifted.kept[(cut == 11_000).sum(axis=1) >= 3].any()
