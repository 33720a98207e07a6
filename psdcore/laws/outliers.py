"""The law of a population's outliers: a normal distribution of the prompt fraction, whatever the energy."""

import numpy as np
from scipy.special import log_ndtr

from ..model.outliers import Outliers
from ..numerics.arrays import Floats, Indices, log_difference, log_normal
from ..numerics.counts import snapped
from .base import Component


class OutlierLaw(Component):
    """Outliers have the same distribution of totals as `core`. Prompt counts are rounded, and clipped to [0, total]."""

    def __init__(self, core: Component, outliers: Outliers, totals: Floats) -> None:
        self._core, self._outliers, self._totals, self.is_discrete = core, outliers, totals, core.is_discrete
        self._mean = outliers.centre(totals) * totals
        self._sd = outliers.width(totals) * np.maximum(np.abs(totals), 1e-12)

    @property
    def log_evidence(self) -> Floats:
        return self._core.log_evidence

    def moments(self) -> tuple[Floats, Floats]:
        return self._mean, self._sd

    def select(self, rows: Indices) -> OutlierLaw:
        return OutlierLaw(self._core.select(rows), self._outliers, self._totals[rows])

    def log_tail(self, thresholds: Floats, sign: Floats) -> Floats:
        edge = thresholds
        if self.is_discrete:
            edge = sign * (np.floor(sign * snapped(thresholds)) + 0.5)
            edge = np.where(edge < 0, -np.inf, np.where(edge > self._totals, np.inf, edge))
        return np.asarray(log_ndtr(sign * (self._mean - edge) / self._sd))

    def log_density(self, prompt: Floats) -> Floats:
        if not self.is_discrete:
            return log_normal(prompt - self._mean, self._sd**2)
        away = np.where(prompt >= self._mean, 1.0, -1.0)
        logs = log_difference(self.log_tail(prompt - away, away), self.log_tail(prompt, away))
        return np.where(snapped(prompt) == np.round(prompt), logs, -np.inf)

    def log_likelihood_at(self, energy: Floats) -> Floats:
        return self._core.log_likelihood_at(energy)

    def log_tail_at(self, energy: Floats, threshold: float, sign: float) -> Floats:
        return self.log_tail(np.full_like(energy, threshold), np.array([sign]))
