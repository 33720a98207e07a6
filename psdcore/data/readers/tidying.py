"""Removes everything but the rows of data from delimited text."""

import re

from .layout import COMMENT, SPACES, Layout, split
from .numbers import numeric, without_separators

_COMMENT = re.compile(COMMENT.encode())
_BOM = b"\xef\xbb\xbf"
_SUMMARY = re.compile(
    r"((grand|sub|column)[ -]?)?(totals?|sums?|summe|gesamt|somme|suma|totale|σ|∑|mean|average|avg|mittelwert|moyenne|"
    r"median|min(imum)?|max(imum)?|count|sd|st(andar)?d\.? ?(dev\w*)?)\W*"
)
_MOST_TITLES = 30


def summary_length(tail: list[bytes], layout: Layout) -> int:
    """The length in bytes of the summary rows (sums, means and the like) at the end of a file."""
    length = 0
    for line in reversed(tail):
        cells = list(filter(None, split(line[:2000].decode(errors="replace").strip("\r\n"), layout.delimiter)))
        label = next((cell for cell, number in zip(cells, numeric(cells), strict=True) if not number), "")
        # A label that the first row has too belongs to the data.
        is_summary = _SUMMARY.fullmatch(label.lower()) and label not in layout.preview[0]
        if cells and not is_summary and not _COMMENT.match(line):
            return length
        length += len(line)
    return 0


def tidied(block: bytes, following: bytes, layout: Layout, above: list[bytes]) -> bytes:
    """The block without comments, repeated titles and headings, padding, separators of thousands or typographic signs.

    `above` holds the lines before the file's data, and `following` some text after the block.
    """
    lines = _without_headings(block.replace(_BOM, b"").splitlines(), following.replace(_BOM, b""), layout, above)
    text = b"\n".join(line for line in lines if not _COMMENT.match(line)).replace("\N{MINUS SIGN}".encode(), b"-")
    text = without_separators(text, layout.delimiter, layout.thousands).replace(b"\xc2\xa0", b" ")
    if layout.delimiter == SPACES:
        return b"\n".join(b"\t".join(line.split()) for line in text.splitlines())
    mark, width = layout.delimiter.encode(), len(layout.names)
    rows = ([cell.strip(b" ") for cell in line.split(mark)] for line in text.splitlines())
    return b"\n".join(mark.join(row[:width] if not any(row[width:]) else row) for row in rows)


def _bare(line: bytes) -> bytes:
    return line.removeprefix(_BOM).translate(None, b' \t\r\n"').rstrip(b",;").lower()


def _without_headings(lines: list[bytes], following: bytes, layout: Layout, above: list[bytes]) -> list[bytes]:
    """Drop the repeated headings, and any titles above them, that are left where runs were appended to one file."""
    if layout.header_line is None:
        return lines
    heading, *units = map(_bare, above[layout.header_line :])
    count, kept = len(lines), list[bytes]()
    for number, line in enumerate(lines + following.splitlines()[:_MOST_TITLES]):
        bare = _bare(line)
        if bare == heading:
            while kept and _is_title(kept[-1], layout):
                kept.pop()
        elif number >= count and not _is_title(line, layout):
            break
        elif number < count and bare not in units:
            kept.append(line)
    return kept


def _is_title(line: bytes, layout: Layout) -> bool:
    """Whether a line is a title. A faulty or truncated row of data is not, since it must be reported."""
    cells = split(line[:2000].decode(errors="replace"), layout.delimiter)
    found, usual = numeric(cells), numeric(layout.preview[0])
    has_words = any(cell and not number for cell, number in zip(cells, found, strict=True))
    return not any(found) or (has_words and sum(found) < sum(usual) and found != usual[: len(found)])
