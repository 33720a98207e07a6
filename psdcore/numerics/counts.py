"""Log probabilities of counting distributions, accurate however small they are."""

import numpy as np
from scipy.special import gammaln, xlogy

from .arrays import LOG_2PI, Floats, log

_STIRLING_FROM = 40.0


def snapped(threshold: Floats) -> Floats:
    """Round a threshold that is within rounding error of a whole number, so that 100 · 0.57 is 57."""
    whole = np.round(threshold)
    return np.where(np.abs(threshold - whole) <= 1e-13 * np.maximum(np.abs(whole), 10.0), whole, threshold)


def _stirling_remainder(x: Floats) -> Floats:
    inverse = 1 / x
    square = inverse * inverse
    return np.asarray(inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260))))


def log_rising_excess(base: Floats, steps: Floats) -> Floats:
    """log of base (base + 1) ⋯ (base + steps − 1) / base^steps.

    It vanishes as the base grows, where the plain difference of log gammas is all rounding error.
    """
    large = np.maximum(base, _STIRLING_FROM)
    end = large + steps
    excess = np.log1p(steps / large)
    excess *= end - 0.5
    excess -= steps
    excess += _stirling_remainder(end)
    excess -= _stirling_remainder(large)
    if np.min(base, initial=np.inf) >= _STIRLING_FROM:
        return np.asarray(excess)
    small = np.minimum(base, _STIRLING_FROM)
    direct = gammaln(small + steps) - gammaln(small) - steps * np.log(small)
    return np.where(base < _STIRLING_FROM, direct, excess)


def log_poisson(count: Floats, mean: Floats) -> Floats:
    """log P(count), expanded about mean = count so that large counts add no rounding noise varying with the mean."""
    centre = np.maximum(count, 1.0)
    return np.asarray(
        count * log(mean / centre) + (centre - mean) + (xlogy(count, centre) - centre - gammaln(count + 1))
    )


def log_negative_binomial(count: Floats, mean: Floats, shape: Floats) -> Floats:
    """log P(count) for a Poisson count whose mean is gamma-distributed. The variance is mean + mean² / shape."""
    centre = np.maximum(count, 1.0)
    varying = count * log(mean / centre) - (count + shape) * np.log1p((mean - centre) / (shape + centre))
    fixed = xlogy(count, centre) - gammaln(count + 1) - (count + shape) * np.log1p(centre / shape)
    return np.asarray(varying + (fixed + log_rising_excess(shape, count)))


def log_choose(trials: Floats, count: Floats) -> Floats:
    return np.asarray(gammaln(trials + 1) - gammaln(count + 1) - gammaln(trials - count + 1))


def log_binomial(count: Floats, trials: Floats, chance: Floats, concentration: Floats | None = None) -> Floats:
    """log P(count): binomial, or beta-binomial if `chance` is the mean of a beta with a + b = `concentration`."""
    rest = trials - count
    result = log_choose(trials, count) + count * np.log(chance) + rest * np.log1p(-chance)
    if concentration is not None:
        result = result + log_rising_excess(chance * concentration, count)
        result += log_rising_excess((1 - chance) * concentration, rest)
        result -= log_rising_excess(concentration, trials)
    return np.asarray(result)


def gamma_excess(x: Floats) -> Floats:
    """log Γ(x) less Stirling's formula."""
    direct = gammaln(x) - ((x - 0.5) * np.log(x) - x + 0.5 * LOG_2PI)
    return np.where(x < _STIRLING_FROM, direct, _stirling_remainder(x))
