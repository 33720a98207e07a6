"""A scenario's uncertainties, as a function from unit normals to scenarios."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import ScenarioError
from ..model.paths import value_at
from ..numerics.arrays import Floats
from ..scenario.scenario import Scenario

COVARIANCE = "covariance"


class Variations:
    """The scenario as a function of independent unit normals."""

    def __init__(self, scenario: Scenario) -> None:
        self._base = scenario.model_copy(update={"uncertainties": (), "covariance": None, "sources": ()})
        self.single, self._joint = scenario.uncertainties, scenario.covariance
        self._factor = self._joint.factor() if self._joint else np.empty((0, 0))
        self.size = len(self.single) + len(self._factor)

    def at(self, sigmas: Floats) -> Scenario | None:
        varied = self._base
        try:
            for changes in self._steps(sigmas):
                varied = varied.with_changes(changes(varied))
        except ScenarioError:
            return None
        return varied

    def by_field(self, central: Floats, ends: Floats) -> list[tuple[str, Floats]]:
        """From C quantities with each unit normal at −1 and 1, of shape (2, normals, C), to (C, 2) for each field.

        The numbers of a covariance count as one field.
        """
        pairs = list(zip((each.field for each in self.single), ends.transpose(1, 2, 0), strict=False))
        if self._joint:
            reach = np.linalg.norm(slopes_of(central, ends)[len(self.single) :], axis=0)
            pairs.append((COVARIANCE, central[:, None] + reach[:, None] * [-1, 1]))
        return pairs

    def _steps(self, sigmas: Floats) -> Iterator[Any]:
        """One after another, so that two uncertainties on one field add up."""
        shifts = self._factor @ sigmas[len(self.single) :]
        if self._joint and shifts.any():
            pairs = list(zip(self._joint.fields, shifts.tolist(), strict=True))
            yield lambda root: {path: _number(value_at(root, path)) + shift for path, shift in pairs}
        # Setting a rate cuts it loose from its prior, so rates move last.
        for uncertainty, sigma in sorted(
            zip(self.single, sigmas.tolist(), strict=False), key=lambda pair: pair[0].field.endswith(".rate")
        ):
            if sigma:
                yield lambda root, each=uncertainty, by=sigma: each.changes(root, by)


def _number(value: Any) -> float:
    return float(getattr(value, "value", value))


def slopes_of(central: Floats, ends: Floats) -> Floats:
    """Along each unit normal. An end that is no valid scenario counts as no change."""
    down, up = np.where(np.isnan(ends), central, ends)
    return np.asarray(np.clip((up - down) / 2, -1e6, 1e6))
