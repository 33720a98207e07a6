"""Which of the two methods serves each total: sums over the counts, or the expansion for bright events."""

import numpy as np
from scipy.special import betainc

from ....errors import AccuracyError
from ....model.response import Response
from ....numerics.arrays import Floats, Mask
from ...base import Component
from ...joined import joined
from .bright import BrightLaw, rough_band
from .law import ChargeLaw
from .plan import first_plan
from .readout import Readout
from .sensor import Sensor

# The sums are always used up to this total, with an ideal sensor and with any other,
_ALWAYS_SUMMED = 5000, 700
# and up to the largest if they need at most this many columns, or if the expansion does not hold.
_MOST_COLUMNS = 700
_LARGEST_SUMMED_TOTAL = 12_000
# The expansion holds to 1e-6 with this many primary photoelectrons in each window,
_LEAST_PRIMARIES = 100.0
# and with this variance in each window's charge, below which it still shows the single cells.
_SMOOTH_VARIANCE = 0.9
_SHARE_WITH_LESS = 3e-3


def law_of(readout: Readout, sensor: Sensor, response: Response, totals: Floats) -> Component:
    """`response` gives the primary photoelectrons."""
    if totals.max(initial=0.0) <= _ALWAYS_SUMMED[not sensor.is_ideal]:
        return ChargeLaw(readout, sensor, response, totals)
    bright = _is_bright(readout, sensor, response, totals)
    return joined(
        ChargeLaw(readout, sensor, response, totals[~bright]),
        BrightLaw(readout, sensor, response, totals[bright]),
        bright,
    )


def _is_bright(readout: Readout, sensor: Sensor, response: Response, totals: Floats) -> Mask:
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
