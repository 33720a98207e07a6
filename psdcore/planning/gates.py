"""Pulses in time, and the gates that minimise the leakage."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..analysis.acceptance import evaluate
from ..analysis.energy import at_energy, scaled_energy
from ..analysis.inputs import checked_count, checked_number
from ..analysis.progress import Progress, silent
from ..errors import AccuracyError, ScenarioError, invalid
from ..model.fields import rounded
from ..model.paths import ROLES, value_at
from ..model.pulses import BasePulse
from ..numerics.arrays import Floats, log
from ..scenario.scenario import Scenario

# The search ends when the gates are known to this share of their lengths.
_PRECISION = 0.01
# The map reaches this factor to each side of the best gates.
_MAP_REACH = 4.0


@dataclass(frozen=True, eq=False)
class PulseShapes:
    """The log of each population's share of its light per ns, at ê."""

    time: Floats
    log_light: tuple[Floats | None, ...]
    """The signal's, then the background's. None for a population that has no pulse."""
    scaled_energy: float


@dataclass(frozen=True, eq=False)
class GateSearch:
    scenario: Scenario
    """With the best gates, the total that they give, and the cut that keeps `acceptance`."""
    scaled_energy: float
    acceptance: float
    log_background: float
    log_background_before: float
    """At the same energy and acceptance, with the gates that the search started from."""
    at_limit: bool
    """Whether the total gate stopped at the longest that the search allows."""
    prompt_gates: Floats
    total_gates: Floats
    log_background_map: Floats
    """Shape (total gates, prompt gates). NaN where there is no such detector, as when prompt ≥ total."""


def _pulses(scenario: Scenario) -> list[BasePulse]:
    """Of the populations that have one. The first of each class must."""
    for role in ROLES:
        if not scenario.members(role)[0].population.has_pulse:
            raise invalid(
                f"{role}.prompt_fraction",
                'must be of kind "pulse" or "pulse_table" for gates to act on it. A fit to waveforms gives those.',
            )
    return [shape for member in scenario.members() if isinstance(shape := member.response.prompt_fraction, BasePulse)]


def pulse_shapes(scenario: Scenario, *, points: int = 200) -> PulseShapes:
    """The mean pulses, over times that span their decays and the gates."""
    pulses, energy = _pulses(scenario), scaled_energy(scenario)
    assert scenario.gates is not None
    first = min(scenario.gates.prompt / 2, *(pulse.time_scales()[0] / 5 for pulse in pulses))
    last = max(scenario.gates.total * 1.2, *(min(10 * pulse.time_scales()[1], pulse.duration()) for pulse in pulses))
    time = np.geomspace(first, last, checked_count("points", points, 2))
    logs = tuple(
        log(np.maximum(pulse.flux(time) @ pulse.shares(np.array(energy)), 0)) if isinstance(pulse, BasePulse) else None
        for pulse in (member.response.prompt_fraction for member in scenario.members())
    )
    return PulseShapes(time, logs, energy)


def acceptance_to_hold(scenario: Scenario) -> float:
    """The cut's own target, or else what it keeps at the scenario's total."""
    target = value_at(scenario, "cut.acceptance")
    return float(target or np.clip(round(evaluate(scenario).acceptance, 3), 0.001, 0.999))


def best_gates(
    scenario: Scenario,
    *,
    energy: float | None = None,
    acceptance: float | None = None,
    map_points: int = 9,
    progress: Progress = silent,
) -> GateSearch:
    """The gates with the least leakage at a fixed scaled energy (by default ê) and signal acceptance (the cut's).

    The total follows the light that the gates collect. The total gate is at most 12 of the longest decay time,
    or a tabulated pulse's end. The scenario's pile-up counts, and grows with the total gate.
    """
    pulses = _pulses(scenario)
    decays = np.array([pulse.time_scales() for pulse in pulses])
    assert scenario.gates is not None
    fixed_energy = scaled_energy(scenario) if energy is None else checked_number("energy", energy)
    if fixed_energy <= 0:
        raise invalid("energy", "must be above 0. Raise it, or the total.")
    acceptance = acceptance_to_hold(scenario) if acceptance is None else acceptance
    base = scenario.with_changes({"cut.kind": "acceptance", "cut.acceptance": acceptance})
    size = checked_count("map_points", map_points, 0, 60)
    longest = max(scenario.gates.total, *(pulse.duration() for pulse in pulses))

    def gated(prompt: float, total: float) -> Scenario:
        return at_energy(base.with_changes({"gates.prompt": prompt, "gates.total": total}), fixed_energy)

    @cache
    def leakage(prompt: float, total: float) -> float:
        progress(min(leakage.cache_info().currsize / (75 + size * size), 0.99))
        try:
            return _log_leakage_at_acceptance(gated(prompt, total), acceptance)
        except (ScenarioError, AccuracyError):
            return np.inf

    def at(logs: Floats) -> tuple[float, float]:
        return rounded(np.exp(logs[0]), 3), rounded(min(np.exp(logs[1]), longest), 3)

    before = _log_leakage_at_acceptance(gated(scenario.gates.prompt, scenario.gates.total), acceptance)
    seeds = [
        np.log([prompt, total])
        for prompt in np.geomspace(decays.min(), decays.max(), 5)
        for total in decays.max() * np.array([0.3, 1.5, 6])
    ]
    seeds.append(np.log([scenario.gates.prompt, scenario.gates.total]))
    best = at(_compass_search(lambda logs: leakage(*at(logs)), seeds))

    # The map is centred on the best gates, except that it stops at the longest total gate.
    steps = np.geomspace(1 / _MAP_REACH, _MAP_REACH, size) if size else np.empty(0)
    prompt_gates, total_gates = best[0] * steps, min(best[1], longest / 2) * steps
    grid = np.array([[leakage(prompt, total) for prompt in prompt_gates] for total in total_gates]).reshape(size, size)
    grid[grid == np.inf] = np.nan
    at_limit = bool(best[1] >= longest * (1 - _PRECISION))
    return GateSearch(
        gated(*best), fixed_energy, acceptance, leakage(*best), before, at_limit, prompt_gates, total_gates, grid
    )


def _log_leakage_at_acceptance(scenario: Scenario, acceptance: float) -> float:
    """Whole-number cuts overshoot the acceptance unevenly, so for counts the two nearest are mixed to meet it."""
    result = evaluate(scenario)
    if result.log_signal < np.log(acceptance) - 1e-6:
        raise invalid("cut.far_edge", f"leaves less than the acceptance of {acceptance:g} to hold. Move it outwards.")
    if not scenario.noise.whole:
        return result.log_background
    step = 1 if result.signal_side == "above" else -1
    tighter = evaluate(scenario.with_changes({"cut.kind": "threshold", "cut.threshold": result.threshold + step}))
    loose, tight = np.exp([result.log_signal, tighter.log_signal])
    share = np.clip((acceptance - tight) / (loose - tight), 1e-300, 1 - 1e-16)
    return float(np.logaddexp(result.log_background + np.log(share), tighter.log_background + np.log1p(-share)))


def _compass_search(cost: Callable[[Floats], float], seeds: list[Floats]) -> Floats:
    """Steps along each axis from the best seed. It needs no slope, which whole totals would spoil."""
    best, step = min(seeds, key=cost), 0.5
    moves = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
    while step > _PRECISION:
        better = next((best + step * move for move in moves if cost(best + step * move) < cost(best) - 1e-6), None)
        best, step = (best, step / 2) if better is None else (better, step)
    return best
