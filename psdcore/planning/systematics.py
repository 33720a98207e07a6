"""The leakage and the expected events when the scenario's own numbers are uncertain.

The cut and the region stay where the central scenario put them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..analysis.inputs import checked_count
from ..analysis.progress import Progress, silent, subprogress
from ..errors import invalid
from ..model.uncertainties import Uncertainty
from ..numerics.arrays import LOG_ZERO, Floats, log_sum
from ..results import Result
from ..scenario.describe import fields_of
from ..scenario.scenario import Scenario
from .draws import Draws
from .quantiles import QUANTILES, log_quantiles
from .variations import Variations, slopes_of

MAX_DRAWS = 20_000
_ROUNDS = 256, 1024, 4096
# How far leaving out half of the draws may move a log result, which is quoted to two digits.
_STEADY_LOG_CHANGE = 0.03


@dataclass(frozen=True)
class Effect(Result):
    """What one uncertainty does, a standard deviation down and up. NaN if that is no valid scenario.

    Attributes
    ----------
    field : str
        The uncertain field's path.
    log_down, log_up : float
        The leakage.
    log_signal_events, log_background_events : (float, float) or None
        The same pair for the expected events in the region, if the class has a rate.
    """

    field: str
    log_down: float
    log_up: float
    log_signal_events: tuple[float, float] | None
    log_background_events: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Spread(Result):
    """One positive quantity under the uncertainties.

    Attributes
    ----------
    log_central, log_mean : float
        Its value without the uncertainties, and its average over them.
    mean_error : float
        The relative standard error of that average, as for independent draws; these are spread more evenly.
    log_quantiles : ndarray, shape (5,)
        At `QUANTILES`: 2.5%, 16%, 50%, 84% and 97.5%.
    is_steady : bool
        Whether the mean and the quantiles stay within 3% when half of the draws are left out.
    """

    log_central: float
    log_mean: float
    mean_error: float
    log_quantiles: Floats
    is_steady: bool


@dataclass(frozen=True, eq=False)
class CredibleBand(Result):
    """Both classes' acceptances under the uncertainties, along one axis.

    Attributes
    ----------
    x : ndarray, shape (points,)
        Totals or thresholds.
    log_signal, log_background : ndarray, shape (5, points)
        The rows are at the quantiles of `Spread`.
    """

    x: Floats
    log_signal: Floats
    log_background: Floats


@dataclass(frozen=True, eq=False)
class Systematics(Result):
    """The leakage and the expected events under the scenario's uncertainties.

    Attributes
    ----------
    threshold : float
        Where the cut stays, as a prompt integral.
    log_central, log_mean, mean_error, log_quantiles : float, float, float, ndarray
        Of the leakage, as in `Spread`.
    effects : tuple of Effect
        First the one that moves the leakage or either count by the largest factor.
    against_total, against_threshold : CredibleBand
        The bands of both acceptances.
    share_invalid : float
        The share of the draws that fell outside a field's bounds, and were left out.
    signal_events, background_events : Spread or None
        The expected events that pass in the region. None with no rate, or over more than 5,000 whole totals.
    draws : int
        How many were made.
    is_steady : bool
        Of the leakage, as in `Spread`.
    """

    threshold: float
    log_central: float
    log_mean: float
    mean_error: float
    log_quantiles: Floats
    effects: tuple[Effect, ...]
    against_total: CredibleBand
    against_threshold: CredibleBand
    share_invalid: float
    signal_events: Spread | None
    background_events: Spread | None
    draws: int
    is_steady: bool


def systematics(
    scenario: Scenario, *, draws: int | None = None, seed: int = 0, progress: Progress = silent
) -> Systematics:
    """The leakage and the expected events under the scenario's `uncertainties` and `covariance`.

    Half the draws give the quantiles. The mean is set by rare, bad draws, so the other half is aimed at those.

    Parameters
    ----------
    scenario : Scenario
        With at least one uncertainty.
    draws : int, optional
        From 16 to 20,000. By default 256, then 1,024, then 4,096, until leaving out half of them moves no mean or
        quantile by 3%.
    seed : int
        The same seed gives the same result.
    progress : callable, optional
        Called with the share that is done, from 0 to 1.

    Returns
    -------
    Systematics

    Examples
    --------
    >>> import psdcore
    >>> unsure = {"uncertainties": [{"field": "background.prompt_fraction", "sd": 0.005}]}
    >>> found = psdcore.systematics(psdcore.load("paper-gaussian").with_changes(unsure))
    >>> found.log_mean > found.log_central
    True
    """
    variations = Variations(scenario)
    if not variations.size:
        raise invalid("uncertainties", "are needed for this study. Give at least one field an uncertainty.")
    rounds = _ROUNDS if draws is None else (checked_count("draws", draws, 16, MAX_DRAWS),)
    seed, results, start = checked_count("seed", seed, 0, 2**63), Draws(scenario), 0.1
    survey = _surveyed(variations, results, subprogress(progress, 0, start))
    for count in rounds:
        # Each round has two thirds of what is left of the bar, since it may not be the last.
        end = 1.0 if count == rounds[-1] else (2 + start) / 3
        found, start = _drawn(variations, results, survey, count // 2, seed, subprogress(progress, start, end)), end
        if all(each.is_steady for each in (found, found.signal_events, found.background_events) if each):
            break
    progress(1.0)
    return found


class _Survey(NamedTuple):
    """What every round of draws starts from."""

    along_axes: list[list[Scenario | None]]
    """The variations at ±1 sd of each unit normal."""
    central: Floats
    ends: Floats
    """The quantities of those variations, with shape (2, normals, 3)."""
    aim: Floats
    """The unit normals at the peak of leakage × normal density, for importance sampling."""


def _surveyed(variations: Variations, results: Draws, progress: Progress) -> _Survey:
    along_axes = [[variations.at(step * axis) for step in (-1, 1)] for axis in np.eye(variations.size)]
    central, ends = results.quantities(variations.at(np.zeros(variations.size))), np.empty((2, variations.size, 3))
    for index, pair in enumerate(along_axes):
        progress(index / variations.size)
        ends[:, index] = [results.quantities(varied) for varied in pair]
    # The peak is sought along the leakage's gradient.
    gradient = slopes_of(central, ends)[:, 0]
    steepness = float(np.linalg.norm(gradient))
    trials = gradient / max(steepness, 1e-300) * min(steepness, 30) * np.linspace(0, 1.2, 7)[:, None]
    aim = trials[np.nanargmax([results.log_leakage(variations.at(trial)) - trial @ trial / 2 for trial in trials])]
    return _Survey(along_axes, central, ends, aim)


def _drawn(
    variations: Variations, results: Draws, survey: _Survey, half: int, seed: int, progress: Progress
) -> Systematics:
    from scipy.stats import qmc  # Slow to import, and needed only here.

    along_axes, central, ends, aim = survey
    down, up = ends
    uniform = qmc.Sobol(variations.size, seed=seed).random_base2(int(np.ceil(np.log2(2 * half))))
    sigmas = ndtri(np.clip(uniform[: 2 * half], 1e-12, 1 - 1e-12))
    sigmas[half:] += aim
    drawn = []
    for index, draw in enumerate(sigmas):
        progress(0.25 * index / len(sigmas))
        drawn.append(variations.at(draw))
    valid = np.array([varied is not None for varied in drawn])
    if valid[:half].mean() < 0.4:
        raise invalid("uncertainties", "are so large that most draws leave a field's bounds. Make them smaller.")
    logs, plain = results.at_many(sigmas, drawn, along_axes, half, subprogress(progress, 0.25, 1))

    log_weights = -np.logaddexp(0, sigmas @ aim - aim @ aim / 2)

    def estimates(column: int, count: int) -> tuple[Floats, float]:
        """From the first `count` draws of each half: the log mean and the log quantiles, and the mean's error."""
        used = valid & (np.arange(2 * half) % half < count)
        ends = central[column], down[:, column], up[:, column]
        log_mean, error = _mean(logs[used, column], log_weights[used])
        return _with_zeros(np.append(log_mean, log_quantiles(sigmas[:count], logs[:count, column], *ends, seed))), error

    def spread(column: int) -> Spread:
        (found, error), (rough, _) = estimates(column, half), estimates(column, half // 2)
        is_steady = np.allclose(found, rough, rtol=0, atol=_STEADY_LOG_CHANGE)
        return Spread(float(_with_zeros(central)[column]), float(found[0]), error, found[1:], is_steady)

    leaked, signal_events, background_events = (None if np.isnan(central[each]) else spread(each) for each in range(3))
    assert leaked is not None
    totals, thresholds = results.totals, results.thresholds
    bands = _with_zeros(np.nanquantile(plain, QUANTILES, axis=0)).transpose(1, 0, 2)
    return Systematics(
        float(results.cuts[-1]), leaked.log_central, leaked.log_mean, leaked.mean_error, leaked.log_quantiles,
        _effects(central, variations.by_field(central, ends)),
        CredibleBand(totals[:-1], *bands[..., thresholds.size : -1]),
        CredibleBand(thresholds, *bands[..., : thresholds.size]),
        float(1 - valid[:half].mean()), signal_events, background_events, 2 * half, leaked.is_steady,
    )  # fmt: skip


def _with_zeros(logs: Floats) -> Floats:
    return np.where(logs < LOG_ZERO / 1e6, -np.inf, logs)


def _mean(logs: Floats, log_weights: Floats) -> tuple[float, float]:
    """The log of the weighted mean, and its relative standard error."""
    log_weights = log_weights - log_sum(log_weights)
    log_mean = float(log_sum(log_weights + logs))
    return log_mean, float(np.linalg.norm(np.exp(log_weights + logs - log_mean) - np.exp(log_weights)))


def _effects(central: Floats, named: list[tuple[str, Floats]]) -> tuple[Effect, ...]:
    """Each field's `Effect`, largest first. The arrays have a row for the leakage and one for each class's events."""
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
