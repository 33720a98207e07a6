"""The density of both charges at the nodes of a grid, and from it that of the prompt charge at any total."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ....numerics.arrays import Floats
from ....numerics.sampled import LocalPolynomials, SampledDensities

Query = Callable[[SampledDensities], tuple[Floats, Floats]]
"""Reads values and their error estimates from the densities."""


class Grid:
    """`logs` and their `errors` have the shape (late, prompt)."""

    def __init__(self, prompt: LocalPolynomials, late: LocalPolynomials, logs: Floats, errors: Floats) -> None:
        self._prompt, self._late, self._logs, self._errors = prompt, late, logs, errors

    def read(self, totals: Floats, query: Query, max_error: float) -> tuple[Floats, Floats]:
        """Apply `query` to the joint densities of the prompt charge and each total. Returns values and their errors."""
        values, relative_errors = query(_at(self, tuple(totals.tolist())))
        if totals.size > 1 or relative_errors.max() <= max_error:
            return values, relative_errors
        closer, less = query(_near_both_ends(self, float(totals[0])))
        return np.where(less < relative_errors, closer, values), np.minimum(less, relative_errors)

    def log_evidence(self, totals: Floats) -> Floats:
        """The log density of each total, whatever its error."""
        return np.asarray(_at(self, tuple(totals.tolist())).summaries(np.arange(totals.size))[0][0])

    def at(self, totals: tuple[float, ...]) -> SampledDensities:
        logs, errors = self._late.interpolated(self._logs, self._errors, np.array(totals)[:, None] - self._prompt.nodes)
        return SampledDensities(self._prompt, np.maximum(logs.T, self._logs.min()), errors.T)

    def near_both_ends(self, total: float) -> SampledDensities:
        """The density at one total, on nodes that are also fine where the late window is nearly empty.

        There it changes faster than the prompt nodes can follow.
        """
        prompt = self._prompt
        low, high = prompt.nodes[prompt.nodes < max(total, 0) / 2], (total - self._late.nodes)[::-1]
        high = high[(high > 1.5 * low[-1] - 0.5 * low[-2]) & (high < prompt.nodes[-1])]
        line = LocalPolynomials(np.append(low, high), prompt.points)
        logs, errors = prompt.interpolated(self._logs.T, self._errors.T, line.nodes[:, None].repeat(len(self._logs), 1))
        return Grid(line, self._late, logs.T, errors.T).at((total,))


_at, _near_both_ends = lru_cache(maxsize=24)(Grid.at), lru_cache(maxsize=12)(Grid.near_both_ends)
