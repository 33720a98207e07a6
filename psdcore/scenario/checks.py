"""What a population needs in order to fit into its class and its detector."""

from collections.abc import Sequence

import numpy as np

from ..laws.noise import NoiseModel
from ..model.fields import SHARE, FieldError
from ..model.paths import value_at
from ..model.population import Population
from .context import Member


def check_rates(role: str, populations: Sequence[Population]) -> None:
    for index, population in enumerate(populations):
        if len(populations) > 1 and not population.effective_rate:
            raise FieldError(
                f"{role}.{index}.rate", f"must be above 0, since the rates weigh the {role}'s populations."
            )


def check_population(member: Member, noise: NoiseModel) -> None:
    if member.population.shape and not noise.takes_shapes:
        raise FieldError(member.path("shape"), "needs Gaussian noise. Choose that, or remove the shape's parts.")
    if noise.counts_photons:
        _check_fraction_spread(member)
    if value_at(member.population, "prompt_fraction.offset"):
        _check_offset(member)


def _check_offset(member: Member) -> None:
    response = member.response
    fraction = response.scaled_light(np.append(np.maximum(response.scaled_knots(), 0.0), 0.0)).fraction
    if not SHARE.low < fraction.min() <= fraction.max() < SHARE.high:
        raise FieldError(
            member.path("prompt_fraction.offset"), "takes the prompt fraction past 0 or 1. Make it smaller."
        )


def _check_fraction_spread(member: Member) -> None:
    response = member.response
    if response.scaled_light(np.zeros(1)).fraction_spread is None:
        return
    knots = response.scaled_knots()
    # Between knots the margin is concave for tables; the even steps cover a saturating curve's bend.
    energy = np.maximum(np.concatenate([[0.0], knots, np.outer(knots[:4], np.linspace(0, 1, 65)).ravel()]), 0.0)
    light = response.scaled_light(energy)
    limit = np.sqrt(light.fraction * (1 - light.fraction))
    assert light.fraction_spread is not None
    worst = int(np.argmax(light.fraction_spread - limit))
    if light.fraction_spread[worst] >= limit[worst]:
        raise FieldError(
            member.path("fraction_spread"),
            f"must be below √(r(1 − r)) = {limit[worst]:.4g} when photons are counted, "
            f"but is {light.fraction_spread[worst]:.4g} at a scaled energy of {energy[worst]:.4g}.",
        )
