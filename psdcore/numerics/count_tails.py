"""Log tail probabilities of the binomial and the beta-binomial, accurate however small they are."""

import numpy as np
from scipy.special import betainc, gammaln, log_expit

from ..errors import AccuracyError
from .arrays import LOG_2PI, Floats, log, log_sum, slices
from .counts import gamma_excess, log_binomial, log_rising_excess
from .panels import Panels
from .quadrature import log_integrals
from .rules import lobatto_kronrod

# Below this scipy's incomplete beta function starts to lose digits to underflow.
_MIN_LINEAR_TAIL = 1e-200
# Up to this many terms, adding up a beta-binomial tail is quicker than integrating it.
_SHORT_SUM = 3000
_MANY_NODES, _CUBIC_TOLERANCE = 15, 2e-9
_FIRST_TERMS, _INTEGRAL_FROM = 40, 30
# A falling tail is integrated until its log has dropped by this much.
_FALL = 26.0


def _gregory_weights() -> Floats:
    """Weights of a tail's first terms: 1 before the integral starts, and then Gregory's end correction."""
    orders = _FIRST_TERMS - _INTEGRAL_FROM + 1
    # The coefficients of x / log(1 + x), each of which multiplies a forward difference.
    series, weights, difference = [1.0], np.zeros(orders), np.ones(1)
    for order in range(1, orders + 1):
        series.append(-sum(series[-step] * (-1) ** step / (step + 1) for step in range(1, order + 1)))
        weights[:order] += series[-1] * difference
        difference = np.convolve(difference, [-1, 1])
    return np.append(np.ones(_INTEGRAL_FROM), weights)


_GREGORY = _gregory_weights()


def log_binomial_tail(least: Floats, trials: Floats, chance: Floats, concentration: Floats | None = None) -> Floats:
    """log P(count ≥ least) of `log_binomial`, for any whole `least`."""
    trials_or_one = np.maximum(trials, 1.0)
    inside = np.clip(least, 1.0, trials_or_one)
    if concentration is None:
        tail = log_beta_cdf(inside, trials_or_one - inside + 1, chance)
    else:
        tail = _interpolated_tail(inside, trials_or_one, chance, concentration)
    return np.where(least > trials, -np.inf, np.where(least < 1, 0.0, tail))


def log_beta_cdf(a: Floats, b: Floats, x: Floats) -> Floats:
    """log of the regularised incomplete beta function."""
    linear = np.asarray(betainc(a, b, x), dtype=float)
    result = log(linear)
    deep = linear < _MIN_LINEAR_TAIL
    if deep.any():
        a, b, x = (np.broadcast_to(part, deep.shape)[deep] for part in (a, b, x))
        front = a * log(x) + b * np.log1p(-x) + gammaln(a + b) - gammaln(a + 1) - gammaln(b)
        result[deep] = front - np.log(_beta_continued_fraction(a, b, x))
    return result


def _beta_continued_fraction(a: Floats, b: Floats, x: Floats) -> Floats:
    """1 + d₁/(1 + d₂/(1 + ⋯)) of DLMF 8.17.22, by Lentz's method. It takes few terms far in the tail."""
    value, upper, lower = np.ones_like(x), np.ones_like(x), np.zeros_like(x)
    for m in range(200):
        before = value
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        for term in (odd, even):
            lower = 1 / (1 + term * lower)
            upper = 1 + term / upper
            value = value * upper * lower
        if np.abs(value / before - 1).max() < 1e-12:
            return value
    raise AccuracyError("A binomial tail did not converge. Check for a prompt fraction very near 0 or 1.")


