"""Measured events, and what was fitted to them."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

import psdcore
from psdcore import ROLES, BandFit, Events, Fit, Rejection, Scenario

from ..plots import checks, data
from ..text.limits import limit_columns, limit_in_words
from ..text.words import capitalised, from_log, number, result_mark, share, with_unit
from . import Columns, Finding
from .events import passing_counts, reading_in_words

_DISTANCE_SD = 3.0


@dataclass(frozen=True)
class Checks:
    """What to show of a fit. None takes the fit's default."""

    slice_at: float | None = None
    acceptance: float | None = None
    """The signal acceptance at which the pure run is counted."""
    threshold: float | None = None
    """The lowest total that is counted."""
    fraction: float | None = None
    """The cut at which a pure run alone is counted."""


def with_total_unit(scenario: Scenario, unit: str) -> Scenario:
    """The scenario with `unit` for both its energy and its total, which are the same in a fitted scenario."""
    return scenario.with_changes({"units": {"total": unit, "energy": unit}})


def placeholder_scenario(unit: str) -> Scenario:
    """A placeholder scenario that carries just `unit`, for plots of events that have no scenario."""
    return with_total_unit(psdcore.preset(psdcore.DEFAULT_PRESET), unit)


def unfitted_finding(runs: list[Events], unit: str, reason: str) -> Finding:
    chart = data.density(runs, placeholder_scenario(unit), None)
    return Finding("These events were not fitted.", (reading_in_words(runs),), (reason,), {"density": chart})


def band_finding(run: Events, fit: BandFit, unit: str, asked: Checks, reason: str) -> Finding:
    """The finding for a run with one band, taken as pure background. `reason` says why there is no scenario."""
    names, main = placeholder_scenario(unit), fit.populations[0]
    counts = psdcore.count_beyond(fit, run, fraction=asked.fraction, distance=_DISTANCE_SD, low=asked.threshold)
    cut = f"more than {_DISTANCE_SD:g} sd {fit.signal_side} the band"
    if asked.fraction is not None:
        cut = f"{fit.signal_side} a prompt fraction of {number(asked.fraction)}"
    totals = _round_totals(fit)
    return Finding(
        f"This run shows one band, at a prompt fraction of {main.fraction:.3f} with an sd of {number(main.sd, 2)} at a "
        f"total of {with_unit(main.total, unit, 3)}. {_counted_in_words(counts, unit, f'lie {cut}')}",
        (reading_in_words([run]), _fit_in_words(fit)),
        (f"It is taken as pure background. {reason}", " ".join(fit.notes)),
        {
            "density": data.density([run], names, fit),
            **data.slice_charts(psdcore.fit_slice(fit, asked.slice_at or main.total), fit, names),
            "rejection": checks.rejection(counts.in_bins, names),
        },
        {
            "The band": {"total": totals} | dict(zip(("mean", "sd"), fit.band("background", totals), strict=True)),
            "Populations": _populations(fit),
            **_counted_tables(counts),
        },
        _record([run], fit),
    )


def fit_finding(runs: list[Events], fit: Fit, scenario: Scenario, asked: Checks) -> Finding:
    """The finding for a fit. `scenario` is the fitted one, perhaps with other names or another cut."""
    result, check, unit = psdcore.evaluate(scenario), psdcore.check_cut(fit, runs[-1], scenario), scenario.units.total
    merit, error = (float(each[0]) for each in fit.figure_of_merit(np.array([scenario.total])))
    digits = int(np.clip(-np.floor(np.log10(max(error, 1e-4))), 2, 4))
    passing, slices = passing_counts(runs, scenario), psdcore.slice_merits(fit)
    of_the_fit, matrix = fit.figure_of_merit(np.sqrt(slices.low * slices.high))[0], psdcore.confusion(fit, scenario)
    remarks = [
        f"{passing['passing_events']:,} of the {sum(map(len, runs)):,} events pass. The "
        f"{passing['events_outside_region']:,} outside the region do not, and have in_region = 0 in the saved events.",
        _further_in_words(fit),
        f"{limit_in_words(scenario, result)} {reading_in_words(runs)} {_fit_in_words(fit)}".strip(),
    ]
    charts = {
        "density": data.density(runs, scenario, fit, with_cut=True),
        **data.slice_charts(psdcore.fit_slice(fit, asked.slice_at or fit.scenario.total), fit, scenario),
        "merit": checks.merit(fit, slices, scenario),
        **checks.count_charts(check, scenario),
    }
    tables = _curve_tables(fit, scenario) | {
        "Figures of merit of single slices": asdict(slices) | {"of_the_fit": of_the_fit},
        "Populations": _populations(fit),
        "Confusion matrix": _confusion(fit, matrix),
    }
    if runs[1:]:
        counts = psdcore.count_rejection(scenario, runs[1], acceptance=asked.acceptance, low=asked.threshold)
        cut = "this cut" if asked.acceptance is None else f"a cut that keeps {100 * asked.acceptance:g}% of the signal"
        remarks.insert(0, _counted_in_words(counts, unit, f"of the pure run pass {cut}"))
        charts["rejection"] = checks.rejection(counts.in_bins, scenario)
        tables |= _counted_tables(counts)
    numbers = "total", "log_signal", "log_background", "log_background_limit"
    # The fit's error holds only for the fitted detector.
    figure = f"{merit:.{digits}f} ± {error:.{digits}f}" if scenario.matching_run() else f"{result.figure_of_merit:.2f}"
    return Finding(
        f"{'At' if result.in_region else 'Outside the region: at'} a total of {with_unit(scenario.total, unit)} the "
        f"figure of merit is {figure}. The cut keeps {share(result.log_signal)} of {scenario.label('signal')} and "
        f"passes {share(result.log_background)} of {scenario.label('background')}{result_mark(scenario, result)}.",
        tuple(remarks),
        (" ".join(filter(None, [*fit.notes, _merit_caution(slices, of_the_fit), _left_out_caution(fit, matrix)])),),
        charts,
        tables,
        _record(runs, fit)
        | {name: getattr(result, name) for name in numbers}
        | {"figure_of_merit": merit, "extrapolated_from": check.extrapolated_from, **passing},
        {"": scenario},
    )


