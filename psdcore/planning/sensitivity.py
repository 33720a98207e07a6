"""The least signal that a count of the events in the region can exclude or detect. It is no likelihood fit."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Literal, get_args

import numpy as np

from ..analysis.expected import expected
from ..analysis.progress import Progress, silent, subprogress
from ..analysis.ranges import counted_range, total_range
from ..errors import invalid
from ..model.fields import rounded
from ..model.paths import value_at
from ..numerics.arrays import Floats
from ..numerics.counting_limits import currie_limit, mean_upper_limit
from ..results import Result
from ..scenario.scenario import Scenario
from .budget import in_region, search_range
from .optimal import Choices, optimal_cut, survey

Limit = Literal["feldman-cousins", "currie", "currie-known"]
LIMITS: tuple[Limit, ...] = get_args(Limit)

# The leaked background events that the first survey aims at, and the fewest that any aims at.
_FIRST_EVENTS, _LEAST_EVENTS = 0.1, 1e-6
_LEVELS = 400


@dataclass(frozen=True, eq=False)
class Sensitivity(Result):
    """The least signal that a count of the events in the region can exclude or detect.

    Attributes
    ----------
    scenario : Scenario
        With the region and the cut that this is for.
    limit : str
        The kind of limit, as in `limit_events`.
    log_background_events : float
        The expected background events that land in the region and pass.
    log_signal : float
        The share of all signal events that do.
    log_signal_events : float or None
        Their expected number. None if the signal has no rate.
    limit_events : float
        The signal events that must pass, on average, to be excluded or detected.
    log_rate : float
        The signal's rate that gives those, over its whole prior and per unit of exposure. +inf if none can pass.
    log_cross_section : float or None
        The same in cm², where a cross-section sets the signal's rate.
    notes : tuple of str
        Caveats on this result, in words.
    """

    scenario: Scenario
    limit: Limit
    log_background_events: float
    log_signal: float
    log_signal_events: float | None
    limit_events: float
    log_rate: float
    log_cross_section: float | None
    notes: tuple[str, ...]


def limit_events(background_events: float, limit: Limit = "feldman-cousins") -> float:
    """The signal events that a count needs, to exclude or detect a signal over a known mean background.

    Parameters
    ----------
    background_events : float
        The expected background b.
    limit : {"feldman-cousins", "currie", "currie-known"}
        The 90% Feldman–Cousins upper limit, averaged over runs with no signal; Currie's detection limit with a paired
        blank, 2.71 + 4.65 √b; or that with a known background, 2.71 + 3.29 √b.

    Returns
    -------
    float

    Examples
    --------
    >>> import psdcore
    >>> round(psdcore.limit_events(0), 2), round(psdcore.limit_events(100, "currie"), 1)
    (2.44, 49.2)
    """
    _check(limit)
    if not 0 <= background_events < math.inf:
        raise invalid("background_events", f"must be 0 or more, but is {background_events:g}.")
    if limit == "feldman-cousins":
        return mean_upper_limit(background_events)
    return float(currie_limit(background_events, known_background=limit == "currie-known"))


def rough_limit_events(log_background_events: Floats, limit: Limit) -> Floats:
    """`limit_events` for many backgrounds, to about a percent."""
    events = np.exp(np.minimum(log_background_events, 600))
    if limit != "feldman-cousins":
        return currie_limit(events, known_background=limit == "currie-known")
    known, ratios = _against_currie()
    return np.asarray(np.interp(np.sqrt(events), np.sqrt(known), ratios) * currie_limit(events + 1))


@cache
def _against_currie() -> tuple[Floats, Floats]:
    events = np.append(np.linspace(0, 1.5, 13) ** 2, np.geomspace(3, 1e4, 12))
    return events, np.array([mean_upper_limit(each) for each in events]) / currie_limit(events + 1)


def _check(limit: str) -> None:
    if limit not in LIMITS:
        raise invalid("limit", f'must be one of {", ".join(LIMITS)}, but is "{str(limit)[:40]}".')


def check_countable(scenario: Scenario, limit: Limit) -> None:
    _check(limit)
    if not scenario.expected_events("background"):
        raise invalid("background.rate", "is needed for a sensitivity. Give its events per unit of exposure.")


def cross_section_of(scenario: Scenario) -> float | None:
    """The cross-section that all the signal's populations share, or None."""
    first, *others = (value_at(population, "prior.cross_section") for population in scenario.signal)
    return first if first and all(each == first for each in others) else None


