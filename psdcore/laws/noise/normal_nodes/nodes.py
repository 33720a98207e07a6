"""The posterior of the energy as weighted nodes, and the means of normal tails and densities over them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from scipy.special import erfcx, ndtr

from ....model.response import Light, Response
from ....numerics.arrays import LOG_2PI, LOG_ZERO, Floats, Indices, Mask, slices
from ....numerics.panels import Panels
from ....numerics.rules import Rule, lobatto_kronrod
from ...energy import Conditional
from ...mesh import CEILING_MARGIN, EVEN_STEPS, energy_panels, log_prior, means_around
from ..base import NoiseModel

# Past these sizes the outline of every panel costs more than sharing the nodes saves.
_MOST_KNOTS, _MOST_PANELS = 128, 500_000
# With so few panels, it is quicker to evaluate them all than to choose.
_FEW_PANELS = 128
# A panel whose ceiling is this far below the error allowed in a result, in the log, counts only towards that error.
_MARGIN = 5.1
# One that is this much deeper still is not even counted.
_UNCOUNTED = 15.0
# A peak could hide between the nodes of a panel that spans more sd than this, of the total or of the prompt integral.
_WIDEST_SD = 20.0
# This many sd past a threshold, all events pass.
_SURE_SD = 8.5
# A narrow peak is looked for at energies whose log posterior weight is above this.
_LEAST_WEIGHT = -31.0
_RESULTS_AT_ONCE = 512
# Tails near a band take every panel down to this far below the heaviest, in the log.
_NEAR_DEPTH = 70.0
# Beyond this, the rounding error of a log weight nears the tolerance.
_MOST_LOG_WEIGHT = 1e6


@dataclass(frozen=True)
class Source:
    """One population in one detector, at some totals. It compares by value."""

    conditional: Callable[..., Conditional]
    """From the noise, a light and a total to a law whose prompt integral is normal."""
    noise: NoiseModel
    response: Response
    packed_totals: bytes

    @cached_property
    def totals(self) -> Floats:
        return np.frombuffer(self.packed_totals)

    @cached_property
    def sd(self) -> Floats:
        return self.noise.total_sd(self.totals, self.response.yield_spread)

    def law(self, light: Light, total: Floats) -> Conditional:
        return self.conditional(self.noise, light, total)

    def suits_nodes(self) -> bool:
        knots = self.response.knots.size + self.response.prior.lines().x.size
        is_small = knots <= _MOST_KNOTS and (knots + EVEN_STEPS.size) * self.totals.size <= _MOST_PANELS
        return is_small and not self.response.cells

    def at_nodes(self, panels: Panels, rule: Rule) -> Floats:
        """Shape (4, N, P): the prompt integral's mean and 1 / sd, the log likelihood, and the log prior times width."""
        energy = panels.nodes(rule)
        law = self.law(self.response.light(energy), self.totals[panels.row])
        mean, variance = law.moments()
        prior = log_prior(self.response, panels, energy) + panels.log_widths()
        return np.array([mean, 1 / np.sqrt(variance), law.log_likelihood(), prior])[:, :, 0]

    def log_near_tails(self, thresholds: Floats, sign: float) -> Floats:
        """For one total: the log tails at many thresholds, from one product of arrays. NaN where that is not enough."""
        rule, tolerance = lobatto_kronrod(self.noise.effort.order), self.noise.effort.tolerance
        values = self.at_nodes(energy_panels(self.response, means_around(self.totals, self.sd)), rule)
        logs = values[2] + values[3]
        peaks = logs.max(axis=0, initial=LOG_ZERO)
        top = peaks.max()
        is_near = peaks > top - _NEAR_DEPTH
        mean, sharpness = values[:2].compress(is_near, axis=2)
        weight = np.exp(logs.compress(is_near, axis=1) - top)
        with np.errstate(all="ignore"):
            sharpness *= sign
            ends = (mean - np.array([thresholds.min(), thresholds.max()])[:, None, None]) * sharpness
            if not ((ends.max(axis=1) - ends.min(axis=1)).max(initial=0) < _WIDEST_SD and abs(top) < _MOST_LOG_WEIGHT):
                return np.full(thresholds.size, np.nan)
            passing = ndtr((mean.T[..., None] - thresholds) * sharpness.T[..., None])
            weights = weight.T[:, None] * rule.value_and_error
            sums, doubts = np.abs(weights @ passing).sum(axis=0)
            whole, doubt = np.abs(weights.sum(axis=2)).sum(axis=0)
            left_out = peaks.size * np.exp(CEILING_MARGIN - _NEAR_DEPTH)
            is_trusted = (doubts + left_out < tolerance * sums) & (doubt < tolerance * whole)
            return np.asarray(np.where(is_trusted, np.minimum(np.log(sums / whole), 0.0), np.nan))


