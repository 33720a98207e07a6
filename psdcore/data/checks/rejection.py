"""Rejection that is counted in a pure background run, with exact binomial limits, beside the prediction."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...analysis.inputs import checked_number
from ...analysis.ranges import counted_range
from ...analysis.scan import scan_at
from ...errors import invalid
from ...model.fields import rounded
from ...model.run import CONFIDENCE
from ...numerics.arrays import Floats, Indices, Mask, log, log_sum
from ...numerics.binomial import binomial_limits
from ...results import Result
from ...scenario.scenario import Scenario
from ..events import Events
from ..fitting import BandFit
from .classes import passing_events

_BINS = 10
_STEPS_IN_BIN = 12


@dataclass(frozen=True, eq=False)
class Counted(Result):
    """A pure background run's events that pass, in ranges of the total. The shares are NaN where there are no events.

    Attributes
    ----------
    low, high : ndarray, shape (ranges,)
        Totals.
    events, passed : ndarray of int, shape (ranges,)
        The events there, and those of them that pass.
    log_leakage : ndarray, shape (ranges,)
        passed / events.
    log_lower_limit, log_upper_limit : ndarray, shape (ranges,)
        Clopper and Pearson's limits on that share, each one-sided at 90%.
    log_predicted : ndarray, shape (ranges,)
        The predicted leakage, for the totals that these events have.
    """

    low: Floats
    high: Floats
    events: Indices
    passed: Indices
    log_leakage: Floats
    log_lower_limit: Floats
    log_upper_limit: Floats
    log_predicted: Floats


@dataclass(frozen=True, eq=False)
class Rejection(Result):
    """The counted rejection of a pure background run.

    Attributes
    ----------
    in_bins : Counted
        In each bin of the total.
    above : Counted
        From each bin's low edge, taken as the energy threshold, to the top.
    """

    in_bins: Counted
    above: Counted


def count_rejection(
    scenario: Scenario, background: Events, *, acceptance: float | None = None, low: float | None = None
) -> Rejection:
    """Count the events of a pure background run that pass a scenario's cut, with exact limits and the prediction.

    Parameters
    ----------
    scenario : Scenario
        The bins span its region.
    background : Events
        For an independent test, not the run that was fitted.
    acceptance : float, optional
        Use the cut that keeps this share of the signal at every total, and not the scenario's own.
    low : float, optional
        The energy threshold at which the bins start, as a total.

    Returns
    -------
    Rejection

    Examples
    --------
    >>> import numpy as np
    >>> import psdcore
    >>> scenario = psdcore.load("paper-gaussian")
    >>> drawn = psdcore.sample(scenario, "background", 10_000, rng=np.random.default_rng(0))
    >>> above = psdcore.count_rejection(scenario, psdcore.Events(drawn.prompt, drawn.total), low=300).above
    >>> print(above.passed[0], f"{np.exp(above.log_upper_limit[0]):.0e}")
    0 3e-04
    """
    edges = _edges(background, *counted_range(scenario), low)
    changes: dict[str, object] = {"region": {"low": edges[0], "high": edges[-1]}}
    if acceptance is not None:
        if not 0 < checked_number("acceptance", acceptance) < 1:
            raise invalid("acceptance", f"must be between 0 and 1, both excluded, but is {acceptance:g}.")
        changes |= {"cut.kind": "acceptance", "cut.acceptance": acceptance}
    scenario = scenario.with_changes(changes)

    def log_leakage(totals: Floats) -> Floats:
        return scan_at(scenario, np.round(totals) if scenario.noise.is_discrete else totals).log_background

    return _rejection(background, passing_events(scenario, background), edges, log_leakage)


def count_beyond(
    fit: BandFit, background: Events, *, fraction: float | None = None, distance: float = 3.0, low: float | None = None
) -> Rejection:
    """Count the events of a pure background run beyond a cut, where there is no signal to place one by.

    Parameters
    ----------
    fit : BandFit
        From `fit_background`.
    background : Events
        The run to count.
    fraction : float, optional
        The cut as a prompt fraction.
    distance : float
        Otherwise, the cut's distance from the band towards the signal, in standard deviations.
    low : float, optional
        The energy threshold at which the bins start, as a total.

    Returns
    -------
    Rejection

    Examples
    --------
    >>> import numpy as np
    >>> import psdcore
    >>> rng = np.random.default_rng(0)
    >>> total = rng.uniform(100, 1000, 10_000)
    >>> gammas = psdcore.Events(rng.normal(0.8, 0.02, 10_000) * total, total)
    >>> above = psdcore.count_beyond(psdcore.fit_background(gammas), gammas, distance=1).above
    >>> print(f"{np.exp(above.log_leakage[0]):.2f}")
    0.16
    """
    side, cells = 1 if fit.signal_side == "above" else -1, fit.model.cells
    edges, grid = _edges(background, fit.low, fit.high, low), np.geomspace(fit.low, fit.high, 256)
    mean, sd = fit.band("background", grid)
    cut = mean + side * checked_number("distance", distance) * sd
    if fraction is not None:
        cut = np.full_like(grid, checked_number("fraction", fraction))
    ends = np.sort([np.interp(cells.total, grid, cut), np.full_like(cells.total, side * np.inf)], axis=0).T
    shares = cells.by_run(fit.model.expected_between(ends).sum(axis=(1, 2)) / fit.model.counts.sum(axis=1))[-1]
    passes = side * (background.prompt - np.interp(background.total, grid, cut) * background.total) > 0
    return _rejection(background, passes, edges, lambda totals: log(np.interp(totals, cells.runs[-1].total, shares)))


def _edges(run: Events, first: float, last: float, low: float | None) -> Floats:
    """Rounded, logarithmic bin edges from `first` (or `low`) to `last`, within the totals that the run has."""
    least, most = run.total.min(initial=np.inf), run.total.max(initial=0)
    if low is not None and not 0 < (first := checked_number("low", low)) < min(last, most):
        raise invalid("low", f"must be above 0 and below the highest total, {min(last, most):.4g}, but is {first:g}.")
    first = max(first, last / 1e4, rounded(least / 1.005, 3) if least > 1.1 * first else 0)
    last = min(last, rounded(most * 1.005, 3))
    if first >= last:
        raise invalid("", "The pure run has no events in the region.")
    inner = [rounded(each, 2) for each in np.geomspace(first, last, _BINS + 1)[1:-1]]
    return np.unique(np.clip([first, *inner, last], first, last))


def _rejection(events: Events, passes: Mask, edges: Floats, log_leakage: Callable[[Floats], Floats]) -> Rejection:
    steps = np.geomspace(edges[:-1], edges[1:], _STEPS_IN_BIN + 1, axis=1)
    fine, inside = np.append(steps[:, :-1], edges[-1]), events.total < edges[-1]
    numbers = np.histogram(events.total[inside], fine)[0].reshape(-1, _STEPS_IN_BIN)
    passed = np.histogram(events.total[inside & passes], edges)[0]
    predicted = log_sum(
        log(numbers.astype(float)) + log_leakage(np.sqrt(fine[:-1] * fine[1:])).reshape(numbers.shape), axis=1
    )

    log_above = np.logaddexp.accumulate(predicted[::-1])[::-1]
    number_above, passed_above = (each[::-1].cumsum()[::-1] for each in (numbers.sum(axis=1), passed))
    return Rejection(
        _counted(edges[:-1], edges[1:], numbers.sum(axis=1), passed, predicted),
        _counted(edges[:-1], np.full(passed.size, edges[-1]), number_above, passed_above, log_above),
    )


def _counted(low: Floats, high: Floats, events: Indices, passed: Indices, log_passed: Floats) -> Counted:
    some, (lower, upper) = np.where(events > 0, events, np.nan), binomial_limits(passed, events, 1 - CONFIDENCE)
    return Counted(low, high, events, passed, log(passed / some), log(lower), log(upper), log_passed - np.log(some))
