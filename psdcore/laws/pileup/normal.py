"""Normal integrals with a noise model's own means and variances, for piled-up events too bright to be summed."""

from functools import cached_property

from ...model.response import Amplification, Light
from ...numerics.arrays import Floats, log_normal
from ..noise import NoiseModel
from ..noise.gaussian import GaussianConditional

# With an ideal sensor, and with any other. Thousands of lines take half a minute for each brighter total.
_BRIGHTEST_SUMMED = 5000, 700


def brightest_summed(noise: NoiseModel) -> float:
    return _BRIGHTEST_SUMMED[noise.amplification() != Amplification()]


class MatchedNormal(GaussianConditional):
    def __init__(self, noise: NoiseModel, light: Light, total: Floats) -> None:
        self._model, self._light, self._total = noise, light, total

    def log_likelihood(self) -> Floats:
        mean = self._model.amplification().total(self._light.mean)
        return log_normal(self._total - mean, self._model.total_variance(mean, self._light.yield_spread))

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        model, light, total = self._model, self._light, self._total
        return model.prompt_share(light) * total, model.nominal_sd(light, total) ** 2 + 1e-200
