"""Works out from its first lines how a text file is laid out."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from ...errors import DataError
from .table import MAX_COLUMNS, PREVIEW_ROWS

SPACES = " "
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|0[xX][\da-fA-F]+|[-+]?(nan|inf)", re.IGNORECASE)
_LOOSE_NUMBER = re.compile(r"[-+−(]?[.,]?\d[\d.,'’ \u00a0\u202f]*[%)]?")
# A spreadsheet's error, such as #REF! or #N/A, is a faulty cell and no comment.
COMMENT = r"\s*#(?![A-Z/0]+[!?]|N/A)"
_COMMENT = re.compile(COMMENT)
_COMPASS = ("BOARD", "CHANNEL", "TIMETAG", "ENERGY", "ENERGYSHORT", "FLAGS")
_MAX_LINES = 400


@dataclass(frozen=True)
class Layout:
    delimiter: str
    """`SPACES` stands for any run of blanks."""
    decimal: str
    first_line: int
    """Of the data, counted from 0."""
    header_line: int | None
    names: tuple[str, ...]
    has_waveforms: bool
    """Whether rows go on after the named columns."""
    preview: tuple[tuple[str, ...], ...]


def _split(line: str, delimiter: str) -> list[str]:
    line = line.replace("\t", " ").strip() if delimiter == SPACES else line
    return [
        cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != "\t"), [])
    ]


def _numeric(cells: list[str]) -> tuple[bool, ...]:
    return tuple(bool(_NUMBER.fullmatch(cell) or _LOOSE_NUMBER.fullmatch(cell)) for cell in cells)


def _best_delimiter(lines: list[str]) -> str:
    def score(delimiter: str) -> tuple[bool, float]:
        rows = [_split(line[:2000], delimiter) for line in lines[-40:]]
        cells = [cell for row in rows for cell in row if cell]
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
        splits = sum(len(row) > 1 for row in rows) * 2 > len(rows)
        # Semicolons and tabs do not turn up inside numbers, as commas and blanks do.
        return splits and (numbers > 0 or delimiter in ";\t"), numbers / max(len(cells), 1) + (delimiter in ";\t")

    best = max((";", "\t", ",", SPACES, "|"), key=score)
    # Under a single heading, "0,83" is one number.
    single = (
        best == ","
        and all(map(_NUMBER.fullmatch, lines[-40:]))
        and not any(_numeric([lines[0]]))
        and not any("," in line for line in lines if not _NUMBER.fullmatch(line))
    )
    return best if score(best)[0] and not single else ";"


def layout_of(lines: list[str]) -> Layout:
    lines = lines[:_MAX_LINES]
    filled = {number: line.strip("\r\n") for number, line in enumerate(lines) if line.strip(' \t\r\n,;"')}
    body = [line.strip() for line in filled.values() if not _COMMENT.match(line)]
    if not body:
        raise DataError("holds no rows of numbers.")
    delimiter = _best_delimiter(body)
    rows = {number: _split(line, delimiter) for number, line in filled.items()}
    data = {number: row for number, row in rows.items() if any(_numeric(row)) and not _COMMENT.match(row[0])}
    if not data:
        raise DataError("holds no rows of numbers.")

    # The data starts at the first row that has numbers wherever most rows do.
    usual = Counter(_numeric(row[:8]) for row in reversed(data.values())).most_common(1)[0][0]
    first = next(
        number for number, row in data.items()
        if len(row) >= len(usual) - (not usual[-1]) and 2 * sum(_numeric(row[:8])) > sum(usual)
        and all(found or not cell or not wanted for cell, found, wanted in zip(row, _numeric(row), usual, strict=False))
    )  # fmt: skip
    # A row with numbers just above is data with a fault, which must not pass for a heading.
    for number in sorted((number for number in rows if number < first), reverse=True):
        cells = rows[number]
        if number not in data or not (len(cells) == len(rows[first]) or all(_numeric(cells))):
            break
        first = number
    sample = [row for number, row in data.items() if number >= first]
    width = Counter(map(len, sample)).most_common(1)[0][0]
    header_line, names = _header(
        {number: line for number, line in filled.items() if number < first}, delimiter, sample[0]
    )
    flags = next((index for index, cell in enumerate(sample[0][:7]) if cell.lower().startswith("0x")), None)
    if not names and flags in (3, 5):
        names = list(_COMPASS[5 - flags :])
    waveforms = flags is not None and width > flags + 2 and len(names) < width
    width = flags + 1 if waveforms and flags is not None else width
    if width > MAX_COLUMNS:
        raise DataError(
            f"has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Save the integrals without the waveforms."
        )
    sample = [row[:width] for row in sample]
    names = (names + [""] * width)[:width]
    preview = tuple(tuple((row + [""] * width)[:width]) for row in sample[:PREVIEW_ROWS])
    return Layout(delimiter, _decimal_mark(sample, delimiter), first, header_line, tuple(names), waveforms, preview)


def _header(above: dict[int, str], delimiter: str, first_row: list[str]) -> tuple[int | None, list[str]]:
    """The line with a name for most columns. Of two adjacent ones, the second holds units."""
    needed = min(sum(map(bool, first_row)), 6)
    candidates = {}
    for number, line in above.items():
        text = line.lstrip("#% ") if line.lstrip().startswith(("#", "%")) else line
        cells = _split(text, delimiter if delimiter in text or len(first_row) == 1 else SPACES)
        if (
            2 * sum(map(bool, cells)) > needed
            and needed <= len(cells) <= len(first_row) + 1
            and not line.startswith("#:")
        ):
            candidates[number] = cells
    if not candidates:
        return None, []
    last = max(candidates)
    units = all(
        len(cell) <= 4 or cell.startswith(("(", "[")) or cell.lower() in ("counts", "channel")
        for cell in candidates[last]
    )
    last -= last - 1 in candidates and units and not above[last - 1].startswith("#")
    return last, candidates[last]


def _decimal_mark(rows: list[list[str]], delimiter: str) -> str:
    cells = [cell for row in rows for cell in row if _NUMBER.fullmatch(cell)]
    for mark in "," + "." * (delimiter == ";"):
        marked = [cell for cell in cells if mark in cell]
        grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}\{mark}\d{{3}}")
        plain = [cell for cell in cells if cell.isdecimal()]
        # Points are taken as decimal unless whole numbers mix in just as they would with thousands.
        suspect = mark == "," or (len(marked) > 3 and len(plain) > 3 and all(len(cell) < 4 for cell in plain))
        if marked and suspect and all(map(grouped.fullmatch, marked)):
            raise DataError(
                f'has "{marked[0]}", in which "{mark}" could mark decimals or thousands. '
                "Save it with decimal points and no thousands separators."
            )
    return "," if sum("," in cell for cell in cells) > sum("." in cell for cell in cells) else "."
