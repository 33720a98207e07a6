"""A spectrum or a curve, from a file or from pasted text."""

import io
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.progress import silent
from ..errors import DataError
from ..model.fields import MAX_ROWS
from ..numerics.arrays import Floats
from ..results import Result
from ..storage.links import number_text
from .columns import plain_name, preview_text
from .readers import File, Source, errors_naming, open_table, with_named_errors
from .readers.blocks import MOST_LINES, read_block
from .readers.table import Table

_X_NAMES = ("binen", "energy", "e", "x", "kev", "mev", "total")
_Y_NAMES = ("dnde", "density", "y", "weight", "counts", "rate", "drde", "fraction", "promptfraction")


@dataclass(frozen=True, eq=False)
class Tabulated(Result):
    """A spectrum or a curve as it was read: points, or bins if there is one more x than y.

    Attributes
    ----------
    x : ndarray
        The points, or the bins' edges, in increasing order.
    y : ndarray
        The values. A bin's is its height, not its count.
    """

    x: Floats
    y: Floats

    def as_curve(self) -> dict[str, Any]:
        """The mapping for a curve of kind "table"."""
        x = self.x if self.x.size == self.y.size else (self.x[:-1] + self.x[1:]) / 2
        return {"kind": "table", "x": x.tolist(), "y": self.y.tolist()}

    def as_prior(self, *, lines: bool = False) -> dict[str, Any]:
        """The mapping for a prior: a histogram if there are bins, and otherwise a table, or lines."""
        if self.x.size > self.y.size:
            counts = [float(f"{count:.14g}") for count in self.y * np.diff(self.x)]
            return {"kind": "histogram", "edges": self.x.tolist(), "counts": counts}
        return {
            "kind": "lines" if lines else "table",
            "energy": self.x.tolist(),
            "weight" if lines else "density": self.y.tolist(),
        }


def read_curve(source: Source, table: str | int | None = None) -> Tabulated:
    """A spectrum or a curve from a file of any format that `read_events` takes.

    It has two columns, three of adjoining bins (low, high, count), or the IAEA's or HEPData's layout.

    Parameters
    ----------
    source : str or path
        The file.
    table : str or int, optional
        If the file holds several: a sheet's name, or a block's name or number from 1.

    Returns
    -------
    Tabulated
        Its `as_prior` and `as_curve` give values for `Scenario.with_changes`.

    Raises
    ------
    ChoiceError
        If there are several and none is chosen.
    DataError
        If the file cannot be read.

    Examples
    --------
    >>> import numpy as np
    >>> import psdcore
    >>> np.savetxt("spectrum.csv", [[10, 3], [50, 1]], delimiter=",")
    >>> psdcore.read_curve("spectrum.csv").as_prior()
    {'kind': 'table', 'energy': [10.0, 50.0], 'density': [3.0, 1.0]}
    """
    opened = open_table(source, None if table is None else str(table), one_block=True)
    return _tabulated(opened, source.name if isinstance(source, File) else Path(source).name)


def parse_curve(text: str, table: str | int | None = None) -> Tabulated:
    r"""A spectrum or a curve from text, as `read_curve` takes it from a file.

    Parameters
    ----------
    text : str
        Delimited columns.
    table : str or int, optional
        If it holds several blocks: one's name, or its number from 1.

    Returns
    -------
    Tabulated

    Examples
    --------
    >>> import psdcore
    >>> psdcore.parse_curve("0 10 4\n10 30 6").as_prior()
    {'kind': 'histogram', 'edges': [0.0, 10.0, 30.0], 'counts': [4.0, 6.0]}
    """
    opener = partial(io.BytesIO, text.encode(errors="replace") + b"\n")
    with errors_naming("The table"):
        opened = read_block(opener, None if table is None else str(table))
    return _tabulated(with_named_errors(opened, "The table"), "The table")


def format_curve(x: tuple[float, ...], y: tuple[float, ...]) -> str:
    """Text that `parse_curve` reads back. With one more x than y, those are a histogram's edges and counts."""
    columns = (x, y) if len(x) == len(y) else (x[:-1], x[1:], y)
    return "\n".join("\t".join(map(number_text, row)) for row in zip(*columns, strict=True))


def _tabulated(table: Table, name: str) -> Tabulated:
    if table.rows > MOST_LINES:
        raise DataError(f"{name} has about {table.rows:,} rows, and the limit is {MAX_ROWS:,}.")
    names = list(map(plain_name, table.names))
    filled = [index for index in range(len(names)) if any(row[index] for row in table.preview)]
    # HEPData heads each uncertainty's two columns with a sign.
    filled = [index for index in filled if not re.search(r" [-+]'?$", table.names[index])]
    lows = [index for index in filled[:-2] if names[index].endswith("low") and names[index + 1].endswith("high")]
    named = [[names.index(word) for word in words if word in names][:1] for words in (_X_NAMES, _Y_NAMES)]
    if len(lows) == 1:
        chosen = [lows[0], lows[0] + 1, lows[0] + 2]
    elif all(named):
        chosen = named[0] + named[1]
    elif len(filled) in (2, 3):
        chosen = filled
    else:
        raise DataError(
            f"{name} has no clear pair of columns. Keep two, or head them x and y. They start:\n{preview_text(table)}"
        )
    *xs, y = (np.asarray(column, dtype=float) for column in table.load(chosen, silent))
    if (gaps := np.flatnonzero(np.isnan(np.array([*xs, y])).any(axis=0))).size:
        raise DataError(f"{name} lacks a number in row {gaps[0] + 1} of its data.")
    order = np.argsort(xs[0], kind="stable")
    if len(xs) == 1:
        return Tabulated(xs[0][order], y[order])
    low, high, y = xs[0][order], xs[1][order], y[order]
    if not np.allclose(low[1:], high[:-1], rtol=1e-9, atol=0) or (high <= low).any():
        raise DataError(f"{name} has three columns that are not adjoining bins (low, high, count). Keep two of them.")
    # HEPData's values are heights unless their heading says that they count.
    heading = table.names[chosen[2]].lower()
    counts = not lows or (
        re.search("count|events|entries", heading)
        and not re.search(r"/|\bper\b", heading.replace("/bin", "").replace("per bin", ""))
    )
    return Tabulated(np.append(low, high[-1]), y / (high - low) if counts else y)
