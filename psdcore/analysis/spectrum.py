"""The spectrum of totals that survives the cut (Eq. 23)."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..model.scenario import ROLES, Scenario
from ..numerics.arrays import Floats
from .progress import Progress, silent
from .totals import checked_edges, over_totals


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


def spectrum(scenario: Scenario, edges: ArrayLike, *, progress: Progress = silent) -> Spectrum:
    """The spectrum in the bins between increasing `edges`: sums for counts, integrals otherwise."""
    bounds = checked_edges(scenario, edges)
    logs = over_totals(scenario, bounds, partial(_log_densities, scenario, ROLES), 4, progress=progress)
    signal, signal_uncut, background, background_uncut = np.minimum(logs, 0.0)
    signal_events, background_events = (
        passing + np.log(events) if (events := scenario.expected_events(role)) else None
        for role, passing in zip(ROLES, (signal, background), strict=True)
    )
    return Spectrum(bounds, signal, background, signal_uncut, background_uncut, signal_events, background_events)


def log_passing(scenario: Scenario, role: str, edges: Floats, progress: Progress = silent) -> Floats:
    """One class's passing spectrum alone."""
    densities = partial(_log_densities, scenario, (role,))
    return np.asarray(over_totals(scenario, edges, lambda totals: densities(totals)[:1], 1, progress=progress)[0])


def _log_densities(scenario: Scenario, roles: tuple[str, ...], totals: Floats) -> Floats:
    """For each class, a row for Eq. 24 and a row for the same before the cut."""
    setting = scenario.setting(totals)
    threshold, rows = scenario.cut.thresholds(setting)[None], []
    for events in (getattr(setting, role) for role in roles):
        log_pass = events.log_pass(threshold, setting.sign)[0]
        rows += [log_pass + events.log_evidence, events.log_evidence]
    return np.array(rows)
