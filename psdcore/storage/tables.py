"""Two columns of numbers, as people type them or paste them from a spreadsheet."""

import re
from itertools import zip_longest

from ..errors import invalid
from ..model.fields import MAX_ROWS
from .links import number_text

_COULD_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def format_columns(first: tuple[float, ...], second: tuple[float, ...]) -> str:
    cells = zip_longest(map(number_text, first), map(number_text, second), fillvalue="")
    return "\n".join(f"{x}\t{y}".rstrip() for x, y in cells)


def parse_columns(text: str) -> tuple[list[float], list[float]]:
    """The two columns. Headings above them are skipped, and the last row may lack its second number."""
    lines = [(number, line.strip()) for number, line in enumerate(text.splitlines(), 1)]
    lines = [(number, line) for number, line in lines if line.strip(",; \t") and not line.startswith("#")]
    if len(lines) > MAX_ROWS + 100:
        raise invalid("", f"The table has {len(lines):,} rows, and the limit is {MAX_ROWS:,}.")
    rows = [(number, _cells(line)) for number, line in lines]
    while rows and not any(re.match(r"[-+]?[.,]?\d[\d.,eE+-]*$", cell) for cell in rows[0][1][:1]):
        del rows[0]
    commas = [cell for _, cells in rows for cell in cells if "," in cell]
    if commas and all(_COULD_BE_THOUSANDS.fullmatch(cell) for cell in commas):
        raise invalid(
            "", f"{commas[0]} could hold a decimal comma or a thousands separator. Write it without the comma."
        )
    columns: tuple[list[float], list[float]] = [], []
    for number, cells in rows:
        if len(cells) != 2 and (len(cells) != 1 or number != rows[-1][0]):
            raise invalid("", f"Line {number} has {len(cells)} value{'s' * (len(cells) != 1)}. Give two on each line.")
        for column, cell in zip(columns, cells, strict=False):
            try:
                column.append(float(cell.replace(",", ".")))
            except ValueError:
                raise invalid("", f'Line {number} has "{cell[:20]}", which is not a number.') from None
    return columns


def _cells(line: str) -> list[str]:
    """A comma separates only where nothing else does, or where a space follows it."""
    line = line.replace("\N{MINUS SIGN}", "-").strip(",; \t")
    cells = re.split(r"\s*[;\t]\s*|\s*,\s+|\s+,\s*|\s+", line)
    return [cell.strip('"') for cell in (cells if len(cells) > 1 else line.split(","))]
