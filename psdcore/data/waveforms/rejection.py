"""Which pulses are left out, and why. Each limit comes from the run's own pulses."""

import math

import numpy as np

from ...numerics.arrays import Mask
from ..clipping import full_scale
from ..events import Tally
from ..readers.table import Array
from .alignment import Aligned

CLIPPED = "clipped"
SECOND_PULSE = "with a second pulse"
_SD_PER_MEDIAN = 1.4826
_CLIPPED_HEIGHT = 0.85
_UNSTEADY_SD = 6.0
# A later rise is a second pulse if it is this many times the usual at that pulse height, and this share of the height.
_UNUSUAL_RISE = 3.0
_LEAST_SECOND = 0.04
_USUAL_QUANTILE = 0.75
_PULSES_IN_GROUP = 200
_MOST_GROUPS = 24


def drop_spoilt(tally: Tally, pulses: Aligned) -> Mask:
    """Drop the pulses that no gates could use, and return a mask of those that are clipped."""
    tally.drop("missing or infinite", np.isnan(pulses.height))
    tally.drop("with no pulse", pulses.height <= 0)
    # Coarse counts give low pulses flat tops too.
    is_high = pulses.height >= _CLIPPED_HEIGHT * (
        np.quantile(pulses.height[tally.kept], 0.999) if tally.kept.any() else 0
    )
    clipped = (pulses.is_flat_topped & is_high | (pulses.extreme >= _rail(pulses.extreme, tally.kept))) & tally.kept
    tally.drop(CLIPPED, clipped)
    tally.drop("too near the record's edge", pulses.room <= 0)
    if tally.kept.any():
        sd = _SD_PER_MEDIAN * np.median(np.abs(pulses.drift[tally.kept]))
        unsteady = np.abs(pulses.drift) > np.maximum(_UNSTEADY_SD * sd, 0.01 * pulses.height)
        tally.drop("with an unsteady baseline", unsteady)
    return clipped


def drop_for_gate(tally: Tally, pulses: Aligned, later_rise: Array, total: float, *, keep_pileup: bool) -> None:
    """Drop pulses whose record ends within the gate of `total` samples, or whose `later_rise` shows a second pulse."""
    tally.drop("too near the record's edge", pulses.room < total * (1 - 1e-6))
    if keep_pileup or not tally.kept.any():
        return
    order = np.flatnonzero(tally.kept)
    order = order[pulses.height[order].argsort()]
    groups = np.array_split(order, np.clip(order.size // _PULSES_IN_GROUP, 1, _MOST_GROUPS))
    heights = np.array([np.median(pulses.height[group]) for group in groups])
    usual = np.interp(pulses.height, heights, [np.quantile(later_rise[group], _USUAL_QUANTILE) for group in groups])
    # Ringing grows in step with the height, and photon noise more slowly.
    usual *= np.maximum(pulses.height / heights[-1], 1)
    tally.drop(SECOND_PULSE, later_rise > np.maximum(_UNUSUAL_RISE * usual, _LEAST_SECOND * pulses.height))


def _rail(extremes: Array, among: Mask) -> float:
    """The end of the digitizer's range, times the sign, if any pulse reaches it."""
    top = float(extremes[among].max(initial=-np.inf))
    ends = {0.0, *(2.0**bits - less for bits in range(7, 17) for less in (0, 1))}
    # Pulses that are all alike, such as a pulse generator's, say nothing about the range.
    if top in ends and np.median(extremes[among]) < top:
        return top
    return full_scale(extremes, among) if math.isfinite(top) else math.inf
