"""A population's probability of each pair of prompt and total counts, averaged over its whole prior.

The table does not depend on the sensor, the observed charge or the cut, so its rows are computed as they are needed,
and kept. Neighbouring rows share a block's mesh of energies. Large counts need only every `stride`-th row and column.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from threading import RLock

import numpy as np

from ....model.response import Response
from ....numerics.arrays import LOG_ZERO, Floats, Indices, slices
from ....numerics.quadrature import TOLERANCE
from .factors import CountFactors
from .mesh import CountMesh

# The totals at which blocks meet: about ten sd apart, and multiples of every stride.
_BLOCK_EDGES = np.append(0, 32 * np.round((16 + 5 * np.arange(400.0)) ** 2 / 32)).astype(np.intp)
_CELLS_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False)
class CountRows:
    log_probability: Floats
    """Shape (rows, columns); −inf where the prompt count would exceed the total."""
    share_beyond_tables: Floats | None


class CountBlock:
    def __init__(self, response: Response, number: int) -> None:
        self._mesh, self._lock = CountMesh(response, _BLOCK_EDGES[number : number + 2].astype(float)), RLock()
        self._rows: dict[int, dict[int, Floats]] = {}
        """By stride and row: the log probabilities and any shares from beyond the ends of tabulated curves."""

    def rows(self, rows: Indices, stride: int) -> list[Floats]:
        with self._lock:
            known, dense = self._rows.setdefault(stride, {}), self._rows.get(1, {})
            if stride > 1:
                known |= {row: dense[stride * row][:, ::stride] for row in rows.tolist() if stride * row in dense}
            if (missing := np.array([row for row in rows.tolist() if row not in known])).size:
                known |= self.computed(missing, stride)
            return [known[row] for row in rows.tolist()]

    def computed(self, rows: Indices, stride: int) -> dict[int, Floats]:
        """Compute these rows, given in increasing order, without caching them."""
        mesh, done = self._mesh, dict[int, Floats]()
        with self._lock:
            for _ in mesh.attempts():
                spans = mesh.spans(stride * rows)
                used = slice(spans[0].min(), spans[1].max())
                factors = CountFactors(mesh.light[used], mesh.log_weight[used], rows[0], rows[-1], stride)
                logs = factors.summed_over_energy(rows, mesh.weights[:, used], spans - used.start)
                fine, coarse = np.maximum(logs[:2], LOG_ZERO)
                errors = np.abs(coarse - fine)
                index, column = np.nonzero(errors > 5 * TOLERANCE - 1e-14 * fine)
                done.update(zip(rows.tolist(), np.stack([logs[0], *np.exp(logs[2:] - fine)], axis=1), strict=True))
                if not index.size:
                    break
                mesh.refine(stride * rows[index], stride * column, errors[index, column])
                rows = rows[np.unique(index)]
        return done


count_block = lru_cache(maxsize=32)(CountBlock)


def count_rows(response: Response, stride: int, rows: Indices) -> CountRows:
    """These rows of the table, given in increasing order. Row j is for a total count of j · stride."""
    numbers = _block_numbers(stride * rows)
    log_probability, beyond = np.full((rows.size, rows[-1] + 1), -np.inf), None
    for number in np.unique(numbers).tolist():
        own = np.flatnonzero(numbers == number)
        for index, row in zip(own.tolist(), count_block(response, number).rows(rows[own], stride), strict=True):
            width = min(row.shape[1], rows[-1] + 1)
            log_probability[index, :width] = row[0, :width]
            if len(row) > 1:
                beyond = np.zeros_like(log_probability) if beyond is None else beyond
                beyond[index, :width] = row[1, :width]
    return CountRows(log_probability, beyond)


def rows_in_parts(response: Response, totals: Indices) -> Iterator[tuple[Indices, Floats]]:
    """Yield batches of indices into `totals` with their rows of log probabilities, for more rows than can be cached."""
    order = totals.argsort()
    numbers = _block_numbers(totals[order])
    for number in np.unique(numbers).tolist():
        own = order[numbers == number]
        for part in slices(own.size, _CELLS_AT_ONCE // (totals[own[-1]] + 1)):
            rows = totals[own[part]]
            found = count_block(response, number).computed(np.unique(rows), 1)
            logs = np.full((rows.size, rows[-1] + 1), -np.inf)
            for index, row in enumerate(rows.tolist()):
                logs[index, : row + 1] = found[row][0, : row + 1]
            yield own[part], logs


def _block_numbers(totals: Indices) -> Indices:
    return np.maximum(_BLOCK_EDGES.searchsorted(totals) - 1, 0)
