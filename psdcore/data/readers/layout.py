"""Works out from its first lines how a text file is laid out."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from ...errors import DataError
from .numbers import GROUPED, NUMBER, marks, numeric
from .table import MAX_COLUMNS, PREVIEW_ROWS

SPACES = " "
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
    thousands: str
    """A point, a comma or nothing."""
    first_line: int
    """The number of the first line of data, from 0."""
    header_line: int | None
    names: tuple[str, ...]
    has_waveforms: bool
    """Whether rows go on after the named columns."""
    preview: tuple[tuple[str, ...], ...]


def split(line: str, delimiter: str) -> list[str]:
    line = line.replace("\t", " ").strip() if delimiter == SPACES else line
    return [
        cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != "\t"), [])
    ]


def _best_delimiter(lines: list[str]) -> str:
    def score(delimiter: str) -> tuple[bool, float]:
        rows = [split(line[:2000], delimiter) for line in lines[-40:]]
        cells = [cell for row in rows for cell in row if cell]
        # Without a heading to match, "1,5 200,5" is two numbers and not three.
        headed = any(
            len(row := split(line[:2000], delimiter)) == len(rows[-1]) and not any(numeric(row)) for line in lines[:10]
        )
        numbers = sum(
            bool(NUMBER.fullmatch(cell) or (GROUPED.fullmatch(cell) and (headed or " " not in cell))) for cell in cells
        )
        splits = sum(len(row) > 1 for row in rows) * 2 > len(rows)
        # Semicolons and tabs do not turn up inside numbers, as commas and blanks do.
        return splits and (numbers > 0 or delimiter in ";\t"), numbers / max(len(cells), 1) + (delimiter in ";\t")

    best = max((";", "\t", ",", SPACES, "|"), key=score)
    # Under a single heading, "0,83" is one number.
    single = (
        best == ","
        and all(map(NUMBER.fullmatch, lines[-40:]))
        and not any(numeric([lines[0]]))
        and not any("," in line for line in lines if not NUMBER.fullmatch(line))
    )
    return best if score(best)[0] and not single else ";"


def layout_of(lines: Iterable[str], later: Iterable[str]) -> Layout:
    """The layout of these lines. `later` ones help with number formats, as a sorted table starts with small values."""
    numbered = ((number, line.strip("\r\n")) for number, line in enumerate(lines) if line.strip(' \t\r\n,;"'))
    filled = dict(islice(numbered, _MAX_LINES))
    body = [line.strip() for line in filled.values() if not _COMMENT.match(line)]
    if not body:
        raise DataError("holds no rows of numbers.")
    delimiter = _best_delimiter(body)
    rows = {number: split(line, delimiter) for number, line in filled.items()}
    data = {number: row for number, row in rows.items() if any(numeric(row)) and not _COMMENT.match(row[0])}
    if not data:
        raise DataError("holds no rows of numbers.")

    # The data starts at the first row that has numbers wherever most rows do.
    usual = Counter(numeric(row[:8]) for row in reversed(data.values())).most_common(1)[0][0]
    first = next(
        number for number, row in data.items()
        if len(row) >= len(usual) - (not usual[-1]) and 2 * sum(numeric(row[:8])) > sum(usual)
        and all(found or not cell or not wanted for cell, found, wanted in zip(row, numeric(row), usual, strict=False))
    )  # fmt: skip
    # A row with numbers just above is data with a fault, which must not pass for a heading.
    for number in sorted((number for number in rows if number < first), reverse=True):
        cells = rows[number]
        if number not in data or not (len(cells) == len(rows[first]) or all(numeric(cells))):
            break
        first = number
    sample = [row for number, row in data.items() if number >= first]
    width = Counter(map(len, sample)).most_common(1)[0][0]
    header_line, names = _header(
        {number: line for number, line in filled.items() if number < first}, delimiter, sample[0]
    )
    flags = next((index for index, cell in enumerate(sample[0][:7]) if cell.lower().startswith("0x")), None)
    if not names and flags in (3, 5, 6):
        names = _compass_names(sample, flags or 0)
    waveforms = flags is not None and width > flags + 2 and len(names) < width
    width = flags + 1 if waveforms and flags is not None else width
    if width > MAX_COLUMNS:
        raise DataError(
            f"has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Save the integrals without the waveforms."
        )
    sample = [row[:width] for row in sample]
    names = (names + [""] * width)[:width]
    preview = tuple(tuple((row + [""] * width)[:width]) for row in sample[:PREVIEW_ROWS])
    more = (split(line.strip("\r\n")[:2000], delimiter) for line in later if not _COMMENT.match(line))
    decimal, thousands = marks(
        sample + [row for row in more if len(row) == width and numeric(row[:8]) == usual], delimiter
    )
    return Layout(delimiter, decimal, thousands, first, header_line, tuple(names), waveforms, preview)


def _header(above: dict[int, str], delimiter: str, first_row: list[str]) -> tuple[int | None, list[str]]:
    """The header's line number and names. It names most columns, and may be followed by a line of units."""
    needed = min(sum(map(bool, first_row)), 6)
    candidates = {}
    for number, line in above.items():
        text = line.lstrip("#% ") if line.lstrip().startswith(("#", "%")) else line
        cells = split(text, delimiter if delimiter in text or len(first_row) == 1 else SPACES)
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


def _compass_names(rows: list[list[str]], flags: int) -> list[str]:
    """The column names of a CoMPASS file with no heading, given the index of its flags column."""
    if flags == 6:
        return [*_COMPASS[:4], "CALIB_ENERGY", *_COMPASS[4:]]
    names = list(_COMPASS[5 - flags :])
    if any("." in cell for row in rows for cell in row[flags - 2 : flags - 1]):
        names[flags - 2] = "CALIB_ENERGY"
    return names
