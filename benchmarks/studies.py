"""Seconds for each study on each preset, at its defaults. Run `python -m benchmarks.studies [PRESET ...]`.

A dash marks a study that needs pulses, a sensor or a WIMP. Each call is on a detector that no cache has seen.
"""

import sys
import time
from collections.abc import Callable

import numpy as np

import psdcore
from psdcore import Scenario
from psdcore_app.exports.report import Options, report_files

from .photoelectron import unseen


def typical(scenario: Scenario, *paths: str) -> psdcore.Sweep:
    """A sweep or a map with the ranges and the number of points that the page starts from."""
    fields, points = psdcore.numeric_fields(scenario), 25 if len(paths) == 1 else 10 if scenario.noise.costly else 40
    return psdcore.sweep(scenario, {path: np.linspace(*psdcore.typical_range(fields[path]), points) for path in paths})


def completed(scenario: Scenario) -> Scenario:
    """With a background rate and uncertainties if it has none, as a user would type them on the page."""
    if not scenario.expected_events("background"):
        scenario = scenario.with_changes({"background.rate": 1e6})
    if scenario.uncertainties or scenario.covariance:
        return scenario
    uncertainties = [
        {"field": "light_yield", "sd": 0.1, "scale": "relative"},
        {"field": "background.prompt_fraction", "sd": 0.01, "scale": "absolute"},
    ]
    return scenario.with_changes({"uncertainties": uncertainties})


_STUDIES: dict[str, Callable[[Scenario], object]] = {
    "budget": lambda scenario: psdcore.budget(scenario, 0.1),
    "best cut": lambda scenario: psdcore.optimal_cut(scenario, 0.1),
    "sweep": lambda scenario: typical(scenario, "light_yield"),
    "map, one class": lambda scenario: typical(scenario, "light_yield", "background.yield_spread"),
    "map, both classes": lambda scenario: typical(scenario, "light_yield", "energy"),
    "solve": lambda scenario: psdcore.solve(scenario, "light_yield", psdcore.evaluate(scenario).leakage / 10),
    "systematics": psdcore.systematics,
    "gates": psdcore.best_gates,
    "noise costs": psdcore.noise_costs,
    "sensitivity": psdcore.sensitivity,
    "best sensitivity": psdcore.best_sensitivity,
    "mass curve": psdcore.mass_curve,
    "spillover": psdcore.spillover,
    "count rate": psdcore.against_count_rate,
    "simulation": lambda scenario: psdcore.simulate(scenario, 1_000_000),
    "report": lambda scenario: report_files(scenario, Options(), lambda _: None),
}


def seconds(study: Callable[[Scenario], object], scenario: Scenario) -> str:
    started = time.perf_counter()
    try:
        study(scenario)
    except psdcore.ScenarioError:
        return "-"
    return f"{time.perf_counter() - started:.2f}"


def main() -> None:
    presets = {name: completed(psdcore.load(name)) for name in sys.argv[1:] or psdcore.presets()}
    print(f"{'':<18}" + "".join(f"{name:>16}" for name in presets) + "  wanted")
    for name, study in _STUDIES.items():
        cells = "".join(f"{seconds(study, unseen(scenario)):>16}" for scenario in presets.values())
        print(f"{name:<18}{cells}{5 if name == 'report' else 3:>8}", flush=True)


if __name__ == "__main__":
    main()
