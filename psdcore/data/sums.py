"""Finds a spreadsheet's rows of sums by their values, since they may have no label."""

import math

import numpy as np

from .readers.table import Array

# Among fewer events, one may equal the sum of the others by chance.
_LEAST_SUMMED = 20
_MOST_SUMS = 1000
# A sum may have been saved with three digits.
_TOLERANCE = 5e-3


def rows_of_sums(values: Array) -> list[int]:
    """Rows that hold the sum of all the others, or of those since the last such row."""
    if values.dtype.itemsize <= 2:
        return []
    sample = values[:: 1 + values.size // 10_000]
    sample = sample[sample > 0]
    large = np.flatnonzero(values > _LEAST_SUMMED / 2 * np.median(sample)) if sample.size else np.arange(0)
    if not large.size:
        return []
    if large.size > _MOST_SUMS:
        large = np.sort(large[np.argpartition(values[large], -_MOST_SUMS)[-_MOST_SUMS:]])

    found: list[int] = []
    others, running, reached = _sum(values), 0.0, 0
    for row in large.tolist():
        value = float(values[row])
        running, reached = running + _sum(values[reached:row]), row
        since = row - (found[-1] + 1 if found else 0)
        sums = [running] * (since >= _LEAST_SUMMED) + [others - value] * (values.size > _LEAST_SUMMED)
        if any(math.isclose(value, each, rel_tol=_TOLERANCE) for each in sums):
            found.append(row)
            others, running, reached = others - value, 0.0, row + 1
    return found


def _sum(values: Array) -> float:
    return float(np.sum(values, dtype=float, where=np.isfinite(values)))
