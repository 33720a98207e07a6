"""A slow, obvious twin of the engine: the model's formulas on a dense fixed grid. It shares no code with it."""

from functools import cache

import mpmath
import numpy as np
from scipy import stats
from scipy.special import logsumexp

ELECTRON_KEV, ALPHA, ATOMIC_MASS_GEV, HBAR_C_KEV_FM, LIGHT_KM_S = (
    510.99895, 1 / 137.035999084, 0.93149410242, 197326.9804, 299792.458,
)  # fmt: skip


def curve(spec, x):
    if not isinstance(spec, dict):
        return np.full_like(x, spec, dtype=float)
    if spec["kind"] == "table":
        return np.interp(x, spec["x"], spec["y"])
    return spec["start"] + spec["change"] * (1 - np.exp(-np.maximum(x, 0) / spec["scale"]))


def at(spec, x):
    return curve(spec, np.array([x], dtype=float))[0]


@cache
def log_fermi_table(charge, wave):
    """The point-charge Fermi function in 30 digits, as a spline in the log of the momentum."""
    from scipy.interpolate import make_interp_spline

    radius = 1.2 * (2.2 * charge) ** (1 / 3) * ELECTRON_KEV / HBAR_C_KEV_FM
    gamma = mpmath.sqrt(wave**2 - (ALPHA * charge) ** 2)

    def exact(p):
        eta = ALPHA * charge * mpmath.sqrt(1 + p * p) / p
        front = (wave + gamma) / (2 * wave) * (mpmath.factorial(2 * wave) / mpmath.factorial(wave - 1)) ** 2
        body = mpmath.exp(mpmath.pi * eta) * abs(mpmath.gamma(gamma + 1j * eta) / mpmath.gamma(2 * gamma + 1)) ** 2
        return float(mpmath.log(front * (2 * p * radius) ** (2 * (gamma - wave)) * body))

    logs = np.linspace(-16, 4, 600)
    with mpmath.workdps(30):
        return make_interp_spline(logs, [exact(mpmath.exp(each)) for each in logs], k=7)


def log_beta_shape(prior, energy):
    w = 1 + energy / ELECTRON_KEV
    p, q = np.sqrt(energy / ELECTRON_KEV * (w + 1)), (prior["endpoint"] - energy) / ELECTRON_KEV
    s_wave, p_wave = (np.exp(log_fermi_table(prior["daughter_charge"], wave)(np.log(p))) for wave in (1, 2))
    return np.log(p * w * q * q * (s_wave if prior["transition"] == "allowed" else s_wave * q * q + p_wave * p * p))


def wimp_recoil(prior, speed):
    """The largest, in keV, for a speed in km/s."""
    nucleus = prior["mass_number"] * ATOMIC_MASS_GEV
    return 2e6 * (nucleus * prior["mass"] / (nucleus + prior["mass"]) * speed / LIGHT_KM_S) ** 2 / nucleus


def log_wimp_shape(prior, energy, halo=238.0, escape=544.0, earth=252.1):
    """The mean inverse speed by quadrature over the speeds seen on Earth, times Helm's form factor."""
    least = np.sqrt(energy / wimp_recoil(prior, 1.0))
    x, w = np.polynomial.legendre.leggauss(24)
    inverse_speed = 0
    for first, last in ((0, escape - earth), (escape - earth, escape + earth)):
        low = np.clip(least, first, last)[:, None]
        v = low + (last - low) * (x + 1) / 2
        over_angles = np.exp(-(((v - earth) / halo) ** 2)) - np.exp(-((np.minimum(v + earth, escape) / halo) ** 2))
        inverse_speed = inverse_speed + (over_angles * (last - low)) @ w
    q = np.sqrt(2e6 * prior["mass_number"] * ATOMIC_MASS_GEV * energy) / HBAR_C_KEV_FM
    qr = q * np.sqrt((1.23 * prior["mass_number"] ** (1 / 3) - 0.6) ** 2 + 7 / 3 * (np.pi * 0.52) ** 2 - 5 * 0.9**2)
    bessel = np.where(qr < 1e-2, 1 - qr**2 / 10, 3 * (np.sin(qr) - qr * np.cos(qr)) / qr**3)
    return np.log(inverse_speed * bessel**2) - (0.9 * q) ** 2