def _merit_caution(slices: psdcore.SliceMerits, of_the_fit: psdcore.Floats) -> str:
    apart = np.abs(slices.figure_of_merit - of_the_fit) > np.maximum(2.5 * slices.error, 0.1 * of_the_fit)
    return (
        "Single slices give other figures of merit than the fit. They take two normal peaks for all their events, "
        "and so also hold tails and further populations."
    ) * bool(apart.sum() > apart.size / 2)


def _left_out_caution(fit: Fit, matrix: psdcore.Confusion) -> str:
    passing = sum(count for each, count in zip(fit.populations, matrix.passing, strict=True) if each.role not in ROLES)
    return f"About {passing:,.0f} of the events that pass are of populations that are left out." * bool(passing > 5)


def _record(runs: list[Events], fit: BandFit) -> dict[str, Any]:
    numbers = {name: getattr(fit, name) for name in ("low", "high", "events", "chi_square", "degrees_of_freedom")}
    return numbers | {"dropped": [dict(run.dropped) for run in runs]}


def _fit_in_words(fit: BandFit) -> str:
    return (
        f"{fit.events:,} with totals from {number(fit.low, 3)} to {number(fit.high, 3)} were fitted: "
        f"χ² = {fit.chi_square:,.0f} for {fit.degrees_of_freedom:,} degrees of freedom."
    )


def _further_in_words(fit: BandFit) -> str:
    parts = [
        f"{each.name} ({each.events:,.0f} events near a total of {number(each.total, 3)} and a prompt fraction of "
        f"{each.fraction:.2f}; {'counted as ' * (each.role in ROLES)}{each.role})"
        for each in fit.populations
        if each.key not in ROLES
    ]
    return f"Beside the two bands, the fit found: {', '.join(parts)}." * bool(parts)


def _counted_in_words(counts: Rejection, unit: str, fate: str) -> str:
    above = counts.above
    limits = f"under {from_log(above.log_upper_limit[0])} (the exact 90% limit)"
    if above.passed[0]:
        limits = f"{from_log(above.log_lower_limit[0])} to {from_log(above.log_upper_limit[0])} (exact 90% limits)"
    return (
        f"From a total of {with_unit(above.low[0], unit)} up, {above.passed[0]:,} of {above.events[0]:,} events "
        f"{fate}: a share of {limits}, where the fit gives {from_log(above.log_predicted[0])}."
    )


def _counted_tables(counts: Rejection) -> dict[str, Columns]:
    return {"Counted in each bin": asdict(counts.in_bins), "Counted above each threshold": asdict(counts.above)}


def _round_totals(fit: BandFit) -> psdcore.Floats:
    totals = np.linspace(np.sqrt(fit.low), np.sqrt(fit.high), 40) ** 2
    return np.unique([float(f"{total:.4g}") for total in totals])


def _curve_tables(fit: Fit, scenario: Scenario) -> dict[str, Columns]:
    totals = _round_totals(fit)
    scan = psdcore.scan(scenario, totals)
    cut = {"total": totals, "threshold": scan.threshold, "prompt_fraction": scan.threshold / totals}
    cut |= {"log_signal": scan.log_signal, "log_background": scan.log_background}
    cut |= {} if scan.far_edge is None else {"far_edge": scan.far_edge / totals}
    bands = {
        f"{role}_{name}": values
        for role in ROLES
        for name, values in zip(("mean", "sd"), fit.band(role, totals), strict=True)
    }
    merits = dict(zip(("figure_of_merit", "figure_of_merit_error"), fit.figure_of_merit(totals), strict=True))
    return {
        "The cut": cut | limit_columns(scan.log_background, scan.log_background_limit),
        "The bands": {"total": totals} | bands | merits,
    }


def _populations(fit: BandFit) -> Columns:
    keys = {"name": "name", "found_as": "key", "role": "role", "median_total": "total", "prompt_fraction": "fraction"}
    columns = {name: [getattr(each, key) for each in fit.populations] for name, key in (keys | {"sd": "sd"}).items()}
    events = [round(each.events) for each in fit.populations]
    return {"number": list(range(len(events))), **columns, "events": events}


def _confusion(fit: Fit, matrix: psdcore.Confusion) -> Columns:
    """The confusion matrix in fitted events, with a row for each true population."""
    names = [each.name for each in fit.populations]
    taken = {
        f"taken for {name}" + f" ({index})" * (names.count(name) > 1): column.round(1)
        for index, (name, column) in enumerate(zip(names, matrix.taken_for.T, strict=True))
    }
    failing = np.maximum(matrix.taken_for.sum(axis=1) - matrix.passing, 0)
    return {
        "population": list(map(capitalised, names)),
        "pass_the_cut": matrix.passing.round(1),
        "fail_it": failing.round(1),
    } | taken
