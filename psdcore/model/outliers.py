"""Outliers: events whose prompt fraction has nothing to do with their band."""

from typing import Annotated

import numpy as np

from ..numerics.arrays import Floats
from .curves import Curve
from .fields import Domain, Model, Number, Spec


class Outliers(Model):
    """With some probability, an event keeps its total and takes its fraction from a broad normal distribution."""

    probability: Annotated[
        Curve,
        Spec("Outlier probability", "The share of events that are outliers.", Domain(0, 0.9), (1e-7, 0.1), True,
             argument="{total}", start=1e-3),
    ]  # fmt: skip
    centre: Annotated[Number, Spec("Outlier centre", "Their mean prompt fraction.", Domain(-1, 2), (0, 1), start=0.5)]
    width: Annotated[
        Number, Spec("Outlier width", "The sd of their prompt fraction.", Domain(1e-4, 2), (0.01, 0.5), start=0.15)
    ]

    def replacing(self, prompt: Floats, total: Floats, rng: np.random.Generator, *, whole: bool) -> Floats:
        """Simulated prompt integrals, with the outliers' drawn again."""
        chosen = np.flatnonzero(rng.random(total.size) < self.probability(total))
        drawn, result = total[chosen] * rng.normal(self.centre, self.width, chosen.size), prompt.copy()
        result[chosen] = np.clip(np.round(drawn), 0, total[chosen]) if whole else drawn
        return result
