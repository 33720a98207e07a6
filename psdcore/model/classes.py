"""A class of events: the signal, or the background."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ..numerics.arrays import Floats
from .curves import NUMBER_AS_CONSTANT, Constant, Curve, Saturating, TableCurve
from .fields import NON_NEGATIVE, POSITIVE, SHARE, Domain, Model, Number, Spec, Text
from .outliers import Outliers
from .priors import Prior
from .pulses import Pulse


class EventClass(Model):
    prompt_fraction: Annotated[
        Constant | Saturating | TableCurve | Pulse,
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
    outliers: Annotated[Outliers | None, Spec("Outliers", rare=True, optional=True)] = None
    rate: Annotated[
        Number,
        Spec(
            "Rate",
            "Events over the whole prior, per unit of exposure. 0 if unknown.",
            NON_NEGATIVE,
            unit="per {exposure}",
            rare=True,
        ),
    ] = 0.0
    label: Annotated[Text, Spec("Name", "What to call these events, such as “neutrons”.", rare=True)] = ""

    def scaled_knots(self) -> Floats:
        """The knots of the curves that depend on scaled energy."""
        return np.concatenate([self.prompt_fraction.knots(), self.fraction_spread.knots()])
