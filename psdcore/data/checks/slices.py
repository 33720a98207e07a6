"""Narrow ranges of the total: their histograms beside the fit, and their own figures of merit."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy  # Its slow submodules load on first use.

from ...analysis.inputs import checked_number
from ...model.paths import ROLES
from ...numerics.arrays import Floats, Indices, Mask, figure_of_merit
from ..fitting import BandFit, Fit
from ..fitting.band import normal_masses
from ..fitting.histogram import FRACTION_EDGES, row_groups
from ..fitting.populations import members

_BINS = 70
_MOST_MERITS = 12
_LEAST_IN_PEAK = 100


@dataclass(frozen=True, eq=False)
class FitSlice:
    """The events in a narrow range of totals, in bins of prompt fraction, beside the fit."""

    low: float
    high: float
    edges: Floats
    observed: Floats
    signal: Floats
    background: Floats
    populations: Floats
    """Shape (populations, bins), in the fit's order. Those that are left out are here too."""
    chi_square: float
    bins: int
    """Those that expect at least 5 events, over which `chi_square` is taken."""


@dataclass(frozen=True, eq=False)
class SliceMerits:
    """Figures of merit from two normal peaks, fitted to each of some slices alone."""

    low: Floats
    high: Floats
    figure_of_merit: Floats
    error: Floats


def fit_slice(fit: BandFit, total: float) -> FitSlice:
    """The observed and fitted histograms of the prompt fraction near `total`, with all runs added up."""
    totals, total = fit.model.cells.runs[0].total, max(checked_number("total", total), 1e-300)
    rows = np.flatnonzero(np.abs(np.log(totals / totals[np.abs(np.log(totals / total)).argmin()])) < 0.09)
    return _slice(fit, rows, fit.model.cells.by_run(fit.model.counts)[:, rows].sum(axis=(0, 1)) > 1, 6)


def _slice(fit: BandFit, rows: Indices, shown: Mask, reach_sd: float) -> FitSlice:
    """Across the main bands, and the peaks of the populations that `shown` marks."""
    model, cells = fit.model, fit.model.cells
    ends = []
    for index in np.flatnonzero(shown | (np.arange(shown.size) == 0)):
        mean, sd = model.bands[index].profile(cells.total[rows]).moments()
        reach = sd * (reach_sd if index <= cells.has_signal else 2)
        ends += [(mean - reach).min(), (mean + reach).max()]
    first, last = np.clip(FRACTION_EDGES.searchsorted([min(ends), max(ends)]), 1, FRACTION_EDGES.size - 2)
    columns = np.arange(first, last + 2, max((last - first) // _BINS, 1))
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
    """Of slices in which both main bands have enough events. The fit gives only their starting values."""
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
        # Anscombe's, which weigh small counts fairly.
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
