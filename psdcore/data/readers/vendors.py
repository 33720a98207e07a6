"""The binary layouts of CAEN's CoMPASS and of ABCD."""

import struct
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import DataError
from .table import Table, of_arrays

_ADE = np.dtype(
    [("time", "<u8"), ("short", "<u2"), ("long", "<u2"), ("baseline", "<u2"), ("channel", "u1"), ("counter", "u1")]
)
_CUT_SHORT = "ends in the middle of an event, so it is truncated or corrupt. Copy it again from the acquisition."


def _of_records(records: Any, names: tuple[str, ...]) -> Table:
    return of_arrays([(name, records[name]) for name in names], len(records))


def read_ade(path: Path) -> Table:
    if path.stat().st_size % _ADE.itemsize:
        raise DataError(_CUT_SHORT)
    return _of_records(np.memmap(path, _ADE, "r"), _ADE.names or ())


def is_compass(head: bytes) -> bool:
    return len(head) >= 2 and head[1] == 0xCA and head[0] >> 4 == 0xE


def read_compass(path: Path) -> Table:
    """The layout since 2022: a header whose low bits say which fields each event has."""
    content = np.memmap(path, np.uint8, "r")
    if content.size == 2:
        raise DataError("is an empty CoMPASS channel: it holds no events.")
    bits, body = int(content[0]), content[2:]
    fields = [("BOARD", "<u2"), ("CHANNEL", "<u2"), ("TIMETAG", "<u8")]
    optional = [("ENERGY", "<u2"), ("CALIB_ENERGY", "<f8"), ("ENERGYSHORT", "<u2")]
    fields += [field for bit, field in enumerate(optional) if bits >> bit & 1] + [("FLAGS", "<u4")]
    names = tuple(name for name, _ in fields)
    head = np.dtype(fields + [("code", "u1"), ("samples", "<u4")] * (bits >> 3 & 1))
    if body.size < head.itemsize:
        raise DataError(_CUT_SHORT)

    samples = int(body[: head.itemsize].view(head)["samples"][0]) if bits & 8 else 0
    size = head.itemsize + 2 * samples
    records = np.ndarray(body.size // size, head, body, strides=size)
    if body.size % size or (bits & 8 and (records["samples"] != samples).any()):
        if not bits & 8:
            raise DataError(_CUT_SHORT)
        records = np.frombuffer(_heads(body.data, head.itemsize), head)
    if max(records["BOARD"].max(), records["CHANNEL"].max()) > 255:
        raise DataError("has impossible board or channel numbers, so it is corrupt.")
    return _of_records(records, names)


def _heads(body: memoryview, size: int) -> bytearray:
    """Each event without its waveform, where the waveforms differ in length."""
    heads, start = bytearray(), 0
    while start + size <= len(body):
        heads += body[start : start + size]
        start += size + 2 * struct.unpack_from("<I", body, start + size - 4)[0]
    if start != len(body):
        raise DataError(_CUT_SHORT)
    return heads
