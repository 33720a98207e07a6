"""Integrals over the total, in bins within the region: sums for counts, and adaptive quadrature otherwise."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from ..errors import invalid
from ..model.paths import ROLES
from ..model.response import Response
from ..numerics.arrays import Floats, slices
from ..numerics.chebyshev import series_between
from ..numerics.panels import Panels
from ..numerics.quadrature import TOLERANCE, integrate
from ..numerics.roots import sign_changes
from ..numerics.rules import lobatto_kronrod
from ..scenario.context import Member
from ..scenario.scenario import Scenario
from .inputs import checked_numbers
from .progress import Progress, silent

MAX_BINS = 10_000
MAX_WHOLE_TOTALS = 200_000
# For slow noise models, skip a panel whose ends and middle all lie this many e-folds below the highest sample.
_SCREEN_DEPTH = 36.0
_PANELS_WORTH_SCREENING = 8
_MOST_SERIES_POINTS = 65
# Pile-up is itself good to only 1%.
_PILEUP_TOLERANCE = 5e-4
# From this tolerance up, the lowest rule takes the fewest totals.
_LOOSE = 1e-4
# Of a long table's kinks that move the cut by less than this many sd, only one in so many is a break.
_MANY_KINKS, _SLIGHT_KINK_SD, _KINKS_PER_PANEL = 256, 1e-7, 32

LogDensities = Callable[[Floats], Floats]
"""Maps R totals to log densities of shape (count, R)."""


def checked_edges(scenario: Scenario, edges: ArrayLike, name: str = "edges") -> Floats:
    bounds = checked_numbers(name, edges)
    if not 2 <= bounds.size <= MAX_BINS + 1 or (np.diff(bounds) <= 0).any():
        raise invalid(name, f"must be 2 to {MAX_BINS + 1:,} numbers, each above the one before.")
    counted = np.clip(bounds[[0, -1]], *scenario.region.edges())
    if problem := scenario.noise.total_problem(float(np.ceil(np.abs(counted).max()))):
        raise invalid(name, f"one {problem}")
    span = np.ptp(np.ceil(np.maximum(counted, 0)))
    if scenario.noise.is_discrete and span > MAX_WHOLE_TOTALS:
        advice = "Narrow the range, or use Gaussian noise."
        raise invalid(name, f"{span:,.0f} whole totals are spanned, and the limit is {MAX_WHOLE_TOTALS:,}. {advice}")
    return bounds


def over_totals(
    scenario: Scenario,
    edges: Floats,
    log_densities: LogDensities,
    count: int,
    *,
    breaks: Floats | None = None,
    tolerance: float = TOLERANCE,
    progress: Progress = silent,
) -> Floats:
    """Shape (count, bins): the log integrals of `log_densities` over the part of each bin that is in the region.

    `breaks` must bracket every narrow peak and hold every kink. By default they are those of all populations.
    """
    edges = np.clip(edges, *scenario.region.edges())
    is_loose = tolerance >= _LOOSE or scenario.pileup is not None
    tolerance = max(tolerance, _PILEUP_TOLERANCE if scenario.pileup else scenario.noise.roughness)
    edges = np.ceil(np.maximum(edges, 0.0)) if scenario.noise.is_discrete else edges
    logs, filled = np.full((count, edges.size - 1), -np.inf), np.diff(edges) > 0
    if not filled.any():
        return logs
    edges, done, expected = np.unique(edges), 0, 1

    # Work can be cancelled only between batches.
    batch = 32 if scenario.noise.costly else 64 if scenario.noise.roughness else 128

    def in_batches(totals: Floats) -> Floats:
        nonlocal done
        values = np.empty((count, totals.size))
        # Start with the highest totals, since the lower ones can reuse their tables.
        for part in slices(totals.size, batch)[::-1]:
            progress(min(done / expected, 0.98))
            values[:, part] = log_densities(totals[part])
            done += totals[part].size
        return values

    if scenario.noise.is_discrete:
        expected, starts = int(edges[-1] - edges[0]), (edges[:-1] - edges[0]).astype(int)
        logs[:, filled] = np.logaddexp.reduceat(in_batches(np.arange(edges[0], edges[-1])), starts, axis=1)
        return logs

    if breaks is None:
        breaks = np.append(population_breaks(scenario, scenario.members()), cut_kinks(scenario, edges[0], edges[-1]))
    smooth_between = np.union1d(edges[[0, -1]], breaks[(breaks > edges[0]) & (breaks < edges[-1])])
    breaks = np.union1d(edges, smooth_between)
    panels = Panels(edges.searchsorted(breaks[:-1], side="right") - 1, breaks[:-1], breaks[1:])
    width = np.median(np.diff(breaks) / scenario.effective_noise.total_sd(breaks[:-1], 0.0))
    rule = lobatto_kronrod(4 if width < 0.5 or is_loose else 6 if width < 3 else 11)
    expected = int(1.3 * len(panels) * rule.nodes.size)
    if scenario.noise.costly and edges.size == 2 and len(panels) >= _PANELS_WORTH_SCREENING:
        samples = np.interp(np.arange(2 * breaks.size - 1) / 2, np.arange(breaks.size), breaks)
        highest = np.lib.stride_tricks.sliding_window_view(in_batches(samples), 3, axis=1)[:, ::2].max(axis=2)
        panels = panels[(highest >= highest.max(axis=1, keepdims=True) - _SCREEN_DEPTH).any(axis=0)]

    # Where several bins lie in one smooth stretch, one Chebyshev interpolant replaces the integrand in all of them.
    interpolants = {}
    for low, high in pairwise(smooth_between.tolist()) if scenario.noise.costly else ():
        if (bins := int(np.count_nonzero((edges > low) & (edges < high)))) > 1:
            most = min(bins * rule.nodes.size // 2, _MOST_SERIES_POINTS)
            interpolants[low, high] = series_between(in_batches, low, high, most, tolerance / 2)

    def integrand(_: Panels, totals: Floats) -> tuple[Floats, Floats]:
        # Keep the totals in order, so that neighbours fall in one batch and share their set-up.
        flat = totals[:, 0].T.ravel()
        values, left = np.empty((count, flat.size)), np.ones(flat.size, dtype=bool)
        for (low, high), interpolant in interpolants.items():
            if interpolant:
                inside = (flat > low) & (flat < high)
                values[:, inside], left[inside] = interpolant(flat[inside]), False
        values[:, left] = in_batches(flat[left])
        return np.zeros_like(totals), values.reshape(count, -1, len(totals)).transpose(2, 0, 1)

    integrals = integrate(integrand, panels, count, rule=rule, tolerance=tolerance)
    logs[:, filled] = integrals.log_means + integrals.log_total
    return logs


def population_breaks(scenario: Scenario, members: Sequence[Member]) -> Floats:
    """Break points in the total, around the priors' lines and knots and at the kinks of the shapes and outliers."""
    parts = [member.population.total_knots() for member in members]
    for response in (member.response for member in members):
        parts.append(breaks_around(scenario, response, np.append(response.knots, response.prior.lines().x)))
    return np.concatenate(parts)


