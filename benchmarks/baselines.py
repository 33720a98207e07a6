"""The paper's scenario as one would write it without psdcore. None of these controls its error."""

import math

import numpy as np
from scipy import integrate, special, stats

from psdcore import Floats

TOTAL = 200
THRESHOLDS = np.linspace(60, 170, 200)
_CURVES = ((0.6, 0.1), (0.5, -0.1))
_ENERGY = np.linspace(10, 1000, 991)


def grid_roc() -> list[Floats]:
    results = []
    for start, change in _CURVES:
        prompt = _ENERGY * (start + change * (1 - np.exp(-_ENERGY / 200)))
        prompt_variance, variance = 2 * prompt + 1, 2 * _ENERGY + 2
        weight = np.exp(-0.5 * (TOTAL - _ENERGY) ** 2 / variance) / np.sqrt(variance)
        mean = prompt + prompt_variance / variance * (TOTAL - _ENERGY)
        sd = np.sqrt(prompt_variance * (1 - prompt_variance / variance))
        results.append(np.log(special.ndtr((mean - THRESHOLDS[:, None]) / sd) @ weight / weight.sum()))
    return results


def grid_poisson_roc() -> list[Floats]:
    weight = stats.poisson.pmf(TOTAL, _ENERGY)
    chances = [start + change * (1 - np.exp(-_ENERGY / 200)) for start, change in _CURVES]
    return [np.log(stats.binom.sf(THRESHOLDS[:, None], TOTAL, chance) @ weight / weight.sum()) for chance in chances]


def quad_roc() -> list[Floats]:
    def weight(energy: float) -> float:
        return math.exp(-0.25 * (TOTAL - energy) ** 2 / (energy + 1)) / math.sqrt(energy + 1)

    def passing(energy: float, start: float, change: float, threshold: float) -> float:
        prompt = energy * (start + change * (1 - math.exp(-energy / 200)))
        share = (2 * prompt + 1) / (2 * energy + 2)
        sd = math.sqrt((2 * prompt + 1) * (1 - share))
        return weight(energy) * 0.5 * math.erfc((threshold - prompt - share * (TOTAL - energy)) / sd / math.sqrt(2))

    def integral(curve: tuple[float, float], threshold: float) -> float:
        return float(integrate.quad(passing, 10, 1000, (*curve, threshold), epsabs=0, epsrel=1e-6)[0])

    evidence = integrate.quad(weight, 10, 1000)[0]
    return [np.log([integral(curve, threshold) / evidence for threshold in THRESHOLDS]) for curve in _CURVES]
