"""What every noise model provides."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from ...model.fields import Model
from ...model.pulses import Gates
from ...model.response import Amplification, Light, Response
from ...model.shape import ShapePart
from ...numerics.arrays import Floats
from ...numerics.quadrature import FULL_EFFORT, ROUGH_EFFORT, Effort
from ..base import Component

ROUGHNESS = 1e-4
_NO_LIGHT_AND_ONE_COUNT = np.array([0.0, 1.0])


class NoiseModel(Model):
    """Owns the joint law of the prompt and total integrals given the light, and its sampler."""

    is_discrete: ClassVar[bool] = False
    """Whether the integrals are whole numbers."""
    counts_photons: ClassVar[bool] = False
    """Whether the prompt fraction is each photon's probability to be prompt, which bounds its spread."""
    takes_shapes: ClassVar[bool] = False
    """Whether a band may have shape parts."""
    max_total: ClassVar[float] = 1e7
    costly: ClassVar[bool] = False
    """Whether a total takes milliseconds, so that studies should default to fewer points and report more often."""
    max_summed_total: ClassVar[float] = 0.0
    """The largest that `log_passing_sums` takes, for a model that has it."""
    roughness: ClassVar[float] = 0.0
    """For a `rough` model: the tightest relative tolerance that is worth asking of an integral over its results."""
    description: ClassVar[str] = ""

    def law(self, response: Response, totals: Floats) -> Component:
        """The law of the core of a population's band, at these totals."""
        raise NotImplementedError

    def log_passing_sums(
        self, response: Response, energy: Floats, totals: Floats, thresholds: Floats, sign: Floats, weights: Floats
    ) -> Floats:
        """Shape (W, energies): the density of the total times the tail, added up over the totals with weights (W, R).

        −inf where a result is below 1e-82, and NaN if there are too many counts.
        """
        raise NotImplementedError

    def rough(self) -> NoiseModel:
        """The same model, with a quicker law that is right to three digits if it has one."""
        return self

    def _as(self, kind: type[NoiseModel]) -> NoiseModel:
        return kind.model_construct(**{key: getattr(self, key) for key in kind.model_fields})

    @property
    def effort(self) -> Effort:
        """For integrals over energy."""
        return ROUGH_EFFORT if self.roughness else FULL_EFFORT

    def band_laws(self, response: Response, totals: Floats, shape: Sequence[ShapePart]) -> list[Component]:
        """The laws of a band's core and then of each shape part. Only a model that `takes_shapes` needs its own."""
        return [self.law(response, totals)]

    def reshaped(self, light: Light, prompt: Floats, total: Floats, shift: Floats, scale: Floats) -> Floats:
        """Shift and scale simulated prompt integrals of the core into a shape part's, if the model `takes_shapes`."""
        raise NotImplementedError

    def total_variance(self, mean: Floats, yield_spread: float) -> Floats:
        """The variance of the total, for light that gives this mean total."""
        raise NotImplementedError

    def amplification(self) -> Amplification:
        return Amplification()

    def prompt_share(self, light: Light) -> Floats:
        """The mean prompt integral over the mean total."""
        return light.fraction

    def nominal_sd(self, light: Light, total: Floats) -> Floats:
        """The sd of the prompt integral given the total, at a known energy."""
        raise NotImplementedError

    def sample(self, light: Light, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Draw the prompt and late integrals of one event for each entry of `light`."""
        raise NotImplementedError

    def approximations(self) -> dict[str, NoiseModel]:
        """Simpler models of the same detector, keyed by their names as used in a sentence."""
        return {}

    def gated(self, gates: Gates) -> Self:
        """This model with the baseline noise and the dark counts that the gates collect."""
        return self

    def check_usable(self) -> None:
        """Raise `FieldError` if the noise, gates included, leaves the prompt integral without a spread."""

    def total_problem(self, total: float) -> str | None:
        """Why this total cannot be observed or computed, if it cannot."""
        if abs(total) > self.max_total:
            return f"is {total:g}, past the limit of {self.max_total:,.0f}. Use larger units for the total."
        return None

    def note_on_cut(self, response: Response, total: float, threshold: float, sign: float) -> str | None:
        """A caveat in words, if this population's acceptance may be less exact than usual."""
        return None

    def total_sd(self, totals: Floats, yield_spread: float) -> Floats:
        """The sd of the total, as the likelihood's width. Near a total of zero, a mean of about one count sets it."""
        near = np.sqrt(self.total_variance(np.maximum(totals, 0.0), yield_spread))
        dark, one = self.total_variance(_NO_LIGHT_AND_ONE_COUNT, 0.0)
        return np.asarray(np.maximum(near, one - dark))


class BaselineNoise(NoiseModel):
    """A model whose windows each add Gaussian noise that does not depend on the light."""

    def baselines(self) -> tuple[float, float]:
        fields = vars(self)
        return fields["prompt_variance"], fields["late_variance"]

    def gated(self, gates: Gates) -> Self:
        prompt, late = self.baselines()
        return self.model_copy(
            update={"prompt_variance": prompt + gates.baselines()[0], "late_variance": late + gates.baselines()[1]}
        )
