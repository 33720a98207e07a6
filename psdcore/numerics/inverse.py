"""All solutions of f(x) = y, for a cheap piecewise-smooth function that need not be monotone."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from .arrays import Floats, Indices
from .roots import falling_roots


class Inverse:
    """Inverts `function` between the first and last of `knots`, where its kinks are."""

    def __init__(self, function: Callable[[Floats], Floats], knots: Floats) -> None:
        self._function = function
        low, high = knots[0], knots[-1]
        inner = (knots[:-1, None] + np.diff(knots)[:, None] * np.arange(8) / 8).ravel()
        x = np.unique(np.concatenate([inner, np.geomspace(max(low, high * 1e-9), high, 256)]))
        y = function(x)
        turns = np.flatnonzero(np.diff(np.diff(y) > 0)) + 1
        self.turning_points: Floats = x[turns]
        self._branches = []
        for first, last in pairwise([0, *turns, x.size - 1]):
            direction = 1 if y[last] >= y[first] else -1
            self._branches.append((y[first : last + 1][::direction], x[first : last + 1][::direction]))

    def near(self, y: Floats) -> Floats:
        """Approximate solutions along the last axis: one for each monotone branch, or its end if it has none."""
        return np.concatenate([np.interp(y, *branch) for branch in self._branches], axis=-1)

    def exact(self, y: Floats) -> Floats:
        """Every solution for any of `y`, to rounding error."""
        return np.concatenate([self._on_branch(y[(y > ys[0]) & (y < ys[-1])], ys, xs) for ys, xs in self._branches])

    def _on_branch(self, y: Floats, ys: Floats, xs: Floats) -> Floats:
        cell = ys.searchsorted(y)
        low, high = np.sort([xs[cell - 1], xs[cell]], axis=0)
        size = np.maximum(np.abs(ys[cell]), np.abs(ys[cell - 1])) * (1 if xs[-1] > xs[0] else -1)

        def shortfall(rows: Indices, x: Floats) -> Floats:
            return np.asarray((y[rows] - self._function(x)) / size[rows])

        scale = (high - low) * np.abs(size) / (ys[cell] - ys[cell - 1])
        return falling_roots(shortfall, np.interp(y, ys, xs), scale, bracket=(low, high), close=1e-14)
