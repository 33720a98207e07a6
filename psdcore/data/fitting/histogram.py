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
FRACTIONS = np.concatenate([[-0.5], FRACTION_EDGES[1:-1] + STEP / 2])
"""The columns' centres."""
_ROWS = 56
_LEAST_IN_ROW = 40
_CHUNK = 1 << 16


@dataclass(frozen=True, eq=False)
class Histogram:
    edges: Floats
    """The R + 1 edges of the rows, which are bins of the total."""
    counts: Floats
    """Shape (R, columns)."""
    total: Floats
    """The mean total of each row."""
    total_sd: Floats

    @property
    def events(self) -> Floats:
        """The number of events in each row."""
        return np.asarray(self.counts.sum(axis=1))

    def from_row(self, first: int) -> Histogram:
        return Histogram(self.edges[first:], self.counts[first:], self.total[first:], self.total_sd[first:])

    def regrouped(self, columns: Indices) -> Floats:
        """Each row's counts in wider bins, whose edges are its own sorted indices (R, B + 1) into `FRACTION_EDGES`."""
        cumulative = np.pad(self.counts.cumsum(axis=1), ((0, 0), (1, 0)))
        return np.diff(np.take_along_axis(cumulative, columns, axis=1), axis=1)


def thinned(values: Floats, most: int = 200_000) -> Floats:
    return values[:: 1 + values.size // most]


def fraction_quantiles(counts: Floats, shares: list[float]) -> Floats:
    """Quantiles of the prompt fraction, from one row's counts."""
    return np.asarray(FRACTIONS[counts.cumsum().searchsorted(np.multiply(shares, counts.sum()))])


def row_groups(events: Floats, edges: Floats, least_events: float, least_ratio: float = 1.0) -> Indices:
    """The first row of each group of neighbours that holds enough events and spans enough of the total."""
    starts, cumulative = [0], np.append(0, events.cumsum())
    for row in range(1, events.size):
        enough = min(cumulative[row] - cumulative[starts[-1]], cumulative[-1] - cumulative[row]) >= least_events
        if enough and edges[row] >= 0.999 * least_ratio * edges[starts[-1]]:
            starts.append(row)
    return np.array(starts)


def total_edges(totals: Floats, low: float, high: float) -> Floats:
    """Logarithmically spaced bin edges, with bins merged where they would hold few of `totals`."""
    edges, sample = np.geomspace(low, high, _ROWS + 1), np.sort(thinned(totals, 500_000))
    events = np.diff(sample.searchsorted(edges)) * (totals.size / sample.size)
    return edges[[*row_groups(events, edges, _LEAST_IN_ROW), _ROWS]]


def _channel_width(values: Floats) -> float:
    """The step between a digitizer's values, or 0 if they have none."""
    steps = np.diff(np.unique(thinned(values, 20_000)))
    width = steps.min(initial=np.inf)
    return float(width) if steps.size and np.allclose(steps / width, np.round(steps / width), 0, 0.01) else 0.0


def histogram(events: Events, edges: Floats, progress: Progress = silent) -> Histogram:
    """Bin the events. `edges` must come from `total_edges`, whose spacing lets each row be computed with no search."""
    rows, columns = edges.size - 1, FRACTIONS.size
    per_log = _ROWS / np.log(edges[-1] / edges[0])
    # Events outside the edges go to a spare last row.
    row_of = np.concatenate(
        [[rows], edges.searchsorted(edges[0] * np.exp((np.arange(_ROWS) + 0.5) / per_log)) - 1, [rows]]
    )
    # Ratios of small whole numbers form stripes, so each value is dithered across its ADC channel.
    within_channel = np.random.default_rng(0).uniform(-0.5, 0.5, (2, _CHUNK))
    prompt_dither = within_channel[0] * _channel_width(events.prompt)
    total_dither = within_channel[1] * _channel_width(events.total)

    def binned(block: slice) -> tuple[Floats, Floats]:
        prompts, totals = events.prompt[block], events.total[block]
        cells, sums = np.zeros((rows + 1) * columns), np.zeros((2, rows + 1))
        for part in slices(totals.size, _CHUNK):
            total = np.maximum(totals[part], edges[0] / 2)
            spread = np.maximum(total + total_dither[: total.size], edges[0] / 2)
            row = row_of[np.clip(np.log(spread / edges[0]) * per_log + 1, 0, _ROWS + 1).astype(np.intp)]
            fraction = (prompts[part] + prompt_dither[: total.size]) / total
            column = np.clip((fraction - (FRACTION_EDGES[1] - STEP)) / STEP, 0, columns - 1)
            np.add.at(cells, row * columns + column.astype(np.intp), 1.0)
            sums += [np.bincount(row, spread, rows + 1), np.bincount(row, spread * spread, rows + 1)]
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
