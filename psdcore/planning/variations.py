"""A scenario's uncertainties, as a function from unit normals to scenarios."""

from collections import Counter
from typing import Any

import numpy as np

from ..errors import ScenarioError
from ..model.paths import ROLES, indexed_path, value_at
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
        self._rounds = _rounds([each.field for each in self.single])

    def at(self, sigmas: Floats) -> Scenario | None:
        varied, shifts = self._base, self._factor @ sigmas[len(self.single) :]
        try:
            if self._joint and shifts.any():
                pairs = zip(self._joint.fields, shifts.tolist(), strict=True)
                varied = varied.with_changes({path: _number(value_at(varied, path)) + shift for path, shift in pairs})
            for indices in self._rounds:
                moves = (self.single[index].changes(varied, float(sigmas[index])) for index in indices if sigmas[index])
                if changes := {path: value for each in moves for path, value in each.items()}:
                    varied = varied.with_changes(changes)
        except ScenarioError:
            return None
        return varied

    def by_field(self, central: Floats, ends: Floats) -> list[tuple[str, Floats]]:
        """Each field's name and its C quantities at −1 and +1 sd, shape (C, 2). `ends` has shape (2, normals, C).

        The numbers of a covariance count as one field.
        """
        pairs = list(zip((each.field for each in self.single), ends.transpose(1, 2, 0), strict=False))
        if self._joint:
            reach = np.linalg.norm(slopes_of(central, ends)[len(self.single) :], axis=0)
            pairs.append((COVARIANCE, central[:, None] + reach[:, None] * [-1, 1]))
        return pairs


def _rounds(fields: list[str]) -> list[list[int]]:
    """The indices that move together. Those of one population or table take turns, so that two on one field add up."""
    rounds: dict[int, list[int]] = {}
    turns = Counter[tuple[str, ...]]()
    # Setting a rate cuts it loose from its prior, so rates move last.
    for index in sorted(range(len(fields)), key=lambda index: fields[index].endswith(".rate")):
        keys = indexed_path(fields[index]).split(".")
        owner = tuple(keys[: 1 + (keys[0] in ROLES)])
        rounds.setdefault(turns[owner], []).append(index)
        turns[owner] += 1
    return list(rounds.values())


def _number(value: Any) -> float:
    return float(getattr(value, "value", value))


def slopes_of(central: Floats, ends: Floats) -> Floats:
    """The quantities' slopes along each unit normal. An end that is no valid scenario counts as no change."""
    down, up = np.where(np.isnan(ends), central, ends)
    return np.asarray(np.clip((up - down) / 2, -1e6, 1e6))
