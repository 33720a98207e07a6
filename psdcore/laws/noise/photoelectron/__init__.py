"""Counted photoelectrons, each with a spread of charge, on top of baseline noise."""

from typing import Annotated, ClassVar, Literal

import numpy as np

from ....model.fields import Domain, FieldError, Number, Spec
from ....model.response import Light, Response
from ....numerics.arrays import Floats
from ...base import Component
from ..base import BaselineNoise, NoiseModel
from ..gaussian import Gaussian, LateVariance, PromptVariance
from ..poisson import Poisson
from .lattice import Readout
from .law import ChargeLaw


class Photoelectron(BaselineNoise):
    name: ClassVar[str] = "Photoelectron"
    story: ClassVar[str] = (
        "Photoelectrons are counted, each gives a charge with a Gaussian spread, and each window adds "
        "baseline noise. Afterpulses and pile-up are left out."
    )
    counts_photons: ClassVar[bool] = True
    max_total: ClassVar[float] = 5000
    costly: ClassVar[bool] = True
    kind: Literal["photoelectron"] = "photoelectron"
    charge_spread: Annotated[
        Number, Spec("Charge spread", "Relative sd of one photoelectron's charge.", Domain(0, 2), (0, 1), start=0.4)
    ]
    prompt_variance: PromptVariance
    late_variance: LateVariance

    def check_usable(self) -> None:
        for key, variance in zip(("prompt_variance", "late_variance"), self.baselines(), strict=True):
            if variance < 1e-12:
                raise FieldError(key, "must be above 0 for photoelectron noise. For none, choose Poisson noise.")

    def total_problem(self, total: float) -> str | None:
        if abs(total) > self.max_total:
            return (
                f"is {total:g}, past the photoelectron model's limit of {self.max_total:,.0f}. Use Gaussian noise "
                f"with variance_per_count = {self.like_gaussian().variance_per_count:.4g}."
            )
        return None

    def like_gaussian(self) -> Gaussian:
        """The Gaussian model with the same variances."""
        return Gaussian(
            variance_per_count=1 + self.charge_spread**2,
            prompt_variance=self.prompt_variance,
            late_variance=self.late_variance,
        )

    def rivals(self) -> dict[str, NoiseModel]:
        return {"ideal counting": Poisson(), "a Gaussian of the same variances": self.like_gaussian()}

    def law(self, response: Response, totals: Floats) -> Component:
        return ChargeLaw(Readout(self.charge_spread**2, *self.baselines()), response, totals)

    def total_variance(self, mean: Floats, yield_spread: float) -> Floats:
        return self.like_gaussian().total_variance(mean, yield_spread)

    def nominal_sd(self, light: Light, total: Floats) -> Floats:
        return self.like_gaussian().nominal_sd(light, total)

    def sample(self, light: Light, rng: np.random.Generator) -> tuple[Floats, Floats]:
        prompt, late = (
            count + np.sqrt(self.charge_spread**2 * count + baseline) * rng.standard_normal(count.size)
            for count, baseline in zip(Poisson().sample(light, rng), self.baselines(), strict=True)
        )
        return prompt, late
