"""A chart's numbers as text, for the read-out under the pointer."""

import math

import numpy as np

from ..text.words import LN10, from_log, plain_number
from .chart import Chart, Column

# Rows closer than this share of the frame cannot be told apart by a pointer. A zoom brings them back.
_ROWS_ALONG, _ROWS_ON_MAP = 2000, 60

Row = tuple[float | None, float | None, str]
"""A row's x and y position in the frame, from 0 to 1, and its text. None means anywhere along that axis."""


def readings(chart: Chart) -> list[Row]:
    places = {
        index: (column.values - axis.low) / (axis.high - axis.low)
        for index, (axis, column) in enumerate(zip(chart.shown(), chart.placing_columns(), strict=True))
        if column is not None
    }
    if not places:
        return []
    shares = np.column_stack(list(places.values()))
    rows = np.flatnonzero(((shares >= -1e-9) & (shares <= 1 + 1e-9)).all(axis=1))
    if rows.size > _ROWS_ALONG:
        cells = np.round(shares[rows] * (_ROWS_ALONG if len(places) == 1 else _ROWS_ON_MAP))
        rows = rows[np.unique(cells, axis=0, return_index=True)[1]]
    return [
        (
            float(places[0][row]) if 0 in places else None,
            float(places[1][row]) if 1 in places else None,
            "\n".join(_line(column, row) for column in chart.columns if not math.isnan(column.values[row])),
        )
        for row in rows.tolist()
    ]


def _line(column: Column, row: int) -> str:
    value = float(column.values[row])
    return f"{column.label}:  {from_log(value * LN10) if column.log else plain_number(value, 5)}"
