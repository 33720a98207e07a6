"""What the cut keeps of each class: at the scenario's total, and against the total."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..model.outlier_slice import OutlierSlice
from ..model.scenario import ROLES, Scenario
from ..numerics.arrays import Floats, Mask
from .inputs import checked_totals

Side = Literal["above", "below"]

_FWHM_PER_SD = 2.3548
_NOTED_SHARE = 0.01
_NOTED_DISTANCE = 4.0


@dataclass(frozen=True)
class Evaluation:
    """The cut at one total. Logs are natural, and −inf where nothing can pass."""

    total: float
    threshold: float
    signal_side: Side
    log_signal: float
    """The signal's posterior mean acceptance (Eq. 16)."""
    log_background: float
    """The leakage (Eq. 15), outliers included."""
    log_background_band: float
    """The part of it that is not from outliers."""
    figure_of_merit: float
    log_signal_events: float | None
    """The expected events that pass, per unit of total (Eq. 24), if the class has a rate."""
    log_background_events: float | None
    notes: tuple[str, ...]
    """Caveats on this result, in words."""


@dataclass(frozen=True, eq=False)
class Band:
    """One class against the total. Each array has one entry for each total."""

    mean: Floats
    """Of the prompt integral, mixed over the posterior."""
    sd: Floats
    log_total_density: Floats
    """How often the class gives this total, before the cut; for counts, a probability."""
    share_beyond_tables: Floats
    """The share of the acceptance that comes from beyond the ends of a tabulated curve."""


@dataclass(frozen=True, eq=False)
class Scan:
    """The cut against the total. Each array has one entry for each total."""

    total: Floats
    threshold: Floats
    signal_above: Mask
    log_signal: Floats
    log_background: Floats
    figure_of_merit: Floats
    signal: Band
    background: Band


def evaluate(scenario: Scenario) -> Evaluation:
    """The threshold, both acceptances and the figure of merit at the scenario's total."""
    result = _scan(scenario, np.array([scenario.total]))
    return Evaluation(
        scenario.total,
        float(result.threshold[0]),
        "above" if result.signal_above[0] else "below",
        float(result.log_signal[0]),
        float(result.log_background[0]),
        _log_band_leakage(scenario, result),
        float(result.figure_of_merit[0]),
        _log_events(scenario, result, "signal"),
        _log_events(scenario, result, "background"),
        _notes(scenario, result),
    )


def scan(scenario: Scenario, totals: ArrayLike | None = None) -> Scan:
    """`evaluate` at many totals at once, with both bands. By default they span what the priors give."""
    return _scan(scenario, default_totals(scenario) if totals is None else checked_totals(scenario, totals))


def total_range(scenario: Scenario) -> tuple[float, float]:
    """The totals that both classes give, as far as the noise model reaches; if there are none, either's."""
    noise, ranges = scenario.effective_noise, []
    for response in scenario.responses:
        means = response.light(np.linspace(*response.events.prior.support(), 33)).mean
        ends = np.array([means.min(), means.max()])
        # Lines are seen through their noise, which a range of energies hardly needs.
        margin = 3 * noise.total_sd(ends, response.events.yield_spread) * (response.events.prior.lines().x.size > 0)
        ranges.append(ends + margin * [-1, 1])
    lows, highs = np.transpose(ranges)
    low, high = (lows.max(), highs.min()) if highs.min() > 1.2 * lows.max() else (lows.min(), highs.max())
    high = min(max(high, 4.0 * noise.whole), noise.max_total)
    return float(np.clip(low, high / 200, high / 1.2)), float(high)


def default_totals(scenario: Scenario, low: float | None = None, high: float | None = None, points: int = 80) -> Floats:
    """Totals that crowd towards the low end, where the curves bend most; whole numbers for counts."""
    ends = total_range(scenario)
    totals = np.linspace(np.sqrt(ends[0] if low is None else low), np.sqrt(ends[1] if high is None else high), points)
    totals = np.minimum(totals**2, scenario.noise.max_total)
    return np.unique(np.maximum(np.round(totals), 1.0)) if scenario.noise.whole else totals


def default_edges(scenario: Scenario, bins: int = 20) -> Floats:
    """Round, evenly spaced edges across `total_range`."""
    low, high = total_range(scenario)
    step = max(float(f"{(high - low) / bins:.1g}"), 1.0 * scenario.noise.whole)
    edges = np.round(np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step, 12)
    return np.asarray(edges[edges <= scenario.noise.max_total])


def _scan(scenario: Scenario, totals: Floats) -> Scan:
    setting = scenario.setting(totals)
    threshold = scenario.cut.thresholds(setting)
    logs, bands = [], []
    for events in (setting.signal, setting.background):
        log_pass, beyond = events.log_pass_and_beyond(threshold, setting.sign)
        logs.append(log_pass)
        bands.append(Band(*events.moments(), events.log_evidence, beyond))
    signal, background = bands
    width = _FWHM_PER_SD * (signal.sd + background.sd)
    merit = np.divide(np.abs(signal.mean - background.mean), width, out=np.zeros_like(width), where=width > 0)
    return Scan(totals, threshold, setting.sign > 0, logs[0], logs[1], merit, signal, background)


def _log_band_leakage(scenario: Scenario, result: Scan) -> float:
    if scenario.background.outliers:
        setting = scenario.setting(result.total)
        assert isinstance(setting.background, OutlierSlice)
        return float(setting.background.log_band_pass(result.threshold, setting.sign)[0])
    return float(result.log_background[0])


def _log_events(scenario: Scenario, result: Scan, role: str) -> float | None:
    events = scenario.expected_events(role)
    passing = getattr(result, f"log_{role}")[0] + getattr(result, role).log_total_density[0]
    return float(passing + np.log(events)) if events else None


def _notes(scenario: Scenario, result: Scan) -> tuple[str, ...]:
    notes = []
    for role, response in zip(ROLES, scenario.responses, strict=True):
        nearest = response.nearest_mean(scenario.total)
        sd = scenario.effective_noise.total_sd(np.array([max(nearest, scenario.total)]), response.events.yield_spread)
        if abs(scenario.total - nearest) > _NOTED_DISTANCE * sd[0]:
            notes.append(
                f"The {role}'s spectrum hardly ever gives this total: its nearest energy gives {nearest:.3g} on "
                "average. Check the prior's range and units."
            )
        share = getattr(result, role).share_beyond_tables[0]
        if share > _NOTED_SHARE:
            tables = " or ".join(f"{role}.{key}" for key in response.tables)
            notes.append(
                f"{share:.0%} of the {role}'s acceptance comes from energies beyond the ends of the table "
                f"{tables}, where it is taken as flat."
            )
    first, last = scenario.cut.ends()
    if not first <= scenario.total <= last:
        notes.append("The total lies beyond the ends of the table cut.fraction, where it is taken as flat.")
    return tuple(notes)
