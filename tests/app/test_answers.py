"""Answers say what they are, and the state loses nothing that was typed."""

import numpy as np
import pytest
from scipy.special import ndtri

import psdcore
from psdcore_app.findings.trade import compare_finding, sweep_finding
from psdcore_app.plots.bands import charts_against_total, marked
from psdcore_app.plots.explore import explore_charts
from psdcore_app.state import State
from psdcore_app.state.address import link_of, open_link
from psdcore_app.text.labels import field_name, message_in_words

from ..helpers import assert_logs

PAPER, ARGON = psdcore.load("paper-gaussian"), psdcore.load("liquid-argon")


def test_redo_returns_what_undo_took_until_the_next_change():
    state = State()
    state.change({"total": 300})
    state.open_preset("liquid-argon")
    state.undo()
    state.undo()
    state.redo()
    assert (state.total, state.can_undo, state.can_redo) == (300, True, True)
    state.change({"light_yield": 2})
    assert not state.can_redo


def test_a_studys_inputs_go_into_the_link_and_start_afresh_with_a_preset():
    state, other = State(), State()
    state.inputs = {"budget.events": "0.5", "sweep.x field": "total"}
    assert open_link(other, link_of(state) + "&utm_term=x") and other.inputs == state.inputs
    state.open_preset("ej301")
    assert not state.inputs
    state.undo()
    assert state.inputs == other.inputs


def test_lessons_put_the_visitors_scenario_aside():
    state = State()
    state.change({"total": 321})
    state.open_lesson("roc")
    state.open_lesson("noise")
    state.leave_lessons()
    assert (state.scenario, state.own, state.tab) == (PAPER.with_changes({"total": 321}), None, "explore")


def test_an_opened_file_is_linked_from_its_nearest_preset():
    state = State()
    state.open(psdcore.loads(psdcore.dumps(ARGON.with_changes({"light_yield": 9, "title": "Ours"}))))
    assert state.preset == "liquid-argon" and len(link_of(state)) < 100


@pytest.mark.parametrize("kind", ["table", "saturating", "constant"])
def test_pulses_that_become_curves_keep_their_fractions_and_their_noise(kind):
    state = State(ARGON)
    assert all(state.edit({f"{role}.prompt_fraction.kind": kind}) for role in psdcore.ROLES), state.problems
    assert state.scenario.gates is None and state.scenario.noise == ARGON.effective_noise
    before, after = (psdcore.scan(each, [120]) for each in (ARGON, state.scenario))
    assert after.background.mean == pytest.approx(before.background.mean, rel=0.15 if kind == "saturating" else 0.01)


def test_comparisons_and_sweeps_claim_no_difference_where_there_is_none():
    assert "one and two leak alike" in compare_finding([("one", PAPER), ("two", PAPER)], "total").lead
    flat = sweep_finding(PAPER, {"signal.prior.high": np.array([1000.0, 2000.0])}, "total", None, lambda _: None)
    assert "stays at 3.40×10⁻⁶ throughout" in flat.lead


def test_a_pin_out_of_range_is_left_out_of_a_comparison():
    finding = compare_finding([("here", PAPER.with_changes({"total": 2e6})), ("A", ARGON)], "total")
    assert finding.tables["Results"]["scenario"] == ["here"] and finding.cautions[0].startswith("A is left out")


def test_the_page_names_fields_by_their_labels():
    assert field_name(ARGON, "signal.prior.mass").endswith(": WIMP mass")
    assert message_in_words(PAPER, "axes: cannot hold both.") == "The fields cannot hold both."
    assert message_in_words(PAPER, "signal.prior.low: must be 1.").startswith("Signal: prior: lowest energy must")
    assert message_in_words(PAPER, "run.csv: line 3 is short.") == "run.csv: line 3 is short."
    assert psdcore.describe(psdcore.load("ej301"))["light_yield"].unit == ""


def test_the_gate_search_holds_the_cuts_own_acceptance():
    alphas = psdcore.load("alpha-beta")
    fixed = alphas.with_changes({"cut": {"kind": "threshold", "threshold": psdcore.evaluate(alphas).threshold}})
    assert [psdcore.best_gates(each, map_points=0).acceptance for each in (alphas, fixed)] == [0.9, 0.9]


