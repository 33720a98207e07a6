"""Sweeps, solutions and comparisons."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import psdcore
from psdcore import Floats, Hold, Progress, Scenario, Sweep

from ..plots.chart import Axis, Chart, Column, decades, guide, line, linear_axis, log_axis, points
from ..plots.maps import map_chart
from ..plots.populations import run_limit
from ..text.labels import field_name, in_sentence, message_in_words
from ..text.limits import changed_caution, limit_caution, limit_columns, sweep_limits
from ..text.words import axis_label, energy_in_words, floor_in_words, from_log, limit_mark, number, share, with_unit
from . import Finding


def _column(scenario: Scenario, path: str, values: Floats) -> Column:
    """A swept field's values as a column, logarithmic if they step by a constant ratio."""
    label = axis_label(field_name(scenario, path), psdcore.numeric_fields(scenario)[path].unit)
    steps = np.diff(np.log(values)) if values.min() > 0 and values.size > 2 else np.zeros(1)
    geometric = bool(steps[0] != 0 and np.allclose(steps, steps[0], rtol=1e-6))
    return Column(label, np.log10(values) if geometric else values, geometric)


def _held(scenario: Scenario, result: Sweep) -> str:
    if result.scaled_energy is not None:
        return f"at {energy_in_words(scenario, result.scaled_energy)}"
    if {"total", "energy"} & set(result.fields):
        return "with all else held"
    return f"at a total of {with_unit(scenario.total, scenario.units.total)}"


def _line_chart(scenario: Scenario, result: Sweep) -> Chart:
    x, (kept, leaked) = (
        _column(scenario, result.fields[0], result.values[0]),
        decades([result.log_signal, result.log_background]),
    )
    axis = Axis(x.label, x.values.min(), x.values.max(), True) if x.log else linear_axis(x.label, x.values, parts=25)
    limit, of_limit = run_limit(x.values, sweep_limits(scenario, result))
    return Chart(
        f"Acceptance and leakage {_held(scenario, result)}",
        axis,
        log_axis("Share that passes", 0, kept, leaked),
        (line("signal", x.values, kept, "Acceptance"), line("background", x.values, leaked, "Leakage"), *limit),
        (
            x,
            Column("Total", result.total),
            Column("Acceptance", kept, True),
            Column("Leakage", leaked, True),
            *of_limit,
        ),
    )


def _table(scenario: Scenario, result: Sweep) -> dict[str, Any]:
    grids = np.meshgrid(*result.values, indexing="ij")
    names = "total", "threshold", "log_signal", "log_background"
    limits = sweep_limits(scenario, result)
    return (
        {path: grid.ravel() for path, grid in zip(result.fields, grids, strict=True)}
        | {name: getattr(result, name).ravel() for name in names}
        | limit_columns(result.log_background.ravel(), None if limits is None else limits.ravel())
    )


def sweep_finding(
    scenario: Scenario, axes: Mapping[str, Floats], hold: Hold, energy: float | None, progress: Progress
) -> Finding:
    result = psdcore.sweep(scenario, axes, hold=hold, energy=energy, progress=progress)
    columns = [_column(scenario, path, values) for path, values in zip(result.fields, result.values, strict=True)]
    charts = {}
    if len(columns) == 1:
        charts = {"sweep": _line_chart(scenario, result)} if columns[0].values.size > 1 else {}
    elif all(
        each.values.size > 1 and np.allclose(steps := np.diff(each.values), steps[0]) and steps[0] > 0
        for each in columns
    ):
        charts = {
            "map": map_chart(
                f"Leakage {_held(scenario, result)}",
                columns[0],
                columns[1],
                Column("Leakage", decades(result.log_background.T), True),
            ),
            "acceptance": map_chart(
                "Signal acceptance", columns[0], columns[1], Column("Acceptance", decades(result.log_signal.T), True)
            ),
        }
        if np.nanmax(kept := np.exp(result.log_signal)) - np.nanmin(kept) < 0.02:
            del charts["acceptance"]
    least = np.unravel_index(np.nanargmin(np.maximum(result.log_background, -1e300)), result.total.shape)
    where = " and ".join(
        f"{in_sentence(field_name(scenario, path))} {number(values[index])}"
        for path, values, index in zip(result.fields, result.values, least, strict=True)
    )
    blank = int(np.isnan(result.total).sum())
    highest, lowest = from_log(np.nanmax(result.log_background)), from_log(result.log_background[least])
    limits = sweep_limits(scenario, result)
    mark = limit_mark(result.log_background[least], None if limits is None else limits[least])
    course = f"runs from {highest} down to {lowest}{mark}. It is least with {where}"
    course = f"stays at {lowest}{mark} throughout" if highest == lowest else course
    return Finding(
        f"The leakage {_held(scenario, result)} {course}.",
        ("The total follows the light." * (result.scaled_energy is not None),),
        (f"{blank:,} of the points are left blank. {result.problem}" * bool(blank), limit_caution(scenario)),
        charts,
        {"Sweep": _table(scenario, result)},
        {"fields": result.fields, "scaled_energy": result.scaled_energy},
    )


