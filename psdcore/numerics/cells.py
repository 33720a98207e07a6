"""Quadrature across thousands of kinks or point masses, at the cost of a smooth integrand.

The pieces between knots are grouped into a binary tree of *cells*. A cell's Legendre moments give weights that
integrate any polynomial against its density and its point masses, so only the rest of the integrand must be smooth.

That rest may depend on curves with kinks of their own. Within a cell each is replaced by its least-squares polynomial.
The residual averages to zero against any smooth function, so it changes the integral only in second order.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre

from .arrays import LOG_ZERO, Floats, Indices, Mask, log
from .panels import Panels
from .rules import Rule, lobatto_kronrod

_DEGREE = 20
_CURVE_DEGREE = _DEGREE // 2
_MANY_PIECES = 2048
# A piece whose own mass is less sure than this stays out of every cell.
_RESOLVED = 1e-10
# An uneven density makes some weights negative. If their absolute values add up to more, too much would cancel.
_MOST_WEIGHT = 1.3
# A cell whose mass lies at a few points still has a fit.
_RIDGE = 1e-14 * np.eye(_CURVE_DEGREE + 1)
# A smaller residual is rounding error, and with a larger one hardly any integral would accept the cell.
_LEAST_RESIDUAL, _MOST_RESIDUAL = 1e-12, 1e-4


@dataclass(frozen=True, eq=False)
class _NudgedPanels(Panels):
    nudge: Floats
    """Shape (curves, P): added to the cells' polynomials."""


