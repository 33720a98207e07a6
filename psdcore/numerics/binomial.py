"""Exact limits on a probability from counts."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from .arrays import Floats


def binomial_limits(successes: ArrayLike, trials: ArrayLike, tail: float) -> tuple[Floats, Floats]:
    """Clopper and Pearson's lower and upper limits. Each is wrong with a chance of at most `tail`."""
    passed = np.minimum(successes, trials)
    low = betaincinv(np.where(passed > 0, passed, 1), np.asarray(trials) - passed + 1, tail)
    return np.where(passed > 0, low, 0.0), binomial_upper_limit(passed, trials, tail)


def binomial_upper_limit(successes: ArrayLike, trials: ArrayLike, tail: float) -> Floats:
    passed = np.minimum(successes, trials)
    failed = np.asarray(trials) - passed
    return np.asarray(np.where(failed > 0, betaincinv(passed + 1, np.where(failed > 0, failed, 1), 1 - tail), 1.0))
