"""Array types and small log-space helpers."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

LOG_ZERO = -1e300
"""Stands in for log 0 wherever logs are subtracted, since inf − inf is NaN."""

LOG_2PI = float(np.log(2 * np.pi))

FWHM_PER_SD = 2.3548

SAFE_LINEAR = 1e-250
"""A sum of terms of at most 1 that is larger than this has lost nothing to underflow."""


def log(values: Floats | float) -> Floats:
    """The natural log, with −inf for 0 and no warning."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(values))


def log_sum(logs: Floats, axis: int = 0) -> Floats:
    """log Σ exp. Several times quicker than scipy's on the small arrays used here."""
    if logs.shape[axis] == 1:
        return logs.squeeze(axis).copy()
    peak = logs.max(axis=axis, keepdims=True, initial=LOG_ZERO)
    return np.asarray(log(np.exp(logs - peak).sum(axis=axis)) + peak.squeeze(axis))


def log_difference(larger: Floats, smaller: Floats) -> Floats:
    """log (exp larger − exp smaller), and −inf where that is not above 0."""
    return larger + log(-np.expm1(np.minimum(smaller - np.maximum(larger, LOG_ZERO), 0.0)))


def log_normal(offset: Floats, variance: Floats) -> Floats:
    """Log density of a centred normal distribution."""
    return offset * offset * (-0.5 / variance) - 0.5 * (np.log(variance) + LOG_2PI)


def figure_of_merit(one: tuple[Floats, Floats], other: tuple[Floats, Floats]) -> Floats:
    """The distance between two peaks, each (mean, sd), over the sum of their FWHMs; 0 if both have no width."""
    width = FWHM_PER_SD * (one[1] + other[1])
    return np.asarray(np.divide(np.abs(one[0] - other[0]), width, out=np.zeros_like(width), where=width > 0))


def slices(count: int, size: int) -> list[slice]:
    """Split range(count) into slices of at most `size`, to bound the memory of a step."""
    size = max(size, 1)
    return [slice(start, start + size) for start in range(0, count, size)]
