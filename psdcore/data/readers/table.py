"""What every reader gives: named columns, of which only those asked for are loaded."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...analysis.progress import Progress
from ...errors import ChoiceError, DataError

Array = NDArray[Any]
PREVIEW_ROWS = 5
MAX_COLUMNS = 2000
# A wider array holds waveforms.
WIDEST = 64
CUT_SHORT = "ends in the middle of an event, so it is truncated or corrupt. Copy it again from the acquisition."
WAVEFORMS = (
    "These are waveforms, and a fit needs their integrals over two gates. Give the gates and the sample time, as in "
    "psdcore fit --gates 24,200 --sample-time 4, or use psdcore.read_waveforms."
)


class File(NamedTuple):
    """A file's name for messages, and its path. They differ for an upload."""

    name: str
    path: Path


@dataclass(frozen=True, eq=False)
class Table:
    names: tuple[str, ...]
    """The columns' headings; "" for a column that has none."""
    preview: tuple[tuple[str, ...], ...]
    rows: int
    """The number of rows, which for text is an estimate."""
    load: Callable[[Sequence[int], Progress], list[Array]]

    def headings(self) -> list[str]:
        return [name or f"column {index}" for index, name in enumerate(self.names)]


def of_arrays(columns: Sequence[tuple[str, Any]], rows: int) -> Table:
    """A table of named columns, which read their data only when sliced."""
    if not 0 < len(columns) <= MAX_COLUMNS:
        raise DataError(f"holds {len(columns):,} columns of numbers. A table of events needs 1 to {MAX_COLUMNS:,}.")
    heads = [[f"{value:.7g}" for value in np.asarray(column[:PREVIEW_ROWS]).tolist()] for _, column in columns]
    names = tuple(name for name, _ in columns)
    return Table(
        names, tuple(zip(*heads, strict=True)), rows, lambda chosen, _: [columns[index][1][:] for index in chosen]
    )


def of_records(records: Any, names: Sequence[str]) -> Table:
    return of_arrays([(name, records[name]) for name in names], len(records))


class Sliceable:
    """A lazy column: slicing it calls `read` with the slice's stop."""

    def __init__(self, read: Callable[[int | None], Any]) -> None:
        self._read = read

    def __getitem__(self, part: slice) -> Array:
        return np.asarray(self._read(part.stop))


def optional_library(module: str, for_what: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise DataError(
            f'is {for_what}, which needs a library of the extra "formats". Run: pip install {module}'
        ) from None


def one_of(found: Mapping[str, Any], wanted: str | None, what: str) -> Any:
    """The only part of a file, or the one asked for."""
    if wanted in found or (wanted is None and len(found) == 1):
        return found[wanted if wanted is not None else next(iter(found))]
    if not found:
        raise DataError(f"holds no {what} of numbers.")
    listing = ", ".join(list(found)[:20])
    raise ChoiceError(f"holds these, and needs a choice of {what}: {listing}.", "Name one as the table.", found)
