"""The rules that place the threshold at each total."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.special import ndtri, ndtri_exp

from ..numerics.arrays import Floats, Indices
from ..numerics.roots import falling_roots
from .curves import Curve
from .fields import PROBABILITY, Domain, Model, Number, Spec
from .noise import NoiseModel
from .outlier_slice import OutlierSlice
from .response import Response
from .slices import Slice

# With counts, a probability this close to its target, as a normal quantile, has reached it.
_TIE = 1e-11


@dataclass(frozen=True, eq=False)
class Setting:
    """All that a rule may use to place its thresholds at R totals."""

    totals: Floats
    sign: Floats
    noise: NoiseModel
    responses: tuple[Response, Response]

    @cached_property
    def signal(self) -> Slice:
        return self._slice(self.responses[0])

    @cached_property
    def background(self) -> Slice:
        return self._slice(self.responses[1])

    def _slice(self, response: Response) -> Slice:
        band, outliers = self.noise.slice(response, self.totals), response.events.outliers
        return OutlierSlice(band, outliers, self.totals, whole=self.noise.whole) if outliers else band


class BaseCut(Model):
    story: ClassVar[str] = ""
    solved: ClassVar[bool] = False
    """Whether each threshold takes a search."""

    def thresholds(self, setting: Setting) -> Floats:
        raise NotImplementedError

    def knots(self, signal: Response) -> Floats:
        """The totals at which the threshold has a kink."""
        return np.empty(0)

    def ends(self) -> tuple[float, float]:
        """The totals beyond which the rule continues a table."""
        return -np.inf, np.inf


Acceptance = Annotated[
    Number, Spec("Signal acceptance", "The share of the signal to keep.", PROBABILITY, (0.01, 0.99), start=0.5)
]


class NominalCut(BaseCut):
    name: ClassVar[str] = "Nominal acceptance (the paper's)"
    story: ClassVar[str] = "Aims at this acceptance as if the total gave the energy exactly."
    kind: Literal["nominal"] = "nominal"
    acceptance: Acceptance

    def thresholds(self, setting: Setting) -> Floats:
        response, totals = setting.responses[0], setting.totals
        light = response.scaled_light(response.estimate(totals))
        centre = totals * light.fraction
        if self.acceptance == 0.5:
            return centre
        return centre - setting.sign * float(ndtri(self.acceptance)) * setting.noise.nominal_sd(light, totals)

    def knots(self, signal: Response) -> Floats:
        return signal.scaled_light(np.append(np.maximum(signal.events.scaled_knots(), 0.0), 0.0)).mean


class AcceptanceCut(BaseCut):
    name: ClassVar[str] = "Exact acceptance"
    story: ClassVar[str] = "Solved so that the signal's posterior mean acceptance is this."
    solved: ClassVar[bool] = True
    kind: Literal["acceptance"] = "acceptance"
    acceptance: Acceptance

    def thresholds(self, setting: Setting) -> Floats:
        return solve(setting.signal, setting.sign, self.acceptance, whole=setting.noise.whole, at_least=True)


class LeakageCut(BaseCut):
    name: ClassVar[str] = "Leakage target"
    story: ClassVar[str] = "Solved so that the background's posterior mean acceptance is this."
    solved: ClassVar[bool] = True
    kind: Literal["leakage"] = "leakage"
    leakage: Annotated[
        Number,
        Spec("Leakage", "The share of the background to let through.", PROBABILITY, (1e-20, 0.1), True, start=1e-6),
    ]

    def thresholds(self, setting: Setting) -> Floats:
        return solve(setting.background, setting.sign, self.leakage, whole=setting.noise.whole, at_least=False)


class FractionCut(BaseCut):
    name: ClassVar[str] = "Prompt fraction"
    story: ClassVar[str] = "Cuts at this share of the total, which may vary with the total."
    kind: Literal["fraction"] = "fraction"
    fraction: Annotated[
        Curve,
        Spec("Cut fraction", "The threshold over the total.", Domain(-1, 2), (0, 1), argument="{total}", start=0.6),
    ]

    def thresholds(self, setting: Setting) -> Floats:
        return self.fraction(setting.totals) * setting.totals

    def knots(self, signal: Response) -> Floats:
        return np.append(self.fraction.knots(), 0.0)

    def ends(self) -> tuple[float, float]:
        return self.fraction.ends()


class ThresholdCut(BaseCut):
    name: ClassVar[str] = "Fixed threshold"
    story: ClassVar[str] = "Cuts at this prompt integral, whatever the total."
    kind: Literal["threshold"] = "threshold"
    threshold: Annotated[
        Number, Spec("Threshold", "The prompt integral at which to cut.", slider=(0, 200), unit="{total}", start=100)
    ]

    def thresholds(self, setting: Setting) -> Floats:
        return np.full_like(setting.totals, self.threshold)


def solve(events: Slice, sign: Floats, target: float, *, whole: bool, at_least: bool) -> Floats:
    """The thresholds that `events` pass with probability `target`.

    For counts: the tightest whole number that reaches the target, or the loosest that stays within it.
    """
    goal = float(ndtri(target))
    # Near 1 the digits are in the failing side's probability, so that is the one computed.
    flip = -1.0 if target > 0.5 else 1.0
    slack = (-_TIE if at_least else _TIE) * whole

    def excess(rows: Indices, tightness: Floats) -> Floats:
        # A count on the threshold fails, so the failing side reaches past it.
        threshold = sign[rows] * (tightness + 0.5 * whole)
        log_pass = events.select(rows).log_pass(threshold[None], flip * sign[rows])[0]
        return np.asarray(flip * ndtri_exp(log_pass) - goal - slack)

    mean, sd = events.moments()
    tightness = falling_roots(excess, sign * mean - goal * sd, np.maximum(sd, 0.1 * whole), whole=whole)
    return sign * (tightness + (whole and not at_least)) + 0.0


Cut = Annotated[NominalCut | AcceptanceCut | LeakageCut | FractionCut | ThresholdCut, Field(discriminator="kind")]
