"""The curves at one total, for plots."""

import numpy as np

from ..numerics.arrays import Floats
from ..numerics.chebyshev import Interpolation
from ..scenario.scenario import Scenario
from .posterior import Posteriors, posteriors_in
from .rough import rough
from .thresholds import Distribution, Roc, default_thresholds, distribution_in, roc_in

_TO_FOUR_DIGITS = Interpolation(degree=32, tolerance=1e-4)


class Sketch:
    """`roc`, `distribution` and `posterior` as exact as `rough`, from integrals that they share. For one thread."""

    def __init__(self, scenario: Scenario) -> None:
        # With other noise, one total takes no longer at full accuracy.
        self._scenario = rough(scenario) if scenario.noise.costly else scenario
        self._context = self._scenario.context(np.array([scenario.total]))

    def default_thresholds(self, points: int) -> Floats:
        return default_thresholds(self._context, points)

    def roc(self, thresholds: Floats) -> Roc:
        return roc_in(self._scenario, self._context, thresholds, _TO_FOUR_DIGITS)

    def distribution(self, prompt: Floats) -> Distribution:
        return distribution_in(self._context, prompt, _TO_FOUR_DIGITS)

    def posteriors(self, threshold: float, points: int) -> Posteriors:
        return posteriors_in(self._scenario, self._context, threshold, None, points)
