"""The waveforms in the lists of CAEN's CoMPASS, binary and text."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ....errors import DataError
from ...readers.compass import HEADERLESS, check_channels, is_plausible, layout_of_header
from ...readers.table import CUT_SHORT
from .records import BLOCK_SAMPLES, MAX_SAMPLES, Block, NoWaveformsError, Records, first_faulty, line_blocks

_WITHOUT = "is a CoMPASS list that was saved without waveforms."
_FLAGS = re.compile(r"0[xX][0-9a-fA-F]+\"?\s*([;,\t| ])")
_RECORD = re.compile(r'^[\s"]*\d|^(?!#\s).*\b0[xX]')
_HIGHEST_PROBE_CODE = 32


def read_binary(path: Path, header: int) -> Records:
    layout = np.dtype(layout_of_header(header))
    if "samples" not in (layout.names or ()) or path.stat().st_size == 2:
        raise NoWaveformsError(_WITHOUT)
    return _records(path, 2, layout)


def read_headerless(path: Path) -> Records | None:
    """Read a list that has no header. None unless exactly one known layout fits its first events."""
    agreeing = []
    for layout in map(np.dtype, HEADERLESS):
        with suppress(DataError):
            if "samples" in (layout.names or ()):
                with path.open("rb") as file:
                    groups, _ = _split(file.read(4 * BLOCK_SAMPLES), layout)
                if groups and all(is_plausible(each) and each["samples"].all() for each in groups):
                    agreeing.append(layout)
    return _records(path, 0, agreeing[0]) if len(agreeing) == 1 else None


def _records(path: Path, start: int, layout: np.dtype[Any]) -> Records:
    size = path.stat().st_size

    def blocks() -> Iterator[Block]:
        with path.open("rb") as file:
            file.seek(start)
            rest = b""
            while content := file.read(2 * BLOCK_SAMPLES):
                groups, rest = _split(rest + content, layout)
                for each in groups:
                    yield Block(each["values"], file.tell() / size, each["BOARD"], each["CHANNEL"], each["FLAGS"])
        if rest:
            raise DataError(CUT_SHORT)

    if size < start + layout.itemsize:
        raise DataError(CUT_SHORT)
    samples = int(np.fromfile(path, layout, 1, offset=start)["samples"][0])
    return Records(size // (layout.itemsize + 2 * samples), blocks)


def _split(content: bytes, layout: np.dtype[Any]) -> tuple[list[Any], bytes]:
    """Split bytes into whole records and a remainder. Records are grouped by length, which differs between channels."""
    groups, start, head = defaultdict(list), 0, layout.itemsize
    while start + head <= len(content):
        if (samples := struct.unpack_from("<I", content, start + head - 4)[0]) > MAX_SAMPLES:
            raise DataError(f"has a record of {samples:,} samples, so it is corrupt. The limit is {MAX_SAMPLES:,}.")
        if (stop := start + head + 2 * samples) > len(content):
            break
        groups[samples].append(content[start:stop])
        start = stop
    arrays = [
        np.frombuffer(b"".join(records), [*layout.descr, ("values", "<u2", (samples,))])
        for samples, records in groups.items()
    ]
    for records in arrays:
        check_channels(records)
    return arrays, content[start:]


def read_text(path: Path) -> Records | None:
    """Read a CoMPASS text list, or return None. Its rows are known by their hex flags, which the samples follow."""
    lines, share = next(line_blocks(path))
    first = next((number for number, line in enumerate(lines[:400]) if _FLAGS.search(line[:200])), None)
    if first is None:
        return None
    delimiter = next(_FLAGS.finditer(lines[first]))[1]
    cells = _cells(lines[first], delimiter)
    flags = next(index for index, cell in enumerate(cells) if cell.lower().strip().startswith("0x"))
    if len(cells) <= flags + 2:
        raise NoWaveformsError(_WITHOUT)
    heading = next((line.upper() for line in lines[:first] if "FLAGS" in line.upper()), None)
    # A later part of a run has no heading.
    has_channel = "CHANNEL" in heading if heading else flags >= 5
    has_probe = "PROBE" in heading if heading else float(cells[flags + 1]) <= _HIGHEST_PROBE_CODE
    blocks = partial(_text_blocks, path, first, delimiter, flags, flags + 1 + has_probe, has_channel)
    return Records(round(len(lines) / share), blocks)


def _cells(line: str, delimiter: str, most: int = -1) -> list[str]:
    line = line.replace('"', "").strip(f"{delimiter} \t\n")
    return line.split(None if delimiter == " " else delimiter, most)


def _text_blocks(path: Path, first: int, delimiter: str, flags: int, start: int, has_channel: bool) -> Iterator[Block]:
    number, lengths = 0, dict[tuple[int, int], int]()
    for lines, done in line_blocks(path):
        groups: dict[int, list[tuple[int, int, int, int, str]]] = defaultdict(list)
        for line in lines:
            number += 1
            cells = _cells(line, delimiter, start)
            # Titles, comments, empty rows and repeated headings hold no record.
            if number <= first or not _RECORD.search(line[:200]):
                continue
            try:
                place = (int(float(cells[0])), int(float(cells[1]))) if has_channel else (0, 0)
                row = number, *place, int(cells[flags], 16), cells[start]
            except ValueError, IndexError, OverflowError:
                raise DataError(f"line {number:,} is no CoMPASS record with a channel, flags and samples.") from None
            length = len(cells[start].split()) if delimiter == " " else cells[start].count(delimiter) + 1
            if lengths.setdefault(place, length) != length:
                raise DataError(
                    f"line {number:,} has {length:,} samples, and earlier ones have {lengths[place]:,}, so it is cut "
                    "or corrupt."
                )
            groups[length].append(row)
        for rows in groups.values():
            numbers, boards, channels, raised, texts = zip(*rows, strict=True)
            board, channel = (np.array(each) if has_channel else None for each in (boards, channels))
            yield Block(_samples(numbers, texts, delimiter), done, board, channel, np.array(raised).astype(np.uint32))


def _samples(numbers: tuple[int, ...], texts: tuple[str, ...], delimiter: str) -> Any:
    try:
        samples = np.loadtxt(texts, np.float32, None, None if delimiter == " " else delimiter, ndmin=2)
    except ValueError:
        rows = [_cells(text, delimiter) for text in texts]
        row, column = divmod(first_faulty([cell for cells in rows for cell in cells]), len(rows[0]))
        raise DataError(
            f'line {numbers[row]:,} has the sample "{rows[row][column][:20]}", which is no number.'
        ) from None
    if (fractional := np.flatnonzero((np.nan_to_num(samples) % 1).any(axis=1))).size:
        raise DataError(
            f"line {numbers[fractional[0]]:,} has samples that are not whole numbers, as CoMPASS's are. Save it "
            "without thousands separators."
        )
    return samples
