"""A population's events in each row, as a table of their density."""

import numpy as np

from ...numerics.arrays import Floats
from .band import Band
from .histogram import row_groups

_MOST_POINTS = 30
_LEAST_IN_BIN = 12


def density_table(band: Band, edges: Floats, events: Floats) -> tuple[Floats, Floats]:
    """Totals and densities whose linear interpolation reproduces the events in each bin."""
    middles = np.sqrt(edges[:-1] * edges[1:])
    rows = np.flatnonzero((middles > band.low) & (middles < band.high))
    edges, events = edges[rows[0] : rows[-1] + 2], events[rows]
    # Sparse rows share their events, but not across an abrupt step such as a peak's flank.
    widths, steps = np.diff(np.log(edges)), np.abs(np.diff(np.log((events + 3) / np.diff(edges))))
    starts = np.union1d(row_groups(events, edges, min(_LEAST_IN_BIN, events.sum() / 4)), 1 + np.flatnonzero(steps > 1))
    # An empty bin keeps a small density: such totals are rare, not impossible.
    shared = np.maximum(np.add.reduceat(events, starts), 0.3) / np.add.reduceat(widths, starts)
    events = shared.repeat(np.diff([*starts, events.size])) * widths
    starts = np.union1d(np.arange(0, events.size, -(-events.size // _MOST_POINTS)), 1 + np.flatnonzero(steps > 0.5))
    bounds = edges[[*starts, -1]]
    centres, densities = (bounds[:-1] + bounds[1:]) / 2, np.add.reduceat(events, starts) / np.diff(bounds)
    heights = densities
    for _ in range(8):
        at_bounds = np.interp(bounds, centres, heights)
        heights = heights * (4 * densities / (at_bounds[:-1] + 2 * heights + at_bounds[1:]))
    return centres, np.maximum(heights, 0.05 * densities)