def breaks_around(scenario: Scenario, response: Response, deposits: Floats) -> Floats:
    """Break points a few sd apart around these deposits' mean totals, so that no narrow peak falls between nodes."""
    means = response.mean_total(deposits)
    # Snapping to a lattice of powers of two merges the breaks of neighbouring knots.
    cell = 2 ** np.ceil(np.log2(5 * scenario.effective_noise.total_sd(means, response.yield_spread)))
    return np.asarray(((np.floor(means / cell) + np.arange(-1, 3)[:, None]) * cell).ravel())


def cut_kinks(scenario: Scenario, low: float, high: float) -> Floats:
    """The totals at which the cut bends, changes its side or meets its far edge."""
    cut, signal = scenario.cut, scenario.first_response()
    kinks = np.append(_sharp_kinks(scenario, cut.knots(signal)), cut.far_edge.knots() if cut.far_edge else [])
    knots = np.concatenate([scenario.first_response(role).prompt_fraction.knots() for role in ROLES])
    marks = np.append(kinks, signal.scaled_total(np.maximum(knots, 0.0)))
    totals = np.union1d(np.linspace(low, high, 1024), np.clip(marks, low, high))
    if scenario.signal_side == "auto":
        kinks = np.append(kinks, sign_changes(lambda at: -scenario.separation(at), totals))
    if not cut.far_edge or scenario.noise.is_discrete:
        return kinks
    # A solved cut is slow to evaluate, so fewer totals are tried. The quadrature finds any crossing that they miss.
    tried = low + (high - low) * np.linspace(0, 1, 25) ** 2 if cut.solved else totals
    return np.append(kinks, sign_changes(lambda at: cut.opening(scenario.context(at)), tried))


def _sharp_kinks(scenario: Scenario, kinks: Floats) -> Floats:
    """The kinks of the cut that need a break. The slight ones of a long, smooth table are left to the error control."""
    totals = np.unique(kinks[kinks > 0])
    if totals.size < _MANY_KINKS:
        return kinks
    fraction, gaps = scenario.cut.thresholds(scenario.context(totals)) / totals, np.diff(totals)
    off_chord = np.abs(np.diff(np.diff(fraction) / gaps)) * gaps[:-1] * gaps[1:] / (gaps[:-1] + gaps[1:])
    is_kept = np.ones(totals.size, dtype=bool)
    is_kept[1:-1] = off_chord * totals[1:-1] > _SLIGHT_KINK_SD * scenario.effective_noise.total_sd(totals[1:-1], 0.0)
    is_kept[::_KINKS_PER_PANEL] = True
    return np.append(kinks[kinks <= 0], totals[is_kept])
