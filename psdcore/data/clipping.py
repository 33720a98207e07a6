"""Integrals that stop at a full scale, and the total from which that distorts the bands."""

import math

import numpy as np

from ..numerics.arrays import Mask
from .readers.table import Array

# A spike of clipped values is compared with this many distinct values below it, and may have as many outliers above.
_NEIGHBOURS = 16
# The full scales of 16-bit integrals. One event at either is proof of clipping.
_FULL_SCALES_16_BIT = 32767, 65535
_SAMPLE = 20_000
# Clipping has begun where this many events in a window of neighbours are clipped.
_LEAST_CLIPPED = 5


def full_scale(values: Array, among: Mask) -> float:
    """The value at which the integrals clip, seen as a spike at the top of their histogram. Infinity if none do."""
    levels, counts = _highest(values, among, 2 * _NEIGHBOURS + 1)
    scale, wild = math.inf, 0
    for index, (level, count) in enumerate(zip(levels[: _NEIGHBOURS + 1], counts, strict=False)):
        beneath = counts[index + 1 : index + 1 + _NEIGHBOURS]
        # With only a few distinct values, a clipping spike cannot be told from a peak.
        usual = max(beneath) if len(beneath) == _NEIGHBOURS else math.inf
        all_ones = level > 1000 and math.log2(level + 1).is_integer()
        piled = count >= 3 * usual + (0 if all_ones else 2) and count >= 4 * wild
        if piled or (level in _FULL_SCALES_16_BIT and not wild):
            scale = level
        else:
            wild += count
    return scale


def _highest(values: Array, among: Mask, wanted: int) -> tuple[list[float], list[int]]:
    """The highest distinct values, largest first, and their counts. A subsample avoids sorting all values."""
    step = 1 + values.size // _SAMPLE
    sample = np.unique(values[::step][among[::step]])
    sample = sample[np.isfinite(sample)]
    top = values[among & (values >= sample[-wanted])] if sample.size >= wanted else values[among]
    levels, counts = np.unique(top[np.isfinite(top)], return_counts=True)
    return levels[::-1][:wanted].tolist(), counts[::-1][:wanted].tolist()


def clipping_onset(total: Array, clipped: Mask, among: Mask, scale: float) -> float:
    """The lowest total at which events are clipped, ignoring isolated outliers. Infinity if there is none."""
    # A prompt or late integral that exceeds its total is junk, however often it occurs.
    among = among & (total >= scale)
    totals, hits = np.sort(total[among]), np.sort(total[among & clipped])
    # A longer run shows the onset further out in the band's tail.
    window = max(100, 4 * math.isqrt(hits.size))
    starts = np.searchsorted(totals, hits)
    ends = np.minimum(starts + window, totals.size)
    crowd = np.searchsorted(hits, totals[ends - 1], side="right") - np.arange(hits.size)
    begun = hits[crowd * window >= _LEAST_CLIPPED * (ends - starts)]
    return float(begun[0]) if begun.size else math.inf
