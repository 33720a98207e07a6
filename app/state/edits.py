"""The changes behind the page's buttons that add something to a scenario, or take it away."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np

import psdcore
from psdcore import Scenario

_NEW_SHARE_OF_RATE = 1e-3
_TABLE_ROWS = 16
_FAR_EDGE_SD = 3.0


def new_population(scenario: Scenario, role: str) -> dict[str, Any]:
    """Changes that add a population: rare, flat in energy and between the classes, so that it shows in the plots."""
    low, high = psdcore.total_range(scenario)
    fractions = psdcore.prompt_fractions(scenario, scenario.total, scenario.total).fractions
    halfway = (fractions[0, 0] + fractions[len(scenario.signal), 0]) / 2
    rate = (scenario.members(role)[0].population.effective_rate or 1.0) * _NEW_SHARE_OF_RATE
    ends = (float(f"{total / scenario.light_yield:.2g}") for total in (low / 2, 1.1 * high))
    population = {
        "prompt_fraction": float(f"{min(halfway, 0.999):.3g}"),
        "prior": {"kind": "uniform", **dict(zip(("low", "high"), ends, strict=True))},
        "rate": float(f"{rate:.1g}"),
    }
    return _appended(scenario, role, population, f"new {role}")


def duplicated_population(scenario: Scenario, role: str, index: int) -> dict[str, Any]:
    member = scenario.members(role)[index]
    changes = _appended(scenario, role, member.population, f"{member.name[:500]} copy")
    return changes | ({} if member.population.effective_rate else {f"{role}.{len(scenario.members(role))}.rate": 1.0})


def without_population(scenario: Scenario, role: str, index: int) -> dict[str, Any]:
    """Changes that remove a population. If that would flip the automatic signal side, they fix it as it was."""
    changes, total = {f"{role}.{index}": None}, np.array([scenario.total])
    before, after = (each.passing_side(total).sign[0] for each in (scenario, scenario.with_changes(changes)))
    return changes | ({} if before == after else {"signal_side": "above" if before > 0 else "below"})


def _appended(scenario: Scenario, role: str, population: object, label: str) -> dict[str, Any]:
    """Changes that append a population. Populations are weighed by rate, so a first one with none gets a rate of 1."""
    path, taken = f"{role}.{len(scenario.members(role))}", {member.name for member in scenario.members()}
    name = next(name for number in count(1) if (name := label + f" {number}" * (number > 1)) not in taken)
    return {path: population, f"{path}.label": name} | ({} if scenario.expected_events(role) else {f"{role}.rate": 1.0})


def starting_far_edge(scenario: Scenario) -> float:
    """A prompt fraction just past the signal's band at the present total."""
    total = scenario.total if scenario.total > 0 else psdcore.default_totals(scenario)[-1]
    scan = psdcore.scan(scenario, [total])
    band, sign = scan.signal, 1 if scan.signal_above[0] else -1
    return round(float(np.clip((band.mean[0] + sign * _FAR_EDGE_SD * band.sd[0]) / total, -1, 2)), 3)


def in_place_of_pulse(scenario: Scenario, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Changes that keep a pulse's prompt fractions when it becomes a curve.

    When the last pulse goes, the gates' baseline noise moves into the noise model.
    """
    pulsed = [each for each in scenario.members() if each.population.has_pulse]
    kinds = {each: changes.get(each.path("prompt_fraction.kind"), "pulse") for each in pulsed}
    leaving, more = [each for each in pulsed if kinds[each] not in psdcore.PULSE_KINDS], {}
    for member in leaving:
        path, curves = (
            member.path("prompt_fraction"),
            psdcore.prompt_fractions(scenario, *psdcore.total_range(scenario)),
        )
        rows = np.geomspace(curves.scaled_energy[0], curves.scaled_energy[-1], _TABLE_ROWS)
        # A constant matches the pulse at the present total, and a curve at all totals.
        rows = np.array([psdcore.scaled_energy(scenario)]) if kinds[member] == "constant" else rows
        energies = np.unique([float(f"{each:.3g}") for each in rows])
        fractions = np.interp(energies, curves.scaled_energy, curves.fractions[scenario.members().index(member)])
        table = {"kind": "table", "x": energies, "y": np.clip(fractions.round(4), 1e-4, 0.9999)}
        as_table = scenario.with_changes({path: table, "noise": scenario.effective_noise})
        more[path] = psdcore.value_at(as_table.with_changes({f"{path}.kind": kinds[member]}), path)
    return more | ({"noise": scenario.effective_noise} if leaving and len(leaving) == len(pulsed) else {})
