"""The lowest threshold in total that keeps the leaked background within a budget."""

import math
from dataclasses import dataclass

import numpy as np

from ..analysis.acceptance import total_range
from ..analysis.inputs import checked_number
from ..analysis.progress import Progress, silent, stage
from ..analysis.spectrum import log_passing
from ..analysis.totals import checked_edges
from ..errors import invalid
from ..model.scenario import Scenario
from ..numerics.arrays import Floats, Indices, log_sum
from ..numerics.roots import falling_roots

_BINS = 12


@dataclass(frozen=True, eq=False)
class Budget:
    """A cut and a window [low, high) of totals, with what they let through."""

    scenario: Scenario
    """It holds the cut."""
    events: float
    """The budget."""
    reached: bool
    """If not, the window is the one that comes nearest: the top twelfth of the range."""
    low: float
    high: float
    log_background_events: float
    log_signal: float
    """The share of all signal events that land in the window and pass."""
    log_signal_events: float | None


def budget(
    scenario: Scenario,
    events: float,
    *,
    low: float | None = None,
    high: float | None = None,
    progress: Progress = silent,
) -> Budget:
    """The lowest total, from `low` up, above which at most `events` of the background pass, up to `high`.

    The scenario's cut is used, and the background needs a rate. The range defaults to what the priors give.
    """
    goal = log_goal(scenario, events)
    edges = np.linspace(*window(scenario, low, high), _BINS + 1)
    # Only the bins down to the one that breaks the budget are needed.
    above, index = -np.inf, _BINS
    while index > 0:
        first = max(index - 4, 0)
        logs = log_passing(
            scenario, "background", edges[first : index + 1], stage(progress, 0.6 - 0.05 * index, 0.6 - 0.05 * first)
        )
        for each in logs[::-1]:
            if np.logaddexp(above, each) > goal:
                return _within_bin(scenario, events, edges, index, above, each, progress)
            above, index = np.logaddexp(above, each), index - 1
    return outcome(scenario, events, edges[0], edges[-1], above, stage(progress, 0.6, 1))


def _within_bin(
    scenario: Scenario, events: float, edges: Floats, index: int, above: float, whole_bin: float, progress: Progress
) -> Budget:
    goal, bottom, top = log_goal(scenario, events), edges[index - 1], edges[index]
    if index == _BINS:
        return outcome(scenario, events, bottom, top, whole_bin, stage(progress, 0.6, 1))

    def leaked(threshold: float) -> float:
        progress(0.7)
        inside = (
            log_passing(scenario, "background", np.array([max(threshold, bottom), top]))[0]
            if threshold < top
            else -np.inf
        )
        return float(np.logaddexp(above, inside))

    # Aiming a hair inside the budget keeps rounding from breaking it.
    def excess(_: Indices, threshold: Floats) -> Floats:
        outside = max(bottom - threshold[0], 0) - max(threshold[0] - top, 0)
        return np.array([max(leaked(threshold[0]), goal - 50) - goal + 1e-7 + outside / (top - bottom)])

    fall = float(np.clip(np.logaddexp(above, whole_bin) - above, 0.1, 50))
    guess = bottom + (top - bottom) * min((np.logaddexp(above, whole_bin) - goal) / fall, 0.9)
    whole = scenario.noise.whole
    root = (
        falling_roots(excess, np.array([guess]), np.array([(top - bottom) / fall]), whole=whole, close=5e-8)[0] + whole
    )
    return outcome(scenario, events, root, edges[-1], leaked(root), stage(progress, 0.75, 1))


def outcome(
    scenario: Scenario, events: float, low: float, high: float, log_leaked: float, progress: Progress
) -> Budget:
    """`log_leaked` is the share of the background that passes in the window."""
    kept = float(log_sum(log_passing(scenario, "signal", np.array([low, high]), progress)))
    signal_events = scenario.expected_events("signal")
    leaked = float(log_leaked + math.log(scenario.expected_events("background")))
    expected = kept + math.log(signal_events) if signal_events else None
    return Budget(scenario, events, leaked <= math.log(events), float(low), float(high), leaked, kept, expected)


def log_goal(scenario: Scenario, events: float) -> float:
    """The share of the background that the budget allows."""
    if not scenario.background.rate:
        raise invalid("background.rate", "is needed for a budget. Give the background's events per unit of exposure.")
    return math.log(checked_number("events", events, least=1e-300)) - math.log(scenario.expected_events("background"))


def window(scenario: Scenario, low: float | None, high: float | None) -> tuple[float, float]:
    first, last = total_range(scenario)
    top = last if high is None else checked_number("high", high, least=1e-300)
    bottom = min(first, top / 2) if low is None else checked_number("low", low, least=0)
    if bottom >= top:
        raise invalid("low", f"must be below high ({top:g}), but is {bottom:g}.")
    checked_edges(scenario, [bottom, top], "high")
    return bottom, top
