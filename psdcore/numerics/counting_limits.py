"""The signal that a counting experiment can exclude or detect, given its mean background."""

import math

import numpy as np
from scipy.special import ndtri, pdtr, xlogy

from .arrays import Floats, Indices
from .counts import log_poisson
from .roots import falling_roots

CONFIDENCE = 0.9
_ONE_SIDED_95 = float(ndtri(0.95))
# Past this background the limit grows as its square root, to better than a part in a thousand.
_GAUSSIAN_FROM = 1e7
# The confidence belt's edge is ragged, so this many more counts are tried past the first that closes it.
_RAGGED_COUNTS = 8


def currie_limit(background: Floats | float, *, known_background: bool = False) -> Floats:
    """The detection limit for 5% errors of both kinds (Currie, Anal. Chem. 40, 586).

    It is 2.71 + 4.65 √b if a blank of the same length measures the background, and 2.71 + 3.29 √b if that is known.
    """
    return np.asarray(_ONE_SIDED_95**2 + 2 * _ONE_SIDED_95 * np.sqrt((1 if known_background else 2) * background))


def mean_upper_limit(background: float) -> float:
    """The 90% upper limit, averaged over runs with no signal (Feldman and Cousins, Phys. Rev. D 57, 3873)."""
    if background > _GAUSSIAN_FROM:
        return mean_upper_limit(_GAUSSIAN_FROM) * math.sqrt(background / _GAUSSIAN_FROM)
    sd, background = math.sqrt(background), max(background, 1e-12)
    seen = np.arange(
        max(math.floor(background - 6 * sd), 0), background + 6 * sd + 8, max(int(sd / 16), 1), dtype=float
    )
    return float(np.average(upper_limits(seen, background), weights=np.exp(log_poisson(seen, np.array(background)))))


def upper_limits(seen: Floats, background: float) -> Floats:
    """The Feldman–Cousins upper limit on the signal for each observed count.

    As in the authors' tables, no limit is lower than it is for a larger background.

    Counts enter the belt in the order of their likelihood ratios. Near the upper limit, those that enter before the
    count seen run from the next one to some last. The count seen is in the belt while their total
    probability is below `CONFIDENCE`.
    """
    start = np.maximum(seen, math.floor(background))

    def room(rows: Indices, last: Floats) -> Floats:
        return CONFIDENCE - _chance_between(seen[rows], last, _crossing_mean(seen[rows], last + 1, background))

    sd, never = np.sqrt(start + 1), np.full_like(seen, np.inf)
    closing = falling_roots(room, start + 2 * sd, 5 * sd, bracket=(start - 1, never), whole=True)
    last = closing + np.arange(-1.0, _RAGGED_COUNTS)[:, None]
    low, high = _crossing_mean(seen, np.maximum(last, seen + 1), background), _crossing_mean(seen, last + 1, background)
    limits = np.where(_chance_between(seen, last, high) < CONFIDENCE, high, 0.0)
    crossed = (limits == 0) & (_chance_between(seen, last, low) < CONFIDENCE)
    counts = np.broadcast_to(seen, last.shape)
    limits[crossed] = _mean_holding(counts[crossed], last[crossed], low[crossed], high[crossed], rising=True)
    limits = limits.max(axis=0) - background

    # With more background, the count seen comes back into the belt each time that a stretch's end reaches it.
    opens = (counts < background + _RAGGED_COUNTS) & (_chance_between(seen, last, high) >= CONFIDENCE)
    counts, last, high = counts[opens], last[opens], high[opens]
    mean = _mean_holding(counts, last, high, last + 1, rising=False)
    jumps = np.zeros(opens.shape)
    jumps[opens] = mean - _background_for(counts, last + 1, mean, background)
    return np.asarray(np.maximum(limits, jumps.max(axis=0)))


def _best_log(count: Floats, background: Floats | float) -> Floats:
    """The Poisson log likelihood of a count at its best allowed mean, without the factorial term."""
    mean = np.maximum(count, background)
    return np.asarray(xlogy(count, mean) - mean)


def _crossing_mean(seen: Floats, other: Floats, background: Floats | float) -> Floats:
    """The mean above which the larger count `other` has a higher likelihood ratio than `seen`."""
    return np.asarray(np.exp((_best_log(other, background) - _best_log(seen, background)) / (other - seen)))


def _chance_between(seen: Floats, last: Floats, mean: Floats) -> Floats:
    """P(seen < count ≤ last), for a Poisson count of this mean."""
    return np.asarray(pdtr(last, mean) - pdtr(seen, mean))


def _mean_holding(seen: Floats, last: Floats, low: Floats, high: Floats, *, rising: bool) -> Floats:
    """The mean, between `low` and `high`, at which P(seen < count ≤ last) equals `CONFIDENCE`."""

    def excess(rows: Indices, mean: Floats) -> Floats:
        return np.asarray((_chance_between(seen[rows], last[rows], mean) - CONFIDENCE) * (-1 if rising else 1))

    return falling_roots(excess, low + 0.1, 6 * np.sqrt(high), bracket=(low, high), close=1e-9)


def _background_for(seen: Floats, other: Floats, mean: Floats, least: float) -> Floats:
    """The background, from `least` up, at which `other` and `seen` have the same likelihood ratio at this mean."""

    def excess(rows: Indices, background: Floats) -> Floats:
        return np.asarray(mean[rows] - _crossing_mean(seen[rows], other[rows], background))

    low = np.maximum(seen, least)
    return falling_roots(excess, (low + mean) / 2, np.ones_like(low), bracket=(low, other), close=1e-6, resolution=1e-6)
