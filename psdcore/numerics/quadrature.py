"""Adaptive quadrature in log space, for many integrals at once.

Each of R *rows* has a weight w(x) and K factors g(x). The result is log ∫ w, and the log of each
weighted mean ∫ w g / ∫ w, all to the same relative accuracy however small they are.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import AccuracyError
from .arrays import LOG_ZERO, Floats, log, slices
from .cells import CellTree
from .panels import Panels
from .rules import Rule, lobatto_kronrod

TOLERANCE = 2e-7
"""Bound on the relative error of the coarse rule. The fine rule, which is returned, does far better."""


class Effort(NamedTuple):
    """The order of an integral's rule, and the bound on its coarse error."""

    order: int
    tolerance: float


FULL_EFFORT, ROUGH_EFFORT = Effort(11, TOLERANCE), Effort(7, 4e-4)

_ROUNDING = 32 * np.finfo(float).eps
_MAX_ROUNDS = 120
_MAX_ADDED_SUMS = 8_000_000
_CHUNK = 1 << 16
# A log may rise this far between nodes in a panel that the rule resolves.
_RESOLVED_RISE = 1.0
# A panel whose upper bound is this far below its row's highest, in the log, is evaluated only when it could matter.
_DEFERRED_LOG_DEPTH = 36.0
# On a cell the fine rule gains less over the coarse one, so the error estimate is multiplied by this.
_CELL_MARGIN = 16.0


Integrand = Callable[[Panels, Floats], tuple[Floats, Floats]]
"""From panels and their nodes (N, 1, P) to the log weight (N, 1, P) and log factors (N, K, P)."""


@dataclass(frozen=True, eq=False)
class Integrals:
    log_total: Floats
    """Shape (R,): log ∫ w."""
    log_means: Floats
    """Shape (K, R)."""
    panels: Panels
    """The final mesh, without the `negligible` panels."""
    log_shares: Floats
    """Shape (1 + K, P): each panel's share of its row's ∫ w, and of each ∫ w g."""
    negligible: Panels
    """Those that their ceilings spared an evaluation."""

    def whole_mesh(self) -> tuple[Panels, Floats]:
        """For a single row: all its panels from low to high, and their `log_shares`."""
        panels = self.panels + self.negligible
        shares = np.pad(self.log_shares, ((0, 0), (0, len(self.negligible))), constant_values=LOG_ZERO)
        order = panels.low.argsort(kind="stable")
        return panels[order], shares[:, order]


def integrate(
    integrand: Integrand,
    panels: Panels,
    factors: int,
    *,
    rule: Rule | None = None,
    log_ceilings: Floats | None = None,
    cells: CellTree | None = None,
    tolerance: float = TOLERANCE,
) -> Integrals:
    """Refine `panels`, inside which the integrand is smooth, until every integral has converged.

    `log_ceilings` bounds each panel's ∫ w and ∫ w g from above. A panel that has one is evaluated
    only if it could matter. With `cells`, a panel may be a cell, whose quadrature weights hold part of w.
    Raises `AccuracyError` where the tolerance is out of reach.
    """
    rule = rule or lobatto_kronrod(11)
    limit = len(panels) + _MAX_ADDED_SUMS // (1 + factors)
    asleep, ceilings = panels[:0], np.empty(0)
    if log_ceilings is not None:
        ceilings = np.maximum(log_ceilings, LOG_ZERO)
        deep = ceilings < np.maximum.reduceat(ceilings, panels.starts())[panels.row] - _DEFERRED_LOG_DEPTH
        panels, asleep, ceilings = panels[~deep], panels[deep], ceilings[deep]
    sums = _measure(integrand, panels, factors, rule, cells)

    for _ in range(_MAX_ROUNDS):
        # Removing the row's scale first keeps a huge log weight from rounding the means.
        starts = panels.starts()
        scale = np.maximum.reduceat(sums[0, 0], starts)
        values, errors = np.maximum(sums[1:] + (sums[0] - scale[panels.row]), LOG_ZERO)
        totals = np.logaddexp.reduceat(values, starts, axis=1)
        row_totals = totals[:, panels.row]
        relative_errors = np.exp(np.minimum(errors - row_totals, 0.0)) * (errors > LOG_ZERO)
        row_errors = np.add.reduceat(relative_errors, starts, axis=1)
        if len(asleep):
            # A ceiling counts against the least of its row's integrals.
            least = totals.min(axis=0)[asleep.row]
            doubts = np.exp(np.minimum(ceilings - scale[asleep.row] - least, 0.0)) * (ceilings > LOG_ZERO)
            row_errors += np.bincount(asleep.row, doubts, starts.size)
        failing = row_errors > tolerance
        if not failing.any():
            if np.isnan(totals).any():
                break
            totals[totals <= LOG_ZERO / 2] = -np.inf
            log_total = np.where(scale > LOG_ZERO / 2, totals[0] + scale, -np.inf)
            return Integrals(log_total, totals[1:] - totals[0], panels, values - row_totals, asleep)

        offenders = np.add.reduceat(relative_errors > tolerance * 1e-6, starts, axis=1, dtype=float)
        woken = asleep
        if len(asleep):
            offenders += np.bincount(asleep.row, doubts > tolerance * 1e-6, starts.size)
        allowed = np.where(failing, 0.5 * tolerance / np.maximum(offenders, 1), np.inf)
        if len(asleep):
            wake = doubts > allowed.min(axis=0)[asleep.row]
            woken, asleep, ceilings = asleep[wake], asleep[~wake], ceilings[~wake]
        redo = (relative_errors > allowed[:, panels.row]).any(axis=0)
        coarse = panels[redo]
        # With few panels a round costs more than its nodes do, so cut finer.
        pieces = 4 if len(coarse) * (1 + factors) < 48 else 2
        fresh = (cells.split(coarse, pieces) if cells else coarse.split(pieces)) + woken
        panels = panels[~redo] + fresh
        if len(panels) > limit:
            break
        order = panels.row.argsort(kind="stable")
        panels = panels[order]
        sums = np.concatenate([sums[..., ~redo], _measure(integrand, fresh, factors, rule, cells)], axis=2)
        sums = sums[..., order]
    raise AccuracyError(
        "An integral did not settle to 1e-6. Check for extreme values: "
        "noise near zero, or a total very far from what the prior can give."
    )


