"""What the cut keeps of each class and each population at the scenario's total."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..laws.population import OUTLIERS
from ..results import Result
from ..scenario.scenario import Scenario
from .notes import notes_on
from .scan import Scan, scan_at

Side = Literal["above", "below"]


@dataclass(frozen=True)
class PopulationResult(Result):
    """One population at one total.

    Attributes
    ----------
    role : str
        "signal" or "background".
    index : int
        Its place within that class, from 0.
    name : str
        Its label, made unique.
    log_share : float
        Its share of its class's events at this total, before the cut.
    log_acceptance : float
        The share of its own events that pass.
    log_contribution : float
        What it adds to its class's acceptance: its share times its acceptance.
    """

    role: str
    index: int
    name: str
    log_share: float
    log_acceptance: float
    log_contribution: float


@dataclass(frozen=True)
class Evaluation(Result):
    """What the cut keeps at one total.

    Attributes
    ----------
    total : float
        The scenario's total.
    threshold : float
        The prompt integral at which the cut lies.
    signal_side : str
        The side of the threshold that passes: "above" or "below".
    log_signal : float
        The signal's acceptance (Eq. 16).
    log_background : float
        The leakage (Eq. 15), of all the background's populations, outliers included.
    log_background_band : float
        The part of the leakage that is not from outliers.
    figure_of_merit : float
        The distance between the two bands over the sum of their FWHM.
    log_signal_events, log_background_events : float or None
        The expected events that pass, per unit of total (Eq. 24). There are none outside the region. None if the class
        has no rate.
    notes : tuple of str
        Caveats on this result, in words.
    acceptance, leakage : float
        `log_signal` and `log_background` as plain probabilities, which are 0 below about 1e-323.
    far_edge : float or None
        The cut's far edge as a prompt integral, if it has one.
    in_region : bool
        Whether the total lies in the scenario's region.
    populations : tuple of PopulationResult
        The signal's, then the background's.
    log_background_limit : float or None
        A 90% upper limit on the leakage from the fitted run's events alone. None if the scenario was not fitted, or its
        detector has since been changed.
    log_background_pileup : float or None
        The part of the leakage that is from piled-up events. None if the scenario has no pile-up.
    """

    total: float
    threshold: float
    signal_side: Side
    log_signal: float
    log_background: float
    log_background_band: float
    figure_of_merit: float
    log_signal_events: float | None
    log_background_events: float | None
    notes: tuple[str, ...]
    acceptance: float
    leakage: float
    far_edge: float | None
    in_region: bool
    populations: tuple[PopulationResult, ...]
    log_background_limit: float | None
    log_background_pileup: float | None


def evaluate(scenario: Scenario) -> Evaluation:
    """The threshold, the acceptance, the leakage and the figure of merit at the scenario's total.

    A class's acceptance is ∫ P(pass | x_t, d) p(d | x_t) dd, the chance to pass averaged over the posterior of the
    deposited energy d (Eqs. 15, 16).

    Parameters
    ----------
    scenario : Scenario
        The detector, its events and the cut.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import psdcore
    >>> result = psdcore.evaluate(psdcore.load("paper-gaussian"))
    >>> print(f"{result.acceptance:.3f} of the signal and {result.leakage:.2e} of the background pass")
    0.500 of the signal and 3.40e-06 of the background pass
    """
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
