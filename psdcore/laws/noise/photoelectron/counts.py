"""How often a population gives each pair of prompt and total counts, mixed over its whole prior.

The table does not depend on the sensor, the observed charge or the cut, so its rows are computed as they are needed,
and kept. Neighbouring rows share a block's mesh of energies. Large counts need only every `stride`-th row and column.
"""

from dataclasses import dataclass
from functools import lru_cache
from threading import Lock

import numpy as np

from ....errors import AccuracyError
from ....model.response import Light, Response
from ....numerics.arrays import LOG_ZERO, Floats, Indices, Mask
from ....numerics.counts import log_binomial
from ....numerics.panels import Panels
from ....numerics.quadrature import TOLERANCE, integrate
from ...mesh import energy_panels, log_ceilings, log_prior, means_around, node_weights, rule_for
from ..poisson import concentration, log_count
from .factors import CountFactors

# The totals at which blocks meet: about ten sd apart, and multiples of every stride.
_BLOCK_EDGES = np.append(0, 32 * np.round((16 + 5 * np.arange(400.0)) ** 2 / 32)).astype(np.intp)
_PROBE_SHARES = np.array([0, 0.15, 0.3, 0.5, 0.7, 0.85, 1])
# With more panels than this, it pays to find first which of them matter.
_FEW_PANELS = 48
_NEGLIGIBLE_PANEL = -21.0


@dataclass(frozen=True, eq=False)
class CountRows:
    log_probability: Floats
    """Shape (rows, columns); −inf where the prompt count would exceed the total."""
    share_beyond_tables: Floats | None


