"""Seconds for each study on each preset, at its defaults. Run `python -m benchmarks.studies [PRESET ...]`.

A dash marks a study that the preset does not support. Each call is on a detector that no cache has seen.
"""

import sys
import time
from collections.abc import Callable

import numpy as np

import psdcore
from psdcore import Scenario
from psdcore_app.exports.report import Options, report_files

from .photoelectron import unseen


def trade_map(scenario: Scenario) -> None:
    """With as many points as the page starts from."""
    steps = np.linspace(0.5, 1.5, 10 if scenario.noise.costly else 40)
    psdcore.sweep(scenario, {"light_yield": steps * scenario.light_yield, "background.yield_spread": steps / 20})


_STUDIES: dict[str, Callable[[Scenario], object]] = {
    "budget": lambda scenario: psdcore.budget(scenario, 0.1),
    "best cut": lambda scenario: psdcore.optimal_cut(scenario, 0.1),
    "sweep": lambda scenario: psdcore.sweep(
        scenario, {"light_yield": np.linspace(0.5, 1.5, 25) * scenario.light_yield}
    ),
    "map": trade_map,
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
    presets = {name: psdcore.load(name) for name in sys.argv[1:] or psdcore.presets()}
    print(f"{'':<18}" + "".join(f"{name:>16}" for name in presets) + "  wanted")
    for name, study in _STUDIES.items():
        cells = "".join(f"{seconds(study, unseen(scenario)):>16}" for scenario in presets.values())
        print(f"{name:<18}{cells}{5 if name == 'report' else 3:>8}", flush=True)


if __name__ == "__main__":
    main()
