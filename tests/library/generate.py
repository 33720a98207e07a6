"""Random valid scenarios, as mappings, from a seed."""

import numpy as np
from hypothesis import strategies as st

NOISES = ("gaussian", "poisson", "photoelectron")
seeds = st.integers(0, 10**6)


def _curve(rng, low, high, size):
    kind = rng.integers(3)
    if kind == 0:
        return rng.uniform(low, high)
    if kind == 1:
        start, end = rng.uniform(low, high, 2)
        return {"kind": "saturating", "start": start, "change": end - start, "scale": size * 10 ** rng.uniform(-1.5, 1)}
    x = np.sort(rng.uniform(0, 2 * size, rng.integers(2, 7)))
    return {"kind": "table", "x": x.tolist(), "y": rng.uniform(low, high, x.size).tolist()}


def _prior(rng, size):
    low, high = size * rng.choice([0, rng.uniform(0, 1.1)]), size * rng.uniform(1.15, 4)
    kind = rng.choice(["uniform", "exponential", "table", "lines"])
    if kind == "uniform":
        return {"kind": "uniform", "low": low, "high": high}
    if kind == "exponential":
        return {"kind": "exponential", "low": low, "high": high, "scale": size * 10 ** rng.uniform(-1.5, 1)}
    energy = np.sort(rng.uniform(low, high, rng.choice([3, 8, 60])))
    values = 10 ** rng.uniform(-4, 0, energy.size)
    if kind == "lines":
        return {"kind": "lines", "energy": energy.tolist(), "weight": values.tolist()}
    values[1:] *= rng.random(energy.size - 1) > 0.2
    return {"kind": "table", "energy": energy.tolist(), "density": values.tolist()}


def random_scenario(seed, noise, *, largest=None, spreads=True):
    rng = np.random.default_rng(seed)
    largest = largest or {"gaussian": 20_000, "poisson": 250, "photoelectron": 40}[noise]
    total, light_yield = 10 ** rng.uniform(0.5, np.log10(largest)), 10 ** rng.uniform(-0.5, 1)
    size = total / light_yield
    variances = {"prompt_variance": 10 ** rng.uniform(-1, 1), "late_variance": 10 ** rng.uniform(-1, 1.3)}
    own = {
        "gaussian": {"variance_per_count": rng.uniform(0.3, 3), **variances},
        "poisson": {},
        "photoelectron": {"charge_spread": rng.uniform(0.05, 0.6), **variances},
    }
    cuts = [
        {"kind": "nominal", "acceptance": rng.uniform(0.05, 0.99)},
        {"kind": "acceptance", "acceptance": rng.uniform(0.05, 0.99)},
        {"kind": "leakage", "leakage": 10 ** rng.uniform(-20, -1)},
        {"kind": "fraction", "fraction": _curve(rng, 0.2, 0.8, total)},
        {"kind": "threshold", "threshold": total * rng.uniform(0.1, 0.9)},
    ]
    scenario = {
        "format": 1,
        "total": round(total) if noise == "poisson" else total,
        "light_yield": light_yield,
        "noise": {"kind": noise, **own[noise]},
        "cut": cuts[rng.integers(5)],
    }
    for role, (low, high) in zip(("signal", "background"), rng.permutation([(0.5, 0.9), (0.1, 0.55)]), strict=True):
        events = {"prompt_fraction": _curve(rng, low, high, size), "prior": _prior(rng, size)}
        if rng.random() < 0.4:
            events["yield_factor"] = _curve(rng, 0.4, 1, size)
        if spreads and rng.random() < 0.4:
            events["yield_spread"] = rng.uniform(0.01, 0.2)
        if spreads and rng.random() < 0.4:
            events["fraction_spread"] = _curve(rng, 0.005, 0.08, size)
        scenario[role] = events
    return scenario


def mirrored(scenario):
    """Prompt and late exchanged."""

    def flipped(spec):
        if not isinstance(spec, dict):
            return 1 - spec
        if spec["kind"] == "table":
            return spec | {"y": [1 - y for y in spec["y"]]}
        return spec | {"start": 1 - spec["start"], "change": -spec["change"]}

    noise, cut = dict(scenario["noise"]), dict(scenario["cut"])
    if "late_variance" in noise:
        noise["prompt_variance"], noise["late_variance"] = noise["late_variance"], noise["prompt_variance"]
    if "fraction" in cut:
        cut["fraction"] = flipped(cut["fraction"])
    if "threshold" in cut:
        cut["threshold"] = scenario["total"] - cut["threshold"]
    classes = {
        role: scenario[role] | {"prompt_fraction": flipped(scenario[role]["prompt_fraction"])}
        for role in ("signal", "background")
    }
    return scenario | classes | {"noise": noise, "cut": cut}


def with_long_tables(scenario, seed, most=10_000):
    """Both priors as long tables: smooth, rough, steep, spiky or sparse, with gaps, on even or uneven rows."""
    rng = np.random.default_rng(seed)
    size, classes = scenario["total"] / scenario["light_yield"], {}
    for role in ("signal", "background"):
        rows = int(10 ** rng.uniform(1.9, np.log10(most)))
        share = [np.linspace(0, 1, rows), np.geomspace(1e-3, 1, rows), np.sort(rng.random(rows))][rng.integers(3)]
        density = np.exp(-share * rng.choice([0, 5, 200])) * (1 + rng.choice([0, 0.2, 5]) * rng.random(rows))
        density[rng.integers(rows, size=rng.integers(4))] *= 10 ** rng.uniform(0, 8)
        density[1:] *= rng.random(rows - 1) < rng.choice([1, 1, 0.1])
        density[1:] *= np.abs(share[1:] - rng.random()) > rng.choice([0, 0.1])
        prior = {"kind": "table", "energy": (share * size * rng.uniform(1.15, 4)).tolist(), "density": density.tolist()}
        classes[role] = scenario[role] | {"prior": prior}
    return scenario | classes


