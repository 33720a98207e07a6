"""Events drawn from the generative model: an energy, then the two windows."""

from dataclasses import dataclass

import numpy as np

from ..errors import invalid
from ..model.scenario import ROLES, Scenario
from ..numerics.arrays import Floats
from .inputs import checked_count

MAX_SAMPLE = 20_000_000


@dataclass(frozen=True, eq=False)
class Sample:
    energy: Floats
    prompt: Floats
    total: Floats


def sample(scenario: Scenario, role: str, count: int, *, rng: np.random.Generator) -> Sample:
    """`count` simulated events of the "signal" or the "background"."""
    if role not in ROLES:
        raise invalid("role", 'must be "signal" or "background".')
    response = scenario.responses[ROLES.index(role)]
    energy = response.events.prior.sample(rng, checked_count("count", count, 0, MAX_SAMPLE))
    prompt, late = scenario.effective_noise.sample(response.light(energy), rng)
    total, outliers = prompt + late, response.events.outliers
    return Sample(
        energy, outliers.replacing(prompt, total, rng, whole=scenario.noise.whole) if outliers else prompt, total
    )
