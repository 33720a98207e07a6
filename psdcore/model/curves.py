"""Curves: a quantity that may depend on energy, or on the total."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from ..numerics.arrays import Floats
from .fields import POSITIVE, Column, Domain, Model, Number, Spec, check_table, rounded


@dataclass(frozen=True, eq=False)
class Points:
    """A table as arrays. It compares by identity, so a model that caches one can still be compared."""

    x: Floats
    y: Floats


class BaseCurve(Model):
    def __call__(self, x: Floats) -> Floats:
        raise NotImplementedError

    def knots(self) -> Floats:
        """Where an integral over the curve should be split."""
        return np.empty(0)

    def ends(self) -> tuple[float, float]:
        """The range of x that a table covers, beyond which it is continued flat. Infinite for a formula."""
        return -np.inf, np.inf

    def at(self, x: float) -> float:
        return float(self(np.array(x)))


def _typical(old: Any, x: float) -> float:
    return rounded(old.at(x)) if isinstance(old, BaseCurve) else 0.5


class Constant(BaseCurve):
    """A curve with one value everywhere. A bare number stands for it."""

    name: ClassVar[str] = "Constant"
    kind: Literal["constant"] = "constant"
    value: Annotated[Number, Spec("Value", unit="{y}")]

    def __call__(self, x: Floats) -> Floats:
        return np.full(np.shape(x), self.value)

    def check_within(self, key: str, domain: Domain) -> None:
        domain.check(key, self.value)

    @classmethod
    def starting_values_like(cls, old: Any) -> dict[str, Any]:
        knots = old.knots() if isinstance(old, BaseCurve) else np.empty(0)
        return {"value": _typical(old, float(np.median(knots)) if knots.size else 0.0)}


class Saturating(BaseCurve):
    """The curve start + change · (1 − exp(−x / scale)), which is `start` below x = 0."""

    name: ClassVar[str] = "Saturating"
    kind: Literal["saturating"] = "saturating"
    start: Annotated[Number, Spec("Start", "The value at zero.", unit="{y}")]
    change: Annotated[Number, Spec("Change", "What is added far above the scale.", slider=(-0.5, 0.5), start=0)]
    scale: Annotated[
        Number, Spec("Scale", "Where 63% of the change is done.", POSITIVE, (1, 1e4), log=True, unit="{x}", start=200)
    ]

    def __call__(self, x: Floats) -> Floats:
        exponent = np.maximum(x, 0.0) * (-1 / self.scale)
        # expm1 is several times slower, and keeps digits that matter only beside a tiny start.
        fall = np.exp(exponent) - 1 if abs(self.change) < 100 * self.start else np.expm1(exponent)
        return np.asarray(self.start - self.change * fall)

    def knots(self) -> Floats:
        return np.asarray(np.array([8.0, 32.0]) * self.scale)

    def check_within(self, key: str, domain: Domain) -> None:
        domain.check(f"{key}.start", self.start)
        try:
            domain.check(f"{key}.change", self.start + self.change)
        except ValueError as error:
            error.args = (f"start + change {error}",)
            raise

    @classmethod
    def starting_values_like(cls, old: Any) -> dict[str, Any]:
        start = _typical(old, 0.0)
        last = old.ends()[1] if isinstance(old, BaseCurve) else np.inf
        if not 0 < last < np.inf:
            return {"start": start}
        return {"start": start, "change": round(_typical(old, last) - start, 12), "scale": rounded(last / 3, 2)}


class TableCurve(BaseCurve):
    """A curve that is linear between its points, and flat beyond them."""

    name: ClassVar[str] = "Table"
    kind: Literal["table"] = "table"
    x: Annotated[Column, Spec("x", "Linear between the rows, and flat beyond them.", unit="{x}")]
    y: Annotated[Column, Spec("y", unit="{y}")]

    @cached_property
    def _points(self) -> Points:
        return Points(np.array(self.x), np.array(self.y))

    def __call__(self, x: Floats) -> Floats:
        return np.asarray(np.interp(x, self._points.x, self._points.y))

    def knots(self) -> Floats:
        return self._kinks.x

    @cached_property
    def _kinks(self) -> Points:
        """The ends, and the rows that differ from a neighbour. Most rows of a rounded table do not."""
        x, y = self._points.x, self._points.y
        moves = np.diff(y, prepend=np.nan, append=np.nan) != 0
        is_kink = moves[:-1] | moves[1:]
        return Points(x[is_kink], y[is_kink])

    def ends(self) -> tuple[float, float]:
        return self.x[0], self.x[-1]

    def check(self) -> None:
        check_table(self, "x", "y", rows=1)

    def check_within(self, key: str, domain: Domain) -> None:
        domain.check_column(f"{key}.y", self.y)

    @classmethod
    def starting_values_like(cls, old: Any) -> dict[str, Any]:
        scale = old.scale if isinstance(old, Saturating) else 200.0
        x = [rounded(scale * step) for step in (0, 0.25, 0.5, 1, 2, 5)]
        return {"x": x, "y": [_typical(old, point) for point in x]}


def _number_as_constant(value: object) -> object:
    return value if isinstance(value, dict | Model) else {"kind": "constant", "value": value}


NUMBER_AS_CONSTANT = BeforeValidator(_number_as_constant)
Curve = Annotated[Constant | Saturating | TableCurve, Field(discriminator="kind"), NUMBER_AS_CONSTANT]
