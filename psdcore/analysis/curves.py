"""A scenario's own curves against energy, before any noise."""

from dataclasses import dataclass

import numpy as np

from ..numerics.arrays import Floats
from ..results import Result
from ..scenario.scenario import Scenario


@dataclass(frozen=True, eq=False)
class Fractions:
    """Each population's mean prompt fraction against scaled energy (the paper's Fig. 1)."""

    scaled_energy: Floats
    fractions: Floats
    """Shape (populations, energies): the signal's, then the background's."""


def prompt_fractions(scenario: Scenario, low: float, high: float) -> Fractions:
    """Each population's mean prompt fraction, over the energies that give mean totals from `low` to `high`."""
    first, last = scenario.first_response().estimated_energy(np.array([low, high], dtype=float))
    responses = [member.response for member in scenario.members()]
    knots = np.concatenate([response.prompt_fraction.knots()[:200] for response in responses])
    energy = np.union1d(np.linspace(first, last, 160), knots[(knots > first) & (knots < last)])
    return Fractions(energy, np.array([response.scaled_light(energy).fraction for response in responses]))


@dataclass(frozen=True, eq=False)
class PriorSpectrum(Result):
    """One population's spectrum of deposited energy. The density and the lines together integrate to 1.

    Attributes
    ----------
    energy : ndarray, shape (energies,)
        Deposited energies. Empty if the prior has only lines.
    log_density : ndarray, shape (energies,)
        Per unit of deposited energy.
    line_energy, log_line_probability : ndarray, shape (lines,)
        The sharp lines, if there are any.
    """

    energy: Floats
    log_density: Floats
    line_energy: Floats
    log_line_probability: Floats


def priors(scenario: Scenario) -> tuple[PriorSpectrum, ...]:
    """Each population's spectrum of deposited energy, tabulated for a plot.

    Parameters
    ----------
    scenario : Scenario
        The detector, its events and the cut.

    Returns
    -------
    tuple of PriorSpectrum
        The signal's populations, then the background's.

    Examples
    --------
    >>> import psdcore
    >>> recoils, betas = psdcore.priors(psdcore.load("liquid-argon"))
    >>> print(betas.energy[-1])
    565.0
    """
    found = []
    for prior in (member.population.prior for member in scenario.members()):
        knots, lines = prior.knots(), prior.lines()
        energy = np.empty(0)
        if knots.size:
            energy = np.union1d(np.linspace(knots[0], knots[-1], 160), knots[:: 1 + knots.size // 400])
        found.append(PriorSpectrum(energy, prior.log_density(energy) if knots.size else energy, lines.x, lines.y))
    return tuple(found)
