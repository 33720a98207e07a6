"""Waveforms as the rows of an array: in memory, in npy, in HDF5 (LEGEND's lh5 among it) and in a ROOT tree."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ....errors import DataError
from ....numerics.arrays import slices
from ...readers.containers import is_number, is_own_dataset
from ...readers.root import FIXED, ONE_OR_MANY, open_tree
from ...readers.table import Array, one_of, optional_library
from .records import BLOCK_SAMPLES, LEAST_SAMPLES, Block, NoWaveformsError, Records, of_rows

_NANOSECONDS = {"ps": 1e-3, "ns": 1.0, "us": 1e3, "µs": 1e3, "μs": 1e3, "ms": 1e6, "s": 1e9}
_NO_ROWS = f"holds no array with a row of at least {LEAST_SAMPLES} samples for each pulse."


def _has_rows(array: Any) -> bool:
    return len(array.shape) == 2 and array.shape[1] >= LEAST_SAMPLES and is_number(array.dtype)


def of_array(array: Array) -> Records:
    if not _has_rows(array):
        raise NoWaveformsError(_NO_ROWS)
    return of_rows(array.shape[0], array.shape[1], array.__getitem__)


def read_npy(path: Path) -> Records:
    load = partial(np.load, path, mmap_mode="r", allow_pickle=False)
    if not _has_rows(array := load()):
        raise NoWaveformsError(_NO_ROWS)
    if array.offset + array.nbytes != path.stat().st_size:
        raise DataError("is longer than its array, so it is corrupt, or several were saved into it. Save them as one.")
    # Mapped anew for each block, since pages that have been read stay in memory while their map is open.
    return of_rows(array.shape[0], array.shape[1], lambda rows: np.array(load()[rows]))


def read_hdf5(path: Path, wanted: str | None) -> Records:
    h5py, datasets = optional_library("h5py", "an HDF5 file"), {}
    h5py.File(path, "r").visititems(lambda name, item: datasets.update({name: item} if is_own_dataset(item) else {}))
    # An lh5 table of waveforms is a group with t0, dt and values. Those are rows, or one list with each row's end.
    found = {
        re.sub(r"(?<=.)/values(/flattened_data|/encoded_data/flattened_data)?$", "", name): name
        for name, item in datasets.items()
        if _has_rows(item) or re.search(r"(^|/)values(/encoded_data)?/flattened_data$", name)
    }
    if not found:
        raise NoWaveformsError(_NO_ROWS)
    wanted = wanted and wanted.strip("/")
    name = one_of(found, next((key for key, full in found.items() if full == wanted), wanted), "table")
    if "encoded_data" in name:
        raise DataError("holds its waveforms in one of LEGEND's own codecs. Decode them, and save them without it.")
    values, group = datasets[name], re.sub(r"[^/]*(/flattened_data)?$", "", name, count=1)
    filters = values.id.get_create_plist()
    if not all(h5py.h5z.filter_avail(filters.get_filter(index)[0]) for index in range(filters.get_nfilters())):
        raise DataError("is compressed with an HDF5 plug-in that is not loaded. Save it with gzip, or with none.")
    sample_time = _sample_time(datasets.get(f"{group}dt"))
    if values.ndim == 2:
        return of_rows(values.shape[0], values.shape[1], values.__getitem__, sample_time)
    lengths = np.diff(datasets[f"{group}values/cumulative_length"][:].astype(np.int64), prepend=0)
    length = _common_length(lengths)

    def read(rows: slice) -> Array:
        return np.asarray(values[rows.start * length : min(rows.stop, lengths.size) * length].reshape(-1, length))

    return of_rows(lengths.size, length, read, sample_time)


def _sample_time(steps: Any) -> float | None:
    if steps is None or not steps.size:
        return None
    unit = steps.attrs.get("units", "")
    unit = unit.decode() if isinstance(unit, bytes) else str(unit)
    if np.ptp(times := steps[:]):
        raise DataError("has waveforms of different sample times. Save each kind on its own.")
    return float(times.flat[0]) * _NANOSECONDS[unit] if unit in _NANOSECONDS else None


def _common_length(lengths: Array) -> int:
    if not lengths.size or np.ptp(lengths):
        raise DataError("has waveforms of different lengths, or none. Save those of one length together.")
    return int(lengths[0])


def read_root(path: Path, wanted: str | None) -> Records:
    """`wanted` is a tree, or tree:branch."""
    name, _, branch = (wanted or "").partition(":")
    tree, awkward = open_tree(path, name or None), optional_library("awkward", "a ROOT file")
    kinds = tree.typenames()
    arrays = {
        key: key
        for key, kind in kinds.items()
        if re.fullmatch("TArray[SIFD]", kind)
        or FIXED.fullmatch(kind)
        or (ONE_OR_MANY.fullmatch(kind) and kind[-1] in "]>")
    }
    lengths = {key: int(max(awkward.num(tree[key].array(entry_stop=100)).tolist(), default=0)) for key in arrays}
    if not (long := [key for key in arrays if lengths[key] >= LEAST_SAMPLES]):
        raise NoWaveformsError(_NO_ROWS)
    choices = {f"{tree.name}:{key}": key for key in long}
    branch = branch or "Samples" * ("Samples" in long)
    key = one_of(choices, f"{tree.name}:{branch}" if branch else None, "branch")
    # Only CoMPASS's flags have a known meaning.
    beside = ["Board", "Channel", "Flags" if key == "Samples" and "Timestamp" in kinds else ""]

    def blocks() -> Iterator[Block]:
        for rows in slices(tree.num_entries, BLOCK_SAMPLES // lengths[key]):
            entries = {"entry_start": rows.start, "entry_stop": rows.stop}
            samples, done = tree[key].array(**entries), min(rows.stop / tree.num_entries, 1.0)
            columns = [awkward.to_numpy(tree[each].array(**entries)) if each in kinds else None for each in beside]
            counts = awkward.to_numpy(awkward.num(samples))
            for count in np.unique(counts):
                some = counts == count
                values = awkward.to_numpy(awkward.flatten(samples[some])).reshape(some.sum(), count)
                yield Block(values, done, *(None if each is None else each[some] for each in columns))

    return Records(tree.num_entries, blocks)
