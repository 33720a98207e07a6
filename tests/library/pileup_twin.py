"""Pile-up by brute force: a dense grid over both energies and the second's start. It shares no code with the engine."""

import numpy as np
from scipy import stats
from scipy.special import log_ndtr, logsumexp

from .twin import curve, prior_nodes


def piled_scenario(seed, noise, total=None):
    """An organic scintillator or liquid argon, with any kind of spectrum, and a cut up to 6 sd from the background."""
    rng = np.random.default_rng(seed)
    total = total or round(10 ** rng.uniform(1.5, {"gaussian": 3.3, "poisson": 2.3, "photoelectron": 1.7}[noise]))
    argon = rng.random() < 0.3
    times, gate = ((6, 60, 1500), (90, 5000)) if argon else ((3.2, 32, 270), (24, 280))
    gates = dict(zip(("prompt", "total"), (gate * rng.uniform(0.8, 1.2, 2)).tolist(), strict=True))

    def population(fast):
        low, high = total * rng.uniform(0.02, 0.3), total * rng.uniform(1.4, 3)
        rows = np.sort(rng.uniform(low, high, 4)).tolist()
        weights = {"kind": "table", "x": [0, 2 * total], "y": [fast, fast + rng.uniform(-0.05, 0.05)]}, 0.1, 0.9 - fast
        return {
            "prompt_fraction": {
                "kind": "pulse",
                "decays": [{"time": time, "weight": weight} for time, weight in zip(times, weights, strict=True)],
            },
            "prior": [
                {"kind": "exponential", "low": low, "high": high, "scale": total * rng.uniform(0.2, 2)},
                {"kind": "uniform", "low": low, "high": high},
                {"kind": "table", "energy": [low, *rows, high], "density": rng.uniform(0.1, 1, 6).tolist()},
                {"kind": "lines", "energy": [*rows, 1.1 * total], "weight": rng.uniform(0.1, 1, 5).tolist()},
            ][rng.integers(4)],
            "fraction_spread": rng.choice([0, 0.01]) * (noise == "gaussian"),
            "yield_spread": rng.choice([0, 0.04]) * (noise == "gaussian"),
        }

    fast = 0.25 if argon else 0.78
    fraction = fast + 0.08 + (1 if argon else -1) * rng.uniform(2, 6) * 0.4 / total**0.5
    variances = {"prompt_variance": rng.uniform(0.5, 8), "late_variance": rng.uniform(1, 50)}
    pileup = {"rate": 10 ** rng.uniform(-3, -0.7) * 1e9 / gates["total"]}
    return {
        "total": total,
        "signal_side": "above" if argon else "below",
        "cut": {"kind": "fraction", "fraction": fraction},
        "noise": {"kind": noise}
        | {
            "gaussian": {"variance_per_count": rng.uniform(0.8, 2), **variances},
            "poisson": {},
            "photoelectron": {"charge_spread": 0.4, "prompt_variance": 0.5, "late_variance": 2},
        }[noise],
        "gates": gates | {"baseline_variance": 0},
        "pileup": pileup | ({"resolving_time": gates["prompt"] * rng.uniform(0.3, 2.5)} if rng.random() < 0.6 else {}),
        "signal": population(0.7 if argon else 0.5),
        "background": population(fast),
    }


def _light(events, energy, time):
    decays = events["prompt_fraction"]["decays"]
    weights = [curve(decay["weight"], energy) for decay in decays]
    come = (-np.expm1(-np.maximum(time, 0) / decay["time"]) for decay in decays)
    return energy * sum(weight * each for weight, each in zip(weights, come, strict=True)) / sum(weights)


