"""The charts of a sensitivity, of the spillovers, and of what noise costs."""

from collections.abc import Sequence

import numpy as np

from psdcore import Floats, MassCurve, Scenario, Spillover

from ..text.words import axis_label, capitalised, fraction_name, number, shown_fraction
from .bars import Bars, bar_chart
from .chart import Axis, Chart, Column, Series, area, decades, guide, line, linear_axis, log_axis, points

# A curve rises without bound towards light WIMPs, and is drawn up to this many decades over its lowest point.
_DRAWN_DECADES = 4.0


def _drawn(logs: Floats) -> Floats:
    return np.where(np.isfinite(logs), decades(logs), np.nan)


def mass_chart(curve: MassCurve, name: str, others: Sequence[tuple[str, str, MassCurve]], caption: str) -> Chart:
    """The limit against the WIMP's mass. `others` are further curves, as (name, colour, curve)."""
    x, y = np.log10(curve.mass), _drawn(curve.log_cross_section)
    series, columns = [line("signal", x, y, name)], [Column("WIMP mass (GeV)", x, True), Column(name, y, True)]
    if curve.log_band is not None:
        low, high = _drawn(curve.log_band)
        known = ~np.isnan(y)
        series.insert(0, area("signal", x[known], high[known], low[known], 0.2, "Uncertainties, 1 sd"))
        columns += [Column("1 sd down", low, True), Column("1 sd up", high, True)]
    for label, colour, other in others:
        along, values = np.log10(other.mass), _drawn(other.log_cross_section)
        series.append(Series("line", along, values, colour, label, "dotted" if colour == "ink" else "solid", 1.75))
        columns.append(Column(label, np.interp(x, along, values, np.nan, np.nan), True))
    heights = np.concatenate([each.y for each in series])
    lowest = np.nanmin(heights, initial=0.0)
    highest = max(np.nanmin(each.y, initial=0.0) if np.isfinite(each.y).any() else lowest for each in series)
    return Chart(
        "Sensitivity against the WIMP's mass",
        Axis("WIMP mass (GeV)", min(each.x.min(initial=9.0) for each in series) - 0.05, x.max() + 0.02, log=True),
        log_axis("Cross-section on a nucleon (cm²)", lowest - 0.1, np.minimum(heights, highest + _DRAWN_DECADES)),
        tuple(series),
        tuple(columns),
        caption=caption,
    )


def spillover_charts(scenario: Scenario, result: Spillover, limit_name: str) -> dict[str, Chart]:
    order = slice(None, None, -1 if scenario.display == "tail" else 1)
    cut = shown_fraction(scenario, result.fraction)[order]
    lost, leaked = decades([result.log_signal_spillover[order], result.log_background_spillover[order]])
    names = (
        f"{capitalised(scenario.label('signal'))} that fail",
        f"{capitalised(scenario.label('background'))} that pass",
    )
    x = linear_axis(f"Cut, as a {fraction_name(scenario)}", cut, parts=25)
    marked = [(name, point) for name, point in (("Crossover", result.crossover), ("Best limit", result.best)) if point]
    deepest = min([-3.0, *(float(decades(point.log_background_spillover)[0]) - 2 for _, point in marked)])
    y = log_axis("Spillover in the region", 0, lost, leaked, depth=max(-deepest, 6) if deepest > -np.inf else 12)

    def marks(axis: Axis) -> list[Series]:
        places = [shown_fraction(scenario, point.fraction) for _, point in marked]
        return [
            guide(
                "ink",
                [place] * 2,
                [axis.low, axis.high],
                f"{name}, {number(place)}",
                "dotted" if name == "Crossover" else "solid",
            )
            for (name, _), place in zip(marked, places, strict=True)
        ]

    dots = [
        points(role, shown_fraction(scenario, point.fraction), decades(getattr(point, f"log_{role}_spillover")))
        for _, point in marked
        for role in ("signal", "background")
    ]
    charts = {
        "spillover": Chart(
            "Spillover against the cut",
            x,
            y,
            (*marks(y), line("signal", cut, lost, names[0]), line("background", cut, leaked, names[1]), *dots),
            (Column(x.label, cut), Column(names[0], lost, True), Column(names[1], leaked, True)),
        )
    }
    if result.log_rate_limit is not None and np.isfinite(result.log_rate_limit).any():
        rate = _drawn(result.log_rate_limit[order])
        unit = scenario.units.exposure and f"per {scenario.units.exposure}"
        axis = log_axis(axis_label(f"Rate of {scenario.label('signal')}", unit), np.minimum(rate, np.nanmin(rate) + 2))
        charts["limit"] = Chart(
            capitalised(limit_name),
            x,
            axis,
            (*marks(axis), line("signal", cut, rate)),
            (Column(x.label, cut), Column(axis.label, rate, True)),
        )
    return charts


def costs_chart(title: str, names: Sequence[str], costs: Floats) -> Chart:
    """A bar for each source of noise. `costs` are in decades of leakage."""
    labels = [f"{capitalised(name)}: {cost:.2f}" for name, cost in zip(names, costs, strict=True)]
    x = linear_axis("Decades of leakage", 0, 0.1, costs, headroom=0.05)
    return bar_chart(title, x, labels, Bars("Decades", costs))
