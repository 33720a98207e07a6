"""The laws of piled-up events. The noise is applied at each quadrature node of the two events' summed light."""

from collections.abc import Sequence

from ...model.response import Response
from ...numerics.arrays import Floats
from ..base import Component
from ..energy import EnergyLaw
from ..joined import joined
from ..noise.photoelectron import Photoelectron
from .bright import SaddlepointLaw, saddlepoint_holds
from .closed_form import ClosedFormLaw
from .dim import CellLaw
from .second import SecondEvents
from .sums import shared_summed_light


def pileup_law(
    band: Sequence[Component], log_weights: Floats, response: Response, second_events: SecondEvents, totals: Floats
) -> Component:
    """The law of piled-up events. `band` holds single events' core and shape parts, and `log_weights` their shares."""
    sums, noise = shared_summed_light(response.unamplified(), second_events.anchor), second_events.noise
    if not isinstance(noise, Photoelectron):
        laws = [each.conditional for each in band if isinstance(each, EnergyLaw)]
        return ClosedFormLaw(laws, log_weights, sums, second_events, totals)
    bright = saddlepoint_holds(noise, totals)
    return joined(
        CellLaw(noise, sums, second_events, totals[~bright]),
        SaddlepointLaw(noise, sums, second_events, totals[bright]),
        bright,
    )
