"""The chance of each pair of prompt and total counts at many energies, as a product of one-count factors."""

from functools import cached_property

import numpy as np
from scipy.special import gammaln

from ....model.response import Light
from ....numerics.arrays import LOG_ZERO, SAFE_LINEAR, Floats, Indices, log, log_sum, slices
from ....numerics.counts import log_rising_excess
from ....numerics.products import floored_exp
from .chances import concentration, log_count

# Up to this count, running products of probabilities seldom underflow, and they need no logs.
_RUNNING_PRODUCT = 512
_BLOCK = 8
_FEW_ROWS, _ROWS_AGREE = 32, 2e-6


class LogFactors:
    """The logs of the three factors, at M energies and for totals around `middle`.

    Given their sum, two Poisson counts are binomial, and two negative binomial ones of the same odds are
    beta-binomial. So the chance is a factor of the prompt count, one of the late count, and one of the total.
    """

    def __init__(self, light: Light, log_weight: Floats, middle: float) -> None:
        self._light, self._log_weight = light, log_weight
        self._shapes, self._chances = concentration(light), (light.fraction, 1 - light.fraction)
        # The log of odds / (1 + odds) less that of 1 / shapes, and minus the log chance of no count.
        self._log_rate, self._decay = np.full((2, log_weight.size), [[np.log(middle)], [middle]])
        if self._shapes is not None:
            grown = np.log1p(middle / self._shapes)
            self._log_rate, self._decay = self._log_rate - grown, self._shapes * grown

    def of_window(self, window: int, count: Floats) -> Floats:
        """Shape (counts, M): the log factor of the prompt count for `window` 0, or of the late count for 1."""
        chance = self._chances[window]
        slopes = np.stack([self._log_rate + np.log(chance), -self._decay * chance, -np.ones_like(chance)])
        logs = np.column_stack([count, np.ones_like(count), gammaln(count + 1)]) @ slopes
        if self._shapes is not None:
            logs += log_rising_excess(chance * self._shapes, count[:, None])
        return np.asarray(logs)

    def of_total(self, count: Floats) -> Floats:
        """Shape (counts, M): the log factor of the total count, times the energies' weights."""
        count = count[:, None]
        logs = log_count(count, self._light) + (self._log_weight + self._decay)
        logs -= count * self._log_rate - gammaln(count + 1)
        return np.asarray(logs if self._shapes is None else logs - log_rising_excess(self._shapes, count))

    def plain_window(self, window: int, last: int, log_scale: float = 0.0) -> Floats:
        """Shape (last + 1, M): a window's factor at every count, times a scale, as a plain number."""
        chance, rate, before = self._chances[window], np.exp(self._log_rate), _counts_before(last)
        growth = np.zeros_like(rate) if self._shapes is None else rate / self._shapes
        ratios = (before / before.sum(axis=1, keepdims=True)) @ [rate * chance, growth]
        ratios[0] = np.exp(log_scale - self._decay * chance)
        return _running_products(ratios)[: last + 1]

    def plain_total(self, last: int) -> Floats:
        """Shape (last + 1, M): the total's factor at every count, as a plain number."""
        mean, variance, before = self._light.mean, self._light.yield_spread**2, _counts_before(last)
        inverse = np.exp(self._log_rate) * (1 + variance * mean) / np.maximum(mean, 1e-200)
        ratios = before @ [inverse, np.zeros_like(inverse) if self._shapes is None else inverse / self._shapes]
        np.divide(1 + variance * before[:, 1:], ratios, out=ratios)
        ratios[0] = np.exp(self.of_total(np.zeros(1))[0])
        return _running_products(ratios)[: last + 1]


