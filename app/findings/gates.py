"""The best gates."""

import numpy as np

import psdcore
from psdcore import Progress, Scenario

from ..plots.pulses import gate_map
from ..text.words import energy_in_words, from_log, number
from . import Finding


def gates_finding(
    scenario: Scenario, energy: float | None, acceptance: float | None, progress: Progress
) -> tuple[Finding, Scenario]:
    points = 7 if scenario.noise.costly else 9
    found = psdcore.best_gates(scenario, energy=energy, acceptance=acceptance, map_points=points, progress=progress)
    gates = found.scenario.gates
    assert gates is not None
    held = energy_in_words(scenario, found.scaled_energy)
    prompt, total = (grid.ravel() for grid in np.meshgrid(found.prompt_gates, found.total_gates))
    valid = ~np.isnan(logs := found.log_background_map.ravel())
    unpulsed = [each.name for each in scenario.members() if not each.population.has_pulse]
    names = "scaled_energy", "acceptance", "log_background", "log_background_before", "at_limit"
    finding = Finding(
        f"At {held} and {found.acceptance:.1%} acceptance, gates of {number(gates.prompt)} and "
        f"{number(gates.total)} ns leak least: {from_log(found.log_background)}, against "
        f"{from_log(found.log_background_before)} before.",
        (
            f"{_pileup_in_words(scenario)} The fraction spreads do not change with the gates.",
            _scale_in_words(found.scenario) if len(scenario.background) > 1 else "",
        ),
        (
            "The search stopped at its longest total gate, where the pulses end." * found.at_limit,
            f"With no pulse given, {' and '.join(unpulsed)} kept the same prompt fraction at all gates."
            * bool(unpulsed),
        ),
        {"gates": gate_map(found, scenario)},
        {
            "Leakage around the best gates": {
                "prompt_gate": prompt[valid],
                "total_gate": total[valid],
                "log_background": logs[valid],
            }
        },
        {"prompt_gate": gates.prompt, "total_gate": gates.total, "total": found.scenario.total}
        | {name: getattr(found, name) for name in names},
    )
    return finding, found.scenario


def _scale_in_words(chosen: Scenario) -> str:
    return (
        "With several backgrounds, these figures follow the background that passes for each signal event, scaled to "
        "equal the leakage at the starting gates. The leakage itself becomes "
        f"{from_log(psdcore.evaluate(chosen).log_background)}, since gates also change which events have this total."
    )


def _pileup_in_words(scenario: Scenario) -> str:
    if not (scenario.pileup and scenario.pileup.rate):
        return "Pile-up is left out: give a count rate to include it."
    rejects = " The events that the digitizer rejects are not held against a gate." * bool(scenario.rejected_share())
    return f"This includes pile-up at {number(scenario.pileup.rate)} background events per second.{rejects}"
