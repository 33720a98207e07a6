"""What a cut does to a run: the counts past it beside the prediction, and each population's fate."""

from dataclasses import dataclass

import numpy as np

from ...analysis.spectrum import spectrum
from ...model.paths import ROLES
from ...numerics.arrays import Floats, Indices, log, slices
from ...planning.fixed_cut import FixedCut
from ...planning.simulation import last_testable_edge
from ...results import Result
from ...scenario.scenario import Scenario
from ..events import Events
from ..fitting import Fit
from ..fitting.roles import LEFT_OUT
from ..parallel import CHUNK, in_parallel

_BINS = 14


@dataclass(frozen=True, eq=False)
class CutCheck(Result):
    """Counted events beside the scenario's prediction, in bins of the total.

    Attributes
    ----------
    edges : ndarray, shape (bins + 1,)
        Totals.
    passed : ndarray of int, shape (bins,)
        The events that pass the cut.
    log_passed : ndarray, shape (bins,)
        Their predicted number, of every population in the run.
    log_leaked : ndarray, shape (bins,)
        The background's part of that.
    between : ndarray of int, shape (bins,)
        The events in the valley: between the bands, and over 3 sd from both.
    log_between : ndarray, shape (bins,)
        Their fitted number.
    extrapolated_from : float or None
        The total from which no bin expects even one leaked event, so that the run cannot test the leakage.
    """

    edges: Floats
    passed: Indices
    log_passed: Floats
    log_leaked: Floats
    between: Indices
    log_between: Floats
    extrapolated_from: float | None


@dataclass(frozen=True, eq=False)
class Confusion(Result):
    """How a fit's populations are told apart, as fitted numbers of the first run's events.

    Attributes
    ----------
    taken_for : ndarray, shape (populations, populations)
        Rows are the true populations, in the fit's order, and columns those that their events most probably belong to.
    passing : ndarray, shape (populations,)
        The events that lie in the region and pass the cut.
    """

    taken_for: Floats
    passing: Floats


def check_cut(fit: Fit, events: Events, scenario: Scenario | None = None) -> CutCheck:
    """Count a run's events past the cut and between the bands, beside the prediction.

    Parameters
    ----------
    fit : Fit
        The run's fit.
    events : Events
        The mixed run, or the background's if there were two.
    scenario : Scenario, optional
        For another cut than the fitted scenario's.

    Returns
    -------
    CutCheck

    Examples
    --------
    >>> import numpy as np
    >>> import psdcore
    >>> rng = np.random.default_rng(0)
    >>> total, fraction = rng.uniform(100, 1000, 10_000), rng.normal([0.8, 0.6] * 5000, 0.02)
    >>> fitted = psdcore.fit(psdcore.Events(fraction * total, total))
    >>> check = psdcore.check_cut(fitted, psdcore.Events(fraction * total, total))
    >>> print(f"{check.passed.sum() / np.exp(check.log_passed).sum():.1f}")
    1.0
    """
    scenario, cells = scenario or fit.scenario, fit.model.cells
    starts = np.unique(np.linspace(0, cells.total_edges.size - 1, _BINS + 1).round().astype(int))
    edges, side = cells.total_edges[starts], 1 if fit.signal_side == "above" else -1
    passes, grid = FixedCut(scenario, fit.low, fit.high).passes, np.geomspace(fit.low, fit.high, 64)
    outer, inner = _valley(fit, grid, side)

    def counted(part: slice) -> list[Indices]:
        inside = (events.total[part] >= fit.low) & (events.total[part] < fit.high)
        prompt, total = events.prompt[part][inside], events.total[part][inside]
        past = side * (prompt / total - np.interp(total, grid, outer)) > 0
        short = side * (prompt[past] / total[past] - np.interp(total[past], grid, inner)) <= 0
        return [np.histogram(chosen, edges)[0] for chosen in (total[passes(prompt, total)], total[past][short])]

    def in_bins(rows: Floats) -> Floats:
        return np.asarray(np.add.reduceat(cells.by_run(rows)[-1], starts[:-1]))

    counts = sum(in_parallel(counted, slices(len(events), CHUNK)), np.zeros((2, edges.size - 1), dtype=np.intp))
    result = spectrum(scenario, edges)
    if cells.last_is_pure:
        # The pure run has a spectrum of its own.
        whole = spectrum(scenario.with_changes({"region": None}), edges).log_background_uncut
        passed = leaked = result.log_background - whole + log(in_bins(cells.counts.sum(axis=1)))
    else:
        kept, leaked = (getattr(result, f"log_{role}") + log(fit.scenario.expected_events(role)) for role in ROLES)
        left_out = _passing(fit, scenario) @ [each.role == LEFT_OUT for each in fit.populations]
        passed = np.logaddexp(np.logaddexp(kept, leaked), log(in_bins(left_out)))
    valley = fit.model.expected_between(np.sort(np.transpose(_valley(fit, cells.total, side)))).sum(axis=(1, 2))
    return CutCheck(
        edges, counts[0], passed, leaked, counts[1], log(in_bins(valley)), last_testable_edge(edges, leaked)
    )


def _valley(fit: Fit, totals: Floats, side: int) -> tuple[Floats, Floats]:
    """The fractions that lie 3 sd from the background's band, and from the signal's."""
    (signal, signal_sd), (background, background_sd) = (fit.band(role, totals) for role in ROLES)
    outer = background + 3 * side * background_sd
    return outer, side * np.maximum(side * (signal - 3 * side * signal_sd), side * outer)


def _passing(fit: Fit, scenario: Scenario) -> Floats:
    """The fitted number of events that pass. Shape (rows, populations)."""
    totals, edges = fit.model.cells.total, fit.model.cells.total_edges
    threshold, side = FixedCut(scenario, fit.low, fit.high).at(totals)
    far_edge = side.sign * np.inf if side.far_edge is None else side.far_edge
    ends = np.sort([threshold, side.sign * np.maximum(side.sign * far_edge, side.sign * threshold)], axis=0) / totals
    in_region = np.diff(np.clip(edges, *scenario.region.edges())) / np.diff(edges)
    return np.asarray(fit.model.expected_between(ends.T)[..., 0] * np.resize(in_region, totals.size)[:, None])


def confusion(fit: Fit, scenario: Scenario | None = None) -> Confusion:
    """What each fitted population's events are taken for, and how many of them pass the cut.

    Parameters
    ----------
    fit : Fit
        The run's fit.
    scenario : Scenario, optional
        For another cut than the fitted scenario's.

    Returns
    -------
    Confusion

    Examples
    --------
    >>> import numpy as np
    >>> import psdcore
    >>> rng = np.random.default_rng(0)
    >>> total, fraction = rng.uniform(100, 1000, 10_000), rng.normal([0.8, 0.6] * 5000, 0.02)
    >>> fitted = psdcore.fit(psdcore.Events(fraction * total, total))
    >>> print(psdcore.confusion(fitted).passing.round(-3))  # The background, then the signal
    [   0. 5000.]
    """
    model, cells = fit.model, fit.model.cells
    expected = cells.by_run(model.counts[..., None] * model.masses)[0]
    likeliest = expected.argmax(axis=1)[..., None] == np.arange(len(model.bands))
    passing = cells.by_run(_passing(fit, scenario or fit.scenario))[0].sum(axis=0)
    return Confusion((expected @ likeliest).sum(axis=0), passing)
