import math

import numpy as np
import pytest
from hypothesis import given, settings
from scipy import stats
from scipy.special import logsumexp

import psdcore
from psdcore import PsdError

from ..helpers import assert_logs, logs_of
from .generate import random_scenario, seeds
from .test_populations import LINE, NEUTRONS

PAPER = psdcore.load("paper-gaussian").with_changes({"background.rate": 1e6, "signal.rate": 10})
COUNTS = PAPER.with_changes({"noise": "poisson"})
ARGON = psdcore.load("liquid-argon")
BELOW = psdcore.load("alpha-beta").with_changes({"background.rate": 1e5})
OUTLIERS = PAPER.with_changes({"background.outliers": {"probability": 0.01, "centre": 0.5, "width": 0.2}})


MIXED = PAPER.with_changes({"background.1": NEUTRONS, "background.2": LINE, "signal.1": LINE, "cut.far_edge": 0.8})


def leaked(plan, low=None):
    scenario = plan.scenario.with_changes({"region": None})
    return psdcore.spectrum(scenario, [plan.low if low is None else low, plan.high]).log_background_events[0]


def reopened(scenario):
    return psdcore.from_query(psdcore.to_query(scenario, "liquid-argon"))[1]


@pytest.mark.parametrize(
    "scenario",
    [PAPER, COUNTS, ARGON.with_changes({"exposure": 200}), BELOW, MIXED],
    ids=["gaussian", "poisson", "argon", "below", "mixed"],
)
def test_the_budget_is_met_at_the_lowest_threshold_and_the_best_cut_keeps_more(scenario):
    plan, best = psdcore.budget(scenario, 0.1), psdcore.optimal_cut(scenario, 0.1)
    for each in (plan, best):
        assert each.reached and each.log_background_events <= math.log(0.1)
        assert_logs(leaked(each), each.log_background_events)
        assert psdcore.expected(reopened(each.scenario)).log_background_events <= math.log(0.1)
        assert each.scenario.cut.far_edge == scenario.cut.far_edge
        assert_logs(psdcore.spectrum(each.scenario, [each.low, each.high]).log_signal[0], each.log_signal)
    assert leaked(plan, plan.low - (1 if scenario.noise.is_discrete else 1e-3)) > math.log(0.1)
    assert best.log_signal > plan.log_signal


def test_the_best_cut_is_a_level_set_and_beats_every_constant_acceptance():
    best = psdcore.optimal_cut(PAPER, 0.1)
    ratios = []
    for total in best.scenario.cut.fraction.x[1:6]:
        here = best.scenario.with_changes({"total": total})
        density, scan = psdcore.distribution(here, [psdcore.evaluate(here).threshold]), psdcore.scan(here, [total])
        ratios.append(
            density.log_signal
            + scan.signal.log_total_density
            - density.log_background
            - scan.background.log_total_density
        )
    assert np.ptp(ratios) < 0.15
    for acceptance in (0.5, 0.9, 0.99, 0.999):
        assert psdcore.budget(PAPER.with_changes({"cut.acceptance": acceptance}), 0.1).log_signal < best.log_signal


def test_over_a_floor_of_outliers_the_best_cut_spends_the_budget_on_a_narrow_window():
    measured = psdcore.from_query("preset=ej301&format=1&cut.kind=acceptance")[1]
    best = psdcore.optimal_cut(measured, 10)
    assert math.log(8) < best.log_background_events <= math.log(10)
    assert best.log_signal > psdcore.budget(measured, 10).log_signal


