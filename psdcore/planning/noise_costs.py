"""What a photosensor adds to the light, and what each source of noise costs in leakage."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..analysis.acceptance import evaluate
from ..analysis.energy import at_energy, scaled_energy
from ..analysis.progress import Progress, silent
from ..errors import invalid
from ..laws.noise.photoelectron import Photoelectron
from ..model.paths import value_at
from ..results import Result
from ..scenario.scenario import Scenario
from .gates import acceptance_to_hold

# The model needs some baseline noise. This variance is an sd of 0.01 photoelectrons.
_QUIET_BASELINE = 1e-4
_QUIET = {
    "cross-talk": {"noise.crosstalk": 0.0},
    "afterpulses": {"noise.afterpulse": 0.0},
    "dark counts": {"noise.prompt_dark": 0.0, "noise.late_dark": 0.0, "gates.dark_rate": 0.0},
    "charge spread": {"noise.charge_spread": 0.0},
}


@dataclass(frozen=True)
class SensorYields(Result):
    """What a photosensor makes of the light.

    Attributes
    ----------
    primary : float
        Photoelectrons for a unit of scaled energy: the scenario's `light_yield`.
    gross : float
        Fired cells for the same, with cross-talk and afterpulses, as a calibration would see them.
    excess_noise_factor : float
        1 + the relative variance of the charge that one primary photoelectron gives.
    """

    primary: float
    gross: float
    excess_noise_factor: float


@dataclass(frozen=True)
class NoiseCost(Result):
    """The leakage with one source of noise taken away.

    Attributes
    ----------
    source : str
        Its name, such as "cross-talk".
    log_background : float
        The whole background's leakage without it.
    log_first_population : float
        That of the background's first population alone.
    """

    source: str
    log_background: float
    log_first_population: float


@dataclass(frozen=True)
class NoiseCosts(Result):
    """What each source of noise costs in leakage.

    Attributes
    ----------
    scaled_energy, acceptance : float
        These are held, and the total follows the sensor's gain.
    log_background, log_first_population : float
        The leakage with all the noise, of the whole background and of its first population.
    without_each : tuple of NoiseCost
        The costliest for the first population comes first.
    without_all : NoiseCost
        With all of those taken away.
    """

    scaled_energy: float
    acceptance: float
    log_background: float
    log_first_population: float
    without_each: tuple[NoiseCost, ...]
    without_all: NoiseCost


def sensor_yields(scenario: Scenario) -> SensorYields | None:
    """The primary and the gross light yield, and the excess noise factor.

    The gross yield is the primary one times (1 + afterpulse) / (1 − crosstalk).

    Parameters
    ----------
    scenario : Scenario
        The detector, its events and the cut.

    Returns
    -------
    SensorYields or None
        None unless the scenario has photoelectron noise.

    Examples
    --------
    >>> import psdcore
    >>> scenario = psdcore.load("liquid-argon").with_changes({"light_yield": 8, "noise.crosstalk": 0.2})
    >>> psdcore.sensor_yields(scenario).gross
    10.0
    """
    noise = scenario.effective_noise
    if not isinstance(noise, Photoelectron):
        return None
    return SensorYields(scenario.light_yield, scenario.light_yield * noise.sensor.gain, noise.excess_noise_factor)


def noise_costs(scenario: Scenario, *, progress: Progress = silent) -> NoiseCosts:
    """The leakage with each source of noise taken away alone, and with all of them.

    The scaled energy and the cut's acceptance are held. The costs need not add up.

    Parameters
    ----------
    scenario : Scenario
        It needs photoelectron noise.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    NoiseCosts

    Examples
    --------
    >>> import psdcore
    >>> costs = psdcore.noise_costs(psdcore.load("liquid-argon").with_changes({"noise.crosstalk": 0.3}))
    >>> costs.without_each[0].source
    'cross-talk'
    """
    if sensor_yields(scenario) is None:
        raise invalid("noise.kind", 'must be "photoelectron" for its sources of noise to be told apart.')
    if (energy := scaled_energy(scenario)) <= 0:
        raise invalid("total", "must be above what the dark counts alone give. Raise it.")
    acceptance, sources = acceptance_to_hold(scenario), dict(_removals(scenario))
    base = scenario.with_changes({"cut.kind": "acceptance", "cut.acceptance": acceptance, "uncertainties": []})
    everything = {path: value for changes in sources.values() for path, value in changes.items()}
    costs = []
    for index, (source, changes) in enumerate([("", {}), *sources.items(), ("all of these", everything)]):
        progress(index / (len(sources) + 2))
        result = evaluate(at_energy(base.with_changes(changes), energy))
        costs.append(NoiseCost(source, result.log_background, result.populations[len(base.signal)].log_acceptance))
    present, *each, ideal = costs
    each.sort(key=lambda cost: cost.log_first_population)
    return NoiseCosts(energy, acceptance, present.log_background, present.log_first_population, tuple(each), ideal)


def _removals(scenario: Scenario) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each source of noise in the scenario, with the changes that remove it."""
    for source, changes in _QUIET.items():
        if present := {path: value for path, value in changes.items() if value_at(scenario, path)}:
            yield source, present
    noise = scenario.effective_noise
    assert isinstance(noise, Photoelectron)
    if max(noise.baselines()) > _QUIET_BASELINE:
        quiet = dict.fromkeys(("noise.prompt_variance", "noise.late_variance"), _QUIET_BASELINE)
        yield (
            "baseline noise",
            quiet | ({"gates.baseline_variance": 0.0, "gates.offset_variance": 0.0} if scenario.gates else {}),
        )
    for key in ("fraction_spread", "yield_spread"):
        values = {member.path(key): getattr(member.population, key) for member in scenario.members()}
        if spread := [path for path, value in values.items() if getattr(value, "value", value) != 0]:
            yield key.replace("_", " "), dict.fromkeys(spread, 0.0)
