"""Leakage and efficiency against the count rate, with the cut left where it lies without pile-up."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.inputs import checked_number, checked_numbers
from ..analysis.progress import Progress, silent, subprogress
from ..analysis.ranges import counted_range
from ..analysis.totals import checked_edges, cut_kinks, over_totals, population_breaks
from ..errors import invalid
from ..model.fields import rounded
from ..model.paths import ROLES
from ..model.pileup import NOTED_PER_GATE, Pileup
from ..numerics.arrays import LOG_ZERO, Floats, log, log_difference
from ..results import Result
from ..scenario.scenario import Scenario
from .fixed_cut import FixedCut

MAX_RATES = 1000
_MOST_PER_GATE = 1.0
_DEFAULT_PER_GATE = 1e-5, 0.5
# A piled-up event's chance to pass depends on the rate only weakly, through the second pulse's start time.
# So it is computed at these fractions of the highest rate, and interpolated.
_ANCHORS = np.array([0.07, 0.5, 0.93])
_SEARCHED = np.geomspace(1e-250, 1, 20_001)


@dataclass(frozen=True, eq=False)
class CountRates(Result):
    """The leakage and the efficiency against the count rate.

    Attributes
    ----------
    low, high : float
        The totals that count.
    resolving_time : float or None
        The digitizer's, in ns.
    rate : ndarray, shape (rates,)
        Background events per second.
    log_background, log_signal : ndarray, shape (rates,)
        Of each class's events that are kept and land in those totals, the share that pass.
    log_efficiency : ndarray, shape (rates,)
        The signal events that are kept, land there and pass, over those that would with no pile-up.
    rejected : ndarray, shape (rates,)
        The share of all events that the digitizer rejects.
    log_background_alone, log_signal_alone : float
        The leakage and the acceptance with no pile-up.
    trusted_rate : float
        Above this, third pulses matter, which are left out.
    target : float or None
        The leakage that was asked for.
    highest_rate : float or None
        At which the leakage still meets `target`: 0 if it never does, and infinite if it does at every rate tried.
    """

    low: float
    high: float
    resolving_time: float | None
    rate: Floats
    log_background: Floats
    log_signal: Floats
    log_efficiency: Floats
    rejected: Floats
    log_background_alone: float
    log_signal_alone: float
    trusted_rate: float
    target: float | None
    highest_rate: float | None


def against_count_rate(
    scenario: Scenario,
    rates: ArrayLike | None = None,
    *,
    leakage: float | None = None,
    low: float | None = None,
    high: float | None = None,
    progress: Progress = silent,
) -> CountRates:
    """Predict the leakage and the signal's efficiency at each count rate, with the cut where it lies without pile-up.

    At the rate R, an event is alone with the chance exp(−R T), for a total gate T. It is kept with a second event
    with the chance 1 − exp(−R t), where t is the scenario's resolving time, or T if that is shorter or there is none.

    Parameters
    ----------
    scenario : Scenario
        It needs gates and a background with pulses. Its own count rate is ignored.
    rates : array_like, shape (rates,), optional
        Background events per second, up to 1 / T. By default 1, 2, 5, 10 and so on, from R T = 1e-5 to 0.5.
    leakage : float, optional
        A target, for `CountRates.highest_rate`.
    low, high : float, optional
        The totals that count. By default the region's, or else what the priors give.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    CountRates

    Examples
    --------
    >>> import numpy as np
    >>> import psdcore
    >>> found = psdcore.against_count_rate(psdcore.load("alpha-beta"), [1e3, 1e5], low=200, high=400)
    >>> np.exp(found.log_background).round(3).tolist()
    [0.001, 0.05]
    """
    piled = scenario.with_changes({"pileup.rate": 0})
    assert piled.pileup is not None and piled.gates is not None
    gates, resolving_time = piled.gates, piled.pileup.resolving_time
    one_per_gate = 1e9 / gates.total
    asked = _default_rates(one_per_gate) if rates is None else checked_numbers("rates", rates)
    if asked.size > MAX_RATES or asked.min() < 0 or asked.max() > _MOST_PER_GATE * one_per_gate:
        raise invalid(
            "rates",
            f"must number at most {MAX_RATES:,}, and lie from 0 to {_MOST_PER_GATE * one_per_gate:.4g} per second, "
            "which is one event in each total gate.",
        )
    target = None if leakage is None else checked_number("leakage", leakage, least=1e-250, most=1)
    first, last = counted_range(scenario)
    first, last = (
        usual if end is None else checked_number(name, end)
        for name, end, usual in (("low", low, first), ("high", high, last))
    )
    if last <= first:
        raise invalid(
            "low" if high is None else "high",
            f"leaves no totals, since they would run from {first:g} down to {last:g}.",
        )
    edges = checked_edges(scenario, [first, last], "high")
    alone = scenario.with_changes({"pileup": None, "region": {"low": edges[0], "high": edges[1]}})

    top = max(float(asked.max()), _DEFAULT_PER_GATE[1] * one_per_gate)
    shares = _shares_counter(alone, edges)
    anchored = []
    for index, share in enumerate([0, *_ANCHORS]):
        varied = alone.with_changes({"pileup": {"rate": share * top, "resolving_time": resolving_time}})
        anchored.append(shares(varied, subprogress(progress, index / 4, (index + 1) / 4)))
    if (unpiled := anchored[0])[:, 1].min() == -np.inf:
        raise invalid("low", f"gives totals from {first:g} to {last:g}, which one class never has. Choose others.")

    def chances(rate: Floats) -> tuple[Floats, Floats]:
        """The log probabilities that an event is alone, and that it is piled up but not rejected."""
        unresolved = Pileup(rate=0, resolving_time=resolving_time).unresolved_ns(gates)
        return -rate / one_per_gate, log(-np.expm1(-rate * 1e-9 * unresolved))

    given_piled = np.array([
        np.maximum(log_difference(logs, unpiled + log_alone) - log_piled, unpiled - 30).clip(LOG_ZERO)
        for logs, log_alone, log_piled in zip(anchored[1:], *chances(_ANCHORS * top), strict=True)
    ])  # fmt: skip
    peak = given_piled.max(axis=0)
    series = np.polynomial.polynomial.polyfit(_ANCHORS, np.exp(given_piled - peak).reshape(_ANCHORS.size, -1), 2)

    def at(rate: Floats) -> Floats:
        """Each class's log shares that pass and that land in the region. Shape (2, 2, rates)."""
        log_alone, log_piled = chances(rate)
        scaled = np.polynomial.polynomial.polyval(rate / top, series).reshape(2, 2, -1)
        piled = log(scaled.clip(0)) + peak[..., None] + log_piled
        return np.asarray(np.logaddexp(unpiled[..., None] + log_alone, piled))

    logs, highest = at(asked), None
    if target is not None:
        highest = _last_within(_SEARCHED * top, -np.diff(at(_SEARCHED * top)[1], axis=0)[0] - math.log(target))
    signal, background = np.minimum(logs[:, 0] - logs[:, 1], 0.0)
    rejected = [Pileup(rate=rate, resolving_time=resolving_time).rejected_share(gates) for rate in asked]
    signal_alone, background_alone = np.minimum(unpiled[:, 0] - unpiled[:, 1], 0.0).tolist()
    return CountRates(
        float(edges[0]), float(edges[1]), resolving_time, asked, background, signal,
        logs[0, 0] - max(unpiled[0, 0], LOG_ZERO), np.array(rejected), background_alone, signal_alone,
        NOTED_PER_GATE * one_per_gate, target, highest,
    )  # fmt: skip


