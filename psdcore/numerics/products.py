"""Matrix products and running sums of numbers that are held as logs."""

import numpy as np

from .arrays import LOG_ZERO, SAFE_LINEAR, Floats, Mask, log, slices

_LOG_SAFE = float(np.log(SAFE_LINEAR))
# An exponential that underflows is slow. Logs are clipped to this floor, which changes no sum above `SAFE_LINEAR`.
_LOG_FLOOR = -650.0
_SHORTEST_PART = 4
_BLOCK_SIZE = 96


def floored_exp(logs: Floats) -> Floats:
    """exp, in place, for terms of a sum that is trusted only above `SAFE_LINEAR`."""
    return np.exp(np.maximum(logs, _LOG_FLOOR, out=logs), out=logs)


def log_product(left: Floats, right: Floats, wanted: Mask | bool = True) -> Floats:
    """log (exp left @ exp right). The `wanted` entries are accurate however small they are.

    Where one scale for each row and column is not enough, the sum is taken in ever shorter parts, each with its own.
    """
    scale, sums = _scaled_product(left, right)
    logs, lost = np.log(sums) + scale, (sums < SAFE_LINEAR) & wanted
    length = min(len(right), 256)
    while lost.any():
        length = length // 4 if length > _SHORTEST_PART else 1
        rows, columns = np.flatnonzero(lost.any(axis=1)), np.flatnonzero(lost.any(axis=0))
        block, some_left, some_right = np.ix_(rows, columns), left[rows], right[:, columns]
        peak, sums = np.full((rows.size, columns.size), 2 * LOG_ZERO), np.zeros((rows.size, columns.size))
        for part in slices(len(right), length):
            scale, added = _scaled_product(some_left[:, part], some_right[part])
            higher = np.maximum(peak, scale)
            sums, peak = sums * floored_exp(peak - higher) + added * floored_exp(scale - higher), higher
        logs[block] = np.where(lost[block], log(sums) + peak, logs[block])
        lost[block] &= (sums < SAFE_LINEAR) & (peak > LOG_ZERO / 2) & (length > 1)
    return np.where(logs > LOG_ZERO / 2, logs, -np.inf)


def _scaled_product(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    rows, columns = left.max(axis=1, keepdims=True, initial=LOG_ZERO), right.max(axis=0, initial=LOG_ZERO)
    return rows + columns, np.maximum(floored_exp(left - rows) @ floored_exp(right - columns), 1e-300)


def log_running_sums(logs: Floats) -> Floats:
    """Exclusive cumulative sums along each row, in logs, with one more column for the row's total."""
    peak, sums = logs.max(axis=1, keepdims=True, initial=LOG_ZERO), np.empty((len(logs), logs.shape[1] + 1))
    sums[:, 1:] = np.log(floored_exp(logs - peak).cumsum(axis=1))
    sums[:, 0] = -np.inf
    some = np.maximum.accumulate(logs > -np.inf, axis=1)
    deep = ((sums[:, 1:] < _LOG_SAFE) & some).any(axis=1)
    sums[:, 1:][~some] = -np.inf
    sums += peak
    sums[deep, 1:] = np.logaddexp.accumulate(logs[deep], axis=1)
    return sums


class Banded:
    """A banded matrix, not in logs. Products skip, in each block of rows, outer columns with no entry over `least`."""

    def __init__(self, matrix: Floats, least: float = 0.0) -> None:
        self._rows, self._blocks = len(matrix), []
        for rows in slices(len(matrix), max(len(matrix) * _BLOCK_SIZE // max(matrix.shape), 16)):
            used = np.flatnonzero(np.abs(matrix[rows]).max(axis=0) > least)
            columns = slice(used[0], used[-1] + 1) if used.size else slice(1)
            self._blocks.append((rows, columns, matrix[rows, columns]))

    def __matmul__(self, other: Floats) -> Floats:
        product = np.empty((self._rows, other.shape[1]))
        for rows, columns, block in self._blocks:
            np.matmul(block, other[columns], out=product[rows])
        return product
