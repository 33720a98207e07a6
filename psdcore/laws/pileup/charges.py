"""The density of the prompt charge at one total, sampled once for all its thresholds.

Given its cells each window's charge is independent, so the sum over their pairs is one matrix product.
"""

import math
from functools import lru_cache

import numpy as np

from ...numerics.arrays import Floats, log_normal
from ...numerics.sampled import LocalPolynomials, SampledDensities
from ..noise.photoelectron.readout import Readout

# Of the readout: how far apart the charges lie, and how far a window's charge reaches below zero.
_SPACING_SD, _BELOW_ZERO_SD = 0.5, 12.0
_POINTS, _MOST_CHARGES = 10, 800
# Each of a term's three factors is raised to this log. A sum above the second owes nothing to that.
_LOG_FLOOR, _LOG_TRUSTED = -230.0, -200.0


def sampled_density(
    readout: Readout, total: float, prompt: Floats, late: Floats, log_weight: Floats
) -> SampledDensities | None:
    """For these pairs of cells and their chances. None if the readout is too fine to be worth sampling."""
    if (charges := _charges(readout, total)) is None:
        return None
    (prompt, row), (late, column) = (np.unique(each, return_inverse=True) for each in (prompt, late))
    weights = np.zeros((prompt.size, late.size))
    weights[row, column] = np.exp(np.maximum(log_weight - log_weight.max(), _LOG_FLOOR))
    first, second = (
        np.exp(np.maximum(log_normal(charge[:, None] - cells, readout.per_count * cells + baseline), _LOG_FLOOR))
        for charge, cells, baseline in (
            (charges.nodes, prompt, readout.prompt),
            (total - charges.nodes, late, readout.late),
        )
    )
    logs = np.log((first @ weights * second).sum(axis=1, keepdims=True))
    return SampledDensities(charges, logs, np.where(logs < _LOG_TRUSTED, 1.0, 0.0))


@lru_cache(maxsize=4)
def _charges(readout: Readout, total: float) -> LocalPolynomials | None:
    """Close enough to follow a single pair of cells."""
    charges = [min(total, 0.0) - _BELOW_ZERO_SD * math.sqrt(readout.prompt)]
    while (last := charges[-1]) < max(total, 0.0) + _BELOW_ZERO_SD * math.sqrt(readout.late):
        if len(charges) > _MOST_CHARGES:
            return None
        prompt = readout.prompt + readout.per_count * max(last, 0.0)
        late = readout.late + readout.per_count * max(total - last, 0.0)
        charges.append(last + _SPACING_SD / math.sqrt(1 / prompt + 1 / late))
    return LocalPolynomials(np.array(charges), _POINTS)
