"""Events drawn from the generative model: a population, an energy, then the two windows."""

from dataclasses import dataclass

import numpy as np

from ..errors import invalid
from ..model.paths import ROLES
from ..model.priors.base import sample_index
from ..numerics.arrays import Floats, Indices
from ..results import Result
from ..scenario.scenario import Scenario
from .inputs import checked_count

MAX_SAMPLE = 20_000_000


@dataclass(frozen=True, eq=False)
class Sample(Result):
    """Simulated events.

    Attributes
    ----------
    energy : ndarray, shape (events,)
        The deposited energy.
    prompt, total : ndarray, shape (events,)
        The two integrals.
    population : ndarray of int, shape (events,)
        Each event's population, as an index within its class.
    """

    energy: Floats
    prompt: Floats
    total: Floats
    population: Indices


def sample(scenario: Scenario, role: str, count: int, *, rng: np.random.Generator) -> Sample:
    """Simulated events of one class, with its populations mixed by their rates. Neither cut nor region is applied.

    Parameters
    ----------
    scenario : Scenario
        The detector, its events and the cut.
    role : {"signal", "background"}
        The class.
    count : int
        Up to 20 million. Events that the digitizer rejects for pile-up are left out, so there may be fewer.
    rng : numpy.random.Generator
        The source of random numbers.

    Returns
    -------
    Sample

    Examples
    --------
    >>> import numpy as np
    >>> import psdcore
    >>> events = psdcore.sample(psdcore.load("paper-gaussian"), "signal", 10_000, rng=np.random.default_rng(0))
    >>> print(f"{np.median(events.prompt / events.total):.1f}")
    0.7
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
