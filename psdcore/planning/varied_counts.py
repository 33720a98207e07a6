"""The expected events in the region for variations of a scenario, with the cut left where that put it."""

import math
from collections.abc import Sequence

import numpy as np

from ..analysis.expected import reach
from ..analysis.spectrum import log_densities
from ..analysis.totals import cut_kinks, over_totals, population_breaks
from ..model.paths import ROLES
from ..numerics.arrays import Floats, log_sum
from ..scenario.context import Member
from ..scenario.scenario import Scenario
from .fixed_cut import FixedCut

# This bounds the coarse rule. The fine one, whose result is used, does better by decades.
_TOLERANCE = 5e-3
# Where totals are costly, a population is followed where it passes within this much of its peak, in the log,
# and this factor further.
_FOLLOWED_DEPTH = 16.0
_FOLLOWED_FACTOR = 1.5
# In the log. Less than e⁻³² of a class lies past its reach.
_LEAST_WITHIN_REACH = -18.0
_MAX_WHOLE_TOTALS = 5000
_MOST_KNOWN = 200


def can_count(scenario: Scenario) -> bool:
    """Whether there is a rate, and for counts few enough totals to add them up in every draw."""
    return scenario.has_any_rate() and not (scenario.noise.whole and np.ptp(reach(scenario)) > _MAX_WHOLE_TOTALS)


class VariedCounts:
    """`extremes` are variations that carry the signal much further than small ones do."""

    def __init__(self, central: Scenario, extremes: Sequence[Scenario] = ()) -> None:
        reaches = np.array([reach(each) for each in (central, *extremes)])
        low, high = reaches[:, 0].min(), reaches[:, 1].max()
        self._limits = None
        if central.noise.costly and low < high:
            self._limits = _followed(central, ROLES, low, high)
            own = self._limits[: len(central.signal)]
            for each in extremes:
                first, last = _followed(each, ("signal",), *reach(each, role="signal")).T
                own[:] = np.column_stack([np.minimum(own[:, 0], first), np.maximum(own[:, 1], last)])
        if self._limits is None:
            # A variation may carry events well past what the central priors give.
            low, high = np.clip([min(2 * low, 0.0), min(2 * high, central.noise.max_total)], *central.region.edges())
        else:
            low, high = self._limits.min(), self._limits.max()
        self._ends = low, high
        self._cut, self._kinks = FixedCut(central, low, high), cut_kinks(central, low, high)
        self._known: dict[object, float] = {}

    def log_events(self, varied: Scenario) -> Floats:
        """Of the signal and the background; NaN for a class with no rate."""
        logs = np.full(2, np.nan)
        for index, role in enumerate(ROLES):
            if events := varied.expected_events(role):
                logs[index] = self.log_share(varied, role) + math.log(events)
        return logs

    def log_share(self, varied: Scenario, role: str) -> float:
        """Of all the class's events."""
        return float(
            log_sum(np.array([self.log_passing(varied, each) + each.log_share for each in varied.members(role)]))
        )

    def log_passing(self, varied: Scenario, member: Member) -> float:
        """A population's share that passes. A variation of a rate, or of another population, needs no new integral."""
        noise, population = varied.effective_noise, member.population
        key = member.response, population.shape, population.outliers, noise, member.seconds

        def densities(totals: Floats) -> Floats:
            (thresholds, side), law = self._cut.at(totals), member.law(noise, totals)
            return np.asarray(law.log_pass(thresholds[None], side) + law.log_evidence)

        if key in self._known:
            return self._known[key]
        edges = np.clip(reach(varied), *self._ends)
        if self._limits is not None:
            edges = np.clip(edges, *self._limits[member.index + len(varied.signal) * (member.role != "signal")])
        breaks = np.append(population_breaks(varied, [member]), self._kinks)

        def between(low: float, high: float) -> float:
            ends = np.array([low, high])
            return float(over_totals(varied, ends, densities, 1, breaks=breaks, tolerance=_TOLERANCE)[0, 0])

        # Totals that a class hardly ever gives are the costly ones. They count only if very little else passes.
        top = float(np.clip(reach(varied, role=member.role)[1], *edges)) if noise.costly else edges[1]
        if (passing := between(edges[0], top)) < _LEAST_WITHIN_REACH:
            passing = float(np.logaddexp(passing, between(top, edges[1])))
        # The central scenario's come first and are kept, with those along each axis. Most draws are met only once.
        if len(self._known) < _MOST_KNOWN:
            self._known[key] = passing
        return passing


def _followed(central: Scenario, roles: Sequence[str], low: float, high: float) -> Floats:
    """Shape (populations, 2): the totals between which each is integrated."""
    breaks = np.unique(np.clip([low, *population_breaks(central, central.members()), high], low, high))
    totals = np.union1d(breaks, (breaks[:-1] + breaks[1:]) / 2)
    limits = []
    for logs in log_densities(central, roles, totals)[0]:
        kept = np.flatnonzero(logs >= logs.max() - _FOLLOWED_DEPTH)
        first, last = totals[np.clip(kept[[0, -1]] + [-1, 1], 0, totals.size - 1)]
        limits.append([min(first, first / _FOLLOWED_FACTOR), max(last, last * _FOLLOWED_FACTOR)])
    return np.clip(np.minimum(limits, central.noise.max_total), *central.region.edges())
