"""A pulse as decays or as tables, and the gates that cut it into prompt and late light."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from scipy.special import exprel

from ..numerics.arrays import Floats
from .curves import BaseCurve, Constant, Curve, Points
from .fields import NON_NEGATIVE, Column, Domain, FieldError, Model, Number, Spec, check_table, rounded

MAX_PARTS = 8
PULSE_KINDS = ("pulse", "pulse_table")
_TIME = Domain(1e-3, 1e9)
_DELAY = Domain(0, 1e9)
_ROWS_FROM_DECAYS = 40


class Gates(Model):
    """The prompt gate and the total gate. Both open when the pulse starts."""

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

    offset_variance: Annotated[
        Number,
        Spec("Baseline offset variance", "The error of each pulse's baseline. It adds this times a window's length².",
             NON_NEGATIVE, (0, 1e-3), unit="{total}² / ns²", rare=True),
    ] = 0.0  # fmt: skip

    def baselines(self) -> tuple[float, float]:
        """The variances that the prompt window and the late one collect."""
        prompt, late = (
            length * (self.baseline_variance + self.offset_variance * length)
            for length in (self.prompt, self.total - self.prompt)
        )
        return prompt, late

    def check(self) -> None:
        if self.prompt >= self.total:
            raise FieldError(
                "prompt", f"must be shorter than the total gate of {self.total:g} ns, but is {self.prompt:g} ns."
            )


Weight = Annotated[
    Curve,
    Spec("Weight", "Its share of the light. The weights need not add up to 1.", NON_NEGATIVE, (0, 1),
         argument="{scaled_energy}", start=0.1),
]  # fmt: skip
_OFFSET = Spec(
    "Offset", "Added to the prompt fraction that the pulse gives.", Domain(-0.5, 0.5), (-0.05, 0.05),
    argument="{scaled_energy}", rare=True,
)  # fmt: skip


class Decay(Model):
    """One exponential component of a `Pulse`."""

    name: ClassVar[str] = "Decay"
    time: Annotated[Number, Spec("Decay time", "The mean delay of this light.", _TIME, (1, 5e3), True, "ns", start=100)]
    weight: Weight


class Trace(Model):
    """One part of a `TabulatedPulse`: linear between its rows, and zero outside them. Its scale does not count."""

    name: ClassVar[str] = "Trace"
    time: Annotated[Column, Spec("Time", "From the pulse's start.", _DELAY, unit="ns", start=(0, 5, 50, 500))]
    height: Annotated[Column, Spec("Height", start=(0, 1, 0.02, 0))]
    weight: Weight = Constant(value=1.0)

    def check(self) -> None:
        check_table(self, "time", "height", rows=2)
        if not np.trapezoid(self.height, self.time) > 1e-100:
            raise FieldError("height", "must enclose an area above 0. Turn a negative pulse upright.")

    @cached_property
    def _points(self) -> Points:
        return Points(np.array(self.time), np.array(self.height) / np.trapezoid(self.height, self.time))

    @cached_property
    def _areas(self) -> Points:
        rows, heights = self._points.x, self._points.y
        return Points(rows, np.append(0.0, (np.diff(rows) * (heights[:-1] + heights[1:]) / 2).cumsum()))

    def flux(self, time: Floats) -> Floats:
        return np.asarray(np.interp(time, self._points.x, self._points.y, 0.0, 0.0))

    def arrived(self, time: Floats) -> Floats:
        rows, heights, areas = self._points.x, self._points.y, self._areas.y
        time = np.clip(time, rows[0], rows[-1])
        row = rows.searchsorted(time, side="right") - 1
        return np.asarray(areas[row] + (time - rows[row]) * (heights[row] + self.flux(time)) / 2)


class BasePulse(Model):
    """Stands in place of a prompt fraction; the scenario's gates turn it into one.

    It is a sum of parts, each of a fixed shape, whose weights may vary with the scaled energy.
    """

    parts_key: ClassVar[str]

    def parts(self) -> Sequence[Decay | Trace]:
        parts: Sequence[Decay | Trace] = getattr(self, self.parts_key)
        return parts

    def arrived(self, time: Floats) -> Floats:
        """The share of each part's light that has arrived by each time, with the parts along a new last axis."""
        raise NotImplementedError

    def flux(self, time: Floats) -> Floats:
        """The time derivative of `arrived`."""
        raise NotImplementedError

    def time_scales(self) -> tuple[float, float]:
        """The time scales of the fastest and the slowest light, in ns."""
        raise NotImplementedError

    def duration(self) -> float:
        """The gate length, in ns, beyond which practically no more light is collected."""
        raise NotImplementedError

    def offset_curve(self) -> BaseCurve:
        raise NotImplementedError

    def check(self) -> None:
        if not 1 <= (count := len(self.parts())) <= MAX_PARTS:
            raise FieldError(self.parts_key, f"must number from 1 to {MAX_PARTS}, but there are {count}.")
        energies = np.append(self.knots(), 0.0)
        if not (sum(part.weight(energies) for part in self.parts()) * np.ones(1) > 0).all():
            raise FieldError(self.parts_key, "must have some weight above 0 at every energy.")

    def knots(self) -> Floats:
        return np.concatenate([curve.knots() for curve in self._curves])

    def ends(self) -> tuple[float, float]:
        firsts, lasts = zip(*(curve.ends() for curve in self._curves), strict=True)
        return max(firsts), min(lasts)

    @cached_property
    def _curves(self) -> list[BaseCurve]:
        return [self.offset_curve(), *(part.weight for part in self.parts())]

    def shares(self, energy: Floats) -> Floats:
        """Each part's share of the light, along a new last axis."""
        weights = np.stack([part.weight(energy) for part in self.parts()], axis=-1)
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))

    @cached_property
    def _fixed_shares(self) -> list[float] | None:
        """`shares`, if they are the same at every energy."""
        is_fixed = all(isinstance(part.weight, Constant) for part in self.parts())
        return self.shares(np.zeros(1))[0].tolist() if is_fixed else None

    def gated(self, energy: Floats, gates: Gates) -> tuple[Floats, Floats]:
        """L(total gate) and L(prompt gate) / L(total gate), where L(t) is the share of light that arrives by t."""
        shares = self.shares(energy) if self._fixed_shares is None else np.array(self._fixed_shares)
        prompt, total = self.arrived(np.array([gates.prompt, gates.total]))
        collected = shares @ total + np.zeros(np.shape(energy))
        fraction = shares @ prompt / collected + self._curves[0](energy)
        # A gate many decay times long would otherwise round the fraction to 1.
        return collected, np.clip(fraction, 1e-15, 1 - 1e-15)


