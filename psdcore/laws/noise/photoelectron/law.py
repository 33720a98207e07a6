"""The law of the prompt charge as exact sums over the counts of cells."""

import math
from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property

import numpy as np

from ....model.response import Response
from ....numerics.arrays import Floats, Indices
from ...base import Component
from .cells import CellTable, cell_table, whole_table
from .deposits import Deposits
from .lattice import Lattice, Sums, log_densities
from .plan import Plan, first_plan, rows_between
from .readout import Readout
from .sensor import Sensor

_CELLS_AT_ONCE = 30_000
_PROBES = 6
_WIDEST_PRODUCT = 1000
# Above this count, the sums are grouped into one table for each such span of √count.
_SMALL_TABLE, _TABLE_SPAN = 900, 12


class ChargeLaw(Component):
    """Sums over a table of fired cells. `response` gives the primary photoelectrons."""

    def __init__(self, readout: Readout, sensor: Sensor, response: Response, totals: Floats) -> None:
        self._readout, self._sensor, self._response, self._totals = readout, sensor, response, totals
        primaries = np.maximum(sensor.primaries(totals), 1.0)
        fraction = response.scaled_light(primaries / response.light_yield).fraction
        self._chances = sensor.prompt_share(primaries, fraction)
        self._own = np.arange(totals.size)
        self._summaries = np.full((3, totals.size), np.nan)
        """The log evidence, mean and sd at all the original totals. Copies made by `select` share them."""
        self._tables: list[tuple[int, bool, tuple[int, int, int]]] = []
        """The stride, `deep` flag and rows of each table used so far. A search for a threshold reuses them."""

    @property
    def log_evidence(self) -> Floats:
        return np.asarray(self._summarised()[0])

    def moments(self) -> tuple[Floats, Floats]:
        _, mean, sd = self._summarised()
        return mean, sd

    def select(self, rows: Indices) -> ChargeLaw:
        if rows.size == self._totals.size:
            return self
        some = copy(self)
        some._totals, some._chances, some._own = self._totals[rows], self._chances[rows], self._own[rows]
        vars(some).pop("_deposits", None)
        return some

    def log_tail(self, thresholds: Floats, sign: Floats) -> Floats:
        return np.asarray(np.minimum(self._at(thresholds, sign)[0], 0.0))

    def log_tail_and_beyond(self, threshold: Floats, sign: Floats) -> tuple[Floats, Floats]:
        logs, beyond = self._at(threshold[None], sign, beyond=True)[:, 0]
        return np.minimum(logs, 0.0), beyond

    def log_density(self, prompt: Floats) -> Floats:
        no_side = np.zeros_like(self._totals)
        if prompt.shape[1] > 1 or len(prompt) <= 2 * _PROBES:
            return np.asarray(self._at(prompt, no_side)[0])
        # A few charges, the ends among them, show which table serves all.
        log_evidence, probes = self.log_evidence, np.linspace(prompt.min(), prompt.max(), _PROBES)
        first = self._first_plan(np.zeros(_PROBES, dtype=np.intp), probes, 0.0)
        plan = self._settled(first, lambda lattice, some, reach: lattice.near_cut(probes[some], 0.0, reach))[1]
        logs = np.full_like(prompt, np.nan)
        if plan.high.max() < _WIDEST_PRODUCT * plan.stride.min():
            logs[:, 0] = log_densities(self._readout, self._table(plan), self._totals[0], prompt[:, 0]) - log_evidence
        if (left := np.isnan(logs[:, 0])).any():
            logs[left] = self._at(prompt[left], no_side)[0]
        return logs

    def log_likelihood_at(self, energy: Floats) -> Floats:
        return self._deposits.log_likelihood(energy)

    def log_tail_at(self, energy: Floats, threshold: float, sign: float) -> Floats:
        if (logs := self._deposits.log_tail_over_all(energy, threshold, sign)) is not None:
            return logs
        if (threshold, sign) not in self._deposits.plans:
            charge, row = np.array([threshold]), np.zeros(1, dtype=np.intp)
            first = self._first_plan(row, charge, sign)
            settled = self._settled(first, lambda lattice, _, reach: lattice.near_cut(charge, sign, reach))[1]
            self._deposits.plans[threshold, sign] = first, settled
        return self._deposits.log_tail(energy, threshold, sign)

    @cached_property
    def _deposits(self) -> Deposits:
        return Deposits(self._readout, self._sensor, self._response, float(self._totals[0]))

    def _summarised(self, charge: Floats | None = None, sign: float = 0.0) -> Floats:
        if (rows := np.flatnonzero(np.isnan(self._summaries[0, self._own]))).size:
            plan = self._first_plan(rows, (self._chances * self._totals if charge is None else charge)[rows], sign)
            self._summaries[:, self._own[rows]] = self._settled(plan, lambda lattice, *_: lattice.evidence())[0]
        return self._summaries[:, self._own]

    def _at(self, charges: Floats, signs: Floats, *, beyond: bool = False) -> Floats:
        """Shape (2, K, R): log tails, or log densities where the sign is 0; and shares from beyond tabulated curves."""
        results = np.empty((2, *charges.shape))
        if len(charges) == 1 and (signs == signs[0]).all():
            # The cut's own table serves the total's density too.
            self._summarised(charges[0], signs[0])
        log_evidence = self.log_evidence
        for sign in set(signs.tolist()):
            rows = np.flatnonzero(signs == sign)
            charge = charges[:, rows].ravel()

            def sums(lattice: Lattice, some: Indices, reach: Floats, at: Floats = charge, sign: float = sign) -> Sums:
                return lattice.near_cut(at[some], sign, reach, beyond=beyond)

            found = self._settled(self._first_plan(np.tile(rows, len(charges)), charge, sign), sums)[0]
            results[..., rows] = found[:2].reshape(2, len(charges), rows.size)
        results[0] -= log_evidence
        return results

    def _first_plan(self, rows: Indices, charge: Floats, sign: float) -> Plan:
        totals, chances = self._totals[rows], self._chances[rows]
        log_evidence = self._summaries[0, self._own[rows]]
        return first_plan(self._readout, self._sensor, self._response, totals, chances, log_evidence, charge, sign)

    def _settled(self, plan: Plan, compute: Callable[[Lattice, Indices, Floats], Sums]) -> tuple[Floats, Plan]:
        """Compute the sums, refining the plan until all pass. Returns their logs and extras (3, Q), and that plan."""
        results, left, final = np.empty((3, plan.total.size)), np.arange(plan.total.size), plan
        while True:
            found = np.empty((8, left.size))
            for some, lattice in self._lattices(plan):
                sums = compute(lattice, left[some], plan.reach_sd[some])
                found[0, some], found[1:3, some] = sums.logs, sums.extra
                found[3:6, some], found[6:, some] = sums.log_edge_shares, sums.aliasing
            results[:, left] = found[:3]
            plan, wrong = plan.refined(self._readout, self._sensor, Sums(found[0], found[1:3], found[3:6], found[6:]))
            if not wrong.any():
                return results, final
            plan, left = plan[wrong], left[wrong]
            final = final.updated(left, plan)

    def _lattices(self, plan: Plan) -> Iterator[tuple[Indices, Lattice]]:
        """Yield the sums in batches of similar size. Sums with one stride and neighbouring totals share a table."""
        is_large = plan.high > _SMALL_TABLE * (1 if self._sensor.is_ideal else plan.stride)
        keys = plan.stride + 100 * plan.is_deep + 1000 * (np.sqrt(plan.high) // _TABLE_SPAN * is_large)
        for key in np.unique(keys):
            group = np.flatnonzero(keys == key)
            group = group[np.lexsort((plan.high[group], plan.step[group]))]
            own = plan[group]
            table = self._table(own)
            columns = 1 + (own.reach_sd + 6) * np.sqrt(self._readout.widest_variance(own.high)) / table.stride
            cells = ((own.high - own.low) / own.step + 2) * columns
            for part in np.split(group, np.flatnonzero(np.diff(cells.cumsum() // _CELLS_AT_ONCE)) + 1):
                step = int(plan.step[part].min())
                yield part, Lattice(self._readout, table, step, plan.total[part], plan.low[part], plan.high[part])

    def _table(self, plan: Plan) -> CellTable:
        """A table of cells that covers all of the plan's sums."""
        low, high, deep = float(plan.low.min()), float(plan.high.max()), bool(plan.is_deep.any())
        stride, step = int(plan.stride.min()), int(plan.step.min())
        if not (self._sensor.is_ideal or deep) and high < _SMALL_TABLE * stride:
            return whole_table(self._response, self._sensor, stride, 32 * math.ceil((high + step) / stride / 32))
        for known, known_deep, (first, last, spacing) in self._tables:
            covers = known * first <= low and known * last >= high and known * spacing <= step
            if covers and known_deep == deep and known == stride:
                return cell_table(self._response, self._sensor, known, (first, last, spacing), deep=deep)
        # Rounding outwards lets the next total, and the next cut, find the same table.
        unit = 1 << int(math.log2(max(1.5 * math.sqrt(high), step)))
        rows = rows_between(low // unit * unit, (high // unit + 1) * unit - 1, stride, step)
        self._tables.append((stride, deep, rows))
        return cell_table(self._response, self._sensor, stride, rows, deep=deep)
