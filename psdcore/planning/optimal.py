"""The cut curve that keeps the most signal within a background budget.

At each total the best threshold maximises S − λB, the passing densities of the two classes, spectra
included. It lies where the ratio of their joint densities of prompt and total is λ, one level for all totals.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..analysis.inputs import checked_count
from ..analysis.progress import Progress, silent, subprogress
from ..analysis.ranges import around_peaks
from ..analysis.spectrum import log_passing
from ..laws.base import Component, PassingSide
from ..model.fields import rounded
from ..numerics.arrays import LOG_ZERO, Floats, Indices, log_sum
from ..numerics.roots import falling_roots
from ..scenario.context import CutContext
from ..scenario.scenario import Scenario
from .budget import BUDGET_MARGIN, Budget, budget, budget_result, in_region, log_goal, search_range

MAX_CUT_POINTS = 2000
_SURVEY_TOTALS = 22
_COMPUTED_THRESHOLDS = 20
_INTERPOLATED_THRESHOLDS = 2000
_ZOOMS = 4
# Totals at which the best cut keeps less of the signal than this are left out of the region.
_LEAST_KEPT = np.log(2e-3)
# The exact leakage is brought within this much of the budget, in the log.
_SLACK = 0.02
_LEVELS = np.array([-200.0]), np.array([800.0])


@dataclass(frozen=True, eq=False)
class Choices:
    """Candidate thresholds at each total, and what passes them. Shapes are (thresholds, totals), tightest first.

    `log_kept` is the signal acceptance, and `log_signal` and `log_background` are the passing densities of totals.
    The methods' `log_level` is log λ.
    """

    totals: Floats
    fraction: Floats
    log_kept: Floats
    log_signal: Floats
    log_background: Floats

    def __getitem__(self, columns: slice) -> Choices:
        return Choices(*(values[..., columns] for values in vars(self).values()))

    def best_at(self, log_level: float) -> Indices:
        """The best threshold's index at each total."""
        peak = np.maximum(self.log_signal.max(axis=0), -1e12)
        gain = np.exp(self.log_signal - peak) - np.exp(np.minimum(log_level + self.log_background - peak, 300))
        return np.asarray(gain.argmax(axis=0))

    def worthwhile(self, log_level: float) -> slice:
        """The totals, at least two, from the first to the last at which the best threshold keeps some signal."""
        chosen = self.best_at(log_level), np.arange(self.totals.size)
        worth = (self.log_kept[chosen] > _LEAST_KEPT) & (
            self.log_signal[chosen] > log_level + self.log_background[chosen]
        )
        if not worth.any():
            ratio = np.where(
                self.log_kept > _LEAST_KEPT, self.log_signal - np.maximum(self.log_background, LOG_ZERO), -np.inf
            )
            worth = chosen[1] == ratio.max(axis=0).argmax()
        first, last = np.flatnonzero(worth)[[0, -1]]
        first = min(first, self.totals.size - 2)
        return slice(first, max(last, first + 1) + 1)

    def log_shares(self, log_level: float) -> Floats:
        """The shares of the signal and of the background that pass, roughly."""
        chosen = self.best_at(log_level), np.arange(self.totals.size)
        logs = np.column_stack([self.log_signal[chosen], self.log_background[chosen]])
        return log_sum(np.logaddexp(logs[1:], logs[:-1]) + np.log(np.diff(self.totals) / 2)[:, None])

    def level_for(self, log_share: float, *, trimmed: bool = False) -> float:
        """The lowest log λ that passes about this share of the background; if `trimmed`, at `worthwhile` totals."""

        def excess(_: Indices, level: Floats) -> Floats:
            some = self[self.worthwhile(level[0])] if trimmed else self
            return some.log_shares(level[0])[1:] - log_share

        start = np.array([-log_share])
        return float(falling_roots(excess, start, np.ones(1), bracket=_LEVELS, close=1e-3, resolution=1e-3)[0])


