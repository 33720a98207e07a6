"""The bins that the likelihood is taken over: the rows of every run, each split finely where its bands are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...numerics.arrays import Floats, Mask
from .band import Band
from .histogram import FRACTION_EDGES, Histogram

BACKGROUND, SIGNAL = 0, 1
"""The indices of the two main bands in a model."""
GRID = np.arange(-0.12, 1.3, 0.05)
"""Fractions at which every row is split."""
_HALF_STEPS_SD = np.array([0.7, 1.4, 2.1, 2.8, 3.5, 4.3, 5.3, 6.6, 8.5])
_MAIN_STEPS_SD = np.concatenate([-_HALF_STEPS_SD, [0], _HALF_STEPS_SD])
_OTHER_STEPS_SD = np.array([-3.3, -2.2, -1.1, 0, 1.1, 2.2, 3.3])


@dataclass(frozen=True, eq=False)
class Cells:
    """The likelihood's bins. A row is one bin of the total, and arrays hold each run's rows in turn."""

    runs: tuple[Histogram, ...]
    last_is_pure: bool
    """Whether the last run holds background alone."""
    sign: float
    """1 if the signal lies above the background in prompt fraction, and −1 if below."""
    edges: Floats
    """Shape (R, B + 1), in fraction."""
    counts: Floats

    @classmethod
    def of(cls, runs: Sequence[Histogram], bands: Sequence[Band], sign: float, *, last_is_pure: bool) -> Cells:
        return cls(tuple(runs), last_is_pure, sign, np.empty(0), np.empty(0)).around(bands)

    def around(self, bands: Sequence[Band]) -> Cells:
        splits = [np.tile([-np.inf, *GRID, np.inf], (self.total.size, 1))]
        for index, band in enumerate(bands):
            mean, sd = band.profile(self.total).moments()
            splits.append(mean[:, None] + sd[:, None] * (_MAIN_STEPS_SD if index <= SIGNAL else _OTHER_STEPS_SD))
        columns = FRACTION_EDGES.searchsorted(np.sort(np.hstack(splits), axis=1))
        counts = [run.regrouped(part) for run, part in zip(self.runs, self.by_run(columns), strict=True)]
        return replace(self, edges=FRACTION_EDGES[columns], counts=np.vstack(counts))

    @property
    def total_edges(self) -> Floats:
        return self.runs[0].edges

    @property
    def has_signal(self) -> bool:
        return len(self.runs) > self.last_is_pure

    @cached_property
    def shows_leakage(self) -> bool:
        """Whether a pure run is long enough to refute a tail that the background does not have."""
        return self.last_is_pure and bool(self.runs[-1].counts.sum() > 0.1 * self.runs[0].counts.sum())

    @cached_property
    def total(self) -> Floats:
        return np.concatenate([run.total for run in self.runs])

    @cached_property
    def is_pure(self) -> Mask:
        return np.arange(self.total.size) >= self.total.size - self.last_is_pure * self.runs[-1].total.size

    @cached_property
    def fractions(self) -> Floats:
        """The bins' centres."""
        edges = np.clip(self.edges, GRID[0] - 0.1, GRID[-1] + 0.1)
        return np.asarray((edges[:, 1:] + edges[:, :-1]) / 2)

    def by_run[Value: np.generic](self, rows: NDArray[Value]) -> NDArray[Value]:
        """Reshape an array of all runs' rows so that its first axis is the run."""
        return rows.reshape(len(self.runs), -1, *rows.shape[1:])

    def allows(self, index: int, band: Band) -> Mask:
        """The rows in which a model's band may have events."""
        middles = np.tile(np.sqrt(self.total_edges[1:] * self.total_edges[:-1]), len(self.runs))
        return (middles > band.low) & (middles < band.high) & ~(self.is_pure & (index == SIGNAL and self.has_signal))

    def blur(self, band: Band) -> Floats:
        """The variance that a band's slope adds across each row's range of totals."""
        spread = np.concatenate([run.total_sd for run in self.runs])
        ends = band.design(np.concatenate([self.total - spread, self.total + spread]))[:, 0] @ band.values
        return np.asarray((np.diff(ends.reshape(2, -1), axis=0)[0] / 2) ** 2)
