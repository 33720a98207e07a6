"""The events that each population leaves in the region, before and after the cut."""

import math
from dataclasses import dataclass

import numpy as np

from ..model.paths import ROLES
from ..numerics.arrays import Floats, log, log_sum
from ..results import Result
from ..scenario.scenario import Scenario
from .notes import notes_on_rates
from .progress import Progress, silent, subprogress
from .spectrum import log_densities
from .totals import checked_edges, over_totals

# An open edge of the region starts this many sd past the priors, and moves out until the rest is negligible.
_FIRST_REACH_SD = 8.0
_WIDENINGS = 5
_NEGLIGIBLE = math.log(1e-8)


@dataclass(frozen=True)
class PopulationCount(Result):
    """One population's events in the region.

    Attributes
    ----------
    role : str
        "signal" or "background".
    index : int
        Its place within that class, from 0.
    name : str
        Its label, made unique.
    log_passing : float
        The share of all its events that land in the region and pass.
    log_uncut : float
        The share that land in the region.
    log_events, log_events_uncut : float or None
        The same two as expected numbers. None if it has no rate.
    """

    role: str
    index: int
    name: str
    log_passing: float
    log_uncut: float
    log_events: float | None
    log_events_uncut: float | None


@dataclass(frozen=True)
class Expected(Result):
    """The events that land in the region and pass the cut.

    Attributes
    ----------
    low, high : float
        The totals that were counted. They are infinite where the region is open.
    log_signal_events, log_background_events : float or None
        The expected number. None if the class has no rate.
    log_signal, log_background : float
        The same as a share of all the class's events.
    populations : tuple of PopulationCount
        The signal's, then the background's.
    notes : tuple of str
        Caveats on this result, in words.
    """

    low: float
    high: float
    log_signal_events: float | None
    log_background_events: float | None
    log_signal: float
    log_background: float
    populations: tuple[PopulationCount, ...]
    notes: tuple[str, ...]


def expected(scenario: Scenario, *, progress: Progress = silent) -> Expected:
    """The expected events in the scenario's region and exposure, before and after the cut.

    A population gives rate · exposure · ∫ f(x) A(x) dx over the region, where f is its density of totals and A its
    acceptance (Eq. 23). With no region, every total counts.

    Parameters
    ----------
    scenario : Scenario
        The detector, its events and the cut.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Expected

    Examples
    --------
    >>> import psdcore
    >>> from math import exp
    >>> scenario = psdcore.load("paper-gaussian").with_changes({"background.rate": 1e6, "region.low": 200})
    >>> round(exp(psdcore.expected(scenario).log_background_events), 3)
    0.038
    """
    members, most, (low, high) = scenario.members(), scenario.noise.max_total, scenario.region.edges()
    notes = notes_on_rates(scenario)
    if high > most and (bright := [each.name for each in members if each.mean_range()[1] > most]):
        high = most
        notes.append(
            f"Totals above {most:,.0f}, the noise model's limit, are not counted, though {' and '.join(bright)} "
            "reach past it."
        )
    passing, span = _log_passing(scenario, subprogress(progress, 0, 0.8))
    uncut = np.maximum(_log_uncut(scenario, high, span, subprogress(progress, 0.8, 1)), passing)

    counts = []
    for member, *logs in zip(members, passing.tolist(), uncut.tolist(), strict=True):
        events = member.population.effective_rate * scenario.exposure
        numbers = [each + math.log(events) if events else None for each in logs]
        counts.append(PopulationCount(member.role, member.index, member.name, logs[0], logs[1], *numbers))
    parts = np.split(passing + [member.log_share for member in members], [len(scenario.signal)])
    shares = [min(float(log_sum(each)), 0.0) for each in parts]
    signal_events, background_events = map(scenario.log_events, ROLES, shares, strict=True)
    return Expected(low, high, signal_events, background_events, shares[0], shares[1], tuple(counts), tuple(notes))


