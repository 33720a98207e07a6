"""The spectrum of totals that survives the cut (Eq. 23)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import invalid
from ..model.scenario import Scenario
from ..numerics.arrays import Floats, log, slices
from ..numerics.quadrature import Panels, integrate
from ..numerics.rules import lobatto_kronrod
from .inputs import checked_numbers

MAX_BINS = 10_000
MAX_WHOLE_TOTALS = 200_000
_BATCH = 4096


@dataclass(frozen=True, eq=False)
class Spectrum:
    """For each bin [a, b), the probability that an event of a class lands there and passes the cut."""

    edges: Floats
    log_signal: Floats
    log_background: Floats
    log_signal_uncut: Floats
    """The probability of landing in the bin, whether or not the event passes."""
    log_background_uncut: Floats
    log_signal_events: Floats | None
    """The expected number that pass, if the class has a rate."""
    log_background_events: Floats | None


def spectrum(scenario: Scenario, edges: ArrayLike) -> Spectrum:
    """The spectrum in the bins between increasing `edges`: sums for counts, integrals otherwise."""
    bounds = checked_numbers("edges", edges)
    if not 2 <= bounds.size <= MAX_BINS + 1 or (np.diff(bounds) <= 0).any():
        raise invalid("edges", f"must be 2 to {MAX_BINS + 1:,} numbers, each above the one before.")
    if problem := scenario.noise.total_problem(float(np.ceil(np.abs(bounds).max()))):
        raise invalid("edges", f"one {problem}")
    logs = _summed(scenario, bounds) if scenario.noise.whole else _integrated(scenario, bounds)
    signal, background, signal_uncut, background_uncut = np.minimum(logs, 0.0)
    signal_events, background_events = (
        passing + log(events.rate * scenario.exposure) if events.rate else None
        for events, passing in ((scenario.signal, signal), (scenario.background, background))
    )
    return Spectrum(bounds, signal, background, signal_uncut, background_uncut, signal_events, background_events)


def _log_densities(scenario: Scenario, totals: Floats) -> Floats:
    """Shape (4, R): Eq. 24 for each class, then the same before the cut."""
    logs = np.empty((4, totals.size))
    for part in slices(totals.size, _BATCH):
        setting = scenario.setting(totals[part])
        threshold = scenario.cut.thresholds(setting)[None]
        for index, events in enumerate((setting.signal, setting.background)):
            logs[index, part] = events.log_pass(threshold, setting.sign)[0]
            logs[index + 2, part] = events.log_evidence
    logs[:2] += logs[2:]
    return logs


def _summed(scenario: Scenario, edges: Floats) -> Floats:
    firsts = np.ceil(np.maximum(edges, 0.0))
    if firsts[-1] - firsts[0] > MAX_WHOLE_TOTALS:
        raise invalid(
            "edges",
            f"span {firsts[-1] - firsts[0]:,.0f} whole totals, and the limit is {MAX_WHOLE_TOTALS:,}. "
            "Narrow them, or use Gaussian noise.",
        )
    logs = np.full((4, edges.size - 1), -np.inf)
    filled = np.diff(firsts) > 0
    if filled.any():
        each = _log_densities(scenario, np.arange(firsts[0], firsts[-1]))
        logs[:, filled] = np.logaddexp.reduceat(each, (firsts[:-1][filled] - firsts[0]).astype(int), axis=1)
    return logs


def _integrated(scenario: Scenario, edges: Floats) -> Floats:
    inner = np.concatenate(
        [_landmarks(scenario), _side_changes(scenario, edges), scenario.cut.knots(scenario.responses[0])]
    )
    breaks = np.union1d(edges, inner[(inner > edges[0]) & (inner < edges[-1])])
    panels = Panels(edges.searchsorted(breaks[:-1], side="right") - 1, breaks[:-1], breaks[1:])
    narrow = np.median(np.diff(breaks) / scenario.effective_noise.total_sd(breaks[:-1], 0.0)) < 2

    def integrand(_: Panels, totals: Floats) -> tuple[Floats, Floats]:
        logs = _log_densities(scenario, totals.ravel()).reshape(4, len(totals), -1)
        return np.zeros_like(totals), logs.transpose(1, 0, 2)

    integrals = integrate(integrand, panels, 4, rule=lobatto_kronrod(6 if narrow else 11))
    return integrals.log_means + integrals.log_total


def _landmarks(scenario: Scenario) -> Floats:
    """Breaks a few sd apart around each line and knot, so that no narrow peak falls between nodes."""
    marks = []
    for response in scenario.responses:
        means = response.light(np.concatenate([response.knots, response.events.prior.lines().x])).mean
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