def with_long_curves_and_lines(scenario, seed, most=10_000):
    """Curves that are smooth, rounded, noisy or have one stray row, over the same priors or over many lines."""
    rng = np.random.default_rng([seed, 2])
    size, classes = scenario["total"] / scenario["light_yield"], {}

    def shares():
        rows = int(10 ** rng.uniform(2.8, np.log10(most)))
        return [np.linspace(1e-3, 1, rows), np.geomspace(1e-3, 1, rows), np.sort(rng.random(rows))][rng.integers(3)]

    def table(low, high):
        share, (start, end) = shares(), rng.uniform(low, high, 2)
        y = start + (end - start) * np.sin(rng.uniform(0.5, 3) * share ** rng.uniform(0.5, 1))
        y = y.round(rng.choice([16, 16, 7, 5])) + rng.choice([0, 0, 1e-6, 1e-3]) * high * rng.normal(size=y.size)
        y[rng.integers(y.size)] *= 1 + rng.choice([0, 1e-5, 0.05])
        return {"kind": "table", "x": (share * size * rng.uniform(0.8, 1.2)).tolist(), "y": y.tolist()}

    for role in ("signal", "background"):
        events, kind = dict(scenario[role]), rng.integers(3)
        if kind > 0:
            key, ends = [("prompt_fraction", (0.2, 0.8)), ("fraction_spread", (0.01, 0.08))][int(rng.random() < 0.25)]
            events[key] = table(*ends)
        if kind < 2:
            energy = shares() * size * rng.uniform(1.15, 4)
            weight = np.exp(-energy / size * rng.choice([0, 50])) * 10 ** (rng.choice([0, 3]) * rng.random(energy.size))
            events["prior"] = {"kind": "lines", "energy": energy.tolist(), "weight": weight.tolist()}
        classes[role] = events
    return scenario | classes


def _physical_prior(rng, size):
    if rng.random() < 0.5:
        transition = str(rng.choice(["allowed", "unique_first_forbidden"]))
        endpoint = float(np.clip(size * rng.uniform(1.3, 4), 1, 5e4))
        return {"kind": "beta", "low": 0, "high": endpoint * rng.uniform(0.9, 1.2), "endpoint": endpoint,
                "daughter_charge": int(rng.choice([7, 19, 83])), "transition": transition}  # fmt: skip
    return {"kind": "wimp", "low": 0, "high": size * rng.uniform(1.3, 4), "mass": 10 ** rng.uniform(1.5, 3),
            "mass_number": float(rng.choice([19, 39.948, 131.293]))}  # fmt: skip


def _pulse(rng, slow, size):
    times = 10 ** rng.uniform([0.3, 1.3, 2.6], [1, 2, 3.3])
    weights = _curve(rng, 0.8 * (1 - slow), 1 - slow, size), rng.uniform(0, 0.1), _curve(rng, 0.8 * slow, slow, size)
    decays = [{"time": time, "weight": weight} for time, weight in zip(times.tolist(), weights, strict=True)]
    return {"kind": "pulse", "decays": decays, "offset": rng.uniform(-0.01, 0.01)}


def detailed_scenario(seed, noise, *, largest=None):
    """With several populations, and at random pulses, physical priors, shapes, outliers and a far edge."""
    rng = np.random.default_rng([seed, 1])
    scenario = random_scenario(seed, noise, largest=largest)
    total = scenario["total"]
    size = total / scenario["light_yield"]
    above = bool(rng.integers(2))
    scenario |= {"format": 2, "signal_side": "above" if above else "below"}
    for role in ("signal", "background"):
        low, high = (0.5, 0.8) if above == (role == "signal") else (0.2, 0.5)
        populations = []
        for index in range(rng.integers(1, 4)):
            events = dict(scenario[role]) if index == 0 else {"prior": _prior(rng, size)}
            events["prompt_fraction"] = _curve(rng, *((0.1, 0.9) if index else (low, high)), size)
            events["rate"] = 10 ** (rng.uniform(-5, 0) if index else rng.uniform(0, 3))
            if rng.random() < 0.4:
                events["prompt_fraction"] = _pulse(rng, 1 - rng.uniform(low, high), size)
                scenario["gates"] = {"prompt": 60, "total": 2500, "baseline_variance": 5e-4}
            if rng.random() < 0.4:
                events["prior"] = _physical_prior(rng, size)
            if rng.random() < 0.3:
                ranges = {"probability": (1e-4, 0.05), "centre": (0.2, 0.8), "width": (0.02, 0.3)}
                events["outliers"] = {key: _curve(rng, *ends, total) for key, ends in ranges.items()}
            if noise == "gaussian" and rng.random() < 0.5:
                ranges = {"weight": (1e-4, 0.3), "shift": (-4, 4), "scale": (0.2, 4)}
                parts = range(rng.integers(1, 4))
                events["shape"] = [{key: _curve(rng, *ends, total) for key, ends in ranges.items()} for _ in parts]
            populations.append(events)
        scenario[role] = populations
    if rng.random() < 0.6:
        scenario["cut"] |= {"far_edge": _curve(rng, *((0.6, 0.95) if above else (0.05, 0.4)), total)}
    return scenario
