"""The files of ABCD, and of CAEN's WaveDump."""

import re
from pathlib import Path

import numpy as np

from ...errors import DataError
from .table import CUT_SHORT, Table, of_records

_ADE = np.dtype(
    [("time", "<u8"), ("short", "<u2"), ("long", "<u2"), ("baseline", "<u2"), ("channel", "u1"), ("counter", "u1")]
)
WAVEDUMP_HEADER = np.dtype([(name, "<u4") for name in ("size", "board", "pattern", "channel", "counter", "time")])


def read_ade(path: Path) -> Table:
    if path.stat().st_size % _ADE.itemsize:
        raise DataError(CUT_SHORT)
    return of_records(np.memmap(path, _ADE, "r"), _ADE.names or ())


def is_named_as_wavedump(name: str) -> bool:
    """Whether a file is named like WaveDump's, which is the only sign of one saved without headers."""
    return bool(re.fullmatch(r"wave_?\d+", Path(name).stem))


def has_wavedump_headers(path: Path) -> bool:
    """Whether a file has WaveDump's binary headers: the first few events start with the same size in bytes."""
    content = np.memmap(path, np.uint8, "r")
    size = int.from_bytes(content[:4].tobytes(), "little")
    # Four letters of text would make a size of over 100 MB.
    if not WAVEDUMP_HEADER.itemsize < size <= min(content.size, 1 << 26) or size % 2:
        return False
    sizes = np.ndarray((content.size - 4) // size + 1, "<u4", content, strides=size)[:4]
    return bool((sizes == size).all() and (sizes.size > 1 or size == content.size))
