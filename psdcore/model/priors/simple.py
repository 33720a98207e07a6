"""Priors with a short formula."""

import math
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from ...numerics.arrays import Floats
from ..fields import NON_NEGATIVE, POSITIVE, Domain, FieldError, Number, Spec, rounded
from .base import RangedPrior, ShapedPrior, range_of


class Uniform(RangedPrior):
    """A flat spectrum from `low` to `high`."""

    name: ClassVar[str] = "Uniform"
    kind: Literal["uniform"] = "uniform"

    def log_density(self, energy: Floats) -> Floats:
        return np.full(energy.shape, -math.log(self.high - self.low))

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.uniform(self.low, self.high, count)


class Exponential(RangedPrior):
    """A spectrum that falls as exp(−energy / scale), from `low` to `high` (Eq. 22)."""

    name: ClassVar[str] = "Exponential"
    kind: Literal["exponential"] = "exponential"
    scale: Annotated[Number, Spec("Scale", "The density falls by 1/e over this.", POSITIVE, (1, 1e4), True, "{energy}")]

    def _kept(self) -> float:
        return -math.expm1((self.low - self.high) / self.scale)

    def log_density(self, energy: Floats) -> Floats:
        return (self.low - energy) / self.scale - math.log(self.scale * self._kept())

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return self.low - self.scale * np.log1p(-self._kept() * rng.random(count))

    @classmethod
    def starting_values_like(cls, old: Any) -> dict[str, Any]:
        return super().starting_values_like(old) | {"scale": range_of(old)[1] / 2}


class PowerLaw(ShapedPrior):
    """A spectrum that falls as energy^−index, from `low` to `high`."""

    name: ClassVar[str] = "Power law"
    kind: Literal["power_law"] = "power_law"
    index: Annotated[
        Number, Spec("Index", "The density falls as energy to minus this.", Domain(-50, 50), (-2, 6), start=2)
    ]

    def check(self) -> None:
        super().check()
        if self.low < POSITIVE.low:
            raise FieldError("low", "must be above 0 for a power law.")

    def log_shape(self, energy: Floats) -> Floats:
        return -self.index * np.log(energy)

    def landmarks(self) -> Floats:
        return np.geomspace(self.low, self.high, 2 + int(math.log10(self.high / self.low)))[1:-1]

    @classmethod
    def starting_values_like(cls, old: Any) -> dict[str, Any]:
        low, high = range_of(old)
        return {"low": low or high / 100, "high": high}

    @classmethod
    def kept_values(cls, shared: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in shared.items() if value > 0}


class Peak(ShapedPrior):
    """A Gaussian peak, cut off at `low` and `high`."""

    name: ClassVar[str] = "Gaussian peak"
    kind: Literal["peak"] = "peak"
    centre: Annotated[Number, Spec("Centre", "The energy of the peak.", NON_NEGATIVE, (0, 1000), unit="{energy}")]
    width: Annotated[
        Number, Spec("Width", "Its standard deviation, before any noise.", POSITIVE, (0.1, 1e3), True, "{energy}")
    ]

    def log_shape(self, energy: Floats) -> Floats:
        return -0.5 * ((energy - self.centre) / self.width) ** 2

    def peaks(self) -> tuple[Floats, Floats]:
        return np.array([self.centre]), np.array([self.width])

    def landmarks(self) -> Floats:
        return np.asarray(self.centre + self.width * np.array([-40.0, -8, -4, 0, 4, 8, 40]))

    @classmethod
    def starting_values_like(cls, old: Any) -> dict[str, Any]:
        low, high = range_of(old)
        centre, width = rounded(low + (high - low) / 5, 2), rounded((high - low) / 20, 2)
        return {"low": low, "high": high, "centre": centre, "width": width}
