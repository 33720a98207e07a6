"""Pulses in time, and the gates that minimise the leakage."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..analysis.acceptance import evaluate
from ..analysis.energy import at_energy, scaled_energy
from ..analysis.inputs import checked_count, checked_number
from ..analysis.progress import Progress, silent
from ..analysis.rough import rough
from ..errors import AccuracyError, ScenarioError, invalid
from ..model.fields import rounded
from ..model.paths import ROLES, value_at
from ..model.pulses import BasePulse
from ..numerics.arrays import LOG_ZERO, Floats, log, log_sum
from ..results import Result
from ..scenario.scenario import Scenario

# The search ends when the gates are known to this share of their lengths.
_PRECISION = 0.01
# Gates are better if they lower the log of the leakage by more than this.
_LEAST_GAIN = 1e-6
# The map reaches this factor to each side of the best gates.
_MAP_REACH = 4.0
# A tie-break on the first population's leakage, for when signal-like populations make all gates nearly alike.
_FIRST_POPULATION_WEIGHT = 1e-3


@dataclass(frozen=True, eq=False)
class PulseShapes:
    """The log of each population's share of its light per ns, at ê."""

    time: Floats
    log_light: tuple[Floats | None, ...]
    """The signal's, then the background's. None for a population that has no pulse."""
    scaled_energy: float


@dataclass(frozen=True, eq=False)
class GateSearch(Result):
    """The gates with the least leakage, and a map around them.

    Attributes
    ----------
    scenario : Scenario
        With the best gates, the total that they give, and the cut that keeps `acceptance`.
    scaled_energy, acceptance : float
        These were held.
    log_background, log_background_before : float
        The leakage with the best gates, and with those that the search started from.
    at_limit : bool
        Whether the total gate stopped at the longest that the search allows.
    prompt_gates, total_gates : ndarray
        The map's axes, in ns.
    log_background_map : ndarray, shape (total gates, prompt gates)
        NaN where there is no such detector, as when prompt ≥ total.
    """

    scenario: Scenario
    scaled_energy: float
    acceptance: float
    log_background: float
    log_background_before: float
    at_limit: bool
    prompt_gates: Floats
    total_gates: Floats
    log_background_map: Floats


def _pulses(scenario: Scenario) -> list[BasePulse]:
    """The pulses of the populations that have one. Raises unless the first population of each class does."""
    for role in ROLES:
        if not scenario.members(role)[0].population.has_pulse:
            raise invalid(
                f"{role}.prompt_fraction",
                'must be of kind "pulse" or "pulse_table" for gates to act on it. A fit to waveforms gives those.',
            )
    return [shape for member in scenario.members() if isinstance(shape := member.response.prompt_fraction, BasePulse)]


