"""The law of the prompt charge from its density on a grid. Where its error is too large, another law is used."""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cache, cached_property, lru_cache

import numpy as np

from ....model.response import Response
from ....numerics.arrays import Floats, Indices
from ....numerics.sampled import SampledDensities
from ...base import Component
from ..counts.sparse import Precision, sparse_table
from .chain import Chain
from .grid import Grid, Query
from .readout import Readout
from .sensor import Sensor

FULL = Precision(spacing=0.5, points=12, order=8, energy_tolerance=2e-6, max_error=6e-7)
ROUGH = Precision(spacing=1.05, points=10, order=5, energy_tolerance=1e-2, max_error=4e-4)
# The plots of one total reach far into both tails, where a fallback would cost more than a finer grid does.
_ROUGH_FOR_ONE_TOTAL = replace(ROUGH, spacing=0.85)

# How far the cells may lie above the total, in sd of the readout, and the least log density of a total for which that
# is enough. One rough total first tries the short pull, which leaves the same margin under its `max_error`.
_SHORT_PULL, _PULL = (7.75, -16.0), (11.0, -40.0)
# A grid's size is rounded up to a power of `_ROUNDING`, and grows by at least `_GROWTH` when it is replaced.
_ROUNDING, _GROWTH = 1.05, 1.3
# Added to the share from beyond tables, so that its log stays smooth.
_LEAST_SHARE = 0.01
_MAX_SHARE_ERROR = 0.2

_chain = lru_cache(maxsize=6)(Chain)


def cells_for(readout: Readout, totals: Floats, pull_sd: float = _PULL[0]) -> Floats:
    """How many cells a grid must cover in each window, for these totals."""
    return readout.counts_near(totals, np.array(pull_sd))[1]


class _Densities:
    """A population's density of both charges, for up to `most` cells in each window."""

    def __init__(self, readout: Readout, sensor: Sensor, response: Response, precision: Precision, most: int) -> None:
        self._readout, self._sensor, self._precision, self.most = readout, sensor, precision, most
        self._table = sparse_table(response, most, precision)
        self.grid = _chain(readout, sensor, precision, most, 1).densities(self._table.logs)

    @cached_property
    def beyond_tables(self) -> Grid | None:
        """The density from beyond tabulated curves, plus `_LEAST_SHARE` of the whole. Every other count suffices."""
        if (shares := self._table.shares_beyond_tables) is None:
            return None
        logs = self._table.logs[::2, ::2] + np.log(shares[::2, ::2] + _LEAST_SHARE)
        return _chain(self._readout, self._sensor, self._precision, self.most, 2).densities(logs)


def _densities_for(
    readout: Readout, sensor: Sensor, response: Response, precision: Precision, cells: float, is_single: bool
) -> _Densities:
    """Cached densities if any are large and precise enough, and otherwise new ones."""
    kept = _kept_densities(readout, sensor, response)
    for each in (FULL, precision):
        if each in kept and kept[each].most >= cells:
            return kept[each]
    cells = max(cells, _GROWTH * kept[precision].most if precision in kept else 0)
    most = math.ceil(_ROUNDING ** math.ceil(math.log(cells, _ROUNDING)))
    used = _ROUGH_FOR_ONE_TOTAL if precision is ROUGH and is_single else precision
    kept[precision] = found = _Densities(readout, sensor, response, used, most)
    return found


@lru_cache(maxsize=24)
def _kept_densities(*_: Readout | Sensor | Response) -> dict[Precision, _Densities]:
    return {}


