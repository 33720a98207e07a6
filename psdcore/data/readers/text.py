"""Delimited text, CoMPASS lists among it, read in blocks by Arrow."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import IO, Any

import numpy as np

from ...analysis.progress import Progress
from ...errors import DataError
from ..parallel import in_parallel
from .layout import SPACES, Layout, layout_of, split
from .numbers import numeric
from .table import Array, Table
from .tidying import summary_length, tidied

_TAIL = 1 << 13
_HEAD = 1 << 20
_BLOCK = 1 << 21


def head_of(head: bytes, size: int, tail: Sequence[bytes] = ()) -> tuple[list[bytes], Layout]:
    """The whole lines at the start of a file of this size, and its layout."""
    if b"\0" in head:
        raise DataError(
            "is neither UTF-8 text nor a known binary format. If it is text, save it again as CSV in UTF-8."
        )
    lines = head.splitlines(keepends=True)[: -1 if size > len(head) else None]
    later = [*lines[400 :: 1 + len(lines) // 200], *tail] if size > len(head) or len(lines) > 400 else []
    # Only headings could hold bytes that are not UTF-8, and a spoilt letter there does no harm.
    return lines, layout_of(*((line.decode("utf-8-sig", errors="replace") for line in each) for each in (lines, later)))


def read_text(opener: Callable[[], IO[bytes]]) -> Table:
    with opener() as file:
        head = file.read(_HEAD)
        size = file.seek(0, io.SEEK_END)
        file.seek(max(size - _TAIL, 0))
        tail = file.read().splitlines(keepends=True)[size > _TAIL :][-40:]
    lines, layout = head_of(head, size, tail)
    above = lines[: layout.first_line]
    start, end = sum(map(len, above)), size - summary_length(tail, layout)

    def load(columns: Sequence[int], progress: Progress) -> list[Array]:
        def read(span: tuple[int, int]) -> list[Array]:
            with opener() as file:
                file.seek(span[0])
                block, following = file.read(span[1] - span[0]), file.read(_TAIL)
            return _parsed(block, layout, columns, partial(tidied, following=following, layout=layout, above=above))

        spans, blocks = list(pairwise(_block_starts(opener, start, end))), []
        try:
            for arrays in in_parallel(read, spans):
                blocks.append(arrays)
                progress(len(blocks) / len(spans))
        except _Unreadable as fault:
            raise DataError(_located(opener, layout, *fault.args)) from None
        return [np.concatenate([arrays.pop(0) for arrays in blocks]) for _ in columns]

    return Table(layout.names, layout.preview, len(lines) * size // len(head), load)


class _Unreadable(Exception):
    """Holds the text at fault, and what is wrong with it."""


def _block_starts(opener: Callable[[], IO[bytes]], start: int, size: int) -> Iterator[int]:
    """The offsets of lines about a block apart, and the file's end."""
    with opener() as file:
        while start < size:
            yield start
            file.seek(start + _BLOCK)
            line = file.readline(_HEAD)
            # A line without its end is the file's last, or many that end in a lone carriage return.
            start += _BLOCK + (len(line) if line.endswith(b"\n") else line.rfind(b"\r") + 1 or len(line))
    yield size


def _parsed(block: bytes, layout: Layout, columns: Sequence[int], tidy: Callable[[bytes], bytes]) -> list[Array]:
    import pyarrow  # Only readers pay for these imports.
    from pyarrow import csv

    delimiter, width = layout.delimiter, len(layout.names)
    hexadecimal = [layout.preview[0][index].lower().startswith("0x") for index in columns]
    names = [str(index) for index in range(width)]
    kinds = {
        names[index]: pyarrow.uint32() if flag else pyarrow.float64()
        for index, flag in zip(columns, hexadecimal, strict=True)
    }
    # CoMPASS's integrals and channels are 16-bit, which is quicker to parse and a quarter of the memory.
    short = (
        index
        for index in columns
        if any(hexadecimal) and all(row[index].isdecimal() and len(row[index]) < 6 for row in layout.preview)
    )
    narrow = {names[index]: pyarrow.uint16() for index in short}
    misfits: list[Any] = []

    def on_misfit(row: Any) -> str:
        if not row.text.strip(' \t,;"\x1a'):
            return "skip"
        misfits.append(row)
        return "error"

    def parse(text: bytes, types: dict[str, Any]) -> Any:
        misfits.clear()
        return csv.read_csv(
            pyarrow.py_buffer(text or b"\n"),
            csv.ReadOptions(column_names=names, use_threads=False),
            csv.ParseOptions(
                delimiter="\t" if delimiter == SPACES else delimiter,
                quote_char=b'"' in text and '"',
                invalid_row_handler=on_misfit,
            ),
            csv.ConvertOptions(column_types=types, include_columns=list(kinds), decimal_point=layout.decimal),
        )

    if layout.has_waveforms:
        mark = delimiter.encode()
        block = b"\n".join(mark.join(line.split(mark, width)[:width]) for line in block.splitlines())
    # Tidying costs more than parsing, so it is done only if the block fails to parse as it is.
    for types in [kinds | narrow, kinds][: 1 + bool(narrow)] if delimiter != SPACES else ():
        with suppress(pyarrow.ArrowInvalid):
            table = parse(block, types)
            break
    else:
        try:
            table = parse(tidy(block), kinds)
        except pyarrow.ArrowInvalid as error:
            if misfits:
                raise _Unreadable(misfits[0].text, _misfit(misfits[0], layout)) from None
            value = str(error).partition("invalid value '")[2].removesuffix("'")
            hint = (
                "It is not spelled as the other numbers are: use one decimal mark, and no thousands separators"
                if re.search(r"\d[.,' ]", value)
                else "Correct or remove it"
            )
            raise _Unreadable(value, f'has "{value[:30]}" where a number is expected. {hint}') from None

    arrays = [table[names[index]].to_numpy() for index in columns]
    if all(table[name].null_count for name in kinds):
        empty = np.logical_and.reduce([np.isnan(array) for array in arrays])
        arrays = [array[~empty] for array in arrays]
    return arrays


def _misfit(row: Any, layout: Layout) -> str:
    if not any(numeric(split(row.text[:2000], layout.delimiter))):
        return f'has the text "{row.text.strip()[:30]}" among the numbers. Remove it, or start it with #'
    problem = f"has {row.actual_columns} values where {row.expected_columns} are expected"
    if layout.delimiter == "," and row.actual_columns > row.expected_columns:
        return f"{problem}. A number with a comma in it must be in quotes"
    return f"{problem}. If it is the last, the file is truncated"


def _located(opener: Callable[[], IO[bytes]], layout: Layout, culprit: str, problem: str) -> str:
    def cells(text: str) -> list[str]:
        return [
            cell.strip(' "\r\n')
            for cell in (text.split() if layout.delimiter == SPACES else text.split(layout.delimiter))
        ]

    wanted = cells(culprit.replace("\t", " ") if layout.delimiter == SPACES else culprit)
    with io.TextIOWrapper(opener(), encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file):
            if number >= layout.first_line and wanted and wanted[0] in line:
                found, found_spaced = cells(line), cells(" ".join(line.split()))
                if found == wanted or (
                    problem.startswith('has "')
                    and (culprit in found or f'"{culprit}"' in line or culprit in found_spaced)
                ):
                    return f"line {number + 1:,} {problem}."
    return f"a line {problem}."
