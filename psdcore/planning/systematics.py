"""The leakage and the expected events when the scenario's own numbers are uncertain.

The cut and the region stay where the central scenario put them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ..analysis.inputs import checked_count
from ..analysis.progress import Progress, silent
from ..analysis.ranges import default_totals, total_range
from ..errors import invalid
from ..model.paths import ROLES
from ..model.uncertainties import Uncertainty
from ..numerics.arrays import LOG_ZERO, Floats, log_sum
from ..scenario.describe import fields_of
from ..scenario.scenario import Scenario
from .quantiles import QUANTILES, log_quantiles
from .variations import Variations, slopes_of
from .varied_counts import VariedCounts, can_count

MAX_DRAWS = 20_000
_CURVE_POINTS = 14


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
    low, high = total_range(scenario)
    here = scenario.total
    if here > 0:
        low, high = min(max(low, here / 3), here), max(min(high, 2 * here), here)
    totals = np.append(default_totals(scenario, low, high, _CURVE_POINTS), here)
    context, last = scenario.context(totals), np.array([totals.size - 1])
    cuts, side = scenario.cut.thresholds(context), context.side
    means = [context.law(role).parts[0].select(last).band_moments() for role in ROLES]
    reach = np.concatenate([cuts[-1:], *(mean + step * sd for mean, sd in means for step in (-2, 2))])
    thresholds = np.linspace(reach.min(), reach.max(), _CURVE_POINTS)
    thresholds = np.unique(np.round(thresholds)) if scenario.noise.whole else thresholds
    counts = VariedCounts(scenario) if can_count(scenario) else None
    done, expected = 0, 3 * half + 2 * variations.size + 8

    def varied(sigmas: Floats) -> Scenario | None:
        nonlocal done
        progress(min((done := done + 1) / expected, 1.0))
        return variations.at(sigmas)

    def leakage(found: Scenario | None) -> float:
        if found is None:
            return np.nan
        return max(float(found.context(totals[last]).background.log_pass(cuts[None, last], side[last])[0, 0]), LOG_ZERO)

    def quantities(found: Scenario | None, log_leakage: float | None = None) -> Floats:
        """The logs of the leakage, the signal's events and the background's."""
        events = counts.log_events(found) if counts and found else [np.nan, np.nan]
        return np.maximum([leakage(found) if log_leakage is None else log_leakage, *events], LOG_ZERO)

    def curves(found: Scenario | None) -> Floats:
        if found is None:
            return np.full((2, thresholds.size + totals.size), np.nan)
        across, at_total = found.context(totals), found.context(totals[last])
        return np.array([
            [*at_total.law(role).log_pass(thresholds[:, None], side[last])[:, 0],
             *across.law(role).log_pass(cuts[None], side)[0]]
            for role in ROLES
        ])  # fmt: skip

    central = quantities(varied(np.zeros(variations.size)))
    down, up = (np.array([quantities(varied(step * axis)) for axis in np.eye(variations.size)]) for step in (-1, 1))
    slopes = slopes_of(central, np.array([down, up]))
    # The mean's integrand peaks somewhere along the slope.
    steepness = float(np.linalg.norm(slopes[:, 0]))
    trials = slopes[:, 0] / max(steepness, 1e-300) * min(steepness, 30) * np.linspace(0, 1.2, 7)[:, None]
    aim = trials[np.nanargmax([leakage(varied(trial)) - trial @ trial / 2 for trial in trials])]

    uniform = qmc.Sobol(variations.size, seed=seed).random_base2(int(np.ceil(np.log2(2 * half))))
    sigmas = ndtri(np.clip(uniform[: 2 * half], 1e-12, 1 - 1e-12))
    sigmas[half:] += aim
    logs, plain = np.empty((2 * half, 3)), []
    for index, draw in enumerate(sigmas):
        found = varied(draw)
        if index < half:
            plain.append(np.maximum(curves(found), LOG_ZERO))
            done += 1
        logs[index] = quantities(found, plain[index][1, -1] if index < half else None)
    valid = ~np.isnan(logs[:, 0])
    if valid[:half].mean() < 0.4:
        raise invalid("uncertainties", "are so large that most draws leave a field's bounds. Make them smaller.")

    log_weights = -np.logaddexp(0, sigmas[valid] @ aim - aim @ aim / 2)
    log_weights -= log_sum(log_weights)

    def spread(column: int) -> Spread:
        quantiles = log_quantiles(
            sigmas[:half], logs[:half, column], central[column], down[:, column], up[:, column], seed
        )
        return _spread(central[column], logs[valid, column], log_weights, quantiles)

    leaked, signal_events, background_events = (None if np.isnan(central[each]) else spread(each) for each in range(3))
    assert leaked is not None
    bands = _with_zeros(np.nanquantile(plain, QUANTILES, axis=0)).transpose(1, 0, 2)
    return Systematics(
        float(cuts[-1]), leaked.log_central, leaked.log_mean, leaked.mean_error, leaked.log_quantiles,
        _effects(central, variations.by_field(central, np.array([down, up]))),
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
