import math

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import psdcore
from psdcore import PsdError

from ..helpers import assert_logs, logs_of

PAPER = psdcore.load("paper-gaussian").with_changes({"background.rate": 1e6, "signal.rate": 10})
COUNTS = PAPER.with_changes({"noise": "poisson"})
ARGON = psdcore.load("liquid-argon")
BELOW = psdcore.load("alpha-beta").with_changes({"background.rate": 1e5})
OUTLIERS = PAPER.with_changes({"background.outliers": {"probability": 0.01, "centre": 0.5, "width": 0.2}})


def leaked(plan, low=None):
    return psdcore.spectrum(plan.scenario, [plan.low if low is None else low, plan.high]).log_background_events[0]


@pytest.mark.parametrize("scenario", [PAPER, COUNTS, ARGON, BELOW], ids=["gaussian", "poisson", "argon", "below"])
def test_the_budget_is_met_at_the_lowest_threshold_and_the_best_cut_keeps_more(scenario):
    plan, best = psdcore.budget(scenario, 0.1), psdcore.optimal_cut(scenario, 0.1)
    for each in (plan, best):
        assert each.reached and each.log_background_events <= math.log(0.1)
        assert_logs(leaked(each), each.log_background_events)
        assert_logs(psdcore.spectrum(each.scenario, [each.low, each.high]).log_signal[0], each.log_signal)
    assert leaked(plan, plan.low - (1 if scenario.noise.whole else 1e-3)) > math.log(0.1)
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
    measured = psdcore.load("ej301")
    best = psdcore.optimal_cut(measured, 10)
    assert math.log(8) < best.log_background_events <= math.log(10)
    assert best.log_signal > psdcore.budget(measured, 10).log_signal


def test_an_unreachable_budget_says_so_and_a_loose_one_takes_the_whole_window():
    plan = psdcore.budget(OUTLIERS, 0.1)
    assert not plan.reached and plan.log_background_events > math.log(0.1)
    assert psdcore.budget(PAPER, 1e6, low=20).low == 20
    with pytest.raises(PsdError, match=r"background\.rate"):
        psdcore.budget(psdcore.load("paper-gaussian"), 0.1)


@pytest.mark.parametrize("noise", ["gaussian", "poisson", "photoelectron"])
def test_the_efficiency_averages_to_the_spectrum(noise):
    lines = {"kind": "lines", "energy": [30, 45, 70], "weight": [1, 1, 1]}
    scenario = PAPER.with_changes({"noise": noise, "signal.prior": lines, "cut.kind": "acceptance"})
    logs = psdcore.efficiency(scenario, 35, 60, lines["energy"]).log_efficiency
    assert_logs(logsumexp(logs) - math.log(3), psdcore.spectrum(scenario, [35, 60]).log_signal[0])


@pytest.mark.parametrize("scenario", [PAPER, COUNTS, OUTLIERS, BELOW, ARGON])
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
    assert_logs(psdcore.evaluate(found.scenario).log_background, math.log(1e-9))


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
