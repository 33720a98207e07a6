"""Opens a file of waveforms in any known format."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...readers import File, Source, as_file, errors_naming
from ...readers.compass import is_compass
from ...readers.table import Array
from ...readers.vendors import has_wavedump_headers, is_named_as_wavedump
from . import arrays, compass, wavedump
from .records import Block, NoWaveformsError, Records

__all__ = ["Block", "NoWaveformsError", "Records", "open_records"]

_HEAD = 4096


def open_records(source: Source | Array, table: str | None, record_length: int | None) -> Records:
    """Open a file or an array of waveforms. Errors name the file."""
    if isinstance(source, np.ndarray):
        with errors_naming("The array"):
            return arrays.of_array(source)
    file = as_file(source)
    with errors_naming(file.name):
        records = _opened(file, table, record_length)

    def blocks() -> Iterator[Block]:
        # The caller's own errors, such as a request to stop, are not raised in here, so the file is not blamed.
        with errors_naming(file.name):
            yield from records.blocks()

    return replace(records, blocks=blocks)


def _opened(file: File, table: str | None, record_length: int | None) -> Records:
    with file.path.open("rb") as opened:
        head = opened.read(_HEAD)
    if not head:
        raise NoWaveformsError("is empty.")
    if is_compass(head):
        return compass.read_binary(file.path, head[0])
    if head.startswith(b"\x93NUMPY"):
        return arrays.read_npy(file.path)
    if head.startswith(b"\x89HDF"):
        return arrays.read_hdf5(file.path, table)
    if head.startswith(b"root\0"):
        return arrays.read_root(file.path, table)
    headerless = record_length is not None or is_named_as_wavedump(file.name)
    if re.search(rb"[\0-\10\16-\31\33-\37]", head):
        if records := file.name.lower().endswith(".bin") and compass.read_headerless(file.path):
            return records
        if (has_headers := has_wavedump_headers(file.path)) or headerless:
            return wavedump.read_binary(file.path, record_length, has_headers=has_headers)
    elif wavedump.TEXT_HEADING.encode() in head:
        return wavedump.read_text(file.path, record_length)
    elif records := compass.read_text(file.path):
        return records
    elif headerless:
        return wavedump.read_text(file.path, record_length)
    raise NoWaveformsError(
        "holds no waveforms in a known layout, or is corrupt. Those of CoMPASS and WaveDump are read, and arrays in "
        "npy, HDF5 and ROOT. For a WaveDump file without headers, give the record length."
    )