class CountBlock:
    """A few cells, the probes, show which energies each row needs. Cells that fail a check refine the mesh."""

    def __init__(self, response: Response, number: int) -> None:
        self._response, self._lock = response, Lock()
        self._ends = _BLOCK_EDGES[number : number + 2].astype(float)
        least, most = self._ends
        sd = np.sqrt(np.maximum(self._ends + (response.yield_spread * self._ends) ** 2, 1.0))
        below, above = means_around(self._ends, sd)
        roots = np.sqrt(self._ends)
        inner = np.linspace(roots[0], roots[1], 2 + int((most - least) / (3.2 * sd.mean()))) ** 2
        breaks = _between_knots(response, np.sqrt(inner)) ** 2
        self._panels = energy_panels(
            response, np.concatenate([below[below < least], breaks, above[above > most]])[None]
        )
        self._rule = rule_for(response, sd, order=8)
        self._probe_totals: Floats = np.round(np.linspace(roots[0], roots[1], inner.size + 1) ** 2)
        total = self._probe_totals.repeat(_PROBE_SHARES.size)
        self._probes = np.array([total, np.round(total * np.resize(_PROBE_SHARES, total.size))])
        self._rows: dict[int, dict[int, Floats]] = {}
        """By stride and row: the log probabilities and, if there are any, the shares from beyond tables."""
        self._prepare(refine=len(self._panels) > _FEW_PANELS or bool(response.cells))

    def rows(self, rows: Indices, stride: int) -> list[Floats]:
        with self._lock:
            known, dense = self._rows.setdefault(stride, {}), self._rows.get(1, {})
            if stride > 1:
                known |= {row: dense[stride * row][:, ::stride] for row in rows.tolist() if stride * row in dense}
            if (missing := np.array([row for row in rows.tolist() if row not in known])).size:
                known |= self._computed(missing, stride)
            return [known[row] for row in rows.tolist()]

    def _computed(self, rows: Indices, stride: int) -> dict[int, Floats]:
        done: dict[int, Floats] = {}
        for _ in range(8):
            place = np.clip(self._probe_totals.searchsorted(stride * rows), 1, self._probe_totals.size - 1)
            spans = self._spans[:, place - 1], self._spans[:, place]
            hull = np.array([np.minimum(*spans)[0], np.maximum(*spans)[1]])
            used = slice(hull[0].min(), hull[1].max())
            factors = CountFactors(self._light[used], self._log_weight[used], rows[0], rows[-1], stride)
            logs = factors.summed_over_energy(rows, self._weights[:, used], hull - used.start)
            fine, coarse = np.maximum(logs[:2], LOG_ZERO)
            errors = np.abs(coarse - fine)
            index, column = np.nonzero(errors > 5 * TOLERANCE - 1e-14 * fine)
            done.update(zip(rows.tolist(), np.stack([logs[0], *np.exp(logs[2:] - fine)], axis=1), strict=True))
            if not index.size:
                return done
            chosen = np.append(np.linspace(0, index.size - 1, 24).astype(int), errors[index, column].argmax())
            self._probes = np.hstack([self._probes, stride * np.array([rows[index[chosen]], column[chosen]])])
            self._prepare(refine=True)
            rows = rows[np.unique(index)]
        raise AccuracyError("The table of photoelectron counts did not settle. Use Gaussian noise for this scenario.")

    def _log_probes(self, light: Light, probes: Floats) -> Floats:
        total, prompt = probes[..., None]
        return log_binomial(prompt, total, light.fraction, concentration(light)) + log_count(total, light)

    def _log_envelope(self, light: Light, _: Indices) -> Floats:
        return log_count(np.clip(light.mean, *self._ends), light)

    def _prepare(self, *, refine: bool) -> None:
        response, rule, panels = self._response, self._rule, self._panels

        def integrand(some: Panels, energy: Floats) -> tuple[Floats, Floats]:
            light = response.light(energy)
            envelope = self._log_envelope(light, some.row)
            return envelope + log_prior(response, some, energy), self._log_probes(light, self._probes) - envelope

        probes = self._probe_totals.size * _PROBE_SHARES.size
        if refine:
            ceilings, count = log_ceilings(response, panels, self._log_envelope, 0), self._probes.shape[1]
            found = integrate(integrand, panels, count, rule=rule, log_ceilings=ceilings, cells=response.cells)
            order = found.panels.low.argsort(kind="stable")
            self._panels = found.panels[order]
            matters = found.log_shares[1 : 1 + probes, order] > _NEGLIGIBLE_PANEL
            used = _hull(matters[None])[:, 0]
            panels, matters = self._panels[slice(*used)], matters[:, slice(*used)]
        else:
            panels = panels[panels.low.argsort(kind="stable")]
        energy = panels.nodes(rule)
        log_weight = log_prior(response, panels, energy) + panels.log_widths()
        if not refine:
            # A panel that hides a peak shares an end with the best sample, so it is kept, and then fails the check.
            samples = slice(None, None, rule.nodes.size // 2)
            logs = (self._log_probes(response.light(energy[samples]), self._probes) + log_weight[samples]).max(axis=0)
            matters = logs >= logs.max(axis=1, keepdims=True) + _NEGLIGIBLE_PANEL - 1
        # A cell between two probes may peak anywhere between their peaks.
        spans = _hull(matters.reshape(self._probe_totals.size, _PROBE_SHARES.size, -1))
        first, last = spans[0].min(), spans[1].max()
        self._spans = (spans - first) * rule.nodes.size
        energy, log_weight = (each[:, 0, first:last].T.ravel() for each in (energy, log_weight))
        self._weights = node_weights(response, panels[first:last], rule).transpose(0, 2, 1).reshape(2, -1)
        if (beyond := response.beyond_tables(energy)).any():
            self._weights = np.vstack([self._weights, self._weights[0] * beyond])
        self._light, self._log_weight = response.light(energy), log_weight


def _between_knots(response: Response, even: Floats) -> Floats:
    """Breaks in the root of the mean, no further apart than the even ones. Knots are breaks already, and save some."""
    if response.cells or response.knots.size > _FEW_PANELS:
        return even
    knots = np.sqrt(response.light(response.knots).mean)
    fixed = np.union1d(even[[0, -1]], knots[(knots > even[0]) & (knots < even[-1])])
    pieces = np.ceil(np.diff(fixed) / (even[1] - even[0]))
    starts = np.append(0, np.maximum(pieces, 1).cumsum())
    places = np.setdiff1d(np.arange(starts[-1] + 1), starts[1:-1], assume_unique=True)
    return np.asarray(np.interp(places, starts, fixed))


def _hull(matters: Mask) -> Indices:
    """From shape (groups, probes, panels) to (2, groups): the first panel that matters, and that after the last."""
    marks = matters.max(axis=1)
    return np.array([marks.argmax(axis=1), marks.shape[1] - marks[:, ::-1].argmax(axis=1)])


count_block = lru_cache(maxsize=32)(CountBlock)


def count_rows(response: Response, stride: int, rows: Indices) -> CountRows:
    """Increasing rows of the table."""
    numbers = np.maximum(_BLOCK_EDGES.searchsorted(stride * rows) - 1, 0)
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
