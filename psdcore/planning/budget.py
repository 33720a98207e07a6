"""The lowest energy threshold that keeps the leaked background within a budget."""

import math
from dataclasses import dataclass

import numpy as np

from ..analysis.inputs import checked_number
from ..analysis.leaks import MainLeak, main_leak
from ..analysis.progress import Progress, silent, subprogress
from ..analysis.ranges import counted_range
from ..analysis.spectrum import log_passing
from ..analysis.totals import checked_edges
from ..errors import invalid
from ..model.fields import rounded
from ..numerics.arrays import Floats, Indices
from ..numerics.roots import falling_roots
from ..results import Result
from ..scenario.scenario import Scenario

_BINS = 12
# Aim this far inside the budget, in the log, so that another integration's rounding cannot exceed it.
BUDGET_MARGIN = 4e-7
# The least width of a region, relative to its upper edge. A narrower one would be lost in the rounding of its edges.
_NARROWEST_REGION = 1e-8


@dataclass(frozen=True, eq=False)
class Budget(Result):
    """A cut and a region of totals, with what they let through.

    Attributes
    ----------
    scenario : Scenario
        With that cut and that region, ready to save or share.
    events : float
        The budget.
    reached : bool
        Whether the budget is met with some signal left. If not, the region is the one that comes nearest.
    low, high : float
        The region. `low` is the energy threshold, as a total.
    log_background_events : float
        The expected background events that land in the region and pass.
    log_signal : float
        The share of all signal events that do.
    log_signal_events : float or None
        Their expected number. None if the signal has no rate.
    main_leak : MainLeak
        The part of the background that leaks most there. It sets the floor where the budget is not reached.
    """

    scenario: Scenario
    events: float
    reached: bool
    low: float
    high: float
    log_background_events: float
    log_signal: float
    log_signal_events: float | None
    main_leak: MainLeak


def budget(
    scenario: Scenario,
    events: float,
    *,
    low: float | None = None,
    high: float | None = None,
    progress: Progress = silent,
) -> Budget:
    """The lowest energy threshold at which the scenario's cut keeps the leaked background within a budget.

    Parameters
    ----------
    scenario : Scenario
        Its background needs a rate.
    events : float
        The most background events that may be expected to pass, in the scenario's exposure.
    low, high : float, optional
        The totals to search. They default to the region's edges, or else to what the priors give.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Budget

    Examples
    --------
    >>> import psdcore
    >>> plan = psdcore.budget(psdcore.load("paper-gaussian").with_changes({"background.rate": 1e6}), 0.1)
    >>> plan.reached, round(plan.low)
    (True, 189)
    """
    goal = log_goal(scenario, events) - BUDGET_MARGIN
    bottom, top = search_range(scenario, low, high)
    scenario, edges = in_region(scenario, bottom, top), np.linspace(bottom, top, _BINS + 1)
    if scenario.noise.is_discrete:
        edges = np.unique(np.append(np.minimum(np.ceil(edges[:-1]), np.ceil(top) - 1), top))
    # Add up the bins from the top, and stop at the one that exceeds the budget.
    above, index = -np.inf, edges.size - 1
    while index > 0:
        first = max(index - 4, 0)
        within = subprogress(progress, 0.6 - 0.05 * index, 0.6 - 0.05 * first)
        for each in log_passing(scenario, "background", edges[first : index + 1], within)[::-1]:
            if np.logaddexp(above, each) > goal:
                threshold, leaked = _within_bin(scenario, goal, edges[index - 1 : index + 1], above, each, progress)
                return budget_result(
                    in_region(scenario, threshold, top), events, leaked, subprogress(progress, 0.75, 1)
                )
            above, index = np.logaddexp(above, each), index - 1
    return budget_result(scenario, events, above, subprogress(progress, 0.6, 1))


