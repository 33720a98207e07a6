"""Measured events, and the scenario that was fitted to them."""

import io
from dataclasses import replace

import numpy as np

import psdcore
from psdcore import ROLES, Events, Fit, Scenario

from ..plots import data as charts
from ..words import from_log, has_outliers, number, share, with_unit
from . import Finding


def named(scenario: Scenario, unit: str) -> Scenario:
    """Energy and total share one unit in a fitted scenario."""
    return scenario.with_changes({"units": {"total": unit, "energy": unit}})


def reading_in_words(runs: list[Events]) -> str:
    parts = []
    for name, run in zip(("events", "background events"), runs, strict=False):
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in run.dropped.items())
        above = int(np.count_nonzero(run.prompt > run.total))
        parts.append(
            f"{len(run):,} {name} were read, and {f'these were dropped: {reasons}' if reasons else 'none was dropped'}."
            + (f" {above:,} with a prompt integral above their total are kept." if above else "")
        )
    return " ".join(parts)


def unfitted_finding(runs: list[Events], unit: str, reason: str) -> Finding:
    names = named(psdcore.preset(psdcore.DEFAULT_PRESET), unit)
    return Finding(
        "These events were not fitted.",
        (reading_in_words(runs),),
        (reason,),
        {"density": charts.density(runs, names, None)},
    )


def fit_finding(runs: list[Events], fit: Fit, scenario: Scenario) -> Finding:
    """`scenario` is the fitted one, perhaps with other names or another cut."""
    result, check, unit = psdcore.evaluate(scenario), psdcore.check_cut(fit, runs[-1], scenario), scenario.units.total
    merit, error = (float(each[0]) for each in fit.figure_of_merit(np.array([scenario.total])))
    digits = int(np.clip(-np.floor(np.log10(max(error, 1e-4))), 2, 4))
    band_alone = (
        f", counting a floor of outliers. Its band alone would leak {from_log(result.log_background_band)}"
        * has_outliers(scenario)
    )
    tested = (
        "In a mixed run, leaked events hide among the signal, so their number is inferred." if len(runs) == 1 else ""
    )
    if (start := check.extrapolated_from or check.band_extrapolated_from) is not None:
        what = "the leakage" if check.extrapolated_from else "the band's own leakage"
        tested += f" Above a total of {number(start, 3)}, {what} is an extrapolation: under one such event is expected."
    totals = psdcore.default_totals(scenario, fit.low, fit.high, 40)
    totals = np.unique([float(f"{total:.4g}") for total in totals])
    scan = psdcore.scan(scenario, totals)
    merits = dict(zip(("figure_of_merit", "figure_of_merit_error"), fit.figure_of_merit(totals), strict=True))
    bands = {
        f"{role}_{name}": values
        for role in ROLES
        for name, values in zip(("mean", "sd"), fit.band(role, totals), strict=True)
    }
    cut = {"total": totals, "threshold": scan.threshold, "prompt_fraction": scan.threshold / totals}
    return Finding(
        f"At a total of {with_unit(scenario.total, unit)} the figure of merit is "
        f"{merit:.{digits}f} ± {error:.{digits}f}. "
        f"The cut keeps {share(result.log_signal)} of {scenario.label('signal')} and passes "
        f"{share(result.log_background)} of {scenario.label('background')}{band_alone}.",
        (
            reading_in_words(runs),
            f"{fit.events:,} with totals from {number(fit.low, 3)} to {number(fit.high, 3)} were fitted, "
            f"with the signal {scenario.signal_side} the cut in prompt fraction: χ² = {fit.chi_square:,.0f} for "
            f"{fit.degrees_of_freedom:,} degrees of freedom. {tested}",
        ),
        (" ".join(fit.notes),),
        {
            "density": charts.density(runs, scenario, fit),
            "merit": charts.merit(fit, scenario),
            **charts.count_charts(check, fit, scenario),
        },
        {
            "The cut": cut | {"log_signal": scan.log_signal, "log_background": scan.log_background},
            "The bands": {"total": totals} | bands | merits,
        },
        {name: getattr(fit, name) for name in ("low", "high", "events", "chi_square", "degrees_of_freedom")}
        | {"dropped": [dict(run.dropped) for run in runs], "extrapolated_from": check.extrapolated_from},
    )


def with_slice(finding: Finding, fit: Fit, scenario: Scenario, total: float) -> Finding:
    density, *others = finding.charts.items()
    sliced = charts.slice_charts(psdcore.fit_slice(fit, total), scenario)
    return replace(finding, charts=dict([density, *sliced.items(), *others]))


def events_csv(runs: list[Events], fit: Fit, scenario: Scenario) -> bytes:
    """Every event that was read, in order. The probability is empty outside the fitted range."""
    import pyarrow.csv  # Python's own writer would take a minute for ten million rows.

    file = io.BytesIO()
    for index, run in enumerate(runs):
        found = psdcore.classify(fit, run, scenario)
        probability = pyarrow.array(found.signal_probability.astype(np.float32), from_pandas=True)
        columns = {
            "total": run.total,
            "prompt": run.prompt,
            "pass": found.passes.astype(np.int8),
            "signal_probability": probability,
        }
        table = pyarrow.table(columns | ({"run": np.full(len(run), index, dtype=np.int8)} if len(runs) > 1 else {}))
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=index == 0))
    return file.getvalue()