def _measure(integrand: Integrand, panels: Panels, factors: int, rule: Rule, cells: CellTree | None) -> Floats:
    """Shape (3, 1 + K, P): a panel's log scale, then its log integrals and log errors on that scale."""
    count = rule.nodes.size
    sums = np.empty((3, 1 + factors, len(panels)))
    for part in slices(len(panels), _CHUNK // (count * (1 + factors))):
        some = panels[part]
        log_weight, log_factors = integrand(some, some.nodes(rule))
        scale = log_weight.max(axis=0, initial=LOG_ZERO)
        logs = np.empty((count, 1 + factors, len(some)))
        np.subtract(log_weight, scale, out=logs[:, :1])
        np.add(logs[:, :1], log_factors, out=logs[:, 1:])
        np.maximum(logs, LOG_ZERO, out=logs)
        peak = logs.max(axis=0)
        logs -= peak
        flat = logs.reshape(count, -1)

        # A concave log lies under the lines continued from both neighbouring gaps. Where they rise
        # well above every node a peak may hide, and the error estimate grows by as much.
        lines = rule.extensions @ flat
        rise = np.minimum(lines[: count - 1], lines[count - 1 :]).max(axis=0, initial=_RESOLVED_RISE)
        if cells:
            value, coarse = np.einsum("wnp,nkp->wkp", cells.weights(some, rule), np.exp(logs))
            value, error = np.abs(value), np.abs(value - coarse) * _CELL_MARGIN
            if cells.rough_curves.size:
                error += value * _smoothing_error(integrand, some, cells)
        else:
            value, error = np.abs(rule.value_and_error @ np.exp(flat)).reshape(2, *peak.shape)
        error *= error > value * (_ROUNDING * np.abs(scale) + _ROUNDING * np.abs(peak))

        peak += some.log_widths()
        sums[0, :, part] = scale
        sums[1, :, part] = np.log(value) + peak
        sums[2, :, part] = log(error) + peak + (rise.reshape(peak.shape) - _RESOLVED_RISE)
    return sums


def _smoothing_error(integrand: Integrand, panels: Panels, cells: CellTree) -> Floats:
    """Shape (1 + K, P): the relative second-order change if each curve missed by its largest residual throughout."""
    nudged = cells.nudged(panels)
    log_weight, log_factors = integrand(nudged, nudged.nodes(lobatto_kronrod(2)))
    logs = np.maximum(np.concatenate([log_weight, log_weight + log_factors], axis=1), LOG_ZERO)
    logs = logs.reshape(*logs.shape[:2], -1, len(panels))
    up, down = np.split(np.clip(logs[:, :, 1:] - logs[:, :, :1], -1e3, 1e3), 2, axis=2)
    # The slope and the bend of the log are kept apart, so that they cannot cancel.
    return np.asarray(((up * up + down * down) / 4 + np.abs(up + down) / 2).sum(axis=2).max(axis=0))


def log_integrals(log_function: Callable[[Panels, Floats], Floats], panels: Panels) -> Floats:
    """log ∫ exp(log_function) for each row."""
    return integrate(lambda some, x: (log_function(some, x), x[:, :0]), panels, 0).log_total
