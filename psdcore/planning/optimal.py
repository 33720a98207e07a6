"""The cut curve that keeps the most signal within a background budget.

At each total the best threshold maximises S − λB, the passing densities of the two classes, spectra
included. It lies where the ratio of their joint densities of prompt and total is λ, one level for all totals.
"""

from dataclasses import dataclass

import numpy as np

from ..analysis.progress import Progress, silent, stage
from ..analysis.spectrum import log_passing
from ..errors import invalid
from ..model.scenario import Scenario
from ..numerics.arrays import Floats, Indices, log_sum
from .budget import Budget, log_goal, outcome, window

_TOTALS = 22
_THRESHOLDS = 20
_FINE = 2000
_ZOOMS = 4
# Totals at which the best cut keeps less of the signal than this are left out of the window.
_LEAST_KEPT = np.log(2e-3)
# The exact leakage is brought within this much of the budget, in the log.
_SLACK = 0.02


@dataclass(frozen=True, eq=False)
class _Choices:
    """Shapes (thresholds, totals), from the tightest threshold to the loosest."""

    totals: Floats
    fraction: Floats
    log_kept: Floats
    log_signal: Floats
    log_background: Floats

    def at_level(self, log_level: float) -> tuple[Indices, Indices]:
        """The best threshold's index at each total of the window, and those totals' indices."""
        peak = self.log_signal.max(axis=0)
        gain = np.exp(self.log_signal - peak) - np.exp(np.minimum(log_level + self.log_background - peak, 300))
        best, columns = gain.argmax(axis=0), np.arange(self.totals.size)
        worth = (self.log_kept[best, columns] > _LEAST_KEPT) & (gain[best, columns] > 0)
        if not worth.any():
            ratio = np.where(self.log_kept > _LEAST_KEPT, self.log_signal - self.log_background, -np.inf)
            best, worth = ratio.argmax(axis=0), columns == ratio.max(axis=0).argmax()
        first, last = np.flatnonzero(worth)[[0, -1]]
        first = min(first, columns.size - 2)
        columns = columns[first : max(last, first + 1) + 1]
        return best[columns], columns

    def level_for(self, log_share: float) -> float:
        """The lowest level at which about this share of the background passes."""
        low, high = -200.0, 800.0
        for _ in range(32):
            best, columns = self.at_level((low + high) / 2)
            logs, widths = self.log_background[best, columns], np.diff(self.totals[columns])
            leaked = log_sum(np.logaddexp(logs[1:], logs[:-1]) + np.log(widths / 2))
            low, high = ((low + high) / 2, high) if leaked > log_share else (low, (low + high) / 2)
        return high


def optimal_cut(
    scenario: Scenario,
    events: float,
    *,
    low: float | None = None,
    high: float | None = None,
    progress: Progress = silent,
) -> Budget:
    """The best cut as a table of fractions, with its window. Its results are exact for that table."""
    goal = log_goal(scenario, events)
    bottom, top = window(scenario, low, high)
    choices = _zoomed_choices(scenario, max(bottom, top / 1000), top, goal, stage(progress, 0, 0.45))

    # The coarse sum over totals picks the level, and the exact integral corrects what it aims at.
    aim, tried = goal - _SLACK / 2, []
    for attempt in range(7):
        best, columns = choices.at_level(choices.level_for(aim))
        totals = choices.totals[columns]
        table = {"kind": "table", "x": totals, "y": np.round(choices.fraction[best, columns], 6)}
        designed = scenario.with_changes({"cut": {"kind": "fraction", "fraction": table}})
        within = stage(progress, 0.85 - 0.4 / (attempt + 1), 0.85 - 0.4 / (attempt + 2))
        leaked = log_passing(designed, "background", totals[[0, -1]], within)[0]
        tried.append((leaked, designed, totals))
        if goal - _SLACK <= leaked <= goal or (attempt and leaked == tried[-2][0] <= goal):
            break
        aim += np.clip(goal - _SLACK / 2 - leaked, -30, 30) - _SLACK * attempt * (leaked > goal)
    leaked, designed, totals = max(tried, key=lambda each: (each[0] <= goal, -abs(each[0] - goal)))
    return outcome(designed, events, totals[0], totals[-1], leaked, stage(progress, 0.85, 1))


def _zoomed_choices(scenario: Scenario, low: float, high: float, goal: float, progress: Progress) -> _Choices:
    """Over a floor of outliers the budget may buy only a narrow window, which a grid across the range would miss."""
    for zoom in range(_ZOOMS):
        choices = _choices(scenario, low, high, goal, stage(progress, 1 - 0.3**zoom, 1 - 0.3 ** (zoom + 1)))
        _, columns = choices.at_level(choices.level_for(goal) - _SLACK)
        low, high = choices.totals[np.clip(columns[[0, -1]] + [-1, 1], 0, choices.totals.size - 1)]
        if columns.size > _TOTALS // 4 or (scenario.noise.whole and (np.diff(choices.totals) == 1).all()):
            break
    return choices


def _choices(scenario: Scenario, low: float, high: float, goal: float, progress: Progress) -> _Choices:
    from scipy.interpolate import CubicSpline  # Slow to import, and needed only here.

    whole = scenario.noise.whole
    totals = np.linspace(np.sqrt(low), np.sqrt(high), _TOTALS * (3 if whole else 1)) ** 2
    totals = np.unique(np.maximum(np.floor(totals), 1) if whole else np.append(np.round(totals[:-1], 6), high))
    if totals.size < 2:
        raise invalid("high", "leaves fewer than two totals in the window. Raise it.")
    columns = []
    for index, total in enumerate(totals):
        progress(index / totals.size)
        setting = scenario.setting(np.array([total]))
        sign, classes = setting.sign[0], (setting.signal, setting.background)
        means, sds = np.transpose([events.moments() for events in classes])[0]
        tight = (sign * means + sds * [4, np.sqrt(2 * max(-goal, 0))]).max()
        loose = sign * means[0] - 5 * sds[0]
        # Tightness is the threshold times the sign. A cut's fraction lies between −1 and 2.
        limits = np.sort(sign * total * (np.array([0.0, 1.0]) if whole else np.array([-1.0, 2.0])))
        loose, tight = np.clip([loose, tight], limits[0] - 0.5 * whole, limits[1] - 0.5 * whole)
        coarse = np.linspace(loose, tight, _THRESHOLDS)
        coarse = np.unique(np.floor(coarse) + 0.5 if whole else coarse)
        coarse = coarse if coarse.size > 1 else coarse[0] + np.array([-1.0, 0])
        fine = np.linspace(coarse[-1], coarse[0], _FINE)
        kept, leaked = (
            np.minimum(CubicSpline(coarse, np.maximum(logs, -1e4))(fine), 0)
            for logs in (events.log_pass(sign * coarse[:, None], setting.sign)[:, 0] for events in classes)
        )
        fraction = np.clip(sign * fine / total, -1, 2)
        columns.append([fraction, kept, kept + classes[0].log_evidence, leaked + classes[1].log_evidence])
    return _Choices(totals, *np.transpose(columns, (1, 2, 0)))
