"""Both classes along the prompt axis, at the scenario's total: their distributions and the ROC curve."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from ..laws.base import Component
from ..numerics.arrays import Floats, log_sum
from ..numerics.chebyshev import Interpolation
from ..results import Result
from ..scenario.context import ClassLaw, CutContext
from ..scenario.scenario import Scenario
from .acceptance import Side
from .inputs import checked_count, checked_numbers

# The default thresholds span the band of every population whose log share of its class exceeds this.
_SHOWN_LOG_SHARE = -60.0
_MARGIN_SD = 4.5
_EXACT = Interpolation(degree=48, tolerance=2e-8)


@dataclass(frozen=True, eq=False)
class Roc(Result):
    """Both classes' acceptances against the threshold, at one total.

    Attributes
    ----------
    threshold : ndarray, shape (thresholds,)
        Prompt integrals.
    log_signal, log_background : ndarray, shape (thresholds,)
        The acceptance and the leakage.
    signal_side : str
        The side of the threshold that passes: "above" or "below".
    log_signal_contributions, log_background_contributions : ndarray, shape (populations, thresholds)
        What each population adds to its class.
    log_background_limit : ndarray, shape (thresholds,), or None
        As in `Evaluation`.
    """

    threshold: Floats
    log_signal: Floats
    log_background: Floats
    signal_side: Side
    log_signal_contributions: Floats
    log_background_contributions: Floats
    log_background_limit: Floats | None


@dataclass(frozen=True, eq=False)
class Distribution(Result):
    """Each class's distribution of the prompt integral, at one total.

    Attributes
    ----------
    prompt : ndarray, shape (points,)
        Prompt integrals.
    log_signal, log_background : ndarray, shape (points,)
        The density per unit of prompt integral; with Poisson noise, the probability.
    log_signal_contributions, log_background_contributions : ndarray, shape (populations, points)
        What each population adds to its class.
    log_signal_pileup, log_background_pileup : ndarray, shape (points,), or None
        What piled-up events add. None if the scenario has no pile-up.
    """

    prompt: Floats
    log_signal: Floats
    log_background: Floats
    log_signal_contributions: Floats
    log_background_contributions: Floats
    log_signal_pileup: Floats | None
    log_background_pileup: Floats | None


def roc(scenario: Scenario, thresholds: ArrayLike | None = None, *, points: int = 200) -> Roc:
    """The ROC curve: the acceptance and the leakage at each threshold, at the scenario's total (Sec. 3.1).

    Parameters
    ----------
    scenario : Scenario
        Of its cut, only the side and the far edge are used.
    thresholds : array_like, shape (thresholds,), optional
        Prompt integrals. By default they span both classes, and are whole numbers with Poisson noise.
    points : int
        How many, if none are given. Whole numbers may be fewer.

    Returns
    -------
    Roc

    Examples
    --------
    >>> import numpy as np
    >>> import psdcore
    >>> curve = psdcore.roc(psdcore.load("paper-gaussian"), [110, 120, 130])
    >>> print(np.exp(curve.log_signal).round(2), (curve.log_background / np.log(10)).round(1))
    [0.99 0.91 0.61] [-1.9 -3.3 -5. ]
    """
    context = scenario.context(np.array([scenario.total]))
    return roc_in(scenario, context, _grid(context, "thresholds", thresholds, points), _EXACT)


def roc_in(scenario: Scenario, context: CutContext, grid: Floats, interpolation: Interpolation) -> Roc:
    def logs_of(component: Component) -> Floats:
        return np.minimum(_along(component, interpolation, partial(component.log_pass, side=context.side), grid), 0.0)

    parts = [law.contributions(logs_of)[..., 0] for law in (context.signal, context.background)]
    signal, background = (np.minimum(log_sum(each), 0.0) for each in parts)
    side, run = context.side, scenario.matching_run()
    limit = run.log_limits(context.totals, grid, side.sign, side.far_edge) if run else None
    return Roc(grid, signal, background, "above" if side.sign[0] > 0 else "below", parts[0], parts[1], limit)


def distribution(scenario: Scenario, prompt: ArrayLike | None = None, *, points: int = 200) -> Distribution:
    """Each class's distribution of the prompt integral given the scenario's total, averaged over its posterior.

    Parameters
    ----------
    scenario : Scenario
        The detector, its events and the cut.
    prompt : array_like, shape (points,), optional
        Prompt integrals. By default, the thresholds of `roc`.
    points : int
        How many, if none are given.

    Returns
    -------
    Distribution

    Examples
    --------
    >>> import numpy as np
    >>> import psdcore
    >>> counts = psdcore.distribution(psdcore.load("paper-poisson"), range(201))
    >>> print(np.exp(counts.log_signal).sum().round(4), counts.prompt[counts.log_signal.argmax()])
    1.0 133.0
    """
    context = scenario.context(np.array([scenario.total]))
    return distribution_in(context, _grid(context, "prompt", prompt, points), _EXACT)


def distribution_in(context: CutContext, grid: Floats, interpolation: Interpolation) -> Distribution:
    @cache
    def logs_of(component: Component) -> Floats:
        return _along(component, interpolation, component.log_density, grid, lambda: float(component.narrowest_sd()[0]))

    signal, background = (law.contributions(logs_of)[..., 0] for law in (context.signal, context.background))

    def of_pileup(law: ClassLaw) -> Floats | None:
        if law.parts[0].pileup is None:
            return None
        piled = [each.pileup for each in law.parts]
        return law.mixed(lambda part: logs_of(part) if part in piled else np.full((grid.size, 1), -np.inf))[:, 0]

    classes = log_sum(signal), log_sum(background)
    return Distribution(grid, *classes, signal, background, of_pileup(context.signal), of_pileup(context.background))


def _along(
    component: Component,
    interpolation: Interpolation,
    logs_at: Callable[[Floats], Floats],
    grid: Floats,
    narrowest: Callable[[], float] | None = None,
) -> Floats:
    """Evaluate `logs_at` on the grid, shape (grid, 1), by interpolation unless the prompt integral is a count.

    Each component is interpolated alone: in a mixture, a narrow one could fall between nodes.
    """
    if component.is_discrete:
        return logs_at(grid[:, None])
    return interpolation(lambda values: logs_at(values[:, None])[:, 0], grid, narrowest)[:, None]


def _grid(context: CutContext, name: str, given: ArrayLike | None, points: int) -> Floats:
    if given is not None:
        return checked_numbers(name, given)
    return default_thresholds(context, checked_count("points", points, 2))


def default_thresholds(context: CutContext, points: int) -> Floats:
    means, sds = np.transpose([
        population.band_moments()
        for law in (context.signal, context.background)
        for population, log_share in zip(law.parts, law.log_shares[:, 0], strict=True)
        if log_share > _SHOWN_LOG_SHARE
    ])[0]  # fmt: skip
    low, high = (means - _MARGIN_SD * sds).min(), (means + _MARGIN_SD * sds).max()
    if not context.noise.is_discrete:
        return np.linspace(low, high, points)
    # One step past the counts on the loose side lets every event pass.
    above, total = context.side.sign[0] > 0, context.totals[0]
    low, high = max(np.floor(low) - 1, -1.0 * above), min(np.ceil(high) + 1, total + (not above))
    return np.arange(low, high + 1, np.ceil((high - low + 1) / points)) + 0.0