def _interpolated_tail(least: Floats, trials: Floats, chance: Floats, concentration: Floats) -> Floats:
    """The log beta-binomial tail. Across a panel's nodes it is interpolated as a cubic in `chance`, where that fits."""
    arrays = np.broadcast_arrays(least, trials, chance, concentration)
    if arrays[0].ndim < 3 or len(arrays[0]) < _MANY_NODES or max(np.ndim(least), np.ndim(trials)) > 2:
        return _log_beta_binomial_tail(*arrays)
    picked = np.round(np.array([0, 0.35, 0.65, 1, 0.2, 0.5]) * (len(arrays[0]) - 1)).astype(int)
    known, x = _log_beta_binomial_tail(*(array[picked] for array in arrays)), arrays[2]
    places, differences = x[picked[:4]], known[:4].copy()
    with np.errstate(all="ignore"):
        for order in range(1, 4):
            differences[order:] = np.diff(differences[order - 1 :], axis=0) / (places[order:] - places[:-order])
        logs = differences[3]
        for order in (2, 1, 0):
            logs = logs * (x - places[order]) + differences[order]
        logs = np.where(np.ptp(known, axis=0) < _CUBIC_TOLERANCE, known[0], logs)
    rough = ~(np.abs(logs[picked] - known).max(axis=0) <= _CUBIC_TOLERANCE)
    logs[:, rough] = _log_beta_binomial_tail(*(array[:, rough] for array in arrays))
    return np.asarray(np.minimum(logs, 0.0))


def _log_beta_binomial_tail(least: Floats, trials: Floats, chance: Floats, concentration: Floats) -> Floats:
    arrays = np.broadcast_arrays(least, trials, chance, concentration)
    least, trials, chance, concentration = flat = [array.ravel() for array in arrays]
    result, terms = np.full(least.size, np.nan), trials - least + 1
    for method, suits, size in (
        (_summed_tail, terms <= 2 * _FIRST_TERMS, 1024),
        (_smooth_tail, terms > 0, 1024),
        (_summed_tail, terms <= _SHORT_SUM, 32),
        (_integrated_tail, terms > 0, 2048),
    ):
        left = np.flatnonzero(np.isnan(result) & suits)
        for part in slices(left.size, size):
            result[left[part]] = method(*(array[left[part]] for array in flat))
    return np.asarray(np.minimum(result, 0.0).reshape(arrays[0].shape))


def _ratios(count: Floats, trials: Floats, a: Floats, b: Floats) -> Floats:
    """P(count + 1) / P(count), for a beta-binomial with the shapes a and b."""
    rest = np.maximum(trials - count, 0.0)
    return np.asarray(rest * (count + a) / ((count + 1) * (np.maximum(rest - 1, 0.0) + b)))


def _summed_tail(least: Floats, trials: Floats, chance: Floats, concentration: Floats) -> Floats:
    count = least + np.arange((trials - least).max())[:, None]
    later = log_sum(log(_ratios(count, trials, chance * concentration, (1 - chance) * concentration)).cumsum(axis=0))
    return log_binomial(least, trials, chance, concentration) + np.logaddexp(0.0, later)


def _smooth_tail(least: Floats, trials: Floats, chance: Floats, concentration: Floats) -> Floats:
    """The log tail from its first terms and Gregory's formula for the rest, at a cost independent of `trials`.

    It sums the side on which the terms fall. NaN where they do not die out smoothly before the last count.
    """
    flipped = least < trials * chance
    least, chance = np.where(flipped, trials - least + 1, least), np.where(flipped, 1 - chance, chance)
    a, b = chance * concentration, (1 - chance) * concentration
    terms = np.ones((_FIRST_TERMS + 1, least.size))
    ratios = _ratios(least + np.arange(_FIRST_TERMS)[:, None], trials, a, b)
    for index, ratio in enumerate(np.minimum(ratios, 1e3)):
        np.multiply(terms[index], ratio, out=terms[index + 1])
    sums = _GREGORY @ terms
    if (slow := np.flatnonzero(terms[_INTEGRAL_FROM] > 1e-11)).size:
        integral = _falling_integral(least[slow] + _INTEGRAL_FROM, trials[slow], a[slow], b[slow])
        sums[slow] += terms[_INTEGRAL_FROM, slow] * integral
    # With a shape below 1 the terms rise again towards an end.
    logs = np.where(np.minimum(a, b) > 1, log_binomial(least, trials, chance, concentration) + log(sums), np.nan)
    return np.asarray(np.where(flipped, log(-np.expm1(np.minimum(logs, 0.0))), logs))


