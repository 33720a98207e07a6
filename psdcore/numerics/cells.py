"""Quadrature against a density with thousands of kinks, at the cost of a smooth one.

The pieces between knots are grouped into a binary tree of *cells*. A cell's Legendre moments give weights
that integrate any polynomial against the density exactly, so only the rest of the integrand must be smooth.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import legendre

from .arrays import LOG_ZERO, Floats, Indices, Mask, log
from .panels import Panels
from .rules import Rule, lobatto_kronrod

_DEGREE = 20
_LEAST_PIECES = 8
# A piece whose own mass is less sure than this stays out of every cell.
_RESOLVED = 1e-10
# An uneven density makes some weights negative. Past this sum of their sizes, too much would cancel.
_MOST_WEIGHT = 1.3


class Cells:
    """`log_density` is smooth between `knots`. No cell reaches across those that are `fixed`.

    Each cell is stored under the index of the knot that halves it. Index 0 stands for any plain panel.
    """

    def __init__(self, log_density: Callable[[Floats], Floats], knots: Floats, fixed: Floats) -> None:
        self._knots = knots
        size = max(1 << (knots.size - 2).bit_length(), _LEAST_PIECES)
        self._moments, self._log_mean = np.zeros((size, _DEGREE + 1)), np.zeros(size)
        self._usable = np.zeros(size, dtype=bool)
        self._moments[0, 0] = self._usable[0] = 1

        # Order 8 is exact for a line times a polynomial of `_DEGREE`.
        rule, group = lobatto_kronrod(8), _LEAST_PIECES
        pieces = Panels.between(knots[None])
        x = pieces.nodes(rule)[:, 0]
        logs = log_density(x)
        scale = logs.max(axis=0, initial=LOG_ZERO)
        values = np.exp(logs - scale)
        mass, error = rule.readings @ values
        weights, scale = values * rule.weights[0][:, None], scale + pieces.log_widths()
        resolved = np.abs(error) <= _RESOLVED * mass

        fixed_before, rule = fixed.searchsorted(knots), lobatto_kronrod(11)
        span = 1
        while span < size:
            span *= group
            first = np.arange(0, knots.size - 1, span)
            last, starts = np.minimum(first + span, knots.size - 1), first // (span // group)
            low, width, parent = knots[first], knots[last] - knots[first], np.arange(scale.size) // group
            top = np.maximum.reduceat(scale, starts)
            basis = legendre.legvander(2 * (x - low[parent]) / width[parent] - 1, _DEGREE)
            moments = np.add.reduceat(np.einsum("np,npk->pk", weights * np.exp(scale - top[parent]), basis), starts)
            scale = np.maximum(top + log(moments[:, 0]), LOG_ZERO)
            moments[moments[:, 0] == 0, 0] = 1.0
            moments /= moments[:, :1].copy()
            both = rule.from_moments @ moments.T
            resolved = np.logical_and.reduceat(resolved, starts)

            even = np.abs(both).sum(axis=1).max(axis=0) < _MOST_WEIGHT
            usable = resolved & even & (fixed_before[last] == fixed_before[first + 1])
            index = first + span // 2
            self._moments[index], self._log_mean[index], self._usable[index] = moments, scale - np.log(width), usable
            x, weights, group = low + width * rule.nodes[:, None], both[0], 2

        self.widest: Panels = self._descend(np.zeros(1, dtype=int), np.zeros(1, dtype=int), np.array([knots.size - 1]))
        """The fewest panels that cover the knots."""

    def cover(self, breaks: Floats) -> Panels:
        """A row of panels for each row of `breaks`. A piece is split at each break, and a cell holds at most one."""
        rows = np.arange(len(breaks)).repeat(len(self.widest))

        def crowded(row: Indices, low: Floats, high: Floats) -> Mask:
            return np.asarray(((breaks[row] > low[:, None]) & (breaks[row] < high[:, None])).sum(axis=1) > 1)

        first, last = np.tile(self._ends(self.widest), len(breaks))
        panels = self._descend(rows, first, last, crowded)
        low, high = panels.low[:, None], panels.high[:, None]
        inner = np.clip(breaks[panels.row], low, np.where(self._index(panels)[:, None] > 0, low, high))
        parts = Panels.between(np.hstack([low, np.sort(inner, axis=1), high]))
        return Panels(panels.row[parts.row], parts.low, parts.high).ordered()

    def split(self, panels: Panels, pieces: int) -> Panels:
        """Cells into the cells within them, and plain panels into equal pieces."""
        index = self._index(panels)
        cells, middle = panels[index > 0], index[index > 0]
        first, last = self._ends(cells)
        halves = self._descend(np.tile(cells.row, 2), np.append(first, middle), np.append(middle, last))
        return halves + panels[index == 0].split(pieces)

    def weights(self, panels: Panels, rule: Rule) -> Floats:
        """Shape (2, N, P): the fine and coarse weights, which hold a cell's density relative to its mean."""
        return np.asarray(rule.from_moments @ self._moments[self._index(panels), : rule.nodes.size].T)

    def levelled(self, panels: Panels, log_density: Floats) -> Floats:
        """The log density at the panels' nodes, with each cell's mean in place of its own."""
        index = self._index(panels)
        return np.where(index > 0, self._log_mean[index], log_density)

    def _ends(self, panels: Panels) -> tuple[Indices, Indices]:
        return self._knots.searchsorted(panels.low, side="right") - 1, self._knots.searchsorted(panels.high)

    def _index(self, panels: Panels) -> Indices:
        return _middle(*self._ends(panels))

    def _descend(
        self,
        row: Indices,
        first: Indices,
        last: Indices,
        too_wide: Callable[[Indices, Floats, Floats], Mask] | None = None,
    ) -> Panels:
        """Halve runs of pieces until each is a usable cell or a single piece."""
        done = []
        while True:
            middle = _middle(first, last)
            halve = ~self._usable[middle]
            if too_wide:
                halve |= too_wide(row, self._knots[first], self._knots[last]) & (middle > 0)
            done.append(np.array([row, first, last])[:, ~halve])
            if not halve.any():
                row, first, last = np.concatenate(done, axis=1)
                return Panels(row, self._knots[first], self._knots[last])
            row, middle = np.tile(row[halve], 2), middle[halve]
            first, last = np.append(first[halve], middle), np.append(middle, last[halve])


def _middle(first: Indices, last: Indices) -> Indices:
    """The knot that halves a run of pieces, a power of two past its first; 0 for one piece or less."""
    exponent = np.frexp(np.maximum(last - first - 1, 1))[1] - 1
    return np.where(last - first > 1, first + (1 << exponent), 0)
