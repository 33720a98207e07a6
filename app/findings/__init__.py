"""A study's result in words, tables and charts: the same for the page, the terminal and reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from psdcore import Scenario

from ..plots.chart import Chart
from ..text.words import from_log, number

Columns = Mapping[str, Any]
"""Equally long columns by name. A name that starts with `log_` holds the natural logs of what it names."""
Scenarios = Mapping[str, Scenario]
"""Scenarios by name. The main one's name is ""."""


@dataclass(frozen=True, eq=False)
class Finding:
    """A study's result, ready to show. All its text is plain, with no HTML."""

    lead: str
    remarks: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    charts: Mapping[str, Chart] = field(default_factory=dict)
    tables: Mapping[str, Columns] = field(default_factory=dict)
    """By title. The first is the one that a command prints."""
    record: Mapping[str, Any] = field(default_factory=dict)
    """The single numbers, for programs."""
    scenarios: Scenarios = field(default_factory=dict)
    """The scenarios that saved tables record, if they are not just the one that was asked about."""


def listed(columns: Columns) -> dict[str, list[Any]]:
    return {
        name: values.tolist() if isinstance(values, np.ndarray) else list(values)
        for name, values in columns.items()
        if values is not None
    }


def readable(name: str, value: Any, *, ascii_only: bool = False) -> str:
    if value is None or isinstance(value, bool):
        return "–" if value is None else "yes" if value else "no"
    if isinstance(value, float) and name.startswith("log_"):
        return from_log(value, ascii_only=ascii_only)
    if isinstance(value, float):
        return number(value, 6).replace("−", "-") if ascii_only else number(value, 6)
    return f"{value:,}" if isinstance(value, int) else str(value)


def readable_rows(columns: Columns, *, ascii_only: bool = False) -> list[list[str]]:
    """The headings, then the rows."""
    lists = listed(columns)
    cells = ([readable(name, value, ascii_only=ascii_only) for value in values] for name, values in lists.items())
    return [[name.removeprefix("log_").replace("_", " ") for name in lists], *map(list, zip(*cells, strict=True))]
