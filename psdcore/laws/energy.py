"""The law for a noise model with a closed form at each energy, by adaptive quadrature over the energy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Protocol, Self

import numpy as np

from ..model.response import Light, Response
from ..numerics.arrays import Floats, Indices, Mask, log, slices
from ..numerics.panels import Panels
from ..numerics.quadrature import FULL_EFFORT, Effort, Integrals, integrate
from ..numerics.rules import Rule, lobatto_kronrod
from .base import Component
from .mesh import energy_panels, log_ceilings, log_prior, means_around, node_weights, rule_for

_PROBES = 8
_NEGLIGIBLE = np.log(1e-9)
# Probes further apart than this, in the log, say too little about the thresholds between them.
_PROBE_GAP = 60.0
_MAX_PANELS = 400_000


class Conditional(Protocol):
    """The law of the total given the energy, and of the prompt integral given both. Arrays broadcast."""

    def log_likelihood(self) -> Floats: ...

    def log_pass(self, threshold: Floats, sign: Floats) -> Floats: ...

    def log_density(self, prompt: Floats) -> Floats: ...

    def moments(self) -> tuple[Floats, Floats]:
        """The mean and the variance of the prompt integral."""

    def mixed_pass(self, weights: Floats, thresholds: Floats, sign: float) -> Floats:
        """Shape (W, K): acceptances at K thresholds and one total, summed over M energies with W sets of weights.

        This shortcut does not work in logs. It may return NaN where underflow would spoil the result.
        """


_ConditionalFactory = Callable[[Light, Floats], Conditional]


@dataclass(eq=False)
class _SharedIntegrals:
    """Integrals shared by a band's core and shape parts: the tails last computed, each with its own error bound."""

    laws: list[_ConditionalFactory]
    asked: bytes = b""
    batches: list[tuple[slice, Integrals]] = field(default_factory=list)
    first: list[tuple[slice, Integrals]] = field(default_factory=list)
    """The first integrals that any of the laws computed. All have the same posterior, so these serve for all."""
    _selected: tuple[bytes, _SharedIntegrals] | None = None

    def at(self, rows: Indices) -> _SharedIntegrals:
        if self._selected is None or self._selected[0] != rows.tobytes():
            self._selected = rows.tobytes(), _SharedIntegrals(self.laws)
        return self._selected[1]


