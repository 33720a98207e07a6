"""Smooth densities that are known at fixed nodes, through local polynomials of their logs.

Every result comes with its doubt: an estimate of its relative error.
"""

import numpy as np

from .arrays import Floats, Indices, log

_PLACES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
# With a larger error in the log, a polynomial says nothing of its interval.
_USELESS = 0.1


class LocalPolynomials:
    """Each interval between the increasing `nodes` takes the polynomial through the nearest so many `points`."""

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
        """From shape (nodes, R) to (intervals, R). Each takes its neighbours' too, in case its own is 0 by chance."""
        own = np.abs(self._to_errors @ values)
        errors = own.copy()
        np.maximum(errors[1:], own[:-1], out=errors[1:])
        np.maximum(errors[:-1], own[1:], out=errors[:-1])
        return np.asarray(errors)

    def through(self, values: Floats, errors: Floats) -> tuple[Floats, Floats]:
        """From (nodes, R) values and errors to the series (intervals, R, powers) and their errors (intervals, R)."""
        series = values[self._near].transpose(0, 2, 1) @ self._to_series.transpose(0, 2, 1)
        return series, np.maximum(self.errors(values), np.maximum(errors[1:], errors[:-1]))

    def locate(self, x: Floats) -> tuple[Indices, Floats]:
        """The intervals, and the places from −1 to 1 in them. What lies outside is moved to the nearest end."""
        interval = self.nodes[1:-1].searchsorted(x)
        return interval, np.clip((x - self.middles[interval]) / self.halves[interval], -1, 1)

    def interpolated(self, values: Floats, errors: Floats, x: Floats) -> tuple[Floats, Floats]:
        """Shapes (K, R), as `x`: the values there, and their errors. They must be logs of densities."""
        (series, errors), (interval, place) = self.through(values, errors), self.locate(x)
        own = interval, np.arange(x.shape[1])
        found = np.minimum(_horner(series[own], place), _ceilings(values)[own])
        return found, errors[own] + ((x < self.nodes[0]) | (x > self.nodes[-1]))

    def _spread(self, interval: Indices, weights: Floats) -> Floats:
        """From weights on each interval's own nodes to weights on all."""
        matrix = np.zeros((interval.size, self.nodes.size))
        matrix[np.arange(interval.size)[:, None], self._near[interval]] = weights
        return matrix


class SampledDensities:
    """R densities, from their logs and the errors of those at the nodes: shapes (nodes, R).

    They need not be normalised, but must lie well within the range of a double.
    """

    def __init__(self, polynomials: LocalPolynomials, logs: Floats, errors: Floats) -> None:
        self._polynomials, halves = polynomials, polynomials.halves[:, None]
        self._series, self._errors = polynomials.through(logs, errors)
        self._ceilings = _ceilings(logs)
        powers = _powers(_PLACES, polynomials.points)
        inner = np.exp(np.clip(self._series @ powers.T, -700, self._ceilings[..., None]))
        mass, first, second = (inner @ (powers[:, :3] * _WEIGHTS[:, None])).transpose(2, 0, 1) * halves
        self._doubted = np.where(self._errors < _USELESS, mass * self._errors, np.exp(self._ceilings) * 2 * halves)
        # What lies past an end is taken as no more than the last interval holds.
        self._doubted[[0, -1]] += mass[[0, -1]]
        self._sums = np.zeros((2, 2, *logs.shape))
        """Below and above each node: the integral, and the part of it that is in doubt."""
        self._sums[0, :, 1:] = np.cumsum([mass, self._doubted], axis=1)
        self._sums[1, :, -2::-1] = np.cumsum([mass[::-1], self._doubted[::-1]], axis=1)

        whole, doubted = self._sums[1, :, 0]
        mean = (polynomials.middles @ mass + polynomials.halves @ first) / whole
        offset = polynomials.middles[:, None] - mean
        variance = (offset * (offset * mass + 2 * halves * first) + halves**2 * second).sum(axis=0) / whole
        self._summaries = np.array([np.log(whole), mean, np.sqrt(variance)])
        self._doubts = doubted / whole

    def summaries(self, rows: Indices) -> tuple[Floats, Floats]:
        """Shapes (3, rows): the log of the whole integral, the mean and the standard deviation; and their doubts."""
        return self._summaries[:, rows], np.tile(self._doubts[rows], (3, 1))

    def log_densities(self, rows: Indices, x: Floats) -> tuple[Floats, Floats]:
        """Shapes (K, rows), as `x`: normalised, and their doubts."""
        interval, place = self._polynomials.locate(x)
        logs = _horner(self._series[interval, rows], place) - self._summaries[0, rows]
        outside = (x < self._polynomials.nodes[0]) | (x > self._polynomials.nodes[-1])
        # At one point the error does not average out, and its estimate may fall short.
        return logs, 2 * self._errors[interval, rows] + self._doubts[rows] + outside

    def log_tails(self, rows: Indices, x: Floats, sign: Floats) -> tuple[Floats, Floats]:
        """Shapes (K, rows), as `x`: the shares beyond it, and their doubts."""
        (interval, place), above = self._polynomials.locate(x), (sign > 0).astype(np.intp)
        own, half = (interval, rows), (sign - place) / 2
        logs = _horner(self._series[own], place + half * (1 + _PLACES[:, None, None]))
        near = np.tensordot(_WEIGHTS, np.exp(np.clip(logs, -700, self._ceilings[own])), 1)
        near *= np.abs(half) * self._polynomials.halves[interval]
        tail = near + self._sums[above, 0, interval + above, rows] + 1e-300
        doubted = np.where(self._errors[own] < _USELESS, near * self._errors[own], self._doubted[own])
        doubted += self._sums[above, 1, interval + above, rows]
        is_last = interval == above * (len(self._series) - 1)
        doubts = np.minimum(doubted, tail) / tail + is_last + self._doubts[rows]
        return np.minimum(log(tail) - self._summaries[0, rows], 0.0), doubts


def _ceilings(logs: Floats) -> Floats:
    """For each interval. A polynomial that rises further than this is ringing."""
    return np.asarray(np.maximum(logs[1:], logs[:-1]) + 1)


def _powers(x: Floats, points: int) -> Floats:
    return np.vander(x.ravel(), points, increasing=True).reshape(*x.shape, points)


def _horner(series: Floats, x: Floats) -> Floats:
    """The powers run along the last axis of `series`."""
    values = series[..., -1] * x
    for power in range(series.shape[-1] - 2, 0, -1):
        values += series[..., power]
        values *= x
    return values + series[..., 0]
