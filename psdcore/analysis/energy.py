"""Between a scenario's total and the energy that it stands for."""

import numpy as np

from ..errors import invalid
from ..scenario.scenario import Scenario
from .inputs import checked_number


def scaled_energy(scenario: Scenario) -> float:
    """ê: the scaled energy at which the signal's mean total is the scenario's total."""
    return float(scenario.first_response().estimate(np.array([scenario.total]))[0])


def at_energy(scenario: Scenario, energy: float) -> Scenario:
    """With the signal's mean total at this scaled energy; for counts, the nearest whole one."""
    mean = float(scenario.first_response().scaled_total(np.array([checked_number("energy", energy, least=0)]))[0])
    total = float(round(mean)) if scenario.noise.whole else mean
    if problem := scenario.noise.total_problem(total):
        raise invalid("total", problem)
    return scenario.model_copy(update={"total": total})
