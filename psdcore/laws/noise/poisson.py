"""Ideal counting in both windows (Eqs. 25–31)."""

from typing import ClassVar, Literal

import numpy as np

from ...model.response import Light, Response
from ...numerics.arrays import SAFE_LINEAR, Floats
from ...numerics.count_tails import log_binomial_tail
from ...numerics.counts import log_binomial, snapped
from ...numerics.products import log_running_sums
from ..base import Component
from ..energy import EnergyLaw
from .base import ROUGHNESS, NoiseModel
from .counts.chances import LEAST_SPREAD, concentration, log_count
from .counts.table import rows_in_parts

# A binomial tail costs about as much as this many terms of the distribution.
_TERMS_PER_TAIL = 25
# One tail's integral over energy costs about as much as this many entries of the table of counts.
_COUNTS_PER_TAIL, _FEW_THRESHOLDS = 500, 8


class Poisson(NoiseModel):
    name: ClassVar[str] = "Poisson (ideal counting)"
    description: ClassVar[str] = (
        "Photons are counted one by one with no electronic noise. This is the best that a detector can do; "
        "a real one leaks more."
    )
    is_discrete: ClassVar[bool] = True
    counts_photons: ClassVar[bool] = True
    kind: Literal["poisson"] = "poisson"

    def total_problem(self, total: float) -> str | None:
        if total < 0 or total != round(total):
            return (
                f"must be a whole number of counts, 0 or more, for Poisson noise, but is {total:.12g}. "
                f"Use {max(round(total), 0)}, or choose Gaussian noise."
            )
        return super().total_problem(total)

    def law(self, response: Response, totals: Floats) -> Component:
        sd = self.total_sd(totals, response.yield_spread)
        return CountLaw(CountConditional, response, totals, sd, self.effort, is_discrete=True)

    def rough(self) -> NoiseModel:
        return self._as(RoughPoisson)

    def total_variance(self, mean: Floats, yield_spread: float) -> Floats:
        return mean + (yield_spread * mean) ** 2

    def nominal_sd(self, light: Light, total: Floats) -> Floats:
        return np.sqrt(CountConditional(light, total).moments()[1])

    def sample(self, light: Light, rng: np.random.Generator) -> tuple[Floats, Floats]:
        mean, chance, shapes = light.mean, light.fraction, concentration(light)
        if light.yield_spread > LEAST_SPREAD:
            mean = mean * rng.gamma(light.yield_spread**-2, light.yield_spread**2, mean.size)
        if shapes is not None:
            chance = rng.beta(chance * shapes, (1 - chance) * shapes)
        return rng.poisson(mean * chance).astype(float), rng.poisson(mean * (1 - chance)).astype(float)


class RoughPoisson(Poisson):
    roughness: ClassVar[float] = ROUGHNESS


class CountLaw(EnergyLaw):
    def log_tail(self, thresholds: Floats, sign: Floats) -> Floats:
        """For many thresholds at many totals, it is quicker to add up each total's row of the table of counts."""
        if self._totals.size == 1 or len(thresholds) < max(_FEW_THRESHOLDS, self._totals.max() / _COUNTS_PER_TAIL):
            return super().log_tail(thresholds, sign)
        logs = np.empty(thresholds.shape)
        for rows, chances in rows_in_parts(self._response, self._totals.astype(np.intp)):
            above, width = sign[rows] > 0, chances.shape[1]
            sums = log_running_sums(np.where(above[:, None], chances[:, ::-1], chances))
            cuts = snapped(np.clip(thresholds[:, rows], -1, width))
            passing = np.clip(np.where(above, width - 1 - np.floor(cuts), np.ceil(cuts)), 0, width).astype(np.intp)
            logs[:, rows] = sums[np.arange(rows.size), passing] - sums[:, -1]
        return logs


class CountConditional:
    def __init__(self, light: Light, total: Floats) -> None:
        self._light, self._total = light, total

    def log_likelihood(self) -> Floats:
        return log_count(self._total, self._light)

    def moments(self) -> tuple[Floats, Floats]:
        total, chance, spread = self._total, self._light.fraction, self._light.fraction_spread
        variance = total * chance * (1 - chance)
        return total * chance, variance if spread is None else variance + total * (total - 1) * spread**2

    def _mirrored(self, threshold: Floats, sign: Floats | float) -> tuple[Floats, Floats]:
        """The least count that passes and a photon's chance to count: prompt photons for sign +1, late ones for −1."""
        threshold, above, chance = snapped(threshold), np.asarray(sign) > 0, self._light.fraction
        least = np.where(above, np.floor(threshold), self._total - np.ceil(threshold)) + 1
        return least, np.where(above, chance, 1 - chance)

    def log_pass(self, threshold: Floats, sign: Floats) -> Floats:
        """Eqs. 28 and 29."""
        least, chance = self._mirrored(threshold, sign)
        return log_binomial_tail(least, self._total, chance, concentration(self._light))

    def log_density(self, prompt: Floats) -> Floats:
        count = np.clip(np.round(prompt), 0, self._total)
        logs = log_binomial(count, self._total, self._light.fraction, concentration(self._light))
        return np.where(count == snapped(prompt), logs, -np.inf)

    def mixed_pass(self, weights: Floats, thresholds: Floats, sign: float) -> Floats:
        """Mix the counts' probabilities over energy once. Their cumulative sum then gives every threshold's tail."""
        least, chance = self._mirrored(thresholds, sign)
        total, shapes = self._total[0], concentration(self._light)
        least = np.clip(least, 0, total + 1)
        first = least.min()
        if total - first > _TERMS_PER_TAIL * thresholds.size * (1 if shapes is None else 20):
            mixed = weights @ np.exp(log_binomial_tail(least, self._total, chance, shapes))
        else:
            each = weights @ np.exp(log_binomial(np.arange(total, first - 1, -1), self._total, chance, shapes))
            mixed = np.pad(each.cumsum(axis=1), ((0, 0), (1, 0)))[:, (total + 1 - least).astype(int)]
        return np.asarray(np.where((mixed > SAFE_LINEAR) | (least > total), mixed, np.nan))
