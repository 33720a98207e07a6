"""Pile-up under any noise model: its own law, for a prior that has a line at each node of the summed light."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from ...model.curves import Constant, TableCurve
from ...model.priors.tabulated import Lines
from ...model.response import Amplification, Light, Response
from ...numerics.arrays import LOG_ZERO, Floats, Indices
from ..base import Component
from .law import PileupLaw
from .nodes import ranges
from .sums import Sums

_REACH_SD = 12.0


@dataclass(frozen=True, eq=False)
class _NodeLines:
    response: Response
    log_weight: float
    """Of all the lines, among all piled-up events."""
    energy: Floats
    slice: Indices
    fraction: Floats
    """These three are in the nodes' order."""


@lru_cache(maxsize=16)
def _node_lines(sums: Sums, slices: int) -> _NodeLines:
    each = np.arange(slices)
    owner, light, weight = sums.nodes(each, each)
    order, energy = light.mean.argsort(), np.empty(owner.size)
    # A table's rows must differ, and a part in a billion changes nothing.
    energy[order] = np.maximum(light.mean[order], 1e-9) * (1 + 1e-13 * np.arange(order.size))
    rows = energy[order].tolist()
    fraction, spread = (
        Constant(value=0.0) if column is None else TableCurve(x=rows, y=column[order].tolist())
        for column in (light.fraction, light.fraction_spread)
    )
    prior = Lines(energy=rows, weight=weight[order].tolist())
    response = Response(fraction, prior, Constant(value=1.0), light.yield_spread, spread, 1.0, None, Amplification())
    return _NodeLines(response, float(np.log(weight.sum())), energy, owner, light.fraction)


def lines_law(sums: Sums, totals: Floats) -> "LinesLaw":
    """With the slices that these totals can reach, in a number that nearby totals share."""
    noise, faintest = sums.seconds.noise, sums.centres[(sums.log_slice_weights > -np.inf).argmax()]
    top = np.maximum(totals.max(keepdims=True), noise.amplification().total(faintest))
    needed = (
        sums.slice_of(noise.amplification().light(top + _REACH_SD * noise.total_sd(top, sums.response.yield_spread)))[0]
        + 1
    )
    lines = _node_lines(sums, min(int(np.ceil(1.5 ** np.ceil(np.log(needed) / np.log(1.5)))), sums.centres.size))
    return LinesLaw(noise.law(lines.response, totals), lines, sums, totals)


class LinesLaw(PileupLaw):
    def __init__(self, law: Component, lines: _NodeLines, sums: Sums, totals: Floats) -> None:
        super().__init__(sums, totals)
        self._law, self._lines = law, lines
        self._quantiles: dict[tuple[float, float], Floats] = {}
        """For each threshold and sign: the nodes' tails as normal quantiles, where they have been needed."""

    @property
    def log_evidence(self) -> Floats:
        return self._law.log_evidence + self._lines.log_weight

    def select(self, rows: Indices) -> "LinesLaw":
        if rows.size == self._totals.size:
            return self
        return LinesLaw(self._law.select(rows), self._lines, self._sums, self._totals[rows])

    def moments(self) -> tuple[Floats, Floats]:
        return self._law.moments()

    def log_tail(self, thresholds: Floats, sign: Floats) -> Floats:
        return self._law.log_tail(thresholds, sign)

    def log_density(self, prompt: Floats) -> Floats:
        return self._law.log_density(prompt)

    @cached_property
    def _log_likelihoods(self) -> tuple[Floats, Floats]:
        means = self._sums.seconds.steps.edges(0.25)[1:]
        means = means[: means.searchsorted(self._lines.energy.max()) + 1]
        return means, np.maximum(self._law.log_likelihood_at(means), LOG_ZERO)

    def _log_likelihood_of(self, mean: Floats) -> Floats:
        return np.asarray(np.interp(mean, *self._log_likelihoods, right=LOG_ZERO))

    def _log_tail_of(self, light: Light, threshold: float, sign: float) -> Floats:
        """Each light would cost a sum over counts, so it is placed between the nodes of its slice."""
        lines = self._lines
        own = lines.slice[np.minimum(lines.slice.searchsorted(self._sums.slice_of(light.mean)), lines.slice.size - 1)]
        first, stop = lines.slice.searchsorted(own), lines.slice.searchsorted(own, side="right")
        quantiles = self._quantiles.setdefault((threshold, sign), np.full(lines.slice.size, np.nan))
        used = ranges(np.unique(first), np.unique(stop))[1]
        if (missing := used[np.isnan(quantiles[used])]).size:
            logs = self._law.log_tail_at(lines.energy[missing], threshold, sign)
            quantiles[missing] = ndtri_exp(np.clip(logs, -1e6, -1e-15))
        place = own + np.clip(light.fraction, lines.fraction[first], lines.fraction[stop - 1])
        return np.asarray(log_ndtr(np.interp(place, (lines.slice + lines.fraction)[used], quantiles[used])))