def prior_knots(prior):
    if prior["kind"] == "beta":
        return [prior["low"], min(prior["high"], prior["endpoint"])]
    if prior["kind"] == "wimp":
        high = min(prior["high"], wimp_recoil(prior, 544 + 252.1))
        return [prior["low"], np.clip(wimp_recoil(prior, 544 - 252.1), prior["low"], high), high]
    return prior.get("energy") or [prior["low"], prior["high"]]


def prior_nodes(events, panels):
    prior = events["prior"]
    if prior["kind"] == "lines":
        return np.array(prior["energy"]), np.log(np.array(prior["weight"]) / sum(prior["weight"]))
    knots = prior_knots(prior)
    fine = np.linspace(knots[0], knots[-1], 200_001)
    scaled = fine * curve(events.get("yield_factor", 1), fine)
    fraction, kinks = events["prompt_fraction"], [knots]
    weights = [decay["weight"] for decay in fraction.get("decays", [])] if isinstance(fraction, dict) else []
    curves = [(spec, scaled) for spec in (fraction, events.get("fraction_spread"), *weights)]
    for spec, argument in [*curves, (events.get("yield_factor"), fine)]:
        rows = spec.get("x", []) if isinstance(spec, dict) else []
        for branch in np.split(np.arange(fine.size), np.flatnonzero(np.diff(np.diff(argument) > 0)) + 1):
            order = branch[argument[branch].argsort()]
            kinks.append(np.interp(rows, argument[order], fine[order]))
    # Panels shrink towards the ends, where a total outside the prior piles up its posterior.
    steps = (1 - np.cos(np.linspace(0, np.pi, panels))) / 2
    breaks = np.unique(np.concatenate([*kinks, knots[0] + (knots[-1] - knots[0]) * steps[:-1]]))
    x, w = np.polynomial.legendre.leggauss(8)
    energy = (breaks[:-1, None] + np.diff(breaks)[:, None] * (x + 1) / 2).ravel()
    log_weight = np.log(np.diff(breaks)[:, None] * w).ravel()
    with np.errstate(divide="ignore"):
        if prior["kind"] == "exponential":
            log_weight -= energy / prior["scale"]
        if prior["kind"] == "table":
            log_weight += np.log(np.interp(energy, prior["energy"], prior["density"]))
        if prior["kind"] in ("beta", "wimp"):
            log_weight += (log_beta_shape if prior["kind"] == "beta" else log_wimp_shape)(prior, energy)
    return energy, log_weight - logsumexp(log_weight)


def light(scenario, events, e):
    """The mean total and the prompt fraction."""
    m, pulse = scenario.get("light_yield", 1) * e, events["prompt_fraction"]
    if not (isinstance(pulse, dict) and pulse["kind"] == "pulse"):
        return m, curve(pulse, e)
    prompt, total, ever = (
        sum(curve(decay["weight"], e) * (1 - np.exp(-gate / decay["time"])) for decay in pulse["decays"])
        for gate in (scenario["gates"]["prompt"], scenario["gates"]["total"], np.inf)
    )
    return m * total / ever, prompt / total + pulse.get("offset", 0)


def log_counts(n, k, m, r, s, y):
    total = stats.nbinom.logpmf(n, y**-2, 1 / (1 + y * y * m)) if y else stats.poisson.logpmf(n, m)
    if not s.any():
        return total, stats.binom.logpmf(k, n, r)
    size = r * (1 - r) / s**2 - 1
    return total, stats.betabinom.logpmf(k, n, r * size, (1 - r) * size)


def log_normal_between(low, high, mean, sd):
    """From whichever side keeps the digits."""
    a, b = (low - mean) / sd, (high - mean) / sd
    near, far = stats.norm.logsf(np.maximum(a, -b)), stats.norm.logsf(np.maximum(b, -a))
    with np.errstate(all="ignore"):
        sliver = stats.norm.logpdf((a + b) / 2) + np.log((high - low) / sd)
        return np.where(low < high, np.where(b - a < 1e-6, sliver, near + np.log(-np.expm1(far - near))), -np.inf)


