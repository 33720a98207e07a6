"""The numbers of a chart or a study as CSV, with their units and what made them.

Metadata goes in the first row of extra columns, so that the file is still plain CSV.
"""

import math
from typing import Any

import numpy as np

import psdcore
from psdcore import Floats

from ..findings import Columns, Scenarios, listed
from ..plots.chart import Axis, Chart, Column
from ..state.catalogue import Catalogue
from ..text.words import LN10
from .spreadsheet import csv_bytes

Table = dict[str, list[Any]]


def study_table(columns: Columns, scenarios: Scenarios) -> bytes:
    table = listed(columns)
    for name, values in list(table.items()):
        if name.startswith("log_"):
            plain = [_plain(each / LN10) if isinstance(each, float) else None for each in values]
            table.setdefault(name.removeprefix("log_"), plain)
    if scenario := scenarios.get(""):
        units = {name: getattr(scenario.units, name) for name in ("total", "energy", "exposure")}
        table |= {f"unit_of_{name}": [unit] for name, unit in units.items() if unit}
    return _with_origin(table, scenarios)


def chart_table(chart: Chart, scenarios: Scenarios) -> bytes:
    """The chart's visible data as CSV. Each pinned scenario has columns of its own, at its own points."""
    table = _table_of(chart, chart)
    for name, pinned in chart.pins:
        table |= {f"{name[0]}: {label}": values for label, values in _table_of(pinned, chart).items()}
    marked = {handle.key: [10**handle.x if chart.x.log else handle.x] for handle in chart.handles}
    return _with_origin(table | marked | {"plot": [chart.title], "y axis": [chart.y.label]}, scenarios)


def _table_of(chart: Chart, shown: Chart) -> Table:
    columns = [each for each in chart.columns if not each.is_of_pin]
    rows, edges = np.ones(columns[0].values.size if columns else 0, bool), list[Column]()
    for index, (axis, column) in enumerate(zip(shown.shown(), chart.placing_columns(), strict=True)):
        if column is not None and shown.view:
            rows &= _inside(
                axis, np.log10(np.maximum(column.values, 1e-300)) if axis.log > column.log else column.values
            )
        if column is not None and index < len(chart.bins):
            ends = np.sort(chart.bins[index])
            above = np.clip(ends.searchsorted(column.values), 1, ends.size - 1)
            edges += [
                Column(f"{column.label}, {name} edge", ends[above + step], column.log)
                for name, step in (("low", -1), ("high", 0))
            ]
    kept = [Column(each.label, each.values[rows], each.log) for each in (*columns, *edges)]
    kept += _curves_without_column(chart, columns)
    table = {f"log10 of {each.label}" if each.log else each.label: each.values.tolist() for each in kept}
    return table | {each.label: list(map(_plain, each.values.tolist())) for each in kept if each.log}


def _inside(axis: Axis, values: Floats) -> Any:
    return (axis.low <= values) & (values <= axis.high)


def _curves_without_column(chart: Chart, columns: list[Column]) -> list[Column]:
    """An x and a y column for each labelled curve that the chart's own columns do not hold."""
    with np.errstate(all="ignore"):
        tabulated = [np.float32(form) for each in columns for form in (each.values, 10 ** (each.values * each.log))]
    found = []
    for series in chart.series:
        drawn = np.isfinite(series.x) & np.isfinite(series.y)
        is_shading = series.mark == "area" and series.x.size <= 2
        if not series.label or is_shading or (series.colour.startswith("pin") and chart.pins) or not drawn.any():
            continue
        if series.floor is None and any(np.isin(np.float32(series.y[drawn]), each).all() for each in tabulated):
            continue
        found.append(Column(f"{series.label}: {chart.x.label}", series.x[drawn], chart.x.log))
        found.append(Column(f"{series.label}: {chart.y.label}", series.y[drawn], chart.y.log))
        if series.floor is not None and series.floor.any():
            found.append(Column(f"{series.label}: other edge", series.floor[drawn], chart.y.log))
    return found


def _plain(exponent: float) -> float | str:
    """10^exponent. Beneath the smallest float it is written out, though a program will read it as 0."""
    if -300 < exponent < 300 or not math.isfinite(exponent):
        return float(f"{10**exponent:.13g}")
    return f"{10 ** (exponent % 1):.6f}e{math.floor(exponent)}"


def _with_origin(table: Table, scenarios: Scenarios) -> bytes:
    """The table as CSV, with psdcore's version and each scenario as a link's query, for `psdcore.from_query`."""
    table = table | {"psdcore_version": [psdcore.__version__]}
    for name, scenario in scenarios.items():
        query = psdcore.to_query(scenario, Catalogue().nearest_preset(scenario, psdcore.DEFAULT_PRESET))
        # Without commas, readers that know no quoting still find the columns.
        table[f"scenario {name}".strip()] = [query.replace(",", "%2C")]
    length = max(map(len, table.values()))
    return csv_bytes({name: [*values, *[""] * (length - len(values))] for name, values in table.items()})