def _log_joint(mapping, events, prompt, mean, threshold):
    """Of the total alone, and of the total with passing."""
    noise, total, above = mapping["noise"], mapping["total"], mapping["signal_side"] == "above"
    if noise["kind"] == "poisson":
        likelihood, split = stats.poisson.logpmf(total, mean), stats.binom(total, prompt / mean)
        return likelihood, likelihood + (split.logsf(threshold) if above else split.logcdf(np.ceil(threshold) - 1))
    late, y, moved = mean - prompt, events["yield_spread"], (events["fraction_spread"] * mean) ** 2
    of_prompt = noise["variance_per_count"] * prompt + noise["prompt_variance"] + (y * prompt) ** 2 + moved
    of_late = noise["variance_per_count"] * late + noise["late_variance"] + (y * late) ** 2 + moved
    covariance = y * y * prompt * late - moved
    variance = of_prompt + of_late + 2 * covariance
    likelihood = -0.5 * ((total - mean) ** 2 / variance + np.log(2 * np.pi * variance))
    centre = prompt + (of_prompt + covariance) * (total - mean) / variance
    margin = (centre - threshold) / np.sqrt((of_prompt * of_late - covariance**2) / variance)
    return likelihood, likelihood + log_ndtr(margin if above else -margin)


def log_results(mapping, role, threshold, panels):
    """The log density of the total, and the log acceptance, for Gaussian or Poisson noise."""
    events, other, rate = mapping[role], mapping["background"], mapping["pileup"]["rate"] * 1e-9
    gates = mapping["gates"]["prompt"], mapping["gates"]["total"]
    last = min(mapping["pileup"].get("resolving_time", np.inf), gates[1])
    left = np.geomspace(0.5, gates[1], panels)
    breaks = np.unique(np.clip([0, *gates, last, *(gates[0] - left), *(gates[1] - left)], 0, last))
    x, w = np.polynomial.legendre.leggauss(4)
    starts = (breaks[:-1, None] + np.diff(breaks)[:, None] * (x + 1) / 2).ravel()
    log_chances = np.log(rate * np.diff(breaks)[:, None] * w / 2).ravel() - rate * starts

    (first, log_first), (second, log_second) = prior_nodes(events, panels), prior_nodes(other, panels)
    own = [_light(events, first, gate) for gate in gates]
    sums = [logsumexp(_log_joint(mapping, events, *own, threshold) + log_first, axis=1) - rate * gates[1]]
    for start, log_chance in zip(starts, log_chances, strict=True):
        prompt, mean = (
            each[:, None] + _light(other, second, gate - start) for each, gate in zip(own, gates, strict=True)
        )
        near = np.abs(mean - mapping["total"]) < 12 * np.sqrt(2 * mean + 60 + (events["yield_spread"] * mean) ** 2)
        if near.any():
            logs = _log_joint(mapping, events, prompt[near], mean[near], threshold)
            sums.append(logsumexp(logs + (log_first[:, None] + log_second)[near], axis=1) + log_chance)
    density, passing = logsumexp(sums, axis=0)
    return density, passing - density


def bright_scenario(seed, total):
    """Photoelectrons from lines, of which one pair gives about this total, and a cut in their far tail."""
    rng, mapping = np.random.default_rng([seed, 1]), piled_scenario(seed, "photoelectron", total)
    noise, gates = mapping["noise"], mapping["gates"]
    for key, most in (("crosstalk", 0.4), ("afterpulse", 0.2), ("prompt_dark", 1), ("late_dark", 8)):
        noise[key] = most * rng.random() * (seed % 4 > 0)
    noise["charge_spread"], noise["late_variance"] = rng.uniform(0.15, 0.6), rng.uniform(1, 60)
    events, light = mapping["background"], total * (1 - noise["crosstalk"]) / (1 + noise["afterpulse"])
    energy = np.array([0.35, 0.65]) * light / _light(events, np.ones(1), gates["total"])
    events["prior"] = {"kind": "lines", "energy": energy.tolist(), "weight": [1, 1]}
    events["fraction_spread"] = rng.choice([0, min(0.6 / light**0.5, 0.02)])
    events["yield_spread"] = rng.choice([0, min(1 / light**0.5, 0.04)])
    mapping["pileup"]["resolving_time"], mapping["signal_side"] = 8, rng.choice(["above", "below"]).item()
    fraction = np.divide(*(_light(events, energy, gates[key]).sum() for key in ("prompt", "total")))
    fraction /= 1 + noise["afterpulse"]
    variance = fraction * (1 - fraction) * (1 + noise["crosstalk"] + noise["charge_spread"] ** 2) / light
    offset = rng.uniform(4, 6) * (variance + events["fraction_spread"] ** 2) ** 0.5
    mapping["cut"]["fraction"] = fraction + (offset if mapping["signal_side"] == "above" else -offset)
    return mapping