def integration_range(
    scenario: Scenario, distance_sd: float = _FIRST_REACH_SD, role: str | None = None
) -> tuple[float, float]:
    """The totals to integrate over: the region, cut off `distance_sd` beyond the priors (or those of one class).

    If the region lies outside the priors, the distance is measured from its nearer edge.
    """
    noise, (low, high), lows, highs = scenario.effective_noise, scenario.region.edges(), [], []
    for member in scenario.members(role):
        means = np.clip(np.linspace(*member.mean_range(), 9), max(low, 0.0), max(high, 0.0))
        offsets = distance_sd * noise.total_sd(means, member.response.yield_spread)
        lows.append((np.minimum(means, high) - offsets).min())
        # Counts have a longer tail upwards.
        highs.append((means + offsets + offsets**2 / (4 * np.maximum(means, offsets / distance_sd))).max())
    least = 0.0 if noise.is_discrete else -noise.max_total
    first, last = np.clip([max(min(lows), low), min(max(highs), high)], least, noise.max_total)
    return float(first), float(last)


def _log_passing(scenario: Scenario, progress: Progress) -> tuple[Floats, tuple[float, float]]:
    """The log share of each population that lands in the region and passes, and the range of totals integrated."""
    members, noise = scenario.members(), scenario.effective_noise
    log_shares = np.array([member.log_share for member in members])[:, None]
    limits = integration_range(scenario, 1e6)

    def between(low: float, high: float, within: Progress = silent) -> Floats:
        if low >= high:
            return np.full(len(members), -np.inf)
        edges = checked_edges(scenario, [low, high], "region")
        passing = over_totals(
            scenario, edges, lambda at: log_densities(scenario, ROLES, at)[0], len(members), progress=within
        )
        return np.asarray((passing - log_shares)[:, 0])

    low, high = integration_range(scenario)
    logs = between(low, high, progress)
    # Widen the range, since the cut may pass only events whose totals lie far out in a tail.
    for widening in range(1, _WIDENINGS + 1):
        if (logs == -np.inf).all() and widening > 2:
            break
        matters = [
            end != limit and _matters_beyond(scenario, float(np.floor(end)) if noise.is_discrete else end, logs)
            for end, limit in zip((low, high), limits, strict=True)
        ]
        if not any(matters):
            break
        wider = integration_range(scenario, _FIRST_REACH_SD * 2**widening)
        if matters[0]:
            logs, low = np.logaddexp(logs, between(wider[0], low)), wider[0]
        if matters[1]:
            logs, high = np.logaddexp(logs, between(high, wider[1])), wider[1]
    return np.minimum(logs, 0.0), (low, high)


def _matters_beyond(scenario: Scenario, end: float, logs: Floats) -> bool:
    """Whether any population's passing events beyond the total `end` could add noticeably to `logs`."""
    members, total = scenario.members(), np.array([end])
    sd = np.array([scenario.effective_noise.total_sd(total, each.response.yield_spread)[0] for each in members])
    passing = log_densities(scenario, ROLES, total)[0, :, 0] - [member.log_share for member in members]
    return bool((passing + np.log(sd) > logs + _NEGLIGIBLE).any() or (logs == -np.inf).all())


def _log_uncut(scenario: Scenario, high: float, span: tuple[float, float], progress: Progress) -> Floats:
    members, noise = scenario.members(), scenario.effective_noise
    everywhere, log_kept = scenario.with_changes({"region": None}), math.log1p(-scenario.rejected_share())

    def between(first: float, last: float) -> Floats:
        def densities(totals: Floats) -> Floats:
            return np.array([member.law(noise, totals).log_evidence for member in members])

        edges = np.array([first, max(first, last)])
        return np.minimum(over_totals(everywhere, edges, densities, len(members), progress=progress)[:, 0], 0.0)

    if scenario.region.low is None and high == np.inf:
        return np.full(len(members), log_kept)
    # High totals are slow to compute, so take the share above the lower edge as the complement of that below it.
    if noise.costly and high == np.inf:
        above = -np.expm1(between(integration_range(everywhere)[0], span[0]) - log_kept)
        if (above > 0.02).all():
            return log(above) + log_kept
    return between(*span)
