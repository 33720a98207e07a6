"""Single events photon by photon, for teaching."""

import numpy as np

from ..errors import invalid
from ..model.paths import ROLES
from ..model.pulses import Pulse
from ..numerics.arrays import Floats
from ..scenario.scenario import Scenario
from .inputs import checked_count
from .posterior import posterior

MAX_PHOTONS = 2000


def check_throwable(scenario: Scenario) -> None:
    """Raise unless the scenario is simple enough for an event to be just its photons' arrival times."""
    for role in ROLES:
        member, *others = scenario.members(role)
        pulse, spread = member.response.prompt_fraction, member.response.light(np.ones(1)).fraction_spread
        plain = isinstance(pulse, Pulse) and not (pulse.offset or pulse.rise_time or member.population.outliers)
        if others or scenario.pileup or spread is not None or not (plain and scenario.noise.is_discrete):
            raise invalid(
                role,
                "needs one population with decays and Poisson noise, and no rise time, fraction spread, outliers or "
                "pile-up, for photons to be thrown.",
            )
    if not 1 <= scenario.total <= MAX_PHOTONS:
        raise invalid("total", f"must be from 1 to {MAX_PHOTONS:,} for photons to be thrown.")


def sample_photon_times(scenario: Scenario, role: str, count: int, *, rng: np.random.Generator) -> Floats:
    """Photon arrival times in ns, shape (count, total), for random events with the scenario's total."""
    check_throwable(scenario)
    response, found = scenario.first_response(role), getattr(posterior(scenario), role)
    pulse = response.prompt_fraction
    assert isinstance(pulse, Pulse) and scenario.gates is not None
    weights = np.concatenate(
        [np.exp(found.log_density) * np.gradient(found.energy), np.exp(found.log_line_probability)]
    )
    energy = rng.choice(
        np.concatenate([found.energy, found.line_energy]),
        checked_count("count", count, 1, 1000),
        p=weights / weights.sum(),
    )

    # Only photons that come within the total gate are counted.
    collected = -np.expm1(-scenario.gates.total / pulse.times())
    shares = (pulse.shares(response.scaled(energy)) * collected).cumsum(axis=1)
    choice, delay = rng.random((2, count, int(scenario.total)))
    decay = (choice[..., None] * shares[:, None, -1:] > shares[:, None, :]).sum(axis=2)
    share_before: Floats = delay * collected[decay]
    log_left: Floats = np.log1p(-share_before)
    return np.asarray(-pulse.times()[decay] * log_left)
