"""The signal's efficiency against deposited energy, for a limit calculation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.inputs import checked_count, checked_numbers
from ..analysis.progress import Progress, silent
from ..analysis.ranges import counted_range
from ..analysis.totals import breaks_around, checked_edges, cut_kinks, over_totals
from ..errors import invalid
from ..numerics.arrays import Floats
from ..results import Result
from ..scenario.scenario import Scenario

MAX_ENERGIES = 2000
# An energy is skipped at totals that it gives this much less often, in the log, than it passes at its own total.
_SKIPPED_DEPTH = 32.0


@dataclass(frozen=True, eq=False)
class Efficiency(Result):
    """The signal's efficiency against deposited energy.

    Attributes
    ----------
    energy : ndarray, shape (energies,)
        Deposited energies.
    log_efficiency : ndarray, shape (energies,)
        The chance that such a deposit lands in the region and passes.
    """

    energy: Floats
    log_efficiency: Floats


def efficiency(
    scenario: Scenario,
    low: float | None = None,
    high: float | None = None,
    energies: ArrayLike | None = None,
    *,
    population: int = 0,
    progress: Progress = silent,
) -> Efficiency:
    """The signal's efficiency against deposited energy d, for a limit calculation.

    It is ∫ f(x | d) P(pass | x, d) dx over the totals x that count.

    Parameters
    ----------
    scenario : Scenario
        The detector, its events and the cut.
    low, high : float, optional
        The totals that count, within the region. They default to its edges, or else to what the priors give.
    energies : array_like, shape (energies,), optional
        Up to 2,000 deposited energies. By default they span the prior.
    population : int
        Which of the signal's populations, from 0.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Efficiency

    Examples
    --------
    >>> import numpy as np
    >>> import psdcore
    >>> found = psdcore.efficiency(psdcore.load("paper-gaussian"), 200, 1000, energies=[100, 200, 400])
    >>> print(np.exp(found.log_efficiency).round(2))
    [0.   0.24 0.5 ]
    """
    first, last = counted_range(scenario)
    edges = checked_edges(scenario, [first if low is None else low, last if high is None else high], "low and high")
    member = scenario.members("signal")[checked_count("population", population, 0, len(scenario.signal) - 1)]
    response, noise = member.response, scenario.effective_noise
    if energies is None:
        first, last = response.prior.support()
        first, last = (first, last) if last > first else (first / 2, 1.5 * last)
        energies = np.linspace(first, last, 51)[int(first == 0) :]
    energy = checked_numbers("energies", energies)
    if energy.min() <= 0 or energy.size > MAX_ENERGIES:
        raise invalid("energies", f"must be above 0, and number at most {MAX_ENERGIES:,}.")

    def log_densities(totals: Floats, log_floors: Floats) -> Floats:
        context = scenario.context(totals)
        logs = np.full((energy.size, totals.size), -np.inf)
        for index, threshold in enumerate(scenario.cut.thresholds(context)):
            law = context.signal.parts[member.index].select(np.array([index]))
            likelihood = law.log_likelihood_at(energy)
            if (near := likelihood > log_floors[:, index]).any():
                logs[near, index] = likelihood[near] + law.log_pass_at(energy[near], threshold, context.side[[index]])
        return logs

    # Each energy is first tried alone, at the total that it most often gives.
    start, end = np.clip(edges, *scenario.region.edges())
    likeliest = np.clip(response.mean_total(energy), start, end)
    if noise.whole:
        likeliest = np.maximum(np.clip(np.round(likeliest), np.ceil(start), np.ceil(end) - 1), 0.0)
    totals, own = np.unique(likeliest, return_inverse=True)
    peaks = log_densities(totals, np.where(own[:, None] == np.arange(totals.size), -np.inf, np.inf)).max(axis=1)
    floors = peaks[:, None] - _SKIPPED_DEPTH

    def floored(at: Floats) -> Floats:
        # A flat floor spares the quadrature the steps that skipping would leave.
        return np.asarray(np.logaddexp(log_densities(at, floors.repeat(at.size, axis=1)), floors))

    breaks = np.concatenate(
        [breaks_around(scenario, response, energy), member.population.total_knots(), cut_kinks(scenario, *edges)]
    )
    logs = over_totals(scenario, edges, floored, energy.size, breaks=breaks, progress=progress)[:, 0]
    return Efficiency(energy, np.minimum(logs, 0.0))
