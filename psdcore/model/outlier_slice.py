"""The law of the prompt integral for a class that has outliers."""

import numpy as np
from scipy.special import log_ndtr

from ..numerics.arrays import Floats, Indices, log, log_normal
from .noise.poisson import snapped
from .outliers import Outliers
from .slices import Slice


class OutlierSlice(Slice):
    """A band with outliers. Its moments stay the band's own, and so does the figure of merit."""

    def __init__(self, band: Slice, outliers: Outliers, totals: Floats, *, whole: bool) -> None:
        self._band, self._outliers, self._totals, self._whole = band, outliers, totals, whole
        self._share = outliers.probability(totals)
        self._mean, self._sd = (
            outliers.centre(totals) * totals,
            outliers.width(totals) * np.maximum(np.abs(totals), 1e-12),
        )

    @property
    def log_evidence(self) -> Floats:
        return self._band.log_evidence

    def moments(self) -> tuple[Floats, Floats]:
        return self._band.moments()

    def select(self, rows: Indices) -> "OutlierSlice":
        return OutlierSlice(self._band.select(rows), self._outliers, self._totals[rows], whole=self._whole)

    def log_pass(self, thresholds: Floats, sign: Floats) -> Floats:
        return self._mixed(self._band.log_pass(thresholds, sign), self._log_tail(thresholds, sign))

    def log_pass_and_beyond(self, threshold: Floats, sign: Floats) -> tuple[Floats, Floats]:
        band, beyond = self._band.log_pass_and_beyond(threshold, sign)
        both = self._mixed(band, self._log_tail(threshold, sign))
        return both, beyond * np.exp(np.log1p(-self._share) + band - np.maximum(both, -1e300))

    def log_band_pass(self, threshold: Floats, sign: Floats) -> Floats:
        """The part of the acceptance that the band gives."""
        return np.asarray(self._band.log_pass(threshold[None], sign)[0] + np.log1p(-self._share))

    def log_density(self, prompt: Floats) -> Floats:
        if not self._whole:
            return self._mixed(self._band.log_density(prompt), log_normal(prompt - self._mean, self._sd**2))
        away = np.where(prompt >= self._mean, 1.0, -1.0)
        with_it, past_it = (np.maximum(self._log_tail(cut, away), -1e300) for cut in (prompt - away, prompt))
        own = np.where(snapped(prompt) == np.round(prompt), with_it + log(-np.expm1(past_it - with_it)), -np.inf)
        return self._mixed(self._band.log_density(prompt), own)

    def log_likelihood_at(self, energy: Floats) -> Floats:
        return self._band.log_likelihood_at(energy)

    def log_pass_at(self, energy: Floats, threshold: float, sign: float) -> Floats:
        own = self._log_tail(np.array([threshold]), np.array([sign]))
        return self._mixed(self._band.log_pass_at(energy, threshold, sign), own)

    def _mixed(self, band: Floats, own: Floats) -> Floats:
        return np.asarray(np.logaddexp(band + np.log1p(-self._share), own + log(self._share)))

    def _log_tail(self, threshold: Floats, sign: Floats) -> Floats:
        if not self._whole:
            return np.asarray(log_ndtr(sign * (self._mean - threshold) / self._sd))
        # Counts are rounded, and kept between 0 and the total.
        edge = sign * (np.floor(sign * snapped(threshold)) + 0.5)
        edge = np.where(edge < 0, -np.inf, np.where(edge > self._totals, np.inf, edge))
        return np.asarray(log_ndtr(sign * (self._mean - edge) / self._sd))
