"""Chooses each total's method: a grid of densities, sums over the counts, or the saddlepoint expansion."""

from functools import partial

import numpy as np
from scipy.special import betainc

from ....errors import AccuracyError
from ....model.response import Response
from ....numerics.arrays import Floats, Mask
from ...base import Component
from ...joined import joined
from ..counts.sparse import Precision
from .bright import BrightLaw, rough_band
from .chain import ripple
from .interpolated import InterpolatedLaw, cells_for
from .law import ChargeLaw
from .plan import first_plan
from .readout import Readout
from .sensor import Sensor

# With an ideal sensor and with any other, for one total and a spacing of one sd. Several totals allow twice as many.
_MOST_CELLS_ON_GRID = 900, 2400
_LEAST_TOTAL_ON_GRID = 50.0
# Each total's density takes memory while it is read.
_TOTALS_AT_ONCE = 256
# About the smallest share of the total that a band puts in one window.
_SMALL_SHARE = 0.15
# The expansion is never used up to this total, with an ideal sensor and with any other,
_ALWAYS_SUMMED = 5000, 700
# nor up to `_LARGEST_SUMMED_TOTAL` if the sums need at most this many columns, or if the expansion does not hold.
_MOST_COLUMNS = 700
_LARGEST_SUMMED_TOTAL = 12_000
# The expansion holds to 1e-6 with this many primary photoelectrons in each window,
_LEAST_PRIMARIES = 100.0
# and with this variance in each window's charge. With less, the charge still shows single-cell peaks.
_SMOOTH_VARIANCE = 0.9
# The share of a band that may fall short of those two conditions.
_SHARE_WITH_LESS = 3e-3


def law_of(readout: Readout, sensor: Sensor, response: Response, totals: Floats, precision: Precision) -> Component:
    """The law at these totals, each by the method that suits it. `response` gives the primary photoelectrons."""
    on_grid = _is_on_grid(readout, sensor, totals, precision)
    others = partial(_summed_or_bright, readout, sensor, response)
    if not on_grid.any():
        return others(totals)
    if totals.size > _TOTALS_AT_ONCE:
        is_low = totals.argsort().argsort() < totals.size // 2
        high, low = (law_of(readout, sensor, response, totals[own], precision) for own in (~is_low, is_low))
        return joined(high, low, is_low)
    law = InterpolatedLaw(readout, sensor, response, totals[on_grid], precision, partial(others, totals[on_grid]))
    return law if on_grid.all() else joined(law, others(totals[~on_grid]), ~on_grid)


def saddlepoint_is_inexact(
    readout: Readout, sensor: Sensor, response: Response, total: float, threshold: float, sign: float
) -> bool:
    """Whether the expansion may serve this total, with a cut that passes only events with a nearly empty window."""
    cells = total / (1 + sensor.afterpulse) - threshold if sign > 0 else threshold
    if total <= _ALWAYS_SUMMED[not sensor.is_ideal] or cells * (1 - sensor.crosstalk) >= _LEAST_PRIMARIES:
        return False
    return bool(_is_bright(readout, sensor, response, np.array([total]))[0])


def _is_on_grid(readout: Readout, sensor: Sensor, totals: Floats, precision: Precision) -> Mask:
    """Which totals use the grid. It costs the same for any number of them, but cannot follow single-cell peaks."""
    most = _MOST_CELLS_ON_GRID[not sensor.is_ideal] * precision.spacing * (1 if totals.size == 1 else 2)
    fits = cells_for(readout, totals) <= most
    top = totals[fits].max(initial=0.0, keepdims=True)
    ripples = ripple(readout, min(readout.prompt, readout.late), _SMALL_SHARE * top)
    return np.asarray(fits & (top >= _LEAST_TOTAL_ON_GRID) & (ripples < precision.max_error))


def _summed_or_bright(readout: Readout, sensor: Sensor, response: Response, totals: Floats) -> Component:
    if totals.max(initial=0.0) <= _ALWAYS_SUMMED[not sensor.is_ideal]:
        return ChargeLaw(readout, sensor, response, totals)
    bright = _is_bright(readout, sensor, response, totals)
    return joined(
        ChargeLaw(readout, sensor, response, totals[~bright]),
        BrightLaw(readout, sensor, response, totals[bright]),
        bright,
    )


def _is_bright(readout: Readout, sensor: Sensor, response: Response, totals: Floats) -> Mask:
    """Which totals use the saddlepoint expansion. Raises `AccuracyError` if neither that nor the sums can serve one."""
    size = np.maximum(totals, 1.0)
    light = response.scaled_light(np.clip(sensor.primaries(size), *response.mean_range) / response.light_yield)
    mean, sd = rough_band(readout, sensor, light, size)
    # A total far above all the light that the prior gives is mostly cross-talk.
    own_light = np.clip(sensor.primaries(size), 1.0, max(response.mean_range[1], 1e-3)) + sensor.dark
    smooth_from = (_SMOOTH_VARIANCE - np.array([[readout.prompt], [readout.late]])) / max(readout.per_count, 1e-30)
    least = np.maximum(_LEAST_PRIMARIES * (1 + sensor.crosstalk * size / own_light), smooth_from)
    # The windows' shares of the cells are taken as beta variables.
    cells = size / (1 + sensor.afterpulse)
    shares = np.clip([mean / cells, 1 - mean / cells], 1e-15, 1)
    shapes = shares * np.maximum(shares[0] * shares[1] * (cells / sd) ** 2 - 1, 1e-3)
    holds = betainc(shapes, shapes[::-1], np.minimum(least / cells, 1)).sum(axis=0) < _SHARE_WITH_LESS

    stride = first_plan(readout, sensor, response, size, mean / size, np.zeros_like(size), mean, 0.0).stride
    too_large = size > _LARGEST_SUMMED_TOTAL
    if (refused := too_large & ~holds).any():
        raise AccuracyError(
            f"Above a total of {_LARGEST_SUMMED_TOTAL:,} the photoelectron model needs {_LEAST_PRIMARIES:.0f} "
            "photoelectrons in each window across the band, and a charge noise of at least one. A total of "
            f"{totals[refused][0]:.6g} has less. Use Gaussian or Poisson noise, or end the region below it."
        )
    costly = (size > _ALWAYS_SUMMED[not sensor.is_ideal]) & (size / stride > _MOST_COLUMNS)
    return np.asarray(holds & (too_large | costly))
