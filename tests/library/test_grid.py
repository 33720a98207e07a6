"""Photoelectron noise on a grid, at both precisions, against sums over every count."""

import math

import numpy as np
import pytest
from hypothesis import given, settings

import psdcore
from psdcore import Scenario
from psdcore.laws.noise.counts.chances import concentration, log_count
from psdcore.laws.noise.counts.sparse import sparse_counts, sparse_table
from psdcore.laws.noise.photoelectron import method, plan
from psdcore.laws.noise.photoelectron.interpolated import FULL, ROUGH, InterpolatedLaw
from psdcore.laws.noise.photoelectron.law import ChargeLaw
from psdcore.laws.noise.photoelectron.readout import Readout
from psdcore.laws.noise.photoelectron.sensor import Sensor
from psdcore.numerics.counts import log_binomial
from psdcore_app.plots.bands import band_totals

from ..helpers import assert_logs
from .generate import seeds
from .test_sensor import SIPM, one_line, with_sensor

ARGON = psdcore.load("liquid-argon")


def results(law, cuts, sign):
    mean, sd = law.moments()
    return np.vstack([law.log_evidence, np.log(sd), np.arcsinh(mean), law.log_tail(cuts, sign), law.log_density(cuts)])


def never():
    raise AssertionError("The grid was in doubt.")


@pytest.mark.parametrize("role", psdcore.ROLES)
def test_the_grid_alone_gives_argon_with_a_sensor(role):
    noise, response = SIPM.effective_noise, SIPM.first_response(role).unamplified()
    totals, sign = np.array([110.0, 160, 230]), np.array([1.0, -1, 1])
    cuts = np.array([[0.2], [0.45], [0.7]]) * totals
    grid = InterpolatedLaw(noise.readout, noise.sensor, response, totals, FULL, never)
    sums = ChargeLaw(noise.readout, noise.sensor, response, totals)
    assert_logs(results(grid, cuts, sign), results(sums, cuts, sign))
    shares = (law.log_tail_and_beyond(cuts[2], sign)[1] for law in (grid, sums))
    np.testing.assert_allclose(*shares, atol=0.005)


@pytest.mark.parametrize("spread", [0, 0.01])
def test_a_table_keeps_cells_whose_factors_peak_at_different_energies(spread):
    energies, fractions = np.array([300.0, 400]), np.array([0.02, 0.97])
    scenario = one_line(1, 0.3, 400, 0).with_changes({
        "signal.prior": {"kind": "lines", "energy": energies, "weight": [1, 1]}, "signal.fraction_spread": spread,
        "signal.prompt_fraction": {"kind": "table", "x": energies, "y": fractions},
    })  # fmt: skip
    response, counts = scenario.first_response().unamplified(), sparse_counts(600, ROUGH, 1).nodes + 0.0
    light, prompt, total = response.light(energies), counts[:, None, None], (counts[:, None] + counts)[..., None]
    terms = log_count(total, light) + log_binomial(prompt, total, light.fraction, concentration(light))
    exact = np.logaddexp(*terms.transpose(2, 0, 1)) - math.log(2)
    wanted = (exact > -590) & (total[..., 0] <= 600)
    assert_logs(sparse_table(response, 600, ROUGH).logs[wanted], exact[wanted], 1e-5)


@settings(max_examples=8)
@given(seeds)
def test_the_grid_knows_where_it_is_wrong(seed):
    scenario = Scenario.from_dict(with_sensor(seed, 60))
    scenario = scenario.with_changes({"total": scenario.total + 40, "light_yield": 2 * scenario.light_yield})
    noise, totals, sign = scenario.noise, np.array([scenario.total]), np.array([(-1.0) ** seed])
    given = noise.readout, noise.sensor, scenario.first_response().unamplified(), totals
    sums, cuts = ChargeLaw(*given), np.linspace(-0.02, 1.05, 9)[:, None] * totals
    for precision, tolerance in ((ROUGH, 1e-3), (FULL, 1e-6)):
        grid = InterpolatedLaw(*given, precision, lambda: sums)
        assert_logs(results(grid, cuts, sign), results(sums, cuts, sign), tolerance)


