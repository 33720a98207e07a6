"""The charts of a background budget."""

import math
from collections.abc import Sequence

import numpy as np

import psdcore
from psdcore import Budget, Scenario

from ..text.words import axis_label, capitalised, events_name, fraction_name, shown_fraction
from .chart import Axis, Chart, Column, Series, decades, guide, line, linear_axis, log_axis
from .populations import class_label, log_columns, run_limit, styles, thin_lines


def _total_axis(scenario: Scenario, *values: float | psdcore.Floats) -> Axis:
    return linear_axis(axis_label("Total", scenario.units.total), *values, parts=25)


def leak_chart(plan: Budget) -> Chart:
    scenario = plan.scenario.with_changes({"region": None})
    start, end = plan.low / 2, min(plan.high, 2 * plan.low + plan.high / 20)
    edges = np.union1d(np.linspace(start, end, 13), [plan.low, plan.high])
    in_bins = psdcore.spectrum(scenario, edges).log_background_contributions
    limits = psdcore.log_spectrum_limit(scenario, edges)
    edges = edges[:-1][edges[:-1] <= end]
    if limits is not None:
        limits = np.logaddexp.accumulate(limits[::-1])[::-1][: edges.size] + math.log(
            scenario.expected_events("background")
        )
    limit, of_limit = run_limit(edges, limits)
    above = np.logaddexp.accumulate(in_bins[:, ::-1], axis=1)[:, ::-1][:, : edges.size]
    above += math.log(scenario.expected_events("background"))
    leaked, parts = decades(np.logaddexp.reduce(above)), decades(above)
    goal = math.log10(plan.events)
    x = linear_axis(axis_label("Energy threshold, as a total", scenario.units.total), edges, parts=25)
    y = log_axis(
        f"{capitalised(events_name(scenario, 'background'))} that leak",
        np.maximum(leaked, goal - 6),
        goal,
        *(each.y for each in limit),
    )
    return Chart(
        "The energy threshold sets the leaked background",
        x,
        y,
        (
            guide("muted", [x.low, x.high], [goal] * 2, "Budget"),
            guide("ink", [plan.low] * 2, [y.low, y.high], "Lowest energy threshold", "solid"),
            *limit,
            *thin_lines(scenario, ((edges, each) for each in parts), "background"),
            line("background", edges, leaked, class_label(scenario, "background") * (len(parts) > 1)),
        ),
        (
            Column(x.label, edges),
            Column("Events above it", leaked, True),
            *log_columns(scenario, parts, "background"),
            *of_limit,
        ),
    )


def _styled(index: int, x: psdcore.Floats, y: psdcore.Floats, name: str) -> Series:
    return Series("line", x, y, ("ink", "pin1")[index], name, "solid" if index else "dotted", 2.25)


def cut_chart(scenario: Scenario, plans: dict[str, Scenario]) -> Chart:
    regions = np.array([psdcore.counted_range(plan) for plan in plans.values()])
    lowest, high = regions[:, 0].min(), regions[:, 1].max()
    totals = psdcore.default_totals(scenario, max(0.7 * lowest, high / 100), high, 36)
    ends = regions[regions >= totals[0]]
    totals = np.union1d(totals, np.ceil(ends) if scenario.noise.is_discrete else ends)
    scans = [psdcore.scan(plan, totals) for plan in plans.values()]
    bands = [
        style.line(totals, shown_fraction(scenario, band.mean / totals), size=1.5)
        for style, band in zip(styles(scenario), scans[0].populations, strict=True)
    ]
    cuts = [
        _styled(
            index,
            totals,
            np.where((totals >= low) & (totals <= top), shown_fraction(scenario, scan.threshold / totals), np.nan),
            name,
        )
        for index, (name, (low, top), scan) in enumerate(zip(plans, regions, scans, strict=True))
    ]
    if (far_edge := scans[0].far_edge) is not None:
        cuts.append(guide("muted", totals, shown_fraction(scenario, far_edge / totals), "Far edge"))
    x = _total_axis(scenario, totals)
    return Chart(
        "The cuts, within their regions",
        x,
        linear_axis(capitalised(fraction_name(scenario)), *(each.y for each in (*bands, *cuts)), headroom=0.05),
        (*bands, *cuts),
        (Column(x.label, totals), *(Column(each.label, each.y) for each in (*bands, *cuts))),
    )


def efficiency_chart(scenario: Scenario, names: list[str], results: Sequence[psdcore.Efficiency]) -> Chart:
    lines = [
        _styled(index, result.energy, np.exp(result.log_efficiency), name)
        for index, (name, result) in enumerate(zip(names, results, strict=True))
    ]
    x = linear_axis(axis_label("Deposited energy", scenario.units.energy), results[0].energy, parts=25)
    return Chart(
        f"Efficiency for {scenario.members('signal')[0].name}",
        x,
        Axis("Lands in the region and passes", 0, 1.04),
        tuple(lines),
        (Column(x.label, results[0].energy), *(Column(each.label, each.y) for each in lines)),
    )
