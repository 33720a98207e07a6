"""Formats that have a reader of their own: npy, Parquet, HDF5 and xlsx."""

import csv
import io
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import DataError
from .blocks import read_block
from .table import WAVEFORMS, WIDEST, Sliceable, Table, of_arrays, one_of, optional_library
from .text import read_text

_MAX_UNPACKED_SHEETS = 300_000_000


def is_number(dtype: Any) -> bool:
    return np.dtype(dtype).kind in "iuf"


def _holds_waveforms(shape: Sequence[int]) -> bool:
    return len(shape) == 2 and min(shape) > WIDEST


def _columns(name: str, shape: Sequence[int], dtype: Any, read: Any) -> list[tuple[int, str, Sliceable]]:
    """An array's columns, each with its length. `read` takes an index into the array."""

    def column(length: int, label: str, index: Any) -> tuple[int, str, Sliceable]:
        return length, label, Sliceable(lambda stop: read(index(slice(stop))))

    if dtype.names and len(shape) == 1:
        fields = (field for field in dtype.names if is_number(dtype[field]))
        return [(shape[0], key, Sliceable(partial(lambda key, stop: read(slice(stop))[key], key))) for key in fields]
    if not is_number(dtype) or len(shape) not in (1, 2) or _holds_waveforms(shape):
        return []
    if len(shape) == 1:
        return [column(shape[0], name, lambda rows: rows)]
    # Events run along the longer axis.
    if shape[0] >= shape[1] or shape[1] <= 16:
        return [column(shape[0], "", partial(lambda at, rows: (rows, at), at)) for at in range(shape[1])]
    return [column(shape[1], "", partial(lambda at, rows: (at, rows), at)) for at in range(shape[0])]


def _table(columns: list[tuple[int, str, Sliceable]]) -> Table:
    """A table of the longest columns. Shorter ones are settings and the like."""
    rows = max((length for length, _, _ in columns), default=0)
    return of_arrays([(name, column) for length, name, column in columns if length == rows], rows)


def read_npy(path: Path, name: str) -> Table:
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    if _holds_waveforms(array.shape):
        raise DataError(f"holds {array.shape[0]:,} rows of {array.shape[1]:,} numbers. {WAVEFORMS}")
    return _table(_columns(name, array.shape, array.dtype, array.__getitem__))


def read_parquet(path: Path) -> Table:
    import pyarrow.parquet  # Only readers pay for this import.

    file = pyarrow.parquet.ParquetFile(path)

    def read(name: str, stop: int | None) -> Any:
        part = file.read([name]) if stop is None else next(file.iter_batches(stop, columns=[name]))
        return part.column(0).to_numpy(zero_copy_only=False)

    numeric = (
        field.name
        for field in file.schema_arrow
        if pyarrow.types.is_integer(field.type) or pyarrow.types.is_floating(field.type)
    )
    return of_arrays([(name, Sliceable(partial(read, name))) for name in numeric], file.metadata.num_rows)


def is_own_dataset(item: Any) -> bool:
    """Whether an HDF5 item is a dataset stored in this file. A virtual or external one would open other files."""
    return bool(getattr(item, "shape", None) and not (item.is_virtual or item.external))


def read_hdf5(path: Path, wanted: str | None) -> Table:
    h5py = optional_library("h5py", "an HDF5 file")
    groups: dict[str, list[tuple[int, str, Sliceable]]] = defaultdict(list)
    wide: list[str] = []

    def visit(name: str, item: Any) -> None:
        if is_own_dataset(item):
            group, _, leaf = name.rpartition("/")
            if found := _columns(leaf, item.shape, item.dtype, item.__getitem__):
                groups[group or "/" if found[0][1] == leaf else name] += found
            elif _holds_waveforms(item.shape):
                wide.append(name)

    h5py.File(path, "r").visititems(visit)
    if wide and not groups:
        raise DataError(f"holds only wide arrays, such as {wide[0]}. {WAVEFORMS}")
    rows = {name: max(length for length, _, _ in columns) for name, columns in groups.items()}
    large = {
        name: columns for name, columns in groups.items() if name == wanted or rows[name] * 100 > max(rows.values())
    }
    return _table(one_of(large, wanted, "table"))


def read_spreadsheet(path: Path, wanted: str | None, *, one_block: bool) -> Table:
    """The sheet is read as text, so that titles, headings and empty rows are found in one way."""
    calamine = optional_library("python_calamine", "a spreadsheet")
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNPACKED_SHEETS:
            raise DataError(f"unpacks to more than {_MAX_UNPACKED_SHEETS // 10**6} MB. Save the events as CSV.")
    with path.open("rb") as file:
        book = calamine.CalamineWorkbook.from_filelike(file)
    sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
    tallest = max(sheet.height for sheet in sheets.values())
    large = {name: sheet for name, sheet in sheets.items() if name == wanted or sheet.height * 4 > tallest}
    # If there is only one sheet, `wanted` names a block in it.
    sheet, block = (None, wanted) if one_block and len(large) == 1 and wanted not in large else (wanted, None)
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(one_of(large, sheet, "sheet").to_python())
    opener = partial(io.BytesIO, text.getvalue().encode())
    return read_block(opener, block) if one_block else read_text(opener)
