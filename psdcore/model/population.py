"""A population: events that share a spectrum and a pulse shape. Each class has one or more."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field

from ..numerics.arrays import Floats
from .curves import NUMBER_AS_CONSTANT, Constant, Curve, Saturating, TableCurve
from .fields import NON_NEGATIVE, POSITIVE, SHARE, Domain, FieldError, Model, Number, Spec, Text, digest, plain
from .outliers import Outliers
from .priors import Prior
from .pulses import BasePulse, Pulse, TabulatedPulse
from .shape import ShapePart, check_shape

MAX_POPULATIONS = 50


class Population(Model):
    """Events that share a spectrum and a pulse shape. The signal and the background each have one or more."""

    name: ClassVar[str] = "Population"
    prompt_fraction: Annotated[
        Constant | Saturating | TableCurve | Pulse | TabulatedPulse,
        Field(discriminator="kind"),
        NUMBER_AS_CONSTANT,
        Spec(
            "Prompt fraction",
            "The mean share of the light that is prompt.",
            SHARE,
            (0.01, 0.99),
            argument="{scaled_energy}",
        ),
    ]
    prior: Annotated[Prior, Spec("Prior", "The spectrum of deposited energy.")]
    yield_factor: Annotated[
        Curve,
        Spec(
            "Yield factor",
            "Scales the deposit before it becomes light (quenching).",
            POSITIVE,
            (0.01, 1),
            argument="{energy}",
            rare=True,
        ),
    ] = Constant(value=1.0)
    yield_spread: Annotated[
        Number, Spec("Yield spread", "Relative sd of the light from event to event.", Domain(0, 1), (0, 0.3), rare=True)
    ] = 0.0
    fraction_spread: Annotated[
        Curve,
        Spec(
            "Fraction spread",
            "Sd of the prompt fraction from event to event.",
            Domain(0, 0.5),
            (0, 0.1),
            argument="{scaled_energy}",
            rare=True,
        ),
    ] = Constant(value=0.0)
    shape: Annotated[tuple[ShapePart, ...], Spec("Band shape", rare=True)] = ()
    outliers: Annotated[Outliers | None, Spec("Outliers", rare=True, optional=True)] = None
    rate: Annotated[
        Number,
        Spec(
            "Rate",
            "Events over the whole prior, per unit of exposure. A lone population may have 0, for unknown.",
            NON_NEGATIVE,
            unit="per {exposure}",
            rare=True,
        ),
    ] = 0.0
    label: Annotated[Text, Spec("Name", "What to call these events, such as “neutrons”.", rare=True)] = ""

    def check(self) -> None:
        if self.shape:
            check_shape(self.shape)
        if self.rate and self.prior.strength():
            key = self.prior.strength_key
            raise FieldError("rate", f"follows from prior.{key}, and so cannot be given too. Remove one of them.")

    def table_size(self) -> int:
        return self._table_size

    @cached_property
    def _table_size(self) -> int:
        return super().table_size()

    @cached_property
    def band_digest(self) -> str:
        return digest(plain(self.model_copy(update={"prior": None, "rate": 0.0, "label": ""})))

    @property
    def has_pulse(self) -> bool:
        return isinstance(self.prompt_fraction, BasePulse)

    @property
    def effective_rate(self) -> float:
        """The rate that is given, or that follows from the prior; 0 if it is unknown."""
        return self.rate or self.prior.rate()

    def derived_value(self, key: str) -> float | None:
        return self.prior.rate() if key == "rate" and self.prior.strength() else None

    def total_knots(self) -> Floats:
        """The knots of the curves that depend on the total."""
        parts: list[ShapePart | Outliers] = [*self.shape, *filter(None, [self.outliers])]
        return np.concatenate([np.empty(0), *(part.knots() for part in parts)])


def as_class(value: Any) -> Any:
    """Wrap a single population in a list, since a class of one may be written without it."""
    return [value] if isinstance(value, Mapping | Model) else value


def _counted_class(value: Any) -> Any:
    value = as_class(value)
    if not isinstance(value, list | tuple):
        raise ValueError("must be a table of keys and values, or a list of such tables.")
    if not 1 <= len(value) <= MAX_POPULATIONS:
        raise ValueError(f"must have 1 to {MAX_POPULATIONS} populations, but has {len(value)}.")
    return value


Populations = Annotated[tuple[Population, ...], BeforeValidator(_counted_class)]
