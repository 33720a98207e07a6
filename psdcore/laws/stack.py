"""One law made of many from different scenarios, so that a study can treat each scenario as a row."""

from collections.abc import Sequence

import numpy as np

from ..numerics.arrays import Floats, Indices
from .base import Component


class Stack(Component):
    """Each of `laws` has one total, and all are of one type."""

    def __init__(self, laws: Sequence[Component]) -> None:
        self._laws, self.is_discrete = laws, laws[0].is_discrete

    @property
    def log_evidence(self) -> Floats:
        return np.concatenate([law.log_evidence for law in self._laws])

    def moments(self) -> tuple[Floats, Floats]:
        mean, sd = np.hstack([law.moments() for law in self._laws])
        return mean, sd

    def narrowest_sd(self) -> Floats:
        return np.concatenate([law.narrowest_sd() for law in self._laws])

    def select(self, rows: Indices) -> Stack:
        return Stack([self._laws[row] for row in rows])

    def log_tail(self, thresholds: Floats, sign: Floats) -> Floats:
        return np.array([type(self._laws[0]).log_tail_of_each(self._laws, each, sign) for each in thresholds])

    def log_density(self, prompt: Floats) -> Floats:
        return np.hstack([law.log_density(prompt[:, [row]]) for row, law in enumerate(self._laws)])

    def log_likelihood_at(self, energy: Floats) -> Floats:
        return self._laws[0].log_likelihood_at(energy)

    def log_tail_at(self, energy: Floats, threshold: float, sign: float) -> Floats:
        return self._laws[0].log_tail_at(energy, threshold, sign)