@pytest.mark.slow
@pytest.mark.parametrize("noise", ["gaussian", "poisson"])
@settings(max_examples=15)
@given(seeds)
def test_the_best_cut_is_never_worse_than_the_plain_one_and_both_keep_their_budget(noise, seed):
    scenario = psdcore.Scenario.from_dict(random_scenario(seed, noise, largest=100)).with_changes(
        {"background.rate": 1e4}
    )
    events = 10 ** np.random.default_rng(seed).uniform(-2, 2)
    plan, best = psdcore.budget(scenario, events), psdcore.optimal_cut(scenario, events)
    assert not plan.reached or (best.reached and best.log_signal >= plan.log_signal)
    for each in (plan, best):
        counted = psdcore.expected(reopened(each.scenario))
        assert_logs([counted.log_background_events, counted.log_signal], [each.log_background_events, each.log_signal])
        assert counted.log_background_events <= math.log(events) or not each.reached


def test_the_best_cut_is_tabulated_as_finely_as_asked():
    coarse, fine = (psdcore.optimal_cut(PAPER, 0.1, points=points) for points in (3, 150))
    assert [len(each.scenario.cut.fraction.x) for each in (coarse, fine)] == [3, 150]
    assert coarse.reached and fine.reached and fine.log_signal > coarse.log_signal


@pytest.mark.parametrize(("scenario", "events"), [(BELOW, 1e-4), (BELOW, 1e-7), (OUTLIERS, 0.1)])
def test_a_budget_that_only_the_very_top_of_the_range_meets_is_found(scenario, events):
    plan = psdcore.budget(scenario, events)
    assert plan.reached and plan.low > 0.95 * plan.high
    assert math.log(events) - 1e-3 < leaked(plan) <= math.log(events)


def test_an_unreachable_target_names_what_sets_the_floor():
    counted = OUTLIERS.with_changes({"noise": "poisson", "background.label": "gammas"})
    plan = psdcore.budget(counted, 0.01)
    assert not plan.reached and (plan.low, plan.high) == (999, 1000)
    assert_logs(plan.log_background_events, leaked(plan))
    assert str(plan.main_leak) == "the outliers of gammas" and plan.main_leak.share > 0.99
    found = psdcore.solve(MIXED, "noise.late_variance", 1e-12, energy=300)
    assert not found.reached and str(found.main_leak) == "the band of neutrons"


def test_a_budget_stays_within_the_region_and_a_loose_one_takes_all_of_it():
    boxed = PAPER.with_changes({"region": {"low": 250, "high": 600}})
    for study in (psdcore.budget, psdcore.optimal_cut):
        assert (study(boxed, 0.1).low, study(boxed, 0.1).high) == (250, 600)
    assert psdcore.budget(boxed, 0.1, low=20).low == pytest.approx(psdcore.budget(PAPER, 0.1).low, rel=1e-5)
    assert psdcore.budget(PAPER, 1e6, low=20).low == 20
    with pytest.raises(PsdError, match=r"background\.rate"):
        psdcore.budget(psdcore.load("paper-gaussian"), 0.1)


@pytest.mark.parametrize("noise", ["gaussian", "poisson", "photoelectron"])
def test_the_efficiency_averages_to_the_spectrum(noise):
    lines = {"kind": "lines", "energy": [30, 45, 70], "weight": [1, 1, 1]}
    scenario = PAPER.with_changes({"noise": noise, "signal.prior": lines, "cut.kind": "acceptance"})
    logs = psdcore.efficiency(scenario, 35, 60, lines["energy"]).log_efficiency
    assert_logs(logsumexp(logs) - math.log(3), psdcore.spectrum(scenario, [35, 60]).log_signal[0])


@pytest.mark.parametrize("noise", ["gaussian", "poisson", "photoelectron"])
def test_the_efficiency_is_the_spectrum_of_a_line_at_any_depth(noise):
    scenario, energies = MIXED.with_changes({"noise": noise, "region": {"low": 150, "high": 200}}), [20, 60, 170, 500]
    logs = psdcore.efficiency(scenario, energies=energies, population=1).log_efficiency
    for energy, log_efficiency in zip(energies, logs, strict=True):
        line = scenario.with_changes({"signal.1.prior.energy": [energy]})
        assert_logs(log_efficiency, psdcore.expected(line).populations[1].log_passing)
    assert -math.inf < logs[0] < -100