def _exponents(noise, prompt, late):
    """For these imaginary tilts of both charges: the cumulant function of unit light in each window, and of none."""
    cell = [each + (noise["charge_spread"] * each) ** 2 / 2 for each in (prompt, late)]
    afterpulse, windows = 1 + noise["afterpulse"] * np.expm1(cell[1]), []
    for each in cell:
        avalanche = 1.0
        for _ in range(60):
            avalanche = np.exp(each + noise["crosstalk"] * (avalanche - 1)) * afterpulse
        windows.append(avalanche - 1)
    baselines = (noise["prompt_variance"] * prompt**2 + noise["late_variance"] * late**2) / 2
    return *windows, noise["prompt_dark"] * windows[0] + noise["late_dark"] * windows[1] + baselines


def log_piled_results(mapping):
    """Of the piled-up background in a `bright_scenario`: the log density of the total, and the log acceptance.

    They are Fourier series of the exact generating function, whose rounding allows acceptances down to 1e-13.
    """
    events, noise, total = mapping["background"], mapping["noise"], mapping["total"]
    threshold, rate = mapping["cut"]["fraction"] * total, mapping["pileup"]["rate"] * 1e-9
    x, w = np.polynomial.legendre.leggauss(12)
    start, (low, high) = (x + 1) / 2 * mapping["pileup"]["resolving_time"], np.array(events["prior"]["energy"])[:, None]
    weight = np.tile(w * mapping["pileup"]["resolving_time"] / 8 * rate * np.exp(-rate * start), 4)
    first, second = np.array([[low, low, high, high], [low, high, low, high]])
    prompt, mean = (
        (_light(events, first, gate) + _light(events, second, gate - start)).ravel()
        for gate in (mapping["gates"]["prompt"], mapping["gates"]["total"])
    )
    fraction = prompt / mean
    if spread := events["fraction_spread"]:
        size, own = fraction * (1 - fraction) / spread**2 - 1, fraction
        fraction = np.clip(own + spread * np.arange(-9, 9.1, 0.75)[:, None], 1e-9, 1 - 1e-9)
        chance = stats.beta.pdf(fraction, own * size, (1 - own) * size)
        weight, mean, fraction = (weight * chance / chance.sum(axis=0)).ravel(), np.tile(mean, 25), fraction.ravel()

    gain, y = (1 + noise["afterpulse"]) / (1 - noise["crosstalk"]), events["yield_spread"]
    sd = np.sqrt(total * (gain / (1 - noise["crosstalk"]) + 0.5) + noise["late_variance"] + (y * total) ** 2)
    near = np.abs(gain * mean - total) < 12 * sd
    # A square wave of the prompt charge, whose half period holds all of it, times a comb of the total.
    odd, period = np.arange(1, 180, 2), 28 * sd
    of_prompt, of_total = 2j * np.pi / period * np.append(0, odd)[:, None], 2j * np.pi / period * np.arange(-140, 141)
    early, late, dark = _exponents(noise, of_prompt + of_total, of_total)
    series, dark = 0, dark - of_prompt * threshold - of_total * total
    for each, light, share in zip(weight[near], mean[near], fraction[near], strict=True):
        lit = light * (share * early + (1 - share) * late)
        series = series + each * np.exp(dark + (-np.log(1 - y * y * lit) / y**2 if y else lit)).sum(axis=1) / period
    density, wave = series[0].real, (2 / np.pi * series[1:].imag / odd).sum()
    return np.log(density), np.log(0.5 + (wave if mapping["signal_side"] == "above" else -wave) / density)
