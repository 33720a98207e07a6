"""Events that hold the light of a second one. The noise acts on each node of their summed light."""

from collections.abc import Sequence
from functools import partial

from ...model.response import Response
from ...numerics.arrays import Floats
from ..base import Component
from ..energy import EnergyLaw
from ..joined import joined
from .closed_form import ClosedFormLaw
from .lines import lines_law
from .normal import MatchedNormal, brightest_summed
from .second import SecondEvents
from .sums import shared_sums


def pileup_law(
    band: Sequence[Component], log_weights: Floats, response: Response, seconds: SecondEvents, totals: Floats
) -> Component:
    """`band` is the core and the shape parts of the events that are alone, and `log_weights` are their shares."""
    sums, closed = shared_sums(response.unamplified(), seconds), [each for each in band if isinstance(each, EnergyLaw)]
    if closed:
        return ClosedFormLaw([each.conditional for each in closed], log_weights, sums, totals)
    bright = totals > brightest_summed(seconds.noise)
    normal = ClosedFormLaw([partial(MatchedNormal, seconds.noise)], log_weights[:, bright], sums, totals[bright])
    return normal if bright.all() else joined(lines_law(sums, totals[~bright]), normal, bright)