def test_systematics_draw_until_the_quoted_digits_hold():
    scenario = PAPER.with_changes({"uncertainties": [{"field": "background.prompt_fraction", "sd": 0.06}]})
    found = psdcore.systematics(scenario)
    fixed = PAPER.with_changes({"cut": {"kind": "threshold", "threshold": found.threshold}})
    steps = np.concatenate([ndtri(psdcore.QUANTILES), np.linspace(-5.5, 5.5, 221)])
    logs = psdcore.sweep(fixed, {"background.prompt_fraction.start": 0.5 + 0.06 * steps}, hold="total").log_background
    log_mean = np.log(np.average(np.exp(logs[5:]), weights=np.exp(-(steps[5:] ** 2) / 2)))
    assert found.is_steady and not psdcore.systematics(scenario, draws=16).is_steady
    assert np.allclose([found.log_mean, *found.log_quantiles], [log_mean, *logs[:5]], rtol=0, atol=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_few_draws_place_the_quantiles_of_the_leakage(seed):
    sds = {"background.prompt_fraction": 0.01, "noise.variance_per_count": 0.15, "light_yield": 0.05}
    scenario = PAPER.with_changes({"uncertainties": [{"field": path, "sd": sd} for path, sd in sds.items()]})
    found = psdcore.systematics(scenario, draws=64, seed=seed)
    # The truth from a grid of equally likely values of each input.
    steps = ndtri((np.arange(40) + 0.5) / 40)
    axes = {"background.prompt_fraction.start": 0.5 + 0.01 * steps, "noise.variance_per_count": 2 + 0.15 * steps}
    fixed = PAPER.with_changes({"cut": {"kind": "threshold", "threshold": found.threshold}})
    lights = (fixed.with_changes({"light_yield": 1 + 0.05 * step}) for step in (-0.97, 0, 0.97))
    logs = [psdcore.sweep(each, axes, hold="total").log_background for each in lights]
    assert_logs(found.log_quantiles[1:4], np.quantile(logs, psdcore.QUANTILES[1:4]), 0.04)


def test_the_read_out_holds_the_working_point_exactly_and_the_pins():
    scenario = PAPER.with_changes({"total": 301.3, "cut.acceptance": 0.77})
    result = psdcore.evaluate(scenario)
    explore, bands = explore_charts(scenario, result), marked(charts_against_total(scenario), result)
    for chart, place in ((explore["threshold"], result.threshold), (bands["leakage"], 301.3)):
        along, _, leaked, *_ = (column.values for column in chart.columns)
        assert_logs(leaked[along == place] * np.log(10), [result.log_background])
    pinned = bands["leakage"].overlaid([("A: same", bands["leakage"])]).columns
    assert pinned[-1].label == "A: Leakage" and (pinned[-1].values == pinned[2].values).all()


@pytest.mark.parametrize("kind", ["uniform", "exponential", "lines", "table", "peak", "mixture"])
def test_the_plot_of_the_priors_holds_all_their_events(kind):
    scenario = ARGON.with_changes({"signal.prior.kind": kind})
    for each in psdcore.priors(scenario):
        share = np.trapezoid(np.exp(each.log_density), each.energy) + np.exp(each.log_line_probability).sum()
        assert share == pytest.approx(1, rel=0.01)
    assert len(charts_against_total(scenario)["priors"].series) == 2


def test_a_pin_that_stretches_a_log_axis_shows_no_false_floor():
    deep, shallow = (PAPER.with_changes({"total": total}) for total in (600, 150))
    own, pinned = (
        explore_charts(each, psdcore.evaluate(each), density_scale="log")["distributions"] for each in (deep, shallow)
    )
    chart = own.overlaid([("A", pinned)])
    curves = [series for series in chart.series if series.colour == "pin1"]
    exact = psdcore.distribution(shallow, curves[0].x)
    assert chart.y.low < exact.log_background.min() / np.log(10) < pinned.y.low - 1
    assert_logs([series.y * np.log(10) for series in curves], [exact.log_signal, exact.log_background], 5e-4)


def test_the_roc_curve_holds_the_headlines_own_number():
    argon = psdcore.load("liquid-argon")
    result = psdcore.evaluate(argon)
    leakage = explore_charts(argon, result)["roc"].columns[0].values
    assert np.abs(leakage * np.log(10) - result.log_background).min() < 1e-12
