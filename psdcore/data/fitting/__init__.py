"""Fits a scenario to measured events, or says plainly why that cannot be done."""

from ...analysis.progress import Progress, silent, subprogress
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

    It maximises a binned Poisson likelihood of the prompt fraction given the total.

    Parameters
    ----------
    events : Events
        A mixed run of at least 1,000 events. With `background` it is the signal's run, which may hold background too.
        Events from waveforms give a scenario with their pulses and gates.
    signal_side : {"below", "above"}, optional
        Where the signal's band lies in prompt fraction: below for neutrons and alphas, which is the default, and above
        for nuclear recoils in noble liquids.
    background : Events, optional
        A pure background run of at least 200 events, with the same gain.
    low, high : float, optional
        The totals to fit. By default they start above a trigger's distortion and merged bands, and end below clipping.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Fit

    Raises
    ------
    FitError
        With the reason. It is a `OneBandError` if the run shows only one band.

    Examples
    --------
    >>> import numpy as np
    >>> import psdcore
    >>> rng = np.random.default_rng(0)
    >>> total, fraction = rng.uniform(100, 1000, 10_000), rng.normal([0.8, 0.6] * 5000, 0.02)
    >>> fitted = psdcore.fit(psdcore.Events(fraction * total, total))
    >>> mean, sd = fitted.band("signal", [500])
    >>> print(fitted.scenario.signal_side, mean.round(2), sd.round(2))
    below [0.6] [0.02]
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
    """Fit the band of a pure background run. With no signal there is no scenario; `count_beyond` takes the result.

    Parameters
    ----------
    events : Events
        At least 200.
    signal_side : {"below", "above"}, optional
        The side on which a signal would lie.
    low, high : float, optional
        The totals to fit, as in `fit`.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    BandFit

    Raises
    ------
    FitError
        With the reason.

    Examples
    --------
    >>> import numpy as np
    >>> import psdcore
    >>> rng = np.random.default_rng(0)
    >>> total = rng.uniform(100, 1000, 10_000)
    >>> gammas = psdcore.Events(rng.normal(0.8, 0.02, 10_000) * total, total)
    >>> mean, sd = psdcore.fit_background(gammas).band("background", [500])
    >>> print(mean.round(2), sd.round(2))
    [0.8] [0.02]
    """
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
    binned = [histogram(run, edges, subprogress(progress, 0.05, 0.2)) for run in runs]
    model = first_model(binned, side, last_is_pure=last_is_pure)
    check_two_bands(model)
    model = check_fitted(grown(model, subprogress(progress, 0.2, 0.9)).maximised(0.03, 200))
    check_two_bands(model)
    return band_fit(model, found_populations(model), notes_on_range(runs, model, reason), pulses)


def _lowest_total(runs: list[Events], last_is_pure: bool, side: str | None, edges: Floats) -> tuple[float, str]:
    """The lowest total to fit, above noise, trigger distortion and merged bands, and the reason for it in words."""
    few = [Events(thinned(run.prompt, _EVENTS_FOR_RANGE), thinned(run.total, _EVENTS_FOR_RANGE)) for run in runs]
    binned, reason = [histogram(run, edges) for run in few], ""
    for rows_to_drop, why in ((sparse_rows, ""), (rows_under_trigger, "a trigger threshold distorts the bands there")):
        if rows := rows_to_drop(binned[0]):
            binned, reason = [each.from_row(rows) for each in binned], why
    try:
        model = first_model(binned, side, last_is_pure=last_is_pure)
    except FitError:
        # The full run may show bands that this subsample does not.
        return float(binned[0].edges[0]), reason
    rows = first_useful_row(model)
    return float(binned[0].edges[rows]), "the bands merge there" if rows else reason