@pytest.mark.parametrize(
    "scenario", [each.with_changes({"light_yield": 8.3}) for each in (ARGON, SIPM)], ids=["ideal", "sensor"]
)
def test_rough_bands_are_right_to_three_digits(scenario, monkeypatch):
    totals = band_totals(scenario)
    quick = psdcore.scan(psdcore.rough(scenario), totals)
    monkeypatch.setattr(method, "_LEAST_TOTAL_ON_GRID", math.inf)
    exact = psdcore.scan(scenario, totals)
    assert_logs(np.log(quick.threshold), np.log(exact.threshold), 1e-4)
    for one, other in zip(quick.populations, exact.populations, strict=True):
        for name in ("log_contribution", "log_total_density"):
            assert_logs(getattr(one, name), getattr(other, name), 5e-4)
        assert_logs(np.log([one.mean, one.sd]), np.log([other.mean, other.sd]), 5e-4)


def test_rough_expected_events_are_right_to_three_digits():
    scenario = SIPM.with_changes({"light_yield": 11.7})
    quick, exact = (psdcore.expected(each).populations for each in (psdcore.rough(scenario), scenario))
    assert_logs(*([[each.log_passing, each.log_uncut] for each in found] for found in (quick, exact)), 5e-4)


@pytest.mark.parametrize(
    ("readout", "sensor", "total", "prompt"),
    [
        (Readout(0.28, 2, 8), Sensor(0.14, 0.21), 360.0, 259.0),
        (Readout(0.08, 0.85, 0.6), Sensor(late_dark=5.4), 560.0, 81.0),
        (Readout(0.29, 1.2, 5.5), Sensor(prompt_dark=40, late_dark=85), 135.0, 60.0),
    ],
)
def test_sums_skip_no_counts_where_the_sensor_adds_few_cells(readout, sensor, total, prompt, monkeypatch):
    scenario = one_line(1, 0.3, total, 0).with_changes({"signal.prior": {"kind": "uniform", "low": 0, "high": 900}})
    given = readout, sensor, scenario.first_response(), np.array([total])
    skipping = ChargeLaw(*given).log_density(np.array([[prompt]]))
    monkeypatch.setattr(plan, "_LONGEST_STEP", 1)
    assert_logs(skipping, ChargeLaw(*given).log_density(np.array([[prompt]])))


def test_each_energy_passes_as_a_line_there_does():
    scenario = SIPM.with_changes({"cut.kind": "threshold", "cut.threshold": 100})
    energies = [6.0, 10, 35]
    lines = (scenario.with_changes({"background.prior": {"kind": "lines", "energy": [each], "weight": [1]},
                                    "background.rate": 1}) for each in energies)  # fmt: skip
    own = psdcore.posterior(scenario, energies).populations[1].log_acceptance
    assert_logs(own, [psdcore.evaluate(each).populations[1].log_acceptance for each in lines])


def test_bins_that_share_their_totals_are_those_taken_alone():
    edges = np.linspace(200, 230, 6)
    together = psdcore.spectrum(ARGON, edges).log_background
    assert_logs(together, [psdcore.spectrum(ARGON, edges[[at, at + 1]]).log_background[0] for at in range(5)])


def test_a_long_scan_is_taken_in_parts():
    totals = np.random.default_rng(0).uniform(60, 200, 600)
    whole, some = psdcore.scan(ARGON, totals), psdcore.scan(ARGON, totals[::100])
    assert_logs(whole.log_background[::100], some.log_background)


def test_a_bright_cut_that_empties_a_window_has_a_note():
    bright = one_line(5e4, 0.3, 5e4, 0)
    notes = [bright.noise.note_on_cut(bright.first_response(), 5e4, *cut) for cut in ((20, -1), (20, 1), (2e4, -1))]
    assert "prompt window" in notes[0] and notes[1:] == [None, None]


def test_gates_do_not_gain_by_crowding_rejected_events_into_the_total():
    found = psdcore.best_gates(SIPM.with_changes({"total": 300}), map_points=0)
    # All that leaks is recoils, which no gates can tell from the signal.
    assert_logs(found.log_background, found.log_background_before, 0.01)
    assert found.scenario.gates.total > 1600
