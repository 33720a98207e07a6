"""What every reader of waveforms gives: records in blocks, so that a run of any length fits in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ....errors import DataError
from ....numerics.arrays import slices
from ...readers.table import Array

BLOCK_SAMPLES = 1 << 20
LEAST_SAMPLES = 16
MAX_SAMPLES = 1_000_000


class NoWaveformsError(DataError):
    """The file holds no waveforms. It is of another kind, rather than damaged."""


@dataclass(frozen=True, eq=False)
class Block:
    samples: Array
    """Shape (records, samples), as stored."""
    done: float
    """The share of the file that has been read."""
    board: Array | None = None
    channel: Array | None = None
    flags: Array | None = None
    """CoMPASS's event flags."""


@dataclass(frozen=True, eq=False)
class Records:
    count: int
    """The number of records. It is an estimate for text, and for records of several lengths."""
    blocks: Callable[[], Iterator[Block]]
    sample_time: float | None = None
    """In ns, if the file gives it."""


def of_rows(count: int, length: int, read: Callable[[slice], Array], sample_time: float | None = None) -> Records:
    """The records of an array, whose rows are read as they are needed."""

    def blocks() -> Iterator[Block]:
        for rows in slices(count, BLOCK_SAMPLES // max(length, 1)):
            yield Block(read(rows), min(rows.stop / count, 1.0))

    return Records(count, blocks, sample_time)


def line_blocks(path: Path) -> Iterator[tuple[list[str], float]]:
    """A text file's lines, some thousands at a time, with the share of it that has been read."""
    size, done = path.stat().st_size, 0
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while lines := file.readlines(4 * BLOCK_SAMPLES):
            done += sum(map(len, lines))
            yield lines, min(done / size, 1.0)


def first_faulty(cells: list[str]) -> int:
    """The index of the first cell that is not a number."""
    for index, cell in enumerate(cells):
        try:
            np.float32(cell)
        except ValueError:
            return index
    raise ValueError("Every cell is a number.")
