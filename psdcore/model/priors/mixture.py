"""A weighted sum of other priors."""

from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from ...numerics.arrays import Floats, log_sum
from ..curves import Points
from ..fields import WEIGHT, FieldError, Model, Number, Spec
from .base import BasePrior, log_normalised, merged_lines, sample_index
from .physical import Beta, Wimp
from .simple import Exponential, Peak, PowerLaw, Uniform
from .tabulated import Histogram, Lines, TablePrior

MAX_PARTS = 20

SinglePrior = Uniform | Exponential | TablePrior | Lines | Beta | Wimp | PowerLaw | Peak | Histogram


class Part(Model):
    """One spectrum of a `Mixture`, with its weight."""

    name: ClassVar[str] = "Part"
    weight: Annotated[
        Number, Spec("Weight", "Its share of the events. The weights need not add up to 1.", WEIGHT, (0, 1), start=0.1)
    ]
    prior: Annotated[
        SinglePrior, Field(discriminator="kind"), Spec("Shape", start={"kind": "uniform", "low": 10, "high": 1000})
    ]


class Mixture(BasePrior):
    """A weighted sum of other spectra."""

    name: ClassVar[str] = "Mixture"
    kind: Literal["mixture"] = "mixture"
    parts: Annotated[tuple[Part, ...], Spec("Parts")]

    def check(self) -> None:
        if not 1 <= len(self.parts) <= MAX_PARTS:
            raise FieldError("parts", f"must number from 1 to {MAX_PARTS}, but there are {len(self.parts)}.")
        if not any(part.weight for part in self.parts):
            raise FieldError("parts", "all have zero weight. Give at least one a weight above 0.")
        for index, part in enumerate(self.parts):
            if part.prior.strength():
                raise FieldError(
                    f"parts.{index}.prior.{part.prior.strength_key}",
                    "gives no rate inside a mixture, whose parts have weights. Make this part a population of its own.",
                )

    def _weighted(self) -> list[tuple[float, BasePrior]]:
        logs = log_normalised(np.array([part.weight for part in self.parts]))
        return [(share, part.prior) for share, part in zip(logs, self.parts, strict=True) if part.weight]

    def knots(self) -> Floats:
        return np.unique(np.concatenate([prior.knots() for _, prior in self._weighted()]))

    def log_density(self, energy: Floats) -> Floats:
        return log_sum(np.stack([share + prior.log_density_anywhere(energy) for share, prior in self._weighted()]))

    @cached_property
    def _lines(self) -> Points:
        parts = [(prior.lines().x, prior.lines().y + share) for share, prior in self._weighted()]
        return merged_lines(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def lines(self) -> Points:
        return self._lines

    def peaks(self) -> tuple[Floats, Floats]:
        energies, widths = np.hstack(
            [prior.peaks() for _, prior in sorted(self._weighted(), key=lambda each: -each[0])]
        )
        return energies, widths

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        chosen = sample_index(np.array([part.weight for part in self.parts]), rng, count)
        energy = np.empty(count)
        for index, part in enumerate(self.parts):
            taken = chosen == index
            energy[taken] = part.prior.sample(rng, int(taken.sum()))
        return energy

    @classmethod
    def starting_values_like(cls, old: Any) -> dict[str, Any]:
        first = (
            old.without_strength()
            if isinstance(old, BasePrior)
            else {"kind": "uniform", **Uniform.starting_values_like(None)}
        )
        return {
            "parts": [
                {"weight": 0.9, "prior": first},
                {"weight": 0.1, "prior": {"kind": "peak", **Peak.starting_values_like(old)}},
            ]
        }
