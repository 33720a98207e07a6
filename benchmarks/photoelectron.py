"""The photoelectron model, in units of the fixed Gaussian grid's time. Run `python -m benchmarks.photoelectron`.

Every call is on a detector that no cache has seen.
"""

import itertools
from collections.abc import Callable
from functools import partial

import psdcore
from psdcore import Scenario

from . import baselines
from .timing import race

_NUDGES = itertools.count(1)


def unseen(scenario: Scenario) -> Scenario:
    factor = 1 + 1e-6 * next(_NUDGES)
    nudged = ["light_yield", *(f"noise.{key}" for key in ("crosstalk", "afterpulse") if hasattr(scenario.noise, key))]
    return scenario.with_changes({path: psdcore.value_at(scenario, path) * factor for path in nudged})


def poisson_with_spread(high: float) -> None:
    changes = {"prior.high": high, "fraction_spread": 0.02}
    both = {f"{role}.{key}": value for role in psdcore.ROLES for key, value in changes.items()}
    psdcore.simulate(psdcore.load("paper-poisson").with_changes(both), 1000)


def main() -> None:
    argon, sipm = psdcore.load("liquid-argon"), psdcore.load("argon-sipm")
    sensor = psdcore.at_energy(argon.with_changes({"noise.crosstalk": 0.2, "noise.afterpulse": 0.05}), 15)
    uncertain = argon.with_changes({"uncertainties": [{"field": "background.prompt_fraction", "sd": 0.01}]})

    def bright(scenario: Scenario, total: float) -> Scenario:
        return scenario.with_changes({"total": total, "light_yield": scenario.light_yield * total / scenario.total})

    cases: list[tuple[str, Callable[[Scenario], object], Scenario, int, float | None]] = [
        ("Argon ROC", psdcore.roc, argon, 31, 4),
        ("The same with cross-talk and afterpulses", psdcore.roc, sensor, 31, 10),
        ("Systematics, 256 draws", partial(psdcore.systematics, draws=256), uncertain, 5, 400),
        ("Gate search", psdcore.best_gates, argon, 5, 200),
        ("Evaluate at 100,000 photoelectrons", psdcore.evaluate, bright(argon, 1e5), 11, 40),
        ("The same with cross-talk and afterpulses", psdcore.evaluate, bright(sensor, 1e5), 11, 40),
        ("The same at 1,000,000", psdcore.evaluate, bright(sensor, 1e6), 5, None),
        ("argon-sipm: expected events", psdcore.expected, sipm, 3, None),
        ("argon-sipm: best region and cut", psdcore.best_sensitivity, sipm, 3, None),
        ("argon-sipm: mass curve with its band", psdcore.mass_curve, sipm, 3, None),
    ]
    print(f"{'':<44}{'ms':>8}{'grid, ms':>10}{'units':>8}{'wanted':>8}")
    for name, work, scenario, rounds, wanted in cases:
        work(unseen(scenario))
        times = race({"ours": lambda: work(unseen(scenario)), "grid": baselines.grid_roc}, rounds)  # noqa: B023
        units = times["ours"] / times["grid"]
        verdict = "" if wanted is None else f"{wanted:8g}  {'met' if units <= wanted else 'MISSED'}"
        print(f"{name:<44}{times['ours']:8.1f}{times['grid']:10.2f}{units:8.1f}{verdict}", flush=True)
    for name, time in race({f"{high:,}": partial(poisson_with_spread, high) for high in (1000, 10_000)}, 1).items():
        print(f"Poisson noise with a fraction spread, simulated with totals to {name}: {time:.0f} ms")


if __name__ == "__main__":
    main()
