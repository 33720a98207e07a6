"""Bounds on the shape parts, which decide which main band may claim the events in the valley between them.

A part of either band is centred on that band's side of the valley. The signal's parts fade quickly towards the
background, so that they cannot claim a floor that may be leakage. The background's end with the signal's band, so that
what lies beyond is never taken for leakage.
"""

from collections.abc import Sequence

import numpy as np

from ...numerics.arrays import Floats, Mask
from .band import Band, Linear
from .cells import BACKGROUND, SIGNAL, Cells

# In sd of the core. Bands that are closer than this get the bounds of this gap, which leave room for heavy tails.
_LEAST_GAP = 6.0
_WIDTHS = np.array([-1.8, 0.0, 2.5, 5.0])
"""Each bound is on a part's shift towards the other band, plus this many times its scale."""


def _is_free(cells: Cells, index: int) -> bool:
    return index > SIGNAL or not cells.has_signal or (index == BACKGROUND and cells.shows_leakage)


def _bounds(cells: Cells, bands: Sequence[Band], index: int, totals: Floats) -> tuple[float, Floats]:
    """The direction of the other main band, and the bounds on this band's shape parts, of shape (4, totals)."""
    own, other = (bands[each].profile(totals) for each in (index, 1 - index))
    gap = np.abs(other.mean - own.mean) / own.sd
    wide_gap = np.maximum(gap, _LEAST_GAP)
    reach = 1.25 * wide_gap if index == SIGNAL else wide_gap + 3 * other.sd / own.sd
    bounds = np.array([np.full_like(gap, 0.5) if index == SIGNAL else wide_gap, wide_gap / 2, reach, 2 * reach])
    return cells.sign * (1 if index == BACKGROUND else -1), bounds


def valley_bounds(cells: Cells, bands: Sequence[Band], index: int) -> Linear:
    """The valley's bounds on the shape parts of `bands[index]`, as linear constraints."""
    band = bands[index]
    if _is_free(cells, index) or not band.parts:
        return Linear(np.empty((0, band.values.size)), np.empty(0))
    totals = np.geomspace(band.low, band.high, 7)[1::2]
    (towards, bounds), design = _bounds(cells, bands, index, totals), band.design(totals)
    matrix = towards * design[:, 3::3] + np.multiply.outer(_WIDTHS, design[:, 4::3])
    return Linear(matrix.reshape(-1, band.values.size), bounds.repeat(band.parts))


def may_be_part(cells: Cells, bands: Sequence[Band], index: int, total: float, shift: Floats, scale: Floats) -> Mask:
    """Whether normals of these shifts and scales are within the bounds at this total."""
    if _is_free(cells, index):
        return np.ones_like(shift, dtype=bool)
    towards, bounds = _bounds(cells, bands, index, np.array([total]))
    return np.asarray((towards * shift + np.outer(_WIDTHS, scale) <= bounds).all(axis=0))
