"""How likely each event is to belong to each fitted population."""

from collections.abc import Callable, Sequence

import numpy as np

from ...numerics.arrays import Floats, log, log_normal, log_sum
from .likelihood import Model
from .populations import FoundPopulation, spectra

_GRID = 2048


def log_memberships(model: Model, populations: Sequence[FoundPopulation]) -> Callable[[Floats, Floats], Floats]:
    """A function from prompt fractions and totals in the fitted range to log densities, (populations, events)."""
    edges = model.cells.total_edges
    low, high = edges[[0, -1]]
    grid, tables = np.geomspace(low, high, _GRID), []
    for band, numbers in zip(model.bands, spectra(model, populations), strict=True):
        profile, density = band.profile(grid), np.interp(grid, model.cells.runs[0].total, numbers / np.diff(edges))
        mean, sd = profile.normals()
        tables.append((log(profile.weights * (density + 1e-300)), mean, sd**2))

    def logs(fraction: Floats, total: Floats) -> Floats:
        at = np.round(np.log(total / low) * ((_GRID - 1) / np.log(high / low))).astype(np.intp)
        return np.array(
            [log_sum(weight[:, at] + log_normal(fraction - mean[:, at], var[:, at])) for weight, mean, var in tables]
        )

    return logs
