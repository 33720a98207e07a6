"""A pulse as a sum of exponential decays, and the gates that cut it into prompt and late light."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from ..numerics.arrays import Floats
from .curves import BaseCurve, Curve
from .fields import NON_NEGATIVE, Domain, FieldError, Model, Number, Spec

MAX_DECAYS = 8
_TIME = Domain(1e-3, 1e9)


class Gates(Model):
    """Both open when the pulse starts."""

    prompt: Annotated[
        Number, Spec("Prompt gate", "Light up to this time is prompt.", _TIME, (1, 1e3), True, "ns", start=90)
    ]
    total: Annotated[
        Number, Spec("Total gate", "Light after this time is lost.", _TIME, (10, 2e4), True, "ns", start=7000)
    ]
    baseline_variance: Annotated[
        Number,
        Spec(
            "Baseline variance per ns",
            "Times a window's length, this adds to its baseline variance.",
            NON_NEGATIVE,
            (0, 0.05),
            unit="{total}² / ns",
            start=0.001,
        ),
    ]
    dark_rate: Annotated[
        Number,
        Spec("Dark counts per ns", "Of all photosensors together. Only photoelectron noise has them.", Domain(0, 100),
             (0, 0.01), unit="/ ns"),
    ] = 0.0  # fmt: skip

    def check(self) -> None:
        if self.prompt >= self.total:
            raise FieldError(
                "prompt", f"must be shorter than the total gate of {self.total:g} ns, but is {self.prompt:g} ns."
            )


class Decay(Model):
    name: ClassVar[str] = "Decay"
    time: Annotated[Number, Spec("Decay time", "The mean delay of this light.", _TIME, (1, 5e3), True, "ns", start=100)]
    weight: Annotated[
        Curve,
        Spec(
            "Weight",
            "Its share of the light. The weights need not add up to 1.",
            NON_NEGATIVE,
            (0, 1),
            argument="{scaled_energy}",
            start=0.1,
        ),
    ]


class Pulse(Model):
    """Stands in place of a prompt fraction; the scenario's gates turn it into one."""

    name: ClassVar[str] = "Pulse: decay times and gates"
    kind: Literal["pulse"] = "pulse"
    decays: Annotated[tuple[Decay, ...], Spec("Decays")]
    offset: Annotated[
        Number,
        Spec(
            "Offset", "Added to the prompt fraction that the decays give.", Domain(-0.5, 0.5), (-0.05, 0.05), rare=True
        ),
    ] = 0.0

    def check(self) -> None:
        if not 1 <= len(self.decays) <= MAX_DECAYS:
            raise FieldError("decays", f"must number from 1 to {MAX_DECAYS}, but there are {len(self.decays)}.")
        energies = np.append(self.knots(), 0.0)
        if not (sum(decay.weight(energies) for decay in self.decays) * np.ones(1) > 0).all():
            raise FieldError("decays", "must have some weight above 0 at every energy.")

    def knots(self) -> Floats:
        return np.concatenate([decay.weight.knots() for decay in self.decays])

    def ends(self) -> tuple[float, float]:
        firsts, lasts = zip(*(decay.weight.ends() for decay in self.decays), strict=True)
        return max(firsts), min(lasts)

    def shares(self, energy: Floats) -> Floats:
        """Each decay's share of the light, along a new last axis."""
        weights = np.stack([decay.weight(energy) for decay in self.decays], axis=-1)
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))

    def times(self) -> Floats:
        return np.array([decay.time for decay in self.decays])

    def gated(self, energy: Floats, gates: Gates) -> tuple[Floats, Floats]:
        """L(total gate) and L(prompt gate) / L(total gate), where L(t) is the share of light come by t."""
        shares, times = self.shares(energy), self.times()
        collected = shares @ -np.expm1(-gates.total / times)
        fraction = shares @ -np.expm1(-gates.prompt / times) / collected + self.offset
        # A gate many decay times long would otherwise round the fraction to 1.
        return collected, np.clip(fraction, 1e-15, 1 - 1e-15)

    @classmethod
    def resembling(cls, old: Any) -> dict[str, Any]:
        fast = round(old.at(1e3), 3) if isinstance(old, BaseCurve) else 0.5
        return {"decays": [{"time": 6, "weight": fast}, {"time": 1500, "weight": round(1 - fast, 3)}]}
