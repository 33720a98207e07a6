"""The leakage and the expected events when the scenario's own numbers are uncertain.

The cut and the region stay where the central scenario put them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ..analysis.inputs import checked_count
from ..analysis.progress import Progress, silent, stage
from ..errors import invalid
from ..model.uncertainties import Uncertainty
from ..numerics.arrays import LOG_ZERO, Floats, log_sum
from ..scenario.describe import fields_of
from ..scenario.scenario import Scenario
from .draws import Draws
from .quantiles import QUANTILES, log_quantiles
from .variations import Variations, slopes_of

MAX_DRAWS = 20_000


@dataclass(frozen=True)
class Effect:
    """The log leakage with one uncertainty a standard deviation down, and up. NaN if that is no valid scenario."""

    field: str
    log_down: float
    log_up: float
    log_signal_events: tuple[float, float] | None
    """The same pair for the expected events in the region, if the class has a rate."""
    log_background_events: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Spread:
    """One positive quantity under the uncertainties."""

    log_central: float
    log_mean: float
    mean_error: float
    """The relative standard error of the mean, as for independent draws; these are spread more evenly."""
    log_quantiles: Floats
    """At `QUANTILES`."""


@dataclass(frozen=True, eq=False)
class CredibleBand:
    """Both classes along `x`. The rows of each array are at `QUANTILES`."""

    x: Floats
    log_signal: Floats
    log_background: Floats


@dataclass(frozen=True, eq=False)
class Systematics:
    threshold: float
    log_central: float
    log_mean: float
    """The leakage averaged over the uncertainties."""
    mean_error: float
    """The relative standard error of that average, as for independent draws; these are spread more evenly."""
    log_quantiles: Floats
    """Of the leakage, at `QUANTILES`."""
    effects: tuple[Effect, ...]
    """First the one that moves the leakage or either count by the largest factor."""
    against_total: CredibleBand
    against_threshold: CredibleBand
    share_invalid: float
    """Of the draws. They fell outside a field's bounds and were left out."""
    signal_events: Spread | None
    """The expected events that pass in the region. None with no rate, or over more than 5,000 whole totals."""
    background_events: Spread | None


def systematics(scenario: Scenario, *, draws: int = 256, seed: int = 0, progress: Progress = silent) -> Systematics:
    """Propagate the scenario's `uncertainties` and `covariance`. The same seed gives the same result.

    Half the draws give the quantiles. The mean is set by rare, bad draws, so the other half is aimed at those.
    """
    from scipy.stats import qmc  # Slow to import, and needed only here.

    variations = Variations(scenario)
    if not variations.size:
        raise invalid("uncertainties", "are needed for this study. Give at least one field an uncertainty.")
    half, seed = checked_count("draws", draws, 16, MAX_DRAWS) // 2, checked_count("seed", seed, 0, 2**63)
    results, axes = Draws(scenario), np.eye(variations.size)
    along_axes = [[variations.at(step * axis) for step in (-1, 1)] for axis in axes]
    central, ends = results.quantities(variations.at(np.zeros(variations.size))), np.empty((2, variations.size, 3))
    for index, pair in enumerate(along_axes):
        progress(0.15 * index / variations.size)
        ends[:, index] = [results.quantities(varied) for varied in pair]
    down, up = ends
    slopes = slopes_of(central, ends)
    # The mean's integrand peaks somewhere along the slope.
    steepness = float(np.linalg.norm(slopes[:, 0]))
    trials = slopes[:, 0] / max(steepness, 1e-300) * min(steepness, 30) * np.linspace(0, 1.2, 7)[:, None]
    aim = trials[np.nanargmax([results.log_leakage(variations.at(trial)) - trial @ trial / 2 for trial in trials])]

    uniform = qmc.Sobol(variations.size, seed=seed).random_base2(int(np.ceil(np.log2(2 * half))))
    sigmas = ndtri(np.clip(uniform[: 2 * half], 1e-12, 1 - 1e-12))
    sigmas[half:] += aim
    drawn = []
    for index, draw in enumerate(sigmas):
        progress(0.15 + 0.1 * index / len(sigmas))
        drawn.append(variations.at(draw))
    valid = np.array([varied is not None for varied in drawn])
    if valid[:half].mean() < 0.4:
        raise invalid("uncertainties", "are so large that most draws leave a field's bounds. Make them smaller.")
    logs, plain = results.at_many(sigmas, drawn, along_axes, half, stage(progress, 0.25, 1))

    log_weights = -np.logaddexp(0, sigmas[valid] @ aim - aim @ aim / 2)
    log_weights -= log_sum(log_weights)

    def spread(column: int) -> Spread:
        quantiles = log_quantiles(
            sigmas[:half], logs[:half, column], central[column], down[:, column], up[:, column], seed
        )
        return _spread(central[column], logs[valid, column], log_weights, quantiles)

    leaked, signal_events, background_events = (None if np.isnan(central[each]) else spread(each) for each in range(3))
    assert leaked is not None
    totals, thresholds = results.totals, results.thresholds
    bands = _with_zeros(np.nanquantile(plain, QUANTILES, axis=0)).transpose(1, 0, 2)
    return Systematics(
        float(results.cuts[-1]), leaked.log_central, leaked.log_mean, leaked.mean_error, leaked.log_quantiles,
        _effects(central, variations.by_field(central, ends)),
        CredibleBand(totals[:-1], *bands[..., thresholds.size : -1]),
        CredibleBand(thresholds, *bands[..., : thresholds.size]),
        float(1 - valid[:half].mean()), signal_events, background_events,
    )  # fmt: skip


def _with_zeros(logs: Floats) -> Floats:
    return np.where(logs < LOG_ZERO / 1e6, -np.inf, logs)


def _spread(central: float, logs: Floats, log_weights: Floats, quantiles: Floats) -> Spread:
    log_mean = float(log_sum(log_weights + logs))
    error = float(np.linalg.norm(np.exp(log_weights + logs - log_mean) - np.exp(log_weights)))
    middle, mean = _with_zeros(np.array([central, log_mean])).tolist()
    return Spread(middle, mean, error, _with_zeros(quantiles))


def _effects(central: Floats, named: list[tuple[str, Floats]]) -> tuple[Effect, ...]:
    """The arrays have a row for the leakage and one for each class's events."""
    names, pairs = [name for name, _ in named], np.array([pair for _, pair in named])
    swings = np.nanmax(np.ptp(np.where(np.isnan(pairs), central[:, None], pairs), axis=2), axis=1)
    effects = []
    for index in np.argsort(-swings, kind="stable"):
        leakage, *events = _with_zeros(pairs[index]).tolist()
        signal, background = (
            None if np.isnan(middle) else (pair[0], pair[1]) for middle, pair in zip(central[1:], events, strict=True)
        )
        effects.append(Effect(names[index], leakage[0], leakage[1], signal, background))
    return tuple(effects)


def uncertain_fields(scenario: Scenario) -> list[str]:
    """The paths that can carry an uncertainty: whole curves first, then single numbers."""
    nodes = sorted(fields_of(scenario), key=lambda node: node.form == "number")
    # An unknown rate, or the exposure where no rate is known, has no count to act on.
    idle = {node.path for node in nodes if node.path.endswith(".rate") and not node.value}
    idle |= set() if scenario.has_any_rate() else {"exposure"}
    paths = dict.fromkeys(node.path for node in nodes if node.path not in idle)
    return [path for path in paths if Uncertainty(field=path, sd=1).applies_to(scenario)]
