"""Tabulated pulses and rise times."""

import numpy as np
import pytest

import psdcore
from psdcore import ROLES, ScenarioError

from ..helpers import assert_logs, logs_of

DECAYS = psdcore.preset("alpha-beta").with_changes({"pileup.rate": 100})
TIMES = np.append(0, np.geomspace(0.01, 12_000, 4000))


@pytest.mark.parametrize("rise_time", [0.5, 4.88, 20])
def test_a_rise_time_delays_each_photon(rise_time):
    rng, pulse = np.random.default_rng(0), DECAYS.background[0].prompt_fraction
    weights = np.array([decay.weight.value for decay in pulse.decays])
    times = rng.exponential(rng.choice(pulse.times(), 10**6, p=weights / weights.sum()))
    times += rng.exponential(rise_time, times.size)
    risen = DECAYS.with_changes({"background.prompt_fraction.rise_time": rise_time})
    light = risen.first_response("background").light(np.ones(1))
    assert light.mean[0] == pytest.approx(0.5 * np.mean(times < 500), rel=1e-3)
    assert light.fraction[0] == pytest.approx(np.mean(times < 30) / np.mean(times < 500), abs=2e-3)


def test_a_fine_table_of_decays_gives_their_results():
    changes = {}
    for role in ROLES:
        decays = getattr(DECAYS, role)[0].prompt_fraction.decays
        height = sum(7 * each.weight.value / each.time * np.exp(-TIMES / each.time) for each in decays)
        changes[f"{role}.prompt_fraction"] = {"kind": "pulse_table", "traces": [{"time": TIMES, "height": height}]}
    tabulated = DECAYS.with_changes(changes)
    assert_logs(logs_of(psdcore.evaluate(tabulated)), logs_of(psdcore.evaluate(DECAYS)), 2e-3)
    assert psdcore.loads(psdcore.dumps(tabulated)) == tabulated


def test_a_change_of_kind_keeps_the_pulse_and_an_uncertainty_shifts_its_fraction():
    tabulated = DECAYS.with_changes({f"{role}.prompt_fraction.kind": "pulse_table" for role in ROLES})
    fractions = [psdcore.prompt_fractions(each, 100, 300).fractions for each in (DECAYS, tabulated)]
    np.testing.assert_allclose(*fractions, atol=2e-3)
    unsure = tabulated.with_changes({"uncertainties": [{"field": "signal.prompt_fraction", "sd": 0.01}]})
    moved = unsure.with_changes(unsure.uncertainties[0].changes(unsure, 2))
    np.testing.assert_allclose(psdcore.prompt_fractions(moved, 100, 300).fractions[0], fractions[1][0] + 0.02)


@pytest.mark.parametrize(
    ("trace", "message"),
    [
        ({"time": [0, 5, 9], "height": [0, -1, 0]}, "Turn a negative pulse upright"),
        ({"time": [0, 5, 5], "height": [0, 1, 0]}, "must increase"),
        ({"time": [0, 5], "height": [0, 1, 0]}, "Give one for each"),
        ({"time": [600, 700], "height": [1, 1]}, "gives no light within the total gate"),
    ],
)
def test_a_faulty_table_is_refused(trace, message):
    with pytest.raises(ScenarioError, match=message):
        DECAYS.with_changes({"signal.prompt_fraction": {"kind": "pulse_table", "traces": [trace]}})
