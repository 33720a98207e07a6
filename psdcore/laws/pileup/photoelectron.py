"""What both methods for photoelectron noise share: a normal law that is near it, and its corrections.

A posterior asks for tens of thousands of lights. The corrections vary slowly, so they are found on a grid.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from ...model.response import Light
from ...numerics.arrays import Floats, Indices, log_normal
from ..energy import Conditional
from ..noise.gaussian import GaussianConditional
from ..noise.photoelectron import Photoelectron
from ..noise.photoelectron.readout import Readout
from .closed_form import ClosedFormLaw
from .second import SecondEvents
from .sums import Sums

_LIKELIHOOD_STEP_SD = 0.2
_TAIL_STEP_SD = 1.5
_FRACTIONS = 48


def readout_of(noise: Photoelectron) -> Readout:
    return Readout(noise.charge_spread**2, *noise.baselines())


class MatchedNormal(GaussianConditional):
    """With the noise's own means and variances."""

    def __init__(self, noise: Photoelectron, light: Light, total: Floats) -> None:
        self._model, self._light, self._total = noise, light, total
        self._mean = noise.amplification().total(light.mean)
        self._offset, self._total_variance = total - self._mean, noise.total_variance(self._mean, light.yield_spread)

    def log_likelihood(self) -> Floats:
        return log_normal(self._offset, self._total_variance)

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        noise, share = self._model, self._model.prompt_share(self._light)
        # Of the total's offset, the part that is baseline noise goes to the window that has it.
        prompt, late = noise.baselines()
        mean = share * self._total + (prompt - share * (prompt + late)) / self._total_variance * self._offset
        return mean, noise.nominal_sd(self._light, self._total) ** 2 + 1e-200

    def margin(self, threshold: Floats, sign: Floats | float) -> Floats:
        return self._margin(threshold, sign)


class PhotoelectronLaw(ClosedFormLaw):
    def __init__(
        self,
        law: Callable[[Light, Floats], Conditional],
        noise: Photoelectron,
        sums: Sums,
        seconds: SecondEvents,
        totals: Floats,
    ) -> None:
        super().__init__([law], np.zeros((1, totals.size)), sums, seconds, totals)
        self._noise, self._readout = noise, readout_of(noise)

    def _exact_log_likelihood(self, light: Light, total: Floats) -> Floats:
        raise NotImplementedError

    def _exact_log_small_tail(self, light: Light, threshold: float, sign: Floats) -> Floats:
        """For a single total. Each light has the sign of about its smaller tail."""
        raise NotImplementedError

    def _log_likelihood_ratio(self, mean: Floats, row: Indices, totals: Floats) -> Floats:
        """The exact one over the normal one."""
        scale, step = self._scale(totals, _LIKELIHOOD_STEP_SD)
        place = np.log1p(mean / scale[row]) / step[row]
        stride = int(place.max(initial=0.0)) + 2
        place += stride * row
        points = _around(place)
        own, count = np.divmod(points, stride)
        light = self._plain(np.maximum(scale[own] * np.expm1(count * step[own]), 1e-9))
        normal = MatchedNormal(self._noise, light, totals[own]).log_likelihood()
        return np.asarray(np.interp(place, points, self._exact_log_likelihood(light, totals[own]) - normal))

    def _scale(self, totals: Floats, step_sd: float) -> tuple[Floats, Floats]:
        """For a grid that is even in log(scale + light), whose steps near each total are so many sd."""
        amplification = self._noise.amplification()
        sd = self._noise.total_sd(totals, self._sums.response.yield_spread) / amplification.gain
        return sd, step_sd * sd / (np.maximum(amplification.light(totals), 0.0) + 2 * sd)

    def _log_likelihood_of(self, mean: Floats) -> Floats:
        squeeze = self._squeeze(self._totals)
        light = self._plain(self._drawn_in(mean, self._totals, squeeze))
        ratio = self._log_likelihood_ratio(light.mean, np.zeros(mean.size, dtype=np.intp), self._totals)
        return MatchedNormal(self._noise, light, self._totals).log_likelihood() + ratio + np.log(squeeze)

    def _log_tail_of(self, light: Light, threshold: float, sign: float) -> Floats:
        """The normal margin, moved by as much as the exact tail moves it at the four nearest lights of a grid."""
        light = replace(light, mean=self._drawn_in(light.mean, self._totals, self._squeeze(self._totals)))
        scale, step = self._scale(self._totals, _TAIL_STEP_SD)
        row, column = np.log1p(light.mean / scale) / step, np.arcsin(np.sqrt(light.fraction)) * (2 * _FRACTIONS / np.pi)
        # Each row of the grid has a column at both ends, which lie just inside 0 and 1.
        below = np.floor(row) * (_FRACTIONS + 1) + column
        places = np.stack([below, below + _FRACTIONS + 1])
        points = _around(places)
        rows, columns = np.divmod(points, _FRACTIONS + 1)
        fraction = np.sin(np.clip(columns, 0.3, _FRACTIONS - 0.3) * (np.pi / 2 / _FRACTIONS)) ** 2
        spread = None if light.fraction_spread is None else np.full(points.size, light.fraction_spread.mean())
        grid = Light(scale * np.expm1(np.maximum(rows, 0.1) * step), fraction, spread, light.yield_spread)
        grid, cut = self._seconds.with_usable_spread(grid), np.array([threshold])
        margin = MatchedNormal(self._noise, grid, self._totals).margin(cut, sign)
        side = np.where(margin < 0, 1.0, -1.0)
        exact = side * ndtri_exp(np.clip(self._exact_log_small_tail(grid, threshold, side * sign), -1e12, -1e-9))
        lower, upper = np.interp(places, points, exact - margin)
        moved = lower + (upper - lower) * (row % 1)
        return np.asarray(log_ndtr(MatchedNormal(self._noise, light, self._totals).margin(cut, sign) + moved))


def _around(places: Floats) -> Indices:
    """The whole numbers on both sides of any of these."""
    below = np.flatnonzero(np.bincount(places.astype(np.intp).ravel()))
    return np.union1d(below, below + 1)