def _default_rates(one_per_gate: float) -> Floats:
    """The rates in the series 1, 2, 5, 10, … that lie within `_DEFAULT_PER_GATE`."""
    least, most = (share * one_per_gate for share in _DEFAULT_PER_GATE)
    rates = np.outer(10.0 ** np.arange(-6, 13), [1, 2, 5]).ravel()
    return np.array([rounded(rate) for rate in rates[(rates >= least) & (rates <= most)]])


def _shares_counter(alone: Scenario, edges: Floats) -> Callable[[Scenario, Progress], Floats]:
    """A function for each class's log shares that pass the cut of `alone` and that land in the region: (2, 2)."""
    cut = FixedCut(alone, *edges)
    breaks = np.append(population_breaks(alone, alone.members()), cut_kinks(alone, *edges))

    def shares(scenario: Scenario, progress: Progress) -> Floats:
        def densities(totals: Floats) -> Floats:
            (thresholds, side), context, rows = cut.at(totals), scenario.context(totals), []
            for law in map(context.law, ROLES):
                rows += [law.log_pass(thresholds[None], side)[0] + law.log_evidence, law.log_evidence]
            return np.array(rows)

        logs = over_totals(scenario, edges, densities, 4, breaks=breaks, tolerance=5e-4, progress=progress)
        return logs.reshape(2, 2)

    return shares


def _last_within(rates: Floats, log_excess: Floats) -> float:
    """The rate at which `log_excess` first passes 0."""
    if (log_excess <= 0).all():
        return math.inf
    if not (first := int((log_excess > 0).argmax())):
        return 0.0
    around = slice(first - 1, first + 1)
    return float(np.exp(np.interp(0, log_excess[around], np.log(rates[around]))))
