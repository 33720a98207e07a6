"""The expected events in the region for variations of a scenario, with the central scenario's cut."""

import math
from collections.abc import Sequence

import numpy as np

from ..analysis.expected import integration_range
from ..analysis.spectrum import log_densities
from ..analysis.totals import cut_kinks, over_totals, population_breaks
from ..model.paths import ROLES
from ..numerics.arrays import Floats, log_sum
from ..scenario.context import Member
from ..scenario.scenario import Scenario
from .fixed_cut import FixedCut

# This bounds the error of the coarse quadrature rule. The fine one, whose result is used, is better by decades.
_TOLERANCE = 5e-3
# For slow noise models, integrate a population only where its passing density is within this many e-folds of its
# peak, with that range of totals widened by this factor.
_FOLLOWED_DEPTH = 16.0
_FOLLOWED_FACTOR = 1.5
# In the log. Less than e⁻³² of a class lies past its reach.
_LEAST_WITHIN_REACH = -18.0
_MAX_WHOLE_TOTALS = 5000
_MAX_CACHED = 200


def can_count(scenario: Scenario) -> bool:
    """Whether expected events can be computed in every draw: that needs a rate and, for counts, few enough totals."""
    return scenario.has_any_rate() and not (
        scenario.noise.is_discrete and np.ptp(integration_range(scenario)) > _MAX_WHOLE_TOTALS
    )


class VariedCounts:
    """Expected events for variations of `central`. The range of totals also covers the signal in `extremes`."""

    def __init__(self, central: Scenario, extremes: Sequence[Scenario] = ()) -> None:
        reaches = np.array([integration_range(each) for each in (central, *extremes)])
        low, high = reaches[:, 0].min(), reaches[:, 1].max()
        self._limits = None
        if central.noise.costly and low < high:
            self._limits = _population_ranges(central, ROLES, low, high)
            own = self._limits[: len(central.signal)]
            for each in extremes:
                first, last = _population_ranges(each, ("signal",), *integration_range(each, role="signal")).T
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
        """The log expected events of the signal and the background; NaN for a class with no rate."""
        logs = np.full(2, np.nan)
        for index, role in enumerate(ROLES):
            if events := varied.expected_events(role):
                logs[index] = self.log_share(varied, role) + math.log(events)
        return logs

    def log_share(self, varied: Scenario, role: str) -> float:
        """The log share of a class's events that land in the region and pass."""
        return float(
            log_sum(np.array([self.log_passing(varied, each) + each.log_share for each in varied.members(role)]))
        )

    def log_passing(self, varied: Scenario, member: Member) -> float:
        """The log share of a population that passes. It is cached, since rates and other populations do not move it."""
        noise, population = varied.effective_noise, member.population
        key = member.response, population.shape, population.outliers, noise, member.second_events

        def densities(totals: Floats) -> Floats:
            (thresholds, side), law = self._cut.at(totals), member.law(noise, totals)
            return np.asarray(law.log_pass(thresholds[None], side) + law.log_evidence)

        if key in self._known:
            return self._known[key]
        edges = np.clip(integration_range(varied), *self._ends)
        if self._limits is not None:
            edges = np.clip(edges, *self._limits[member.index + len(varied.signal) * (member.role != "signal")])
        breaks = np.append(population_breaks(varied, [member]), self._kinks)

        def between(low: float, high: float) -> float:
            ends = np.array([low, high])
            return float(over_totals(varied, ends, densities, 1, breaks=breaks, tolerance=_TOLERANCE)[0, 0])

        # Totals that a class hardly ever gives are the costly ones. They count only if very little else passes.
        top = float(np.clip(integration_range(varied, role=member.role)[1], *edges)) if noise.costly else edges[1]
        if (passing := between(edges[0], top)) < _LEAST_WITHIN_REACH:
            passing = float(np.logaddexp(passing, between(top, edges[1])))
        # The central scenario's come first and are kept, with those along each axis. Most draws are met only once.
        if len(self._known) < _MAX_CACHED:
            self._known[key] = passing
        return passing


def _population_ranges(central: Scenario, roles: Sequence[str], low: float, high: float) -> Floats:
    """The range of totals over which each population is integrated. Shape (populations, 2)."""
    breaks = np.unique(np.clip([low, *population_breaks(central, central.members()), high], low, high))
    totals = np.union1d(breaks, (breaks[:-1] + breaks[1:]) / 2)
    limits = []
    for logs in log_densities(central, roles, totals)[0]:
        kept = np.flatnonzero(logs >= logs.max() - _FOLLOWED_DEPTH)
        first, last = totals.take([kept[0] - 1, kept[-1] + 1], mode="clip")
        limits.append([min(first, first / _FOLLOWED_FACTOR), max(last, last * _FOLLOWED_FACTOR)])
    return np.asarray(np.clip(np.minimum(limits, central.noise.max_total), *central.region.edges()))