def _falling_integral(start: Floats, trials: Floats, a: Floats, b: Floats) -> Floats:
    """The integral of P(count) / P(start) from `start` up, for a continuous count; NaN if it does not converge."""
    room = np.maximum(trials - start, 1.0)
    rise = log_rising_excess if (a + b).max() > 1e6 else _plain_rising_excess

    def log_fall(offset: Floats) -> Floats:
        prompt, late = start + offset, room - offset
        return np.asarray(
            rise(a, prompt) + rise(b, late) + offset * np.log(a / b) - gammaln(prompt + 1) - gammaln(late + 1)
        )

    first, slope = log_fall(0 * start), np.maximum(-log(_ratios(start - 0.5, start + room, a, b)), 0.0)
    bend = 1 / start - 1 / (start + a) + 1 / room - 1 / (room + b)
    for _ in range(2):
        reach = np.minimum(2 * _FALL / (slope + np.sqrt(slope**2 + 2 * _FALL * np.maximum(bend, 1e-30))), room)
        bend = 2 * (first - log_fall(reach) - slope * reach) / reach**2
    rule = lobatto_kronrod(12)
    values = np.exp(np.minimum(log_fall(reach * rule.nodes[:, None]) - first, 50.0))
    value, error = rule.value_and_error @ values
    settled = (np.abs(error) < 1e-5 * value) & (values[-1] < 1e-9) & (trials - start > _FIRST_TERMS)
    return np.asarray(np.where(settled, value * reach, np.nan))


def _plain_rising_excess(base: Floats, steps: Floats) -> Floats:
    """`log_rising_excess`, up to a term that depends only on `base`."""
    return np.asarray(gammaln(base + steps) - steps * np.log(base))


def _integrated_tail(least: Floats, trials: Floats, chance: Floats, concentration: Floats) -> Floats:
    """The log tail as P(V < U), where U is the chance and V the `least`-th smallest of the trials' uniform draws.

    Both are beta variables. Integrate the narrower one's density, in its logit, against the other's tail.
    """
    chance_shapes = np.stack([chance * concentration, (1 - chance) * concentration])
    order_shapes = np.stack([least, trials - least + 1])
    narrow_chance = (1 / chance_shapes).sum(axis=0) < (1 / order_shapes).sum(axis=0)
    # V < U is also 1 − U < 1 − V, and reflecting a beta variable swaps its shapes.
    a, b = np.where(narrow_chance, chance_shapes, order_shapes[::-1])
    other_a, other_b = np.where(narrow_chance, order_shapes, chance_shapes[::-1])

    mode, width = np.log(a / b), np.sqrt(1 / a + 1 / b)
    centre = np.maximum(mode, np.log((a + other_a) / (b + other_b))) - mode
    breaks = centre[:, None] + width[:, None] * np.array([-45.0, -9, -4, 0, 4, 9, 45])
    share = a / (a + b)
    log_peak = 0.5 * (np.log(a * b / (a + b)) - LOG_2PI) + gamma_excess(a + b) - gamma_excess(a) - gamma_excess(b)

    def log_function(panels: Panels, offset: Floats) -> Floats:
        row = panels.row
        fall = a[row] * offset - (a + b)[row] * np.log1p(share[row] * np.expm1(offset))
        return np.asarray(fall + log_beta_cdf(other_a[row], other_b[row], np.exp(log_expit(mode[row] + offset))))

    return np.asarray(log_peak + log_integrals(log_function, Panels.between(breaks)))
