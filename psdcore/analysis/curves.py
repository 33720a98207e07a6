"""A scenario's own curves against energy, before any noise."""

from dataclasses import dataclass

import numpy as np

from ..model.scenario import Scenario
from ..numerics.arrays import Floats


@dataclass(frozen=True, eq=False)
class Fractions:
    """Each class's mean prompt fraction against scaled energy (the paper's Fig. 1)."""

    scaled_energy: Floats
    signal: Floats
    background: Floats


def prompt_fractions(scenario: Scenario, low: float, high: float) -> Fractions:
    """Over the scaled energies that give mean totals from `low` to `high`."""
    first, last = scenario.responses[0].estimate(np.array([low, high], dtype=float))
    knots = np.concatenate([events.prompt_fraction.knots()[:200] for events in (scenario.signal, scenario.background)])
    energy = np.union1d(np.linspace(first, last, 160), knots[(knots > first) & (knots < last)])
    return Fractions(energy, *(response.scaled_light(energy).fraction for response in scenario.responses))
