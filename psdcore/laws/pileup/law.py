"""The law of a population's piled-up events: the noise acts on each node of their summed light."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...model.response import Light, Response
from ...numerics.arrays import LOG_ZERO, Floats, Indices, log, log_sum, slices
from ..base import Component
from ..energy import Conditional, EnergyLaw
from .nodes import ranges
from .second import SecondEvents, summed
from .sums import Sums, picked, response_with, shared_sums

# A total takes the slices that give it within this much of the likeliest, in the log.
_DEPTH = 19.0
_TOTALS_AT_ONCE = 128
_VALUES_AT_ONCE = 1 << 16
_MANY_THRESHOLDS = 8


def pileup_law(
    band: Sequence[Component], log_weights: Floats, response: Response, seconds: SecondEvents, totals: Floats
) -> Component:
    """`band` is the core and the shape parts of the events that are alone, and `log_weights` are their shares."""
    sums, closed = shared_sums(response, seconds), [each for each in band if isinstance(each, EnergyLaw)]
    if closed:
        return ClosedFormLaw([each.conditional for each in closed], log_weights, sums, totals)
    return LinesLaw(seconds.noise.law(sums.as_lines[0], totals), sums, totals)


class PileupLaw(Component):
    """Its energy is the first event's."""

    def __init__(self, sums: Sums, totals: Floats) -> None:
        self._sums, self._totals, self.whole = sums, totals, sums.seconds.noise.whole

    def narrowest_sd(self) -> Floats:
        return self._sums.seconds.steps.prompt_sd(self._totals)

    def log_likelihood_at(self, energy: Floats) -> Floats:
        return log_sum(self._log_terms(energy), axis=1)

    def log_tail_at(self, energy: Floats, threshold: float, sign: float) -> Floats:
        added, (starts, _, _), terms = self._sums.seconds.added, self._groups, self._log_terms(energy)
        first, group = np.nonzero(terms >= terms.max(axis=1, keepdims=True) - _DEPTH / 2)
        pair, second = ranges(starts[group], starts[group + 1])
        owner, group = first[pair], group[pair]
        light = summed(picked(self._sums.response.light(energy), owner), added.total[second], added.prompt[second])
        weights = np.maximum(terms[owner, group], LOG_ZERO) + np.log(added.weight[second] / self._groups[2][group])
        weights -= _log_sums(weights, owner, energy.size)[owner]
        return np.minimum(_log_sums(weights + self._log_tail_of(light, threshold, sign), owner, energy.size), 0.0)

    @cached_property
    def _groups(self) -> tuple[Indices, Floats, Floats]:
        """Second events of nearly the same total: where each group starts, its mean total and its weight."""
        added = self._sums.seconds.added
        starts = np.unique((2 * self._sums.seconds.steps.place(added.total)).astype(int), return_index=True)[1]
        weight = np.add.reduceat(added.weight, starts)
        return np.append(starts, added.total.size), np.add.reduceat(added.weight * added.total, starts) / weight, weight

    def _log_terms(self, energy: Floats) -> Floats:
        """Shape (energies, groups): the joint density of the total and of each group."""
        _, total, weight = self._groups
        mean = self._sums.response.light(energy).mean[:, None] + total
        return np.asarray(self._log_likelihood_of(mean.ravel()).reshape(mean.shape) + np.log(weight))

    def _plain(self, mean: Floats) -> Light:
        """The total does not depend on the fraction."""
        return Light(mean, np.full_like(mean, 0.5), None, self._sums.response.yield_spread)

    def _log_likelihood_of(self, mean: Floats) -> Floats:
        raise NotImplementedError

    def _log_tail_of(self, light: Light, threshold: float, sign: float) -> Floats:
        raise NotImplementedError


class _Weighed(NamedTuple):
    """The nodes of some totals."""

    row: Indices
    light: Light
    log_weight: Floats
    """Each node's share of its total's events."""
    log_evidence: Floats
    parts: list[Conditional]


