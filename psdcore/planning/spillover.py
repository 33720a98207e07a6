"""Both classes' spillovers in the region, against a cut at one fraction for all totals."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.expected import integration_range
from ..analysis.inputs import checked_numbers
from ..analysis.progress import Progress, silent, subprogress
from ..analysis.ranges import counted_range, default_totals
from ..analysis.totals import checked_edges, over_totals
from ..errors import invalid
from ..numerics.arrays import LOG_ZERO, Floats, log_difference
from ..results import Result
from ..scenario.scenario import Scenario
from .sensitivity import Limit, limit_events, rough_limit_events

MAX_FRACTIONS = 400
_FRACTIONS, _FINE_FRACTIONS = 33, 9
_MARGIN_SD, _REACH_SD = 2.0, 10.0
_LEAST_COMPLEMENT = math.log(0.02)


@dataclass(frozen=True, eq=False)
class SpilloverPoint(Result):
    """Both spillovers at one cut.

    Attributes
    ----------
    scenario : Scenario
        With that cut.
    fraction, log_signal_spillover, log_background_spillover, log_rate_limit : float
        As in `Spillover`.
    """

    scenario: Scenario
    fraction: float
    log_signal_spillover: float
    log_background_spillover: float
    log_rate_limit: float | None


@dataclass(frozen=True, eq=False)
class Spillover(Result):
    """Both spillovers against a cut at one prompt fraction for all totals.

    Attributes
    ----------
    fraction : ndarray, shape (cuts,)
        The cut, as a prompt fraction.
    log_signal_spillover : ndarray, shape (cuts,)
        The share of the signal in the region that fails.
    log_background_spillover : ndarray, shape (cuts,)
        The share of the background in the region that passes.
    log_rate_limit : ndarray, shape (cuts,), or None
        The limit on the signal's rate, if the background has a rate.
    crossover : SpilloverPoint or None
        Where the two are equal, if that is among the fractions.
    best : SpilloverPoint or None
        The cut with the lowest limit. None if the background has no rate.
    """

    fraction: Floats
    log_signal_spillover: Floats
    log_background_spillover: Floats
    log_rate_limit: Floats | None
    crossover: SpilloverPoint | None
    best: SpilloverPoint | None


def spillover(
    scenario: Scenario, fractions: ArrayLike | None = None, limit: Limit = "currie", *, progress: Progress = silent
) -> Spillover:
    """Both classes' spillovers in the region, against a cut at one prompt fraction for all totals.

    The background's is ∫ f A dx_t / ∫ f dx_t over the region, with f its density of totals and A its acceptance. The
    signal's is the same with 1 − A. Both are right to 1e-4.

    Parameters
    ----------
    scenario : Scenario
        Its cut is replaced, but a far edge stays as it is.
    fractions : array_like, shape (K,), optional
        Up to 400 prompt fractions from −1 to 2, which are sorted. By default 33 span both bands.
    limit : {"currie", "currie-known", "feldman-cousins"}, optional
        The limit on the signal's rate that the best cut lowers.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Spillover
        Natural logs of shape (K,), with the crossover and the best cut.

    Examples
    --------
    >>> import math, psdcore
    >>> crossover = psdcore.spillover(psdcore.load("alpha-beta")).crossover
    >>> print(f"{math.exp(crossover.log_signal_spillover):.0%} of each at {crossover.fraction:.2f}")
    5% of each at 0.83
    """
    limit_events(0.0, limit)
    middle = np.array([np.ceil(np.mean(counted_range(scenario)))])
    scenario = scenario.with_changes({"signal_side": "above" if scenario.passing_side(middle).sign[0] > 0 else "below"})
    fraction = _default_fractions(scenario) if fractions is None else np.unique(checked_numbers("fractions", fractions))
    if fraction.size > MAX_FRACTIONS or fraction.min() < -1 or fraction.max() > 2:
        raise invalid("fractions", f"must lie between −1 and 2, and number at most {MAX_FRACTIONS}.")
    logs = _spillovers(scenario, fraction, subprogress(progress, 0, 0.6))

    def imbalance(found: Floats) -> Floats:
        return np.asarray(np.abs(np.subtract(*np.maximum(found[:2], LOG_ZERO))))

    def rough_limit(found: Floats) -> Floats:
        return np.asarray(np.log(rough_limit_events(found[3], limit)) - found[2])

    def exact_limit(found: Floats) -> Floats | None:
        if not scenario.expected_events("background"):
            return None
        return np.asarray(np.log([limit_events(each, limit) for each in np.exp(found[3])]) - found[2])

    def least(cost: Callable[[Floats], Floats], during: Progress) -> SpilloverPoint:
        index = int(cost(logs).argmin())
        place = _refined(scenario, fraction[[max(index - 1, 0), min(index + 1, fraction.size - 1)]], cost, during)
        found = _spillovers(scenario, np.array([place]), silent)
        cut, rate = scenario.with_changes({"cut.kind": "fraction", "cut.fraction": place}), exact_limit(found)
        return SpilloverPoint(cut, place, float(found[0, 0]), float(found[1, 0]), None if rate is None else rate[0])

    crosses, rates = np.ptp(np.sign(np.subtract(*np.maximum(logs[:2], LOG_ZERO)))) > 0, exact_limit(logs)
    crossover = least(imbalance, subprogress(progress, 0.6, 0.8)) if crosses else None
    best = None if rates is None else least(rough_limit, subprogress(progress, 0.8, 1))
    return Spillover(fraction, logs[0], logs[1], rates, crossover, best)


def _spillovers(scenario: Scenario, fraction: Floats, progress: Progress) -> Floats:
    """Four rows of logs: both spillovers, the signal that passes for a rate of 1, and the background's events."""

    plain = scenario.with_changes({"cut.kind": "fraction", "cut.fraction": float(fraction[fraction.size // 2])})

    def integrated(role: str, during: Progress) -> Floats:
        """The log shares that pass each cut, then the signal's that fail each, or the background's before the cut."""

        def densities(totals: Floats) -> Floats:
            context, thresholds = plain.context(totals), fraction[:, None] * totals
            law = context.law(role)
            if role == "background":
                return np.asarray(np.vstack([law.log_pass(thresholds, context.side), 0 * totals]) + law.log_evidence)
            lost = law.log_fail(thresholds, context.side)
            kept = log_difference(np.zeros_like(lost), lost)
            # What is left of 1 keeps enough digits unless it is small.
            is_small = kept < _LEAST_COMPLEMENT
            cuts, rows = np.flatnonzero(is_small.any(axis=1)), np.flatnonzero(is_small.any(axis=0))
            if cuts.size:
                block = np.ix_(cuts, rows)
                kept[block] = law.select(rows).log_pass(thresholds[block], context.side[rows])
            return np.asarray(np.vstack([kept, lost]) + law.log_evidence)

        low, high = integration_range(scenario, _REACH_SD, role)
        if low >= high:
            raise invalid("region", f"holds none of the totals that the {role} can give. Move it.")
        edges, count = (
            checked_edges(scenario, [low, high], "region"),
            fraction.size + (fraction.size if role == "signal" else 1),
        )
        return over_totals(plain, edges, densities, count, tolerance=1e-4, progress=during)[:, 0]

    kept, lost = integrated("signal", subprogress(progress, 0, 0.5)).reshape(2, -1)
    leaked, whole = np.split(integrated("background", subprogress(progress, 0.5, 1)), [-1])
    events = leaked + math.log(scenario.expected_events("background") or 1.0)
    shares = np.minimum([lost - np.logaddexp(kept, lost), leaked - whole], 0.0)
    return np.array([*shares, kept + math.log(scenario.exposure), events])


def _refined(scenario: Scenario, ends: Floats, cost: Callable[[Floats], Floats], progress: Progress) -> float:
    """The fraction between `ends` with the least cost, rounded to three digits finer than their difference."""
    from scipy.interpolate import PchipInterpolator  # Slow to import, and needed only here.

    if ends[0] == ends[1]:
        return float(ends[0])
    tried = np.linspace(ends[0], ends[1], _FINE_FRACTIONS)
    logs = PchipInterpolator(tried, np.maximum(_spillovers(scenario, tried, progress), -1e6), axis=1)
    dense = np.round(np.linspace(ends[0], ends[1], 2001), 3 - math.floor(math.log10(ends[1] - ends[0])))
    return float(dense[cost(logs(dense)).argmin()])


def _default_fractions(scenario: Scenario) -> Floats:
    """Fractions that span both bands to 2 sd beyond their means, each band taken at its median total."""
    first, last = counted_range(scenario)
    totals = default_totals(scenario, max(first, last / 1000), last, 9)
    context, ends = scenario.context(totals), []
    for law in (context.signal, context.background):
        mean, sd = law.parts[0].band_moments()
        shares = (
            np.exp(law.parts[0].log_evidence - law.parts[0].log_evidence.max())
            * np.diff(totals, prepend=0.9 * totals[0])
        ).cumsum()
        median = shares.searchsorted(shares[-1] / 2)
        ends += [(mean[median] + side * _MARGIN_SD * sd[median]) / totals[median] for side in (-1, 1)]
    low, high = np.clip([min(ends), max(ends)], -1, 2)
    return np.unique(np.round(np.linspace(low, high, _FRACTIONS), 3 - math.floor(math.log10(high - low))))