class Pulse(BasePulse):
    """A sum of exponential decays, which the scenario's gates turn into a prompt fraction."""

    name: ClassVar[str] = "Pulse: decay times and gates"
    parts_key: ClassVar[str] = "decays"
    kind: Literal["pulse"] = "pulse"
    decays: Annotated[tuple[Decay, ...], Spec("Decays")]
    rise_time: Annotated[
        Number, Spec("Rise time", "All light is delayed by a further exponential time of this mean.", _DELAY, (0, 20),
                     unit="ns"),
    ] = 0.0  # fmt: skip
    offset: Annotated[Number, _OFFSET] = 0.0

    def times(self) -> Floats:
        return np.array([decay.time for decay in self.decays])

    def arrived(self, time: Floats) -> Floats:
        time = np.maximum(time, 0.0)[..., None]
        if not self.rise_time:
            return np.asarray(-np.expm1(-time / self.times()))
        slower, faster = np.maximum(self.times(), self.rise_time), np.minimum(self.times(), self.rise_time)
        return np.asarray(-np.expm1(-time / slower) - faster * self.flux(time[..., 0]))

    def flux(self, time: Floats) -> Floats:
        time, slower = time[..., None], np.maximum(self.times(), self.rise_time)
        falling = np.exp(-time / slower) / slower
        if not self.rise_time:
            return np.asarray(falling)
        # In this form a rise time that equals a decay time needs no case of its own.
        faster = np.maximum(np.minimum(self.times(), self.rise_time), 1e-100)
        return np.asarray(falling * time / faster * exprel(time / slower - time / faster))

    def time_scales(self) -> tuple[float, float]:
        return max(float(self.times().min()), self.rise_time), max(float(self.times().max()), self.rise_time)

    def duration(self) -> float:
        return 12 * self.time_scales()[1]

    def offset_curve(self) -> BaseCurve:
        return Constant(value=self.offset)

    @classmethod
    def starting_values_like(cls, old: Any) -> dict[str, Any]:
        if isinstance(old, BasePulse):
            return {"decays": [{"time": rounded(time, 2), "weight": weight} for time, weight in
                               zip(old.time_scales(), (0.8, 0.2), strict=True)]}  # fmt: skip
        fast = round(old.at(1e3), 3) if isinstance(old, BaseCurve) else 0.5
        return {"decays": [{"time": 6, "weight": fast}, {"time": 1500, "weight": round(1 - fast, 3)}]}

    @classmethod
    def kept_values(cls, shared: dict[str, Any]) -> dict[str, Any]:
        """Keep nothing: a tabulated pulse's offset corrects that table alone."""
        return {}


class TabulatedPulse(BasePulse):
    """A sum of tabulated traces, which the scenario's gates turn into a prompt fraction."""

    name: ClassVar[str] = "Pulse: a table and gates"
    parts_key: ClassVar[str] = "traces"
    kind: Literal["pulse_table"] = "pulse_table"
    traces: Annotated[tuple[Trace, ...], Spec("Traces", rare=True)]
    offset: Annotated[Curve, _OFFSET] = Constant(value=0.0)

    def arrived(self, time: Floats) -> Floats:
        # Noise or an undershoot may take a measured trace's area below 0.
        return np.asarray(np.maximum(np.stack([trace.arrived(time) for trace in self.traces], axis=-1), 1e-100))

    def flux(self, time: Floats) -> Floats:
        return np.stack([trace.flux(time) for trace in self.traces], axis=-1)

    def time_scales(self) -> tuple[float, float]:
        """The time that the highest flux would take to bring half of the light, and a third of the table."""
        fastest = min(np.trapezoid(trace.height, trace.time) / max(trace.height) for trace in self.traces)
        return float(fastest) / 2, max(self.duration() / 3, float(fastest))

    def duration(self) -> float:
        return max(trace.time[-1] for trace in self.traces)

    def offset_curve(self) -> BaseCurve:
        return self.offset

    @classmethod
    def starting_values_like(cls, old: Any) -> dict[str, Any]:
        pulse = old if isinstance(old, Pulse) else Pulse.model_validate(Pulse.starting_values_like(old))
        traces = []
        for index, decay in enumerate(pulse.decays):
            scale = max(decay.time, pulse.rise_time)
            time = [rounded(each, 3) for each in 12 * scale * np.linspace(0, 1, _ROWS_FROM_DECAYS) ** 2]
            height = [rounded(each) for each in pulse.flux(np.array(time))[:, index]]
            traces.append({"time": time, "height": height, "weight": decay.weight})
        return {"traces": traces}
