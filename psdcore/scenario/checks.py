"""Checks that each population is consistent with its class, the noise model, the gates and pile-up."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..laws.noise import NoiseModel
from ..model.curves import Constant
from ..model.fields import SHARE, FieldError
from ..model.paths import short_path
from ..model.pileup import MAX_PER_GATE, Pileup
from ..model.population import Population
from ..model.pulses import BasePulse, Gates, TabulatedPulse
from ..model.response import Response, response_of

_ZERO = Constant(value=0.0)


def check_class(role: str, populations: Sequence[Population], noise: NoiseModel, gates: Gates | None) -> None:
    for index, population in enumerate(populations):
        try:
            if len(populations) > 1 and not population.effective_rate:
                raise FieldError("rate", f"must be above 0, since the rates weigh the {role}'s populations.")
            if population.shape and not noise.takes_shapes:
                raise FieldError("shape", "needs Gaussian noise. Choose that, or remove the shape's parts.")
            if gates and isinstance(pulse := population.prompt_fraction, TabulatedPulse):
                _check_collected(pulse, gates)
            if noise.counts_photons and population.fraction_spread != _ZERO:
                _check_fraction_spread(response_of(population, 1.0, gates))
            if isinstance(shape := population.prompt_fraction, BasePulse) and shape.offset_curve() != _ZERO:
                _check_offset(response_of(population, 1.0, gates))
        except FieldError as error:
            raise FieldError(short_path(f"{role}.{index}.{error.key}"), str(error)) from None


def check_pileup(pileup: Pileup, background: Sequence[Population], gates: Gates | None) -> None:
    for index, population in enumerate(background):
        if not population.has_pulse:
            raise FieldError(
                "pileup",
                f"needs a pulse for each of the background's populations, but "
                f"{short_path(f'background.{index}.prompt_fraction')} is a curve. Give it one, or fit to waveforms.",
            )
    if gates and (per_gate := pileup.per_gate(gates)) > MAX_PER_GATE:
        raise FieldError(
            "pileup.rate",
            f"puts {per_gate:.3g} further events in each total gate, and the limit is {MAX_PER_GATE:g}, since only the "
            "second is modelled. Lower the rate, or shorten the gate.",
        )


def _check_collected(pulse: TabulatedPulse, gates: Gates) -> None:
    if pulse.gated(np.append(pulse.knots(), 0.0), gates)[0].min() < 1e-12:
        raise FieldError(
            "prompt_fraction", "gives no light within the total gate. Its times count from the gates' start."
        )


def _check_offset(response: Response) -> None:
    fraction = response.scaled_light(np.append(np.maximum(response.scaled_knots(), 0.0), 0.0)).fraction
    if not SHARE.low < fraction.min() <= fraction.max() < SHARE.high:
        raise FieldError("prompt_fraction.offset", "takes the prompt fraction past 0 or 1. Make it smaller.")


@lru_cache(maxsize=32)
def _check_fraction_spread(response: Response) -> None:
    knots = response.scaled_knots()
    # Between knots the margin is concave for tables; the even steps cover a saturating curve's bend.
    energy = np.maximum(np.concatenate([[0.0], knots, np.outer(knots[:4], np.linspace(0, 1, 65)).ravel()]), 0.0)
    light = response.scaled_light(energy)
    limit = np.sqrt(light.fraction * (1 - light.fraction))
    assert light.fraction_spread is not None
    worst = int(np.argmax(light.fraction_spread - limit))
    if light.fraction_spread[worst] >= limit[worst]:
        raise FieldError(
            "fraction_spread",
            f"must be below √(r(1 − r)) = {limit[worst]:.4g} when photons are counted, "
            f"but is {light.fraction_spread[worst]:.4g} at a scaled energy of {energy[worst]:.4g}.",
        )
