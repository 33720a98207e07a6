"""Pile-up under a noise model that has a closed form at each light."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ...model.response import Light
from ...numerics.arrays import LOG_ZERO, Floats, Indices, log, log_sum, slices
from ..energy import Conditional
from .law import DEPTH, PileupLaw, likeliest, log_sums
from .second import SecondEvents
from .sums import SummedLight, picked

_TOTALS_AT_ONCE = 128
_VALUES_AT_ONCE = 1 << 16
_MANY_THRESHOLDS = 8


@dataclass(frozen=True, eq=False)
class WeightedNodes:
    """The nodes of summed light that serve a batch of totals, with their posterior weights."""

    row: Indices
    light: Light
    total: Floats
    log_likelihood: Floats
    log_weight: Floats
    """The log of each node's share of the events at its total."""
    log_evidence: Floats
    parts: list[Conditional]

    @cached_property
    def weight(self) -> Floats:
        return np.exp(self.log_weight)


class ClosedFormLaw(PileupLaw):
    """A weighted sum of the closed form over the nodes in the slices near each total."""

    _depth = DEPTH

    def __init__(
        self,
        laws: Sequence[Callable[[Light, Floats], Conditional]],
        log_weights: Floats,
        sums: SummedLight,
        second_events: SecondEvents,
        totals: Floats,
    ) -> None:
        super().__init__(sums, second_events, totals)
        self._laws, self._log_weights = laws, log_weights
        self._log_evidence = np.full(totals.size, np.nan)
        self._kept: WeightedNodes | None = None

    @property
    def log_evidence(self) -> Floats:
        if np.isnan(self._log_evidence).any():
            for _ in self._batches():
                pass
        return self._log_evidence

    def select(self, rows: Indices) -> Self:
        if rows.size == self._totals.size:
            return self
        some = copy(self)
        some._totals, some._log_weights = self._totals[rows], self._log_weights[:, rows]
        some._log_evidence, some._kept = self._log_evidence[rows], None
        vars(some).pop("_moments", None)
        return some

    def moments(self) -> tuple[Floats, Floats]:
        return self._moments

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        sums = np.zeros((2, self._totals.size))
        for rows, nodes in self._batches():
            for part, log_share in zip(nodes.parts, self._log_weights[:, rows], strict=True):
                (mean, variance), weight = part.moments(), nodes.weight * np.exp(log_share)[nodes.row]
                sums[:, rows] += [np.bincount(nodes.row, weight * each) for each in (mean, variance + mean * mean)]
        return sums[0], np.sqrt(np.maximum(sums[1] - sums[0] ** 2, 0.0))

    def log_tail(self, thresholds: Floats, sign: Floats) -> Floats:
        if len(thresholds) < _MANY_THRESHOLDS or self._totals.size > 1:
            return self._means(thresholds, sign)
        [(_, nodes)] = self._batches()
        light, weights = picked(nodes.light, np.arange(nodes.row.size)[:, None]), nodes.weight[None]
        each = [law(light, self._totals).mixed_pass(weights, thresholds[:, 0], sign[0])[0] for law in self._laws]
        logs = np.minimum(log(np.exp(self._log_weights[:, 0]) @ each), 0.0)[:, None]
        if (lost := np.isnan(logs[:, 0])).any():
            logs[lost] = self._means(thresholds[lost], sign)
        return logs

    def log_density(self, prompt: Floats) -> Floats:
        return self._means(prompt, None)

    def _means(self, values: Floats, sign: Floats | None) -> Floats:
        """Shape (K, R), as `values`: log tails, mixed over nodes and shape parts; densities if `sign` is None."""
        means = np.empty(values.shape)
        for rows, nodes in self._batches():
            row, count = nodes.row + rows.start, nodes.log_evidence.size
            signs = None if sign is None else sign[row]
            for some in slices(len(values), _VALUES_AT_ONCE // row.size):
                at = values[some] if self._totals.size == 1 else values[some][:, row]
                each = [
                    log_sums(self._log_node_terms(nodes, part, at, signs), nodes.row, count) for part in nodes.parts
                ]
                means[some, rows] = log_sum(each + self._log_weights[:, None, rows])
        return means if sign is None else np.minimum(means, 0.0)

    def _log_node_terms(self, nodes: WeightedNodes, part: Conditional, values: Floats, sign: Floats | None) -> Floats:
        return nodes.log_weight + (part.log_density(values) if sign is None else part.log_pass(values, sign))

    def _batches(self) -> Iterator[tuple[slice, WeightedNodes]]:
        """Yield the totals in batches that bound the memory. A single batch is cached, for searches for a threshold."""
        for rows in slices(self._totals.size, _TOTALS_AT_ONCE):
            nodes = self._kept or self._weighed(self._totals[rows])
            self._kept = nodes if self._totals.size <= _TOTALS_AT_ONCE else None
            self._log_evidence[rows] = nodes.log_evidence
            yield rows, nodes

    def _weighed(self, totals: Floats) -> WeightedNodes:
        row, light, log_weight, lateness = self._nodes(totals)
        parts = [each(light, totals[row]) for each in self._laws]
        likelihood = np.maximum(parts[0].log_likelihood(), LOG_ZERO) + self._log_correction(light, row, totals)
        joint = likelihood + log_weight + self._second_events.log_reweighting(lateness)
        log_evidence = log_sums(joint, row, totals.size)
        return WeightedNodes(row, light, totals[row], likelihood, joint - log_evidence[row], log_evidence, parts)

    def _nodes(self, totals: Floats) -> tuple[Indices, Light, Floats, Floats]:
        """The nodes near each total: their total's index, their light, their log weight and their lateness."""
        sums, squeeze = self._sums, self._squeeze(totals)
        centres = self._squeezed(sums.centres, totals[:, None], squeeze[:, None])
        scores = np.maximum(self._laws[0](self._light_of_mean(centres), totals[:, None]).log_likelihood(), LOG_ZERO)
        row, light, weight, lateness = sums.nodes(*likeliest(scores + sums.log_slice_weights, self._depth))
        light = replace(light, mean=self._squeezed(light.mean, totals[row], squeeze[row]))
        return row, light, np.log(weight * squeeze[row]), lateness

    def _log_correction(self, light: Light, row: Indices, totals: Floats) -> Floats | float:
        """A term added to the nodes' log likelihoods, where the closed form is only an approximation."""
        return 0.0

    def _squeeze(self, totals: Floats) -> Floats:
        """The factor that scales the slices' distances from each total, where the noise is narrower than a slice."""
        second_events, amplification = self._sums.second_events, self._sums.second_events.noise.amplification()
        sd = second_events.noise.total_sd(totals, self._sums.response.yield_spread) / amplification.gain
        return np.minimum(sd / second_events.steps.unit(np.maximum(amplification.light(totals), 0.0)), 1)

    def _squeezed(self, mean: Floats, totals: Floats, squeeze: Floats) -> Floats:
        centre = self._sums.second_events.noise.amplification().light(totals)
        return np.maximum(centre + (mean - centre) * squeeze, 0.0)

    def _log_likelihood_of(self, mean: Floats) -> Floats:
        squeeze = self._squeeze(self._totals)
        light = self._light_of_mean(self._squeezed(mean, self._totals, squeeze))
        return self._laws[0](light, self._totals).log_likelihood() + np.log(squeeze)

    def _log_tail_of(self, light: Light, threshold: float, sign: float) -> Floats:
        light = replace(light, mean=self._squeezed(light.mean, self._totals, self._squeeze(self._totals)))
        each = [law(light, self._totals).log_pass(np.array([threshold]), np.array([sign])) for law in self._laws]
        return log_sum(each + self._log_weights)
