"""What both pile-up methods for photoelectron noise share: a normal approximation, and corrections to it.

A posterior needs tens of thousands of values of the light. The corrections vary slowly, so they come from a grid.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from ...model.response import Light
from ...numerics.arrays import Floats, Indices
from ..energy import Conditional
from ..noise.gaussian import GaussianConditional
from ..noise.photoelectron import Photoelectron
from .closed_form import ClosedFormLaw
from .second import SecondEvents
from .sums import SummedLight

_LIKELIHOOD_STEP_SD = 0.2
_TAIL_STEP_SD = 1.0
_FRACTIONS = 64


class MatchedNormal(GaussianConditional):
    """A normal conditional law with the means and variances of the photoelectron noise."""

    def __init__(self, noise: Photoelectron, light: Light, total: Floats) -> None:
        self._model, self._light, self._total = noise, light, total
        self._mean = noise.amplification().total(light.mean)
        self._offset, self._total_variance = total - self._mean, noise.total_variance(self._mean, light.yield_spread)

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
        sums: SummedLight,
        second_events: SecondEvents,
        totals: Floats,
    ) -> None:
        super().__init__([law], np.zeros((1, totals.size)), sums, second_events, totals)
        self._noise, self._readout = noise, noise.readout

    def _exact_log_likelihood(self, light: Light, total: Floats) -> Floats:
        raise NotImplementedError

    def _exact_log_small_tail(self, light: Light, threshold: float, sign: Floats) -> Floats:
        """The exact log tail at one total, for each light. `sign` picks the side that is expected to be the smaller."""
        raise NotImplementedError

    def _log_likelihood_ratio(self, mean: Floats, row: Indices, totals: Floats) -> Floats:
        """The log of the exact likelihood over the normal one, interpolated from a grid of the mean light."""
        scale, step = self._scale(totals, _LIKELIHOOD_STEP_SD)

        def ratios(points: Indices) -> Floats:
            count, own = np.divmod(points, totals.size)
            light = self._light_of_mean(np.maximum(scale[own] * np.expm1(count * step[own]), 1e-9))
            normal = MatchedNormal(self._noise, light, totals[own]).log_likelihood()
            return self._exact_log_likelihood(light, totals[own]) - normal

        place = np.log1p(mean / scale[row]) / step[row]
        below = place.astype(np.intp)
        known = _grid_cache(type(self), self._noise, self._sums.response.yield_spread, totals.tobytes())
        lower, upper = _on_grid(ratios, totals.size * below + row, [0, totals.size], known)
        return np.asarray(lower + (upper - lower) * (place - below))

    def _scale(self, totals: Floats, step_sd: float) -> tuple[Floats, Floats]:
        """The scale and step of a grid that is even in log(scale + light), about `step_sd` sd apart near a total."""
        amplification = self._noise.amplification()
        sd = self._noise.total_sd(totals, self._sums.response.yield_spread) / amplification.gain
        return sd, step_sd * sd / (np.maximum(amplification.light(totals), 0.0) + 2 * sd)

    def _log_likelihood_of(self, mean: Floats) -> Floats:
        squeeze = self._squeeze(self._totals)
        light = self._light_of_mean(self._squeezed(mean, self._totals, squeeze))
        ratio = self._log_likelihood_ratio(light.mean, np.zeros(mean.size, dtype=np.intp), self._totals)
        return MatchedNormal(self._noise, light, self._totals).log_likelihood() + ratio + np.log(squeeze)

    def _log_tail_of(self, light: Light, threshold: float, sign: float) -> Floats:
        """The log tail from the normal z-score, plus its exact correction interpolated in the mean and the fraction."""
        light = replace(light, mean=self._squeezed(light.mean, self._totals, self._squeeze(self._totals)))
        (scale, step), cut = self._scale(self._totals, _TAIL_STEP_SD), np.array([threshold])
        # The correction hardly depends on the spread, so a rounded spread lets populations share the grid.
        spread = None if light.fraction_spread is None else float(f"{self._sums.usual_spread:.2g}")

        def moves(points: Indices) -> Floats:
            row, column = np.divmod(points, _FRACTIONS + 1)
            # The first row and the outermost columns lie just inside their limits.
            mean = scale * np.expm1(np.maximum(row, 0.1) * step)
            fraction = np.sin(np.clip(column, 0.1, _FRACTIONS - 0.1) * (np.pi / 2 / _FRACTIONS)) ** 2
            grid = Light(mean, fraction, None if spread is None else np.full_like(mean, spread), light.yield_spread)
            grid = self._second_events.with_usable_spread(grid)
            margin = MatchedNormal(self._noise, grid, self._totals).margin(cut, sign)
            side = np.where(margin < 0, 1.0, -1.0)
            logs = self._exact_log_small_tail(grid, threshold, side * sign)
            return np.asarray(side * ndtri_exp(np.clip(logs, -1e12, -1e-9)) - margin)

        places = np.log1p(light.mean / scale) / step, np.arcsin(np.sqrt(light.fraction)) * (2 * _FRACTIONS / np.pi)
        (down, across), (row, column) = np.modf(places)
        known = _grid_cache(
            type(self), self._noise, light.yield_spread, self._totals.tobytes(), threshold, sign, spread
        )
        corner = (row * (_FRACTIONS + 1) + column).astype(np.intp)
        found = _on_grid(moves, corner, [0, 1, _FRACTIONS + 1, _FRACTIONS + 2], known)
        left, right = found[:2] + (found[2:] - found[:2]) * down
        margin = MatchedNormal(self._noise, light, self._totals).margin(cut, sign)
        return np.asarray(log_ndtr(margin + left + (right - left) * across))


@lru_cache(maxsize=16)
def _grid_cache(*_: object) -> dict[int, float]:
    return {}


def _on_grid(
    function: Callable[[Indices], Floats], points: Indices, offsets: list[int], known: dict[int, float]
) -> Floats:
    """Shape (offsets, points): `function` at each integer point plus each offset. Values are cached in `known`."""
    steps = np.array(offsets)[:, None]
    asked = np.unique(np.flatnonzero(np.bincount(points)) + steps).tolist()
    if missing := [point for point in asked if point not in known]:
        known.update(zip(missing, function(np.array(missing)).tolist(), strict=True))
    values = np.empty(asked[-1] + 1)
    values[asked] = [known[point] for point in asked]
    return np.asarray(values[points + steps])
