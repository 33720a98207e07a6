"""The base of the laws of piled-up events, with their results at a known energy of the first event."""

from functools import cached_property

import numpy as np

from ...model.response import Light
from ...numerics.arrays import LOG_ZERO, Floats, Indices, log, log_sum
from ..base import Component
from .nodes import ranges
from .second import SecondEvents, summed
from .sums import SummedLight, picked

DEPTH = 19.0
"""Nodes whose contribution to a total is this far below the largest, in the log, are left out."""


class PileupLaw(Component):
    """A law of piled-up events. Any deposited energy that it takes is the first event's."""

    def __init__(self, sums: SummedLight, second_events: SecondEvents, totals: Floats) -> None:
        self._sums, self._second_events, self._totals, self.is_discrete = (
            sums,
            second_events,
            totals,
            second_events.noise.is_discrete,
        )
        self._last_terms: tuple[bytes, Floats] | None = None

    def narrowest_sd(self) -> Floats:
        second_events = self._sums.second_events
        return second_events.steps.prompt_sd(second_events.noise.amplification().light(self._totals))

    def log_likelihood_at(self, energy: Floats) -> Floats:
        return log_sum(self._log_terms(energy), axis=1)

    def log_tail_at(self, energy: Floats, threshold: float, sign: float) -> Floats:
        added, (starts, _, _), terms = self._sums.second_events.added, self._groups, self._log_terms(energy)
        first, group = np.nonzero(terms >= terms.max(axis=1, keepdims=True) - DEPTH / 2)
        pair, second = ranges(starts[group], starts[group + 1])
        owner, group = first[pair], group[pair]
        light = summed(picked(self._sums.response.light(energy), owner), added.total[second], added.prompt[second])
        light = self._sums.second_events.with_usable_spread(light)
        weights = np.maximum(terms[owner, group], LOG_ZERO) + np.log(self._weight[second] / self._groups[2][group])
        weights -= log_sums(weights, owner, energy.size)[owner]
        return np.minimum(log_sums(weights + self._log_tail_of(light, threshold, sign), owner, energy.size), 0.0)

    @cached_property
    def _weight(self) -> Floats:
        """The weight of each second event's node, at the actual rate."""
        added = self._second_events.added
        return added.weight * np.exp(self._second_events.log_reweighting(added.lateness))

    @cached_property
    def _groups(self) -> tuple[Indices, Floats, Floats]:
        """Second events of nearly the same total: where each group starts, its mean total and its weight."""
        added = self._sums.second_events.added
        starts = np.unique((2 * self._sums.second_events.steps.place(added.total)).astype(int), return_index=True)[1]
        weight = np.add.reduceat(self._weight, starts)
        return np.append(starts, added.total.size), np.add.reduceat(self._weight * added.total, starts) / weight, weight

    def _log_terms(self, energy: Floats) -> Floats:
        """Shape (energies, groups): the log joint density of the total and of each group of second events."""
        if self._last_terms is None or self._last_terms[0] != energy.tobytes():
            _, total, weight = self._groups
            mean = self._sums.response.light(energy).mean[:, None] + total
            logs = self._log_likelihood_of(mean.ravel()).reshape(mean.shape) + np.log(weight)
            self._last_terms = energy.tobytes(), logs
        return self._last_terms[1]

    def _light_of_mean(self, mean: Floats) -> Light:
        """Light of this mean with an arbitrary prompt fraction, on which the total does not depend."""
        return Light(mean, np.full_like(mean, 0.5), None, self._sums.response.yield_spread)

    def _log_likelihood_of(self, mean: Floats) -> Floats:
        raise NotImplementedError

    def _log_tail_of(self, light: Light, threshold: float, sign: float) -> Floats:
        raise NotImplementedError


def likeliest(scores: Floats, depth: float = DEPTH) -> tuple[Indices, Indices]:
    """In each row of log `scores`, the first and the last column within `depth` of the greatest."""
    near = scores >= scores.max(axis=1, keepdims=True) - depth
    return near.argmax(axis=1), near.shape[1] - 1 - near[:, ::-1].argmax(axis=1)


def log_sums(logs: Floats, row: Indices, count: int) -> Floats:
    """log Σ exp along the last axis, within each of `count` rows. `row` increases, and skips none."""
    starts = row.searchsorted(np.arange(count))
    peaks = np.maximum(np.maximum.reduceat(logs, starts, axis=-1), LOG_ZERO)
    scaled = np.exp(logs - (peaks if count == 1 else peaks[..., row]))
    return np.asarray(log(np.add.reduceat(scaled, starts, axis=-1)) + peaks)
