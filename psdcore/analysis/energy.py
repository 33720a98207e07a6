"""Conversions between a scenario's total and its scaled energy."""

import numpy as np

from ..errors import invalid
from ..scenario.scenario import Scenario
from .inputs import checked_number


def scaled_energy(scenario: Scenario) -> float:
    """The scaled energy ê at which the signal's mean total is the scenario's total.

    Parameters
    ----------
    scenario : Scenario
        The detector, its events and the cut.

    Returns
    -------
    float
        In the scenario's unit of scaled energy, such as keVee. For the paper's model it is total / light yield.

    Examples
    --------
    >>> import psdcore
    >>> psdcore.scaled_energy(psdcore.load("paper-gaussian").with_changes({"light_yield": 4, "total": 200}))
    50.0
    """
    return float(scenario.first_response().estimated_energy(np.array([scenario.total]))[0])


def at_energy(scenario: Scenario, energy: float) -> Scenario:
    """The scenario moved to the signal's mean total at a scaled energy. This inverts `scaled_energy`.

    Parameters
    ----------
    scenario : Scenario
        The detector, its events and the cut.
    energy : float
        In the scenario's unit of scaled energy.

    Returns
    -------
    Scenario
        With Poisson noise its total is the nearest whole one.

    Examples
    --------
    >>> import psdcore
    >>> psdcore.at_energy(psdcore.load("paper-gaussian").with_changes({"light_yield": 4}), 30).total
    120.0
    """
    mean = float(scenario.first_response().scaled_total(np.array([checked_number("energy", energy, least=0)]))[0])
    total = float(round(mean)) if scenario.noise.is_discrete else mean
    if problem := scenario.noise.total_problem(total):
        raise invalid("total", problem)
    return scenario.model_copy(update={"total": total})
