"""Which part of the background gives most of the leakage, and so sets the floor for a study."""

import math
from dataclasses import dataclass

import numpy as np

from ..laws.base import Component
from ..laws.population import OUTLIERS
from ..numerics.arrays import Floats, log_sum
from ..results import Result
from ..scenario.scenario import Scenario
from .totals import over_totals


@dataclass(frozen=True)
class MainLeak(Result):
    """The part of the background that leaks most. `str` gives it in words.

    Attributes
    ----------
    population : str
        The population's name.
    component : str
        "core", "shape part 1" and so on, "pile-up" or "outliers".
    share : float
        Its share of the leakage.
    is_alone : bool
        Whether the background has no other part.
    """

    population: str
    component: str
    share: float
    is_alone: bool

    def __str__(self) -> str:
        part = {"core": "the band", OUTLIERS: "the outliers"}.get(self.component, self.component)
        return f"{part} of {'the background' if self.population == 'background' else self.population}"


def main_leak(scenario: Scenario, edges: tuple[float, float] | None = None) -> MainLeak:
    """The background component that leaks most at the scenario's total, or over the totals between `edges`."""
    members = scenario.members("background")
    laws = scenario.context(np.array([scenario.total])).background.parts
    names = [(member.name, name) for member, law in zip(members, laws, strict=True) for name in law.names]
    if len(names) == 1:
        return MainLeak(*names[0], 1.0, True)

    def densities(totals: Floats) -> Floats:
        context = scenario.context(totals)
        threshold = scenario.cut.thresholds(context)[None]

        def passing(component: Component) -> Floats:
            return np.asarray(component.log_pass(threshold, context.side)[0])

        pairs = zip(members, context.background.parts, strict=True)
        return np.concatenate([each.contributions(passing) + each.log_evidence + own.log_share for own, each in pairs])

    if edges is None:
        logs = densities(np.array([scenario.total]))[:, 0]
    else:
        logs = over_totals(scenario, np.array(edges), densities, len(names), tolerance=1e-2)[:, 0]
    share = math.exp(logs.max() - float(log_sum(logs))) if logs.max() > -np.inf else 0.0
    return MainLeak(*names[int(logs.argmax())], share, False)