@pytest.mark.parametrize("scenario", [PAPER, COUNTS, OUTLIERS, BELOW, ARGON, MIXED])
def test_each_point_of_a_map_is_evaluate_at_the_held_energy(scenario):
    axes = {"light_yield": scenario.light_yield * np.array([0.5, 1.5]), "background.yield_spread": [0, 0.1]}
    result = psdcore.sweep(scenario, axes)
    for row, column in np.ndindex(2, 2):
        point = {path: values[index] for (path, values), index in zip(axes.items(), (row, column), strict=True)}
        single = psdcore.evaluate(psdcore.at_energy(scenario.with_changes(point), psdcore.scaled_energy(scenario)))
        assert_logs([logs[row, column] for logs in logs_of(result)], logs_of(single))


def test_more_light_helps_at_a_fixed_energy_and_runs_backwards_at_a_fixed_total():
    axes = {"light_yield": [1, 2]}
    assert np.diff(psdcore.sweep(PAPER, axes).log_background) < 0
    assert np.diff(psdcore.sweep(PAPER, axes, hold="total").log_background) > 0


def test_invalid_points_are_blank_and_explained():
    result = psdcore.sweep(PAPER, {"background.prior.low": [10, 2000]})
    assert np.isnan(result.log_background).tolist() == [False, True] and "below high" in result.problem


@pytest.mark.parametrize(("scenario", "energy"), [(PAPER, 200), (ARGON, 15)])
def test_solving_for_the_light_yield(scenario, energy):
    found = psdcore.solve(scenario, "light_yield", 1e-9, energy=energy)
    assert found.reached and psdcore.scaled_energy(found.scenario) == pytest.approx(energy)
    assert math.log(1e-9) - 1e-6 < psdcore.evaluate(reopened(found.scenario)).log_background <= math.log(1e-9)


def test_a_rate_can_be_swept_and_solved_for_where_it_weighs_a_population():
    found = psdcore.solve(MIXED, "background.1.rate", 1e-3, hold="total")
    assert found.reached and psdcore.value_at(found.scenario, "background.1.rate") == found.value
    assert_logs(psdcore.evaluate(found.scenario).log_background, math.log(1e-3))
    assert np.diff(psdcore.sweep(MIXED, {"background.0.rate": [1e3, 1e6]}).log_background) < 0


def test_a_target_just_short_of_where_the_scenario_turns_invalid_is_found():
    edge = psdcore.evaluate(PAPER.with_changes({"background.prior.low": 990})).log_background
    found = psdcore.solve(PAPER, "background.prior.low", math.exp(edge), bounds=(0, 1900), hold="total")
    assert found.reached and found.value == pytest.approx(990, rel=1e-4)


def test_an_unreachable_target_gives_the_best_there_is():
    found = psdcore.solve(PAPER, "noise.late_variance", 1e-30)
    assert not found.reached and found.value == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda: psdcore.sweep(PAPER, {"light_yeild": [1]}),
        lambda: psdcore.sweep(PAPER, {"light_yield": np.ones(300), "cut.acceptance": np.ones(300)}),
        lambda: psdcore.sweep(PAPER, {"light_yield": [-1]}),
        lambda: psdcore.solve(PAPER, "light_yield", 2),
        lambda: psdcore.systematics(PAPER),
        lambda: psdcore.simulate(PAPER, 10**12),
        lambda: psdcore.budget(PAPER, -1),
        lambda: PAPER.with_changes({"uncertainties": [{"field": "noise.kind", "sd": 1}]}),
        lambda: PAPER.with_changes({"covariance": {"fields": ["light_yield", "exposure"], "matrix": [1, 2, 2, 1]}}),
    ],
)
def test_refusals(call):
    with pytest.raises(PsdError):
        call()


