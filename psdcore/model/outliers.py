"""Outliers: events whose prompt fraction has nothing to do with their band."""

from typing import Annotated

import numpy as np

from ..numerics.arrays import Floats
from .curves import Curve
from .fields import Domain, Model, Spec


class Outliers(Model):
    """With some probability, an event keeps its total and takes its fraction from a broad normal distribution."""

    probability: Annotated[
        Curve,
        Spec("Outlier probability", "The share of events that are outliers.", Domain(0, 0.9), (1e-7, 0.1), True,
             argument="{total}", start=1e-3),
    ]  # fmt: skip
    centre: Annotated[
        Curve,
        Spec("Outlier centre", "Their mean prompt fraction.", Domain(-1, 2), (0, 1), argument="{total}", start=0.5),
    ]
    width: Annotated[
        Curve,
        Spec("Outlier width", "The sd of that fraction.", Domain(1e-4, 2), (0.01, 0.5), argument="{total}", start=0.15),
    ]

    def knots(self) -> Floats:
        return np.concatenate([curve.knots() for curve in (self.probability, self.centre, self.width)])

    def replacing(self, prompt: Floats, total: Floats, rng: np.random.Generator, *, is_discrete: bool) -> Floats:
        """A copy of the simulated prompt integrals, in which randomly chosen events are drawn again as outliers."""
        chosen = np.flatnonzero(rng.random(total.size) < self.probability(total))
        result, their = prompt.copy(), total[chosen]
        drawn = their * rng.normal(self.centre(their), self.width(their))
        result[chosen] = np.clip(np.round(drawn), 0, their) if is_discrete else drawn
        return result
