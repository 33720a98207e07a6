"""The rules that place the threshold at each total."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.special import log_ndtr, ndtri, ndtri_exp

from ..laws.base import Law, PassingSide
from ..model.curves import Curve
from ..model.fields import PROBABILITY, Domain, Model, Number, Spec
from ..model.response import Response
from ..numerics.arrays import Floats, Indices
from ..numerics.roots import falling_roots
from .context import ClassLaw, CutContext

# With counts, a probability this close to its target, as a normal quantile, has reached it.
_TIE = 1e-11
# A threshold this many sd short of a band lets all of it pass.
_WIDE_OPEN_SD = 12.0
# A gap before the far edge that is narrower than this many sd is mostly rounding error, and is closed.
_LEAST_GAP_SD = 1e-6
# A far tail magnifies an error in the threshold, so a rough one is still solved this much more closely.
_CLOSER_THAN_ROUGH = 3e-3


class BaseCut(Model):
    description: ClassVar[str] = ""
    solved: ClassVar[bool] = False
    """Whether each threshold takes a search."""
    far_edge: Annotated[
        Curve | None,
        Spec("Far edge", "Events beyond this prompt fraction, on the signal's side, fail too.", Domain(-1, 2), (0, 1),
             argument="{total}", start=0.9, optional=True),
    ] = None  # fmt: skip

    def thresholds(self, context: CutContext) -> Floats:
        raise NotImplementedError

    def opening(self, context: CutContext) -> Floats:
        """For a cut with a far edge: a smooth function of the total that is above 0 where any event can pass."""
        assert context.side.far_edge is not None
        return context.side.sign * (context.side.far_edge - self.thresholds(context))

    def knots(self, signal: Response) -> Floats:
        """The totals at which the threshold has a kink."""
        return np.empty(0)


Acceptance = Annotated[
    Number, Spec("Signal acceptance", "The share of the signal to keep.", PROBABILITY, (0.01, 0.99), start=0.5)
]


class NominalCut(BaseCut):
    name: ClassVar[str] = "Nominal acceptance (the paper's)"
    description: ClassVar[str] = "Aims at this acceptance as if the total gave the energy exactly."
    kind: Literal["nominal"] = "nominal"
    acceptance: Acceptance

    def thresholds(self, context: CutContext) -> Floats:
        response, totals = context.members["signal"][0].response, context.totals
        light = response.scaled_light(response.estimated_energy(totals))
        centre = totals * context.noise.prompt_share(light)
        if self.acceptance == 0.5:
            return centre
        return centre - context.side.sign * float(ndtri(self.acceptance)) * context.noise.nominal_sd(light, totals)

    def knots(self, signal: Response) -> Floats:
        return signal.scaled_total(np.append(np.maximum(signal.scaled_knots(), 0.0), 0.0))


class AcceptanceCut(BaseCut):
    name: ClassVar[str] = "Exact acceptance"
    description: ClassVar[str] = "Solved so that the signal's posterior mean acceptance is this."
    solved: ClassVar[bool] = True
    kind: Literal["acceptance"] = "acceptance"
    acceptance: Acceptance

    def thresholds(self, context: CutContext) -> Floats:
        return _solved(context, context.signal, self.acceptance, at_least=True)

    def opening(self, context: CutContext) -> Floats:
        return _log_opening(context.signal, context.side, self.acceptance)


class LeakageCut(BaseCut):
    name: ClassVar[str] = "Leakage target"
    description: ClassVar[str] = "Solved so that the background's posterior mean acceptance is this."
    solved: ClassVar[bool] = True
    kind: Literal["leakage"] = "leakage"
    leakage: Annotated[
        Number,
        Spec("Leakage", "The share of the background to let through.", PROBABILITY, (1e-20, 0.1), True, start=1e-6),
    ]

    def thresholds(self, context: CutContext) -> Floats:
        return _solved(context, context.background, self.leakage, at_least=False)

    def opening(self, context: CutContext) -> Floats:
        return _log_opening(context.background, context.side, self.leakage)


class FractionCut(BaseCut):
    name: ClassVar[str] = "Prompt fraction"
    description: ClassVar[str] = "Cuts at this share of the total, which may vary with the total."
    kind: Literal["fraction"] = "fraction"
    fraction: Annotated[
        Curve,
        Spec("Cut fraction", "The threshold over the total.", Domain(-1, 2), (0, 1), argument="{total}", start=0.6),
    ]

    def thresholds(self, context: CutContext) -> Floats:
        return self.fraction(context.totals) * context.totals

    def knots(self, signal: Response) -> Floats:
        return np.append(self.fraction.knots(), 0.0)


class ThresholdCut(BaseCut):
    name: ClassVar[str] = "Fixed threshold"
    description: ClassVar[str] = "Cuts at this prompt integral, whatever the total."
    kind: Literal["threshold"] = "threshold"
    threshold: Annotated[
        Number, Spec("Threshold", "The prompt integral at which to cut.", slider=(0, 200), unit="{total}", start=100)
    ]

    def thresholds(self, context: CutContext) -> Floats:
        return np.full_like(context.totals, self.threshold)


def _solved(context: CutContext, events: ClassLaw, target: float, *, at_least: bool) -> Floats:
    """The thresholds that `events` pass with probability `target`.

    Where fewer than that lie within the far edge, the threshold lets all of both classes pass. Where only a
    sliver before the far edge would be left, the threshold is the far edge, and nothing passes.
    """
    side = context.side
    if side.far_edge is None:
        return _search(events, side, target, context.noise.roughness, at_least=at_least)
    within = events.log_fail(side.far_edge[None], PassingSide(side.sign))[0]
    sought = within > np.log(target) + 1e-7 * min(1 - target, 0.5)
    thresholds = (
        side.far_edge.copy() if sought.all() else np.where(sought, side.far_edge, _thresholds_passing_all(context))
    )
    if not events.is_discrete:
        sought &= _log_opening(events, side, target) > 0
    if (rows := np.flatnonzero(sought)).size:
        thresholds[rows] = _search(events.select(rows), side[rows], target, context.noise.roughness, at_least=at_least)
    return thresholds


def _log_opening(events: Law, side: PassingSide, target: float) -> Floats:
    """The log of the gap before the far edge that the target needs, if narrow, over the least gap that is kept open."""
    assert side.far_edge is not None
    edge = side.far_edge[None]
    log_density = events.mixed(lambda component: component.log_density(edge))[0]
    return np.asarray(np.minimum(np.log(target / _LEAST_GAP_SD) - np.log(events.moments()[1]) - log_density, 50.0))


def _thresholds_passing_all(context: CutContext) -> Floats:
    """Thresholds that let all events of both classes pass, but for the far edge."""
    sign = context.side.sign
    if context.noise.is_discrete:
        return np.where(sign > 0, -1.0, context.totals + 1)
    parts = (part for law in (context.signal, context.background) for each in law.parts for part in each.parts)
    return np.asarray(
        sign * np.min([sign * mean - _WIDE_OPEN_SD * sd for mean, sd in (each.moments() for each in parts)], axis=0)
    )


def _search(events: ClassLaw, side: PassingSide, target: float, roughness: float, *, at_least: bool) -> Floats:
    """Search for the thresholds that `events` pass with probability `target`.

    For counts, each is the tightest whole number that reaches the target if `at_least`, or else the loosest within it.
    """
    sign, whole, goal = side.sign, events.is_discrete, float(ndtri(target))
    slack = (-_TIE if at_least else _TIE) * whole

    mean, sd = events.moments()
    guess, scale = sign * mean - goal * sd, np.maximum(sd, 0.1 * whole)
    if not whole and side.far_edge is None and any(len(each.parts) > 1 for each in events.parts):
        guess, scale = _normal_mixture_guess(events, sign, goal, guess, scale)
    end = None if side.far_edge is None or whole else sign * side.far_edge

    def tightness(rows: Indices, x: Floats) -> Floats:
        """The threshold times the sign. It nears a far edge exponentially, so that the search stays about linear."""
        return x if end is None else end[rows] - scale[rows] * np.logaddexp(0, (end[rows] - x) / scale[rows])

    def excess(rows: Indices, x: Floats) -> Floats:
        threshold, some = (sign[rows] * tightness(rows, x))[None], events.select(rows)
        # Near 1 the chance to pass loses its digits, so compute the chance to fail.
        if target > 0.5:
            return np.asarray(-ndtri_exp(some.log_fail(threshold, side[rows])[0]) - goal - slack)
        return np.asarray(ndtri_exp(some.log_pass(threshold, side[rows])[0]) - goal - slack)

    bracket = None
    if side.far_edge is not None:
        guess = np.minimum(guess, sign * side.far_edge)
    elif not whole and 0.02 <= target <= 0.98:
        # Cantelli's inequality bounds any law's quantile. It keeps the search out of far tails, which are costly.
        odds, room = np.sqrt(target / (1 - target)), 1.5 * sd
        bracket = sign * mean - room * odds, sign * mean + room / odds
    close = max(1e-10 if end is None else 2e-9, _CLOSER_THAN_ROUGH * roughness)
    roots = falling_roots(excess, guess, scale, bracket=bracket, whole=whole, close=close, smooth=not whole)
    return sign * (tightness(np.arange(roots.size), roots) - (whole and at_least)) + 0.0


def _normal_mixture_guess(
    events: Law, sign: Floats, goal: float, guess: Floats, scale: Floats
) -> tuple[Floats, Floats]:
    """A better first guess and scale for a shaped band: Newton steps with each component taken as normal."""

    def quantiles(x: Floats) -> Floats:
        logs = events.mixed(lambda part: log_ndtr((sign * part.moments()[0] - x) / part.moments()[1]))
        return np.asarray(ndtri_exp(np.clip(logs, -700, -1e-15)))

    step = 1e-4 * scale
    for _ in range(4):
        here, ahead = quantiles(np.array([guess, guess + step]))
        local = np.clip(step / np.maximum(here - ahead, 1e-300), 0.1 * scale, 10 * scale)
        guess = guess + np.clip(local * (here - goal), -2 * scale, 2 * scale)
    return guess, local


Cut = Annotated[NominalCut | AcceptanceCut | LeakageCut | FractionCut | ThresholdCut, Field(discriminator="kind")]