def test_progress_rises_and_can_stop_the_work():
    seen = []

    def stop(share):
        seen.append(share)
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        psdcore.sweep(PAPER, {"light_yield": np.linspace(1, 2, 600)}, progress=stop)
    assert seen == sorted(seen) and seen[-1] < 0.8


@pytest.mark.parametrize(
    ("field", "sd"), [("pileup.rate", 1e4), ("background.prior.high", 100), ("gates.prompt", 1), ("light_yield", 0.1)]
)
def test_systematics_feel_whatever_shapes_the_pileup(field, sd):
    changes = {"pileup.rate": 1e5, "total": 300, "signal.rate": 0, "background.rate": 0}
    scenario = psdcore.load("alpha-beta").with_changes(changes)
    scenario = scenario.with_changes({"cut.kind": "threshold", "cut.threshold": psdcore.evaluate(scenario).threshold})
    result = psdcore.systematics(scenario.with_changes({"uncertainties": [{"field": field, "sd": sd}]}), draws=32)
    moved = (scenario.with_changes({field: psdcore.value_at(scenario, field) + step}) for step in (-sd, sd))
    low, high = sorted(psdcore.evaluate(each).log_background for each in moved)
    assert high - low > 1e-3
    assert_logs(result.log_quantiles[[1, 3]], [low, high], (high - low) / 8)


@pytest.mark.parametrize("sd", [0.01, 0.03])
def test_systematics_against_quadrature_with_the_cut_left_in_place(sd):
    uncertainties = [{"field": "background.prompt_fraction", "sd": sd}, {"field": "signal.prompt_fraction", "sd": 0.05}]
    scenario = PAPER.with_changes({"total": 300, "uncertainties": uncertainties})
    result = psdcore.systematics(scenario, seed=3)

    def at(sigmas):
        shifted = scenario.with_changes({"background.prompt_fraction.start": 0.5 + sd * sigmas})
        return psdcore.roc(shifted, [result.threshold]).log_background[0]

    sigmas = np.arange(-6, 9, 0.25)
    assert_logs(result.log_mean, logsumexp([at(z) for z in sigmas] + stats.norm.logpdf(sigmas)) + math.log(0.25), 0.05)
    assert_logs(result.log_quantiles[[1, 3]], [at(-1), at(1)], 10 * sd)
    first, second = result.effects
    assert_logs([first.log_down, first.log_up, second.log_up], [at(-1), at(1), result.log_central])
    assert psdcore.systematics(scenario, seed=3).log_mean == result.log_mean != psdcore.systematics(scenario).log_mean


@pytest.mark.parametrize("noise", ["gaussian", "poisson", "photoelectron"])
def test_systematics_move_the_expected_events_with_the_cut_left_in_place(noise):
    fields = {"background.1.rate": 0.2, "signal.yield_factor": 0.1, "background.prompt_fraction": 0.02}
    uncertainties = [{"field": field, "sd": sd, "scale": "relative"} for field, sd in fields.items()]
    changes = {"noise": noise, "cut.kind": "fraction", "region": {"low": 60, "high": 130}, "signal.prior.high": 140}
    scenario = MIXED.with_changes(changes | {"uncertainties": uncertainties})
    result = psdcore.systematics(scenario, draws=16)
    for effect in result.effects:
        uncertainty = next(each for each in scenario.uncertainties if each.field == effect.field)
        counts = [psdcore.expected(scenario.with_changes(uncertainty.changes(scenario, sigmas))) for sigmas in (-1, 1)]
        for name in ("log_signal_events", "log_background_events"):
            assert_logs(getattr(effect, name), [getattr(each, name) for each in counts], 1e-3)
    assert all(np.ptp(each.log_signal_events) + np.ptp(each.log_background_events) > 1e-5 for each in result.effects)


