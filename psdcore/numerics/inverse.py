"""All solutions of f(x) = y, for a cheap piecewise-smooth function that need not be monotone."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from .arrays import Floats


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
        """Rough solutions, one from each monotone branch along the last axis; a branch's end if it has none."""
        return np.concatenate([np.interp(y, *branch) for branch in self._branches], axis=-1)

    def exact(self, y: Floats) -> Floats:
        """Every solution for any of `y`, to rounding error."""
        return np.concatenate(
            [self.on_branch(y[(y > ys[0]) & (y < ys[-1])], index) for index, (ys, _) in enumerate(self._branches)]
        )

    def on_branch(self, y: Floats, index: int = 0) -> Floats:
        """The solutions on one branch, for values that it reaches."""
        ys, xs = self._branches[index]
        if xs.size < 2:
            return np.full_like(y, xs[0])
        cell = np.clip(ys.searchsorted(y), 1, ys.size - 1)
        ends = np.sort([xs[cell - 1], xs[cell]], axis=0)
        last, last_miss, x, miss = xs[cell - 1], ys[cell - 1] - y, xs[cell], ys[cell] - y
        for _ in range(6):
            change = miss - last_miss
            step = np.divide(miss * (x - last), change, out=np.zeros_like(x), where=change != 0)
            last, last_miss, x = x, miss, np.clip(x - step, *ends)
            miss = self._function(x) - y
        return np.asarray(x)
