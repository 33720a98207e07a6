"""How a text file spells its numbers: the decimal mark, and separators of thousands."""

import re
from collections.abc import Sequence

from ...errors import DataError

NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|0[xX][\da-fA-F]+|[-+]?(nan|inf)", re.IGNORECASE)
_LOOSE_NUMBER = re.compile(r"[-+−(]?[.,]?\d[\d.,'’ \u00a0\u2009\u202f]*[%)]?")
# Separators of thousands that are never decimal marks.
_GAPS = "'’\u00a0\u2009\u202f "
GROUPED = re.compile(rf"[-+−]?[1-9]\d{{0,2}}([.,{_GAPS}])\d{{3}}(?:\1\d{{3}})*(?:(?!\1)[.,]\d+)?")
_LEAST_MARKED_CELLS = 10


def numeric(cells: Sequence[str]) -> tuple[bool, ...]:
    """Whether each cell looks like a number, even a malformed one."""
    return tuple(bool(NUMBER.fullmatch(cell) or _LOOSE_NUMBER.fullmatch(cell)) for cell in cells)


def marks(rows: list[list[str]], delimiter: str) -> tuple[str, str]:
    """The decimal mark, and the point or comma that separates thousands, if one does."""
    columns = [
        [row[index] for row in rows if row[index:] and (NUMBER.fullmatch(row[index]) or GROUPED.fullmatch(row[index]))]
        for index in range(max(map(len, rows)))
    ]
    for mark, other in (",.", ".,"):
        if _separates_thousands(columns, mark, other, delimiter):
            return other, mark
    cells = [cell for column in columns for cell in column]
    return "," if sum("," in cell for cell in cells) > sum("." in cell for cell in cells) else ".", ""


def _could_group(cell: str, mark: str) -> bool:
    return (found := GROUPED.fullmatch(cell)) is not None and found[1] == mark


def _separates_thousands(columns: list[list[str]], mark: str, other: str, delimiter: str) -> bool:
    using = [column for column in columns if any(mark in cell for cell in column)]
    marked = [cell for column in using for cell in column if mark in cell]
    if not marked or not all(_could_group(cell, mark) for cell in marked):
        return False
    if any(cell.count(mark) > 1 or other in cell for cell in marked):
        return True
    beside = [cell.lstrip("+-−") for column in using for cell in column if mark not in cell]
    has_other_decimals = any(other in cell and not _could_group(cell, other) for column in columns for cell in column)
    if has_other_decimals and not any(other in cell for cell in beside):
        return True
    # Decimals are padded with zeros in a whole column or not at all, so "480" beside "1,200" means thousands.
    mixed = bool(beside) and all(cell.isdecimal() and len(cell) < 4 for cell in beside)
    padded = any(cell.endswith("0") for cell in marked)
    reaches_hundreds = any(len(cell) == 3 for cell in beside)
    if mixed and padded and reaches_hundreds and len(marked) >= _LEAST_MARKED_CELLS and (mark, delimiter) != (".", ","):
        return True
    # Points are taken as decimal unless whole numbers mix in just as they would with thousands.
    if mark == "," or (
        mixed and min(len(marked), len(beside)) > 3 and (delimiter == ";" or (padded and delimiter != ","))
    ):
        raise DataError(
            f'has "{marked[0]}", in which "{mark}" could mark decimals or thousands, and its other numbers do not '
            "settle which. Save it with decimal points and no thousands separators."
        )
    return False


def without_separators(text: bytes, delimiter: str, thousands: str) -> bytes:
    """Remove separators of thousands, but only from well-formed cells, so that a malformed number is still reported."""
    for mark in thousands + _GAPS:
        sign = mark.encode()
        if sign not in text:
            continue
        # The delimiter is part of a number only within quotes.
        edge = b'"' if mark == delimiter else rb'\s"' + re.escape(delimiter.encode())
        number = rb"[-+]?[1-9]\d{0,2}(?:%b\d{3})+(?:[.,]\d+)??" % re.escape(sign)
        cell = rb'(?<=")(%b)(?=")' % number if mark == delimiter else rb"(?<![^%b])(%b)(?![^%b])" % (edge, number, edge)
        pieces = re.split(cell, text)
        pieces[1::2] = [piece.replace(sign, b"") for piece in pieces[1::2]]
        text = b"".join(pieces)
    return text
