"""Fits a scenario to measured events, or says plainly why that cannot be done."""

from ...analysis.progress import Progress, silent, stage
from ...errors import FitError, invalid
from ...model.fields import rounded
from ...numerics.arrays import Floats
from ..events import Events
from .diagnosis import check_fitted, check_two_bands, checked_events, notes_on_range
from .histogram import histogram, thinned
from .populations import found_populations
from .pulses import measured_pulses
from .ranges import edges_between, first_useful_row, rows_under_trigger, sparse_rows, widest_edges
from .result import BandFit, Fit, band_fit, with_scenario
from .search import grown
from .seeds import first_model

__all__ = ["BandFit", "Fit", "fit", "fit_background"]

_EVENTS_FOR_RANGE = 500_000


def fit(
    events: Events,
    signal_side: str | None = None,
    *,
    background: Events | None = None,
    low: float | None = None,
    high: float | None = None,
    progress: Progress = silent,
) -> Fit:
    """Fit both bands with their shapes and spectra, and any further populations, with no starting values.

    `events` is a mixed run, and `signal_side` says which band is the signal: "below" in prompt fraction (the
    default; neutrons, alphas) or "above" (nuclear recoils in noble liquids). With a pure `background` run,
    `events` is the signal's run, which may hold background too. Events from waveforms give a scenario with their
    pulses and gates. Raises `FitError` with the reason.
    """
    runs = [checked_events(events, "mixed")] + ([] if background is None else [checked_events(background, "pure")])
    return with_scenario(_fitted(runs, background is not None, signal_side, low, high, progress))


def fit_background(
    events: Events,
    signal_side: str | None = None,
    *,
    low: float | None = None,
    high: float | None = None,
    progress: Progress = silent,
) -> BandFit:
    """The band of a pure background run. With no signal there is no scenario; `count_rejection` takes the result."""
    return _fitted([checked_events(events, "pure")], True, signal_side, low, high, progress)


def _fitted(
    runs: list[Events], last_is_pure: bool, side: str | None, low: float | None, high: float | None, progress: Progress
) -> BandFit:
    if side not in (None, "above", "below"):
        raise invalid("signal_side", 'must be "above" or "below".')
    pulses = measured_pulses(runs)
    edges, reason = widest_edges(runs, low, high), ""
    if low is None:
        start, reason = _lowest_total(runs, last_is_pure, side, edges)
        edges = edges_between(runs[0], rounded(start, 3), edges[-1])
    binned = [histogram(run, edges, stage(progress, 0.05, 0.2)) for run in runs]
    model = first_model(binned, side, last_is_pure=last_is_pure)
    check_two_bands(model)
    model = check_fitted(grown(model, stage(progress, 0.2, 0.9)).maximised(0.03, 200))
    check_two_bands(model)
    return band_fit(model, found_populations(model), notes_on_range(runs, model, reason), pulses)


def _lowest_total(runs: list[Events], last_is_pure: bool, side: str | None, edges: Floats) -> tuple[float, str]:
    """Above noise, the trigger's effects and merged bands; and which of those it was."""
    few = [Events(thinned(run.prompt, _EVENTS_FOR_RANGE), thinned(run.total, _EVENTS_FOR_RANGE)) for run in runs]
    binned, reason = [histogram(run, edges) for run in few], ""
    for rows_to_drop, why in ((sparse_rows, ""), (rows_under_trigger, "a trigger threshold distorts the bands there")):
        if rows := rows_to_drop(binned[0]):
            binned, reason = [each.from_row(rows) for each in binned], why
    try:
        model = first_model(binned, side, last_is_pure=last_is_pure)
    except FitError:
        # The whole run may show what these events do not.
        return float(binned[0].edges[0]), reason
    rows = first_useful_row(model)
    return float(binned[0].edges[rows]), "the bands merge there" if rows else reason
