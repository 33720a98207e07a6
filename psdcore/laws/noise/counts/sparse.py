"""A population's chance of each pair of prompt and late counts, at counts up to a standard deviation apart."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ....model.response import Response
from ....numerics.arrays import LOG_ZERO, Floats, Indices, log, slices
from ....numerics.products import Banded
from ....numerics.sampled import LocalPolynomials
from .factors import LogFactors
from .mesh import CountMesh

# Totals that are rarer than this, in the log, are not checked.
_RAREST_CHECKED = -60.0
# The table's entries are batched to share a range of energies, and their terms to fit in the processor's cache.
_CELLS_AT_ONCE, _TERMS_AT_ONCE = 700, 1 << 14
# Each of a term's three factors is held within this of 0, in the log: an exponential that underflows is slow.
_FACTOR_REACH = 200.0
# A larger sum of such terms owes nothing to the factors that were raised.
_LEAST_SUM = math.exp(_FACTOR_REACH + 30)
# Up to this count, and twice as much light, the factors are running products that lose nothing above the floor.
_MOST_PLAIN_COUNT, _PLAIN_SCALE = 330, 300.0
# Smaller chances, in the log, are neither exact nor checked.
_LOG_FLOOR = -610.0


@dataclass(frozen=True)
class Precision:
    spacing: float
    """The step between tabulated counts, in sd."""
    points: int
    """The number of nodes of each interpolating polynomial."""
    order: int
    """The order of the quadrature rule over energy."""
    energy_tolerance: float
    """The relative error allowed in the coarse rule over energy. The fine one does far better."""
    max_error: float
    """The largest estimate of a result's error that is accepted."""


@dataclass(frozen=True, eq=False)
class SparseTable:
    logs: Floats
    """Log probabilities, of shape (prompt, late). Past the largest total asked for, they are smooth but inexact."""
    shares_beyond_tables: Floats | None


class SparseCounts:
    """The tabulated counts, from 0 to at least `most`. Between them the log of any Poisson mixture is smooth.

    `nodes` takes every `skip`-th of them. Their number is odd, so that a `skip` of 2 keeps the last.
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
    def pairs(self) -> list[tuple[Indices, Indices, Indices, Indices]]:
        """All pairs of nodes, in batches of similar totals: each pair's prompt index, late index and total count."""
        totals = (self.nodes[:, None] + self.nodes).ravel()
        order = totals.argsort(kind="stable")
        found = []
        for cells in (order[part] for part in slices(order.size, _CELLS_AT_ONCE)):
            rows, columns = np.divmod(cells, self.nodes.size)
            own, places = np.unique(totals[cells], return_inverse=True)
            found.append((rows, columns, places, own))
        return found


sparse_counts = lru_cache(maxsize=32)(SparseCounts)