def optimal_cut(
    scenario: Scenario,
    events: float,
    *,
    low: float | None = None,
    high: float | None = None,
    points: int | None = None,
    plain: Budget | None = None,
    progress: Progress = silent,
) -> Budget:
    """The cut curve and region that keep the most signal within a background budget.

    At each total the threshold maximises S − λB, the passing densities of both classes, with one λ for all totals.
    Where no curve that was found keeps more than the scenario's own cut, the answer is `budget`'s.

    Parameters
    ----------
    scenario : Scenario
        Its background must have a rate. A far edge stays as it is.
    events : float
        The expected background events to allow, over the exposure.
    low, high : float, optional
        The totals to search between, as for `budget`.
    points : int, optional
        The rows of the cut's table of fractions, from 2 to 2,000. By default those of the search.
    plain : Budget, optional
        `budget`'s answer for the same arguments, to save finding it again.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Budget
        Its scenario holds the table and the region, and its results are exact for those.

    Examples
    --------
    >>> import psdcore
    >>> scenario = psdcore.load("paper-gaussian").with_changes({"background.rate": 1e6})
    >>> best, plain = psdcore.optimal_cut(scenario, 1), psdcore.budget(scenario, 1)
    >>> best.reached and best.log_signal > plain.log_signal
    True
    """
    goal = log_goal(scenario, events) - BUDGET_MARGIN
    bottom, top = search_range(scenario, low, high)
    points = None if points is None else checked_count("points", points, 2, MAX_CUT_POINTS)
    plans = [plain or budget(scenario, events, low=bottom, high=top, progress=subprogress(progress, 0, 0.2))]
    scenario = in_region(scenario, bottom, top)
    bottom = max(bottom, top / 1000)
    if not scenario.noise.is_discrete or np.ceil(top) - np.ceil(bottom) > 1:
        choices = survey(scenario, bottom, top, goal, subprogress(progress, 0.2, 0.4 if points else 0.55))
        if points:
            places = np.linspace(0, choices.totals.size - 1, points)
            totals = _readable(scenario, np.interp(places, np.arange(choices.totals.size), choices.totals))
            choices = _choices(scenario, totals, goal, subprogress(progress, 0.4, 0.55))
        plans += _plans(scenario, choices, events, goal, subprogress(progress, 0.55, 1))
    return max(reversed(plans), key=_merit)


def _merit(plan: Budget) -> tuple[bool, bool, float]:
    """A sort key: the most signal within the budget; failing that, the least background with any signal at all."""
    return plan.reached, plan.log_signal > -np.inf, plan.log_signal if plan.reached else -plan.log_background_events


def _plans(scenario: Scenario, choices: Choices, events: float, goal: float, progress: Progress) -> list[Budget]:
    """Candidate cuts near the budget. A rough sum over totals gives a first λ, and exact integrals correct it."""
    totals, tried = choices.totals, dict[bytes, tuple[float, Scenario]]()
    end = min(totals[-1] + scenario.noise.is_discrete, scenario.region.edges()[1])
    scenario = in_region(scenario, totals[0], end)

    def excess(_: Indices, aim: Floats) -> Floats:
        best = choices.best_at(choices.level_for(-aim[0]))
        if best.tobytes() not in tried:
            table = {"kind": "table", "x": totals, "y": np.round(choices.fraction[best, np.arange(totals.size)], 6)}
            designed = scenario.with_changes({"cut.kind": "fraction", "cut.fraction": table})
            within = subprogress(progress, 0.7 - 0.7 / (len(tried) + 1), 0.7 - 0.7 / (len(tried) + 2))
            tried[best.tobytes()] = log_passing(designed, "background", np.array([totals[0], end]), within)[0], designed
        return np.array([tried[best.tobytes()][0] - goal + _SLACK / 2])

    start = np.array([_SLACK / 2 - goal])
    falling_roots(excess, start, np.ones(1), bracket=(start - 30, start + 30), close=_SLACK / 2, resolution=0.1)
    plans = []
    if met := [each for each in tried.values() if each[0] <= goal]:
        leaked, designed = max(met, key=lambda each: each[0])
        plans.append(budget_result(designed, events, leaked, subprogress(progress, 0.7, 0.85)))
        if leaked > goal - 3 * _SLACK:
            return plans
    # Where the leakage jumps past the budget, a curve that overspends it may do better in a narrower region.
    if overspent := [each for each in tried.values() if each[0] > goal]:
        plans.append(
            budget(min(overspent, key=lambda each: each[0])[1], events, progress=subprogress(progress, 0.85, 1))
        )
    return plans


def survey(
    scenario: Scenario, low: float, high: float, goal: float, progress: Progress, *, trimmed: bool = True
) -> Choices:
    """The `Choices` from `low` to `high`; if `trimmed`, only at the totals that are worth keeping.

    Over a floor of outliers there may be few of those, so it zooms in on them.
    """
    whole, peaks = scenario.noise.is_discrete, around_peaks(scenario, scenario.members())
    for zoom in range(_ZOOMS):
        totals = np.linspace(np.sqrt(low), np.sqrt(high), _SURVEY_TOTALS * (3 if whole else 1)) ** 2
        totals = _readable(scenario, np.union1d([low, *totals[1:-1], high], peaks[(peaks > low) & (peaks < high)]))
        choices = _choices(scenario, totals, goal, subprogress(progress, 1 - 0.3**zoom, 1 - 0.3 ** (zoom + 1)))
        if not trimmed:
            return choices
        kept = choices.worthwhile(choices.level_for(goal, trimmed=True) - _SLACK)
        low, high = totals[max(kept.start - 1, 0)], totals[min(kept.stop, totals.size - 1)]
        if kept.stop - kept.start > _SURVEY_TOTALS // 4 or (whole and (np.diff(totals) == 1).all()):
            break
    return choices[kept]


