"""A population's chance of each pair of prompt and late counts, at counts up to a standard deviation apart."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ....model.response import Response
from ....numerics.arrays import Floats, Indices, slices
from ....numerics.products import Banded
from ....numerics.sampled import LocalPolynomials
from .factors import LogFactors
from .mesh import CountMesh

# Totals that are rarer than this, in the log, are not checked.
_RAREST_CHECKED = -60.0
# Cells share their range of energies, and terms should fit in the processor's cache.
_CELLS_AT_ONCE, _TERMS_AT_ONCE = 1000, 1 << 14
# An exponential that underflows is slow.
_LOG_FLOOR = -620.0


@dataclass(frozen=True)
class Precision:
    spacing: float
    """Between counts, in sd."""
    points: int
    """Of each polynomial between them."""
    order: int
    """Of the rule over energy."""
    energy_tolerance: float
    """For the coarse rule over energy. The fine one does far better."""
    most_doubt: float
    """The largest estimate of a result's error that is accepted."""


@dataclass(frozen=True, eq=False)
class SparseTable:
    logs: Floats
    """Shape (prompt, late). Past the largest total that was asked for, they are only smooth."""
    shares_beyond_tables: Floats | None


class SparseCounts:
    """An odd number, from 0 to at least `most`. Between them the log of any mixture of Poisson chances is smooth.

    Of those, every `skip`-th is taken.
    """

    def __init__(self, most: int, precision: Precision, skip: int) -> None:
        counts = [0]
        while (last := counts[-1]) < most or len(counts) % 2 == 0:
            counts.append(last + max(int(precision.spacing * min(last / 5, math.sqrt(last))), 1))
        self.nodes, self.every = np.array(counts[::skip]), np.arange(counts[-1] + 1)
        self.polynomials = LocalPolynomials(self.nodes + 0.0, precision.points // skip)
        self.weights = self.polynomials.weights(self.every.astype(float))
        self.to_every = Banded(self.weights)

    @cached_property
    def pairs(self) -> list[Indices]:
        """In parts of like totals: the places of both counts, and their total."""
        totals = (self.nodes[:, None] + self.nodes).ravel()
        order = totals.argsort(kind="stable")
        cells = np.array([*np.divmod(order, self.nodes.size), totals[order]])
        return [cells[:, part] for part in slices(order.size, _CELLS_AT_ONCE)]


sparse_counts = lru_cache(maxsize=32)(SparseCounts)


@lru_cache(maxsize=16)
def sparse_table(response: Response, most: int, precision: Precision) -> SparseTable:
    """At the `sparse_counts`, for totals up to `most`."""
    window = sparse_counts(most, precision, 1)
    counts, both = window.nodes, sparse_counts(2 * int(window.nodes[-1]), precision, 1)
    mesh = CountMesh(response, np.array([0.0, most]), precision.order, precision.energy_tolerance / 5)
    totals = (counts[:, None] + counts).ravel()
    for _ in mesh.attempts():
        factors = LogFactors(mesh.light, np.zeros_like(mesh.log_weight), most / 2)
        prompt, late = (factors.of_window(each, counts + 0.0) for each in range(2))
        prompt += mesh.log_weight
        # The total's factor is smoother still than the table.
        by_total = factors.of_total(both.nodes + 0.0)
        sums, spans = np.empty((len(mesh.weights), totals.size)), mesh.spans(both.every)
        for rows, columns, own in window.pairs:
            first, last = own[0], own[-1] + 1
            used = slice(spans[0, first:last].min(), spans[1, first:last].max())
            near = slice(
                max(both.nodes.searchsorted(first) - precision.points, 0),
                both.nodes.searchsorted(last) + precision.points,
            )
            of_total, cells = both.weights[first:last, near] @ by_total[near, used], np.empty((len(sums), own.size))
            of_prompt, of_late, weights = (each[:, used].copy() for each in (prompt, late, mesh.weights))
            for some in slices(own.size, _TERMS_AT_ONCE // weights.shape[1]):
                logs = of_total.take(own[some] - first, axis=0)
                logs += of_prompt.take(rows[some], axis=0)
                logs += of_late.take(columns[some], axis=0)
                cells[:, some] = weights @ np.exp(np.maximum(logs, _LOG_FLOOR, out=logs), out=logs).T
            sums[:, rows * counts.size + columns] = cells
        fine = np.abs(sums[0]) + 1e-280
        errors = np.abs(sums[1] - sums[0]) / (fine + 1e-250)
        checked = min(most, totals[fine > math.exp(_RAREST_CHECKED)].max(initial=0))
        if not (failed := np.flatnonzero((errors > precision.energy_tolerance) & (totals <= checked))).size:
            break
        mesh.refine(totals[failed], counts[failed // counts.size], errors[failed])
    shares = np.clip(sums[2] / fine, 0.0, 1.0).reshape(counts.size, -1) if len(sums) > 2 else None
    return SparseTable(np.log(fine).reshape(counts.size, -1), shares)
