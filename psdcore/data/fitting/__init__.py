"""Fits a scenario to measured events, or says plainly why that cannot be done."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from ...analysis.inputs import checked_number
from ...analysis.progress import Progress, silent, stage
from ...errors import FitError, invalid
from ...model.fields import rounded
from ...model.paths import ROLES
from ...numerics.arrays import FWHM_PER_SD, Floats
from ...scenario.scenario import Scenario
from ..events import Events
from .convert import align_with_engine, class_counts, scenario_of, uncertainties_of
from .diagnosis import badly_described, check_no_island, check_populations, check_two_bands, checked_events, row_merits
from .histogram import histogram, thinned, total_edges
from .likelihood import BandModel, Run
from .seeds import starting_bands

_LEAST_ROWS = 4
# Twice the gain in log likelihood that a floor of outliers must bring.
_FLOOR_EVIDENCE = 16.0


@dataclass(frozen=True, eq=False)
class Fit:
    scenario: Scenario
    """It holds the uncertainties too, as `covariance` and `uncertainties`."""
    low: float
    """The range of totals that was fitted."""
    high: float
    events: int
    """In that range."""
    chi_square: float
    """Over the bins that expect at least 5 events."""
    degrees_of_freedom: int
    notes: tuple[str, ...]
    model: BandModel = field(repr=False)

    def band(self, role: str, totals: Floats) -> tuple[Floats, Floats]:
        """The observed mean and standard deviation of a class's prompt fraction."""
        mean, variance, _, _ = self.model.band(ROLES.index(role), np.asarray(totals, dtype=float))
        return mean, np.sqrt(variance)

    def figure_of_merit(self, totals: Floats) -> tuple[Floats, Floats]:
        """With its standard error."""
        bands = [self.model.band(index, np.asarray(totals, dtype=float)) for index in (0, 1)]
        gap, sds = bands[0][0] - bands[1][0], [np.sqrt(band[1]) for band in bands]
        widening = sum(band[3] / (2 * sd[:, None]) for band, sd in zip(bands, sds, strict=True))
        slopes = (bands[0][2] - bands[1][2]) / gap[:, None] - widening / (sds[0] + sds[1])[:, None]
        merit = np.abs(gap) / (FWHM_PER_SD * (sds[0] + sds[1]))
        covariance = self.model.covariance() * _inflation(self.chi_square, self.degrees_of_freedom)
        return merit, merit * np.sqrt(np.einsum("ip,pq,iq->i", slopes, covariance, slopes))