def _readable(scenario: Scenario, totals: Floats) -> Floats:
    """The totals, rounded to keep links short, and clipped to the region."""
    low, high = scenario.region.edges()
    if scenario.noise.is_discrete:
        return np.unique(np.clip(np.round(totals), max(np.ceil(low), 1), np.ceil(high) - 1))
    digits = 2 + int(np.ceil(np.log10(totals[-1] * totals.size / np.ptp(totals))))
    inner = np.clip([rounded(total, digits) for total in totals], low, high)
    return np.unique(np.where((totals == low) | (totals == high), totals, inner))


def _choices(scenario: Scenario, totals: Floats, goal: float, progress: Progress) -> Choices:
    columns = []
    for index, total in enumerate(totals):
        progress(index / totals.size)
        context = scenario.context(np.array([total]))
        coarse = _signed_thresholds(context, goal)
        fine = np.linspace(coarse[-1], coarse[0], _INTERPOLATED_THRESHOLDS)
        laws = context.signal, context.background
        kept, leaked = (law.mixed(partial(_log_pass_through, coarse, fine, context.side))[:, 0] for law in laws)
        fraction = np.clip(context.side.sign * fine / total, -1, 2)
        columns.append([fraction, kept, kept + laws[0].log_evidence, leaked + laws[1].log_evidence])
    return Choices(totals, *np.transpose(columns, (1, 2, 0)))


def _signed_thresholds(context: CutContext, goal: float) -> Floats:
    """Thresholds times the passing side's sign, from keeping all the signal to keeping nothing of either class."""
    sign, total, whole, reaches = context.side.sign[0], context.totals[0], context.noise.is_discrete, []
    for law, distance in ((context.signal, 4), (context.background, np.sqrt(2 * max(-goal, 0)))):
        present = [
            each for each, share in zip(law.parts, law.log_shares[:, 0], strict=True) if share > min(goal, 0) - 20
        ]
        means, sds = np.transpose([each.band_moments() for each in present])[0]
        reaches.append([(sign * means - 5 * sds).min(), (sign * means + distance * sds).max()])
    loose, tight = reaches[0][0], max(reaches[0][1], reaches[1][1])
    if context.side.far_edge is not None:
        tight = min(tight, sign * context.side.far_edge[0] + whole)
    # A cut's fraction lies between −1 and 2.
    limits = np.sort(sign * total * (np.array([0.0, 1.0]) if whole else np.array([-1.0, 2.0])))
    loose, tight = np.clip([min(loose, tight), tight], limits[0] - 0.5 * whole, limits[1] + 0.5 * whole)
    coarse = np.linspace(loose, tight, _COMPUTED_THRESHOLDS)
    coarse = np.unique(np.floor(coarse) + 0.5 if whole else coarse)
    return coarse if coarse.size > 1 else np.asarray(coarse[0] + np.array([-1.0, 0]))


def _log_pass_through(coarse: Floats, fine: Floats, side: PassingSide, component: Component) -> Floats:
    """The log acceptance at the `fine` thresholds, interpolated from the `coarse` ones. Shape (fine, 1)."""
    from scipy.interpolate import PchipInterpolator, make_interp_spline  # Slow to import, and needed only here.

    logs = component.log_pass(side.sign * coarse[:, None], side)[:, 0]
    last = int(np.count_nonzero(logs > -np.inf)) - 1
    result = np.full(fine.size, -np.inf)
    if last >= 1:
        near = fine <= coarse[last]
        # A spline would ring where the chance falls to nothing, at a far edge or at the last count.
        smooth = last == coarse.size - 1 and last >= 3 and side.far_edge is None
        curve = (make_interp_spline if smooth else PchipInterpolator)(coarse[: last + 1], logs[: last + 1])
        result[near] = np.minimum(curve(fine[near]), 0.0)
    if 0 <= last < coarse.size - 1:
        closing = (fine >= coarse[last]) & (fine < coarse[last + 1])
        result[closing] = logs[last] + np.log((coarse[last + 1] - fine[closing]) / (coarse[last + 1] - coarse[last]))
    return result[:, None]