class Nodes:
    """The panels of each total of some sources. All have an outline from three nodes, and the rest once needed.

    A panel's ceiling bounds the log of its weight. Results are summed in units of ceilings, so none underflows.
    """

    def __init__(self, sources: Sequence[Source]) -> None:
        order, self._tolerance = sources[0].noise.effort
        self._sources, self._rule = sources, lobatto_kronrod(order)
        firsts = [0, *accumulate(each.totals.size for each in sources)]
        totals, sd = np.concatenate([(each.totals, each.sd) for each in sources], axis=1)
        means = means_around(totals, sd, EVEN_STEPS)
        self._meshes = [
            energy_panels(each.response, means[first:last])
            for each, (first, last) in zip(sources, pairwise(firsts), strict=True)
        ]
        self._starts = [0, *accumulate(map(len, self._meshes))]
        row = np.concatenate([mesh.row + first for mesh, first in zip(self._meshes, firsts, strict=False)])
        starts = row.searchsorted(np.arange(firsts[-1]))

        is_whole = row.size <= _FEW_PANELS * len(sources)
        rule = self._rule if is_whole else lobatto_kronrod(2)
        found = [each.at_nodes(mesh, rule) for each, mesh in zip(sources, self._meshes, strict=True)]
        values = np.concatenate(found, axis=2)
        mean, sharpness, likelihood, prior = sampled = values[:, :: rule.nodes.size // 2]
        self._peaks = np.maximum(sampled[2:].max(axis=1), LOG_ZERO)
        ceiling = self._peaks[0] + self._peaks[1]
        self._log_scale = np.maximum.reduceat(ceiling, starts)
        # Taking off the row's scale first keeps a huge log likelihood from rounding the prior.
        ceiling, middle = np.array([self._peaks[0], likelihood[1]]) - self._log_scale[row] + [self._peaks[1], prior[1]]
        is_wide = np.abs(likelihood[0] + likelihood[2] - 2 * likelihood[1]) > _WIDEST_SD**2 / 4

        # Each row holds its panels from the heaviest down, and is padded with some of no weight.
        ranked, column = np.lexsort((-ceiling, row)), np.arange(row.size) - starts[row]
        self._panel = np.full((starts.size, column.max() + 1), row.size)
        self._panel[row, column] = ranked
        outline = np.empty((9, row.size + 1))
        outline[:, -1] = 0, 0, 0, 1, 1, 1, -np.inf, -np.inf, 0
        outline[:3, :-1], outline[3:6, :-1], outline[6:, :-1] = mean, sharpness, (ceiling, middle, is_wide)
        self._outline = outline.take(self._panel, axis=1)
        self._heaviest = self._outline[6].max(axis=0)

        # One assignment replaces both, since threads may share these nodes.
        self._known = (
            (np.arange(row.size), _weighed(values, self._peaks))
            if is_whole
            else (np.full(row.size, -1), np.empty((3, self._rule.nodes.size, 0)))
        )

    def _at_nodes(self, panel: Indices) -> Floats:
        """Shape (3, N, panels): the prompt integral's mean and 1 / sd, and the weight in units of its ceiling."""
        slots, values = self._known
        if values.shape[2] < slots.size and (missing := np.unique(panel[slots[panel] < 0])).size:
            found = [
                self._sources[index].at_nodes(self._meshes[index][missing[a:b] - self._starts[index]], self._rule)
                for index, (a, b) in enumerate(pairwise(missing.searchsorted(self._starts)))
                if b > a
            ]
            slots = slots.copy()
            slots[missing] = values.shape[2] + np.arange(missing.size)
            values = np.concatenate([values, _weighed(np.concatenate(found, axis=2), self._peaks[:, missing])], axis=2)
            self._known = slots, values
        return values.take(slots[panel], axis=2)

    @cached_property
    def _posterior(self) -> tuple[Indices, Floats, Floats, Floats]:
        """The panels that hold the posterior, as their rows, `_at_nodes` and units; and each row's log sum."""
        ceiling, estimate, is_wide = self._outline[6:]
        with np.errstate(all="ignore"):
            sums = _Sums(ceiling, estimate, is_wide > 0, self._tolerance)
            values = self._at_nodes(self._panel[sums.result, sums.column])
            log_sums = sums.logs(values[2], self._rule)[0]
            return sums.result, values, sums.unit * np.exp(sums.floor - log_sums)[sums.result], log_sums

    @property
    def log_evidence(self) -> Floats:
        """Shape (R,). Like all results, it is NaN where it misses the tolerance."""
        return np.asarray(self._posterior[3] + self._log_scale)

    @cached_property
    def moments(self) -> Floats:
        """Shape (5, R): over the posterior, the means of the prompt integral's mean and sd, and their covariances."""
        row, (mean, sharpness, weight), unit, log_sums = self._posterior

        def averaged(values: Floats) -> Floats:
            sums = self._rule.weights[0] @ (weight * values) * unit
            return np.where(np.isnan(log_sums), np.nan, [np.bincount(row, each, log_sums.size) for each in sums])

        both = np.array([mean, 1 / sharpness])
        centres = averaged(both)
        both -= centres[:, None, row]
        return np.vstack([centres, averaged(both[[0, 0, 1]] * both[[0, 1, 1]])])

    @cached_property
    def narrowest_sd(self) -> Floats:
        """Shape (R,): the least sd of the prompt integral, at any energy that matters to the posterior."""
        ceiling = self._outline[6]
        return np.asarray(1 / (self._outline[4] * (ceiling >= ceiling[:, :1] + _LEAST_WEIGHT)).max(axis=1))

    def log_means(
        self,
        rows: Indices,
        prompt: Floats,
        slope: Floats,
        offset: Floats,
        *,
        density: bool = False,
        beyond: bool = False,
    ) -> Floats:
        """Shape (1, K, R): the log posterior mean of Φ(z), where z = slope · (mean − prompt) / sd + offset.

        With `density` it is that of φ(z) / sd. With `beyond`, a second entry holds the share from beyond the tables.
        """
        terms = np.empty((3, max(len(prompt), len(slope)), rows.size))
        terms[0], terms[1], terms[2] = prompt, slope, offset
        found, log_sums = np.full((1 + beyond, *terms.shape[1:]), np.nan), self._posterior[3][rows]
        resolved = np.isfinite(log_sums).nonzero()[0]
        with np.errstate(all="ignore"):
            for cuts in slices(terms.shape[1], _RESULTS_AT_ONCE):
                for part in slices(resolved.size, _RESULTS_AT_ONCE // min(terms.shape[1], _RESULTS_AT_ONCE)):
                    some = resolved[part]
                    found[:, cuts, some] = self._log_sums(rows[some], terms[:, cuts, some], density, beyond)
        found[0] -= log_sums
        return found

    def _log_sums(self, rows: Indices, terms: Floats, density: bool, beyond: bool) -> Floats:
        sums, nearest = self._sums_for(rows, terms, density)
        panel = self._panel[rows[sums.result % rows.size], sums.column]
        prompt, slope, offset = terms.reshape(3, -1).take(sums.result, axis=1)
        z, sharpness, weight = self._at_nodes(panel)
        z -= prompt
        z *= sharpness
        z *= slope * np.sqrt(0.5)
        z += offset * np.sqrt(0.5)
        values = np.exp(nearest * nearest / 2 - z * z)
        if density:
            values *= sharpness / sharpness[:: len(z) // 2].max(axis=0)
        else:
            # The smaller tail is this scaled one times that exponential, at a third of the cost of its log.
            values *= erfcx(np.abs(z))
            values = np.where(z > 0, 2 * np.exp(nearest * nearest / 2) - values, values)
        values *= weight
        logs, shares = sums.logs(values, self._rule)
        logs -= LOG_2PI / 2 if density else np.log(2)
        if not beyond:
            return logs.reshape(terms[:1].shape)
        outside = np.bincount(sums.result, shares * self._beyond_tables[panel], logs.size)
        return np.reshape([logs, outside / np.bincount(sums.result, shares, logs.size)], terms[:2].shape)

    def _sums_for(self, rows: Indices, terms: Floats, density: bool) -> tuple[_Sums, Floats]:
        """The panels that each result needs, and a bound on how near to 0 its z comes in each."""
        # The heaviest panel alone gives so much that the lightest need not be looked at.
        (prompt, slope, offset), first = terms, self._outline[:, rows, 0]
        z = (first[1] - prompt) * (first[4] * slope) + offset
        least = (first[7] - (z if density else np.minimum(z, 0.0)) ** 2 / 2).min()
        least += math.log(self._tolerance) - _MARGIN - _UNCOUNTED
        if density:
            least -= np.log(self._outline[3:6, rows].max() / first[4].min())
        outline = self._outline[:, None, rows, : np.count_nonzero(~(self._heaviest < least))]

        z = (outline[:3] - prompt[..., None]) * (outline[3:6] * slope[..., None]) + offset[..., None]
        # Between three nodes a smooth z passes their range by less than its bend.
        bend = np.abs(z[0] + z[2] - 2 * z[1]) / 4
        low, high, (ceiling, estimate, is_wide) = z.min(axis=0) - bend, z.max(axis=0) + bend, outline[6:]
        if density:
            nearest, middle = np.minimum(np.minimum(high, -low), 0.0), z[1]
            ceiling, estimate = ceiling + np.log(outline[3:6].max(axis=0)), estimate + np.log(outline[4])
        else:
            nearest, middle, high = np.minimum(high, 0.0), np.minimum(z[1], 0.0), np.minimum(high, _SURE_SD)
        shape = prompt.size, -1
        sums = _Sums(
            (ceiling - nearest * nearest / 2).reshape(shape),
            (estimate - middle * middle / 2).reshape(shape),
            ((high - low > _WIDEST_SD) | (is_wide > 0)).reshape(shape),
            self._tolerance,
        )
        return sums, nearest.reshape(shape)[sums.result, sums.column]

    @cached_property
    def _beyond_tables(self) -> Mask:
        pairs = zip(self._sources, self._meshes, strict=True)
        return np.concatenate([each.response.beyond_tables((mesh.low + mesh.high) / 2) for each, mesh in pairs])


def _weighed(values: Floats, peaks: Floats) -> Floats:
    """`Source.at_nodes`, with the weight in units of its ceiling in place of the two logs."""
    values[2] = np.exp(np.minimum(values[2] - peaks[0] + (values[3] - peaks[1]), 600.0))
    return values[:3]


class _Sums:
    """Chooses the panels that some sums need, and adds them up. Arguments have a row for each sum."""

    def __init__(self, ceiling: Floats, estimate: Floats, is_wide: Mask, tolerance: float) -> None:
        self._tolerance, best = tolerance, estimate.max(axis=1)
        # An estimate takes a tail for a density, and so is too high by about its distance in sd.
        self.floor = best - np.log1p(np.abs(best)) / 2
        height = ceiling - self.floor[:, None]
        is_chosen = (height > math.log(tolerance) - _MARGIN) & (height < 600) & ~is_wide
        units = np.exp(np.maximum(height, -100.0))
        self._left_out = np.where(is_chosen, 0.0, units).sum(axis=1) * np.exp(CEILING_MARGIN)
        self.result, self.column = is_chosen.nonzero()
        self.unit = units[is_chosen]

    def logs(self, values: Floats, rule: Rule) -> tuple[Floats, Floats]:
        """From the chosen panels' nodes, in units of their ceilings: the sums' logs, and what each panel adds."""
        shares, errors = np.abs(rule.value_and_error @ values) * self.unit
        sums = np.bincount(self.result, shares, self.floor.size)
        doubts = np.bincount(self.result, errors, self.floor.size) + self._left_out
        is_trusted = (doubts < self._tolerance * sums) & (sums > np.exp(-_UNCOUNTED / 2))
        return np.where(is_trusted, np.log(sums) + self.floor, np.nan), shares
