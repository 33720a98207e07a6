"""CSV that a spreadsheet cannot take for formulas."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any, TextIO


def write_csv(file: TextIO, columns: Mapping[str, Sequence[Any]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_formula_safe, columns))
    writer.writerows(map(_formula_safe, row) for row in zip(*columns.values(), strict=True))


def csv_bytes(columns: Mapping[str, Sequence[Any]]) -> bytes:
    text = io.StringIO()
    write_csv(text, columns)
    return text.getvalue().encode()


def _formula_safe(cell: Any) -> Any:
    """A leading apostrophe keeps text that starts like a formula as text. A missing number is an empty cell."""
    if isinstance(cell, str):
        return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
    return "" if cell != cell else cell
