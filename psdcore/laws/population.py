"""A population's law and its sampler, side by side: the band's core, its shape parts, pile-up and the outliers."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Self

import numpy as np

from ..model.population import Population
from ..model.response import Response
from ..model.shape import shape_weights
from ..numerics.arrays import LOG_ZERO, Floats, Indices, log, log_sum
from .base import Component, PassingSide
from .mixture import Mixture, mixed_moments
from .noise import NoiseModel
from .outliers import OutlierLaw
from .pileup import pileup_law
from .pileup.second import SecondEvents
from .stack import Stack

OUTLIERS = "outliers"
PILEUP = "pile-up"


class PopulationLaw(Mixture[Component]):
    """The mixture of a population's components, which `names` labels.

    All but pile-up have the same distribution of totals, so without pile-up their weights are their shares.
    """

    def __init__(
        self,
        noise: NoiseModel,
        population: Population,
        response: Response,
        totals: Floats,
        second_events: SecondEvents | None = None,
    ) -> None:
        self._shape, self._totals, self._second_events = population.shape, totals, second_events
        parts = noise.band_laws(response, totals, self._shape)
        self.names = ["core", *(f"shape part {number}" for number in range(1, len(parts)))]
        log_weights = log(shape_weights(self._shape, totals)) if self._shape else np.zeros((1, totals.size))
        if second_events:
            parts.append(pileup_law([part.adaptive() for part in parts], log_weights, response, second_events, totals))
            self.names.append(PILEUP)
            log_weights = np.vstack([log_weights, np.zeros(totals.size)])
        if population.outliers:
            share = population.outliers.probability(totals)
            parts.append(OutlierLaw(parts[0], population.outliers, totals))
            self.names.append(OUTLIERS)
            log_weights = np.vstack([log_weights + np.log1p(-share), log(share)])
        super().__init__(parts, log_weights)

    @property
    def log_evidence(self) -> Floats:
        """The log density of the total. It leaves out the events that the digitizer rejects."""
        return log_sum(self._alone_and_piled(lambda part: part.log_evidence))

    @property
    def log_shares(self) -> Floats:
        return self._shares_given(lambda part: part.log_evidence)

    def _alone_and_piled(self, log_density: Callable[[Component], Floats]) -> Floats:
        """The total's log density for single events and, in a second row, any piled-up ones, each times its chance."""
        if self._second_events is None or self.pileup is None:
            return log_density(self.parts[0])[None]
        return np.asarray(
            self._second_events.log_chances[:, None] + [log_density(self.parts[0]), log_density(self.pileup)]
        )

    def _shares_given(self, log_density: Callable[[Component], Floats]) -> Floats:
        if self._second_events is None:
            return self.log_weights
        joint = np.maximum(self._alone_and_piled(log_density), LOG_ZERO)
        joint -= joint.max(axis=0)
        alone, piled = joint - log_sum(joint)
        # Outliers are the same share of single and of piled-up events.
        given = [{PILEUP: piled, OUTLIERS: np.zeros_like(alone)}.get(name, alone) for name in self.names]
        return np.asarray(self.log_weights + given)

    def select(self, rows: Indices) -> Self:
        some = super().select(rows)
        some._totals = self._totals[rows]
        return some

    @classmethod
    def stacked(cls, laws: Sequence[Self]) -> Self:
        """One law whose rows are those of `laws`, which have one total each, the same components and no pile-up."""
        whole, count = copy(laws[0]), 1 + len(laws[0]._shape)
        columns = zip(*(law.parts for law in laws), strict=True)
        stacks: list[Component] = [Stack([each.adaptive() for each in column]) for column in columns]
        band = type(whole.parts[0]).stacked([law.parts[:count] for law in laws], stacks[:count])
        whole.parts, whole.log_weights = (*band, *stacks[count:]), np.hstack([law.log_weights for law in laws])
        whole._totals = np.concatenate([law._totals for law in laws])
        return whole

    @property
    def pileup(self) -> Component | None:
        return self.parts[1 + len(self._shape)] if self._second_events else None

    def band_moments(self) -> tuple[Floats, Floats]:
        """The mean and sd of the core with the shape parts that overlap it, for the figure of merit and drawn bands."""
        if not self._shape:
            return self.parts[0].moments()
        overlaps = np.array([np.ones(self._totals.size), *(each.overlap(self._totals) for each in self._shape)])
        log_weights = np.maximum(self.log_weights[: len(overlaps)], LOG_ZERO) + log(overlaps)
        return mixed_moments(self.parts[: len(overlaps)], log_weights)

    def log_likelihood_at(self, energy: Floats) -> Floats:
        """For a law of one total: the log density of that total, given each deposited energy."""
        return log_sum(self._alone_and_piled(lambda part: part.log_likelihood_at(energy)))

    def log_pass_at(self, energy: Floats, threshold: float, side: PassingSide) -> Floats:
        """For a law of one total: the log acceptance, given each deposited energy."""
        logs = np.array([part.log_pass_at(energy, threshold, side) for part in self.parts])
        return np.minimum(log_sum(logs + self._shares_given(lambda part: part.log_likelihood_at(energy))), 0.0)


def sample_population(
    noise: NoiseModel,
    population: Population,
    response: Response,
    second_events: SecondEvents | None,
    count: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Floats]:
    """The deposited energies, prompt integrals and totals of `count` events that the digitizer keeps."""
    energy = response.prior.sample(rng, count)
    light = second_events.added_to(response.light(energy), rng) if second_events else response.light(energy)
    prompt, late = noise.sample(light, rng)
    total = prompt + late
    if shape := population.shape:
        chosen = (rng.random(count) > shape_weights(shape, total).cumsum(axis=0)[:-1]).sum(axis=0)
        shift = np.choose(chosen, [0.0, *(part.shift(total) for part in shape)])
        scale = np.choose(chosen, [1.0, *(part.scale(total) for part in shape)])
        prompt = noise.reshaped(light, prompt, total, shift, scale)
    if population.outliers:
        prompt = population.outliers.replacing(prompt, total, rng, is_discrete=noise.is_discrete)
    return energy, prompt, total