def log_joint(scenario, events, threshold, above, panels=1500, reach=30):
    """For one population: the log density of the total, and that of the total together with passing."""
    noise, x = dict(scenario["noise"]), scenario["total"]
    if (gates := scenario.get("gates")) and noise["kind"] != "poisson":
        noise["prompt_variance"] += gates["baseline_variance"] * gates["prompt"]
        noise["late_variance"] += gates["baseline_variance"] * (gates["total"] - gates["prompt"])
    energy, log_weight = prior_nodes(events, panels)
    e = energy * curve(events.get("yield_factor", 1), energy)
    m, r = light(scenario, events, e)
    s, y = curve(events.get("fraction_spread", 0), e), events.get("yield_spread", 0)
    far = at(scenario["cut"]["far_edge"], x) * x if "far_edge" in scenario["cut"] else np.inf if above else -np.inf
    low, high = (threshold, far) if above else (far, threshold)

    def passes(k):
        first, last = round(low, 9), round(high, 9)
        return (k > first) & (k <= last) if above else (k >= first) & (k < last)

    if noise["kind"] == "gaussian":
        mp, ml, k = m * r, m * (1 - r), noise["variance_per_count"]
        vp = k * mp + noise["prompt_variance"] + (y * mp) ** 2 + (s * m) ** 2
        vl = k * ml + noise["late_variance"] + (y * ml) ** 2 + (s * m) ** 2
        c = y * y * mp * ml - (s * m) ** 2
        v = vp + vl + 2 * c
        mean, sd = mp + (vp + c) * (x - m) / v, np.sqrt((vp * vl - c * c) / v)
        parts = [[at(part[key], x) for key in ("weight", "shift", "scale")] for part in events.get("shape", [])]
        parts.append([1 - sum(part[0] for part in parts), 0, 1])
        passing = [np.log(w) + log_normal_between(low, high, mean + sd * a, sd * b) for w, a, b in parts if w > 0]
        log_total = stats.norm.logpdf(x, m, np.sqrt(v))
        log_both = log_total + logsumexp(passing, axis=0)
    elif noise["kind"] == "poisson":
        k = np.arange(x + 1)[:, None]
        log_total, split = log_counts(x, k, m, r, s, y)
        log_both = log_total + logsumexp(np.where(passes(k), split, -np.inf), axis=0)
    else:
        g2 = noise["charge_spread"] ** 2
        reach = 14 * np.sqrt(g2 * abs(x) + noise["prompt_variance"] + noise["late_variance"]) + reach
        log_total = log_both = np.full_like(m, -np.inf)
        for n in range(max(int(x - reach), 0), int(x + reach)):
            k = np.arange(n + 1)[:, None]
            vp, vl = g2 * k + noise["prompt_variance"], g2 * (n - k) + noise["late_variance"]
            count, split = log_counts(n, k, m, r, s, y)
            count = count + stats.norm.logpdf(x, n, np.sqrt(vp[0] + vl[0]))
            passing = log_normal_between(low, high, k + vp * (x - n) / (vp + vl), np.sqrt(vp * vl / (vp + vl)))
            log_total = np.logaddexp(log_total, count)
            log_both = np.logaddexp(log_both, count + logsumexp(split + passing, axis=0))
    log_total, log_both = logsumexp(log_weight + log_total), logsumexp(log_weight + log_both)

    if outliers := events.get("outliers"):
        share, mean, sd = (at(outliers[key], x) for key in ("probability", "centre", "width"))
        if noise["kind"] == "poisson":
            k = np.arange(x + 1)
            cells = np.where(k == 0, -np.inf, k - 0.5), np.where(k == x, np.inf, k + 0.5)
            own = logsumexp(np.where(passes(k), log_normal_between(*cells, mean * x, sd * x), -np.inf))
        else:
            own = log_normal_between(low, high, mean * x, sd * x)
        log_both = np.logaddexp(np.log1p(-share) + log_both, np.log(share) + log_total + own)
    return log_total, log_both


def log_contributions(scenario, role, threshold, above, panels=1500):
    """What each population adds to its class's acceptance."""
    populations = scenario[role] if isinstance(scenario[role], list) else [scenario[role]]
    joints = [np.log(each.get("rate", 1)) + log_joint(scenario, each, threshold, above, panels) for each in populations]
    totals, boths = np.transpose(joints)
    return boths - logsumexp(totals)


def log_acceptances(scenario, threshold, above, panels=1500):
    return [logsumexp(log_contributions(scenario, role, threshold, above, panels)) for role in ("signal", "background")]
