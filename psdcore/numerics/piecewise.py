"""Costly, smooth densities as Chebyshev series of their logs, in pieces that are refined only where they matter."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from ..errors import AccuracyError
from .arrays import LOG_ZERO, Floats, Indices, Mask, log
from .panels import Panels
from .quadrature import Integrals, integrate
from .rules import lobatto_kronrod

_DEGREE = 16
_NODES = -np.cos(np.pi * np.arange(_DEGREE + 1) / _DEGREE)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, _DEGREE))
# A piece that stays this far below a result, in the log, cannot matter to it.
_NEGLIGIBLE = 24.0
# A piece this far below a result has its tolerance relaxed in proportion to any further drop, by at most e¹².
_SLIGHT, _MOST_SLACK = 5.0, 12.0
_MAX_ROUNDS = 60
_MAX_ADDED = 200


class PiecewiseDensities:
    """R densities. `log_density(row, x)` takes rows (P,) and points (N, P). They need not be normalised.

    The sorted `breaks` (R, B) give the first pieces. If more is needed, a row is extended most of the way to `limits`
    (2, R), and by at least `margin` (R,). `tolerance` (R,) is for the log.
    """

    def __init__(
        self,
        log_density: Callable[[Indices, Floats], Floats],
        breaks: Floats,
        limits: Floats,
        margin: Floats,
        tolerance: Floats,
    ) -> None:
        self._log_density, self._limits, self._margin, self._tolerance = log_density, limits, margin, tolerance
        self._pieces = Panels(np.empty(0, dtype=np.intp), np.empty(0), np.empty(0))
        self._values = np.empty((_NODES.size, 0))
        self._replace(np.empty(0, dtype=bool), Panels.between(breaks))

    def log_tails(self, row: Indices, threshold: Floats, sign: Floats) -> Floats:
        """Shape (Q,): the log of the integral beyond each threshold, which may be infinite."""
        return self._integrated(row, threshold, sign)[0].log_total

    def moments(self) -> Floats:
        """Shape (3, R): the log of the whole integral, the mean and the standard deviation."""
        rows, rule = np.arange(self._margin.size), lobatto_kronrod(11)
        found, log_function = self._integrated(rows, np.full(rows.size, -np.inf), np.ones(rows.size))
        panels = found.panels[found.log_shares[0] > -_NEGLIGIBLE]
        x = panels.nodes(rule)
        weight = np.exp(log_function(panels, x) + panels.log_widths() - found.log_total[panels.row])[:, 0]
        weight *= rule.weights[0][:, None]
        mass = np.bincount(panels.row, weight.sum(axis=0))
        mean = np.bincount(panels.row, (weight * x[:, 0]).sum(axis=0)) / mass
        variance = np.bincount(panels.row, (weight * (x[:, 0] - mean[panels.row]) ** 2).sum(axis=0)) / mass
        return np.array([found.log_total, mean, np.sqrt(variance)])

    def _replace(self, gone: Mask, added: Panels) -> None:
        pieces = self._pieces[~gone] + added
        values = np.hstack([self._values[:, ~gone], self._log_density(added.row, _nodes(added))])
        order = np.lexsort((pieces.low, pieces.row))
        self._pieces, self._values = pieces[order], np.maximum(values[:, order], LOG_ZERO)
        self._series = _TO_SERIES @ self._values
        allowed = self._tolerance[self._pieces.row] + 1e-13 * np.abs(self._series[0])
        self._log_excess = log(np.abs(self._series[-2:]).max(axis=0) / allowed)

    def _overlaps(self, row: Indices, threshold: Floats, sign: Floats) -> tuple[Indices, Indices]:
        """Pairs of a query and a piece that reaches beyond its threshold."""
        pieces = self._pieces
        first, counts = pieces.starts()[row], np.bincount(pieces.row)[row]
        query = np.arange(row.size).repeat(counts)
        piece = np.arange(query.size) + (first - counts.cumsum() + counts)[query]
        reaches = np.where(sign[query] > 0, pieces.high[piece] > threshold[query], pieces.low[piece] < threshold[query])
        return query[reaches], piece[reaches]

    def _refined(self, row: Indices, threshold: Floats, sign: Floats) -> tuple[Indices, Indices]:
        """Refine the pieces until all that matter have converged, and return the (query, piece) pairs that matter."""
        for _ in range(_MAX_ROUNDS):
            pieces, (query, piece) = self._pieces, self._overlaps(row, threshold, sign)
            beyond = sign[query] * (_nodes(pieces)[:, piece] - threshold[query]) > 0
            level = np.full(row.size, -np.inf)
            np.maximum.at(level, query, np.where(beyond, self._values[:, piece], -np.inf).max(axis=0) - _NEGLIGIBLE)
            height = self._values.max(axis=0)[piece] - level[query]
            matters, slack = height >= 0, np.clip(_NEGLIGIBLE - _SLIGHT - height, 0, _MOST_SLACK)
            rough = np.zeros(len(pieces), dtype=bool)
            rough[piece[matters & (self._log_excess[piece] >= slack)]] = True
            added = pieces[rough].split(2) + self._extensions(row, threshold, sign, level)
            if not len(added):
                return query[matters], piece[matters]
            if np.bincount(added.row).max() > _MAX_ADDED:
                break
            self._replace(rough, added)
        raise AccuracyError("A density did not settle. Check for a cut that is very far from the total.")

    def _extensions(self, row: Indices, threshold: Floats, sign: Floats, level: Floats) -> Panels:
        """New pieces that extend a row past an end at which some query's density is not yet negligible."""
        pieces = self._pieces
        first = pieces.starts()
        last, added = np.append(first[1:], len(pieces)) - 1, pieces[:0]
        ends = (-1, pieces.low[first], self._values[0, first]), (1, pieces.high[last], self._values[-1, last])
        for (side, end, value), limit in zip(ends, self._limits, strict=True):
            open_tail, past = sign == side, side * (threshold - end[row]) > 0
            # A tail's far end is judged by its slope, since its samples may lie far apart.
            alive = np.where(open_tail, past | (value[row] >= self._outer_level(row, threshold, side, level)), False)
            alive |= ~open_tail & past & (value[row] >= level)
            reach = np.full(end.size, -np.inf)
            np.maximum.at(reach, row[alive], np.where(open_tail, side * threshold, side * end[row])[alive])
            rows = np.unique(row[alive])
            start = np.maximum(reach, side * end)
            new = side * (start + np.maximum(0.9 * (side * limit - start), self._margin))[rows]
            added = added + Panels(rows, np.minimum(end[rows], new), np.maximum(end[rows], new))
        return added

    def _outer_level(self, row: Indices, threshold: Floats, side: int, level: Floats) -> Floats:
        """`level`, the negligible log density, raised where a converged piece shows the density at the threshold."""
        pieces, (query, piece) = self._pieces, self._overlaps(row, threshold, np.full(row.size, float(side)))
        holds = (pieces.low[piece] <= threshold[query]) & (threshold[query] <= pieces.high[piece])
        query, piece, raised = query[holds], piece[holds], level.copy()
        # Until the piece has converged, an infinite level puts off the extension.
        settled = self._log_excess[piece] < _MOST_SLACK
        at = np.where(settled, self._interpolated(piece, threshold[query]) - _NEGLIGIBLE, np.inf)
        raised[query] = np.maximum(level[query], at)
        return raised

    def _interpolated(self, piece: Indices, x: Floats) -> Floats:
        low, high = self._pieces.low[piece], self._pieces.high[piece]
        return np.asarray(chebyshev.chebval((2 * x - low - high) / (high - low), self._series[:, piece], tensor=False))

    def _integrated(
        self, row: Indices, threshold: Floats, sign: Floats
    ) -> tuple[Integrals, Callable[[Panels, Floats], Floats]]:
        query, piece = self._refined(row, threshold, sign)
        pieces, above = self._pieces, sign[query] > 0
        low = np.where(above, np.maximum(pieces.low[piece], threshold[query]), pieces.low[piece])
        high = np.where(above, pieces.high[piece], np.minimum(pieces.high[piece], threshold[query]))
        keys = pieces.row + 1j * pieces.low

        def log_function(some: Panels, x: Floats) -> Floats:
            return self._interpolated(keys.searchsorted(row[some.row] + 1j * some.low, side="right") - 1, x)

        panels = Panels(query, low, high)
        return integrate(lambda some, x: (log_function(some, x), x[:, :0]), panels, 0), log_function


def _nodes(pieces: Panels) -> Floats:
    return np.asarray(pieces.low + (pieces.high - pieces.low) * (_NODES[:, None] + 1) / 2)