def fit(
    events: Events,
    signal_side: str | None = None,
    *,
    background: Events | None = None,
    low: float | None = None,
    high: float | None = None,
    progress: Progress = silent,
) -> Fit:
    """Fit both bands, their spectra and a floor of outliers, with no starting values.

    `events` is a mixed run, and `signal_side` says which band is the signal: "below" in prompt fraction (the
    default; neutrons, alphas) or "above" (nuclear recoils in noble liquids). With a pure `background` run,
    `events` is the signal's run, which may hold background too. Raises `FitError` with the reason.
    """
    if signal_side not in (None, "above", "below"):
        raise invalid("signal_side", 'must be "above" or "below".')
    samples = [checked_events(each) for each in (events, background) if each is not None]
    edges = _edges(samples, low, high)
    binned = [histogram(each, edges, stage(progress, 0, 0.2)) for each in samples]
    seeds, mixed, side = starting_bands(binned, signal_side)
    if low is None and high is None and background is None:
        check_no_island(binned[0])
    notes = []

    # Noise and the trigger distort the bands at the lowest totals, so the range starts where the model holds.
    first = 0
    for attempt in range(5):
        runs = [Run(each.rows(first), pure) for each, pure in zip(binned, (None if mixed else 1.0, 0.0), strict=False)]
        model = BandModel(runs, seeds)
        model.maximise(stage(progress, 0.2 + 0.08 * attempt, 0.28 + 0.08 * attempt), tolerance=2)
        bad = badly_described(model)
        # Only rows under the first clear slice are given up.
        lowest = np.flatnonzero(bad & (model.runs[0].binned.total < seeds[0][0][0]))
        if low is not None or not lowest.size or bad.size - lowest[-1] <= _LEAST_ROWS:
            break
        first += int(lowest[-1] + 1 if attempt else max(lowest[-1] // 2, 1))
    check_two_bands(model)
    if first:
        left_out = sum(int(each.counts[:first].sum()) for each in binned)
        if left_out > 0.5 * sum(each.counts.sum() for each in binned):
            crowded = binned[0].total[np.argmax(binned[0].counts.sum(axis=1)[:first])]
            raise FitError(
                f"There seem to be three populations: most events lie below a total of {model.low:.3g}, crowded near "
                f"{crowded:.3g}, where two bands do not describe them. They may be neutron captures, an alpha line or "
                f"noise. To fit the bands above them, set the low end of the range to {model.low:.3g}."
            )
        notes.append(
            f"{left_out:,} events below a total of {model.low:.3g} were left out: two Gaussian bands do not describe "
            "them, as happens near a trigger threshold or in noise."
        )

    model.rebin()
    sharpening = align_with_engine(model, side, 1.0)
    model.maximise(stage(progress, 0.6, 0.7), tolerance=0.2)
    check_populations(model)
    _drop_unneeded_floors(model)
    model.drop_unneeded_terms()
    for step in range(2):
        model.maximise(stage(progress, 0.7 + 0.1 * step, 0.8 + 0.1 * step), tolerance=0.2)
        align_with_engine(model, side, sharpening)
    model.maximise(stage(progress, 0.9, 1))
    return _result(
        model,
        scenario_of(model, side, sharpening),
        notes,
        sum(map(len, samples)) - sum(int(each.counts.sum()) for each in binned),
    )


def _edges(samples: list[Events], low: float | None, high: float | None) -> Floats:
    """By default over all but the sparsest ends of the range that the runs share."""
    ranges = []
    for each in samples:
        totals = thinned(each.total, 300_000)
        ranges.append(np.quantile(totals[totals > 0], [0.002, 1 - max(15 / len(each), 1e-4)]))
    first, last = max(each[0] for each in ranges), min(each[1] for each in ranges)
    top = rounded(last, 3) if high is None else checked_number("high", high, least=1e-300)
    bottom = rounded(max(first, top / 2000), 3) if low is None else max(checked_number("low", low, least=0), top / 1e5)
    if not bottom < top / 1.02:
        raise FitError(
            f"There is no range of totals to fit, from {bottom:g} to {top:g}. Runs must overlap, and low be below high."
        )
    edges = total_edges(min(samples, key=len).total, bottom, top)
    if edges.size <= _LEAST_ROWS:
        raise FitError(
            f"There are too few events between totals of {bottom:g} and {top:g}. Widen the range, or take a longer run."
        )
    return edges


def _drop_unneeded_floors(model: BandModel) -> None:
    for run, block in zip(model.runs, model.floors, strict=True):
        with_floor, run.has_floor = model.deviance(), False
        run.has_floor = model.deviance() - with_floor > _FLOOR_EVIDENCE
        model.free[block] = run.has_floor


def _inflation(chi_square: float, freedom: int) -> float:
    """Variances grow by χ²/ndf where the misfit is beyond chance."""
    beyond_chance = ndtr((freedom - chi_square) / np.sqrt(2 * max(freedom, 1))) < 1e-3
    return chi_square / freedom if beyond_chance and freedom else 1.0


def _result(model: BandModel, scenario: Scenario, notes: list[str], outside: int) -> Fit:
    chi_square, freedom = 0.0, -int(model.free.sum())
    for index, run in enumerate(model.runs):
        expected = model.expected(index)[0]
        used = expected >= 5
        chi_square += float(((run.counts - expected) ** 2 / expected)[used].sum())
        freedom += int(np.maximum(used.sum(axis=1) - (1 + (run.pure is None)) * (used.sum(axis=1) > 8), 0).sum())
    freedom, events = max(freedom, 0), int(sum(run.counts.sum() for run in model.runs))
    if (inflation := _inflation(chi_square, freedom)) > 1:
        notes.append(
            f"The bands are not exactly Gaussian, so the uncertainties are widened by a factor of {inflation**0.5:.2f}."
        )
    if len(model.runs) == 1 and (merged := model.runs[0].binned.edges[1:][row_merits(model) < 0.4]).size:
        notes.append(f"Up to a total of {merged[-1]:.3g} the bands merge, so their split there rests on the model.")
    if outside:
        notes.append(
            f"{outside:,} events lie at the sparse ends of the range, or outside the one chosen, and were left out."
        )
    if not scenario.background[0].outliers:
        seen = class_counts(model)[0][1].sum()
        notes.append(f"No outliers stand out. This run cannot rule out a floor of leakage below about {3 / seen:.0e}.")
    elif len(model.runs) == 1:
        notes.append(
            "A mixed run cannot tell whose outliers they are. All are counted as background, "
            "which errs towards more leakage."
        )
    paths = ["noise", *(f"{role}.{key}" for role in ROLES for key in getattr(scenario, role)[0].model_fields_set)]
    about = {
        "status": "derived",
        "source": f"Fitted to {events:,} events.",
        "range": f"Totals from {model.low:.3g} to {model.high:.3g}.",
    }
    sources = [{"field": path, **about} for path in sorted(paths)]
    scenario = scenario.with_changes(
        uncertainties_of(model, scenario, inflation) | {"title": "Fitted detector", "sources": sources}
    )
    return Fit(scenario, float(model.low), float(model.high), events, chi_square, freedom, tuple(notes), model)
