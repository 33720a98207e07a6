"""The density of one total, and the probability to pass the cut there, for deposits of known energy."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import log_ndtr, ndtr

from ....model.response import Light, Response
from ....numerics.arrays import Floats, Indices, log, log_sum, slices
from ....numerics.products import log_product
from ..counts.chances import log_count
from ..counts.factors import CountFactors
from .maps import LOG_FLOOR, LOG_TRUSTED, backwards, quick_totals, source_rows
from .plan import Plan, reach_for, rows_between, too_many_counts
from .readout import Readout
from .sensor import Sensor

_MAX_COUNTS = 100_000
_LIKELIHOOD_DEPTH = 72.0
# Far more than a sum's own terms need, since a cut pulls the counts away from where the total alone puts them.
_ROW_DEPTH = 70.0
_MOST_QUICK_COUNTS = 1500
_SURE_SD, _LOST_SD = 8.0, 36.0
# Up to this many cells it is quicker to take them all than to find which a sum needs.
_FEW_CELLS = 512
# Such a sum reaches this many sd of the readout past the total, which serves log tails down to minus this depth.
_REACH_OF_ALL_SD, _DEPTH_OF_ALL = 21.0, 130.0
# The same for a result that is joint with the total.
_DEPTH_OF_SUMS = 190.0


class Deposits:
    def __init__(self, readout: Readout, sensor: Sensor, response: Response, total: float) -> None:
        self._readout, self._sensor, self._response, self._total = readout, sensor, response, total
        self.plans: dict[tuple[float, float], tuple[Plan, Plan]] = {}
        """For each threshold and sign: the first plan, and the final one of the sum over the whole prior."""

    def log_likelihood(self, energy: Floats) -> Floats:
        lights = (self._response.light(energy[part]) for part in slices(energy.size, 256))
        return np.concatenate([np.empty(0), *(log_sum(self._terms(light)[1]) for light in lights)])

    def log_tail_over_all(self, energy: Floats, threshold: float, sign: float) -> Floats | None:
        """Log tails from a sum over all cells, with no plan. None if there are too many, or a result is too small."""
        high = self._readout.counts_near(np.array(self._total), np.array(_REACH_OF_ALL_SD))[1]
        if high >= _FEW_CELLS or not 0 < energy.size <= 256:
            return None
        light = self._response.light(energy)
        if (high := max(high, self._cells_for(light)[1])) >= _FEW_CELLS:
            return None
        joint = self._log_joint(light, threshold, sign, 1, (0, int(high) // 32 * 32 + 31, 1), deep=False)
        logs = np.minimum(joint - log_sum(self._terms(light)[1]), 0.0)
        return logs if joint.min() > LOG_TRUSTED and logs.min() > -_DEPTH_OF_ALL else None

    def log_tail(self, energy: Floats, threshold: float, sign: float) -> Floats:
        (first, mixed), result, order = self.plans[threshold, sign], np.empty_like(energy), np.argsort(energy)
        sensor = self._sensor
        for part in slices(energy.size, 256):
            light = self._response.light(energy[order[part]])
            count, terms = self._terms(light)
            # The cut pulls the counts away from where the total alone puts them, as far as it does when mixed.
            wanted = count[(terms > terms.max(axis=0) - 30).any(axis=1)][[0, -1]]
            if not sensor.is_ideal:
                wanted = self._cells_for(light)
            low, high = min(wanted[0], mixed.low[0]), max(wanted[1], mixed.high[0])
            finer = 2 if low < mixed.low[0] else 1
            stride, step = max(int(mixed.stride[0]) // finer, 1), max(int(mixed.step[0]) // finer, 1)
            if 4 * wanted[0] < mixed.low[0]:
                # The prior gives far more counts than these energies do, so its steps are too long for them.
                near = self._readout.counts_near(first.total, first.reach_sd)
                stride, step, low, high = 1, 1, min(wanted[0], near[0][0]), max(wanted[1], near[1][0])
            if not sensor.is_ideal and stride == 1:
                # Rounded, so that all populations and energies share one pass through the sensor.
                low, high, step = low // 64 * 64, (high // 64 + 1) * 64 - 1, 1
            rows = rows_between(low, high, stride, step)
            joint = self._log_joint(light, threshold, sign, stride, rows, deep=sensor.is_ideal)
            if not sensor.is_ideal and (joint < LOG_TRUSTED).any():
                joint = self._log_joint(light, threshold, sign, stride, rows, deep=True)
            result[order[part]] = joint - log_sum(terms)
        return np.minimum(result, 0.0)

    def _log_joint(
        self, light: Light, threshold: float, sign: float, stride: int, rows: tuple[int, int, int], *, deep: bool
    ) -> Floats:
        source, log_values = log_passing(self._readout, self._sensor, self._total, threshold, sign, stride, rows, deep)
        if not deep:
            # Only the rows that come near the largest at some energy are worth summing.
            bounds = log_count(stride * source[:, None].astype(float), light) + log_values.max(axis=1, keepdims=True)
            kept = np.flatnonzero((bounds > bounds.max(axis=0) - _ROW_DEPTH).any(axis=1))[[0, -1]]
            source, log_values = source[kept[0] : kept[1] + 1], log_values[kept[0] : kept[1] + 1, : source[kept[1]] + 1]
        factors = CountFactors(light, np.zeros(light.mean.size), source[0], source[-1], stride)
        return factors.summed_over_counts(source, log_values)

    def _cells_for(self, light: Light) -> Floats:
        """The least and the most cells that could give the total, from any of these deposits."""
        total, sensor = np.array(self._total), self._sensor
        low, high = self._readout.counts_near(total, reach_for(np.array(_LIKELIHOOD_DEPTH)))
        means = sensor.gain * (np.array([light.mean.min(), light.mean.max()]) + sensor.dark)
        # A deposit's best count lies away from the total by no more than its own pull allows.
        slopes, variance = np.log(np.maximum(means, 1e-3) / max(self._total, 1.0)), self._readout.total_variance
        pulls = slopes * variance(high + 2 * max(slopes[1], 0.0) * variance(high))
        return np.array([max(low + min(pulls[0], 0.0), 0.0), high + np.clip(pulls[1], 0.0, means[1])])

    def _terms(self, light: Light) -> tuple[Floats, Floats]:
        """Counts n, and log P(n | energy) + log f(total | n) of shape (n, energy)."""
        most = self._cells_for(light)[1]
        if most > _MAX_COUNTS:
            raise too_many_counts()
        count = np.arange(64.0 * (int(most) // 64 + 1))
        log_counts = log_count(count[:, None], light)
        if not self._sensor.is_ideal and count.size < _MOST_QUICK_COUNTS:
            logs, trusted = _quick_log_totals(self._readout, self._sensor, self._total, count.size)
            terms = log_counts + logs
            if (terms.max(axis=0) > (log_counts + trusted).max(axis=0)).all():
                return count, terms
        return count, log_counts + _log_totals(self._readout, self._sensor, self._total, count.size)


def log_passing_sums(
    readout: Readout, sensor: Sensor, light: Light, totals: Floats, thresholds: Floats, signs: Floats, weights: Floats
) -> Floats:
    """As `NoiseModel.log_passing_sums`. The sensor's maps are linear, so each sum goes through them only once."""
    lows, highs = (each.astype(np.intp) for each in readout.counts_near(totals, np.array(_REACH_OF_ALL_SD)))
    if (size := int(highs.max()) + 1) > _MOST_QUICK_COUNTS:
        return np.full((len(weights), light.mean.size), np.nan)
    rows, count, sums = np.arange(size), np.arange(float(size)), np.zeros((len(weights), size, size))
    for total, threshold, sign, low, high, own in zip(totals, thresholds, signs, lows, highs, weights.T, strict=True):
        cells = count[low:high, None]
        mean, variance = readout.prompt_given(total, cells, count[:high])
        margin = sign * (mean - threshold) / np.sqrt(variance)
        passing, near = 1.0 * (margin > 0), (margin < _SURE_SD) & (margin > -_REACH_OF_ALL_SD)
        passing[near] = ndtr(margin[near])
        passing *= np.exp(readout.log_total(total, cells))
        for table, weight in zip(sums, own, strict=True):
            table[low:high, :high] += weight * passing
    tables = [each if sensor.is_ideal else backwards(each, sensor, 1, rows, rows, deep=False) for each in log(sums)]
    logs = np.empty((len(weights), light.mean.size))
    for part in slices(light.mean.size, 256):
        factors = CountFactors(light[part], np.zeros_like(light.mean[part]), 0, size - 1, 1)
        logs[:, part] = [factors.summed_over_counts(rows, each) for each in tables]
    return np.where(logs > -_DEPTH_OF_SUMS, logs, -np.inf)


