"""The fit's covariance, carried to the scenario's own fields."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy  # Its slow submodules load on first use.
from scipy.special import log_ndtr

from ...model.fields import rounded
from ...numerics.arrays import Floats, log_sum
from .likelihood import Model
from .tables import Tables
from .widths import NOISE_KEYS, Split

_ROOM_SD = 4.0
# The log leakage at which a tail's uncertainty is matched.
_LOG_DEPTH = np.log(1e-6)
_MOST_SCALE_SD = 0.25


def with_shapes_held(model: Model, covariance: Floats) -> Floats:
    """The cores' covariance with the shape parts held fixed.

    A core and its parts can trade width without changing the band, which must not count as an uncertainty.
    """
    is_core = np.concatenate([np.arange(band.values.size) < sum(band.sizes[:2]) for band in model.bands])
    held, cores = np.zeros_like(covariance), np.ix_(is_core, is_core)
    held[cores] = np.linalg.inv(np.linalg.inv(covariance)[cores])
    return held


def uncertainties_of(tables: Sequence[Tables], widths: Split, of_cores: Floats, covariance: Floats) -> dict[str, Any]:
    """The covariance of the noise and the main cores, and one uncertainty for the background's tail."""
    of_noise = widths.noise_slopes @ np.concatenate([each.slopes[:, 1] for each in tables])
    slopes = {f"noise.{key}": slope for key, slope in zip(NOISE_KEYS, of_noise, strict=True) if slope.any()}
    signal, background = (each for each in tables if each.is_main)
    for each in (signal, background):
        slopes |= {f"{each.path}prompt_fraction.y.{row}": slope for row, slope in enumerate(each.slopes[:, 0])}
        for row in np.flatnonzero(each.spreads):
            slope = (each.slopes[row, 1] - each.terms[row] @ of_noise) / (2 * np.sqrt(each.spreads[row]))
            # A draw must not take a faint spread below zero.
            room = np.sqrt(each.spreads[row]) / (_ROOM_SD * np.sqrt(slope @ of_cores @ slope))
            slopes[f"{each.path}fraction_spread.y.{row}"] = slope * min(room, 1)
    matrix = np.array(list(slopes.values()))
    matrix = matrix @ of_cores @ matrix.T
    joint = {"fields": list(slopes), "matrix": [rounded(value, 5) for value in ((matrix + matrix.T) / 2).ravel()]}
    sign = np.sign(signal.found.fraction - background.found.fraction)
    return {"covariance": joint, "uncertainties": list(_of_tail(background, sign, covariance - of_cores))}


def _of_tail(tables: Tables, sign: float, covariance: Floats) -> Iterator[dict[str, Any]]:
    """Yield the tail's uncertainty as that of one part's scale. The shape's own are too many and too skewed to draw."""
    band, at = tables.band, np.array([tables.found.total])
    if not band.parts:
        return

    def log_tail(values: Floats, cut: float) -> float:
        profile = replace(band, values=values).profile(at)
        mean, sd = profile.normals()
        return float(log_sum(np.log(profile.weights) + log_ndtr(sign * (mean - cut) / sd))[0])

    ends = tables.found.fraction + sign * np.array([-1.0, 20.0])
    cut = scipy.optimize.brentq(lambda each: log_tail(band.values, each) - _LOG_DEPTH, *ends)
    slopes = scipy.optimize.approx_fprime(band.values, log_tail, 1e-7, cut)
    by_scale = [slopes[scale] @ band.values[scale] for _, _, scale in map(band.part_blocks, range(band.parts))]
    part = int(np.argmax(by_scale))
    variance = slopes @ covariance[tables.place, tables.place] @ slopes
    if by_scale[part] > 0.1 and variance > 0:
        sd = rounded(min(float(np.sqrt(variance) / by_scale[part]), _MOST_SCALE_SD), 2)
        yield {"field": f"{tables.path}shape.{part}.scale", "sd": sd, "scale": "relative"}
