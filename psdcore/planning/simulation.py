"""Simulated events against the predicted spectrum, bin by bin."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.inputs import checked_count
from ..analysis.progress import Progress, silent, subprogress
from ..analysis.ranges import default_edges
from ..analysis.simulate import sample
from ..analysis.spectrum import Spectrum, spectrum
from ..analysis.totals import checked_edges
from ..model.paths import ROLES
from ..numerics.arrays import Floats, Indices, Mask, log
from ..numerics.binomial import binomial_limits
from ..results import Result
from ..scenario.scenario import Scenario
from .fixed_cut import FixedCut

MAX_EVENTS = 2_000_000_000
CONFIDENCE = 0.95
_CHUNK = 1 << 14


@dataclass(frozen=True, eq=False)
class Tally(Result):
    """One class's simulated events in each bin, within the region.

    Attributes
    ----------
    landed, passed : ndarray of int, shape (bins,)
        Before and after the cut.
    log_low, log_high : ndarray, shape (bins,)
        The exact (Clopper–Pearson) 95% interval of the chance to land in the bin and pass.
    covered : ndarray of bool, shape (bins,)
        Whether that holds the prediction.
    """

    landed: Indices
    passed: Indices
    log_low: Floats
    log_high: Floats
    covered: Mask


@dataclass(frozen=True, eq=False)
class Simulation(Result):
    """Simulated events beside the predicted spectrum.

    Attributes
    ----------
    events : int
        How many of each class were drawn.
    predicted : Spectrum
        The prediction, with the bins' edges.
    signal, background : Tally
        The counts.
    runs_out_at : float or None
        The total from which no bin expects even one passing background event.
    log_events_needed : ndarray, shape (bins,)
        The background events to simulate for 100 to pass in each bin, which would measure it to 10%.
    """

    events: int
    predicted: Spectrum
    signal: Tally
    background: Tally
    runs_out_at: float | None
    log_events_needed: Floats


def simulate(
    scenario: Scenario, events: int, edges: ArrayLike | None = None, *, seed: int = 0, progress: Progress = silent
) -> Simulation:
    """Check the predicted spectrum against events drawn from the generative model, in constant memory.

    Parameters
    ----------
    scenario : Scenario
        The detector, its events and the cut.
    events : int
        Of each class, up to 2e9.
    edges : array_like, shape (bins + 1,), optional
        Increasing totals. By default about 20 bins span the region, or what the priors give.
    seed : int
        The same seed gives the same events.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Simulation

    Examples
    --------
    >>> import psdcore
    >>> psdcore.simulate(psdcore.load("paper-gaussian"), 100_000, [50, 100, 200, 300]).runs_out_at
    200.0
    """
    events = checked_count("events", events, 1, MAX_EVENTS)
    bounds = default_edges(scenario) if edges is None else checked_edges(scenario, edges)
    rng = np.random.default_rng(checked_count("seed", seed, 0, 2**63))
    predicted = spectrum(scenario, bounds, progress=subprogress(progress, 0, 0.1))
    counted = np.clip(bounds, *scenario.region.edges())
    cut, tallies = FixedCut(scenario, counted[0], counted[-1]), []
    for index, role in enumerate(ROLES):
        counts = np.zeros((2, bounds.size - 1), dtype=np.intp)
        for start in range(0, events, _CHUNK):
            progress(0.1 + 0.45 * (index + start / events))
            drawn = sample(scenario, role, min(_CHUNK, events - start), rng=rng)
            passing = cut.passes(drawn.prompt, np.clip(drawn.total, counted[0], counted[-1]))
            for row, totals in enumerate((drawn.total, drawn.total[passing])):
                counts[row] += np.diff(np.sort(totals).searchsorted(counted))
        low, high = (log(end) for end in binomial_limits(counts[1], events, (1 - CONFIDENCE) / 2))
        expected = getattr(predicted, f"log_{role}")
        tallies.append(Tally(counts[0], counts[1], low, high, (low <= expected) & (expected <= high)))

    runs_out_at = last_testable_edge(bounds, predicted.log_background + np.log(events))
    return Simulation(events, predicted, tallies[0], tallies[1], runs_out_at, np.log(100) - predicted.log_background)


def last_testable_edge(edges: Floats, log_events: Floats) -> float | None:
    """The bin edge above which no bin expects even one event, or None."""
    seen = np.flatnonzero(log_events >= 0)
    end = seen[-1] + 1 if seen.size else 0
    return float(edges[end]) if end < edges.size - 1 else None