class InterpolatedLaw(Component):
    """`response` gives the primary photoelectrons, and `other` makes the fallback law for the same totals."""

    def __init__(
        self, readout: Readout, sensor: Sensor, response: Response, totals: Floats, precision: Precision,
        other: Callable[[], Component],
    ) -> None:  # fmt: skip
        self._precision, self._other = precision, cache(other)
        self._totals, self._own = totals, np.arange(totals.size)
        for pull_sd, rarest in (_SHORT_PULL, _PULL) if precision is ROUGH and totals.size == 1 else (_PULL,):
            cells = cells_for(readout, totals, pull_sd).max()
            self._densities = _densities_for(readout, sensor, response, precision, cells, totals.size == 1)
            self._is_rare = self._densities.grid.log_evidence(totals) < rarest
            if not self._is_rare.any():
                break

    @property
    def log_evidence(self) -> Floats:
        return np.asarray(self._summaries[0])

    def moments(self) -> tuple[Floats, Floats]:
        return self._summaries[1], self._summaries[2]

    def select(self, rows: Indices) -> InterpolatedLaw:
        if rows.size == self._own.size:
            return self
        some = copy(self)
        some._own = self._own[rows]
        vars(some).pop("_summaries", None)
        return some

    def log_tail(self, thresholds: Floats, sign: Floats) -> Floats:
        found = self._read(lambda densities: densities.log_tails(self._own, thresholds, sign))
        return self._with_fallback(*found, lambda law, block: law.log_tail(thresholds[block], sign[block[1][0]]))

    def log_tail_and_beyond(self, threshold: Floats, sign: Floats) -> tuple[Floats, Floats]:
        def joint(densities: SampledDensities) -> tuple[Floats, Floats]:
            logs, relative_errors = densities.log_tails(self._own, threshold[None], sign)
            return np.vstack([logs, logs + densities.summaries(self._own)[0][0]]), relative_errors.repeat(2, axis=0)

        def others(law: Component, block: tuple[Indices, ...]) -> Floats:
            return np.array(law.log_tail_and_beyond(threshold[block[1][0]], sign[block[1][0]]))

        if self._precision is ROUGH:
            return self.log_tail(threshold[None], sign)[0], np.full_like(threshold, np.nan)
        ((logs, whole), relative_errors), shares = self._read(joint), np.zeros_like(threshold)
        if grid := self._densities.beyond_tables:
            part = grid.read(self._totals, joint, _MAX_SHARE_ERROR)[0][1]
            shares = np.clip(np.exp(np.minimum(part - whole, 1.0)) - _LEAST_SHARE, 0.0, 1.0)
        logs, shares = self._with_fallback(np.array([logs, shares]), relative_errors, others)
        return logs, shares

    def log_density(self, prompt: Floats) -> Floats:
        found = self._read(lambda densities: densities.log_densities(self._own, prompt))
        return self._with_fallback(*found, lambda law, block: law.log_density(prompt[block]))

    def log_likelihood_at(self, energy: Floats) -> Floats:
        return self._other().select(self._own).log_likelihood_at(energy)

    def log_tail_at(self, energy: Floats, threshold: float, sign: float) -> Floats:
        return self._other().select(self._own).log_tail_at(energy, threshold, sign)

    @cached_property
    def _summaries(self) -> Floats:
        found = self._read(lambda densities: densities.summaries(self._own))
        return self._with_fallback(*found, lambda law, _: np.array([law.log_evidence, *law.moments()]))

    def _read(self, query: Query) -> tuple[Floats, Floats]:
        values, relative_errors = self._densities.grid.read(self._totals, query, self._precision.max_error)
        return values, relative_errors + self._is_rare[self._own]

    def _with_fallback(
        self, values: Floats, relative_errors: Floats, others: Callable[[Component, tuple[Indices, ...]], Floats]
    ) -> Floats:
        """Replace the values (K, R) whose error is too large. `others` gives a block of them from the fallback law."""
        if (inaccurate := relative_errors > self._precision.max_error).any():
            block = np.ix_(np.flatnonzero(inaccurate.any(axis=1)), np.flatnonzero(inaccurate.any(axis=0)))
            found = others(self._other().select(self._own[block[1][0]]), block)
            values[block] = np.where(inaccurate[block], found, values[block])
        return values
