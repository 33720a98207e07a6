"""Gaussian noise in both windows (Eqs. 3–13)."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Annotated, ClassVar, Literal

import numpy as np
from scipy.special import log_ndtr, ndtr

from ...model.fields import NON_NEGATIVE, FieldError, Number, Spec
from ...model.response import Light, Response
from ...model.shape import ShapePart
from ...numerics.arrays import SAFE_LINEAR, Floats, log_normal
from ..base import Component
from .base import ROUGHNESS, BaselineNoise, NoiseModel
from .normal_nodes import NodeLaw, NormalLaw, Source

PromptVariance = Annotated[
    Number,
    Spec("Prompt baseline variance", "Electronic noise in the prompt window.", NON_NEGATIVE, (0, 20),
         unit="{total}²", start=1),
]  # fmt: skip
LateVariance = Annotated[
    Number,
    Spec("Late baseline variance", "Electronic noise in the late window.", NON_NEGATIVE, (0, 100),
         unit="{total}²", start=1),
]  # fmt: skip


class Gaussian(BaselineNoise):
    name: ClassVar[str] = "Gaussian"
    description: ClassVar[str] = (
        "Each window's integral is Gaussian, with a variance that grows with its light. "
        "Far tails are only as true as that shape."
    )
    takes_shapes: ClassVar[bool] = True
    kind: Literal["gaussian"] = "gaussian"
    variance_per_count: Annotated[
        Number,
        Spec("Variance per count", "For a total in photoelectrons, 1 is ideal counting.", NON_NEGATIVE, (0.1, 5),
             unit="{total}", start=2),
    ]  # fmt: skip
    prompt_variance: PromptVariance
    late_variance: LateVariance

    def check_usable(self) -> None:
        if self.variance_per_count < 1e-12 and min(self.baselines()) < 1e-24:
            raise FieldError("variance_per_count", "must be above 0 unless both baseline variances are.")

    def law(self, response: Response, totals: Floats) -> Component:
        return self.band_laws(response, totals, ())[0]

    def rough(self) -> NoiseModel:
        return self._as(RoughGaussian)

    def band_laws(self, response: Response, totals: Floats, shape: Sequence[ShapePart]) -> list[Component]:
        source = Source(GaussianConditional, self, response, totals.astype(float).tobytes())
        core = NormalLaw(source)
        adaptive: list[Component] = [
            core,
            *(core.reshaped(partial(GaussianConditional, self, part=each)) for each in shape),
        ]
        # A bare core at one total has nothing to share its nodes with.
        return (
            NodeLaw.band(source, shape, adaptive) if (shape or totals.size > 1) and source.suits_nodes() else adaptive
        )

    def reshaped(self, light: Light, prompt: Floats, total: Floats, shift: Floats, scale: Floats) -> Floats:
        mean, variance = GaussianConditional(self, light, total).moments()
        return np.asarray(mean + shift * np.sqrt(variance) + scale * (prompt - mean))

    def total_variance(self, mean: Floats, yield_spread: float) -> Floats:
        per_count = self.variance_per_count + yield_spread**2 * mean if yield_spread else self.variance_per_count
        # The floor matters only with no light and no baseline noise, where it avoids 0 / 0.
        return per_count * mean + max(self.prompt_variance + self.late_variance, 1e-200)

    def nominal_sd(self, light: Light, total: Floats) -> Floats:
        return np.sqrt(GaussianConditional(self, light, total).moments()[1])

    def sample(self, light: Light, rng: np.random.Generator) -> tuple[Floats, Floats]:
        means = light.mean * np.stack([light.fraction, 1 - light.fraction])
        variances = self.variance_per_count * means + np.array(self.baselines())[:, None]
        windows = means + np.sqrt(variances) * rng.standard_normal(means.shape)
        if light.yield_spread:
            windows += means * rng.normal(0, light.yield_spread, light.mean.size)
        if light.fraction_spread is not None:
            moved = light.mean * light.fraction_spread * rng.standard_normal(light.mean.size)
            windows += [moved, -moved]
        return windows[0], windows[1]


class RoughGaussian(Gaussian):
    roughness: ClassVar[float] = ROUGHNESS


class GaussianConditional:
    def __init__(self, noise: Gaussian, light: Light, total: Floats, part: ShapePart | None = None) -> None:
        self._noise, self._light, self._total, self._part = noise, light, total, part
        self._offset = total - light.mean
        self._total_variance = noise.total_variance(light.mean, light.yield_spread)

    def log_likelihood(self) -> Floats:
        """Eq. 13."""
        return log_normal(self._offset, self._total_variance)

    def moments(self) -> tuple[Floats, Floats]:
        return self._moments

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        """Eqs. 9 and 10, with v_p v_l − C² multiplied out into terms that cannot cancel."""
        noise, light = self._noise, self._light
        prompt_mean = light.mean * light.fraction
        late_mean = light.mean - prompt_mean
        prompt = noise.variance_per_count * prompt_mean + noise.prompt_variance
        late = noise.variance_per_count * late_mean + noise.late_variance
        covariance, determinant = prompt, prompt * late
        if light.yield_spread:
            common = light.yield_spread**2
            covariance = prompt + common * prompt_mean * light.mean
            determinant += common * (prompt * late_mean**2 + late * prompt_mean**2)
        variance = determinant / self._total_variance
        if light.fraction_spread is not None:
            variance += (light.fraction_spread * light.mean) ** 2
        mean = prompt_mean + covariance / self._total_variance * self._offset
        if self._part:
            mean += self._part.shift(self._total) * np.sqrt(variance)
            variance *= self._part.scale(self._total) ** 2
        return mean, np.maximum(variance, 1e-200)

    def _margin(self, threshold: Floats, sign: Floats | float) -> Floats:
        """How many sd the mean prompt integral lies past the threshold, on the passing side."""
        mean, variance = self._moments
        return (mean - threshold) * (sign / np.sqrt(variance))

    def log_pass(self, threshold: Floats, sign: Floats) -> Floats:
        """Eqs. 11 and 12."""
        return np.asarray(log_ndtr(self._margin(threshold, sign)))

    def log_density(self, prompt: Floats) -> Floats:
        mean, variance = self._moments
        return log_normal(prompt - mean, variance)

    def mixed_pass(self, weights: Floats, thresholds: Floats, sign: float) -> Floats:
        mixed = weights @ ndtr(self._margin(thresholds, sign))
        return np.asarray(np.where(mixed > SAFE_LINEAR, mixed, np.nan))
