"""The spacing of the nodes of piled-up light, as a fraction of the width that the noise blurs."""

from collections.abc import Sequence

import numpy as np

from ...model.response import Light, Response
from ...numerics.arrays import Floats
from ..noise import NoiseModel

# Light is resolved no finer than this share of itself, however small the noise. The piled-up spectrum is then
# smoothed by as much, and its fractions are not.
_FINEST_SHARE = 0.014
_DYNAMIC_RANGE = 200
_PROMPT_SDS = 2.5


class ResolutionScale:
    """A scale of the mean light, before any amplification, whose unit is the width that the noise leaves unresolved."""

    def __init__(self, noise: NoiseModel, responses: Sequence[Response]) -> None:
        self._noise, self._amplification = noise, noise.amplification()
        lights = [each.light(np.linspace(*each.prior.support(), 9)) for each in responses]
        fractions = np.clip(np.concatenate([each.fraction for each in lights]), 0.03, 0.97)
        self._fraction = fractions[np.abs(fractions - 0.5).argmax()]
        brightest = max(each.mean_range[1] for each in responses)
        self._faintest = min(each.mean_range[1] for each in responses) / _DYNAMIC_RANGE
        if noise.counts_photons:
            # Sums over counts need light that is resolved to a photon.
            self._faintest = min(self._faintest, 1 / _FINEST_SHARE)
        self.top = min(2 * brightest, 1.3 * noise.max_total)
        self._means = np.append(0.0, np.geomspace(min(self._faintest, self.top) / 100, self.top, 400))
        units = self.unit(self._means)
        self._places = np.append(0.0, (2 * np.diff(self._means) / (units[:-1] + units[1:])).cumsum())

    def unit(self, means: Floats) -> Floats:
        blurred = np.minimum(self.total_sd(means), _PROMPT_SDS * self.prompt_sd(means))
        return np.asarray(np.maximum(blurred, _FINEST_SHARE * np.maximum(means, self._faintest)))

    def total_sd(self, means: Floats) -> Floats:
        return self._noise.total_sd(self._amplification.total(means), 0.0) / self._amplification.gain

    def prompt_sd(self, means: Floats) -> Floats:
        """The sd of the prompt integral given the total, in the narrowest band and before amplification."""
        means = np.maximum(means, self.total_sd(np.zeros(1)))
        light = Light(means, np.full_like(means, self._fraction), None, 0.0)
        return self._noise.nominal_sd(light, self._amplification.total(means)) / self._amplification.gain

    def place(self, means: Floats) -> Floats:
        """The position of each mean light on this scale. `mean_at` is its inverse."""
        return np.asarray(np.interp(means, self._means, self._places))

    def mean_at(self, places: Floats) -> Floats:
        return np.asarray(np.interp(places, self._places, self._means))

    def edges(self, step: float) -> Floats:
        """The mean totals that lie `step` units apart, from 0 to the top."""
        return self.mean_at(np.arange(0, self._places[-1] + step, step))
