"""At one total, the prompt charge is a mixture of Gaussians: one for each pair of counts."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtr

from ....numerics.arrays import LOG_2PI, LOG_ZERO, SAFE_LINEAR, Floats, Indices, log, log_normal, log_sum, slices
from .counts import Block

# Terms this far below the largest, in the log, are dropped. There are thousands, but they fall fast.
_DROP = 22.5
_GROUP = 7
_SHEAR_WIDTH = 64


@dataclass(frozen=True)
class Readout:
    """The variances that turn counts into charges."""

    per_count: float
    prompt: float
    late: float

    def total_variance(self, count: Floats) -> Floats:
        return self.per_count * count + (self.prompt + self.late)

    def curvature(self, count: Floats, charge: Floats, baseline: Floats | float) -> Floats:
        """1/σ² of a summand along one window's count: the readout's, and with a margin that of counting."""
        variance = self.per_count * count + baseline
        slope = (self.per_count * np.maximum(charge, count) + baseline) / variance
        return np.asarray(slope * slope / variance + 2.5 / np.maximum(count, 1e-9))


def aliasing(curvature: Floats, step: int) -> Floats:
    """The relative error of summing a smooth peak over every `step`-th count."""
    return np.asarray(2 * np.exp(-2 * np.pi**2 / step**2 / curvature))


def longest_step(curvature: Floats, error: Floats) -> Floats:
    """The step whose `aliasing` is `error`."""
    return np.asarray(np.pi * np.sqrt(2 / np.log(2 / error) / curvature))


class Lattice:
    """Columns are prompt counts and `rows` total counts, both in units of `stride`. Rows are evenly spaced."""

    def __init__(self, readout: Readout, total: float, rows: Indices, stride: int) -> None:
        self.readout, self.total, self.rows, self.stride = readout, total, rows, stride
        self.late_step = stride * int(rows[1] - rows[0])
        count, prompt_count = stride * rows[:, None].astype(float), stride * np.arange(rows[-1] + 1.0)
        variance = readout.total_variance(count)
        prompt_variance = readout.per_count * prompt_count + readout.prompt
        self.log_kernel = log_normal(total - count, variance) + math.log(stride * self.late_step)
        share = prompt_variance * (1 / variance)
        self.mean = prompt_count + share * (total - count)
        # The floor acts only on cells with more prompt counts than counts, which have no weight.
        self.variance = share * np.maximum(variance - prompt_variance, readout.late)

    def serves_for(self, rows: Indices, stride: int) -> bool:
        """Whether it can stand in for the lattice of these rows."""
        covers = self.rows[0] <= rows[0] and self.rows[-1] >= rows[-1]
        fine = stride == self.stride and self.late_step <= stride * (rows[1] - rows[0])
        return bool(covers and fine and self.rows.size <= 2 * rows.size)


class WeightedLattice:
    """The Gaussians with their weights. Each sum also reports what its terms say of the lattice."""

    def __init__(self, lattice: Lattice, counts: Block) -> None:
        self.lattice = lattice
        self._log_counts, self._beyond = counts.log_probability, counts.share_beyond_tables
        self._log_weight = (counts.log_probability + lattice.log_kernel).ravel()
        self._mean, self._variance = lattice.mean.ravel(), lattice.variance.ravel()
        self.forget_sums()

    def forget_sums(self) -> None:
        self.aliasing = np.zeros(2)
        """The largest relative error in any sum so far from skipping prompt counts, and late ones."""
        self.log_edge_shares = np.full(2, -np.inf)
        """The largest share of any sum so far that came from the first row, and from the last."""

    @cached_property
    def summary(self) -> tuple[float, float, float]:
        """The log density of the total, and the mean and standard deviation of the prompt charge."""
        peak = self._log_weight.max()
        kept = np.flatnonzero(self._log_weight > peak - _DROP)
        weight, means = np.exp(self._log_weight[kept] - peak), self._mean[kept]
        mass = weight.sum()
        mean = weight @ means / mass
        self._note(self._log_weight[kept], kept, means)
        variance = weight @ (self._variance[kept] + (means - mean) ** 2) / mass
        return float(peak + np.log(mass)), float(mean), float(np.sqrt(variance))

    def log_pass(self, threshold: float, sign: float) -> tuple[Floats, float]:
        """The joint log density of the total and of passing; and its share from beyond tables."""
        margin = (self._mean - threshold) * sign
        bounds = _log_tail_bound(self._log_weight, margin, self._variance)
        cells = np.flatnonzero(bounds > bounds.max() - _DROP)
        margin = margin[cells]
        self._note(bounds[cells], cells, threshold + sign * np.maximum(margin, 0.0))
        terms, log_scale = _tails(self._log_weight[cells], margin / np.sqrt(self._variance[cells]))
        mass = terms.sum()
        beyond = 0.0 if self._beyond is None else terms @ self._beyond.ravel()[cells] / mass
        return np.log(mass) + log_scale, float(beyond)

    def log_pass_at_many(self, thresholds: Floats, sign: float) -> Floats:
        """From the tightest threshold to the loosest. Each group leaves out the cells that no longer matter."""
        order = np.argsort(-sign * thresholds)
        cuts, result = sign * thresholds[order], np.empty(thresholds.size)
        cells = np.flatnonzero(self._log_weight > -np.inf)
        log_weight, mean, variance = self._log_weight[cells], sign * self._mean[cells], self._variance[cells]
        log_sure = floor = -np.inf
        for group in slices(cuts.size, _GROUP):
            some = cuts[group]
            margin = mean - some[0]
            bounds = _log_tail_bound(log_weight, margin, variance)
            floor = max(bounds.max(initial=-np.inf) - _DROP, floor)
            if (kept := np.flatnonzero(bounds > floor)).size:
                self._note(bounds[kept], cells[kept], sign * np.maximum(mean[kept], some[0]), log_sure)
            alive = log_weight > floor
            sure = alive & (_log_tail_bound(log_weight, -margin, variance) < floor)
            log_sure = float(np.logaddexp(log_sure, log_sum(log_weight[sure])))
            left = np.flatnonzero(alive & ~sure)
            cells, log_weight, mean, variance = cells[left], log_weight[left], mean[left], variance[left]
            active = _log_tail_bound(log_weight, mean - some[-1], variance) > floor
            terms, log_scale = _tails(log_weight[active], (mean[active] - some[:, None]) / np.sqrt(variance[active]))
            result[order[group]] = np.logaddexp(log_sure, log(terms.sum(axis=1)) + log_scale)
        return result

    def log_density(self, prompt: Floats) -> Floats:
        """The joint log density of the total and the prompt charge."""
        lattice, readout = self.lattice, self.lattice.readout
        count = lattice.stride * np.arange(lattice.rows[-1] + 1.0)
        peaks = self._log_counts.max(axis=0, initial=LOG_ZERO)
        table, result = np.exp(self._log_counts - peaks), np.empty(prompt.size)
        # Given its count, each window's charge is independent, so the sum needs no exponential for each cell.
        for part in slices(prompt.size, (1 << 16) // count.size):
            charge = prompt[part, None]
            first = peaks + log_normal(charge - count, readout.per_count * count + readout.prompt)
            second = log_normal(lattice.total - charge - count, readout.per_count * count + readout.late)
            scales = first.max(axis=1, keepdims=True), second.max(axis=1, keepdims=True)
            linear = _sheared_products(np.exp(first - scales[0]), table, np.exp(second - scales[1]), lattice.rows)
            result[part] = np.where(linear > SAFE_LINEAR, log(linear) + (scales[0] + scales[1])[:, 0], np.nan)
        result += math.log(lattice.stride * lattice.late_step)

        # The ends ask the most of the lattice, so their terms are looked at one by one; so are any that underflowed.
        log_height = self._log_weight - 0.5 * (np.log(self._variance) + LOG_2PI)
        for index in {prompt.argmin(), prompt.argmax(), *np.flatnonzero(np.isnan(result))}:
            terms = log_height - 0.5 * (prompt[index] - self._mean) ** 2 / self._variance
            kept = np.flatnonzero(terms > terms.max() - _DROP)
            self._note(terms[kept], kept, prompt[[index]])
            result[index] = log_sum(terms[kept])
        return result

    def _note(self, logs: Floats, cells: Indices, charge: Floats, log_rest: float = -np.inf) -> None:
        """Record the edges' shares, and the aliasing, of a sum with these terms at these prompt charges, and a rest."""
        lattice = self.lattice
        height, width = lattice.mean.shape
        peak = max(logs.max(), log_rest)
        logs = logs - peak
        edges = [logs[: cells.searchsorted(width)], logs[cells.searchsorted((height - 1) * width) :]]
        self.log_edge_shares = np.maximum(self.log_edge_shares, [edge.max(initial=-np.inf) for edge in edges])
        if lattice.late_step > 1:
            row = cells // width
            prompt = (cells - row * width) * float(lattice.stride)
            late = (float(lattice.stride) * lattice.rows)[row] - prompt
            readout, weight = lattice.readout, np.exp(logs)
            weight /= weight.sum() + math.exp(log_rest - peak)
            windows = (
                (prompt, charge, readout.prompt, lattice.stride),
                (late, lattice.total - charge, readout.late, lattice.late_step),
            )
            for index, (count, seen, baseline, step) in enumerate(windows):
                if step > 1:
                    error = weight @ aliasing(readout.curvature(count, seen, baseline), step)
                    self.aliasing[index] = max(self.aliasing[index], float(error))


