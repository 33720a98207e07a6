"""The signal's efficiency against deposited energy, for a limit calculation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.inputs import checked_numbers
from ..analysis.progress import Progress, silent
from ..analysis.totals import checked_edges, over_totals
from ..errors import invalid
from ..model.scenario import Scenario
from ..numerics.arrays import Floats, log

MAX_ENERGIES = 2000
# Integrating this much beside the efficiency spares the far tails, which no limit uses, from full accuracy.
_FLOOR = 1e-9


@dataclass(frozen=True, eq=False)
class Efficiency:
    energy: Floats
    log_efficiency: Floats
    """The chance that a signal deposit lands in the window and passes. Below 1e-12 it is given as 0."""


def efficiency(
    scenario: Scenario, low: float, high: float, energies: ArrayLike | None = None, *, progress: Progress = silent
) -> Efficiency:
    """For the window [low, high) of totals, by default at energies across the signal's prior."""
    edges = checked_edges(scenario, [low, high], "window")
    response = scenario.responses[0]
    if energies is None:
        first, last = response.events.prior.support()
        first, last = (first, last) if last > first else (first / 2, 1.5 * last)
        energies = np.linspace(first, last, 51)[int(first == 0) :]
    energy = checked_numbers("energies", energies)
    if energy.min() <= 0 or energy.size > MAX_ENERGIES:
        raise invalid("energies", f"must be above 0, and number at most {MAX_ENERGIES:,}.")
    span = np.ptp(np.ceil(edges)) if scenario.noise.whole else high - low
    log_floor = np.log(_FLOOR / max(span, 1e-300))

    def log_densities(totals: Floats) -> Floats:
        setting = scenario.setting(totals)
        logs = np.full((energy.size, totals.size), -np.inf)
        for index, threshold in enumerate(scenario.cut.thresholds(setting)):
            events = setting.signal.select(np.array([index]))
            likelihood = events.log_likelihood_at(energy)
            if (near := likelihood > log_floor - 18).any():
                logs[near, index] = likelihood[near] + events.log_pass_at(energy[near], threshold, setting.sign[index])
        return np.asarray(np.logaddexp(logs, log_floor))

    values = np.exp(over_totals(scenario, edges, log_densities, energy.size, peaks=energy, progress=progress)[:, 0])
    values -= _FLOOR
    return Efficiency(energy, log(np.where(values < 1e-12, 0, np.minimum(values, 1))))
