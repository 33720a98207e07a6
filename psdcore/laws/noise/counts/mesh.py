"""The energies over which a population's counts are mixed, for a range of total counts."""

from collections.abc import Iterator

import numpy as np

from ....errors import AccuracyError
from ....model.response import Light, Response
from ....numerics.arrays import Floats, Indices, Mask
from ....numerics.counts import log_binomial
from ....numerics.panels import Panels
from ....numerics.quadrature import TOLERANCE, integrate
from ...mesh import energy_panels, log_ceilings, log_prior, means_around, node_weights, rule_for
from .chances import concentration, log_count

_PROBE_SHARES = np.array([0, 0.15, 0.3, 0.5, 0.7, 0.85, 1])
# With more panels than this, it pays to find first which of them matter.
_FEW_PANELS = 48
_NEGLIGIBLE_PANEL = -21.0
_MOST_REFINEMENTS = 8
_END_LAYERS_SD = np.array([0.3, 1.2])


class CountMesh:
    """Quadrature nodes over energy for a table of counts.

    A few entries, the probes, show which energies each total needs. Entries that fail a check refine the mesh.
    """

    light: Light
    log_weight: Floats
    """Shape (M,): the log of the prior's density times the panel's width."""
    weights: Floats
    """Shape (W, M): the fine weights, the coarse ones, and any fine ones beyond the ends of tabulated curves."""

    def __init__(self, response: Response, ends: Floats, order: int = 8, tolerance: float = TOLERANCE) -> None:
        self._response, self._ends, self._tolerance = response, ends, tolerance
        least, most = self._ends
        sd = np.sqrt(np.maximum(self._ends + (response.yield_spread * self._ends) ** 2, 1.0))
        below, above = means_around(self._ends, sd)
        roots = np.sqrt(self._ends)
        inner = np.linspace(roots[0], roots[1], 2 + int((most - least) / (3.2 * sd.mean()))) ** 2
        breaks = _between_knots(response, np.sqrt(inner)) ** 2
        breaks = np.concatenate([below[below < least], breaks, above[above > most]])
        # Totals past the prior's top come from a thin layer at its end.
        if response.knots.size and least < (top := response.mean_range[1]) < most:
            breaks = np.append(breaks, np.maximum(top - np.sqrt(top) * _END_LAYERS_SD, 0.0))
        self._panels = energy_panels(response, np.sort(breaks)[None])
        self._rule = rule_for(response, sd, order=order)
        self._probe_totals: Floats = np.round(np.linspace(roots[0], roots[1], inner.size + 1) ** 2)
        total = self._probe_totals.repeat(_PROBE_SHARES.size)
        self._probes = np.array([total, np.round(self._probe_totals[:, None] * _PROBE_SHARES).ravel()])
        self._prepare(refine=len(self._panels) > _FEW_PANELS or bool(response.cells))

    def spans(self, totals: Indices) -> Indices:
        """Shape (2, totals): the start and stop indices of the energies that each total needs."""
        place = np.clip(self._probe_totals.searchsorted(totals), 1, self._probe_totals.size - 1)
        spans = self._spans[:, place - 1], self._spans[:, place]
        return np.array([np.minimum(*spans)[0], np.maximum(*spans)[1]])

    def attempts(self) -> Iterator[int]:
        """Yield once for each refinement allowed, and then raise `AccuracyError`."""
        yield from range(_MOST_REFINEMENTS)
        raise AccuracyError("The table of counts did not settle. Use Gaussian noise for this scenario.")

    def refine(self, totals: Indices, prompt: Indices, errors: Floats) -> None:
        """Refine the mesh, with some of the entries that failed their check as further probes."""
        chosen = np.append(np.linspace(0, errors.size - 1, 24).astype(int), errors.argmax())
        self._probes = np.hstack([self._probes, [totals[chosen], prompt[chosen]]])
        self._prepare(refine=True)

    def _log_probes(self, light: Light, total: Floats, prompt: Floats) -> Floats:
        return log_binomial(prompt, total, light.fraction, concentration(light)) + log_count(total, light)

    def _log_envelope(self, light: Light, _: Indices) -> Floats:
        return log_count(np.clip(light.mean, *self._ends), light)

    def _prepare(self, *, refine: bool) -> None:
        response, rule, panels = self._response, self._rule, self._panels

        def integrand(some: Panels, energy: Floats) -> tuple[Floats, Floats]:
            light = response.light_on(some, energy)
            envelope = self._log_envelope(light, some.row)
            log_probes = self._log_probes(light, *self._probes[..., None])
            return envelope + log_prior(response, some, energy), log_probes - envelope

        probes = self._probe_totals.size * _PROBE_SHARES.size
        if refine:
            ceilings, count = log_ceilings(response, panels, self._log_envelope, 0), self._probes.shape[1]
            found = integrate(
                integrand,
                panels,
                count,
                rule=rule,
                log_ceilings=ceilings,
                cells=response.cells,
                tolerance=self._tolerance,
            )
            self._panels, log_shares = found.whole_mesh()
            matters = log_shares[1 : 1 + probes] > _NEGLIGIBLE_PANEL
            used = _hull(matters[None])[:, 0]
            panels, matters = self._panels[slice(*used)], matters[:, slice(*used)]
        else:
            panels = panels[panels.low.argsort(kind="stable")]
        energy = panels.nodes(rule)
        log_weight = log_prior(response, panels, energy) + panels.log_widths()
        if not refine:
            # A panel that hides a peak shares an end with the best sample, so it is kept, and then fails the check.
            samples = slice(None, None, rule.nodes.size // 2)
            # Probes of one total share its factors.
            total, prompt = self._probes.reshape(2, -1, _PROBE_SHARES.size, 1, 1, 1)
            logs = self._log_probes(response.light(energy[samples]), total[:, :1], prompt)
            logs = (logs + log_weight[samples]).max(axis=(2, 3))
            matters = logs >= logs.max(axis=2, keepdims=True) + _NEGLIGIBLE_PANEL - 1
        # A cell between two probes may peak anywhere between their peaks.
        spans = _hull(matters.reshape(self._probe_totals.size, _PROBE_SHARES.size, -1))
        first, last = spans[0].min(), spans[1].max()
        self._spans = (spans - first) * rule.nodes.size
        self.light = response.light_on(panels, energy).rearranged(lambda each: each[:, 0, first:last].T.ravel())
        energy, self.log_weight = (each[:, 0, first:last].T.ravel() for each in (energy, log_weight))
        self.weights = node_weights(response, panels[first:last], rule).transpose(0, 2, 1).reshape(2, -1)
        if (beyond := response.beyond_tables(energy)).any():
            self.weights = np.vstack([self.weights, self.weights[0] * beyond])


def _between_knots(response: Response, even: Floats) -> Floats:
    """Break points in √mean, no further apart than those in `even`. Knots are breaks already, which saves some."""
    if response.cells or response.knots.size > _FEW_PANELS:
        return even
    knots = np.sqrt(response.light(response.knots).mean)
    fixed = np.union1d(even[[0, -1]], knots[(knots > even[0]) & (knots < even[-1])])
    pieces = np.ceil(np.diff(fixed) / (even[1] - even[0]))
    starts = np.append(0, np.maximum(pieces, 1).cumsum())
    places = np.delete(np.arange(starts[-1] + 1), starts[1:-1].astype(np.intp))
    return np.asarray(np.interp(places, starts, fixed))


def _hull(matters: Mask) -> Indices:
    """Shape (2, groups): the start and stop indices of the panels that matter, from a mask (groups, probes, panels)."""
    marks = matters.max(axis=1)
    return np.array([marks.argmax(axis=1), marks.shape[1] - marks[:, ::-1].argmax(axis=1)])
