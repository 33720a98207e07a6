"""The files of ABCD, and of CAEN's WaveDump."""

from pathlib import Path

import numpy as np

from ...errors import DataError
from .table import CUT_SHORT, Table, of_records

_ADE = np.dtype(
    [("time", "<u8"), ("short", "<u2"), ("long", "<u2"), ("baseline", "<u2"), ("channel", "u1"), ("counter", "u1")]
)
_WAVEDUMP_HEADER = 24


def read_ade(path: Path) -> Table:
    if path.stat().st_size % _ADE.itemsize:
        raise DataError(CUT_SHORT)
    return of_records(np.memmap(path, _ADE, "r"), _ADE.names or ())


def is_wavedump(path: Path, head: bytes) -> bool:
    """Its text starts with the record's length, and each binary event with its size in bytes."""
    if head.startswith(b"Record Length:"):
        return True
    size, length = int.from_bytes(head[:4], "little"), path.stat().st_size
    # Four letters of text would make a size of over 100 MB.
    if not _WAVEDUMP_HEADER < size <= min(length, 1 << 26) or size % 2:
        return False
    sizes = np.ndarray((length - 4) // size + 1, "<u4", np.memmap(path, np.uint8, "r"), strides=size)
    return bool((sizes == size).all() and (sizes.size > 1 or size == length))
