"""The state object, with no browser."""

import doctest
import math

import pytest

import psdcore
import psdcore_app.state
from psdcore_app.state import State
from psdcore_app.state.address import open_link
from psdcore_app.state.edits import new_population, without_population
from psdcore_app.text import words
from psdcore_app.views.plan.trade import SolveStudy


@pytest.mark.parametrize("module", [psdcore, psdcore_app.state])
def test_docstring_examples(module):
    results = doctest.testmod(module)
    assert results.attempted and not results.failed


def test_parameters_and_the_scenario_follow_each_other():
    state, seen = State(), []
    state.param.watch(lambda event: seen.append(event.new.total), "scenario")
    state.param.update(total=300, noise="poisson", background_prior="exponential")
    assert seen == [300]
    assert state.scenario.background[0].prior.kind == "exponential"
    state.threshold = 170
    assert (state.cut, state.result.threshold) == ("threshold", 170)
    state.open_preset("paper-gaussian")
    assert (state.total, state.noise, state.threshold) == (200, "gaussian", None)


def test_an_invalid_change_keeps_the_last_good_state():
    state = State(noise="poisson")
    state.total = 200.5
    assert state.total == 200 and state.problems[0].path == "total"
    assert not open_link(state, "preset=/etc/passwd") and not open_link(state, "roc_scale=x")
    assert state.scenario == psdcore.load("paper-poisson")
    assert state.change({"total": 100}) and state.problems == ()


def test_a_new_kind_brings_a_whole_total_or_keeps_the_cut_where_it_is():
    state = State(total=200.4)
    before = state.result.threshold
    state.cut = "threshold"
    assert state.threshold == pytest.approx(before, abs=0.05)
    state.noise = "photoelectron"
    assert state.total == 200.4
    state.noise = "poisson"
    assert (state.total, state.noise) == (200, "poisson")


def test_a_drag_is_undone_at_once():
    state = State()
    state.change({"noise.kind": "poisson"})
    for total in range(201, 220):
        state.change({"total": total})
    state.undo()
    assert (state.total, state.noise) == (200, "poisson")
    state.undo()
    assert state.noise == "gaussian" and not state.can_undo


@pytest.mark.parametrize(
    ("log_value", "text"),
    [
        (math.log(0.5), "0.500"),
        (math.log(9.996e-7), "1.00×10⁻⁶"),
        (-5519.816469298101, "5.95×10⁻²³⁹⁸"),
        (-math.inf, "0"),
    ],
)
def test_probabilities_in_words(log_value, text):
    assert words.from_log(log_value) == text


def test_nearly_all_is_not_called_all():
    assert words.share(math.log1p(-3e-5)) == "99.997%"


@pytest.mark.parametrize(
    ("preset", "path", "detour"),
    [
        ("liquid-argon", "noise.kind", ["poisson", "gaussian"]),
        ("alpha-beta", "noise.kind", ["poisson", "photoelectron", "gaussian"]),
        ("ej301", "background.prior.kind", ["uniform"]),
        ("liquid-argon", "light_yield", [9]),
    ],
)
def test_changing_a_field_and_back_loses_nothing(preset, path, detour):
    original = psdcore.load(preset)
    state = State(original)
    for value in (*detour, psdcore.value_at(original, path)):
        assert state.edit({path: value}), state.problems
    assert state.scenario == original


def test_gaussian_noise_starts_as_the_photoelectron_models_match():
    state = State(psdcore.load("liquid-argon"), noise="gaussian")
    assert state.scenario.noise.variance_per_count == pytest.approx(1.16)


def test_a_link_stays_short_when_a_source_was_dropped_for_good():
    reverted = (
        psdcore.load("liquid-argon").with_changes({"light_yield": 9, "exposure": 2}).with_changes({"light_yield": 8})
    )
    query = psdcore.to_query(reverted, "liquid-argon")
    assert len(query) < 100 and psdcore.from_query(query)[1] == reverted


@pytest.mark.parametrize("leakage", [1e-8, 1e-12, 1e-15])
def test_using_a_solved_value_meets_the_target_with_counts(leakage):
    state = State(psdcore.load("paper-poisson"))
    study = SolveStudy(state)
    study.on_edit("x field", "signal.prompt_fraction.change")
    study.on_edit("leakage", str(leakage))
    study.on_edit("run", "")
    study._on_button("action", "Use this value")
    assert math.log(leakage) - 3 < state.result.log_background <= math.log(leakage)


def test_removing_the_first_background_does_not_flip_the_cut():
    state = State()
    state.change(new_population(state.scenario, "background"))
    state.change({"background.1.prompt_fraction": 0.85})
    assert state.change(without_population(state.scenario, "background", 0))
    assert (state.result.signal_side, state.scenario.background[0].label) == ("above", "new background")


def test_an_edge_of_the_region_stops_at_the_other():
    state = State()
    assert state.drag("region.high", 744.2) and state.drag("region.low", 900)
    assert 730 < state.scenario.region.low < state.scenario.region.high == 744
    assert state.drag("region.high", 3) and state.scenario.region.high > 730