class ClosedFormLaw(PileupLaw):
    """For a noise model with a closed form at each light: a plain sum over the slices near each total."""

    def __init__(
        self, laws: Sequence[Callable[[Light, Floats], Conditional]], log_weights: Floats, sums: Sums, totals: Floats
    ) -> None:
        super().__init__(sums, totals)
        self._laws, self._log_weights = laws, log_weights
        self._log_evidence = np.full(totals.size, np.nan)
        self._kept: _Weighed | None = None

    @property
    def log_evidence(self) -> Floats:
        if np.isnan(self._log_evidence).any():
            for _ in self._batches():
                pass
        return self._log_evidence

    def select(self, rows: Indices) -> "ClosedFormLaw":
        if rows.size == self._totals.size:
            return self
        return ClosedFormLaw(self._laws, self._log_weights[:, rows], self._sums, self._totals[rows])

    def moments(self) -> tuple[Floats, Floats]:
        return self._moments

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        sums = np.zeros((2, self._totals.size))
        for rows, nodes in self._batches():
            for part, log_share in zip(nodes.parts, self._log_weights[:, rows], strict=True):
                (mean, variance), weight = part.moments(), np.exp(nodes.log_weight + log_share[nodes.row])
                sums[:, rows] += [np.bincount(nodes.row, weight * each) for each in (mean, variance + mean * mean)]
        return sums[0], np.sqrt(np.maximum(sums[1] - sums[0] ** 2, 0.0))

    def log_tail(self, thresholds: Floats, sign: Floats) -> Floats:
        def exactly(cuts: Floats) -> Floats:
            return np.minimum(self._means(lambda part, values, row: part.log_pass(values, sign[row]), cuts), 0.0)

        if len(thresholds) < _MANY_THRESHOLDS or self._totals.size > 1:
            return exactly(thresholds)
        [(_, nodes)] = self._batches()
        light, weights = picked(nodes.light, np.arange(nodes.row.size)[:, None]), np.exp(nodes.log_weight)[None]
        each = [law(light, self._totals).mixed_pass(weights, thresholds[:, 0], sign[0])[0] for law in self._laws]
        logs = np.minimum(log(np.exp(self._log_weights[:, 0]) @ each), 0.0)[:, None]
        if (lost := np.isnan(logs[:, 0])).any():
            logs[lost] = exactly(thresholds[lost])
        return logs

    def log_density(self, prompt: Floats) -> Floats:
        return self._means(lambda part, values, _: part.log_density(values), prompt)

    def _means(self, logs_of: Callable[[Conditional, Floats, Indices], Floats], values: Floats) -> Floats:
        """Shape (K, R), as `values`: the mean over the nodes and the shape's parts."""
        means = np.empty(values.shape)
        for rows, nodes in self._batches():
            row, count = nodes.row + rows.start, nodes.log_evidence.size
            for some in slices(len(values), _VALUES_AT_ONCE // row.size):
                at = values[some] if self._totals.size == 1 else values[some][:, row]
                each = [_log_sums(logs_of(part, at, row) + nodes.log_weight, nodes.row, count) for part in nodes.parts]
                means[some, rows] = log_sum(each + self._log_weights[:, None, rows])
        return means

    def _batches(self) -> Iterator[tuple[slice, _Weighed]]:
        """They bound the memory. A lone one is kept, since a search for a threshold asks for it many times."""
        for rows in slices(self._totals.size, _TOTALS_AT_ONCE):
            nodes = self._kept or self._weighed(self._totals[rows])
            self._kept = nodes if self._totals.size <= _TOTALS_AT_ONCE else None
            self._log_evidence[rows] = nodes.log_evidence
            yield rows, nodes

    def _weighed(self, totals: Floats) -> _Weighed:
        sums, law = self._sums, self._laws[0]
        squeeze = self._squeeze(totals)
        centres = np.maximum(totals[:, None] + (sums.centres - totals[:, None]) * squeeze[:, None], 0.0)
        scores = np.maximum(law(self._plain(centres), totals[:, None]).log_likelihood(), LOG_ZERO)
        scores += sums.log_slice_weights
        near = scores >= scores.max(axis=1, keepdims=True) - _DEPTH
        row, light, weight = sums.nodes(near.argmax(axis=1), near.shape[1] - 1 - near[:, ::-1].argmax(axis=1))
        total = totals[row]
        mean = np.maximum(total + (light.mean - total) * squeeze[row], 0.0)
        light = Light(mean, light.fraction, light.fraction_spread, light.yield_spread)
        parts = [each(light, total) for each in self._laws]
        joint = np.maximum(parts[0].log_likelihood(), LOG_ZERO) + np.log(weight)
        log_evidence = _log_sums(joint, row, totals.size)
        return _Weighed(row, light, joint - log_evidence[row], log_evidence + np.log(squeeze), parts)

    def _squeeze(self, totals: Floats) -> Floats:
        """Where the noise is narrower than the slices, they are drawn in towards the total by this factor."""
        seconds, seen = self._sums.seconds, np.maximum(totals, 0.0)
        return np.minimum(seconds.noise.total_sd(seen, self._sums.response.yield_spread) / seconds.steps.unit(seen), 1)

    def _log_likelihood_of(self, mean: Floats) -> Floats:
        squeeze = self._squeeze(self._totals)
        light = self._plain(np.maximum(self._totals + (mean - self._totals) * squeeze, 0.0))
        return self._laws[0](light, self._totals).log_likelihood() + np.log(squeeze)

    def _log_tail_of(self, light: Light, threshold: float, sign: float) -> Floats:
        mean = np.maximum(self._totals + (light.mean - self._totals) * self._squeeze(self._totals), 0.0)
        light = Light(mean, light.fraction, light.fraction_spread, light.yield_spread)
        each = [law(light, self._totals).log_pass(np.array([threshold]), np.array([sign])) for law in self._laws]
        return log_sum(each + self._log_weights)


class LinesLaw(PileupLaw):
    """For any other noise model: its own law, for a prior that has a line at each node."""

    def __init__(self, law: Component, sums: Sums, totals: Floats) -> None:
        super().__init__(sums, totals)
        self._law = law

    @property
    def log_evidence(self) -> Floats:
        return self._law.log_evidence + self._sums.as_lines[1]

    def select(self, rows: Indices) -> "LinesLaw":
        return (
            self if rows.size == self._totals.size else LinesLaw(self._law.select(rows), self._sums, self._totals[rows])
        )

    def moments(self) -> tuple[Floats, Floats]:
        return self._law.moments()

    def log_tail(self, thresholds: Floats, sign: Floats) -> Floats:
        return self._law.log_tail(thresholds, sign)

    def log_density(self, prompt: Floats) -> Floats:
        return self._law.log_density(prompt)

    @cached_property
    def _log_likelihoods(self) -> tuple[Floats, Floats]:
        means = self._sums.seconds.steps.edges(0.25)[1:]
        return means, np.maximum(self._law.log_likelihood_at(means), LOG_ZERO)

    def _log_likelihood_of(self, mean: Floats) -> Floats:
        return np.asarray(np.interp(mean, *self._log_likelihoods, right=LOG_ZERO))

    def _log_tail_of(self, light: Light, threshold: float, sign: float) -> Floats:
        """Each light costs a sum over counts, so those that the noise hardly tells apart share one."""
        steps = self._sums.seconds.steps
        columns = np.round(light.fraction * light.mean / steps.prompt_sd(light.mean) * 3)
        cell = np.unique(np.round(steps.place(light.mean)) * 1e6 + columns, return_inverse=True)[1]
        mean, fraction, spread = (
            np.bincount(cell, each) / np.bincount(cell)
            for each in (
                light.mean,
                light.fraction,
                light.mean if light.fraction_spread is None else light.fraction_spread,
            )
        )
        cells = Light(mean, fraction, None if light.fraction_spread is None else spread, light.yield_spread)
        response, energy = response_with(cells, np.ones(mean.size))
        return self._sums.seconds.noise.law(response, self._totals).log_tail_at(energy, threshold, sign)[cell]


def _log_sums(logs: Floats, row: Indices, count: int) -> Floats:
    """log Σ exp along the last axis, within each of `count` rows. `row` increases, and skips none."""
    starts = row.searchsorted(np.arange(count))
    peaks = np.maximum(np.maximum.reduceat(logs, starts, axis=-1), LOG_ZERO)
    scaled = np.exp(logs - (peaks if count == 1 else peaks[..., row]))
    return np.asarray(log(np.add.reduceat(scaled, starts, axis=-1)) + peaks)
