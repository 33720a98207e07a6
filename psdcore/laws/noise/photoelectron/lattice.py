"""At one total, the prompt charge is a mixture of Gaussians: one for each pair of counts of cells.

A sum needs the Gaussians that straddle the cut. Those wholly past it are already added up in the table. `Lattice`
takes Q sums at once, and estimates from their terms the error due to the cells that they left out.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import log_ndtr, ndtr

from ....numerics.arrays import LOG_2PI, LOG_ZERO, SAFE_LINEAR, Floats, Indices, log, log_normal, log_sum, slices
from ....numerics.products import floored_exp
from .cells import CellTable
from .readout import Readout, aliasing

# Terms this far below the largest, in the log, are dropped. There are thousands, but they fall fast.
_DROP = 22.5
# A Gaussian whose mean is this many sd past the cut counts as passing entirely.
_SURE_SD = 6.0
# The aliasing varies slowly from term to term, so a sample of about this many shows it.
_CHECKED_TERMS = 96


@dataclass(frozen=True, eq=False)
class Sums:
    logs: Floats
    """Shape (Q,): the log of each sum. A tail or a density is multiplied by the density of the total."""
    extra: Floats
    """Shape (2, Q): the prompt charge's mean and sd, or in the first row the share from beyond tables."""
    log_edge_shares: Floats
    """Shape (3, Q): the log shares of the first row, the last row and the outermost columns."""
    aliasing: Floats
    """Shape (2, Q): the relative errors from skipping prompt counts, and late ones."""


