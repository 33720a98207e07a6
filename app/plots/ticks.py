"""The positions and labels of an axis's ticks, shared by the page, notebooks and files."""

import math
from functools import lru_cache

import numpy as np

from psdcore import Floats

from ..text.words import decade, plain_number
from .chart import Axis, round_step

_FEWEST_STEPS = 3.2


@lru_cache(maxsize=1024)
def ticks(axis: Axis) -> dict[float, str]:
    """Each tick's label, by its position."""
    span = axis.high - axis.low
    if axis.log and span < 2.2:
        return {place: decade(place, 7) for place in _within_decades(axis)}
    step = round_step(span / _FEWEST_STEPS)
    places = multiples(max(step, 1) if axis.log else step, axis.low, axis.high)
    return {place: decade(place, 7) if axis.log else plain_number(place, 12) for place in places}


@lru_cache(maxsize=256)
def grid_line(x: Axis, y: Axis, with_rows: bool) -> tuple[Floats, Floats]:
    """The grid as one broken line. Bokeh's own has the browser work out its styles again at every paint."""
    strokes = [((at, y.low), (at, y.high)) for at in ticks(x)]
    strokes += [((x.low, at), (x.high, at)) for at in ticks(y) if with_rows]
    across, up = np.reshape([(*ends, (np.nan, np.nan)) for ends in strokes], (-1, 2)).T.copy()
    return across, up


def multiples(step: float, low: float, high: float) -> list[float]:
    counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return [float(f"{count * step:.12g}") for count in counts]


def _within_decades(axis: Axis) -> list[float]:
    """Tick positions at round numbers, for a log axis too short to be marked at whole decades."""
    span, first = axis.high - axis.low, math.floor(axis.low)
    if span >= 0.5:
        values = np.outer(10.0 ** np.arange(4), [1, 2, 5] if span >= 1 else [1, 1.5, 2, 3, 5, 7]).ravel()
    else:
        low, high = 10 ** (axis.low - first), 10 ** (axis.high - first)
        values = np.array(multiples(round_step((high - low) / 3), low, high))
    return [tick for tick in (first + np.log10(values)).tolist() if axis.low <= tick <= axis.high]
