"""Priors given as columns of numbers."""

from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from ...numerics.arrays import Floats, log
from ..curves import Points
from ..fields import NON_NEGATIVE, POSITIVE, WEIGHT, Column, FieldError, Spec, check_increasing, check_table, rounded
from .base import BasePrior, log_normalised, merged_lines, range_of, sample_index, sample_piecewise_linear


def _check_some_weight(key: str, weights: tuple[float, ...]) -> None:
    if not any(weights):
        raise FieldError(key, "is zero in every row. Give at least one value above 0.")


def _outline_of(old: Any, rows: int) -> tuple[list[float], list[float]]:
    """Evenly spaced energies, and the old prior's density there relative to its highest."""
    energy = [rounded(point, 6) for point in np.linspace(*range_of(old), rows)]
    logs = old.log_density_anywhere(np.array(energy)) if isinstance(old, BasePrior) else np.zeros(rows)
    density = np.exp(logs - logs.max()) if np.isfinite(logs.max()) else np.ones(rows)
    return energy, [rounded(value, 3) for value in density]


class TablePrior(BasePrior):
    """A spectrum that is linear between its points, and zero outside them."""

    name: ClassVar[str] = "Table"
    kind: Literal["table"] = "table"
    energy: Annotated[
        Column, Spec("Energy", "Linear between the rows, and zero outside them.", NON_NEGATIVE, unit="{energy}")
    ]
    density: Annotated[Column, Spec("Density", domain=WEIGHT)]

    def check(self) -> None:
        check_table(self, "energy", "density", rows=2)
        _check_some_weight("density", self.density)

    @cached_property
    def _points(self) -> Points:
        energy, density = np.array(self.energy), np.array(self.density) / max(self.density)
        filled = np.flatnonzero(density)
        kept = slice(max(filled[0] - 1, 0), filled[-1] + 2)
        return Points(energy[kept], density[kept] / np.trapezoid(density, energy))

    def knots(self) -> Floats:
        return self._points.x

    def log_density(self, energy: Floats) -> Floats:
        return log(np.maximum(np.interp(energy, self._points.x, self._points.y), 0.0))

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return sample_piecewise_linear(self._points, rng, count)

    @classmethod
    def starting_values_like(cls, old: Any) -> dict[str, Any]:
        return dict(zip(("energy", "density"), _outline_of(old, 7), strict=True))

    @classmethod
    def kept_values(cls, shared: dict[str, Any]) -> dict[str, Any]:
        energy = sorted(set(shared.get("energy", ())))
        return {"energy": energy, "density": [1.0] * len(energy)} if len(energy) > 1 else {}


class Histogram(BasePrior):
    """A spectrum that is flat within each bin."""

    name: ClassVar[str] = "Histogram"
    kind: Literal["histogram"] = "histogram"
    edges: Annotated[
        Column,
        Spec("Edge", "Flat within each bin.", NON_NEGATIVE,
             unit="{energy}"),
    ]  # fmt: skip
    counts: Annotated[Column, Spec("Count", domain=WEIGHT)]

    def check(self) -> None:
        if len(self.edges) != len(self.counts) + 1:
            raise FieldError(
                "counts",
                f"has {len(self.counts)} values but edges has {len(self.edges)}. Give one more edge than counts.",
            )
        check_increasing("edges", self.edges)
        _check_some_weight("counts", self.counts)

    @cached_property
    def _bins(self) -> Points:
        edges = np.array(self.edges)
        return Points(edges, log_normalised(np.array(self.counts)) - np.log(np.diff(edges)))

    def knots(self) -> Floats:
        return self._bins.x

    def log_density(self, energy: Floats) -> Floats:
        return self._bins.y[self._bins.x[1:-1].searchsorted(energy, side="right")]

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        cell = sample_index(np.array(self.counts), rng, count)
        return rng.uniform(self._bins.x[cell], self._bins.x[cell + 1])

    @classmethod
    def starting_values_like(cls, old: Any) -> dict[str, Any]:
        energy, density = _outline_of(old, 13)
        counts = density[1::2]
        return {"edges": energy[::2], "counts": counts if any(counts) else [1.0] * 6}


class Lines(BasePrior):
    """A spectrum of sharp lines."""

    name: ClassVar[str] = "Lines"
    kind: Literal["lines"] = "lines"
    energy: Annotated[Column, Spec("Energy", "Each row is a sharp line.", POSITIVE, unit="{energy}")]
    weight: Annotated[Column, Spec("Weight", domain=WEIGHT)]

    def check(self) -> None:
        check_table(self, "energy", "weight", rows=1, increasing=False)
        _check_some_weight("weight", self.weight)

    @cached_property
    def _lines(self) -> Points:
        return merged_lines(np.array(self.energy), log_normalised(np.array(self.weight)))

    def lines(self) -> Points:
        return self._lines

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return self._lines.x[sample_index(np.exp(self._lines.y), rng, count)]

    @classmethod
    def starting_values_like(cls, old: Any) -> dict[str, Any]:
        low, high = range_of(old)
        return {"energy": [rounded(low + (high - low) * share, 2) for share in (0.18, 0.24)], "weight": [1, 1]}

    @classmethod
    def kept_values(cls, shared: dict[str, Any]) -> dict[str, Any]:
        energy = [value for value in shared.get("energy", ()) if value >= POSITIVE.low]
        return {"energy": energy, "weight": [1.0] * len(energy)} if energy else {}
