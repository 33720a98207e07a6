"""Each feature on small and large inputs, in milliseconds of CPU time. Run `python -m benchmarks.scaling`."""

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
    both = {f"{role}.{key}": value for role in psdcore.ROLES for key, value in scaled.items()}
    return psdcore.load("paper-gaussian").with_changes({"noise.kind": noise, "total": total, **both})


def long_tables(rows: int, seed: int) -> dict[str, tuple[str, dict[str, Any]]]:
    """Each kind of long table, with its key in a population. The seed makes them new to every cache."""
    rng = np.random.default_rng(seed)
    energy = np.linspace(10, 1000 + rng.random(), rows)
    density, smooth = np.exp(-energy / 500) * rng.uniform(1, 1.2, rows), 0.35 + 0.2 * rng.random() + energy**0.5 / 300
    curves = {"smooth": smooth, "rounded": smooth.round(3), "noisy": smooth + rng.normal(0, 0.003, rows)}
    return {
        "prior": ("prior", {"kind": "table", "energy": energy, "density": density}),
        "lines": ("prior", {"kind": "lines", "energy": energy, "weight": density}),
        **{f"{name} curve": ("prompt_fraction", {"kind": "table", "x": energy, "y": y}) for name, y in curves.items()},
    }


def milliseconds(feature: Callable[[Scenario], object], scenario: Scenario) -> float:
    """The first call, so that nothing is cached but what an earlier column left."""
    started = time.process_time()
    feature(scenario)
    return 1e3 * (time.process_time() - started)


def main() -> None:
    cases = {}
    for noise, totals in (
        ("gaussian", (10, 1e3, 1e6)),
        ("poisson", (10, 1e3, 1e6)),
        ("photoelectron", (10, 300, 3000, 1e5)),
    ):
        cases |= {f"{noise}, total {total:g}": scenario_at(noise, total) for total in totals}
        cases[f"{noise}, both spreads"] = scenario_at(noise, 200, fraction_spread=0.02, yield_spread=0.05)
        signal, background = (long_tables(10_000, len(cases) + index) for index in range(2))
        for name, (key, table) in signal.items():
            changes = {f"signal.{key}": table, f"background.{key}": background[name][1]}
            if name == "noisy curve":
                # The nominal cut would follow the signal's noise, and a spectrum then takes minutes.
                del changes[f"signal.{key}"]
            cases[f"{noise}, 10,000 {name}"] = scenario_at(noise, 200).with_changes(changes)
    several = scenario_at("gaussian", 200).with_changes({"signal.rate": 1, "background.rate": 1})
    cases["gaussian, 1 population a class"] = several
    for role, fraction in (("signal", 0.6), ("background", 0.4)):
        for index in range(1, 10):
            added = {f"{role}.{index}": f"{role}.0", f"{role}.{index}.prompt_fraction": fraction + index / 100}
            several = several.with_changes(added)
    cases["gaussian, 10 populations a class"] = several
    cases["poisson, spread, total 1e6"] = scenario_at("poisson", 1e6, fraction_spread=0.02)
    cases |= {name: psdcore.load(name) for name in psdcore.presets()[2:]}
    # This one takes minutes, and so comes last.
    slowest = "photoelectron, 10,000 noisy curve"
    cases[slowest] = cases.pop(slowest)
    psdcore.roc(psdcore.load("paper-gaussian"))
    print(f"{'':<36}" + "".join(f"{name:>10}" for name in _FEATURES))
    for name, scenario in cases.items():
        print(
            f"{name:<36}" + "".join(f"{milliseconds(each, scenario):10.0f}" for each in _FEATURES.values()), flush=True
        )


if __name__ == "__main__":
    main()