def sensitivity(scenario: Scenario, limit: Limit = "feldman-cousins", *, progress: Progress = silent) -> Sensitivity:
    """The limit on the signal's rate or cross-section, from a count with the scenario's own region and cut.

    The rate is `limit_events` over the exposure and the share of the signal that passes. It is no likelihood fit.

    Parameters
    ----------
    scenario : Scenario
        Its background needs a rate.
    limit : {"feldman-cousins", "currie", "currie-known"}
        As in `limit_events`.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Sensitivity

    Examples
    --------
    >>> import psdcore
    >>> scenario = psdcore.load("paper-gaussian").with_changes({"background.rate": 1e6, "region.low": 300})
    >>> round(psdcore.sensitivity(scenario).limit_events, 2)
    2.44
    """
    check_countable(scenario, limit)
    counts = expected(scenario, progress=progress)
    assert counts.log_background_events is not None
    return _from_counts(scenario, limit, counts.log_background_events, counts.log_signal, counts.notes)


def _from_counts(
    scenario: Scenario, limit: Limit, log_background_events: float, log_signal: float, notes: tuple[str, ...]
) -> Sensitivity:
    events = limit_events(math.exp(log_background_events), limit)
    log_events, cross_section = scenario.log_events("signal", log_signal), cross_section_of(scenario)
    log_rate = math.log(events / scenario.exposure) - log_signal
    log_cross_section = (
        math.log(cross_section * events) - log_events if cross_section and log_events is not None else None
    )
    return Sensitivity(
        scenario, limit, log_background_events, log_signal, log_events, events, log_rate, log_cross_section, notes
    )


def best_sensitivity(
    scenario: Scenario,
    limit: Limit = "feldman-cousins",
    *,
    low: float | None = None,
    high: float | None = None,
    own: Sensitivity | None = None,
    progress: Progress = silent,
) -> Sensitivity:
    """The region and the cut curve with the lowest limit.

    The results are exact for those. Where the scenario's own choice lies in the range and is no worse, it is the
    answer.

    Parameters
    ----------
    scenario : Scenario
        Its background needs a rate.
    limit : {"feldman-cousins", "currie", "currie-known"}
        As in `limit_events`.
    low, high : float, optional
        The totals to search. By default, the region and all that the priors give; for a fitted scenario, its region.
    own : Sensitivity, optional
        The scenario's own result, to save finding it again.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Sensitivity

    Examples
    --------
    >>> import psdcore
    >>> scenario = psdcore.load("paper-gaussian").with_changes({"background.rate": 1e6, "region.low": 300})
    >>> psdcore.best_sensitivity(scenario).log_rate < psdcore.sensitivity(scenario).log_rate
    True
    """
    own = own or sensitivity(scenario, limit, progress=subprogress(progress, 0, 0.1))
    # A fitted scenario is known only within its region.
    ends = np.array([counted_range(scenario), counted_range(scenario) if scenario.run else total_range(scenario)])
    bottom, top = search_range(
        in_region(
            scenario, *(end if end in scenario.region.edges() else rounded(end) for end in (ends.min(), ends.max()))
        ),
        low,
        high,
    )
    within, log_all = in_region(scenario, bottom, top), math.log(scenario.expected_events("background"))

    # For any leaked background the best cut is `optimal_cut`'s, so only that number is left to choose.
    log_events = min(math.log(_FIRST_EVENTS), log_all - 1)
    for attempt in range(3):
        during, aim = subprogress(progress, 0.1 + 0.15 * attempt, 0.25 + 0.15 * attempt), log_events
        choices = survey(within, max(bottom, top / 1000), top, aim - log_all, during, trimmed=False)
        log_events = _best_log_events(choices, log_all, limit)
        if abs(log_events - aim) < 5:
            break
    plan = optimal_cut(within, math.exp(log_events), progress=subprogress(progress, 0.55, 1))
    best = _from_counts(plan.scenario, limit, plan.log_background_events, plan.log_signal, own.notes)
    first, last = scenario.region.edges()
    is_allowed = (low is None or first >= low) and (high is None or last <= high)
    return own if is_allowed and own.log_rate <= best.log_rate else best


def _best_log_events(choices: Choices, log_all: float, limit: Limit) -> float:
    """The log number of leaked events that minimises the limit over the signal's efficiency, by rough sums."""
    # The levels are log λ. At the best one, more background costs as much as the signal that comes with it gains.
    levels = np.linspace(min(log_all, 0.0) - 20, log_all + 8, _LEVELS)
    kept, leaked = np.transpose([choices[choices.worthwhile(level)].log_shares(level) for level in levels])
    log_events = np.maximum(leaked + log_all, math.log(_LEAST_EVENTS))
    return float(log_events[np.argmin(np.log(rough_limit_events(log_events, limit)) - kept)])
