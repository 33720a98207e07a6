"""The files of CAEN's WaveDump, binary and text, with or without their optional headers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ....errors import DataError, invalid
from ...readers.table import CUT_SHORT, Array
from ...readers.vendors import WAVEDUMP_HEADER
from .records import BLOCK_SAMPLES, Block, Records, first_faulty, line_blocks

TEXT_HEADING = "Record Length:"
# The x742 family writes floats, of 12-bit counts. Two 14-bit samples read as a float are under 2.
_FLOAT_COUNTS = 8, 5000


def _needed(record_length: int | None) -> int:
    if record_length is None:
        raise invalid("record_length", "is needed, since this file has no headers. Give the samples in each record.")
    return record_length


def _sample_type(body: bytes) -> np.dtype[Any]:
    """Guess the samples' type, which no header gives: bytes for 8-bit boards, floats for the x742, or 16-bit words."""
    floats = np.frombuffer(body[: len(body) // 4 * 4], "<f4")
    if floats.size and np.isfinite(floats).all() and _FLOAT_COUNTS[0] < np.median(floats) < _FLOAT_COUNTS[1]:
        return np.dtype("<f4")
    low, high = np.frombuffer(body[: len(body) // 2 * 2], np.uint8).reshape(-1, 2).T.astype(float)
    # Neighbouring samples are alike, and the two bytes of one sample are not.
    alike = low.size and np.median(np.abs(low - high)) <= 3 and np.var(low - high) < (low.var() + high.var()) / 2
    return np.dtype("u1" if alike else "<u2")


def read_binary(path: Path, record_length: int | None, *, has_headers: bool) -> Records:
    size = path.stat().st_size
    with path.open("rb") as file:
        content = file.read(4 * BLOCK_SAMPLES)
    if has_headers:
        each, header = int.from_bytes(content[:4], "little"), WAVEDUMP_HEADER.itemsize
        starts = range(0, len(content), each)[:200]
        kind = _sample_type(b"".join(content[start + header : start + each] for start in starts))
        layout = np.dtype([*WAVEDUMP_HEADER.descr, ("values", kind, ((each - header) // kind.itemsize,))])
    else:
        layout = np.dtype([("values", _sample_type(content), (_needed(record_length),))])
    if size % layout.itemsize:
        raise DataError(CUT_SHORT + " Or its records have another length." * (not has_headers))

    def blocks() -> Iterator[Block]:
        with path.open("rb") as file:
            while (records := np.fromfile(file, layout, 1 + 2 * BLOCK_SAMPLES // layout.itemsize)).size:
                if has_headers and (records["size"] != layout.itemsize).any():
                    raise DataError("has headers that disagree on the size of a record, so it is corrupt.")
                place = (records["board"], records["channel"]) if has_headers else (None, None)
                yield Block(records["values"], file.tell() / size, *place)

    return Records(size // layout.itemsize, blocks)


def read_text(path: Path, record_length: int | None) -> Records:
    """Read WaveDump's text: a sample on each line, under lines such as "Channel: 0" if there are headers."""
    lines, share = next(line_blocks(path))
    heading = next((line for line in lines[:100] if TEXT_HEADING in line), None)
    length = int(heading.partition(":")[2].strip(' \t\n",;')) if heading else _needed(record_length)
    if length < 1:
        raise DataError(f"gives a record length of {length}, so it is corrupt.")

    def blocks() -> Iterator[Block]:
        pending, channels, before, channel, started = list[str](), list[int](), 0, 0, not heading
        for lines, done in line_blocks(path):
            for number, line in enumerate(lines, before + 1):
                if ":" in line:
                    key, _, value = line.strip(' \t\n",;').partition(":")
                    started = started or f"{key}:" == TEXT_HEADING
                    if len(pending) % length:
                        raise DataError(f"line {number:,} starts a record before the last has its {length:,} samples.")
                    channel = int(value) if key == "Channel" else channel
                elif started and (cell := line.strip(' \t\n",;')):
                    channels += [channel] * (len(pending) % length == 0)
                    pending.append(cell)
            whole, before = len(pending) // length, before + len(lines)
            if whole:
                samples = _numbers(pending[: whole * length]).reshape(whole, length)
                yield Block(samples, done, channel=np.array(channels[:whole]) if heading else None)
                del pending[: whole * length], channels[:whole]
        if pending:
            raise DataError(CUT_SHORT)

    return Records(round(len(lines) / share / length), blocks)


def _numbers(cells: list[str]) -> Array:
    try:
        return np.array(cells, dtype=np.float32)
    except ValueError:
        raise DataError(f'has the sample "{cells[first_faulty(cells)][:20]}", which is no number.') from None
