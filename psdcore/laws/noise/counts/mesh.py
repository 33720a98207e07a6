"""The energies over which a population's counts are mixed, for a range of total counts."""

from collections.abc import Iterator
from dataclasses import fields
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ....errors import AccuracyError
from ....model.response import Light, Response
from ....numerics.arrays import Floats, Indices, Mask
from ....numerics.counts import log_binomial
from ....numerics.panels import Panels
from ....numerics.quadrature import TOLERANCE, integrate
from ....numerics.rules import Rule
from ...mesh import energy_panels, log_ceilings, log_prior, means_around, node_weights, rule_for
from .chances import concentration, log_count

_PROBE_SHARES = np.array([0, 0.15, 0.3, 0.5, 0.7, 0.85, 1])
# With more panels than this, it pays to find first which of them matter.
_FEW_PANELS = 48
_NEGLIGIBLE_PANEL = -21.0
_MOST_REFINEMENTS = 8
_END_LAYERS_SD = np.array([0.3, 1.2])


class _Layout:
    """The first panels of a mesh, with the rule and the probes' totals. They follow from the mean light alone."""

    def __init__(self, response: Response, least: float, most: float, order: int) -> None:
        self._response, ends = response, np.array([least, most])
        sd = np.sqrt(np.maximum(ends + (response.yield_spread * ends) ** 2, 1.0))
        below, above = means_around(ends, sd)
        roots = np.sqrt(ends)
        inner = np.linspace(roots[0], roots[1], 2 + int((most - least) / (3.2 * sd.mean()))) ** 2
        breaks = _between_knots(response, np.sqrt(inner)) ** 2
        breaks = np.concatenate([below[below < least], breaks, above[above > most]])
        # Totals past the prior's top come from a thin layer at its end.
        if response.knots.size and least < (top := response.mean_range[1]) < most:
            breaks = np.append(breaks, np.maximum(top - np.sqrt(top) * _END_LAYERS_SD, 0.0))
        self.panels = energy_panels(response, np.sort(breaks)[None])
        self.rule = rule_for(response, sd, order=order)
        self.probe_totals: Floats = np.round(np.linspace(roots[0], roots[1], inner.size + 1) ** 2)

    @cached_property
    def nodes(self) -> _Nodes:
        return _nodes_of(self._response, self.panels[self.panels.low.argsort(kind="stable")], self.rule)


class _Nodes(NamedTuple):
    """The last axis of each array runs over the panels."""

    energy: Floats
    log_weight: Floats
    weights: Floats
    beyond_tables: Mask


def _nodes_of(response: Response, panels: Panels, rule: Rule) -> _Nodes:
    energy = panels.nodes(rule)
    log_weight = log_prior(response, panels, energy) + panels.log_widths()
    return _Nodes(energy, log_weight, node_weights(response, panels, rule), response.beyond_tables(energy))


_shared_layout, _shared_response = lru_cache(maxsize=32)(_Layout), lru_cache(maxsize=32)(Response)


def _for_any_prompt_gate(response: Response) -> Response:
    """One response for all prompt gates, which share their knots and their mean light."""
    if response.gates is None:
        return response
    gates = response.gates.model_copy(update={"prompt": response.gates.total / 2})
    shared = _shared_response(
        *(gates if each.name == "gates" else getattr(response, each.name) for each in fields(response))
    )
    # Cells may smooth the prompt fraction.
    return response if shared.cells else shared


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
        shared = _for_any_prompt_gate(response)
        layout = _shared_layout(shared, *ends.tolist(), order)
        self._panels, self._rule, self._probe_totals = layout.panels, layout.rule, layout.probe_totals
        total = self._probe_totals.repeat(_PROBE_SHARES.size)
        self._probes = np.array([total, np.round(self._probe_totals[:, None] * _PROBE_SHARES).ravel()])
        if len(self._panels) > _FEW_PANELS or shared.cells:
            self._refine()
        else:
            self._sample(layout.nodes)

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
        self._refine()

    def _log_probes(self, light: Light, total: Floats, prompt: Floats) -> Floats:
        return log_binomial(prompt, total, light.fraction, concentration(light)) + log_count(total, light)

    def _log_envelope(self, light: Light, _: Indices) -> Floats:
        return log_count(np.clip(light.mean, *self._ends), light)

    def _refine(self) -> None:
        """Split the panels until the probes' integrals settle, and keep those that hold a share of one."""
        response, rule, count = self._response, self._rule, self._probes.shape[1]

        def integrand(some: Panels, energy: Floats) -> tuple[Floats, Floats]:
            light = response.light_on(some, energy)
            envelope = self._log_envelope(light, some.row)
            log_probes = self._log_probes(light, *self._probes[..., None])
            return envelope + log_prior(response, some, energy), log_probes - envelope

        ceilings = log_ceilings(response, self._panels, self._log_envelope, 0)
        self._panels, log_shares = integrate(
            integrand, self._panels, count, rule=rule, log_ceilings=ceilings, cells=response.cells,
            tolerance=self._tolerance,
        ).whole_mesh()  # fmt: skip
        matters = log_shares[1 : 1 + self._probe_totals.size * _PROBE_SHARES.size] > _NEGLIGIBLE_PANEL
        used = slice(*_hull(matters[None])[:, 0])
        nodes = _nodes_of(response, self._panels[used], rule)
        self._keep(nodes, response.light_on(self._panels[used], nodes.energy), matters[:, used])

    def _sample(self, nodes: _Nodes) -> None:
        """Keep the panels in which a probe comes near its peak, at an end or in the middle.

        A panel that hides a peak shares an end with the best sample, so it is kept, and then fails the check.
        """
        light, samples = self._response.light(nodes.energy), slice(None, None, self._rule.nodes.size // 2)
        # Probes of one total share its factors.
        total, prompt = self._probes.reshape(2, -1, _PROBE_SHARES.size, 1, 1, 1)
        logs = (self._log_probes(light[samples], total[:, :1], prompt) + nodes.log_weight[samples]).max(axis=(2, 3))
        self._keep(nodes, light, logs >= logs.max(axis=2, keepdims=True) + _NEGLIGIBLE_PANEL - 1)

    def _keep(self, nodes: _Nodes, light: Light, matters: Mask) -> None:
        # A cell between two probes may peak anywhere between their peaks.
        spans = _hull(matters.reshape(self._probe_totals.size, _PROBE_SHARES.size, -1))
        first, last = spans[0].min(), spans[1].max()
        self._spans = (spans - first) * self._rule.nodes.size
        self.light = light.rearranged(lambda each: each[:, 0, first:last].T.ravel())
        self.log_weight = nodes.log_weight[:, 0, first:last].T.ravel()
        self.weights = nodes.weights[..., first:last].transpose(0, 2, 1).reshape(2, -1)
        if (beyond := nodes.beyond_tables[:, 0, first:last].T.ravel()).any():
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
