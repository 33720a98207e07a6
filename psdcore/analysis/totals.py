"""Integrals over the total, in bins: sums for counts, and adaptive quadrature otherwise."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..errors import invalid
from ..model.scenario import Scenario
from ..numerics.arrays import Floats, slices
from ..numerics.panels import Panels
from ..numerics.quadrature import integrate
from ..numerics.rules import lobatto_kronrod
from .inputs import checked_numbers
from .progress import Progress, silent

MAX_BINS = 10_000
MAX_WHOLE_TOTALS = 200_000


def checked_edges(scenario: Scenario, edges: ArrayLike, name: str = "edges") -> Floats:
    bounds = checked_numbers(name, edges)
    if not 2 <= bounds.size <= MAX_BINS + 1 or (np.diff(bounds) <= 0).any():
        raise invalid(name, f"must be 2 to {MAX_BINS + 1:,} numbers, each above the one before.")
    if problem := scenario.noise.total_problem(float(np.ceil(np.abs(bounds).max()))):
        raise invalid(name, f"one {problem}")
    span = np.ceil(max(bounds[-1], 0)) - np.ceil(max(bounds[0], 0))
    if scenario.noise.whole and span > MAX_WHOLE_TOTALS:
        advice = "Narrow the range, or use Gaussian noise."
        raise invalid(name, f"{span:,.0f} whole totals are spanned, and the limit is {MAX_WHOLE_TOTALS:,}. {advice}")
    return bounds


def over_totals(
    scenario: Scenario,
    edges: Floats,
    log_densities: Callable[[Floats], Floats],
    count: int,
    *,
    peaks: Floats | None = None,
    progress: Progress = silent,
) -> Floats:
    """Shape (count, bins): the log integrals of `log_densities`, which maps R totals to shape (count, R).

    They may have narrow peaks where the priors do, or else at the signal's deposits `peaks`.
    """
    done, expected = 0, 1

    def in_batches(totals: Floats) -> Floats:
        nonlocal done
        logs = np.empty((count, totals.size))
        for part in slices(totals.size, 32 if scenario.noise.costly else 4096):
            progress(min(done / expected, 0.98))
            logs[:, part] = log_densities(totals[part])
            done += totals[part].size
        return logs

    if scenario.noise.whole:
        firsts = np.ceil(np.maximum(edges, 0.0))
        logs, filled = np.full((count, edges.size - 1), -np.inf), np.diff(firsts) > 0
        if expected := int(firsts[-1] - firsts[0]):
            starts = (firsts[:-1][filled] - firsts[0]).astype(int)
            logs[:, filled] = np.logaddexp.reduceat(in_batches(np.arange(firsts[0], firsts[-1])), starts, axis=1)
        return logs

    kinks = [events.outliers.knots() for events in (scenario.signal, scenario.background) if events.outliers]
    kinks += [scenario.cut.knots(scenario.responses[0]), _side_changes(scenario, edges)]
    inner = np.concatenate([_landmarks(scenario, peaks), *kinks])
    breaks = np.union1d(edges, inner[(inner > edges[0]) & (inner < edges[-1])])
    panels = Panels(edges.searchsorted(breaks[:-1], side="right") - 1, breaks[:-1], breaks[1:])
    width = np.median(np.diff(breaks) / scenario.effective_noise.total_sd(breaks[:-1], 0.0))
    rule = lobatto_kronrod(4 if width < 0.5 else 6 if width < 3 else 11)
    expected = int(1.3 * len(panels) * rule.nodes.size)

    def integrand(_: Panels, totals: Floats) -> tuple[Floats, Floats]:
        # In order, so that neighbouring totals share their set-up.
        logs = in_batches(totals[:, 0].T.ravel()).reshape(count, -1, len(totals))
        return np.zeros_like(totals), logs.transpose(2, 0, 1)

    integrals = integrate(integrand, panels, count, rule=rule)
    return integrals.log_means + integrals.log_total


def _landmarks(scenario: Scenario, peaks: Floats | None) -> Floats:
    """Breaks a few sd apart around each line and knot, so that no narrow peak falls between nodes."""
    marks = []
    for response in scenario.responses[: 2 if peaks is None else 1]:
        prior = response.events.prior
        means = response.light(np.concatenate([response.knots, prior.lines().x]) if peaks is None else peaks).mean
        # Snapping to a lattice of powers of two merges the breaks of neighbouring knots.
        cell = 2 ** np.ceil(np.log2(5 * scenario.effective_noise.total_sd(means, response.events.yield_spread)))
        marks.append(((np.floor(means / cell) + np.arange(-1, 3)[:, None]) * cell).ravel())
    return np.concatenate(marks)


def _side_changes(scenario: Scenario, edges: Floats) -> Floats:
    """Totals at which the two prompt fractions cross, so that the passing side flips."""
    if scenario.signal_side != "auto":
        return np.empty(0)
    knots = np.concatenate([events.prompt_fraction.knots() for events in (scenario.signal, scenario.background)])
    marks = scenario.responses[0].scaled_light(np.maximum(knots, 0.0)).mean
    totals = np.union1d(np.linspace(edges[0], edges[-1], 1024), np.clip(marks, edges[0], edges[-1]))
    above = scenario.separation(totals) >= 0
    cells = np.flatnonzero(np.diff(above))
    low, high = totals[cells], totals[cells + 1]
    for _ in range(60 if cells.size else 0):
        middle = (low + high) / 2
        before = (scenario.separation(middle) >= 0) == above[cells]
        low, high = np.where(before, middle, low), np.where(before, high, middle)
    return np.asarray(high)
