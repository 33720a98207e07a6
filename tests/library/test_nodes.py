"""Gaussian noise on shared nodes, and scenarios computed together, against the adaptive integrator and the twin."""

import numpy as np
import pytest

import psdcore
from psdcore import Scenario

from ..helpers import assert_logs
from . import twin
from .generate import detailed_scenario, random_scenario


@pytest.mark.parametrize("seed", range(12))
def test_every_component_agrees_with_its_adaptive_law(seed):
    scenario = Scenario.from_dict(detailed_scenario(seed, "gaussian"))
    totals = scenario.total * np.array([0.02, 0.4, 0.8, 1, 1.5, 6])
    prompt, sign = np.linspace(-0.2, 1.2, 9)[:, None] * totals, np.resize([1.0, -1.0], totals.size)
    for member in scenario.members():
        for law in member.law(scenario.effective_noise, totals).parts:
            slow = law.adaptive()
            assert_logs(law.log_evidence, slow.log_evidence)
            assert_logs(law.log_tail(prompt, sign), slow.log_tail(prompt, sign))
            assert_logs(law.log_density(prompt), slow.log_density(prompt))
            assert_logs(law.log_tail_and_beyond(prompt[4], sign), slow.log_tail_and_beyond(prompt[4], sign))
            np.testing.assert_allclose(law.moments(), slow.moments(), rtol=1e-6, atol=1e-7)


def test_a_narrow_band_that_crosses_a_prompt_integral_between_nodes_is_found():
    fraction = {"kind": "table", "x": [0, 1000, 2000], "y": [0.1, 0.9, 0.1]}
    changes = {"prompt_fraction": fraction, "yield_spread": 0.2, "prior.high": 2000}
    scenario = psdcore.load("paper-gaussian").with_changes(
        {"total": 900, "noise.variance_per_count": 1e-4, "noise.prompt_variance": 1e-3, "noise.late_variance": 1e-3}
        | {f"signal.{key}": value for key, value in changes.items()}
    )
    law = scenario.context(np.array([900.0, 1100.0])).signal.parts[0].parts[0]
    prompt = np.linspace(500, 800, 14)[:, None].repeat(2, axis=1)
    assert_logs(law.log_density(prompt), law.adaptive().log_density(prompt))
    assert_logs(law.log_tail(prompt, np.ones(2)), law.adaptive().log_tail(prompt, np.ones(2)))


@pytest.mark.parametrize(
    ("noise", "seed"), [("gaussian", seed) for seed in range(20, 32)] + [("poisson", seed) for seed in range(32, 36)]
)
def test_a_map_agrees_with_each_scenario_alone_and_with_the_twin(noise, seed):
    make = detailed_scenario if seed % 2 else random_scenario
    scenario = Scenario.from_dict(make(seed, noise, largest=60 if noise == "poisson" else None))
    axes = {"light_yield": scenario.light_yield * np.array([0.7, 1, 1.3]), "background.yield_spread": [0.0, 0.1]}
    found = psdcore.sweep(scenario, axes)
    for at in np.ndindex(3, 2):
        changes = {path: values[index] for (path, values), index in zip(axes.items(), at, strict=True)}
        point = scenario.with_changes(changes | {"total": found.total[at]})
        alone = psdcore.evaluate(point)
        assert found.threshold[at] == pytest.approx(alone.threshold, rel=1e-6)
        assert_logs([found.log_signal[at], found.log_background[at]], [alone.log_signal, alone.log_background])
    if noise == "gaussian":
        expected = twin.log_acceptances(point.to_dict(), found.threshold[at], alone.signal_side == "above")
        assert_logs([found.log_signal[at], found.log_background[at]], expected)


def test_a_map_over_the_cut_keeps_its_axes_in_order():
    scenario = psdcore.load("ej301")
    found = psdcore.sweep(scenario, {"light_yield": [0.8, 1.3], "cut.acceptance": [0.3, 0.6, 0.99]}, hold="total")
    assert_logs(found.log_signal, np.log([[0.3, 0.6, 0.99]] * 2))
    corner = scenario.with_changes({"light_yield": 1.3, "cut.acceptance": 0.3})
    assert_logs(found.log_background[1, 0], psdcore.evaluate(corner).log_background)


def test_a_sweep_may_hold_scenarios_with_few_kinks_and_with_many():
    energy = np.linspace(1, 1000, 200)
    curve = {"kind": "table", "x": energy, "y": 0.4 + 0.01 * np.sin(energy)}
    scenario = psdcore.load("paper-gaussian").with_changes(
        {"background.prompt_fraction": curve, "background.shape.0": "on"}
    )
    for ends in ([400, 1000], [1000, 400]):
        alone = [psdcore.evaluate(scenario.with_changes({"background.prior.high": end})) for end in ends]
        found = psdcore.sweep(scenario, {"background.prior.high": ends})
        assert_logs(found.log_background, [each.log_background for each in alone])


@pytest.mark.parametrize("seed", range(40, 50))
def test_many_thresholds_near_the_band_and_far_from_it_agree_with_the_twin(seed):
    mapping = random_scenario(seed, "gaussian")
    cuts = np.linspace(0, mapping["total"], 25)
    found = psdcore.roc(Scenario.from_dict(mapping), cuts)
    expected = [twin.log_acceptances(mapping, cut, found.signal_side == "above", 6000) for cut in cuts[::3]]
    assert_logs(np.transpose([found.log_signal, found.log_background])[::3], expected)
