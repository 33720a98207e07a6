"""The signal's efficiency against deposited energy, for a limit calculation."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.inputs import checked_count, checked_numbers
from ..analysis.progress import Progress, silent, subprogress
from ..analysis.ranges import counted_range
from ..analysis.totals import breaks_around, checked_edges, cut_kinks, over_totals
from ..errors import invalid
from ..numerics.arrays import Floats
from ..numerics.quadrature import TOLERANCE
from ..numerics.rules import lobatto_kronrod
from ..results import Result
from ..scenario.context import Member
from ..scenario.scenario import Scenario

MAX_ENERGIES = 2000
# Skip the totals where an energy's likelihood is this many e-folds below its passing density at its likeliest total.
_SKIPPED_DEPTH = 32.0
# In sd of the total: the widest panel of a fixed rule, those at the region's edges, and how far an energy reaches.
_PANEL_SD, _EDGE_LAYERS_SD, _REACH_SD = 3.0, np.array([0.1, 0.3, 0.8]), 12.0
# For the coarse rule. The fine one, whose result is used, does better by three decades or more.
_COARSE_TOLERANCE = 1e-5
# Smaller efficiencies take seconds each, so a rough scenario may give them as 0.
# The noise's `log_passing_sums` must reach at least this deep.
_LOG_TINY = np.log(1e-82)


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
    response = member.response
    if energies is None:
        first, last = response.prior.support()
        first, last = (first, last) if last > first else (first / 2, 1.5 * last)
        energies = np.linspace(first, last, 51)[int(first == 0) :]
    energy = checked_numbers("energies", energies)
    if energy.min() <= 0 or energy.size > MAX_ENERGIES:
        raise invalid("energies", f"must be above 0, and number at most {MAX_ENERGIES:,}.")

    kinks = np.append(member.population.total_knots(), cut_kinks(scenario, *edges))
    logs = _in_one_sum(scenario, member, energy, np.clip(edges, *scenario.region.edges()), kinks, progress)
    if (left := np.isnan(logs)).any():
        logs[left] = _total_by_total(
            scenario, member, energy[left], edges, kinks, progress if left.all() else subprogress(progress, 0.5, 1)
        )
    return Efficiency(energy, np.minimum(logs, 0.0))


def _in_one_sum(
    scenario: Scenario, member: Member, energy: Floats, ends: Floats, kinks: Floats, progress: Progress
) -> Floats:
    """For a noise model that can add up its totals first. NaN where it cannot, or where its rules still disagree."""
    noise, response, unknown = scenario.effective_noise, member.response, np.full(energy.size, np.nan)
    if not noise.max_summed_total or scenario.pileup or scenario.cut.far_edge or member.population.outliers:
        return unknown
    sd = partial(noise.total_sd, yield_spread=response.yield_spread)
    brightest = np.maximum(response.mean_total(energy).max(keepdims=True), ends[0])
    low, high = ends[0], min(ends[1], float((brightest + _REACH_SD * sd(brightest))[0]))
    if not low < high <= noise.max_summed_total:
        return unknown
    # An energy that lies outside the region passes only near its edge.
    layers = np.array([[low], [high]]) + np.array([[1], [-1]]) * sd(np.array([[low], [high]])) * _EDGE_LAYERS_SD
    breaks = np.unique(np.clip([low, *kinks, *layers.ravel(), high], low, high))
    pieces = np.ceil(np.diff(breaks) / (_PANEL_SD * sd((breaks[:-1] + breaks[1:]) / 2)))
    rule = lobatto_kronrod(8)
    for finer in (1, 2, 4):
        panels = np.interp(np.arange(finer * pieces.sum() + 1) / finer, np.append(0, pieces.cumsum()), breaks)
        # Neighbouring panels share an end.
        nodes = np.outer(panels[:-1], 1 - rule.nodes) + np.outer(panels[1:], rule.nodes)
        totals, place = np.unique(nodes.ravel(), return_inverse=True)
        weights = np.array([np.bincount(place, np.outer(np.diff(panels), each).ravel()) for each in rule.weights])
        context = scenario.context(totals)
        cut = scenario.cut.thresholds(context), context.side.sign
        fine, coarse = noise.log_passing_sums(response, energy, totals, *cut, weights)
        progress(0.5 - 0.25 / finer)
        is_tiny = fine == -np.inf
        error = np.abs(coarse - np.where(is_tiny, np.nan, fine))
        if not (error >= _COARSE_TOLERANCE).any():
            break
    settled = (error < _COARSE_TOLERANCE) | (is_tiny & bool(noise.roughness))
    if high < ends[1]:
        # The totals that were left out must hold next to nothing of the result.
        last = member.law(noise, np.array([high])).log_likelihood_at(energy) + np.log(sd(np.array([high])))
        settled &= last < np.where(is_tiny, _LOG_TINY, fine + np.log(TOLERANCE / 10))
    return np.asarray(np.where(settled, fine, np.nan))


def _total_by_total(
    scenario: Scenario, member: Member, energy: Floats, edges: Floats, kinks: Floats, progress: Progress
) -> Floats:
    """One total at a time, for all the energies that give it."""
    response, noise = member.response, scenario.effective_noise

    def log_densities(totals: Floats, log_floors: Floats) -> Floats:
        context = scenario.context(totals)
        logs = np.full((energy.size, totals.size), -np.inf)
        for index, threshold in enumerate(scenario.cut.thresholds(context)):
            law = context.signal.parts[member.index].select(np.array([index]))
            likelihood = law.log_likelihood_at(energy)
            if (near := likelihood > log_floors[:, index]).any():
                logs[near, index] = likelihood[near] + law.log_pass_at(energy[near], threshold, context.side[[index]])
        return logs

    # First evaluate each energy only at its likeliest total, to set its floor.
    start, end = np.clip(edges, *scenario.region.edges())
    likeliest = np.clip(response.mean_total(energy), start, end)
    if noise.is_discrete:
        likeliest = np.maximum(np.clip(np.round(likeliest), np.ceil(start), np.ceil(end) - 1), 0.0)
    totals, own = np.unique(likeliest, return_inverse=True)
    peaks = log_densities(totals, np.where(own[:, None] == np.arange(totals.size), -np.inf, np.inf)).max(axis=1)
    floors = peaks[:, None] - _SKIPPED_DEPTH

    def floored(at: Floats) -> Floats:
        # Adding a constant floor hides the steps left by skipping, which would slow the quadrature.
        return np.asarray(np.logaddexp(log_densities(at, floors.repeat(at.size, axis=1)), floors))

    breaks = np.append(breaks_around(scenario, response, energy), kinks)
    return over_totals(scenario, edges, floored, energy.size, breaks=breaks, progress=progress)[:, 0]
