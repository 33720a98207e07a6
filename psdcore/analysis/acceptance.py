"""What the cut keeps of each class and each population at the scenario's total."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..laws.population import OUTLIERS
from ..scenario.scenario import Scenario
from .notes import notes_on
from .scan import Scan, scan_at

Side = Literal["above", "below"]


@dataclass(frozen=True)
class PopulationResult:
    """One population at one total."""

    role: str
    index: int
    name: str
    log_share: float
    """Of its class's events at this total, before the cut."""
    log_acceptance: float
    """Its own."""
    log_contribution: float
    """What it adds to its class's acceptance: the product of the two above."""


@dataclass(frozen=True)
class Evaluation:
    """The cut at one total. Logs are natural, and −inf where nothing can pass."""

    total: float
    threshold: float
    signal_side: Side
    log_signal: float
    """The signal's posterior mean acceptance (Eq. 16)."""
    log_background: float
    """The leakage (Eq. 15), of all the background's populations, outliers included."""
    log_background_band: float
    """The part of it that is not from outliers."""
    figure_of_merit: float
    log_signal_events: float | None
    """The expected events that pass, per unit of total (Eq. 24), if the class has a rate; 0 outside the region."""
    log_background_events: float | None
    notes: tuple[str, ...]
    """Caveats on this result, in words."""
    acceptance: float
    """exp(`log_signal`)."""
    leakage: float
    """exp(`log_background`), which is 0 below about 1e-323."""
    far_edge: float | None
    """As a prompt integral."""
    in_region: bool
    populations: tuple[PopulationResult, ...]
    """The signal's, then the background's."""
    log_background_limit: float | None
    """A 90% upper limit on the leakage from the fitted run's events alone.

    None if the scenario was not fitted, or its detector has since been changed.
    """
    log_background_pileup: float | None
    """The part of the leakage that is from piled-up events. None if the scenario has no pile-up."""


def evaluate(scenario: Scenario) -> Evaluation:
    """The threshold, both acceptances and the figure of merit at the scenario's total."""
    result = scan_at(scenario, np.array([scenario.total]))
    log_signal, log_background = float(result.log_signal[0]), float(result.log_background[0])
    populations = (
        PopulationResult(each.role, each.index, each.name, float(each.log_share[0]), float(each.log_acceptance[0]),
                         float(each.log_contribution[0]))
        for each in result.populations
    )  # fmt: skip
    return Evaluation(
        total=scenario.total,
        threshold=float(result.threshold[0]),
        signal_side="above" if result.signal_above[0] else "below",
        log_signal=log_signal,
        log_background=log_background,
        log_background_band=min(float(result.log_contribution("background", OUTLIERS.__ne__)[0]), log_background),
        figure_of_merit=float(result.figure_of_merit[0]),
        log_signal_events=_log_events(scenario, result, "signal"),
        log_background_events=_log_events(scenario, result, "background"),
        notes=notes_on(scenario, result),
        acceptance=math.exp(log_signal),
        leakage=math.exp(log_background),
        far_edge=None if result.far_edge is None else float(result.far_edge[0]),
        in_region=bool(scenario.region.holds(scenario.total)),
        populations=tuple(populations),
        log_background_limit=None if result.log_background_limit is None else float(result.log_background_limit[0]),
        log_background_pileup=None if (piled := result.log_pileup("background")) is None else float(piled[0]),
    )


def _log_events(scenario: Scenario, result: Scan, role: str) -> float | None:
    passing = getattr(result, f"log_{role}")[0] + getattr(result, role).log_total_density[0]
    return scenario.log_events(role, float(passing) if scenario.region.holds(scenario.total) else -math.inf)