class EnergyLaw(Component):
    """One adaptive integral over energy for each total."""

    def __init__(
        self,
        law: _ConditionalFactory,
        response: Response,
        totals: Floats,
        sd: Floats,
        effort: Effort = FULL_EFFORT,
        *,
        is_discrete: bool = False,
    ) -> None:
        self._law, self._response, self._totals, self._sd = law, response, totals, sd
        self._effort, self.is_discrete = effort, is_discrete
        self._band = _SharedIntegrals([law])

    @cached_property
    def _rule(self) -> Rule:
        return rule_for(self._response, self._sd, self._effort.order)

    def reshaped(self, law: _ConditionalFactory) -> EnergyLaw:
        """A law with another conditional law of the prompt integral. At the same cut, both share one quadrature."""
        other = EnergyLaw(law, self._response, self._totals, self._sd, self._effort)
        other._band = self._band
        self._band.laws.append(law)
        return other

    @property
    def conditional(self) -> Callable[[Light, Floats], Conditional]:
        """The function that gives the conditional law for any light and total."""
        return self._law

    @property
    def log_evidence(self) -> Floats:
        return np.concatenate([integrals.log_total for _, integrals in self._any_integrals()])

    def select(self, rows: Indices) -> EnergyLaw:
        if rows.size == self._totals.size:
            return self
        some = EnergyLaw(
            self._law, self._response, self._totals[rows], self._sd[rows], self._effort, is_discrete=self.is_discrete
        )
        some._band = self._band.at(rows)
        return some

    def log_tail(self, thresholds: Floats, sign: Floats) -> Floats:
        if len(thresholds) > 2 * _PROBES and self._totals.size == 1:
            return self._log_pass_at_many(thresholds[:, 0], sign)[:, None]
        return self._means(self._passing(thresholds, sign))

    @classmethod
    def log_tail_of_each(cls, each: Sequence[Self], thresholds: Floats, sign: Floats) -> Floats:
        """Integrate all the laws together, a row for each, since a single integral's time is mostly overhead."""
        rule, tolerance = lobatto_kronrod(each[0]._effort.order), each[0]._effort.tolerance
        if any(one._response.cells or one._rule is not rule for one in each):
            return super().log_tail_of_each(each, thresholds, sign)
        means = means_around(
            *(np.concatenate(part) for part in zip(*((one._totals, one._sd) for one in each), strict=True))
        )
        meshes = [energy_panels(one._response, means[[row]]) for row, one in enumerate(each)]
        rows = np.arange(len(each)).repeat([len(mesh) for mesh in meshes])
        panels = Panels(rows, *(np.concatenate([getattr(mesh, end) for mesh in meshes]) for end in ("low", "high")))

        def integrand(some: Panels, energy: Floats) -> tuple[Floats, Floats]:
            log_weight, log_pass = np.empty((2, *energy.shape))
            for start, stop in pairwise([0, *(np.flatnonzero(np.diff(some.row)) + 1), len(some)]):
                row, nodes = some.row[start], energy[..., start:stop].copy()
                one = each[row]
                law = one._law(one._response.light(nodes), one._totals[0])
                log_weight[..., start:stop] = law.log_likelihood() + log_prior(one._response, some[start:stop], nodes)
                log_pass[..., start:stop] = law.log_pass(thresholds[row], sign[row])
            return log_weight, log_pass

        return np.asarray(np.minimum(integrate(integrand, panels, 1, rule=rule, tolerance=tolerance).log_means[0], 0.0))

    def log_tail_and_beyond(self, threshold: Floats, sign: Floats) -> tuple[Floats, Floats]:
        batches = self._passing(threshold[None], sign)
        beyond = np.zeros_like(threshold)
        if self._response.tables:
            for rows, integrals in batches:
                panels = integrals.panels
                outside = self._response.beyond_tables((panels.low + panels.high) / 2)
                beyond[rows] = np.bincount(panels.row, np.exp(integrals.log_shares[1]) * outside)
        log_pass = self._means(batches)[0]
        return log_pass, beyond * (log_pass > -np.inf)

    def log_density(self, prompt: Floats) -> Floats:
        batches = self._integrate(lambda law, row: law.log_density(prompt[:, row]), len(prompt))
        return np.concatenate([integrals.log_means for _, integrals in batches], axis=1)

    def moments(self) -> tuple[Floats, Floats]:
        return self._moments

    def narrowest_sd(self) -> Floats:
        least = np.empty(self._totals.size)
        for rows, integrals in self._any_integrals():
            panels = integrals.panels[integrals.log_shares[0] > 1.5 * _NEGLIGIBLE]
            light = self._response.light((panels.low + panels.high) / 2)
            variances = self._law(light, self._totals[rows][panels.row]).moments()[1]
            least[rows] = np.minimum.reduceat(variances, panels.starts())
        return np.sqrt(least)

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        mean, variance = np.empty((2, self._totals.size))
        for rows, integrals in self._any_integrals():
            kept = integrals.log_shares[0] > 1.5 * _NEGLIGIBLE
            panels = integrals.panels[kept]
            law, log_weight = self._weigh(panels, panels.nodes(self._rule), self._totals[rows])
            weight = np.exp(log_weight - log_weight.max(axis=0))
            weight *= node_weights(self._response, panels, self._rule)[0][:, None]
            shares = np.exp(integrals.log_shares[0, kept])
            weight *= shares / weight.sum(axis=0)
            means, variances = law.moments()
            mass = np.bincount(panels.row, shares)
            mean[rows] = np.bincount(panels.row, (weight * means).sum(axis=0)[0]) / mass
            scatter = variances + (means - mean[rows][panels.row]) ** 2
            variance[rows] = np.bincount(panels.row, (weight * scatter).sum(axis=0)[0]) / mass
        return mean, np.sqrt(variance)

    def log_likelihood_at(self, energy: Floats) -> Floats:
        return self._law(self._response.light(energy), self._totals).log_likelihood()

    def log_tail_at(self, energy: Floats, threshold: float, sign: float) -> Floats:
        law = self._law(self._response.light(energy), self._totals)
        return law.log_pass(np.array([threshold]), np.array([sign]))

    def _weigh(self, panels: Panels, energy: Floats, totals: Floats) -> tuple[Conditional, Floats]:
        """The conditional law at the panels' nodes, and the unnormalised log posterior (Eqs. 14, 30)."""
        law = self._law(self._response.light_on(panels, energy), totals[panels.row])
        return law, law.log_likelihood() + log_prior(self._response, panels, energy)

    def _passing(self, thresholds: Floats, sign: Floats) -> list[tuple[slice, Integrals]]:
        band, count = self._band, len(thresholds)
        # With several thresholds the nodes cost more than the overhead, so each shape part is integrated alone.
        if len(band.laws) == 1 or count > 1:
            return self._integrate(lambda law, row: law.log_pass(thresholds[:, row], sign[row]), count)
        if band.asked != (asked := thresholds.tobytes() + sign.tobytes()):
            band.batches = self._integrate(lambda law, row: law.log_pass(thresholds[:, row], sign[row]), 1, band.laws)
            band.asked = asked
        own = band.laws.index(self._law)
        return [
            (rows, replace(each, log_means=each.log_means[[own]], log_shares=each.log_shares[[0, 1 + own]]))
            for rows, each in band.batches
        ]

    @staticmethod
    def _means(batches: list[tuple[slice, Integrals]]) -> Floats:
        return np.asarray(np.minimum(np.concatenate([integrals.log_means for _, integrals in batches], axis=1), 0.0))

    def _any_integrals(self) -> list[tuple[slice, Integrals]]:
        """Integrals whose panels resolve the posterior. All do, so the first that were computed are reused."""
        return self._band.first or self._integrate(lambda _, row: np.empty((0, row.size)), 0)

    def _integrate(
        self, factor: Callable[[Conditional, Indices], Floats], count: int, laws: Sequence[_ConditionalFactory] = ()
    ) -> list[tuple[slice, Integrals]]:
        """The posterior means of `count` factors, under each of `laws`, in batches of totals that bound the memory."""
        response, batches, laws = self._response, [], laws or [self._law]
        count *= len(laws)
        size = 16 + response.knots.size + response.prior.lines().x.size
        size = 48 + response.cells.fewest_panels if response.cells else size
        for rows in slices(self._totals.size, _MAX_PANELS // (size * (1 + count))):

            def integrand(panels: Panels, energy: Floats, rows: slice = rows) -> tuple[Floats, Floats]:
                light, totals = response.light_on(panels, energy), self._totals[rows][panels.row]
                given = [law(light, totals) for law in laws]
                factors = [factor(each, panels.row + rows.start) for each in given]
                log_weight = given[0].log_likelihood() + log_prior(response, panels, energy)
                return log_weight, np.concatenate(factors, axis=1) if len(factors) > 1 else factors[0]

            def log_likelihood(light: Light, row: Indices, rows: slice = rows) -> Floats:
                return self._law(light, self._totals[rows][row]).log_likelihood()

            panels = energy_panels(response, means_around(self._totals[rows], self._sd[rows]))
            ceilings = log_ceilings(response, panels, log_likelihood, count)
            found = integrate(
                integrand, panels, count, rule=self._rule, log_ceilings=ceilings, cells=response.cells,
                tolerance=self._effort.tolerance,
            )  # fmt: skip
            batches.append((rows, found))
        self._band.first = self._band.first or batches
        return batches

    def _log_pass_at_many(self, thresholds: Floats, sign: Floats) -> Floats:
        """Log tails at many thresholds. A few of them, the probes, set the quadrature nodes; each result is checked."""
        order = np.argsort(sign[0] * thresholds)
        ordered = thresholds[order]
        probes = np.arange(_PROBES) * (ordered.size - 1) // (_PROBES - 1)
        [(_, integrals)] = self._passing(ordered[probes, None], sign)

        # Between two probes a panel gives no more than at the looser, and the sum no less than at the tighter.
        at_probes = np.maximum(integrals.log_means[:, 0], -1e6)
        drops = at_probes[:-1] - at_probes[1:]
        share = integrals.log_shares[1:-1] + np.minimum(drops, _PROBE_GAP)[:, None]
        panels = integrals.panels[np.maximum(share.max(axis=0), integrals.log_shares[0]) > _NEGLIGIBLE]
        energy = panels.nodes(self._rule)
        log_weight = self._weigh(panels, energy, self._totals)[1][:, 0]
        log_weight = log_weight - log_weight.max() + panels.log_widths()
        weights = node_weights(self._response, panels, self._rule) * np.exp(log_weight - log_weight.max())
        light = self._response.light_on(panels, energy).rearranged(lambda values: values.reshape(-1, 1))
        law = self._law(light, self._totals)
        fine, coarse = law.mixed_pass(weights.reshape(2, -1) / weights[0].sum(), ordered, sign[0])

        result = np.minimum(log(fine), 0.0)
        close_probes = (drops < _PROBE_GAP) | (at_probes[1:] == -1e6)
        trusted: Mask = np.abs(fine - coarse) <= self._effort.tolerance * fine
        trusted &= close_probes[probes[1:].searchsorted(np.arange(ordered.size))]
        if not trusted.all():
            result[~trusted] = self._means(self._passing(ordered[~trusted, None], sign))[:, 0]
        unsorted = np.empty_like(result)
        unsorted[order] = result
        return unsorted
