"""The binary lists of CAEN's CoMPASS."""

import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import DataError
from .table import CUT_SHORT, WAVEFORMS, Table, of_records

# Since 2022 a file starts with a header, whose low bits say which fields each event has.
_ENERGY, _CALIBRATED, _SHORT, _WAVEFORM = 1, 2, 4, 8
_OPTIONAL = {_ENERGY: ("ENERGY", "<u2"), _CALIBRATED: ("CALIB_ENERGY", "<f8"), _SHORT: ("ENERGYSHORT", "<u2")}
SATURATED_GATE_FLAG, PILED_UP_FLAG = 0x80, 0x8000
SPOILING_FLAGS = {
    "fake": 0x8,
    "saturated": SATURATED_GATE_FLAG | 0x400,
    "piled up": PILED_UP_FLAG,
    "clock lost": 0x80000,
    "overheating": 0x100000,
    "ADC shut down": 0x200000,
}


def layout_of_header(bits: int) -> list[tuple[str, str]]:
    fields = [("BOARD", "<u2"), ("CHANNEL", "<u2"), ("TIMETAG", "<u8")]
    fields += [field for bit, field in _OPTIONAL.items() if bits & bit] + [("FLAGS", "<u4")]
    return fields + [("code", "u1"), ("samples", "<u4")] * bool(bits & _WAVEFORM)


# The layouts of files with no header: version 1, then the later parts of a newer run.
HEADERLESS = [[*layout_of_header(_ENERGY | _SHORT), ("samples", "<u4")]] + [
    layout_of_header(total | _SHORT | waveform)
    for total in (_ENERGY, _CALIBRATED, _ENERGY | _CALIBRATED)
    for waveform in (0, _WAVEFORM)
]


def is_compass(head: bytes) -> bool:
    return len(head) >= 2 and head[1] == 0xCA and head[0] >> 4 == 0xE


def read_compass(path: Path) -> Table:
    content = np.memmap(path, np.uint8, "r")
    if content.size == 2:
        raise DataError("is an empty CoMPASS channel: it holds no events.")
    bits = int(content[0])
    records = _records(content[2:], np.dtype(layout_of_header(bits)))
    if bits & _WAVEFORM and not bits & (_ENERGY | _CALIBRATED | _SHORT):
        raise DataError(f"is a CoMPASS list without integrals. {WAVEFORMS}")
    return _table(records)


def read_headerless(path: Path) -> Table | None:
    """Read a list that has no header. None unless exactly one known layout fits all its events."""
    content, agreeing = np.memmap(path, np.uint8, "r"), []
    for layout in HEADERLESS:
        with suppress(DataError):
            records = _records(content, np.dtype(layout))
            if is_plausible(records):
                agreeing.append(records)
    return _table(agreeing[0]) if len(agreeing) == 1 else None


def _table(records: Any) -> Table:
    return of_records(records, [name for name in records.dtype.names if name.isupper()])


def _records(body: Any, head: np.dtype[Any]) -> Any:
    """The events without their waveforms."""
    if body.size < head.itemsize:
        raise DataError(CUT_SHORT)
    has_waveforms = "samples" in (head.names or ())
    samples = int(body[: head.itemsize].view(head)["samples"][0]) if has_waveforms else 0
    size = head.itemsize + 2 * samples
    records = np.ndarray(body.size // size, head, body, strides=size)
    if body.size % size or (has_waveforms and (records["samples"] != samples).any()):
        if not has_waveforms:
            raise DataError(CUT_SHORT)
        records = np.frombuffer(_heads(body.data, head.itemsize), head)
    check_channels(records)
    return records


def is_plausible(records: Any) -> bool:
    return bool(records["FLAGS"].max() < 2 * max(SPOILING_FLAGS.values()) and records["ENERGYSHORT"].any())


def check_channels(records: Any) -> None:
    if max(records["BOARD"].max(), records["CHANNEL"].max()) > 255:
        raise DataError("has impossible board or channel numbers, so it is corrupt.")


def _heads(body: memoryview, size: int) -> bytearray:
    """Each event without its waveform, where the waveforms differ in length."""
    heads, start = bytearray(), 0
    while start + size <= len(body):
        heads += body[start : start + size]
        start += size + 2 * struct.unpack_from("<I", body, start + size - 4)[0]
    if start != len(body):
        raise DataError(CUT_SHORT)
    return heads
