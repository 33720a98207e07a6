"""Smooth densities that are known at fixed nodes, through local polynomials of their logs.

Every result comes with an estimate of its relative error.
"""

import numpy as np

from .arrays import Floats, Indices, log

_PLACES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
# With a larger error in the log, a polynomial says nothing of its interval.
_MAX_LOG_ERROR = 0.1


class LocalPolynomials:
    """Piecewise interpolation between increasing `nodes`, by the polynomial through the nearest `points` of them."""

    def __init__(self, nodes: Floats, points: int) -> None:
        self.points = points
        self.nodes, self.middles, self.halves = nodes, (nodes[1:] + nodes[:-1]) / 2, np.diff(nodes) / 2
        first = np.clip(np.arange(nodes.size - 1) + 1 - points // 2, 0, nodes.size - points)
        self._near = first[:, None] + np.arange(points)
        places = (nodes[self._near] - self.middles[:, None]) / self.halves[:, None]
        self._to_series = np.linalg.inv(_powers(places, points))
        # The error is taken as what the farthest node adds at the interval's middle.
        last_term = np.sort(np.abs(places))[:, :-1].prod(axis=1, keepdims=True) * self._to_series[:, -1]
        self._to_errors = self._spread(np.arange(nodes.size - 1), last_term)

    def weights(self, x: Floats) -> Floats:
        """Shape (x, nodes): the matrix that interpolates values at the nodes."""
        interval, place = self.locate(x)
        return self._spread(interval, (_powers(place, self.points)[:, None] @ self._to_series[interval])[:, 0])

    def errors(self, values: Floats) -> Floats:
        """Shape (intervals, R): error estimates for values of shape (nodes, R).

        An interval takes the largest of its own and its neighbours', in case its own is 0 by chance.
        """
        own = np.abs(self._to_errors @ values)
        errors = own.copy()
        np.maximum(errors[1:], own[:-1], out=errors[1:])
        np.maximum(errors[:-1], own[1:], out=errors[:-1])
        return np.asarray(errors)

    def through(self, values: Floats, errors: Floats) -> tuple[Floats, Floats]:
        """The coefficients (intervals, R, powers) and errors (intervals, R), from values and errors (nodes, R)."""
        series = values[self._near].transpose(0, 2, 1) @ self._to_series.transpose(0, 2, 1)
        return series, np.maximum(self.errors(values), np.maximum(errors[1:], errors[:-1]))

    def locate(self, x: Floats) -> tuple[Indices, Floats]:
        """The interval of each x, and its position in it from −1 to 1. Any x outside is moved to the nearest end."""
        interval = self.nodes[1:-1].searchsorted(x)
        return interval, np.clip((x - self.middles[interval]) / self.halves[interval], -1, 1)

    def interpolated(self, values: Floats, errors: Floats, x: Floats) -> tuple[Floats, Floats]:
        """Shapes (K, R), as `x`: the interpolated values and their errors. `values` must be log densities."""
        (series, errors), (interval, place) = self.through(values, errors), self.locate(x)
        own = interval, np.arange(x.shape[1])
        found = np.minimum(_horner(series[own], place), _ceilings(values)[own])
        return found, errors[own] + ((x < self.nodes[0]) | (x > self.nodes[-1]))

    def _spread(self, interval: Indices, weights: Floats) -> Floats:
        """Expand weights on each interval's own nodes into a matrix over all nodes."""
        matrix = np.zeros((interval.size, self.nodes.size))
        matrix[np.arange(interval.size)[:, None], self._near[interval]] = weights
        return matrix


class SampledDensities:
    """R densities, given their logs at the nodes and the errors of those logs, both of shape (nodes, R).

    They need not be normalised, but must lie well within the range of a double.
    """

    def __init__(self, polynomials: LocalPolynomials, logs: Floats, errors: Floats) -> None:
        self._polynomials, halves = polynomials, polynomials.halves[:, None]
        self._series, self._errors = polynomials.through(logs, errors)
        self._ceilings = _ceilings(logs)
        powers = _powers(_PLACES, polynomials.points)
        inner = np.exp(np.clip(self._series @ powers.T, -700, self._ceilings[..., None]))
        mass, first, second = (inner @ (powers[:, :3] * _WEIGHTS[:, None])).transpose(2, 0, 1) * halves
        self._absolute_errors = np.where(
            self._errors < _MAX_LOG_ERROR, mass * self._errors, np.exp(self._ceilings) * 2 * halves
        )
        # What lies past an end is taken as no more than the last interval holds.
        self._absolute_errors[[0, -1]] += mass[[0, -1]]
        self._sums = np.zeros((2, 2, *logs.shape))
        """Below and above each node: the integral, and an estimate of its absolute error."""
        self._sums[0, :, 1:] = np.cumsum([mass, self._absolute_errors], axis=1)
        self._sums[1, :, -2::-1] = np.cumsum([mass[::-1], self._absolute_errors[::-1]], axis=1)

        whole, absolute_errors = self._sums[1, :, 0]
        mean = (polynomials.middles @ mass + polynomials.halves @ first) / whole
        offset = polynomials.middles[:, None] - mean
        variance = (offset * (offset * mass + 2 * halves * first) + halves**2 * second).sum(axis=0) / whole
        self._summaries = np.array([np.log(whole), mean, np.sqrt(variance)])
        self._relative_errors = absolute_errors / whole

    def summaries(self, rows: Indices) -> tuple[Floats, Floats]:
        """Shapes (3, rows): the log of the whole integral, the mean and the sd; and their relative errors."""
        return self._summaries[:, rows], np.tile(self._relative_errors[rows], (3, 1))

    def log_densities(self, rows: Indices, x: Floats) -> tuple[Floats, Floats]:
        """Shapes (K, rows), as `x`: the normalised log densities, and their errors."""
        interval, place = self._polynomials.locate(x)
        logs = _horner(self._series[interval, rows], place) - self._summaries[0, rows]
        outside = (x < self._polynomials.nodes[0]) | (x > self._polynomials.nodes[-1])
        # At one point the error does not average out, and its estimate may fall short.
        return logs, 2 * self._errors[interval, rows] + self._relative_errors[rows] + outside

    def log_tails(self, rows: Indices, x: Floats, sign: Floats) -> tuple[Floats, Floats]:
        """Shapes (K, rows), as `x`: the log tail probabilities beyond `x`, and their errors."""
        (interval, place), above = self._polynomials.locate(x), (sign > 0).astype(np.intp)
        own, half = (interval, rows), (sign - place) / 2
        logs = _horner(self._series[own], place + half * (1 + _PLACES[:, None, None]))
        near = np.tensordot(_WEIGHTS, np.exp(np.clip(logs, -700, self._ceilings[own])), 1)
        near *= np.abs(half) * self._polynomials.halves[interval]
        tail = near + self._sums[above, 0, interval + above, rows] + 1e-300
        absolute_errors = np.where(
            self._errors[own] < _MAX_LOG_ERROR, near * self._errors[own], self._absolute_errors[own]
        )
        absolute_errors += self._sums[above, 1, interval + above, rows]
        is_last = interval == above * (len(self._series) - 1)
        relative_errors = np.minimum(absolute_errors, tail) / tail + is_last + self._relative_errors[rows]
        return np.minimum(log(tail) - self._summaries[0, rows], 0.0), relative_errors


def _ceilings(logs: Floats) -> Floats:
    """An upper bound on the log density in each interval. A polynomial that rises above it is ringing."""
    return np.asarray(np.maximum(logs[1:], logs[:-1]) + 1)


def _powers(x: Floats, points: int) -> Floats:
    return np.vander(x.ravel(), points, increasing=True).reshape(*x.shape, points)


def _horner(series: Floats, x: Floats) -> Floats:
    """Evaluate polynomials whose coefficients, lowest power first, run along the last axis of `series`."""
    values = series[..., -1] * x
    for power in range(series.shape[-1] - 2, 0, -1):
        values += series[..., power]
        values *= x
    return values + series[..., 0]
