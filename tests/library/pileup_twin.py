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
