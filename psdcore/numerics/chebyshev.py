"""Chebyshev interpolation, to evaluate a costly smooth function at many points."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.polynomial import chebyshev

from .arrays import Floats

_WIDEST_GAP_SD = 4.0
_MAX_KEPT_POINTS = 4096
_FIRST_DEGREE = 8


class Interpolation:
    """From a series of this degree, if its last six coefficients are within the tolerance."""

    def __init__(self, degree: int, tolerance: float) -> None:
        angles, halved = np.pi * np.arange(degree + 1) / degree, np.where(np.arange(degree + 1) % degree, 1.0, 0.5)
        self.nodes, self._tolerance = (1 - np.cos(angles)) / 2, tolerance
        self.barycentric = halved * (-1.0) ** np.arange(degree + 1)
        self._last_coefficients = np.cos(np.arange(degree - 5, degree + 1)[:, None] * angles) * halved * (2 / degree)
        self._widest_gap = float(np.diff(self.nodes).max())

    def __call__(
        self, function: Callable[[Floats], Floats], x: Floats, narrowest: Callable[[], float] | None = None
    ) -> Floats:
        """`function(x)`: from its series if that has converged, and otherwise point by point.

        A series also converges if it misses a peak altogether. `narrowest` gives the least sd that a peak may have.
        """
        low, high = x.min(), x.max()
        if x.size < 2 * (self.nodes.size - 1) or high - low <= 1e-6 * abs(high):
            return function(x)
        values = function(low + (high - low) * self.nodes)
        if not np.isfinite(values).all() or np.abs(self._last_coefficients @ values).max() > self._tolerance:
            return function(x)
        if narrowest and (high - low) * self._widest_gap > _WIDEST_GAP_SD * narrowest():
            return function(x)
        weights_for = _weights_for if x.size <= _MAX_KEPT_POINTS else _weights_for.__wrapped__
        return np.asarray(weights_for(self, x.tobytes()) @ values)


@lru_cache(maxsize=2)
def _weights_for(interpolation: Interpolation, points: bytes) -> Floats:
    """The barycentric weights, which all the functions on one grid share."""
    x = np.frombuffer(points)
    distance = ((x - x.min()) / np.ptp(x))[:, None] - interpolation.nodes
    weights = interpolation.barycentric / np.where(distance == 0, 1e-100, distance)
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
