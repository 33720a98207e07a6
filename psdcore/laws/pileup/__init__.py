"""Events that hold the light of a second one. The noise acts on each node of their summed light."""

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
from .sums import shared_sums


def pileup_law(
    band: Sequence[Component], log_weights: Floats, response: Response, seconds: SecondEvents, totals: Floats
) -> Component:
    """`band` is the core and the shape parts of the events that are alone, and `log_weights` are their shares."""
    sums, noise = shared_sums(response.unamplified(), seconds.anchor), seconds.noise
    if not isinstance(noise, Photoelectron):
        laws = [each.conditional for each in band if isinstance(each, EnergyLaw)]
        return ClosedFormLaw(laws, log_weights, sums, seconds, totals)
    bright = saddlepoint_holds(noise, totals)
    return joined(
        CellLaw(noise, sums, seconds, totals[~bright]), SaddlepointLaw(noise, sums, seconds, totals[bright]), bright
    )
