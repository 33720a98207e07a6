"""A fit's predictions against what was counted, along the total."""

import numpy as np

from psdcore import Counted, CutCheck, Fit, Floats, Scenario, SliceMerits

from ..text.words import axis_label
from .chart import Axis, Chart, Column, Series, area, decades, line, linear_axis, log_axis, points, stems, steps
from .data import log10


def _total_axis(low: float, high: float, scenario: Scenario) -> Axis:
    return Axis(axis_label("Total", scenario.units.total), np.log10(low), np.log10(high), log=True)


def _with_bars(x: Floats, y: Floats, low: Floats, high: Floats, label: str) -> tuple[Series, Series]:
    return Series("line", *stems(x, low, high), "ink", size=1), points("ink", x, y, label, 6)


def merit(fit: Fit, slices: SliceMerits, scenario: Scenario) -> Chart:
    mains = [each for each in fit.populations if each.key == each.role] or fit.populations
    low, high = max(each.low for each in mains), min(each.high for each in mains)
    low, high = (low, high) if low < high else (fit.low, fit.high)
    totals, x = np.geomspace(low, high, 60), _total_axis(low, high, scenario)
    (value, error), along = fit.figure_of_merit(totals), np.log10(totals)
    seen, bar = slices.figure_of_merit, slices.error
    return Chart(
        "Figure of merit of the bands",
        x,
        linear_axis("Separation / sum of FWHM", 0, np.minimum(value + error, 1.3 * value), seen + bar, parts=6),
        (
            area("muted", along, value + error, value - error, 0.3, "68% interval"),
            line("muted", along, value),
            *_with_bars(np.log10(slices.low * slices.high) / 2, seen, seen - bar, seen + bar, "Single slices"),
        ),
        (Column(x.label, along, True), Column("Figure of merit", value), Column("Standard error", error)),
        caption="Each slice is fitted alone, with two normal peaks.",
    )


def count_charts(check: CutCheck, scenario: Scenario) -> dict[str, Chart]:
    x, edges = _total_axis(check.edges[0], check.edges[-1], scenario), np.log10(check.edges)
    centres = (edges[:-1] + edges[1:]) / 2

    def chart(title: str, seen: Floats, predictions: list[tuple[str, str, Floats]], extra: list[Series]) -> Chart:
        curves = {label: decades(logs) for _, label, logs in predictions}
        lines = [line(colour, *steps(edges, curves[label]), label) for colour, label, _ in predictions]
        ends = log10(np.maximum(seen - np.sqrt(seen), 0.1) * (seen > 0)), log10(seen + np.sqrt(seen))
        return Chart(
            title,
            x,
            log_axis("Events in the bin", log10(seen), *(np.maximum(each, -3) for each in curves.values()), -1),
            (*extra, *lines, *_with_bars(centres, log10(seen), *ends, "Seen")),
            (
                Column(x.label, centres, True),
                Column("Seen", seen),
                *(Column(name, each, True) for name, each in curves.items()),
            ),
            bins=(edges,),
        )

    untested = []
    if check.extrapolated_from is not None:
        untested = [area("muted", [np.log10(check.extrapolated_from), x.high], [12, 12], -4, 0.16, "Under one leak")]
    past = [("muted", "Predicted", check.log_passed), ("background", "Leakage", check.log_leaked)]
    charts = {"past": chart("Events past the cut", check.passed.astype(float), past, untested)}
    if np.isfinite(check.log_between).any():
        between = [("muted", "Predicted", check.log_between)]
        charts["between"] = chart("Events over 3 sd from both bands", check.between.astype(float), between, [])
    return charts


def rejection(counted: Counted, scenario: Scenario) -> Chart:
    edges = np.log10([*counted.low, counted.high[-1]])
    x, centres = _total_axis(counted.low[0], counted.high[-1], scenario), (edges[:-1] + edges[1:]) / 2
    logs = counted.log_leakage, counted.log_lower_limit, counted.log_upper_limit, counted.log_predicted
    seen, lower, upper, predicted = decades(logs)
    y = log_axis("Share that passes", seen, upper, np.maximum(predicted, np.min(upper) - 2))
    return Chart(
        "Leakage counted in the pure run",
        x,
        y,
        (
            line("background", *steps(edges, predicted), "Predicted"),
            *_with_bars(centres, seen, np.maximum(lower, y.low), np.where(counted.events, upper, np.nan), "Counted"),
        ),
        (
            Column(x.label, centres, True),
            *(
                Column(name, values, True)
                for name, values in zip(
                    ("Counted", "Lower limit", "Upper limit", "Predicted"), (seen, lower, upper, predicted), strict=True
                )
            ),
        ),
        caption="Bars end at the exact 90% limits. One with no point had no event.",
        bins=(edges,),
    )