class Lattice:
    """Sums at Q totals. Each takes every `step`-th total of cells in the table, between its `low` and its `high`."""

    def __init__(self, readout: Readout, table: CellTable, step: int, total: Floats, low: Floats, high: Floats) -> None:
        self._readout, self._table, self._total, totals = readout, table, total[:, None], table.totals
        skip = step // int(totals[1] - totals[0])
        first, last = totals.searchsorted(low, side="right") - 1, totals.searchsorted(high)
        span = int((last - first).max())
        # The rows must reach both ends without leaving the table.
        while -(-span // skip) * skip >= totals.size:
            skip -= 1
        span, self._step = -(-span // skip) * skip, skip * int(totals[1] - totals[0])
        self._rows = np.minimum(first, totals.size - 1 - span)[:, None] + np.arange(0, span + 1, skip)
        self._count = totals[self._rows]
        self._log_kernel = readout.log_total(self._total, self._count) + math.log(self._step)

    def evidence(self) -> Sums:
        """The density of the total, with the moments of the prompt charge."""
        readout, count = self._readout, self._count
        log_mass, mean, variance, aliased = self._table.row_moments[:, self._rows]
        terms = log_mass + self._log_kernel
        logs = log_sum(terms, axis=1)
        terms -= logs[:, None]
        weight, total_variance = np.exp(terms), readout.total_variance(count)
        means, variances = readout.prompt_given(self._total, count, mean)
        slope = 1 + readout.per_count * (self._total - count) / total_variance
        variances += variance * (slope**2 - readout.per_count**2 / total_variance)
        centre = (weight * means).sum(axis=1)
        sd = np.sqrt((weight * (variances + (means - centre[:, None]) ** 2)).sum(axis=1))
        errors = np.array([(weight * aliased).sum(axis=1), self._row_aliasing(weight)])
        return Sums(logs, np.array([centre, sd]), np.array([terms[:, 0], terms[:, -1], logs - np.inf]), errors)

    def _row_aliasing(self, weight: Floats) -> Floats:
        if self._step == 1:
            return np.zeros(len(weight))
        curvature = self._readout.curvature(self._count, self._total, self._readout.prompt + self._readout.late)
        return np.asarray((weight * aliasing(curvature, self._count, self._step)).sum(axis=1))

    def near_cut(self, charge: Floats, sign: float, reach_sd: Floats, *, beyond: bool = False) -> Sums:
        """The tails past these prompt charges, or with a `sign` of 0 the densities at them."""
        table, width = self._table, self._table.log_cells.shape[1]
        start, columns = self._columns(charge[:, None], sign, reach_sd[:, None])
        margin, sd = self._margins(charge[:, None], sign or 1.0, start, columns)
        first_cells = self._rows * width + start
        log_weight = sliding_window_view(table.log_cells.ravel(), columns)[first_cells]
        log_weight += self._log_kernel[..., None]
        # The log of a normal tail lies a little under minus half the squared shortfall.
        bounds = np.minimum(margin, 0.0) if sign else margin.copy()
        bounds *= bounds
        bounds *= -0.5
        bounds += log_weight
        if not sign:
            bounds -= np.log(sd) + LOG_2PI / 2

        def sure(layer: str) -> Floats:
            if not sign:
                return np.full(start.shape, -np.inf)
            tails = table.log_tails(layer, above=sign > 0)
            return np.asarray(tails[self._rows, start + columns * (sign > 0)] + self._log_kernel)

        log_sure = sure("log_cells")
        row_peaks = np.maximum(bounds.max(axis=2), log_sure)
        peak = row_peaks.max(axis=1, initial=LOG_ZERO)
        kept = np.flatnonzero(bounds > (peak - _DROP)[:, None, None])
        owner = kept // (bounds.size // peak.size)
        if sign:
            terms = _weighted_tails(log_weight.take(kept) - peak[owner], margin.take(kept))
        else:
            terms = np.exp(bounds.take(kept) - peak[owner])
        sure_terms = floored_exp(log_sure - peak[:, None])
        mass = np.bincount(owner, terms, peak.size) + sure_terms.sum(axis=1)

        def sure_share(layer: str) -> Floats:
            return np.asarray(floored_exp(sure(layer) - peak[:, None]).sum(axis=1) / mass)

        extra, errors = np.zeros((2, 2, peak.size))
        if beyond and table.log_beyond is not None:
            places = first_cells.take(kept // columns) + kept % columns
            shares = np.exp(table.log_beyond.take(places) - table.log_cells.take(places))
            extra[0] = np.bincount(owner, terms * shares, peak.size) / mass + sure_share("log_beyond")
        if self._step > 1:
            some = slice(None, None, max(int(np.bincount(owner, minlength=peak.size).min()) // _CHECKED_TERMS, 1))
            whose, places = owner[some], kept[some]
            seen = charge[whose] + sign * np.maximum(margin.take(places), 0.0) * sd.take(places)
            row, column = np.divmod(places, columns)
            found = self._aliasing(whose, table.stride * (start.take(row) + column + 0.0), self._count.take(row), seen)
            weight = terms[some] / mass[whose] * some.step
            errors[:] = [np.bincount(whose, weight * each, peak.size) for each in found]
            errors[1] += self._row_aliasing(sure_terms / mass[:, None])
            if table.stride > 1:
                errors[0] += sure_share("log_aliased")

        ends = np.full(peak.size, -np.inf)
        for end, is_open, side in ((0, start > 0, -1), (-1, (start + columns) * table.stride <= self._count, 1)):
            if sign * side <= 0:
                ends = np.maximum(ends, np.where(is_open, bounds[..., end], -np.inf).max(axis=1))
        edges = np.array([row_peaks[:, 0], row_peaks[:, -1], ends]) - peak
        return Sums(log(mass * table.stride) + peak, extra, edges, errors)

    def _margins(self, charge: Floats, sign: float, start: Indices, columns: int) -> tuple[Floats, Floats]:
        """Shapes (Q, rows, columns): how many sd each Gaussian's mean lies past the charge, and that sd.

        Along a row the mean is linear and the variance quadratic, so each is one matrix product.
        """
        readout, stride = self._readout, self._table.stride
        variance, prompt = readout.total_variance(self._count), stride * start
        pull, growth = (self._total - self._count) / variance, readout.per_count * stride
        own = readout.per_count * prompt + readout.prompt
        rest = readout.per_count * (self._count - prompt) + readout.late
        powers = np.vander(np.arange(float(columns)), 3, increasing=True).T
        margin = (sign * np.stack([prompt + own * pull - charge, stride + growth * pull], axis=-1)).reshape(-1, 2)
        spread = np.stack([own * rest, growth * (rest - own), np.full_like(own, -(growth**2))], axis=-1)
        margin, spread = margin @ powers[:2], (spread / variance[..., None]).reshape(-1, 3) @ powers
        # The floor acts only on more prompt counts than counts, which have no weight.
        least = 1 / (1 / readout.prompt + 1 / readout.late)
        sd = np.sqrt(np.maximum(spread, least, out=spread), out=spread)
        margin /= sd
        return margin.reshape(*start.shape, columns), sd.reshape(*start.shape, columns)

    def _aliasing(self, whose: Indices, prompt: Floats, count: Floats, charge: Floats) -> tuple[Floats, Floats]:
        """The relative errors of these terms from skipping prompt counts, and from skipping late ones."""
        readout, table, late = self._readout, self._table, count - prompt
        of_late = aliasing(readout.curvature(late, self._total[whose, 0] - charge, readout.late), late, self._step)
        if table.stride == 1:
            return np.zeros_like(of_late), of_late
        curvature = readout.curvature(prompt, charge, readout.prompt)
        of_prompt = aliasing(curvature, prompt, table.stride)
        if not table.sensor.is_ideal:
            of_prompt += aliasing(
                0.0, table.sensor.effective_count(prompt, late, np.minimum(prompt, late)), table.stride
            )
        return of_prompt, of_late

    def _columns(self, charge: Floats, sign: float, reach_sd: Floats) -> tuple[Indices, int]:
        """Each row's first column, and how many follow: to `reach_sd` short of the charge, and to `_SURE_SD` past."""
        readout, count, table = self._readout, self._count, self._table
        variance = readout.total_variance(count)
        pull = (self._total - count) / variance
        slope, offset = 1 + readout.per_count * pull, readout.prompt * pull
        # A total far below zero can turn the slope over. Such a row takes all its columns.
        usable, slope = slope > 0.05, np.maximum(slope, 0.05)
        centre, ends = (charge - offset) / slope, []
        for side in (-1, 1):
            reach = _SURE_SD if sign * side > 0 else reach_sd
            # Between the centre and the end, the Gaussian nearest to an even split of the variance is the widest.
            widest = reach * np.sqrt(variance) / 2 / slope
            near, far = np.clip(centre, 0, count), np.clip(centre + side * widest, 0, count)
            spreads = readout.per_count * np.array([near, far]) + readout.prompt
            spread = np.clip(variance / 2, spreads.min(axis=0), spreads.max(axis=0))
            end = centre + side * reach * np.sqrt(spread * np.maximum(1 - spread / variance, 0.0)) / slope
            # If the charge lies past every Gaussian, the nearest ones still count.
            end = np.minimum(end, count - 2 * table.stride) if side < 0 else np.maximum(end, 2 * table.stride)
            ends.append(np.where(usable, np.clip(end, 0, count), count * (side > 0)) / table.stride)
        first, width = np.floor(ends[0]).astype(np.intp), table.log_cells.shape[1]
        columns = min(int((np.ceil(ends[1]) - first).max()) + 1, width)
        return np.minimum(first, width - columns), columns


def _weighted_tails(log_weight: Floats, margin: Floats) -> Floats:
    if margin.min(initial=0.0) > -30:
        return np.asarray(ndtr(margin) * np.exp(log_weight))
    return np.asarray(np.exp(log_ndtr(margin) + log_weight))


def log_densities(readout: Readout, table: CellTable, total: float, charge: Floats) -> Floats:
    """The log joint density of one total and each of many prompt charges, from a whole table; NaN where it underflows.

    Given its cells each window's charge is independent, so the sum is one matrix product.
    """
    width, stride = table.log_cells.shape[1], table.stride
    count, peaks = stride * np.arange(float(width)), table.log_cells.max(axis=0, initial=LOG_ZERO)
    row, column = np.nonzero(count <= table.totals[:, None])
    cells = np.zeros((width, width))
    late = (table.totals // stride).astype(np.intp)[row] - column
    cells[column, late] = floored_exp(table.log_cells[row, column] - peaks[column])
    logs = np.empty(charge.size)
    for part in slices(charge.size, (1 << 15) // width):
        first = peaks + log_normal(charge[part, None] - count, readout.per_count * count + readout.prompt)
        second = log_normal(total - charge[part, None] - count, readout.per_count * count + readout.late)
        scales = first.max(axis=1, keepdims=True), second.max(axis=1, keepdims=True)
        sums = (floored_exp(first - scales[0]) @ cells * floored_exp(second - scales[1])).sum(axis=1)
        logs[part] = np.where(sums > SAFE_LINEAR, log(sums) + (scales[0] + scales[1])[:, 0], np.nan)
    return logs + math.log(stride * (table.totals[1] - table.totals[0]))