def test_an_uncertain_rate_spreads_the_count_in_proportion():
    uncertainties = [{"field": "signal.rate", "sd": 0.1, "scale": "relative"}]
    scenario = ARGON.with_changes({"uncertainties": uncertainties, "region.low": 110})
    result, counts = psdcore.systematics(scenario, draws=512), psdcore.expected(scenario)
    spread = result.signal_events
    assert_logs([spread.log_central, spread.log_mean], [counts.log_signal_events] * 2, 2e-3)
    assert_logs(spread.log_quantiles - spread.log_central, np.log1p(0.1 * stats.norm.ppf(psdcore.QUANTILES)), 0.01)
    assert_logs(result.background_events.log_quantiles, [counts.log_background_events] * 5, 5e-3)
    assert (
        psdcore.systematics(BELOW.with_changes({"uncertainties": [{"field": "exposure", "sd": 0.1}]})).signal_events
        is None
    )


def test_systematics_give_the_leakage_where_there_are_too_many_whole_totals_to_count():
    bright = COUNTS.with_changes(
        {"light_yield": 1000, "total": 20_000, "uncertainties": [{"field": "light_yield", "sd": 1}]}
    )
    result = psdcore.systematics(bright, draws=16)
    assert result.background_events is None
    assert_logs(result.log_central, psdcore.evaluate(bright).log_background)


def test_uncertainties_are_stored_and_go_with_their_fields():
    covariance = {"fields": ["light_yield", "noise.late_variance"], "matrix": [0.01, 0.005, 0.005, 0.01]}
    scenario = OUTLIERS.with_changes(
        {"uncertainties": [{"field": "noise.late_variance", "sd": 0.1}], "covariance": covariance}
    )
    assert psdcore.loads(psdcore.dumps(scenario)) == scenario == psdcore.from_query(psdcore.to_query(scenario))[1]
    assert scenario.with_changes({"noise": "poisson"}) == OUTLIERS.with_changes({"noise": "poisson"})


@pytest.mark.parametrize(
    "scenario",
    [
        PAPER,
        BELOW,
        OUTLIERS,
        OUTLIERS.with_changes({"noise": "poisson", "cut.kind": "acceptance"}),
        PAPER.with_changes({"cut.kind": "leakage", "cut.leakage": 0.01}),
    ],
)
def test_simulation_agrees_with_the_prediction(scenario):
    result = psdcore.simulate(scenario, 300_000, [20, 60, 100, 200, 400], seed=1)
    for role in psdcore.ROLES:
        tally, law = getattr(result, role), stats.binom(300_000, np.exp(getattr(result.predicted, f"log_{role}")))
        assert np.minimum(law.logcdf(tally.passed), law.logsf(tally.passed - 1)).min() > math.log(1e-4)
    exact = stats.binomtest(int(result.signal.passed[-1]), 300_000).proportion_ci()
    assert_logs([result.signal.log_low[-1], result.signal.log_high[-1]], np.log(exact))


def test_simulation_says_where_it_runs_out():
    result = psdcore.simulate(PAPER, 100_000, [50, 100, 200, 300])
    assert result.runs_out_at == 200
    assert_logs(result.log_events_needed, math.log(100) - result.predicted.log_background)


def test_outliers_add_a_floor_and_leave_the_figure_of_merit():
    with_floor, band = psdcore.evaluate(OUTLIERS), psdcore.evaluate(PAPER)
    floor = math.log(0.01) + stats.norm.logsf(band.threshold / 200, 0.5, 0.2)
    assert_logs(with_floor.log_background_band, band.log_background + math.log(0.99))
    assert_logs(with_floor.log_background, np.logaddexp(floor, with_floor.log_background_band))
    assert with_floor.figure_of_merit == pytest.approx(band.figure_of_merit)
    counts = OUTLIERS.with_changes({"noise": "poisson", "total": 12})
    assert_logs(logsumexp(psdcore.distribution(counts, np.arange(13)).log_background), 0)
