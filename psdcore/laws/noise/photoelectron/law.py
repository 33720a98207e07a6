"""Chooses, for each total, which counts the sums must cover and how finely."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy.special import log_ndtr

from ....errors import AccuracyError
from ....model.response import Light, Response
from ....numerics.arrays import Floats, Indices, log_normal, log_sum, slices
from ...base import Component
from ..poisson import log_count
from .counts import CountFactors, count_rows
from .lattice import Lattice, Readout, WeightedLattice, longest_step

_T = TypeVar("_T")

_MAX_CELLS = 6_000_000
# From skipping prompt counts, and late ones. A solved cut magnifies either, and late counts are cheap to add.
_MAX_ALIASING = np.array([2e-8, 1e-9])
# Counts are covered until the readout alone makes the rest this much smaller, in the log, than the result.
_MARGIN = 17.0
# A peak this many sd beyond the last count would still show in that count's term.
_FORESIGHT = 3.0
# That bound is loose for very deep results. Past this depth it is enough that the edges' terms have died out.
_DEEP = 180.0
_DEAD_EDGE = -19.0
_KNOWN_CELLS = 2_000_000


class ChargeLaw(Component):
    def __init__(
        self, readout: Readout, response: Response, totals: Floats, known: dict[float, WeightedLattice] | None = None
    ) -> None:
        self._readout, self._response, self._totals = readout, response, totals
        self._summaries = np.full((3, totals.size), np.nan)
        self._known = {} if known is None else known
        """The latest lattice of some totals. A search for a threshold asks nearly the same of each many times."""
        self._cut_lattices: dict[tuple[float, float], Lattice] = {}

    @property
    def log_evidence(self) -> Floats:
        return np.asarray(self._summarised()[0])

    def moments(self) -> tuple[Floats, Floats]:
        _, mean, sd = self._summarised()
        return mean, sd

    def select(self, rows: Indices) -> "ChargeLaw":
        if rows.size == self._totals.size:
            return self
        return ChargeLaw(self._readout, self._response, self._totals[rows], self._known)

    def log_tail(self, thresholds: Floats, sign: Floats) -> Floats:
        if len(thresholds) == 1:
            return self.log_tail_and_beyond(thresholds[0], sign)[0][None]

        def at(row: int) -> Floats:
            cuts, side = thresholds[:, row], sign[row]
            return self._settled(row, cuts, lambda weighted: (weighted.log_pass_at_many(cuts, side), 0), side)[0]

        return np.minimum(np.stack([at(row) for row in range(self._totals.size)], axis=1), 0.0)

    def log_tail_and_beyond(self, threshold: Floats, sign: Floats) -> tuple[Floats, Floats]:
        logs, beyond = np.transpose([self._passing(row, threshold[row], sign[row]) for row in range(threshold.size)])
        return logs, beyond

    def log_density(self, prompt: Floats) -> Floats:
        def at(row: int) -> Floats:
            return self._settled(row, prompt[:, row], lambda weighted: (weighted.log_density(prompt[:, row]), 0))[0]

        return np.stack([at(row) for row in range(self._totals.size)], axis=1)

    def log_likelihood_at(self, energy: Floats) -> Floats:
        parts = slices(energy.size, 256)
        return np.concatenate([np.empty(0), *(log_sum(self._count_terms(energy[part])[1]) for part in parts)])

    def log_tail_at(self, energy: Floats, threshold: float, sign: float) -> Floats:
        total, result, order = self._totals[0], np.empty_like(energy), np.argsort(energy)
        if (threshold, sign) not in self._cut_lattices:
            self._passing(0, threshold, sign)
            self._cut_lattices[threshold, sign] = self._known[total].lattice
        mixed = self._cut_lattices[threshold, sign]
        for part in slices(energy.size, 256):
            some = energy[order[part]]
            count, terms = self._count_terms(some)
            # The cut pulls the counts away from where the total alone puts them, as far as it does when mixed.
            wanted = count[(terms > terms.max(axis=0) - 30).any(axis=1)]
            low, high = (min(wanted[0], mixed.stride * mixed.rows[0]), max(wanted[-1], mixed.stride * mixed.rows[-1]))
            finer = 2 if low < mixed.stride * mixed.rows[0] else 1
            stride, late_step = max(mixed.stride // finer, 1), mixed.late_step // finer
            if 4 * wanted[0] < mixed.stride * mixed.rows[0]:
                # The prior gives far more counts than these energies do, so its steps are too long for them.
                stride, late_step, depth = self._first_guess(total, self._chances[0], np.array([threshold]), sign)
                low, high = min(wanted[0], self._band(total, depth)[0]), max(wanted[-1], self._band(total, depth)[1])
            lattice = Lattice(self._readout, total, _rows(low, high, stride, late_step), stride)
            log_values = lattice.log_kernel + log_ndtr(sign * (lattice.mean - threshold) / np.sqrt(lattice.variance))
            factors = CountFactors(self._response.light(some), np.zeros(some.size), lattice.rows, stride)
            result[order[part]] = factors.summed_over_counts(log_values) - log_sum(terms)
        return np.minimum(result, 0.0)

    def _count_terms(self, energy: Floats) -> tuple[Floats, Floats]:
        """Counts n, and log P(n | energy) + log f(total | n) of shape (n, energy)."""
        light, total = self._response.light(energy), self._totals[0]
        # A bright deposit's best count lies above the total, by no more than its own pull allows.
        pull = np.log(max(light.mean.max() / max(total, 1.0), 1.0))
        high = self._band(total, 72.0)[1]
        high += min(3 * pull * float(self._readout.total_variance(np.array(high))), light.mean.max())
        count = np.arange(_rows(0, high, 1, 1, dense=False)[-1] + 1.0)[:, None]
        terms = log_count(count, light) + log_normal(total - count, self._readout.total_variance(count))
        return count[:, 0], terms

    def _summarised(self) -> Floats:
        for row in np.flatnonzero(np.isnan(self._summaries[0])):
            self._settled(int(row), np.empty(0), lambda _: (np.empty(0), 0))
        return self._summaries

    def _passing(self, row: int, threshold: float, sign: float) -> tuple[float, float]:
        logs, beyond = self._settled(
            row, np.array([threshold]), lambda weighted: weighted.log_pass(threshold, sign), sign
        )
        return min(float(logs), 0.0), beyond

    def _settled(
        self, row: int, charges: Floats, compute: Callable[[WeightedLattice], tuple[Floats, _T]], sign: float = 0.0
    ) -> tuple[Floats, _T]:
        """`compute`'s joint logs at these prompt charges, made conditional, on a lattice that is good enough."""
        total = float(self._totals[row])
        stride, late_step, depth = self._first_guess(total, float(self._chances[row]), charges, sign)
        low, high = self._band(total, depth)
        pulled = self._pulled_count(total, low, high)
        if pulled is not None:
            stride, late_step, _ = self._first_guess(pulled, float(self._chances[row]), np.empty(0), 0.0)
            low, high = max(pulled - 8 * math.sqrt(pulled) - 8, 0.0), pulled + 8 * math.sqrt(pulled) + 8
        while True:
            weighted = self._weighted_lattice(total, _rows(low, high, stride, late_step), stride)
            self._summaries[:, row] = weighted.summary
            logs, extra = compute(weighted)
            depth = min(_MARGIN - min(logs.min(initial=0.0), weighted.summary[0]), _DEEP)
            least, most = self._band(total, depth) if pulled is None else (low, high)
            alive = weighted.log_edge_shares > _DEAD_EDGE
            cut_short = alive[1] or (alive[0] and low > 0)
            coarse = weighted.aliasing > _MAX_ALIASING
            if coarse.any() and not cut_short:
                if coarse[1]:
                    late_step = min(late_step, weighted.lattice.late_step) * 3 // 4
                if coarse[0] or late_step < stride:
                    stride //= 2
            elif least < low or most > high or cut_short:
                growth = (high - low) / 2 * alive
                low, high = max(min(least, low - growth[0]), 0.0), max(most, high + growth[1])
            else:
                return logs - weighted.summary[0], extra

    def _weighted_lattice(self, total: float, rows: Indices, stride: int) -> WeightedLattice:
        """The total's latest one, if that is as fine and as wide, and not needlessly larger."""
        known = self._known.pop(total, None)
        if known is None or not known.lattice.serves_for(rows, stride):
            known = WeightedLattice(
                Lattice(self._readout, total, rows, stride), count_rows(self._response, stride, rows)
            )
            while sum(each.lattice.mean.size for each in self._known.values()) > _KNOWN_CELLS:
                del self._known[next(iter(self._known))]
        self._known[total] = known
        known.forget_sums()
        return known

    def _pulled_count(self, total: float, low: float, high: float) -> float | None:
        """The likeliest count, if the prior is so far from the total that it lies outside `low` to `high`."""
        least, most = self._response.mean_range
        if least <= high and most >= low:
            return None
        mean = least if least > high else most
        count = np.round(np.geomspace(max(total, 1.0), max(mean, 1.0), 400))
        light = Light(np.array([mean]), np.zeros(1), None, self._response.yield_spread)
        terms = log_count(count, light) + log_normal(total - count, self._readout.total_variance(count))
        best = float(count[terms.argmax()])
        return None if low <= best <= high else best

    @cached_property
    def _chances(self) -> Floats:
        """Roughly the prompt fraction at each total."""
        return self._response.scaled_light(np.maximum(self._totals, 1.0) / self._response.light_yield).fraction

    def _first_guess(self, total: float, chance: float, charges: Floats, sign: float) -> tuple[int, int, float]:
        """Steps in prompt and in late counts, and a depth, from a Gaussian picture. All are checked afterwards."""
        readout, size = self._readout, max(total, 1.0)
        variance = size * chance * (1 - chance) * (1 + readout.per_count)
        variance += (1 - chance) ** 2 * readout.prompt + chance**2 * readout.late
        offsets = [offset for offset in (charges - chance * total).tolist() if sign * offset >= 0]
        below, above = min([0.0, *offsets]), max([0.0, *offsets])
        depth = min(_MARGIN + 10 + 0.5 * max(-below, above) ** 2 / variance, _DEEP)

        fewest = np.maximum([chance * total + below, (1 - chance) * total - above], 0.0)
        fewest = np.maximum(fewest - 3 * np.sqrt(fewest), 0.0)
        curvature = readout.curvature(fewest, fewest, np.array([readout.prompt, readout.late]))
        prompt_step, late_step = (int(step) for step in longest_step(curvature, _MAX_ALIASING / 2))
        # Small totals are cheap in full, and then share one table with the deep tails that need it.
        longest = max(min(prompt_step, late_step, 16), 1) if total > 250 else 1
        return 1 << (longest.bit_length() - 1), late_step, depth

    def _band(self, total: float, depth: float) -> tuple[float, float]:
        """The counts that give this total with a log density within `depth` of 0, less what the edges foresee."""
        readout = self._readout
        depth = max(math.sqrt(2 * depth) - _FORESIGHT, 7.0) ** 2 / 2
        # The roots of (total − n)² = 2 depth (per_count · n + baselines).
        centre = total + depth * readout.per_count
        half = math.sqrt(max(centre**2 - total**2 + 2 * depth * (readout.prompt + readout.late), 0.0))
        return max(centre - half - 1, 0.0), max(centre + half, 0.0) + 2


def _rows(low: float, high: float, stride: int, late_step: int, *, dense: bool = True) -> Indices:
    first, last = int(low // stride), int(high // stride) + 1
    if (last - first + 1) * (last + 1 if dense else 64) > _MAX_CELLS:
        raise AccuracyError(
            "The photoelectron model would need too many counts here: the cut or the prior is very far from "
            "the total, or the baseline noise is very large. Use Gaussian noise."
        )
    step = max(late_step // stride, 1)
    return np.arange(first, last + step, step)
