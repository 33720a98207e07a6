"""Piled-up photoelectrons as a sum over the pairs of cells. Given those, both charges are normal."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import ndtr

from ...model.curves import Constant
from ...model.response import Light
from ...numerics.arrays import Floats, Indices, log, log_sum
from ...numerics.sampled import SampledDensities
from ..noise.counts.chances import log_count
from ..noise.counts.factors import CountFactors
from ..noise.gaussian import Gaussian, GaussianConditional
from ..noise.photoelectron import Photoelectron
from ..noise.photoelectron.deposits import Deposits, log_passing
from ..noise.photoelectron.grid import Query
from ..noise.photoelectron.plan import too_many_counts
from .cells import BLOCK, CellPairs, cells_between
from .charges import sampled_density
from .law import DEPTH, likeliest
from .nodes import ranges
from .photoelectron import PhotoelectronLaw
from .second import SecondEvents
from .sums import SummedLight, picked

# Up to this many cells, all totals share one table. Past it each has its own rows.
_WHOLE_TABLE = 1280
_MOST_CELLS = 12_000_000
# Larger than `DEPTH`, since a far cut pulls the cells away from where the total alone puts them.
_DEPTH = DEPTH + 5
_REACH_SD = np.array(np.sqrt(2 * _DEPTH))
# For more values than this at one total, it pays to sample its density. Those in more doubt are added up after all.
_FEW_VALUES, _MOST_DOUBT = 8, 1e-5
# The pairs further than this from a cut change no tail above the second by more than 1e-7 of itself.
_NEAR_SD, _LEAST_NEAR_TAIL = 9.0, 1e-11
_ONLY_ROW = np.zeros(1, dtype=np.intp)


class CellLaw(PhotoelectronLaw):
    """A law whose nodes are pairs of cell counts. They stand in for the light, under the readout's Gaussian noise."""

    def __init__(self, noise: Photoelectron, sums: SummedLight, second_events: SecondEvents, totals: Floats) -> None:
        prompt, late = noise.baselines()
        readout = Gaussian.model_construct(
            variance_per_count=noise.charge_spread**2, prompt_variance=prompt, late_variance=late
        )
        super().__init__(partial(GaussianConditional, readout), noise, sums, second_events, totals)

    def log_tail(self, thresholds: Floats, sign: Floats) -> Floats:
        return self._read(
            thresholds,
            lambda density: density.log_tails(_ONLY_ROW, thresholds, sign),
            partial(super().log_tail, sign=sign),
        )

    def log_density(self, prompt: Floats) -> Floats:
        return self._read(prompt, lambda density: density.log_densities(_ONLY_ROW, prompt), super().log_density)

    def _means(self, values: Floats, sign: Floats | None) -> Floats:
        """Most pairs of cells lie well to one side of a cut, so a single tail is first tried on those near it."""
        if sign is None or len(values) > 1:
            return super()._means(values, sign)
        tails = np.empty(self._totals.size)
        for rows, nodes in self._batches():
            (mean, variance), starts = nodes.parts[0].moments(), nodes.row.searchsorted(np.arange(tails[rows].size))
            sizes = np.diff(starts, append=nodes.row.size)
            past = (mean - values[0, rows].repeat(sizes)) * sign[rows].repeat(sizes)
            near = np.flatnonzero(past * past < _NEAR_SD**2 * variance)
            passing = (past > 0).astype(float)
            passing[near] = ndtr(past[near] / np.sqrt(variance[near]))
            tails[rows] = np.add.reduceat(passing * nodes.weight, starts)
        logs = np.minimum(log(tails), 0.0)[None]
        if (deep := np.flatnonzero(tails < _LEAST_NEAR_TAIL)).size:
            logs[:, deep] = PhotoelectronLaw._means(self.select(deep), values[:, deep], sign[deep])
        return logs

    def _read(self, values: Floats, query: Query, summed: Callable[[Floats], Floats]) -> Floats:
        if len(values) <= _FEW_VALUES or self._totals.size > 1 or self._density is None:
            return summed(values)
        logs, doubts = query(self._density)
        if (doubted := ~(doubts[:, 0] <= _MOST_DOUBT)).any():
            logs[doubted] = summed(values[doubted])
        return logs

    @cached_property
    def _density(self) -> SampledDensities | None:
        [(_, nodes)] = self._batches()
        prompt = np.round(nodes.light.mean * nodes.light.fraction)
        return sampled_density(
            self._readout,
            float(self._totals[0]),
            prompt,
            nodes.light.mean - prompt,
            nodes.log_weight - nodes.log_likelihood,
        )

    def _nodes(self, totals: Floats) -> tuple[Indices, Light, Floats, Floats]:
        is_own = self._readout.counts_near(totals, _REACH_SD)[1] > _WHOLE_TABLE
        groups = [np.flatnonzero(~is_own)] * (not is_own.all()) + list(np.flatnonzero(is_own)[:, None])
        columns: list[Sequence[Any]] = []
        for group in groups:
            cells, owner, index = self._near(totals[group])
            log_weight = cells.log_chance[index] + cells.log_step[index]
            columns.append([group[owner], cells.count[index], cells.prompt[index], log_weight, cells.lateness[index]])
        if len(groups) > 1:
            nodes = np.hstack(columns)
            columns = [list(nodes[:, nodes[0].argsort(kind="stable")])]
        [(row, count, prompt, log_weight, lateness)] = columns
        light = Light(count.astype(float), prompt / np.maximum(count, 1.0), None, 0.0)
        return row.astype(np.intp, copy=False), light, log_weight, lateness

    def _near(self, totals: Floats) -> tuple[CellPairs, Indices, Indices]:
        """A table of cells, and for each of its pairs near a total, that total's index and the pair's index."""
        low, high = self._readout.counts_near(totals, _REACH_SD)
        first, stop = int(low.min()), int(high.max()) + 1
        while True:
            first, stop = (0, -(-stop // BLOCK) * BLOCK) if stop <= _WHOLE_TABLE else (first, stop)
            if (stop - first) * stop > _MOST_CELLS:
                raise too_many_counts()
            cells = cells_between(self._noise, self._sums, first, stop)
            rows = cells.rows
            scores = cells.log_rows + self._readout.log_total(totals[:, None], rows.astype(float))
            least, most = rows[np.array(likeliest(scores, _DEPTH))]
            # A steep or a distant spectrum pulls the cells towards itself.
            is_short = 0 < rows[0] == least.min(), rows[-1] == most.max()
            if not any(is_short):
                return cells, *ranges(cells.count.searchsorted(least), cells.count.searchsorted(most, side="right"))
            growth = int(high.max() - low.min()) // 4 + rows.size // 8 + 1
            first, stop = max(int(rows[0]) - growth * is_short[0], 0), int(rows[-1]) + 1 + growth * is_short[1]

    def _exact_log_likelihood(self, light: Light, total: Floats) -> Floats:
        one, none = Constant(value=1.0), Constant(value=0.0)
        # A response whose mean light equals the deposited energy.
        response = replace(
            self._sums.response,
            prompt_fraction=Constant(value=0.5),
            fraction_spread=none,
            yield_factor=one,
            light_yield=1.0,
        )
        return Deposits(self._readout, self._noise.sensor, response, float(total[0])).log_likelihood(light.mean)

    def _exact_log_small_tail(self, light: Light, threshold: float, sign: Floats) -> Floats:
        sensor, total = self._noise.sensor, float(self._totals[0])
        low, high = self._readout.counts_near(np.array(total), _REACH_SD)
        (source, above), (_, below) = (
            log_passing(self._readout, sensor, total, threshold, side, 1, (int(low), int(high), 1), sensor.is_ideal)
            for side in (1.0, -1.0)
        )
        terms = log_count(source[:, None].astype(float), light) + np.logaddexp(above[:, :1], below[:, :1])
        logs = -log_sum(terms)
        for values, own in zip((above, below), (np.flatnonzero(sign > 0), np.flatnonzero(sign < 0)), strict=True):
            if own.size:
                first, last = likeliest(terms.T[own], _DEPTH)
                rows = slice(first.min(), last.max() + 1)
                factors = CountFactors(picked(light, own), np.zeros(own.size), source[rows][0], source[rows][-1], 1)
                logs[own] += factors.summed_over_counts(source[rows], values[rows, : source[rows][-1] + 1])
        return logs