def solve_finding(
    scenario: Scenario,
    path: str,
    leakage: float,
    bounds: tuple[float, float] | None,
    hold: Hold,
    energy: float | None,
    progress: Progress,
) -> tuple[Finding, Scenario]:
    found = psdcore.solve(scenario, path, leakage, bounds=bounds, hold=hold, energy=energy, progress=progress)
    path = found.field
    survey, name = found.survey, field_name(scenario, path)
    value = with_unit(found.value, psdcore.numeric_fields(scenario)[path].unit)
    kept = f"{share(found.log_signal)} of {scenario.label('signal')}"
    outcome = f"a leakage of {from_log(found.log_background)} and keeps {kept}"
    lead = f"{name} of {value} gives {outcome}, {_held(scenario, survey)}."
    if not found.reached:
        first, last = map(number, survey.values[0][[0, -1]])
        lead = (
            f"No value of {in_sentence(name)} from {first} to {last} gives "
            f"{from_log(math.log(leakage))} {_held(scenario, survey)}. The nearest is {value}, which gives {outcome}."
        )
        if found.log_background > math.log(leakage):
            lead += f" {floor_in_words(found.main_leak)}"
    chart = _line_chart(scenario, survey)
    goal = math.log10(leakage)
    marks = (
        guide("muted", [chart.x.low, chart.x.high], [goal] * 2, "Target"),
        points("ink", math.log10(found.value) if chart.x.log else found.value, decades(found.log_background)),
    )
    y = log_axis(chart.y.label, 0, goal, max(chart.y.low, 3 * goal))
    record = {key: getattr(found, key) for key in ("field", "value", "reached", "log_signal", "log_background")}
    finding = Finding(
        lead,
        cautions=(limit_caution(found.scenario),),
        charts={"solve": replace(chart, y=y, series=(*chart.series, *marks))},
        tables={"Across the range": _table(scenario, survey)},
        record=record | {"total": found.scenario.total, "scaled_energy": survey.scaled_energy},
    )
    return finding, found.scenario


def compare_finding(named: Sequence[tuple[str, Scenario]], hold: Hold) -> Finding:
    """Compare scenarios at the first one's energy or total."""
    names, scenarios, results = [named[0][0]], [named[0][1]], [psdcore.evaluate(named[0][1])]
    cautions = [f"{name}: {caution}" for name, each in named if (caution := changed_caution(each))]
    for name, scenario in named[1:]:
        try:
            results.append(psdcore.evaluate(moved := psdcore.alongside(scenario, named[0][1], hold)))
        except psdcore.PsdError as error:
            cautions.append(f"{name} is left out, since it cannot go there. {message_in_words(scenario, str(error))}")
        else:
            names, scenarios = [*names, name], [*scenarios, moved]
    quantities = "total", "threshold", "log_signal", "log_background", "figure_of_merit"
    differing = {path: row for path, row in psdcore.differences(scenarios).items() if path != "total"}

    def shown(value: object) -> object:
        return f"{len(value)} rows, {number(min(value))} to {number(max(value))}" if isinstance(value, tuple) else value

    first = scenarios[0]
    held = f"a total of {with_unit(first.total, first.units.total)}"
    if hold == "energy" and first.total > 0:
        held = energy_in_words(first, psdcore.scaled_energy(first))
    marks = [limit_mark(each.log_background, each.log_background_limit) for each in results]
    vouched = {"calibration_run": [mark.strip(" ()") or None for mark in marks]} if any(marks) else {}
    best = min(range(len(results)), key=lambda index: results[index].log_background)
    least = from_log(results[best].log_background)
    tied = [name for name, each in zip(names, results, strict=True) if from_log(each.log_background) == least]
    verdict = "leaks least" if len(tied) == 1 < len(names) else "leaks" if len(tied) == 1 else "leak alike"
    verdict += ", and least" * (1 < len(tied) < len(names))
    return Finding(
        f"At {held}, {' and '.join(tied)} {verdict}: {least}{marks[best]}, keeping {share(results[best].log_signal)}.",
        (f"The total of {names[0]} sets that energy." * (hold == "energy"),),
        tuple(cautions),
        tables={
            "Results": {"scenario": names}
            | {key: [getattr(result, key) for result in results] for key in quantities}
            | vouched,
            "What differs": {"field": list(differing)}
            | {f"{name} ": [shown(row[index]) for row in differing.values()] for index, name in enumerate(names)},
        },
        record={"differences": differing},
        scenarios=dict(named),
    )
