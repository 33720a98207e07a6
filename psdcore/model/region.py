"""The region of interest: the totals at which events are counted."""

import math
from typing import Annotated

import numpy as np

from ..numerics.arrays import Floats, Mask
from .fields import POSITIVE, FieldError, Model, Number, Spec


class Region(Model):
    """The totals that count: from `low` up to, but without, `high`. An edge that is left out is open."""

    low: Annotated[
        Number | None,
        Spec("Lowest total", "The energy threshold. Events below it are not counted.", unit="{total}", optional=True),
    ] = None
    high: Annotated[
        Number | None,
        Spec("Highest total", "Events from here up are not counted.", POSITIVE, unit="{total}", optional=True),
    ] = None

    def check(self) -> None:
        low, high = self.edges()
        if low >= high:
            raise FieldError("low", f"must be below high ({high:g}), but is {low:g}. Lower it, or raise high.")

    def edges(self) -> tuple[float, float]:
        """The lowest and the highest total, with infinities for open edges."""
        return -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high

    def is_open(self) -> bool:
        """Whether every total counts."""
        return self.low is None and self.high is None

    def holds(self, totals: Floats | float) -> Mask:
        low, high = self.edges()
        return np.asarray((totals >= low) & (totals < high))
