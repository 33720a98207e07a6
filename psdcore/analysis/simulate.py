"""Events drawn from the generative model: a population, an energy, then the two windows."""

from dataclasses import dataclass

import numpy as np

from ..errors import invalid
from ..model.paths import ROLES
from ..model.priors.base import sample_index
from ..numerics.arrays import Floats, Indices
from ..scenario.scenario import Scenario
from .inputs import checked_count

MAX_SAMPLE = 20_000_000


@dataclass(frozen=True, eq=False)
class Sample:
    energy: Floats
    prompt: Floats
    total: Floats
    population: Indices
    """Each event's, as an index within its class."""


def sample(scenario: Scenario, role: str, count: int, *, rng: np.random.Generator) -> Sample:
    """`count` simulated events of the "signal" or the "background", its populations mixed by their rates.

    Those that the digitizer rejects for pile-up are left out, so there may be fewer.
    """
    if role not in ROLES:
        raise invalid("role", 'must be "signal" or "background".')
    count, members, noise = (
        checked_count("count", count, 0, MAX_SAMPLE),
        scenario.members(role),
        scenario.effective_noise,
    )
    if rejected := scenario.rejected_share():
        count = int(rng.binomial(count, 1 - rejected))
    if len(members) == 1:
        return Sample(*members[0].sample(noise, count, rng), np.zeros(count, dtype=np.intp))
    chosen, columns = sample_index(np.exp([member.log_share for member in members]), rng, count), np.empty((3, count))
    for member in members:
        taken = np.flatnonzero(chosen == member.index)
        columns[:, taken] = member.sample(noise, taken.size, rng)
    return Sample(columns[0], columns[1], columns[2], chosen)
