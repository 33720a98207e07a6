"""The charts of measured events and their fit."""

import numpy as np

import psdcore
from psdcore import ROLES, CutCheck, Events, Fit, FitSlice, Floats, Scenario

from ..words import axis_label, capitalised, fraction_name, number, shown_fraction
from .chart import (
    Axis,
    Chart,
    Column,
    Image,
    Series,
    area,
    decades,
    guide,
    line,
    linear_axis,
    log_axis,
    points,
    stems,
    steps,
)

_PIXELS = 130, 170
_MOST_DRAWN = 3_000_000


def density(runs: list[Events], scenario: Scenario, fit: Fit | None) -> Chart:
    """A binned image, so that the browser never gets events. `scenario` gives the names and the cut."""
    stride = 1 + sum(map(len, runs)) // _MOST_DRAWN
    total, prompt = (np.concatenate([getattr(run, key)[::stride] for run in runs]) for key in ("total", "prompt"))
    along, up = np.log10(total), shown_fraction(scenario, prompt / total)
    low, high = np.quantile(along, [0.001, 0.9999])
    x = Axis(axis_label("Total", scenario.units.total), low - 0.02, high + 0.02, log=True)
    y = linear_axis(capitalised(fraction_name(scenario)), np.quantile(up, [0.002, 0.998]), headroom=0.1)
    counts = np.histogram2d(up, along, _PIXELS, [(y.low, y.high), (x.low, x.high)])[0] * stride
    image = np.log10(np.where(counts > 0, counts, np.nan))
    series: list[Series] = []
    if fit:
        totals = np.geomspace(fit.low, fit.high, 80)
        cut = shown_fraction(scenario, psdcore.scan(scenario, totals).threshold / totals)
        for role in ROLES:
            mean, sd = fit.band(role, totals)
            edges = [shown_fraction(scenario, mean + side * 2 * sd) for side in (-1, 1)]
            outline = [*np.log10(totals), np.nan, *np.log10(totals)], [*edges[0], np.nan, *edges[1]]
            series.append(line(role, *outline, f"{capitalised(scenario.label(role))} ± 2 sd"))
        series.append(Series("line", np.log10(totals), cut, "ink", "Cut", "dotted", 2))
    centres = [
        np.linspace(axis.low, axis.high, 2 * size + 1)[1::2] for axis, size in zip((x, y), _PIXELS[::-1], strict=True)
    ]
    filled = counts > 0
    grid_x, grid_y = (each[filled] for each in np.meshgrid(*centres))
    return Chart(
        "The events",
        x,
        y,
        tuple(series),
        (Column(x.label, grid_x, True), Column(y.label, grid_y), Column("Events", counts[filled])),
        image=Image(image, Axis("Events", 0, max(np.log10(max(counts.max(), 1)), 1), log=True), grey=True),
    )


def slice_charts(piece: FitSlice, scenario: Scenario) -> dict[str, Chart]:
    edges = shown_fraction(scenario, piece.edges)
    centres, expected = (edges[:-1] + edges[1:]) / 2, piece.signal + piece.background + piece.outliers
    x = linear_axis(capitalised(fraction_name(scenario)), edges, parts=25)
    pulls = _pulls(piece.observed, expected)
    seen = _log10(piece.observed)
    return {
        "slice": Chart(
            f"Totals from {number(piece.low, 3)} to {number(piece.high, 3)}",
            x,
            log_axis("Events in the bin", np.maximum(seen, -1), -1),
            (
                *(
                    line(role, centres, _log10(getattr(piece, role)), capitalised(scenario.label(role)))
                    for role in ROLES
                ),
                guide("muted", centres, _log10(piece.outliers), "Outliers" if piece.outliers.any() else ""),
                points("ink", centres, seen, "Seen", 4),
            ),
            (Column(x.label, centres), Column("Seen", piece.observed), Column("Fitted", expected)),
        ),
        "residuals": Chart(
            "Residuals of that slice",
            x,
            linear_axis("Seen less fitted, in sd", pulls, -3, 3, headroom=0.03, parts=6),
            (area("muted", [x.low, x.high], [2, 2], -2, 0.14, "± 2 sd"), points("ink", centres, pulls, size=4)),
            (Column(x.label, centres), Column("Residual", pulls)),
            caption=f"χ² = {piece.chi_square:.0f} in {piece.bins} bins.",
        ),
    }


def _log10(values: Floats) -> Floats:
    return np.log10(np.where(values > 0, values, np.nan))


def _pulls(observed: Floats, expected: Floats) -> Floats:
    """Anscombe's residuals, which are near normal for small counts too."""
    return np.asarray(2 * (np.sqrt(observed + 3 / 8) - np.sqrt(expected + 3 / 8)))


def _total_axis(fit: Fit, scenario: Scenario) -> Axis:
    return Axis(axis_label("Total", scenario.units.total), np.log10(fit.low), np.log10(fit.high), log=True)


def merit(fit: Fit, scenario: Scenario) -> Chart:
    totals, x = np.geomspace(fit.low, fit.high, 60), _total_axis(fit, scenario)
    (value, error), along = fit.figure_of_merit(totals), np.log10(totals)
    return Chart(
        "Figure of merit of the bands",
        x,
        linear_axis("Separation / sum of FWHM", 0, value + error, parts=6),
        (area("muted", along, value + error, value - error, 0.3, "68% interval"), line("muted", along, value)),
        (Column(x.label, along, True), Column("Figure of merit", value), Column("Standard error", error)),
    )


def count_charts(check: CutCheck, fit: Fit, scenario: Scenario) -> dict[str, Chart]:
    x, edges = _total_axis(fit, scenario), np.log10(check.edges)
    centres = (edges[:-1] + edges[1:]) / 2

    def chart(title: str, seen: Floats, predictions: list[tuple[str, str, Floats]], extra: list[Series]) -> Chart:
        curves = {label: decades(logs) for _, label, logs in predictions}
        lines = [
            (guide if label.endswith("alone") else line)(colour, *steps(edges, curves[label]), label)
            for colour, label, _ in predictions
        ]
        bars = stems(centres, _log10(np.maximum(seen - np.sqrt(seen), 0.1) * (seen > 0)), _log10(seen + np.sqrt(seen)))
        return Chart(
            title,
            x,
            log_axis("Events in the bin", _log10(seen), *(np.maximum(each, -3) for each in curves.values()), -1),
            (*extra, *lines, Series("line", *bars, "ink", size=1), points("ink", centres, _log10(seen), "Seen", 6)),
            (
                Column(x.label, centres, True),
                Column("Seen", seen),
                *(Column(name, each, True) for name, each in curves.items()),
            ),
        )

    untested = []
    if (start := check.extrapolated_from or check.band_extrapolated_from) is not None:
        label = "Extrapolation" if check.extrapolated_from else "Band extrapolated"
        untested = [area("muted", [np.log10(start), x.high], [12, 12], -4, 0.16, label)]
    past = [("muted", "Predicted", check.log_passed), ("background", "Leakage", check.log_leaked)]
    charts = {
        "past": chart(
            "Events past the cut",
            check.passed.astype(float),
            [*past, ("background", "Its band alone", check.log_leaked_by_band)],
            untested,
        )
    }
    if np.isfinite(check.log_between).any():
        between = [("muted", "Predicted", check.log_between), ("muted", "The bands alone", check.log_between_by_bands)]
        charts["between"] = chart("Events over 3 sd from both bands", check.between.astype(float), between, [])
    return charts