def _within_bin(
    scenario: Scenario, goal: float, edges: Floats, above: float, in_bin: float, progress: Progress
) -> tuple[float, float]:
    """The energy threshold inside the bin that exceeds the budget, and the log share of the background above it."""
    (bottom, top), end = edges, scenario.region.edges()[1]

    def leaked(threshold: float) -> float:
        progress(0.7)
        return float(np.logaddexp(above, log_passing(scenario, "background", np.array([threshold, top]))[0]))

    def excess(threshold: float) -> Floats:
        return np.array([max(leaked(threshold) - goal, -50.0)])

    whole = scenario.noise.is_discrete
    highest = min(top, np.ceil(end) - 1 if whole else end * (1 - _NARROWEST_REGION))
    if highest < top and (least := leaked(highest)) > goal:
        return float(highest), least
    overshoot = np.logaddexp(above, in_bin) - goal
    fall = float(np.clip(np.logaddexp(above, in_bin) - above, 0.1, 50 if top < end else max(overshoot, 1)))
    if whole:
        guess, scale = bottom + (highest - bottom) * min(overshoot / fall, 0.9), (highest - bottom) / fall
        bracket = np.array([bottom]), np.array([highest])
        root = falling_roots(
            lambda _, x: excess(x[0]), np.array([guess]), np.array([scale]), bracket=bracket, whole=True
        )
        threshold = float(min(root[0], highest))
        return threshold, leaked(threshold)

    # As the region closes its leakage falls with its width, so the search is in the width's log.
    def at_narrowing(_: Indices, narrowing: Floats) -> Floats:
        return excess(end - math.exp(-narrowing[0]))

    first, last = -np.log(end - np.array([[bottom], [highest]]))
    scale = np.minimum((last - first) / fall, 1.0)
    guess = first + np.minimum(overshoot * scale, 0.9 * (last - first))
    width = math.exp(
        -falling_roots(at_narrowing, guess, scale, bracket=(first, last), close=BUDGET_MARGIN / 4, resolution=1e-9)[0]
    )
    # Rounded up, to a number that can be typed.
    digits = -math.floor(math.log10(min(1e-6 * max(end - width, top - bottom), 1e-4 * width)))
    threshold = round(math.ceil((end - width) * 10.0**digits) / 10.0**digits, digits)
    return threshold, leaked(threshold)


def budget_result(scenario: Scenario, events: float, log_leaked: float, progress: Progress) -> Budget:
    """The `Budget` for a region with both edges. `log_leaked` is the share of the background that passes in it."""
    low, high = scenario.region.edges()
    kept = float(log_passing(scenario, "signal", np.array([low, high]), progress)[0])
    leaked = float(log_leaked + math.log(scenario.expected_events("background")))
    expected = scenario.log_events("signal", kept)
    reached = leaked <= math.log(events) and kept > -math.inf
    return Budget(scenario, events, reached, low, high, leaked, kept, expected, main_leak(scenario, (low, high)))


def in_region(scenario: Scenario, low: float, high: float) -> Scenario:
    return scenario.with_changes({"region": {"low": float(low), "high": float(high)}})


def log_goal(scenario: Scenario, events: float) -> float:
    """The log share of the background that the budget allows to pass."""
    if not scenario.expected_events("background"):
        raise invalid("background.rate", "is needed for a budget. Give the background's events per unit of exposure.")
    return math.log(checked_number("events", events, least=1e-300)) - math.log(scenario.expected_events("background"))


def search_range(scenario: Scenario, low: float | None, high: float | None) -> tuple[float, float]:
    region = scenario.region
    top = None if high is None else checked_number("high", high, least=1e-300)
    bottom = None if low is None else checked_number("low", low, least=0)
    first, last = counted_range(scenario)
    # An edge that comes from the priors is stored in the result, so it is rounded.
    if top is None:
        top = last if region.high == last else rounded(last, 6)
    if bottom is None:
        bottom = first if region.low is not None else min(rounded(first, 6), top / 2)
    if bottom >= top or (scenario.noise.is_discrete and math.ceil(bottom) >= top):
        raise invalid("low", f"must leave some total below high ({top:g}), but is {bottom:g}.")
    checked_edges(in_region(scenario, bottom, top), [bottom, top], "high")
    return bottom, top