def pulse_shapes(scenario: Scenario, *, points: int = 200) -> PulseShapes:
    """The mean pulses at the scenario's scaled energy ê, over times that span their decays and the gates.

    Each is dL/dt, where L(t) is the share of the light that has come by t.

    Parameters
    ----------
    scenario : Scenario
        The first population of each class must have a pulse.
    points : int, optional
        The number of times, which are evenly spaced in their log.

    Returns
    -------
    PulseShapes
        Times in ns, and natural logs of the light per ns, each of shape (points,).

    Examples
    --------
    >>> import psdcore
    >>> shapes = psdcore.pulse_shapes(psdcore.load("liquid-argon"), points=50)
    >>> recoils, betas = shapes.log_light
    >>> shapes.time.shape, bool(recoils[0] > betas[0]), bool(recoils[-1] < betas[-1])
    ((50,), True, True)
    """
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
    """The signal acceptance that a search holds by default.

    Parameters
    ----------
    scenario : Scenario

    Returns
    -------
    float
        The cut's own target, or else what it keeps at the scenario's total, rounded, and from 0.001 to 0.999.

    Examples
    --------
    >>> import psdcore
    >>> psdcore.acceptance_to_hold(psdcore.load("liquid-argon"))
    0.5
    """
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
    """The gates with the least leakage at a fixed scaled energy and signal acceptance.

    The total follows the light that the gates collect. The total gate is at most 12 of the longest decay time,
    or a tabulated pulse's end. The scenario's pile-up counts, and grows with the total gate.

    With several background populations, gates could lower the leakage just by crowding more of a rejected one into the
    total. So there the leakage is multiplied by f_B / f_S, the classes' densities of totals, over that ratio at the
    starting gates: it follows the background that passes for each signal event.

    Parameters
    ----------
    scenario : Scenario
        The first population of each class must have a pulse. The search also tries its gates.
    energy : float, optional
        The scaled energy. By default the scenario's ê.
    acceptance : float, optional
        Of the signal. By default `acceptance_to_hold`.
    map_points : int, optional
        Along each side of the map around the best gates; 0 for no map.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    GateSearch
        Gates are in ns. The map has the three digits of `rough`, and the other results full accuracy.

    Examples
    --------
    >>> import psdcore
    >>> found = psdcore.best_gates(psdcore.load("alpha-beta"), map_points=0)
    >>> found.log_background < found.log_background_before
    True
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

    bare = _bare(base)

    def gated(detector: Scenario, prompt: float, total: float) -> Scenario:
        return at_energy(detector.with_changes({"gates.prompt": prompt, "gates.total": total}), fixed_energy)

    start = gated(base, scenario.gates.prompt, scenario.gates.total)
    before, odds_before, _ = _at_acceptance(start, acceptance)

    def leakage_of(detector: Scenario) -> tuple[float, float]:
        """The log leakage, and the cost that the search minimises."""
        log_leakage, log_odds, log_first = _at_acceptance(detector, acceptance)
        if len(scenario.background) == 1:
            return log_leakage, log_leakage
        # Gates that only bring more of a rejected population to this total lower the leakage, though as many pass.
        log_leakage += log_odds - odds_before
        return log_leakage, log_leakage + _FIRST_POPULATION_WEIGHT * log_first

    @cache
    def leakage(prompt: float, total: float) -> tuple[float, float]:
        progress(min(leakage.cache_info().currsize / (40 + size * size), 0.99))
        try:
            return leakage_of(rough(_with_side(gated(bare, prompt, total), fixed_energy)))
        except ScenarioError, AccuracyError:
            return np.inf, np.inf

    def at(logs: Floats) -> tuple[float, float]:
        return rounded(np.exp(logs[0]), 3), rounded(min(np.exp(logs[1]), longest), 3)

    def cost(logs: Floats) -> float:
        return leakage(*at(logs))[1]

    prompts, totals = np.geomspace(decays.min(), decays.max(), 5), decays.max() * np.array([0.3, 1.5, 6])
    seeds = _best_crossing(cost, np.log(prompts), np.log(totals)), np.log([scenario.gates.prompt, scenario.gates.total])
    best = at(_compass_search(cost, min(seeds, key=cost), smooth=not scenario.noise.is_discrete))
    chosen = gated(base, *best)
    # The search is right to only three digits, so the gates that it started from may still be better.
    if (found := leakage_of(chosen)[0]) > before:
        chosen, found, best = start, before, (scenario.gates.prompt, scenario.gates.total)

    # The map is centred on the best gates, except that it stops at the longest total gate.
    steps = np.geomspace(1 / _MAP_REACH, _MAP_REACH, size) if size else np.empty(0)
    prompt_gates, total_gates = best[0] * steps, min(best[1], longest / 2) * steps
    grid = np.array([[leakage(prompt, total)[0] for prompt in prompt_gates] for total in total_gates]).reshape(
        size, size
    )
    grid[grid == np.inf] = np.nan
    at_limit = bool(best[1] >= longest * (1 - _PRECISION))
    return GateSearch(chosen, fixed_energy, acceptance, found, before, at_limit, prompt_gates, total_gates, grid)


def _bare(scenario: Scenario) -> Scenario:
    """The scenario with only what sets its leakage, which is quicker to change.

    Its rates are plain numbers, so that all gates share its priors, and each is normalised only once.
    """
    classes = {
        role: tuple(
            each.model_copy(update={"rate": each.effective_rate, "prior": each.prior.without_strength()})
            for each in getattr(scenario, role)
        )
        for role in ROLES
    }
    return scenario.model_copy(update={"uncertainties": (), "covariance": None, "run": None, "sources": (), **classes})


def _with_side(scenario: Scenario, energy: float) -> Scenario:
    """The scenario with its automatic side set from the known ê, which spares solving for that."""
    if scenario.signal_side != "auto":
        return scenario
    signal, background = (scenario.first_response(role).scaled_light(np.array(energy)).fraction for role in ROLES)
    return scenario.model_copy(update={"signal_side": "above" if signal >= background else "below"})


def _at_acceptance(scenario: Scenario, acceptance: float) -> tuple[float, float, float]:
    """Logs of the leakage, of the ratio f_B / f_S of densities of totals, and of the first population's leakage.

    Whole-number cuts overshoot the acceptance unevenly, so for counts the two nearest are mixed to meet it.
    """
    context = scenario.context(np.array([scenario.total]))
    thresholds = (
        scenario.cut.thresholds(context) + context.side.sign * np.arange(1 + scenario.noise.is_discrete)[:, None]
    )
    log_weights = np.zeros(1)
    if scenario.cut.far_edge or scenario.noise.is_discrete:
        kept = context.signal.log_pass(thresholds, context.side)[:, 0]
        if kept[0] < np.log(acceptance) - 1e-6:
            raise invalid(
                "cut.far_edge", f"leaves less than the acceptance of {acceptance:g} to hold. Move it outwards."
            )
    if scenario.noise.is_discrete:
        loose, tight = np.exp(kept)
        share = np.clip((acceptance - tight) / (loose - tight), 1e-300, 1 - 1e-16)
        log_weights = np.array([np.log(share), np.log1p(-share)])
    background = context.background
    own = [each.log_pass(thresholds, context.side)[:, 0] + log_weights for each in background.parts]
    leaked = log_sum(np.array(own), axis=1)
    log_odds = np.maximum(background.log_evidence, LOG_ZERO) - np.maximum(context.signal.log_evidence, LOG_ZERO)
    return (
        min(float(log_sum(leaked + background.log_shares[:, 0])), 0.0),
        float(log_odds[0]),
        max(float(leaked[0]), -1e6),
    )


def _best_crossing(cost: Callable[[Floats], float], xs: Floats, ys: Floats) -> Floats:
    """A point of the grid that is the best of both its row and its column, found from the middle row."""
    y, tried = ys[ys.size // 2], set[float]()
    while y not in tried:
        tried.add(y)
        x = xs[np.argmin([cost(np.array([each, y])) for each in xs])]
        y = ys[np.argmin([cost(np.array([x, each])) for each in ys])]
    return np.array([x, y])


def _compass_search(cost: Callable[[Floats], float], start: Floats, *, smooth: bool) -> Floats:
    """Steps along each axis from `start`. It needs no slope, which whole totals would spoil.

    Where no step is better, parabolas through them show where a smooth cost is least, and the steps shrink faster.
    """
    best, step = start, 0.5
    moves = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
    while step > _PRECISION:
        around = best + step * moves
        if (better := next((each for each in around if cost(each) < cost(best) - _LEAST_GAIN), None)) is not None:
            best = better
            continue
        ahead, behind = np.reshape([cost(each) - cost(best) for each in around], (2, 2)).T
        if smooth and np.isfinite(bend := ahead + behind).all():
            lowest = best + step / 2 * (behind - ahead) / np.maximum(bend, 4 * _LEAST_GAIN)
            if cost(lowest) < cost(best) + _LEAST_GAIN:
                best, step = lowest, step / 2
        step /= 2
    return best
