"""A fitted population as the tables that a scenario holds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...model.fields import rounded
from ...numerics.arrays import Floats
from .band import Band
from .likelihood import Model
from .populations import FoundPopulation
from .spectrum import density_table
from .widths import noise_terms

_MAIN_ROWS = 20
_OTHER_ROWS = 10
_PART_KEYS = "weight", "shift", "scale"


def table(x: Floats, y: Floats, digits: int) -> dict[str, Any]:
    return {"kind": "table", "x": x.tolist(), "y": [rounded(value, digits) for value in y]}


def table_totals(band: Band, rows: int = _MAIN_ROWS) -> Floats:
    rows = min(rows, 4 + round(8 * np.log(band.high / band.low)))
    return np.array([rounded(total, 6) for total in band.table_totals(rows)])


@dataclass(eq=False)
class Tables:
    """One population, as the scenario will hold it."""

    path: str
    """The population's path in the scenario, ending in a dot."""
    is_main: bool
    found: FoundPopulation
    band: Band
    place: slice
    """Where its parameters are among the model's."""
    totals: Floats
    slopes: Floats
    """The derivatives of the core's mean and variance. Shape (totals, 2, the model's parameters)."""
    centres: Floats
    density: Floats

    def __post_init__(self) -> None:
        self.core = self.band.profile(self.totals)
        self.fractions, self.heights = self.core.mean, self.density
        self.terms = noise_terms(self.totals, self.core.mean)
        self.spreads = np.zeros_like(self.totals)
        self.unmixed = np.ones_like(self.totals)
        """The share of the core's variance that remains at a fixed energy."""

    def population(self, noise: Floats, whole_range: Floats, *, is_alone: bool) -> dict[str, Any]:
        # The spectrum does not end where the fitted range does, so it is continued for a few sd.
        ends = np.array([self.band.low, self.band.high])
        reach = 5 * np.sqrt(noise[0] * ends + noise[1:].sum()) * np.isclose(ends, whole_range, rtol=0.02)
        energy = [max(ends[0] - reach[0], 0.0), *self.centres, ends[1] + reach[1]]
        density = np.pad(self.heights, 1, mode="edge")
        prior = {"energy": [rounded(each, 7) for each in energy], "density": [rounded(each) for each in density]}
        return {
            "prompt_fraction": table(self.totals, np.clip(self.fractions, 1e-3, 1 - 1e-3), 6),
            "prior": {"kind": "table", **prior},
            "rate": rounded(np.trapezoid(density, energy), 5),
            "fraction_spread": table(self.totals, np.minimum(np.sqrt(self.spreads), 0.5), 4)
            if self.spreads.any()
            else 0,
            "label": "" if is_alone and self.found.name == self.found.role else self.found.name,
        }

    def shape(self) -> list[dict[str, Any]]:
        """The shape parts as tables, rescaled since the engine applies them at each energy, before mixing."""
        shifts = self.core.shifts / np.sqrt(self.unmixed)
        scales = np.sqrt(np.maximum((self.core.scales**2 - 1) / self.unmixed + 1, 0.01))
        return [
            # The weights are rounded down, so that they cannot pass 1.
            {key: table(self.totals, values, 4) for key, values in zip(_PART_KEYS, part, strict=True)}
            for part in zip(0.9995 * self.core.weights[1:], shifts[1:], scales[1:], strict=True)
        ]


def tables_of(model: Model, index: int, path: str, found: FoundPopulation, events: Floats, *, is_main: bool) -> Tables:
    band = model.bands[index]
    totals = table_totals(band, _MAIN_ROWS if is_main else _OTHER_ROWS)
    slopes = np.zeros((totals.size, 2, model.values.size))
    slopes[..., model.places[index]] = band.design(totals)[:, :2]
    slopes[:, 1] *= 2 * band.profile(totals).sd[:, None] ** 2
    return Tables(
        path,
        is_main,
        found,
        band,
        model.places[index],
        totals,
        slopes,
        *density_table(band, model.cells.total_edges, events),
    )
