"""The range of totals to fit, where the user gives none."""

from collections.abc import Sequence

import numpy as np

from ...analysis.inputs import checked_number
from ...errors import FitError
from ...model.fields import rounded
from ...numerics.arrays import Floats
from ..events import Events
from .cells import SIGNAL
from .diagnosis import row_merits
from .histogram import Histogram, fraction_quantiles, row_groups, thinned, total_edges
from .likelihood import Model

_LEAST_ROWS = 4
_LEAST_TOP, _MOST_TOP = 1e-6, 1e8
_LEAST_MERIT = 0.5
# A row is sparse below this share of the median density of totals.
_SPARSE = 0.03
# Under a trigger, the lowest fractions fall at least as this power of the total.
_TRIGGER_SLOPE = -0.15


def widest_edges(runs: Sequence[Events], low: float | None, high: float | None) -> Floats:
    """The rows' edges from `low` to `high`. By default, without the first run's sparse ends or any clipping."""
    totals = thinned(runs[0].total, 300_000)
    first, last = np.quantile(totals[totals > 0], [0.002, 1 - np.clip(15 / len(runs[0]), 1e-4, 0.005)])
    last = min(last, *(0.99 * run.clipping_from for run in runs))
    top = rounded(last, 3) if high is None else checked_number("high", high, least=1e-300)
    bottom = rounded(max(first, top / 2000), 3) if low is None else max(checked_number("low", low, least=0), top / 1e5)
    if not _LEAST_TOP <= top <= _MOST_TOP:
        raise FitError(
            f"The totals reach {top:g}, and a scenario holds those that reach {_LEAST_TOP:g} to {_MOST_TOP:g}. "
            f"Give a gain, such as {10 ** (3 - round(np.log10(top))):g}, that puts them in a handier unit."
        )
    if not bottom < top / 1.02:
        raise FitError(
            f"There is no range of totals to fit, from {bottom:g} to {top:g}. Put its low end below its high end."
        )
    return edges_between(runs[0], bottom, top)


def edges_between(run: Events, low: float, high: float) -> Floats:
    edges = total_edges(run.total, low, high)
    if edges.size <= _LEAST_ROWS:
        raise FitError(
            f"There are too few events between totals of {low:g} and {high:g}. Widen the range, or take a longer run."
        )
    return edges


def _at_most(rows: int, binned: Histogram) -> int:
    """Cap a number of rows to drop, so that enough are left to fit."""
    return max(min(rows, binned.total.size - 2 * _LEAST_ROWS), 0)


def sparse_rows(binned: Histogram) -> int:
    """The number of lowest rows that hold only stray events, below the spectrum's start."""
    density = binned.events / np.diff(np.log(binned.edges))
    return _at_most(int(np.argmax(density > _SPARSE * np.median(density))), binned)


def rows_under_trigger(binned: Histogram) -> int:
    """The number of lowest rows that a trigger on the prompt integral distorts, by removing the low fractions.

    Bands widen towards low totals, so their lower edge would fall there. Under a trigger it rises.
    """
    starts = row_groups(binned.events, binned.edges, 150, 1.08)
    counts, totals = np.add.reduceat(binned.counts, starts), binned.edges[starts]
    edge = np.log(np.maximum([fraction_quantiles(row, [0.04])[0] for row in counts], 0.01))
    # The slice that lies lowest against that power is where the steep fall ends.
    height = (edge - _TRIGGER_SLOPE * np.log(totals))[totals < 2.5 * totals[0]]
    end = int(height.argmin())
    return _at_most(int(starts[min(end + 1, starts.size - 1)]), binned) if height[0] - height[end] > 0.03 else 0


def first_useful_row(model: Model) -> int:
    """The first row above those where a lone mixed run's bands merge, since events there cannot be told apart.

    It is never above the start of an island.
    """
    binned = model.cells.runs[0]
    if model.cells.last_is_pure or any(
        band.kind == "island" and band.low < model.bands[SIGNAL].low for band in model.bands
    ):
        return 0
    merits = row_merits(model)
    merged = np.flatnonzero(((merits < _LEAST_MERIT) & (binned.total > model.bands[SIGNAL].low))[: merits.argmax()])
    islands = [binned.total.searchsorted(band.low) for band in model.bands if band.kind == "island"]
    return _at_most(int(min([merged[-1] + 1 if merged.size else 0, *(row for row in islands if row)])), binned)
