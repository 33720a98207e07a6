"""Chebyshev interpolation, to evaluate a costly smooth function at many points."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.polynomial import chebyshev

from .arrays import Floats

_DEGREE = 48
_ANGLES = np.pi * np.arange(_DEGREE + 1) / _DEGREE
_NODES = (1 - np.cos(_ANGLES)) / 2
_HALVED = np.where(np.arange(_DEGREE + 1) % _DEGREE, 1.0, 0.5)
_BARYCENTRIC = _HALVED * (-1.0) ** np.arange(_DEGREE + 1)
_LAST_COEFFICIENTS = np.cos(np.arange(_DEGREE - 5, _DEGREE + 1)[:, None] * _ANGLES) * _HALVED * (2 / _DEGREE)
_TOLERANCE = 2e-8
_WIDEST_GAP = float(np.diff(_NODES).max())
_WIDEST_GAP_SD = 4.0
_MAX_KEPT_POINTS = 4096
_FIRST_DEGREE = 8


def chebyshev_interpolated(
    function: Callable[[Floats], Floats], x: Floats, narrowest: Callable[[], float] | None = None
) -> Floats:
    """`function(x)`: from its Chebyshev series if that has converged, and otherwise point by point.

    A series also converges if it misses a peak altogether. `narrowest` gives the least sd that a peak may have.
    """
    low, high = x.min(), x.max()
    if x.size < 2 * _DEGREE or high - low <= 1e-6 * abs(high):
        return function(x)
    nodes = low + (high - low) * _NODES
    values = function(nodes)
    if not np.isfinite(values).all() or np.abs(_LAST_COEFFICIENTS @ values).max() > _TOLERANCE:
        return function(x)
    if narrowest and (high - low) * _WIDEST_GAP > _WIDEST_GAP_SD * narrowest():
        return function(x)
    weights = _weights_for(x.tobytes()) if x.size <= _MAX_KEPT_POINTS else _weights_for.__wrapped__(x.tobytes())
    return np.asarray(weights @ values)


@lru_cache(maxsize=2)
def _weights_for(points: bytes) -> Floats:
    """The barycentric weights, which all the functions on one grid share."""
    x = np.frombuffer(points)
    distance = ((x - x.min()) / np.ptp(x))[:, None] - _NODES
    weights = _BARYCENTRIC / np.where(distance == 0, 1e-100, distance)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def series_between(
    function: Callable[[Floats], Floats], low: float, high: float, most_points: int, tolerance: float
) -> Callable[[Floats], Floats] | None:
    """A Chebyshev approximation of `function` on [low, high], or None if it needs over `most_points` points.

    `function` maps P points to shape (count, P). The degree doubles, so that each round reuses the earlier points.
    """
    degree, values = _FIRST_DEGREE, None
    while degree < most_points:
        places = -np.cos(np.pi * np.arange(degree + 1) / degree)
        found = function(low + (high - low) * (1 + (places if values is None else places[1::2])) / 2)
        values = found if values is None else np.insert(values, np.arange(1, degree // 2 + 1), found, axis=1)
        if not np.isfinite(values).all():
            break
        series = chebyshev.chebfit(places, values.T, degree)
        if np.abs(series[-2:]).max() < tolerance:
            return lambda x: np.asarray(chebyshev.chebval((2 * x - low - high) / (high - low), series))
        degree *= 2
    return None
