"""Each feature on small and large inputs, in milliseconds. Run `python -m benchmarks.scaling`."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import psdcore
from psdcore import Scenario

_FEATURES: dict[str, Callable[[Scenario], object]] = {
    "evaluate": psdcore.evaluate,
    "solved": lambda scenario: psdcore.evaluate(scenario.with_changes({"cut.kind": "leakage"})),
    "roc": psdcore.roc,
    "posterior": psdcore.posterior,
    "scan": psdcore.scan,
    "spectrum": lambda scenario: psdcore.spectrum(
        scenario, scenario.total + np.linspace(0, min(scenario.total, 300), 11)
    ),
    "sweep 20": lambda scenario: psdcore.sweep(scenario, {"light_yield": np.linspace(0.5, 1, 20)}),
}


def scenario_at(noise: str, total: float, **changes: Any) -> Scenario:
    """The paper's scenario, with every energy scaled to this total."""
    scaled = {"prior.low": total / 20, "prior.high": 5 * total, "prompt_fraction.scale": total} | changes
    both = {
        f"{role}.{key}": value
        for role in psdcore.ROLES
        for key, value in scaled.items()
        if "prior" not in changes or "prior." not in key
    }
    return psdcore.load("paper-gaussian").with_changes({"noise.kind": noise, "total": total, **both})


def table(rows: int) -> dict[str, Any]:
    energy = np.linspace(10, 1000, rows)
    return {
        "kind": "table",
        "energy": energy,
        "density": np.exp(-energy / 500) * np.random.default_rng(0).uniform(1, 1.2, rows),
    }


def milliseconds(feature: Callable[[Scenario], object], scenario: Scenario) -> float:
    """The first call, so that nothing is cached but what an earlier column left."""
    started = time.perf_counter()
    feature(scenario)
    return 1e3 * (time.perf_counter() - started)


def main() -> None:
    cases = {}
    for noise, totals in (
        ("gaussian", (10, 1e3, 1e6)),
        ("poisson", (10, 1e3, 1e6)),
        ("photoelectron", (10, 300, 3000, 1e5)),
    ):
        cases |= {f"{noise}, total {total:g}": scenario_at(noise, total) for total in totals}
        cases |= {f"{noise}, {rows:,} rows": scenario_at(noise, 200, prior=table(rows)) for rows in (566, 10_000)}
        cases[f"{noise}, both spreads"] = scenario_at(noise, 200, fraction_spread=0.02, yield_spread=0.05)
    energy = np.linspace(10, 1000, 10_000)
    lines = {"kind": "lines", "energy": energy, "weight": np.ones_like(energy)}
    curve = {"kind": "table", "x": energy, "y": 0.5 + np.sqrt(energy) / 300}
    noisy = curve | {"y": curve["y"] + np.random.default_rng(0).normal(0, 0.003, energy.size)}
    for noise in ("gaussian", "poisson", "photoelectron"):
        for name, path, value in (("lines", "prior", lines), ("curve rows", "prompt_fraction", curve)):
            cases[f"{noise}, 10,000 {name}"] = scenario_at(noise, 200).with_changes({f"background.{path}": value})
    cases["gaussian, 10,000 noisy rows"] = scenario_at("gaussian", 200).with_changes(
        {"background.prompt_fraction": noisy}
    )
    several = scenario_at("gaussian", 200).with_changes({"signal.rate": 1, "background.rate": 1})
    for role, fraction in (("signal", 0.6), ("background", 0.4)):
        for index in range(1, 10):
            added = {f"{role}.{index}": f"{role}.0", f"{role}.{index}.prompt_fraction": fraction + index / 100}
            several = several.with_changes(added)
    cases["gaussian, 10 populations a class"] = several
    cases["poisson, spread, total 1e6"] = scenario_at("poisson", 1e6, fraction_spread=0.02)
    cases |= {name: psdcore.load(name) for name in psdcore.presets()[2:]}
    psdcore.roc(psdcore.load("paper-gaussian"))
    print(f"{'':<34}" + "".join(f"{name:>10}" for name in _FEATURES))
    for name, scenario in cases.items():
        print(
            f"{name:<34}" + "".join(f"{milliseconds(each, scenario):10.0f}" for each in _FEATURES.values()), flush=True
        )


if __name__ == "__main__":
    main()
