"""Whether events can be fitted, and whether a fit can be believed. Each refusal says why."""

import numpy as np

from ...errors import FitError
from ...numerics.arrays import FWHM_PER_SD, Floats, Mask
from ..events import Events
from .convert import class_counts
from .histogram import Histogram, thinned
from .likelihood import BandModel
from .seeds import LEAST_IN_CLASS

_MOST_OUTLIERS = 0.04
# A row is badly described if this share of its events, beyond chance, is misplaced.
_MISPLACED = 0.02
# Above this figure of merit, two bands show a clear dip.
_RESOLVED = 0.65
LEAST_EVENTS = 1000


def checked_events(events: Events) -> Events:
    try:
        prompt, total = (np.asarray(values, dtype=float) for values in (events.prompt, events.total))
    except (AttributeError, TypeError, ValueError):
        raise FitError("Give events from read_events, or Events(prompt, total).") from None
    if total.ndim != 1 or prompt.shape != total.shape or not (np.isfinite(prompt).all() and np.isfinite(total).all()):
        raise FitError("The prompt and total integrals must be two equally long lists of finite numbers.")
    if (usable := int(np.count_nonzero(total > 0))) < LEAST_EVENTS:
        raise FitError(
            f"There are too few events: {usable:,}, and a fit needs at least {LEAST_EVENTS:,}. Take a longer run."
        )
    ratios = thinned(prompt)[thinned(total) > 0] / thinned(total)[thinned(total) > 0]
    least, middle, most = np.quantile(ratios, [0.1, 0.5, 0.9])
    if not 0 < middle < 1 or most - least > 1.2:
        raise FitError(
            f"Prompt over total is not a fraction here: most events lie between {least:.3g} and {most:.3g}. "
            "The columns may be swapped, or one is not an integral of the pulse, such as a PSD module's ADC channel."
        )
    if most - least < 1e-3:
        raise FitError("Nearly every event has the same prompt fraction. Check the choice of columns.")
    return Events(prompt, total)


def badly_described(model: BandModel) -> Mask:
    """For each row: by the largest gap between the seen and the expected cumulative shares, or by its outliers."""
    totals = model.runs[0].binned.total
    order = np.sign(model.band(0, totals)[0] - model.band(1, totals)[0])
    # In a mixed run, bands that cross have lost track of which is which.
    bad = (order != order[row_merits(model).argmax()]) & (row_merits(model) > 0.2) & (len(model.runs) == 1)
    for index, run in enumerate(model.runs):
        number = np.maximum(run.counts.sum(axis=1), 1)
        gap = np.abs((run.counts - model.expected(index)[0]).cumsum(axis=1)).max(axis=1) / number
        bad |= (gap > _MISPLACED + 1.5 / np.sqrt(number)) | (
            model.floor(index, run.binned.total)[0] > 2.5 * _MOST_OUTLIERS
        )
    return np.asarray(bad)


def row_merits(model: BandModel) -> Floats:
    (first, one), (second, other) = (model.band(index, model.runs[0].binned.total)[:2] for index in (0, 1))
    return np.asarray(np.abs(first - second) / (FWHM_PER_SD * (np.sqrt(one) + np.sqrt(other))))


def check_two_bands(model: BandModel) -> None:
    """In a mixed run, only events where the bands are apart show that there are two."""
    mixed, (counts, outliers) = len(model.runs) == 1, class_counts(model)
    resolved = row_merits(model) > _RESOLVED * mixed
    seen = (counts - outliers)[:, resolved].sum(axis=1).min()
    if seen < max(LEAST_IN_CLASS, 0.01 * counts[:, resolved].sum() * mixed):
        raise FitError(
            f"Only one band stands out: a second holds about {seen:.0f} of {counts.sum():,.0f} events where it can be "
            "told apart. Take a run with both kinds of particle, or a separate run for each."
        )


def check_populations(model: BandModel) -> None:
    binned, outliers = model.runs[0].binned, class_counts(model)[1]
    number = sum(run.counts.sum(axis=1) for run in model.runs)
    bad = badly_described(model)
    if np.sum(number * bad) > 0.25 * np.sum(number) or outliers.sum() > _MOST_OUTLIERS * np.sum(number):
        where = binned.total[bad if bad.any() else outliers.sum(axis=0) > _MOST_OUTLIERS * number]
        raise FitError(
            f"Two bands do not describe these events between totals of about {where[0]:.3g} and {where[-1]:.3g}. "
            "There may be three populations, such as noise, pile-up or captures, or the gain may have drifted. "
            "Fit a range without them."
        )


def check_no_island(binned: Histogram) -> None:
    """A narrow peak that holds most events would bend a band towards itself."""
    number = binned.counts.sum(axis=1)
    density = number / np.diff(binned.edges)
    peak = binned.total[density.argmax()]
    near = (binned.total > peak / 1.7) & (binned.total < 1.7 * peak)
    flanks = np.interp([peak / 1.7, 1.7 * peak], binned.total, density)
    continues = number[binned.total >= 1.7 * peak].sum() > 300 and binned.total[0] < peak / 1.7
    if continues and number[near].sum() > 0.7 * number.sum() and density.max() > 12 * flanks.max():
        raise FitError(
            f"There seem to be three populations: an island near a total of {peak:.3g} holds "
            f"{number[near].sum() / number.sum():.0%} of the events, as neutron captures or an alpha line would, "
            f"and its shape need not be a band's. To fit above it, set the low end of the range to {1.7 * peak:.2g}. "
            "If it does belong to a band, give a range that holds it."
        )
