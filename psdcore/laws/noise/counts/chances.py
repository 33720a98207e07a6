"""The laws of the total count and of the prompt fraction, for known light."""

import numpy as np

from ....model.response import Light
from ....numerics.arrays import Floats
from ....numerics.counts import log_negative_binomial, log_poisson

LEAST_SPREAD = 1e-13
"""A smaller spread changes no probability by 1e-9 at any allowed total."""


def concentration(light: Light) -> Floats | None:
    """a + b of the beta distribution with the light's mean prompt fraction and spread; None if it has no spread."""
    if light.fraction_spread is None:
        return None
    variance = np.maximum(light.fraction_spread, LEAST_SPREAD) ** 2
    return np.asarray(np.maximum(light.fraction * (1 - light.fraction) / variance - 1, 1e-12))


def log_count(count: Floats, light: Light) -> Floats:
    """The log probability of the total count: Poisson (Eq. 31), or negative binomial if the yield has a spread."""
    mean = np.maximum(light.mean, 1e-300)
    if light.yield_spread > LEAST_SPREAD:
        return log_negative_binomial(count, mean, np.array(light.yield_spread**-2))
    return log_poisson(count, mean)
