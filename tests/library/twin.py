"""A slow, obvious twin of the engine: the model's formulas on a dense fixed grid. It shares no code with it."""

import numpy as np
from scipy import stats
from scipy.special import logsumexp


def curve(spec, x):
    if not isinstance(spec, dict):
        return np.full_like(x, spec, dtype=float)
    if spec["kind"] == "table":
        return np.interp(x, spec["x"], spec["y"])
    return spec["start"] + spec["change"] * (1 - np.exp(-x / spec["scale"]))


def prior_nodes(events, panels):
    prior = events["prior"]
    if prior["kind"] == "lines":
        return np.array(prior["energy"]), np.log(np.array(prior["weight"]) / sum(prior["weight"]))
    knots = prior.get("energy") or [prior["low"], prior["high"]]
    fine = np.linspace(knots[0], knots[-1], 200_001)
    scaled = fine * curve(events.get("yield_factor", 1), fine)
    kinks = [knots]
    for key, argument in (("prompt_fraction", scaled), ("fraction_spread", scaled), ("yield_factor", fine)):
        for x in events[key].get("x", []) if isinstance(events.get(key), dict) else []:
            cell = np.flatnonzero(np.diff(argument > x))
            kinks.append(fine[cell] + (x - argument[cell]) / np.diff(argument)[cell] * np.diff(fine)[cell])
    # Panels shrink towards the ends, where a total outside the prior piles up its posterior.
    steps = (1 - np.cos(np.linspace(0, np.pi, panels))) / 2
    breaks = np.unique(np.concatenate([*kinks, knots[0] + (knots[-1] - knots[0]) * steps]))
    x, w = np.polynomial.legendre.leggauss(8)
    energy = (breaks[:-1, None] + np.diff(breaks)[:, None] * (x + 1) / 2).ravel()
    log_weight = np.log(np.diff(breaks)[:, None] * w).ravel()
    if prior["kind"] == "exponential":
        log_weight -= energy / prior["scale"]
    if prior["kind"] == "table":
        with np.errstate(divide="ignore"):
            log_weight += np.log(np.interp(energy, prior["energy"], prior["density"]))
    return energy, log_weight - logsumexp(log_weight)


def log_counts(n, k, m, r, s, y):
    total = stats.nbinom.logpmf(n, y**-2, 1 / (1 + y * y * m)) if y else stats.poisson.logpmf(n, m)
    if not s.any():
        return total, stats.binom.logpmf(k, n, r)
    size = r * (1 - r) / s**2 - 1
    return total, stats.betabinom.logpmf(k, n, r * size, (1 - r) * size)


def log_joint(scenario, role, threshold, above, panels=1500):
    """The log density of the total, and that of the total together with passing."""
    events, noise, x = scenario[role], scenario["noise"], scenario["total"]
    energy, log_weight = prior_nodes(events, panels)
    e = energy * curve(events.get("yield_factor", 1), energy)
    m, r = scenario.get("light_yield", 1) * e, curve(events["prompt_fraction"], e)
    s, y = curve(events.get("fraction_spread", 0), e), events.get("yield_spread", 0)
    tail = stats.norm.logsf if above else stats.norm.logcdf

    if noise["kind"] == "gaussian":
        mp, ml, k = m * r, m * (1 - r), noise["variance_per_count"]
        vp = k * mp + noise["prompt_variance"] + (y * mp) ** 2 + (s * m) ** 2
        vl = k * ml + noise["late_variance"] + (y * ml) ** 2 + (s * m) ** 2
        c = y * y * mp * ml - (s * m) ** 2
        v = vp + vl + 2 * c
        log_total = stats.norm.logpdf(x, m, np.sqrt(v))
        log_both = log_total + tail(threshold, mp + (vp + c) * (x - m) / v, np.sqrt((vp * vl - c * c) / v))
    elif noise["kind"] == "poisson":
        k = np.arange(x + 1)[:, None]
        log_total, split = log_counts(x, k, m, r, s, y)
        passing = k > round(threshold, 9) if above else k < round(threshold, 9)
        log_both = log_total + logsumexp(np.where(passing, split, -np.inf), axis=0)
    else:
        g2 = noise["charge_spread"] ** 2
        reach = 14 * np.sqrt(g2 * abs(x) + noise["prompt_variance"] + noise["late_variance"]) + 30
        log_total = log_both = np.full_like(m, -np.inf)
        for n in range(max(int(x - reach), 0), int(x + reach)):
            k = np.arange(n + 1)[:, None]
            vp, vl = g2 * k + noise["prompt_variance"], g2 * (n - k) + noise["late_variance"]
            count, split = log_counts(n, k, m, r, s, y)
            count = count + stats.norm.logpdf(x, n, np.sqrt(vp[0] + vl[0]))
            passing = tail(threshold, k + vp * (x - n) / (vp + vl), np.sqrt(vp * vl / (vp + vl)))
            log_total = np.logaddexp(log_total, count)
            log_both = np.logaddexp(log_both, count + logsumexp(split + passing, axis=0))
    return logsumexp(log_weight + log_total), logsumexp(log_weight + log_both)


def log_acceptances(scenario, threshold, above, panels=1500):
    joints = (log_joint(scenario, role, threshold, above, panels) for role in ("signal", "background"))
    return [both - total for total, both in joints]
