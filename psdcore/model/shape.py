"""A band's shape: parts that are shifted and scaled copies of its normal core."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np

from ..numerics.arrays import Floats
from .curves import Curve
from .fields import Domain, FieldError, Model, Spec

MAX_SHAPE_PARTS = 8
_FADING_SHIFTS = 1.0, 3.5
_FADING_SCALES = 1.5, 3.5


class ShapePart(Model):
    """With the chance `weight`, the prompt integral is mean + sd · (shift + scale · Z), for a standard normal Z."""

    name: ClassVar[str] = "Shape part"
    weight: Annotated[
        Curve,
        Spec("Weight", "Its share of the band. The core has the rest.", Domain(0, 1), (1e-5, 0.5), True,
             argument="{total}", start=0.02),
    ]  # fmt: skip
    shift: Annotated[
        Curve,
        Spec("Shift", "In sd of the core, towards a larger prompt integral.", Domain(-1e3, 1e3), (-6, 6),
             argument="{total}", start=0),
    ]  # fmt: skip
    scale: Annotated[
        Curve, Spec("Scale", "Its sd over the core's.", Domain(1e-4, 1e3), (0.3, 10), True, argument="{total}", start=2)
    ]

    def knots(self) -> Floats:
        return np.concatenate([curve.knots() for curve in (self.weight, self.shift, self.scale)])

    def overlap(self, totals: Floats) -> Floats:
        return overlap_with_core(self.shift(totals), self.scale(totals))


def overlap_with_core(shift: Floats, scale: Floats) -> Floats:
    """How much a shape part looks like part of the core's peak (1) rather than a shoulder or a floor (0)."""
    return np.asarray(np.interp(np.abs(shift), _FADING_SHIFTS, [1, 0]) * np.interp(scale, _FADING_SCALES, [1, 0]))


def shape_weights(shape: Sequence[ShapePart], totals: Floats) -> Floats:
    """Shape (1 + parts, totals): the weights of the core and then of each shape part."""
    weights = np.array([part.weight(totals) for part in shape]).reshape(len(shape), totals.size)
    return np.vstack([np.maximum(1 - weights.sum(axis=0), 0.0), weights])


def check_shape(shape: Sequence[ShapePart]) -> None:
    if len(shape) > MAX_SHAPE_PARTS:
        raise FieldError("shape", f"has {len(shape)} parts, and the limit is {MAX_SHAPE_PARTS}.")
    # Tables peak at their knots, and the even steps cover the bend of a saturating curve.
    knots = [part.weight.knots() for part in shape]
    totals = np.concatenate([[0.0], *knots, *(np.linspace(0, each[0], 65) for each in knots if each.size)])
    sums = shape_weights(shape, totals)[1:].sum(axis=0)
    if sums.max() > 1 + 1e-12:
        where = f" at a total of {totals[sums.argmax()]:g}" * bool(np.ptp(sums))
        raise FieldError("shape", f"has weights that add up to {sums.max():.6g}{where}. They must not pass 1.")
