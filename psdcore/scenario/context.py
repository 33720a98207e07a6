"""A scenario's populations in its detector, and their laws at some totals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..laws.base import PassingSide
from ..laws.mixture import Mixture
from ..laws.noise import NoiseModel
from ..laws.pileup.second import SecondEvents
from ..laws.population import PopulationLaw, sample_population
from ..model.population import Population
from ..model.response import Response
from ..numerics.arrays import Floats

ClassLaw = Mixture[PopulationLaw]


@dataclass(frozen=True, eq=False)
class Member:
    """A population with its role, name and response in one scenario."""

    role: str
    index: int
    name: str
    """The population's label, or else its class's name. It is unique within a scenario."""
    population: Population
    response: Response
    log_share: float
    """The log of the population's share of its class's events."""
    second_events: SecondEvents | None = None
    """The second events that pile up on this population's events, if the scenario has pile-up."""

    def path(self, key: str) -> str:
        """The dotted path of one of its fields."""
        return f"{self.role}.{self.index}.{key}" if self.index else f"{self.role}.{key}"

    def law(self, noise: NoiseModel, totals: Floats) -> PopulationLaw:
        return PopulationLaw(noise, self.population, self.response, totals, self.second_events)

    def sample(self, noise: NoiseModel, count: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        return sample_population(noise, self.population, self.response, self.second_events, count, rng)

    def mean_range(self) -> tuple[float, float]:
        """The least and the greatest mean total. The greatest includes the brightest second event, with pile-up."""
        low, high = self.response.mean_range
        return low, high + (
            float(self.second_events.added.total[-1]) * self.response.amplification.gain if self.second_events else 0.0
        )


def log_shares_of(populations: tuple[Population, ...]) -> list[float]:
    if len(populations) == 1:
        return [0.0]
    rates = [population.effective_rate for population in populations]
    return [math.log(rate) - math.log(sum(rates)) for rate in rates]


@dataclass(frozen=True, eq=False)
class CutContext:
    """All that a cut rule may use to place its thresholds at R totals."""

    totals: Floats
    side: PassingSide
    noise: NoiseModel
    members: dict[str, tuple[Member, ...]]

    @cached_property
    def signal(self) -> ClassLaw:
        return self._class_law("signal")

    @cached_property
    def background(self) -> ClassLaw:
        return self._class_law("background")

    def law(self, role: str) -> ClassLaw:
        return self.signal if role == "signal" else self.background

    def _class_law(self, role: str) -> ClassLaw:
        members = self.members[role]
        log_weights = np.array([[member.log_share] for member in members]).repeat(self.totals.size, axis=1)
        return Mixture([member.law(self.noise, self.totals) for member in members], log_weights)


@dataclass(frozen=True, eq=False)
class _StackedContext(CutContext):
    contexts: Sequence[CutContext]

    def _class_law(self, role: str) -> ClassLaw:
        laws = [each.law(role) for each in self.contexts]
        populations = [PopulationLaw.stacked(each) for each in zip(*(law.parts for law in laws), strict=True)]
        return Mixture(populations, np.hstack([law.log_weights for law in laws]))


def stacked(contexts: Sequence[CutContext]) -> CutContext:
    """One context whose rows are `contexts`. They have one total each, differ only in numbers, and have no pile-up.

    Its laws and its side serve every row, but its noise and its members are only the first's.
    """
    first, sides = contexts[0], [each.side for each in contexts]
    if len(contexts) == 1:
        return first
    edges = [side.far_edge for side in sides if side.far_edge is not None]
    side = PassingSide(np.concatenate([side.sign for side in sides]), np.concatenate(edges) if edges else None)
    return _StackedContext(
        np.concatenate([each.totals for each in contexts]), side, first.noise, first.members, contexts
    )
