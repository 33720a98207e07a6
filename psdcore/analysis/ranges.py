"""Default ranges and grids of totals."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..laws.noise import NoiseModel
from ..model.paths import ROLES
from ..model.response import Response
from ..numerics.arrays import Floats
from ..scenario.context import Member
from ..scenario.scenario import Scenario

_MAX_PEAKS = 12
_AROUND_PEAK_SD = np.linspace(-4, 4, 9)


def total_range(scenario: Scenario) -> tuple[float, float]:
    """The range of totals that both classes give, or either if they barely overlap, up to the noise model's limit."""
    noise, ranges = scenario.effective_noise, []
    for role in ROLES:
        ends = np.array([_ends(noise, member.response) for member in scenario.members(role)])
        ranges.append([ends[:, 0].min(), ends[:, 1].max()])
    lows, highs = np.transpose(ranges)
    low, high = (lows.max(), highs.min()) if highs.min() > 1.2 * lows.max() else (lows.min(), highs.max())
    high = min(max(high, 4.0 * noise.is_discrete), noise.max_total)
    return float(np.clip(low, high / 200, high / 1.2)), float(high)


@lru_cache(maxsize=64)
def _ends(noise: NoiseModel, response: Response) -> Floats:
    means = response.mean_total(np.linspace(*response.prior.support(), 33))
    ends = np.array([means.min(), means.max()])
    # A line has no width of its own, so leave room for the noise around it.
    margin = 3 * noise.total_sd(ends, response.yield_spread) * (response.prior.lines().x.size > 0)
    return np.asarray(ends + margin * [-1, 1])


def counted_range(scenario: Scenario) -> tuple[float, float]:
    """The region's edges, with an open edge taken from `total_range`."""
    (first, last), region, most = total_range(scenario), scenario.region, scenario.noise.max_total
    low = first if region.low is None else max(region.low, 0.0)
    if region.high is None:
        return low, last if last > 1.05 * low else min(2 * low, most)
    high = min(region.high, most)
    return low if low < high / 1.05 or region.low is not None else high / 2, high


def default_totals(scenario: Scenario, low: float | None = None, high: float | None = None, points: int = 80) -> Floats:
    """Totals that crowd towards the low end, where the curves bend most; whole numbers for counts.

    Where a class has several populations, more are added around the narrow ones.
    """
    low = total_range(scenario)[0] if low is None else low
    high = total_range(scenario)[1] if high is None else high
    totals = np.linspace(np.sqrt(low), np.sqrt(high), points)
    totals = np.minimum(totals**2, scenario.noise.max_total)
    mixed = [member for member in scenario.members() if len(scenario.members(member.role)) > 1]
    if (peaks := around_peaks(scenario, mixed)).size:
        totals = np.union1d(totals, peaks[(peaks > totals[0]) & (peaks < totals[-1])])
    return np.unique(np.maximum(np.round(totals), 1.0)) if scenario.noise.is_discrete else totals


def around_peaks(scenario: Scenario, members: Sequence[Member]) -> Floats:
    """Totals across the strongest lines and peaks of these populations, which an even grid could step over."""
    totals = [np.empty(0)]
    for response in (member.response for member in members):
        energies, widths = (each[:_MAX_PEAKS] for each in response.prior.peaks())
        means = response.mean_total(energies)
        own = response.mean_total(energies + widths) - means
        sd = np.hypot(scenario.effective_noise.total_sd(means, response.yield_spread), own)
        totals.append((means[:, None] + sd[:, None] * _AROUND_PEAK_SD).ravel())
    return np.concatenate(totals)


def default_edges(scenario: Scenario, bins: int = 20) -> Floats:
    """Round, evenly spaced edges across `counted_range`."""
    low, high = counted_range(scenario)
    step = max(float(f"{(high - low) / bins:.1g}"), 1.0 * scenario.noise.is_discrete)
    edges = np.round(np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step, 12)
    return np.unique(np.clip(np.minimum(edges, scenario.noise.max_total), *scenario.region.edges()))
