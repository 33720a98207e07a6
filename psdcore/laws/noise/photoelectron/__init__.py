"""Photoelectron noise: counted photoelectrons fire a sensor's cells, whose charges add to the baseline noise."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np

from ....model.fields import Domain, FieldError, Number, Spec
from ....model.pulses import Gates
from ....model.response import Amplification, Light, Response
from ....numerics.arrays import Floats
from ...base import Component
from ..base import ROUGHNESS, BaselineNoise, NoiseModel
from ..counts.sparse import Precision
from ..gaussian import Gaussian, LateVariance, PromptVariance
from ..poisson import Poisson
from .deposits import log_passing_sums
from .interpolated import FULL, ROUGH
from .method import law_of, saddlepoint_is_inexact
from .readout import Readout
from .sensor import Sensor

_DARK = Domain(0, 1e6)


class Photoelectron(BaselineNoise):
    name: ClassVar[str] = "Photoelectron"
    description: ClassVar[str] = (
        "Photoelectrons are counted. Dark counts, cross-talk and afterpulses fire more cells, each cell gives a "
        "charge with a Gaussian spread, and each window adds baseline noise."
    )
    counts_photons: ClassVar[bool] = True
    max_total: ClassVar[float] = 1e6
    costly: ClassVar[bool] = True
    max_summed_total: ClassVar[float] = 1000.0
    precision: ClassVar[Precision] = FULL
    kind: Literal["photoelectron"] = "photoelectron"
    charge_spread: Annotated[
        Number, Spec("Charge spread", "Relative sd of one photoelectron's charge.", Domain(0, 2), (0, 1), start=0.4)
    ]
    prompt_variance: PromptVariance
    late_variance: LateVariance

    crosstalk: Annotated[
        Number, Spec("Cross-talk", "The mean number of cells that each fired cell fires.", Domain(0, 0.99), (0, 0.6))
    ] = 0.0
    afterpulse: Annotated[
        Number, Spec("Afterpulse chance", "That a fired cell adds one to the late window.", Domain(0, 0.99), (0, 0.3))
    ] = 0.0
    prompt_dark: Annotated[
        Number, Spec("Prompt dark counts", "Their mean, besides those of the gates.", _DARK, (0, 2), rare=True)
    ] = 0.0
    late_dark: Annotated[
        Number, Spec("Late dark counts", "Their mean, besides those of the gates.", _DARK, (0, 20), rare=True)
    ] = 0.0

    @property
    def sensor(self) -> Sensor:
        return Sensor(self.crosstalk, self.afterpulse, self.prompt_dark, self.late_dark)

    @property
    def readout(self) -> Readout:
        return Readout(self.charge_spread**2, *self.baselines())

    @property
    def excess_noise_factor(self) -> float:
        """1 + the relative variance of the charge that one primary photoelectron gives."""
        return self._variance_per_cell / self.sensor.gain

    @property
    def _variance_per_cell(self) -> float:
        """The variance of the total over its mean, without baseline noise or a yield spread."""
        return self.sensor.variance_per_cell + self.charge_spread**2

    def amplification(self) -> Amplification:
        return Amplification(self.sensor.gain, self.sensor.dark)

    def gated(self, gates: Gates) -> Self:
        noise = super().gated(gates)
        if not gates.dark_rate:
            return noise
        prompt, late = gates.dark_rate * gates.prompt, gates.dark_rate * (gates.total - gates.prompt)
        return noise.model_copy(update={"prompt_dark": self.prompt_dark + prompt, "late_dark": self.late_dark + late})

    def check_usable(self) -> None:
        for key, variance in zip(("prompt_variance", "late_variance"), self.baselines(), strict=True):
            if variance < 1e-12:
                raise FieldError(key, "must be above 0 for photoelectron noise. For none, choose Poisson noise.")
        if (pedestal := self.amplification().total(0.0)) > self.max_total:
            problem = f"with the gates' dark rate, gives {pedestal:.3g} cells with no light at all."
            raise FieldError("late_dark", f"{problem} The limit of the total is {self.max_total:,.0f}.")

    def total_problem(self, total: float) -> str | None:
        if abs(total) > self.max_total:
            return (
                f"is {total:g}, past the photoelectron model's limit of {self.max_total:,.0f}. Use Gaussian noise "
                f"with variance_per_count = {self._variance_per_cell:.4g}."
            )
        return None

    def note_on_cut(self, response: Response, total: float, threshold: float, sign: float) -> str | None:
        if not saddlepoint_is_inexact(self.readout, self.sensor, response.unamplified(), total, threshold, sign):
            return None
        return (
            f"Events that pass have under 100 photoelectrons in the {'late' if sign > 0 else 'prompt'} window. At so "
            "bright a total, their share is then right to only about 0.1%."
        )

    def like_gaussian(self) -> Gaussian:
        """The Gaussian model with the same variance of the total."""
        return Gaussian(
            variance_per_count=self._variance_per_cell,
            prompt_variance=self.prompt_variance,
            late_variance=self.late_variance,
        )

    def approximations(self) -> dict[str, NoiseModel]:
        return {"ideal counting": Poisson(), "a Gaussian of the same variances": self.like_gaussian()}

    def law(self, response: Response, totals: Floats) -> Component:
        return law_of(self.readout, self.sensor, response.unamplified(), totals, self.precision)

    def log_passing_sums(
        self, response: Response, energy: Floats, totals: Floats, thresholds: Floats, sign: Floats, weights: Floats
    ) -> Floats:
        return log_passing_sums(self.readout, self.sensor, response.light(energy), totals, thresholds, sign, weights)

    def rough(self) -> NoiseModel:
        return self._as(RoughPhotoelectron)

    def total_variance(self, mean: Floats, yield_spread: float) -> Floats:
        lit = np.maximum(mean - self.amplification().total(0.0), 0.0)
        return self._variance_per_cell * mean + (yield_spread * lit) ** 2 + sum(self.baselines())

    def prompt_share(self, light: Light) -> Floats:
        return self.sensor.prompt_share(light.mean, light.fraction)

    def nominal_sd(self, light: Light, total: Floats) -> Floats:
        """The sd of the prompt charge given the total, for Gaussian charges of the same variances and covariance."""
        sensor, chance = self.sensor, self.afterpulse
        lit = light.mean * np.stack([light.fraction, 1 - light.fraction]) / (1 - sensor.crosstalk)
        prompt = lit[0] + sensor.prompt_dark / (1 - sensor.crosstalk)
        late = lit[1] + sensor.late_dark / (1 - sensor.crosstalk)
        counting, cells = (1 - sensor.crosstalk) ** -2, prompt + late
        moved = 0.0 if light.fraction_spread is None else (light.fraction_spread * lit.sum(axis=0)) ** 2
        # The cells before afterpulses, and then the charges.
        own = counting * prompt + (light.yield_spread * lit[0]) ** 2 + moved
        shared = counting * prompt + light.yield_spread**2 * lit[0] * lit.sum(axis=0)
        charge = self.charge_spread**2 * prompt + self.prompt_variance
        variance = self.total_variance((1 + chance) * cells, light.yield_spread)
        return np.asarray(np.sqrt(np.maximum(own + charge - ((1 + chance) * shared + charge) ** 2 / variance, 0.0)))

    def sample(self, light: Light, rng: np.random.Generator) -> tuple[Floats, Floats]:
        prompt, late = (
            count + np.sqrt(self.charge_spread**2 * count + baseline) * rng.standard_normal(count.size)
            for count, baseline in zip(
                self.sensor.sample(*Poisson().sample(light, rng), rng), self.baselines(), strict=True
            )
        )
        return prompt, late


class RoughPhotoelectron(Photoelectron):
    precision: ClassVar[Precision] = ROUGH
    roughness: ClassVar[float] = ROUGHNESS