@lru_cache(maxsize=16)
def sparse_table(response: Response, most: int, precision: Precision) -> SparseTable:
    """The population's table of probabilities at the `sparse_counts`, for totals up to `most`."""
    counts = sparse_counts(most, precision, 1).nodes
    mesh = CountMesh(response, np.array([0.0, most]), precision.order, precision.energy_tolerance / 5)
    totals = (counts[:, None] + counts).ravel()
    for _ in mesh.attempts():
        is_dim = counts[-1] <= _MOST_PLAIN_COUNT and mesh.light.mean.max() <= 2 * _MOST_PLAIN_COUNT
        sums, log_scales = (_summed_plainly if is_dim else _summed_over_energy)(mesh, most, precision)
        fine = np.abs(sums[0])
        logs = log(fine) + log_scales
        errors = np.abs(sums[1] - sums[0]) / fine * (logs > _LOG_FLOOR)
        checked = min(most, int(totals[logs > _RAREST_CHECKED].max(initial=0)))
        if not (failed := np.flatnonzero((errors > precision.energy_tolerance) & (totals <= checked))).size:
            break
        mesh.refine(totals[failed], counts[failed // counts.size], errors[failed])
    shares = np.clip(sums[2] / fine, 0.0, 1.0).reshape(counts.size, -1) if len(sums) > 2 else None
    return SparseTable(np.maximum(logs, _LOG_FLOOR).reshape(counts.size, -1), shares)


def _summed_over_energy(mesh: CountMesh, most: int, precision: Precision) -> tuple[Floats, Floats]:
    """Shape (W, cells): the sums under each of the mesh's sets of weights. With them, the log of each cell's scale."""
    window = sparse_counts(most, precision, 1)
    counts, both = window.nodes, sparse_counts(2 * int(window.nodes[-1]), precision, 1)
    factors, spans = LogFactors(mesh.light, np.zeros_like(mesh.log_weight), most / 2), mesh.spans(both.every)
    log_prompt, log_late = (factors.of_window(each, counts + 0.0) for each in range(2))
    (prompt, prompt_scales), (late, late_scales) = _scaled(log_prompt), _scaled(log_late)
    # The total's factor is smoother still than the table.
    by_total = factors.of_total(both.nodes + 0.0)
    sums, log_scales = np.empty((len(mesh.weights), counts.size**2)), (prompt_scales[:, None] + late_scales).ravel()
    for rows, columns, places, totals in window.pairs:
        first, last, cells = totals[0], totals[-1] + 1, rows * counts.size + columns
        used = slice(spans[0, first:last].min(), spans[1, first:last].max())
        near = slice(
            max(both.nodes.searchsorted(first) - precision.points, 0), both.nodes.searchsorted(last) + precision.points
        )
        log_total = both.weights[totals, near] @ by_total[near, used] + mesh.log_weight[used]
        (of_total, total_scales), weights = _scaled(log_total), mesh.weights[:, used]
        found = _products(weights, (of_total, places), (prompt[:, used], rows), (late[:, used], columns))
        scales = log_scales[cells] + total_scales[places]
        # Where each factor peaks at an energy of its own, the terms are taken again in logs.
        lost = np.flatnonzero((np.abs(found[0]) < _LEAST_SUM) & (scales + math.log(_LEAST_SUM) > _LOG_FLOOR))
        for again in (lost[part] for part in slices(lost.size, _TERMS_AT_ONCE // weights.shape[1])):
            logs = log_total[places[again]] + log_prompt[rows[again], used] + log_late[columns[again], used]
            terms, scales[again] = _scaled(logs)
            found[:, again] = weights @ terms.T
        sums[:, cells], log_scales[cells] = found, scales
    return sums, log_scales


def _summed_plainly(mesh: CountMesh, most: int, precision: Precision) -> tuple[Floats, Floats]:
    """`_summed_over_energy` with no exponentials, for few counts and little light."""
    window = sparse_counts(most, precision, 1)
    counts, last, weights = window.nodes, int(window.nodes[-1]), mesh.weights * np.exp(mesh.log_weight)
    factors, spans = LogFactors(mesh.light, np.zeros_like(mesh.log_weight), last), mesh.spans(np.arange(2 * last + 1))
    prompt, late = (factors.plain_window(each, last, _PLAIN_SCALE)[counts] for each in range(2))
    of_total, sums = factors.plain_total(2 * last), np.empty((len(weights), counts.size**2))
    for rows, columns, places, totals in window.pairs:
        used = slice(spans[0, totals].min(), spans[1, totals].max())
        sums[:, rows * counts.size + columns] = _products(
            weights[:, used], (of_total[:, used][totals], places), (prompt[:, used], rows), (late[:, used], columns)
        )
    # The least positive sum stands for one that has underflowed.
    return np.where(sums == 0, 1e-300, sums), np.full(counts.size**2, -2 * _PLAIN_SCALE)


def _products(weights: Floats, *factors: tuple[Floats, Indices]) -> Floats:
    """Shape (W, cells): weighted sums over energy. Each factor comes with the row that each cell takes from it."""
    (first, own), *others = ((np.ascontiguousarray(values), rows) for values, rows in factors)
    weights, sums = np.ascontiguousarray(weights), np.empty((len(weights), own.size))
    for some in slices(own.size, _TERMS_AT_ONCE // weights.shape[1]):
        terms = first.take(own[some], axis=0)
        for values, rows in others:
            terms *= values.take(rows[some], axis=0)
        sums[:, some] = weights @ terms.T
    return sums


def _scaled(logs: Floats) -> tuple[Floats, Floats]:
    """Plain numbers, and the log of each row's scale."""
    scales = logs.max(axis=1, initial=LOG_ZERO) - _FACTOR_REACH
    values = logs - scales[:, None]
    return np.exp(np.maximum(values, -_FACTOR_REACH, out=values), out=values), scales