def _log_tail_bound(log_weight: Floats, margin: Floats, variance: Floats) -> Floats:
    """The log of a normal tail lies a little under minus half the squared shortfall."""
    bound = np.minimum(margin, 0.0)
    bound *= bound
    bound /= variance
    bound *= -0.5
    bound += log_weight
    return bound


def _tails(log_weight: Floats, margin: Floats) -> tuple[Floats, Floats]:
    """Weighted normal tails along the last axis, and the log of the scale that was taken out of them."""
    if margin.min(initial=0.0) > -30:
        peak = log_weight.max(initial=LOG_ZERO)
        return ndtr(margin) * np.exp(log_weight - peak), np.asarray(peak)
    logs = log_ndtr(margin) + log_weight
    peaks = logs.max(axis=-1, keepdims=True)
    return np.exp(logs - peaks), peaks[..., 0]


def _sheared_products(prompt: Floats, table: Floats, late: Floats, rows: Indices) -> Floats:
    """Shape (K,): Σ prompt[k, i] · table[j, i] · late[k, rows[j] − i], as matrix products over strips of columns."""
    span, late, sums = rows[-1] - rows[0], np.pad(late, ((0, 0), (table.shape[1], 0))), np.zeros(len(prompt))
    for part in slices(table.shape[1], _SHEAR_WIDTH):
        strip = table[:, part]
        width = strip.shape[1]
        sheared, column = np.zeros((span + width, width)), np.arange(width)
        sheared[(rows - rows[0] + width - 1)[:, None] - column, column] = strip
        first = table.shape[1] + rows[0] - (part.start + width - 1)
        sums += (late[:, first : first + span + width] @ sheared * prompt[:, part]).sum(axis=1)
    return sums
