"""Results for many variations of a scenario, with the cut and the region fixed at the central scenario's."""

import math
from collections.abc import Sequence

import numpy as np

from ..analysis.progress import Progress, subprogress
from ..analysis.ranges import default_totals, total_range
from ..analysis.rough import rough
from ..model.paths import ROLES
from ..numerics.arrays import LOG_ZERO, Floats, log_sum
from ..numerics.scattered import polynomial_interpolated
from ..scenario.context import Member
from ..scenario.scenario import Scenario
from .varied_counts import VariedCounts, can_count

_CURVE_POINTS = 14
# The tolerance, in the log, for interpolating between slow draws. Their average is good to a percent at best.
_INTERPOLATION_TOLERANCE = 1e-3


class Draws:
    """Evaluates variations of a scenario with its cut held fixed.

    There are two acceptance curves: against `thresholds` at the scenario's total, and against `totals`, which end with
    the scenario's total.
    """

    def __init__(self, scenario: Scenario) -> None:
        (low, high), here = total_range(scenario), scenario.total
        if here > 0:
            low, high = min(max(low, here / 3), here), max(min(high, 2 * here), here)
        self.totals: Floats = np.append(default_totals(scenario, low, high, _CURVE_POINTS), here)
        context, self._last = scenario.context(self.totals), np.array([self.totals.size - 1])
        self.cuts, self._side = scenario.cut.thresholds(context), context.side
        means = [context.law(role).parts[0].select(self._last).band_moments() for role in ROLES]
        reach = np.concatenate([self.cuts[-1:], *(mean + step * sd for mean, sd in means for step in (-2, 2))])
        thresholds = np.linspace(reach.min(), reach.max(), _CURVE_POINTS)
        self.thresholds: Floats = np.unique(np.round(thresholds)) if scenario.noise.is_discrete else thresholds
        self._central, self._counts = scenario, VariedCounts(scenario) if can_count(scenario) else None

    def log_leakage(self, varied: Scenario | None) -> float:
        if varied is None:
            return np.nan
        law = varied.context(self.totals[self._last]).background
        return max(float(law.log_pass(self.cuts[None, self._last], self._side[self._last])[0, 0]), LOG_ZERO)

    def quantities(self, varied: Scenario | None) -> Floats:
        """The logs of the leakage, the signal's events and the background's."""
        events = self._counts.log_events(varied) if self._counts and varied else [np.nan, np.nan]
        return np.maximum([self.log_leakage(varied), *events], LOG_ZERO)

    def at_many(
        self,
        sigmas: Floats,
        drawn: Sequence[Scenario | None],
        along_axes: Sequence[Sequence[Scenario | None]],
        with_curves: int,
        progress: Progress,
    ) -> tuple[Floats, Floats]:
        """`quantities` of each draw, and for the first `with_curves` each class's acceptance along both curves.

        `along_axes` has the variations at ±1 sd of each unit normal, which show the ones that affect each population.
        """
        valid = [(index, varied) for index, varied in enumerate(drawn) if varied]
        rows, members = [index for index, _ in valid], self._central.members()
        logs, curves = (
            np.full((len(drawn), 3), np.nan),
            np.full((len(drawn), 2, self.thresholds.size + self.totals.size), np.nan),
        )
        own = []
        for place, member in enumerate(members):
            central = _law_inputs(self._central, member)
            felt = [
                any(not each or _law_inputs(each, each.members()[place]) != central for each in pair)
                for pair in along_axes
            ]
            during = subprogress(progress, place / len(members), (place + 1) / len(members))
            own.append(self._population(place, valid, sigmas[rows][:, felt], with_curves, during))
        shares = np.array([[member.log_share for member in varied.members()] for _, varied in valid]).T[..., None]
        split = [len(self._central.signal)]
        for column, (role, parts, share) in enumerate(
            zip(ROLES, np.split(np.array(own), split), np.split(shares, split), strict=True)
        ):
            passing, evidence, accepted = np.split(parts, [1, 1 + self.totals.size], axis=2)
            evidence = (
                np.concatenate([evidence[..., -1:].repeat(self.thresholds.size, axis=2), evidence], axis=2) + share
            )
            curves[rows, column] = np.minimum(log_sum(evidence - log_sum(evidence) + accepted), 0.0)
            if self._counts and self._central.expected_events(role):
                events = [math.log(varied.expected_events(role)) for _, varied in valid]
                logs[rows, 1 + column] = log_sum(passing + share)[:, 0] + events
        logs[:, 0] = curves[:, 1, -1]
        return np.maximum(logs, LOG_ZERO), np.maximum(curves[:with_curves], LOG_ZERO)

    def _population(
        self, place: int, valid: list[tuple[int, Scenario]], sigmas: Floats, with_curves: int, progress: Progress
    ) -> Floats:
        """One population's logs in each draw: the share that passes, the density at each total, and both curves."""
        interpolates, done = self._central.noise.costly or self._counts is not None, 0

        def logs_at(index: int) -> Floats:
            nonlocal done
            progress((done := done + 1) / len(valid))
            number, varied = valid[index]
            varied = rough(varied) if interpolates else varied
            member, noise, last = varied.members()[place], varied.effective_noise, self._last
            rows = np.arange(self.totals.size) if interpolates or number < with_curves or not sigmas.size else last
            evidence, across = np.zeros((2, self.totals.size))
            law, along = member.law(noise, self.totals[rows]), np.zeros(self.thresholds.size)
            across[rows], evidence[rows] = law.log_pass(self.cuts[None, rows], self._side[rows])[0], law.log_evidence
            if rows.size > 1:
                along = law.select(last).log_pass(self.thresholds[:, None], self._side[last])[:, 0]
            passing = (
                self._counts.log_passing(varied, member)
                if self._counts and varied.expected_events(member.role)
                else 0.0
            )
            return np.maximum([passing, *evidence, *along, *across], LOG_ZERO)

        return polynomial_interpolated(logs_at, sigmas, _INTERPOLATION_TOLERANCE * interpolates)


def _law_inputs(scenario: Scenario, member: Member) -> object:
    """Everything that a population's law depends on, for comparing variations."""
    population = member.population
    own = population.model_copy(update={"rate": 0.0, "prior": population.prior.without_strength()})
    # Any population may be the second event.
    piled = scenario.pileup and (scenario.pileup, scenario.signal, scenario.background)
    return own, scenario.light_yield, scenario.gates, scenario.noise, piled
