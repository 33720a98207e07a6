"""At one total, the prompt charge is a mixture of Gaussians: one for each pair of counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtr

from ....numerics.arrays import LOG_2PI, Floats, Indices, log, log_normal, log_sum, slices
from .counts import Block

# Terms this far below the largest, in the log, are dropped. There are thousands, but they fall fast.
_DROP = 20.0
_GROUP = 7


@dataclass(frozen=True)
class Readout:
    """The variances that turn counts into charges."""

    per_count: float
    prompt: float
    late: float

    def total_variance(self, count: Floats) -> Floats:
        return self.per_count * count + (self.prompt + self.late)

    def aliasing(self, count: Floats, charge: Floats, baseline: float, stride: int) -> Floats:
        """The relative error of summing over every `stride`-th count of one window.

        A smooth summand of width σ errs by about 2 exp(−2π²σ² / stride²). The width comes from the
        readout's curvature and, with a margin for its shape at small counts, from counting statistics.
        """
        variance = self.per_count * count + baseline
        curvature = (self.per_count * np.maximum(charge, count) + baseline) ** 2 / variance**3
        return np.asarray(2 * np.exp(-2 * np.pi**2 / stride**2 / (curvature + 2.5 / np.maximum(count, 1e-9))))


class Components:
    """Rows are total counts and columns prompt counts, both in steps of `stride`."""

    def __init__(self, readout: Readout, total: float, rows: Indices, stride: int) -> None:
        self.readout, self.total, self.rows, self.stride = readout, total, rows, stride
        count, self._prompt_count = stride * rows[:, None].astype(float), stride * np.arange(rows[-1] + 1.0)
        variance = readout.total_variance(count)
        prompt_variance = readout.per_count * self._prompt_count + readout.prompt
        self.log_kernel = log_normal(total - count, variance) + 2 * np.log(stride)
        share = prompt_variance / variance
        self.mean = self._prompt_count + share * (total - count)
        # The floor acts only on cells with more prompt counts than counts, which have no weight.
        self.variance = share * np.maximum(variance - prompt_variance, readout.late)


class Mixture:
    """Components with their weights. Each sum also reports what its terms say of the lattice."""

    def __init__(self, components: Components, counts: Block) -> None:
        self.components = components
        self._beyond = counts.share_beyond_tables
        self._log_weight = (counts.log_probability + components.log_kernel).ravel()
        self._mean, self._variance = components.mean.ravel(), components.variance.ravel()
        self.aliasing = 0.0
        """The largest relative error from the stride in any sum so far."""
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

    def log_pass(self, thresholds: Floats, sign: float) -> tuple[Floats, float]:
        """The joint log density of the total and of passing; and the last one's share from beyond tables."""
        order = np.argsort(sign * thresholds)
        cuts = sign * thresholds[order]
        means = sign * self._mean

        # The log of a normal tail lies a little under minus half the squared shortfall.
        def bound(cut: float, cells: Indices | slice, side: float = 1.0) -> Floats:
            shortfall = np.minimum(side * (means[cells] - cut), 0.0)
            return np.asarray(self._log_weight[cells] - 0.5 * shortfall * shortfall / self._variance[cells])

        tightest = bound(cuts[-1], slice(None))
        cells = np.flatnonzero((tightest if cuts.size == 1 else self._log_weight) > tightest.max() - _DROP - 3)
        result, beyond = np.empty(cuts.size), 0.0
        for group in slices(cuts.size, _GROUP):
            some, log_sure, active = cuts[group], -np.inf, cells
            tight = bound(some[-1], cells) if cuts.size > 1 else tightest[cells]
            floor = tight.max() - _DROP
            kept = cells[tight > floor]
            self._note(tight[tight > floor], kept, sign * np.maximum(means[kept], some[-1]))
            if cuts.size > 1:
                active = cells[bound(some[0], cells) > floor]
                sure = bound(some[-1], active, -1.0) < floor
                log_sure, active = float(log_sum(self._log_weight[active[sure]])), active[~sure]
            log_weight = self._log_weight[active]
            margin = (means[active] - some[:, None]) / np.sqrt(self._variance[active])
            if margin.min(initial=0.0) > -30:
                peak = log_weight.max(initial=-1e300)
                log_active = log(ndtr(margin) @ np.exp(log_weight - peak)) + peak
            else:
                log_active = log_sum(log_ndtr(margin) + log_weight, axis=1)
            result[order[group]] = np.logaddexp(log_sure, log_active)
            if cuts.size == 1 and self._beyond is not None:
                shares = self._beyond.ravel()[active]
                some_beyond = shares > 1e-6
                terms = log_ndtr(margin[0, some_beyond]) + log_weight[some_beyond] - log_active[0]
                beyond = float(np.exp(terms) @ shares[some_beyond])
        return result, beyond

    def log_density(self, prompt: Floats) -> Floats:
        """The joint log density of the total and the prompt charge."""
        order, result = np.argsort(prompt), np.empty(prompt.size)
        cells = np.flatnonzero(self._log_weight > -np.inf)
        log_height = self._log_weight[cells] - 0.5 * (np.log(self._variance[cells]) + LOG_2PI)
        mean, precision = self._mean[cells], 0.5 / self._variance[cells]
        for group in slices(prompt.size, _GROUP):
            some = prompt[order[group]]
            distance, half = np.abs(mean - (some[0] + some[-1]) / 2), (some[-1] - some[0]) / 2
            at_worst = log_height - (distance + half) ** 2 * precision
            active = log_height - np.maximum(distance - half, 0.0) ** 2 * precision > at_worst.max() - _DROP
            terms = log_height[active] - (some[:, None] - mean[active]) ** 2 * precision[active]
            result[order[group]] = log_sum(terms, axis=1)
            for end in (0, -1):
                self._note(terms[end], cells[active], np.array(some[end]))
        return result

    def _note(self, logs: Floats, cells: Indices, charge: Floats) -> None:
        """Record the edges' shares, and the aliasing, of a sum with these terms at these prompt charges."""
        lattice = self.components
        height, width = lattice.mean.shape
        logs = logs - logs.max()
        edges = [logs[: cells.searchsorted(width)], logs[cells.searchsorted((height - 1) * width) :]]
        self.log_edge_shares = np.maximum(self.log_edge_shares, [edge.max(initial=-np.inf) for edge in edges])
        if lattice.stride > 1:
            row, column = np.divmod(cells, width)
            prompt, late = (lattice.stride * (column + 0.0), lattice.stride * (lattice.rows[row] - column + 0.0))
            readout, weight = lattice.readout, np.exp(logs)
            error = readout.aliasing(prompt, charge, readout.prompt, lattice.stride)
            error += readout.aliasing(late, lattice.total - charge, readout.late, lattice.stride)
            self.aliasing = max(self.aliasing, float(weight @ error / weight.sum()))
