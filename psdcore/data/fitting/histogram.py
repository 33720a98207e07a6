"""Events binned in total and, finely, in prompt fraction. Nothing after this depends on their number."""

from dataclasses import dataclass

import numpy as np

from ...analysis.progress import Progress, silent
from ...numerics.arrays import Floats, Indices, slices
from ..events import Events
from ..parallel import in_parallel

STEP = 1 / 2048
# The first and last columns hold all that lies beyond. The odd start keeps simple ratios off the edges.
FRACTION_EDGES = np.concatenate([[-np.inf], np.arange(-0.5, 1.5, STEP) + 0.37 * STEP, [np.inf]])
_CENTRES = np.concatenate([[-0.5], FRACTION_EDGES[1:-1] + STEP / 2])
_ROWS = 64
_LEAST_IN_ROW = 40


@dataclass(frozen=True, eq=False)
class Histogram:
    edges: Floats
    """Of the total, around R rows."""
    counts: Floats
    """Shape (R, columns)."""
    total: Floats
    """The mean total of each row."""
    total_sd: Floats

    @property
    def fractions(self) -> Floats:
        return _CENTRES

    def rows(self, first: int, stop: int | None = None) -> "Histogram":
        part = slice(first, stop)
        return Histogram(
            self.edges[first : stop and stop + 1], self.counts[part], self.total[part], self.total_sd[part]
        )

    def regrouped(self, columns: Indices) -> Floats:
        """Each row's counts between its own sorted indices (R, B + 1) into `FRACTION_EDGES`."""
        cumulative = np.pad(self.counts.cumsum(axis=1), ((0, 0), (1, 0)))
        return np.diff(np.take_along_axis(cumulative, columns, axis=1), axis=1)


def thinned(values: Floats, most: int = 200_000) -> Floats:
    return values[:: 1 + values.size // most]


def total_edges(totals: Floats, low: float, high: float) -> Floats:
    """Edges in equal ratios, merged where they would hold few of `totals`."""
    edges = np.geomspace(low, high, _ROWS + 1)
    sample = np.sort(thinned(totals, 500_000))
    cumulative = sample.searchsorted(edges) * (totals.size / sample.size)
    kept = [0]
    for index in range(1, _ROWS):
        if min(cumulative[index] - cumulative[kept[-1]], cumulative[-1] - cumulative[index]) >= _LEAST_IN_ROW:
            kept.append(index)
    return edges[[*kept, _ROWS]]


def histogram(events: Events, edges: Floats, progress: Progress = silent) -> Histogram:
    """`edges` comes from `total_edges`, so that arithmetic finds each event's row."""
    rows, columns = edges.size - 1, _CENTRES.size
    per_log = _ROWS / np.log(edges[-1] / edges[0])
    # Events outside the edges go to a spare last row.
    row_of = np.concatenate(
        [[rows], edges.searchsorted(edges[0] * np.exp((np.arange(_ROWS) + 0.5) / per_log)) - 1, [rows]]
    )

    def binned(block: slice) -> tuple[Floats, Floats]:
        prompts, totals = events.prompt[block], events.total[block]
        cells, sums = np.zeros((rows + 1) * columns), np.zeros((2, rows + 1))
        for part in slices(totals.size, 1 << 16):
            total = np.maximum(totals[part], edges[0] / 2)
            row = row_of[np.clip(np.log(total / edges[0]) * per_log + 1, 0, _ROWS + 1).astype(np.intp)]
            column = np.clip((prompts[part] / total - (FRACTION_EDGES[1] - STEP)) / STEP, 0, columns - 1)
            np.add.at(cells, row * columns + column.astype(np.intp), 1.0)
            sums += [np.bincount(row, total, rows + 1), np.bincount(row, total * total, rows + 1)]
        return cells, sums

    cells, sums = np.zeros((rows + 1) * columns), np.zeros((2, rows + 1))
    blocks = slices(len(events), 1 << 20)
    for done, (more_cells, more_sums) in enumerate(in_parallel(binned, blocks), 1):
        cells += more_cells
        sums += more_sums
        progress(done / len(blocks))
    counts = cells.reshape(-1, columns)[:rows]
    number = counts.sum(axis=1)
    first, second = sums[:, :rows] / np.maximum(number, 1)
    mean = np.where(number > 0, first, np.sqrt(edges[:-1] * edges[1:]))
    return Histogram(edges, counts, mean, np.sqrt(np.maximum(second - mean**2, 0)))
