"""A scenario's own curves against energy, before any noise."""

from dataclasses import dataclass

import numpy as np

from ..numerics.arrays import Floats
from ..scenario.scenario import Scenario


@dataclass(frozen=True, eq=False)
class Fractions:
    """Each population's mean prompt fraction against scaled energy (the paper's Fig. 1)."""

    scaled_energy: Floats
    fractions: Floats
    """Shape (populations, energies): the signal's, then the background's."""


def prompt_fractions(scenario: Scenario, low: float, high: float) -> Fractions:
    """Over the scaled energies that give mean totals from `low` to `high`."""
    first, last = scenario.first_response().estimate(np.array([low, high], dtype=float))
    responses = [member.response for member in scenario.members()]
    knots = np.concatenate([response.prompt_fraction.knots()[:200] for response in responses])
    energy = np.union1d(np.linspace(first, last, 160), knots[(knots > first) & (knots < last)])
    return Fractions(energy, np.array([response.scaled_light(energy).fraction for response in responses]))


@dataclass(frozen=True, eq=False)
class PriorSpectrum:
    """One population's prior, against deposited energy."""

    energy: Floats
    log_density: Floats
    line_energy: Floats
    log_line_probability: Floats


def priors(scenario: Scenario) -> tuple[PriorSpectrum, ...]:
    """The signal's populations, then the background's."""
    found = []
    for prior in (member.population.prior for member in scenario.members()):
        knots, lines = prior.knots(), prior.lines()
        energy = np.empty(0)
        if knots.size:
            energy = np.union1d(np.linspace(knots[0], knots[-1], 160), knots[:: 1 + knots.size // 400])
        found.append(PriorSpectrum(energy, prior.log_density(energy) if knots.size else energy, lines.x, lines.y))
    return tuple(found)