@lru_cache(maxsize=8)
def _quick_log_totals(readout: Readout, sensor: Sensor, total: float, counts: int) -> tuple[Floats, Floats]:
    """`_log_totals` from plain numbers, and for each count the least log that owes nothing to their floors."""
    of_cells = readout.log_total(total, np.arange(float(counts)))
    logs = log(quick_totals(np.exp(of_cells - LOG_FLOOR), sensor)) + LOG_FLOOR
    # The sensor only adds cells, so what a count loses is a share of the density for that many cells or more.
    trusted = np.maximum(np.maximum.accumulate(of_cells[::-1])[::-1], LOG_FLOOR) + LOG_TRUSTED
    return logs[:, None], trusted[:, None]


@lru_cache(maxsize=8)
def _log_totals(readout: Readout, sensor: Sensor, total: float, counts: int) -> Floats:
    """Shape (counts, 1): the log density of the total for each primary count, however it splits between the windows."""
    count = np.arange(counts)
    logs = readout.log_total(total, count.astype(float))[:, None]
    steps = [sensor.log_afterpulses] * bool(sensor.afterpulse)
    if sensor.crosstalk or sensor.dark:
        steps.append(lambda before, after: sensor.log_avalanches(before, after, sensor.dark))
    for step in steps:
        parts = slices(counts, 128)
        logs = np.vstack([log_product(step(count[part], count[part.start :]), logs[part.start :]) for part in parts])
    return logs


@lru_cache(maxsize=8)
def log_passing(
    readout: Readout,
    sensor: Sensor,
    total: float,
    threshold: float,
    sign: float,
    stride: int,
    spacing: tuple[int, int, int],
    deep: bool,
) -> tuple[Indices, Floats]:
    """The rows of primary counts, and for each pair of counts the log joint density of the total and of passing."""
    first, last, step = spacing
    rows = np.arange(first, last + 1, step)
    count = stride * rows[:, None].astype(float)
    mean, variance = readout.prompt_given(total, count, stride * np.arange(last + 1.0))
    margin = sign * (mean - threshold) / np.sqrt(variance)
    # Most entries pass with certainty, or are too small for the quick maps anyway.
    logs, near = np.where(margin > 0, 0.0, -np.inf), (margin < _SURE_SD) & (deep or margin > -_LOST_SD)
    logs[near] = log_ndtr(margin[near])
    logs += readout.log_total(total, count) + math.log(stride * stride * step)
    if sensor.is_ideal:
        return rows, logs
    source = source_rows(sensor, stride, rows)
    return source, backwards(logs, sensor, stride, rows, source, deep=deep)
