"""A population's law and its sampler, side by side: the band's core, its shape parts, and the outliers."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ..model.population import Population
from ..model.response import Response
from ..model.shape import shape_weights
from ..numerics.arrays import LOG_ZERO, Floats, Indices, log
from .base import Component, PassingSide
from .mixture import Mixture, mixed_moments
from .noise import NoiseModel
from .outliers import OutlierLaw

OUTLIERS = "outliers"


class PopulationLaw(Mixture[Component]):
    """Its components all have the same totals, so their weights are their shares. `names` calls each."""

    def __init__(self, noise: NoiseModel, population: Population, response: Response, totals: Floats) -> None:
        self._shape, self._totals = population.shape, totals
        core = noise.law(response, totals)
        parts = [core, *(noise.shaped_law(core, part) for part in self._shape)]
        self.names = ["core", *(f"shape part {number}" for number in range(1, len(parts)))]
        log_weights = log(shape_weights(self._shape, totals)) if self._shape else np.zeros((1, totals.size))
        if population.outliers:
            share = population.outliers.probability(totals)
            parts.append(OutlierLaw(core, population.outliers, totals))
            self.names.append(OUTLIERS)
            log_weights = np.vstack([log_weights + np.log1p(-share), log(share)])
        super().__init__(parts, log_weights)

    @property
    def log_evidence(self) -> Floats:
        return self.parts[0].log_evidence

    @property
    def log_shares(self) -> Floats:
        return self.log_weights

    def select(self, rows: Indices) -> Self:
        some = super().select(rows)
        some._totals = self._totals[rows]
        return some

    def band_moments(self) -> tuple[Floats, Floats]:
        """Of the core with the shape parts that overlap it, as the figure of merit and the drawn bands use them."""
        if not self._shape:
            return self.parts[0].moments()
        overlaps = np.array([np.ones(self._totals.size), *(each.overlap(self._totals) for each in self._shape)])
        log_weights = np.maximum(self.log_weights[: len(overlaps)], LOG_ZERO) + log(overlaps)
        return mixed_moments(self.parts[: len(overlaps)], log_weights)

    def log_likelihood_at(self, energy: Floats) -> Floats:
        """For a single total: its density at each deposit."""
        return self.parts[0].log_likelihood_at(energy)

    def log_pass_at(self, energy: Floats, threshold: float, side: PassingSide) -> Floats:
        """For a single total: the acceptance at each deposit."""
        return np.minimum(self.mixed(lambda component: component.log_pass_at(energy, threshold, side)), 0.0)


def log_pass_of_each(
    laws: Sequence[Mixture[PopulationLaw]], thresholds: Floats, sides: Sequence[PassingSide]
) -> Floats:
    """The acceptances of classes at one total each, from different scenarios. Plain bands are integrated together."""
    components = [part for law in laws for population in law.parts for part in population.parts]
    if len(components) == len(laws) and all(side.far_edge is None for side in sides):
        return type(components[0]).log_tail_of_each(
            components, thresholds, np.concatenate([side.sign for side in sides])
        )
    return np.array(
        [law.log_pass(np.array([[cut]]), side)[0, 0] for law, cut, side in zip(laws, thresholds, sides, strict=True)]
    )


def sample_population(
    noise: NoiseModel, population: Population, response: Response, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """The deposited energies, prompt integrals and totals of `count` events."""
    energy = response.prior.sample(rng, count)
    light = response.light(energy)
    prompt, late = noise.sample(light, rng)
    total = prompt + late
    if shape := population.shape:
        chosen = (rng.random(count) > shape_weights(shape, total).cumsum(axis=0)[:-1]).sum(axis=0)
        shift = np.choose(chosen, [0.0, *(part.shift(total) for part in shape)])
        scale = np.choose(chosen, [1.0, *(part.scale(total) for part in shape)])
        prompt = noise.reshaped(light, prompt, total, shift, scale)
    if population.outliers:
        prompt = population.outliers.replacing(prompt, total, rng, whole=noise.whole)
    return energy, prompt, total