def _counts_before(last: int) -> Floats:
    """Two columns, of ones and of the count before each, in whole blocks that reach `last`."""
    counts = np.arange((last // _BLOCK + 1) * _BLOCK)
    return np.column_stack([np.ones(counts.size), np.maximum(counts - 1, 0)])


def _running_products(ratios: Floats) -> Floats:
    """`cumprod` down the rows, in place. Whole rows of many blocks at once are several times quicker."""
    blocks = ratios.reshape(len(ratios) // _BLOCK, _BLOCK, -1)
    for row in range(1, _BLOCK):
        blocks[:, row] *= blocks[:, row - 1]
    blocks[1:] *= blocks[:-1, -1:].cumprod(axis=0)
    return ratios


class CountFactors(LogFactors):
    """Row j and column i stand for j · stride counts in all, of which i · stride are prompt."""

    def __init__(self, light: Light, log_weight: Floats, first: int, last: int, stride: int) -> None:
        super().__init__(light, log_weight, stride * (first + last) / 2 + 1)
        self._count, self._first, self._stride = stride * np.arange(last + 1.0), first, stride
        if stride * last <= _RUNNING_PRODUCT:
            prompt, late = (self.plain_window(each, stride * last)[::stride].T.copy() for each in (0, 1))
            self._scales = np.zeros((2, last + 1))
        else:
            self._scales = np.array([logs.max(axis=0, initial=LOG_ZERO) for logs in self._logs])
            prompt, late = (floored_exp(logs - scale) for logs, scale in zip(self._logs, self._scales, strict=True))
        self._prompt, self._late_reversed = prompt, late[:, ::-1].copy()

    @cached_property
    def _logs(self) -> list[Floats]:
        """The log of each window's factor, with shape (M, counts)."""
        return [self.of_window(window, self._count).T.copy() for window in range(2)]

    def _offsets(self, rows: Indices) -> Floats:
        """Shape (rows, counts): the log scale of the windows' factors; −inf where prompt would exceed total."""
        late = rows[:, None] - np.arange(self._count.size)
        return np.asarray(np.append(-np.inf, self._scales[1]).take(late + 1, mode="clip") + self._scales[0])

    def summed_over_energy(self, rows: Indices, weights: Floats, spans: Indices) -> Floats:
        """Shape (W, rows, counts): the log of each entry's sum over energy, under W sets of weights (W, M).

        Each row takes the energies from its entry in `spans[0]` up to that in `spans[1]`.
        """
        size, log_totals = self._count.size, self.of_total(self._count[rows])
        peaks = log_totals.max(axis=1, keepdims=True, initial=LOG_ZERO)
        totals, prompt, late = floored_exp(log_totals - peaks), self._prompt, self._late_reversed
        sums, scratch = np.ones((len(weights), rows.size, size)), np.empty(prompt.size)
        for index, (row, low, high) in enumerate(zip(rows.tolist(), *spans.tolist(), strict=True)):
            windows = scratch[: (high - low) * (row + 1)].reshape(high - low, row + 1)
            np.multiply(prompt[low:high, : row + 1], late[low:high, size - row - 1 :], out=windows)
            sums[:, index, : row + 1] = (weights[:, low:high] * totals[index, low:high]) @ windows
        # A long prior's quadrature weights may be negative. A negative sum then fails the fine-against-coarse check.
        deep, column = np.nonzero(np.abs(sums, out=sums)[0] < SAFE_LINEAR)
        logs = np.log(np.maximum(sums, 1e-300, out=sums), out=sums)
        logs += self._offsets(rows) + peaks
        for part in slices(deep.size, (1 << 16) // totals.shape[1]):
            row, some = deep[part], column[part]
            each = log_totals[row].T + self._logs[0][:, some] + self._logs[1][:, rows[row] - some]
            peak = each.max(axis=0, initial=LOG_ZERO)
            logs[:, row, some] = log(np.abs(weights @ np.exp(each - peak))) + peak
        return logs

    def summed_over_counts(self, rows: Indices, log_values: Floats) -> Floats:
        """Shape (M,): the log of the mean of the values (rows, counts) over the counts, at each energy."""
        if rows.size <= _FEW_ROWS or self._stride * (rows[1] - rows[0]) > 1:
            return log_sum(self._row_sums(rows, log_values))
        # Where every fourth row gives the sum, every other one is more than enough.
        terms = self._row_sums(rows[::2], log_values[::2])
        halves = np.maximum(log_sum(terms[::2]), LOG_ZERO), np.maximum(log_sum(terms[1::2]), LOG_ZERO)
        sums = np.logaddexp(*halves) + np.log(2)
        if (left := np.flatnonzero(~(np.abs(halves[0] - halves[1]) < _ROWS_AGREE))).size:
            odd = self._at(left)._row_sums(rows[1::2], log_values[1::2])
            sums[left] = log_sum(np.vstack([terms[:, left], odd]))
        return np.asarray(sums)

    def _at(self, energies: Indices) -> CountFactors:
        light = self._light.rearranged(lambda values: values[energies])
        return CountFactors(light, self._log_weight[energies], self._first, self._count.size - 1, self._stride)

    def _row_sums(self, rows: Indices, log_values: Floats) -> Floats:
        """Shape (rows, M): what each row adds to `summed_over_counts`."""
        log_totals, logs, size = self.of_total(self._count[rows]), log_values + self._offsets(rows), self._count.size
        peaks = logs.max(axis=1, keepdims=True, initial=LOG_ZERO)
        values, sums, scratch = floored_exp(logs - peaks), np.empty_like(log_totals), np.empty(self._prompt.size)
        for index, row in enumerate(rows.tolist()):
            windows = scratch[: len(self._prompt) * (row + 1)].reshape(-1, row + 1)
            np.multiply(self._prompt[:, : row + 1], self._late_reversed[:, size - row - 1 :], out=windows)
            sums[index] = windows @ values[index, : row + 1]
        scales = log_totals + peaks
        terms = log(sums) + scales
        # A row whose sum has underflowed is taken again in logs, if it could matter.
        trusted = np.where(sums < SAFE_LINEAR, -np.inf, terms).max(axis=0)
        deep, energy = np.nonzero((sums < SAFE_LINEAR) & (scales + np.log(SAFE_LINEAR) > trusted - 30))
        if deep.size:
            energies, place = np.unique(energy, return_inverse=True)
            prompt, late = self._at(energies)._logs
            for index in np.unique(deep).tolist():
                some, row = place[deep == index], rows[index]
                each = prompt[some, : row + 1] + late[some, row::-1] + log_values[index, : row + 1]
                terms[index, energies[some]] = log_sum(each, axis=1) + log_totals[index, energies[some]]
        return np.asarray(terms)