class CellTree:
    """`log_density` is smooth between `knots`, and `log_masses` lie on them. No cell spans one that is `fixed`.

    `curves` stacks functions along a new first axis, in units in which 1 is a large change.
    Each cell is stored under the index of the knot that halves it. Index 0 stands for any plain panel or point.
    """

    def __init__(
        self,
        log_density: Callable[[Floats], Floats],
        knots: Floats,
        log_masses: Floats,
        fixed: Floats,
        curves: Callable[[Floats], Floats] | None = None,
    ) -> None:
        # Order 8 is exact for a line times a polynomial of `_DEGREE`. Order 4 serves a piece that is small in its cell.
        order, group, most_share = (8, 8, 1.0) if knots.size < _MANY_PIECES else (4, 32, 1 / 8)
        x, weights, scale, resolved = _sampled(log_density, knots, lobatto_kronrod(order))
        self._knots, self._has_density, self._has_mass = knots, np.append(scale > LOG_ZERO, False), log_masses > -np.inf
        widest_piece = np.diff(knots) * self._has_density[:-1]
        if self._has_mass.any():
            # A cell holds the mass on its first knot, and leaves that on its last to the next.
            top, used = np.maximum(scale, log_masses[:-1]), slice(None if self._has_density.any() else 0)
            x = np.vstack([x[used], np.where(self._has_mass[:-1], knots[:-1], x[0])])
            weights, scale = np.vstack([weights[used] * np.exp(scale - top), np.exp(log_masses[:-1] - top)]), top
        values: Floats = curves(x) if curves else np.empty((0, *x.shape))
        residuals = np.zeros((len(values), scale.size))

        size = max(1 << (knots.size - 2).bit_length(), group)
        self._moments, self._log_mean = np.zeros((size, _DEGREE + 1)), np.zeros(size)
        self._series, self._residuals = np.zeros((size, _CURVE_DEGREE + 1, len(values))), np.zeros((len(values), size))
        self._usable = np.zeros(size, dtype=bool)
        self._moments[0, 0] = self._usable[0] = 1

        fixed_before, rule = fixed.searchsorted(knots), lobatto_kronrod(11)
        at_nodes = legendre.legvander(2 * rule.nodes - 1, _CURVE_DEGREE)
        span = 1
        while span < size:
            span *= group
            first = np.arange(0, knots.size - 1, span)
            last, starts = np.minimum(first + span, knots.size - 1), first // (span // group)
            low, width, parent = knots[first], knots[last] - knots[first], np.arange(scale.size) // group
            top = np.maximum.reduceat(scale, starts)
            basis = legendre.legvander(2 * (x - low[parent]) / width[parent] - 1, _DEGREE)
            weights = weights * np.exp(scale - top[parent])
            moments = np.add.reduceat(np.einsum("np,npk->pk", weights, basis), starts)
            scale = np.maximum(top + log(moments[:, 0]), LOG_ZERO)
            moments[moments[:, 0] == 0, 0] = 1.0
            weights /= moments[parent, 0]
            moments /= moments[:, :1].copy()
            both = rule.from_moments @ moments.T
            index = first + span // 2

            if curves:
                basis = basis[..., : _CURVE_DEGREE + 1]
                sums = np.add.reduceat(np.einsum("cnp,npk->pkc", weights * values, basis), starts)
                series = np.linalg.solve((at_nodes.T * both[0].T[:, None]) @ at_nodes + _RIDGE, sums)
                misses = np.abs(values - np.einsum("npk,ckp->cnp", basis, series.T.take(parent, axis=2))).max(axis=1)
                residuals = np.maximum.reduceat(residuals + misses, starts, axis=1)
                self._series[index], self._residuals[:, index] = series, residuals
                values = np.asarray(at_nodes @ series, float).T

            resolved, widest_piece = (
                np.logical_and.reduceat(resolved, starts),
                np.maximum.reduceat(widest_piece, starts),
            )
            usable = resolved & (widest_piece <= most_share * width) & (fixed_before[last] == fixed_before[first + 1])
            usable &= np.abs(both).sum(axis=1).max(axis=0) < _MOST_WEIGHT
            usable &= (self._residuals[:, index] < _MOST_RESIDUAL).all(axis=0)
            self._moments[index], self._log_mean[index], self._usable[index] = moments, scale - np.log(width), usable
            x, weights, group = low + width * rule.nodes[:, None], both[0], 2

        self.rough_curves: Indices = np.flatnonzero((self._residuals[:, self._usable] > _LEAST_RESIDUAL).any(axis=1))
        """Those that differ from their polynomials."""
        end = knots.size - 1
        self._widest = self._descend(np.array([[0, 0], [0, end], [end, end]]))[1:]
        self.fewest_panels = sum(map(len, self._panels(np.vstack([0 * self._widest[0], self._widest]))))

    def cover(self, breaks: Floats) -> Panels:
        """A row of panels for each row of `breaks`. A piece is split at each break, and a cell holds at most one."""
        rows = np.arange(len(breaks)).repeat(self._widest.shape[1])

        def crowded(row: Indices, low: Floats, high: Floats) -> Mask:
            return np.asarray(((breaks[row] > low[:, None]) & (breaks[row] < high[:, None])).sum(axis=1) > 1)

        panels, points = self._panels(self._descend(np.vstack([rows, np.tile(self._widest, len(breaks))]), crowded))
        low, high = panels.low[:, None], panels.high[:, None]
        inner = np.clip(breaks[panels.row], low, np.where(self._index(panels)[:, None] > 0, low, high))
        parts = Panels.between(np.hstack([low, np.sort(inner, axis=1), high]))
        return (Panels(panels.row[parts.row], parts.low, parts.high) + points).ordered()

    def split(self, panels: Panels, pieces: int) -> Panels:
        """Split each cell into its child cells, and each plain panel into `pieces` equal parts."""
        index = self._index(panels)
        cells, middle = panels[index > 0], index[index > 0]
        first, last = self._ends(cells)
        halves, points = self._panels(self._descend(np.hstack([[cells.row, first, middle], [cells.row, middle, last]])))
        return halves + points + panels[index == 0].split(pieces)

    def weights(self, panels: Panels, rule: Rule) -> Floats:
        """Shape (2, N, P): the fine and coarse rules' weights, which include a cell's density over its mean."""
        return np.asarray(rule.from_moments @ self._moments[self._index(panels), : rule.nodes.size].T)

    def with_cell_means(self, panels: Panels, log_density: Floats) -> Floats:
        """The log density at the panels' nodes, replaced within each cell by the log of the cell's mean density."""
        index = self._index(panels)
        return np.where(index > 0, self._log_mean[index], log_density)

    def smoothed(self, panels: Panels, x: Floats, values: Floats) -> Floats:
        """The curves' `values` at the panels' nodes `x`, with each cell's polynomials in place of the rough ones."""
        index, width = self._index(panels), panels.high - panels.low
        basis = legendre.legvander(2 * (x[:, 0] - panels.low) / (width + (width == 0)) - 1, _CURVE_DEGREE)
        smooth = values + panels.nudge[:, None, None] if isinstance(panels, _NudgedPanels) else values.copy()
        for curve in self.rough_curves:
            fitted = np.einsum("npk,kp->np", basis, self._series[index, :, curve].T.copy())
            smooth[curve, :, 0] += (fitted - values[curve, :, 0]) * (index > 0)
        return smooth

    def nudged(self, panels: Panels) -> Panels:
        """The panels 1 + 2C times over: as they are, and with each rough curve moved up by its residual, then down."""
        steps = np.eye(len(self._residuals))[:, self.rough_curves]
        steps = np.hstack([0 * steps[:, :1], steps, -steps])
        nudge = steps[..., None] * self._residuals[:, None, self._index(panels)]
        copies = panels[np.tile(np.arange(len(panels)), steps.shape[1])]
        return _NudgedPanels(copies.row, copies.low, copies.high, nudge.reshape(len(steps), -1))

    def _ends(self, panels: Panels) -> tuple[Indices, Indices]:
        return self._knots.searchsorted(panels.low, side="right") - 1, self._knots.searchsorted(panels.high)

    def _index(self, panels: Panels) -> Indices:
        return _middle(*self._ends(panels))

    def _descend(self, runs: Indices, too_wide: Callable[[Indices, Floats, Floats], Mask] | None = None) -> Indices:
        """Halve runs of pieces, each a column of its row and its end knots, until each is a usable cell or a piece."""
        done = []
        while True:
            row, first, last = runs
            middle = _middle(first, last)
            halve = ~self._usable[middle]
            if too_wide:
                halve |= too_wide(row, self._knots[first], self._knots[last]) & (middle > 0)
            done.append(runs[:, ~halve])
            if not halve.any():
                return np.concatenate(done, axis=1)
            runs, middle = runs[:, halve], middle[halve]
            runs = np.concatenate([runs, runs], axis=1)
            runs[2, : middle.size] = runs[1, middle.size :] = middle

    def _panels(self, runs: Indices) -> tuple[Panels, Panels]:
        """The cells and pieces that hold anything, and the point masses that no cell holds."""
        row, first, last = runs
        is_cell, low = last - first > 1, self._knots[first]
        spans = Panels(row, low, self._knots[last])[is_cell | self._has_density[first]]
        return spans, Panels(row, low, low)[~is_cell & self._has_mass[first]]


def _sampled(log_density: Callable[[Floats], Floats], knots: Floats, rule: Rule) -> tuple[Floats, Floats, Floats, Mask]:
    """Each piece's nodes, their weights, the log of those weights' scale, and whether the rule resolves its mass."""
    pieces = Panels.between(knots[None])
    x = pieces.nodes(rule)[:, 0]
    logs = log_density(x)
    scale = logs.max(axis=0, initial=LOG_ZERO)
    values = np.exp(logs - scale)
    mass, error = rule.value_and_error @ values
    return x, values * rule.weights[0][:, None], scale + pieces.log_widths(), np.abs(error) <= _RESOLVED * mass


def _middle(first: Indices, last: Indices) -> Indices:
    """The knot that halves a run of pieces, a power of two past its first; 0 for one piece or less."""
    exponent = np.frexp(np.maximum(last - first - 1, 1))[1] - 1
    return np.where(last - first > 1, first + (1 << exponent), 0)
