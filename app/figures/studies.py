"""The commands' studies with their plots, for `figures.figure`."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

import psdcore
from psdcore import Events, Fit, Hold, Limit, Scenario, Waveforms

from ..findings import Finding
from ..findings.budget import BudgetQuestion, budget_finding
from ..findings.count_rate import DEFAULT_TARGET, count_rate_finding
from ..findings.fit import Checks, fit_finding
from ..findings.gates import gates_finding
from ..findings.noise import noise_finding
from ..findings.sensitivity import SensitivityQuestion, sensitivity_finding
from ..findings.simulation import simulation_finding
from ..findings.spillover import spillover_finding
from ..findings.systematics import systematics_finding
from ..findings.trade import solve_finding, sweep_finding
from ..findings.waveforms import mapped, preview_finding


def _no_progress(share: float) -> None:
    """Progress is not shown."""


def budget(scenario: Scenario, events: float = 0.1, *, optimal: bool = False) -> Finding:
    """The lowest energy threshold at which no more than `events` leak, and if `optimal`, the best cut curve."""
    question = BudgetQuestion(scenario, events)
    return budget_finding(question, question.plan(_no_progress), _no_progress, optimal=optimal)[0]


def solve(scenario: Scenario, path: str, leakage: float, *, hold: Hold = "energy") -> Finding:
    """The value of one field that gives this leakage."""
    return solve_finding(scenario, path, leakage, None, hold, None, _no_progress)[0]


def sweep(scenario: Scenario, axes: Mapping[str, ArrayLike], *, hold: Hold = "energy") -> Finding:
    """The leakage against one field or two. `axes` has the values for each dotted path."""
    return sweep_finding(
        scenario, {path: np.asarray(each, float) for path, each in axes.items()}, hold, None, _no_progress
    )


def systematics(scenario: Scenario, *, draws: int | None = None, seed: int = 0) -> Finding:
    """The credible bands under the scenario's uncertainties, and which matters most."""
    return systematics_finding(scenario, draws, seed, _no_progress)


def simulate(scenario: Scenario, events: int = 1_000_000, *, bins: int = 20, seed: int = 0) -> Finding:
    """Simulated events of each class against the prediction."""
    return simulation_finding(scenario, events, psdcore.default_edges(scenario, bins), seed, _no_progress)


def gates(scenario: Scenario, *, energy: float | None = None, acceptance: float | None = None) -> Finding:
    """The leakage over both gates."""
    return gates_finding(scenario, energy, acceptance, _no_progress)[0]


def rate(scenario: Scenario, rates: ArrayLike | None = None, *, leakage: float = DEFAULT_TARGET) -> Finding:
    """The leakage and the signal's efficiency against the count rate, per second."""
    return count_rate_finding(scenario, None if rates is None else np.asarray(rates), leakage, None, None, _no_progress)


def sensitivity(
    scenario: Scenario, limit: Limit = "feldman-cousins", *, best: bool = False, masses: Sequence[float] | None = None
) -> Finding:
    """The limit on the signal, and for a WIMP against its mass in GeV. `best` chooses the region and the cut."""
    question = SensitivityQuestion(scenario, limit, best, masses=masses)
    return sensitivity_finding(question, question.plans(_no_progress), _no_progress)


def spillover(scenario: Scenario, fractions: Sequence[float] | None = None, *, limit: Limit = "currie") -> Finding:
    """Both spillovers against the cut's prompt fraction."""
    return spillover_finding(scenario, fractions, limit, _no_progress)[0]


def noise(scenario: Scenario) -> Finding:
    """The decades of leakage that each source of noise costs."""
    return noise_finding(scenario, _no_progress)


def fit(fitted: Fit, *runs: Events, slice_at: float | None = None) -> Finding:
    """A fit over its events: the mixed run, and then the pure one if there was one."""
    return fit_finding(list(runs), fitted, fitted.scenario, Checks(slice_at))


def waveforms(run: Waveforms, prompt: float, total: float, *, signal_side: str = "below") -> Finding:
    """Some pulses, the bands with these gates in ns, and the map over both gates."""
    return preview_finding(mapped(run, None, None, _no_progress), (prompt, total), "", signal_side)
