"""Charts of horizontal bars, with a named row for each item."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from psdcore import Floats

from .chart import Axis, Chart, Column, Note, area, guide


class Bars(NamedTuple):
    """One bar in each row."""

    name: str
    ends: Floats
    colour: str = "background"
    opacity: float = 0.8


def bar_chart(title: str, x: Axis, names: Sequence[str], *sets: Bars, start: float = 0.0) -> Chart:
    """The first name is the top row. Several sets of bars get a legend, and a line at their `start`."""
    rows, several = -np.arange(len(names), dtype=float), len(sets) > 1
    y, indent = Axis("", rows[-1] - 0.55, 0.6), (x.high - x.low) / 160
    bars = [
        area(each.colour, [start, end], [row + 0.1] * 2, row - 0.3, each.opacity, each.name * (several and not row))
        for each in sets
        for row, end in zip(rows.tolist(), each.ends, strict=True)
    ]
    return Chart(
        title,
        x,
        y,
        (*bars, *[guide("ink", [start] * 2, [y.low, y.high], dash="solid")] * several),
        (*(Column(each.name, each.ends, x.log) for each in sets), Column("Rank", 1 - rows)),
        notes=tuple(Note(start + indent, row + 0.3, name, "left") for row, name in zip(rows, names, strict=True)),
        y_ticks=False,
        row_heights=rows,
    )
