"""How often a population gives each pair of prompt and total counts, mixed over its whole prior.

The table does not depend on the observed charge, the readout or the cut, so it is built in blocks of
totals as they are needed, and kept. Large counts need only every `stride`-th row and column.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import gammaln

from ....errors import AccuracyError
from ....model.response import Light, Response
from ....numerics.arrays import LOG_ZERO, SAFE_LINEAR, Floats, Indices, log, log_sum, slices
from ....numerics.counts import log_binomial, log_rising_excess
from ....numerics.panels import Panels
from ....numerics.quadrature import TOLERANCE, integrate
from ...mesh import energy_panels, log_ceilings, log_prior, means_around, node_weights, rule_for
from ..poisson import concentration, log_count

BLOCK = 48
_PROBE_SHARES = np.array([0, 0.15, 0.3, 0.5, 0.7, 0.85, 1])


def _rising_from_zero(base: Floats, count: Floats, stride: int) -> Floats:
    """`log_rising_excess` at evenly spaced counts. With none left out, a running sum is several times quicker."""
    if stride > 1:
        return log_rising_excess(base, count)
    steps = np.maximum(count - 1, 0.0) / base
    steps += 1
    return np.asarray(np.log(steps, out=steps).cumsum(axis=0, out=steps))


class CountFactors:
    """log P(prompt count, total count | energy) at M energies, as a sum of one-count terms.

    Row j and column i stand for j · stride counts in all, of which i · stride are prompt. The log is
    `total[j] + prompt[i] + late[j − i] + offset[j, i]`, where only the first three vary with energy.
    """

    def __init__(self, light: Light, log_weight: Floats, rows: Indices, stride: int) -> None:
        self.rows = rows
        count = stride * np.arange(rows[-1] + 1.0)[:, None]
        total, chance, shapes = count[rows], light.fraction, concentration(light)
        # The two windows' terms in `middle` add up to a constant, and keep each factor near 1.
        middle, powers = total.mean(), np.hstack([count, np.ones_like(count)])
        terms = [
            log_weight + log_count(total, light),
            powers @ np.stack([np.log(chance), -middle * chance]),
            powers @ np.stack([np.log1p(-chance), -middle * (1 - chance)]),
        ]
        if shapes is not None:
            terms[0] = terms[0] - log_rising_excess(shapes, total)
            terms[1] += _rising_from_zero(chance * shapes, count, stride)
            terms[2] += _rising_from_zero((1 - chance) * shapes, count, stride)
        peaks = [term.max(axis=1, initial=LOG_ZERO) for term in terms]
        self.logs = [np.subtract(term, peak[:, None], out=term) for term, peak in zip(terms, peaks, strict=True)]
        self.linear = [np.exp(term) for term in self.logs]

        self._late_reversed, self._scratch = self.linear[2][::-1].copy(), np.empty_like(self.linear[1])

        factorial = gammaln(count[:, 0] + 1)
        late = rows[:, None] - np.arange(count.size)
        late_part = np.append(peaks[2] - factorial, -np.inf)[np.maximum(late, -1)]
        self.offset = (peaks[0] + factorial[rows] + middle)[:, None] + (peaks[1] - factorial) + late_part

    def _windows(self, row: int) -> Floats:
        """The product of both windows' factors along a row. The next call overwrites it."""
        return np.asarray(
            np.multiply(self.linear[1][: row + 1], self._late_reversed[-row - 1 :], out=self._scratch[: row + 1])
        )

    def _logs_at(self, index: Indices, column: Indices, energies: Indices | slice = slice(None)) -> Floats:
        total, prompt, late = (term[:, energies] for term in self.logs)
        return np.asarray(total[index] + prompt[column] + late[self.rows[index] - column])

    def summed_over_energy(self, weights: Floats) -> Floats:
        """Shape (rows, columns, W): the log of each cell's sum under W sets of weights (M, W)."""
        sums = np.ones((*self.offset.shape, weights.shape[1]))
        weighted = self.linear[0][:, None, :] * weights.T
        for index, row in enumerate(self.rows):
            sums[index, : row + 1] = self._windows(row) @ weighted[index].T
        # A cell's weights may be negative. A sum that turns so fails the check of fine against coarse.
        logs = log(np.abs(sums, out=sums))
        deep, column = np.nonzero(sums[..., 0] < SAFE_LINEAR)
        for part in slices(deep.size, (1 << 18) // len(weights)):
            each = self._logs_at(deep[part], column[part])
            peak = each.max(axis=1, keepdims=True, initial=LOG_ZERO)
            logs[deep[part], column[part]] = log(np.abs(np.exp(each - peak) @ weights)) + peak
        return np.asarray(logs + self.offset[..., None])

    def summed_over_counts(self, log_values: Floats) -> Floats:
        """Shape (M,): the log of each energy's mean of values (rows, columns)."""
        logs = log_values + self.offset
        peak = logs.max(initial=LOG_ZERO)
        values = np.exp(logs - peak)
        sums = np.zeros(self.logs[0].shape[1])
        for index, row in enumerate(self.rows):
            sums += values[index, : row + 1] @ self._windows(row) * self.linear[0][index]
        result = log(sums) + peak
        deep = np.flatnonzero(sums < SAFE_LINEAR)
        if deep.size:
            cells = np.nonzero(logs > -np.inf)
            for part in slices(deep.size, (1 << 21) // cells[0].size):
                result[deep[part]] = log_sum(self._logs_at(cells[0], cells[1], deep[part]) + logs[cells][:, None])
        return np.asarray(result)


@dataclass(frozen=True, eq=False)
class Block:
    log_probability: Floats
    """Shape (BLOCK, columns); −inf where the prompt count would exceed the total."""
    share_beyond_tables: Floats | None


@lru_cache(maxsize=256)
def count_block(response: Response, stride: int, number: int) -> Block:
    """Find energy nodes with a few of the cells, apply them to all, and refine for those that fail a check."""
    rows = np.arange(number * BLOCK, (number + 1) * BLOCK)
    least, most = stride * float(rows[0]), stride * float(rows[-1])
    ends = np.array([least, most])
    sd = np.sqrt(np.maximum(ends + (response.yield_spread * ends) ** 2, 1.0))
    below, above = means_around(ends, sd)
    inner = np.linspace(np.sqrt(least), np.sqrt(most), 2 + int((most - least) / (3 * sd.mean()))) ** 2
    panels = energy_panels(response, np.concatenate([below[below < least], inner, above[above > most]])[None])
    rule = rule_for(response, sd, order=8)
    total = np.round(np.linspace(np.sqrt(least), np.sqrt(most), inner.size + 1) ** 2).repeat(_PROBE_SHARES.size)
    prompt = np.round(total * np.resize(_PROBE_SHARES, total.size))

    def log_envelope(light: Light, _: Indices) -> Floats:
        return log_count(np.clip(light.mean, least, most), light)

    def integrand(some: Panels, energy: Floats) -> tuple[Floats, Floats]:
        light = response.light(energy)
        envelope = log_envelope(light, some.row)
        split = log_binomial(prompt[:, None], total[:, None], light.fraction, concentration(light))
        return envelope + log_prior(response, some, energy), split + log_count(total[:, None], light) - envelope

    for _ in range(8):
        ceilings = log_ceilings(response, panels, log_envelope, 0)
        integrals = integrate(integrand, panels, total.size, rule=rule, log_ceilings=ceilings, cells=response.cells)
        panels = integrals.panels
        # A cell between two probes may peak anywhere between their peaks.
        needed = panels[integrals.log_shares.max(axis=0) > -21]
        used = panels[(panels.low >= needed.low.min()) & (panels.high <= needed.high.max())]
        energy = used.nodes(rule)
        log_weight = (log_prior(response, used, energy) + used.log_widths()).ravel()
        weights = node_weights(response, used, rule).reshape(2, -1)
        beyond = response.beyond_tables(energy.ravel())
        if beyond.any():
            weights = np.vstack([weights, weights[0] * beyond])
        logs = CountFactors(response.light(energy.ravel()), log_weight, rows, stride).summed_over_energy(weights.T)

        fine = np.maximum(logs[..., 0], LOG_ZERO)
        errors = np.abs(np.maximum(logs[..., 1], LOG_ZERO) - fine)
        index, column = np.nonzero(errors > 5 * TOLERANCE + 1e-14 * np.abs(fine))
        if not index.size:
            return Block(logs[..., 0].copy(), np.exp(logs[..., 2] - fine) if beyond.any() else None)
        chosen = np.append(np.linspace(0, index.size - 1, 24).astype(int), errors[index, column].argmax())
        total = np.append(total, stride * rows[index[chosen]])
        prompt = np.append(prompt, stride * column[chosen])
    raise AccuracyError("The table of photoelectron counts did not settle. Use Gaussian noise for this scenario.")


def count_rows(response: Response, stride: int, rows: Indices) -> Block:
    """Evenly spaced rows of the table."""
    first, last, step = int(rows[0]), int(rows[-1]), int(rows[1] - rows[0])
    log_probability = np.full((rows.size, last + 1), -np.inf)
    beyond = None
    for number in range(first // BLOCK, last // BLOCK + 1):
        block, start = count_block(response, stride, number), number * BLOCK
        skipped, high = max(-((first - start) // step), 0), min(last + 1, start + BLOCK)
        source = np.s_[first + skipped * step - start : high - start : step, :high]
        target = np.s_[skipped : -((first - high) // step), :high]
        log_probability[target] = block.log_probability[source]
        if block.share_beyond_tables is not None:
            beyond = np.zeros_like(log_probability) if beyond is None else beyond
            beyond[target] = block.share_beyond_tables[source]
    return Block(log_probability, beyond)
