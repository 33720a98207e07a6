"""Narrow ranges of the total: their histograms beside the fit, and their own figures of merit."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy  # Its slow submodules load on first use.

from ...analysis.inputs import checked_number
from ...model.paths import ROLES
from ...numerics.arrays import Floats, Indices, Mask, figure_of_merit
from ...results import Result
from ..fitting import BandFit, Fit
from ..fitting.band import normal_masses
from ..fitting.histogram import FRACTION_EDGES, row_groups
from ..fitting.populations import members

_BINS = 70
_MOST_MERITS = 12
_LEAST_IN_PEAK = 100


@dataclass(frozen=True, eq=False)
class FitSlice(Result):
    """The events in a narrow range of totals, in bins of prompt fraction, beside the fit.

    Attributes
    ----------
    low, high : float
        The range of totals.
    edges : ndarray, shape (n + 1,)
        Prompt fractions.
    observed : ndarray, shape (n,)
        The events in each bin.
    signal, background : ndarray, shape (n,)
        Each class's fitted events.
    populations : ndarray, shape (populations, n)
        Each population's, in the fit's order. Those that are left out are here too.
    chi_square : float
        Over the bins that expect at least 5 events.
    bins : int
        The number of those.
    """

    low: float
    high: float
    edges: Floats
    observed: Floats
    signal: Floats
    background: Floats
    populations: Floats
    chi_square: float
    bins: int


@dataclass(frozen=True, eq=False)
class SliceMerits(Result):
    """Figures of merit from two normal peaks, fitted to each of some slices alone.

    Attributes
    ----------
    low, high : ndarray, shape (slices,)
        Each slice's range of totals.
    figure_of_merit, error : ndarray, shape (slices,)
        With its standard error.
    """

    low: Floats
    high: Floats
    figure_of_merit: Floats
    error: Floats


def fit_slice(fit: BandFit, total: float) -> FitSlice:
    """The observed and fitted histograms of the prompt fraction near one total, with all runs added up.

    Parameters
    ----------
    fit : Fit or BandFit
        The run's fit.
    total : float
        The slice reaches about 9% to each side of it.

    Returns
    -------
    FitSlice

    Examples
    --------
    >>> import numpy as np
    >>> import psdcore
    >>> rng = np.random.default_rng(0)
    >>> total = rng.uniform(100, 1000, 10_000)
    >>> gammas = psdcore.Events(rng.normal(0.8, 0.02, 10_000) * total, total)
    >>> piece = psdcore.fit_slice(psdcore.fit_background(gammas), 500)
    >>> print(piece.low < 500 < piece.high, f"{piece.edges[piece.background.argmax()]:.1f}")
    True 0.8
    """
    totals, total = fit.model.cells.runs[0].total, max(checked_number("total", total), 1e-300)
    rows = np.flatnonzero(np.abs(np.log(totals / totals[np.abs(np.log(totals / total)).argmin()])) < 0.09)
    return _slice(fit, rows, fit.model.cells.by_run(fit.model.counts)[:, rows].sum(axis=(0, 1)) > 1, 6)


def _slice(fit: BandFit, rows: Indices, shown: Mask, reach_sd: float) -> FitSlice:
    """The `FitSlice` of these rows. Its bins span the main bands, and the peaks of the populations in `shown`."""
    model, cells = fit.model, fit.model.cells
    ends = []
    for index in np.flatnonzero(shown | (np.arange(shown.size) == 0)):
        mean, sd = model.bands[index].profile(cells.total[rows]).moments()
        reach = sd * (reach_sd if index <= cells.has_signal else 2)
        ends += [(mean - reach).min(), (mean + reach).max()]
    first, last = np.clip(FRACTION_EDGES.searchsorted([min(ends), max(ends)]), 1, FRACTION_EDGES.size - 2)
    columns = np.arange(first, last + 2, max(int(last - first) // _BINS, 1))
    everywhere = np.tile(columns, (cells.total.size, 1))
    parts = zip(cells.runs, cells.by_run(everywhere), strict=True)
    observed = np.sum([run.regrouped(each)[rows].sum(axis=0) for run, each in parts], axis=0)
    fitted = cells.by_run(model.expected_between(FRACTION_EDGES[everywhere]))[:, rows].sum(axis=(0, 1))
    mean = fitted.sum(axis=0)
    chi_square = float(((observed - mean)[mean >= 5] ** 2 / mean[mean >= 5]).sum())
    low, high = cells.total_edges[[rows[0], rows[-1] + 1]].tolist()
    signal, background = (fitted[members(fit.populations, role)].sum(axis=0) for role in ROLES)
    edges = FRACTION_EDGES[columns]
    return FitSlice(low, high, edges, observed, signal, background, fitted, chi_square, int((mean >= 5).sum()))


def slice_merits(fit: Fit) -> SliceMerits:
    """The figure of merit as it is usually measured: two normal peaks, fitted to each slice of totals alone.

    It is (mean₁ − mean₂) / (FWHM₁ + FWHM₂), for up to 12 slices in which both bands have enough events.

    Parameters
    ----------
    fit : Fit
        It gives the events, and only starting values for the peaks.

    Returns
    -------
    SliceMerits

    Examples
    --------
    >>> import numpy as np
    >>> import psdcore
    >>> rng = np.random.default_rng(0)
    >>> total, fraction = rng.uniform(100, 1000, 10_000), rng.normal([0.8, 0.6] * 5000, 0.02)
    >>> fitted = psdcore.fit(psdcore.Events(fraction * total, total))
    >>> print(f"{np.median(psdcore.slice_merits(fitted).figure_of_merit):.1f}")
    2.1
    """
    cells, mains = fit.model.cells, [members(fit.populations, role)[0] for role in ROLES]
    fewer = cells.by_run(fit.model.counts[:, mains]).sum(axis=0).min(axis=1)
    # Rows without one of the bands join no slice.
    present = np.flatnonzero(fewer > min(1, fewer.max() / 2))
    present = np.arange(present[0], present[-1] + 1)
    starts = row_groups(fewer[present], cells.total_edges[present[0] :], _LEAST_IN_PEAK)
    groups = [present[first:stop] for first, stop in pairwise([*starts, None])]
    found = []
    for rows in groups[:: -(-len(groups) // _MOST_MERITS)]:
        piece = _slice(fit, rows, np.isin(np.arange(len(fit.populations)), mains), 3)
        bands = np.array([fit.band(role, cells.total[rows]) for role in ROLES]).mean(axis=2)
        if merit := _two_peaks(piece, piece.populations[mains].sum(axis=1), *bands.T):
            found.append((piece.low, piece.high, *merit))
    return SliceMerits(*np.reshape(found, (-1, 4)).T)


def _two_peaks(piece: FitSlice, events: Floats, means: Floats, sds: Floats) -> tuple[float, float] | None:
    """The figure of merit and its standard error, or None if the slice does not fix them."""

    def residuals(values: Floats) -> Floats:
        numbers, mean, sd = values.reshape(3, 2)
        expected = numbers @ normal_masses(piece.edges, mean, sd)[0]
        # Anscombe residuals, which weigh small counts fairly.
        return np.asarray(2 * (np.sqrt(expected + 3 / 8) - np.sqrt(piece.observed + 3 / 8)))

    def merit(values: Floats) -> float:
        return float(figure_of_merit(*((values[2 + index, None], values[4 + index, None]) for index in (0, 1)))[0])

    start = np.concatenate([events + 1, means, sds])
    lowest = np.concatenate([[0, 0], means - 3 * sds, sds / 10])
    result = scipy.optimize.least_squares(residuals, start, bounds=(lowest, np.inf), x_scale=start * 0.1)
    slopes = scipy.optimize.approx_fprime(result.x, merit)
    misfit = max(2 * result.cost / max(result.fun.size - start.size, 1), 1)
    error = np.linalg.norm(slopes * start @ np.linalg.pinv(np.asarray(result.jac) * start)) * np.sqrt(misfit)
    return (merit(result.x), float(error)) if result.success and error < 0.3 * merit(result.x) else None
