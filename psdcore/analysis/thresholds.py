"""Both classes along the prompt axis, at the scenario's total: their distributions and the ROC curve."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from ..laws.base import Component
from ..numerics.arrays import Floats, log_sum
from ..numerics.chebyshev import through_few_points
from ..scenario.context import ClassLaw, CutContext
from ..scenario.scenario import Scenario
from .acceptance import Side
from .inputs import checked_count, checked_numbers

# The default thresholds span the bands of the populations that have more than this share of their class, in the log.
_SHOWN_LOG_SHARE = -60.0
_MARGIN_SD = 4.5


@dataclass(frozen=True, eq=False)
class Roc:
    """Each class's posterior mean acceptance at each threshold (Sec. 3.1)."""

    threshold: Floats
    log_signal: Floats
    log_background: Floats
    signal_side: Side
    log_signal_contributions: Floats
    """Shape (populations, thresholds): what each adds to `log_signal`."""
    log_background_contributions: Floats
    log_background_limit: Floats | None
    """As in `Evaluation`."""


@dataclass(frozen=True, eq=False)
class Distribution:
    """Each class's density of the prompt integral given the total; for counts, its probability."""

    prompt: Floats
    log_signal: Floats
    log_background: Floats
    log_signal_contributions: Floats
    """Shape (populations, prompt): what each adds to `log_signal`."""
    log_background_contributions: Floats
    log_signal_pileup: Floats | None
    """What piled-up events add to `log_signal`, if the scenario has any."""
    log_background_pileup: Floats | None


def roc(scenario: Scenario, thresholds: ArrayLike | None = None, *, points: int = 200) -> Roc:
    """The ROC curve. By default `points` thresholds span both classes; for counts, whole numbers do."""
    context = scenario.context(np.array([scenario.total]))
    grid = _grid(context, "thresholds", thresholds, points)

    def logs_of(component: Component) -> Floats:
        return np.minimum(_along(component, lambda cuts: component.log_pass(cuts, context.side), grid), 0.0)

    parts = [law.contributions(logs_of)[..., 0] for law in (context.signal, context.background)]
    signal, background = (np.minimum(log_sum(each), 0.0) for each in parts)
    side, run = context.side, scenario.vouching_run()
    limit = run.log_limits(context.totals, grid, side.sign, side.far_edge) if run else None
    return Roc(grid, signal, background, "above" if side.sign[0] > 0 else "below", parts[0], parts[1], limit)


def distribution(scenario: Scenario, prompt: ArrayLike | None = None, *, points: int = 200) -> Distribution:
    """The distributions of the prompt integral, by default at the thresholds of `roc`."""
    context = scenario.context(np.array([scenario.total]))
    grid = _grid(context, "prompt", prompt, points)

    @cache
    def logs_of(component: Component) -> Floats:
        return _along(component, component.log_density, grid, lambda: float(component.narrowest_sd()[0]))

    signal, background = (law.contributions(logs_of)[..., 0] for law in (context.signal, context.background))

    def of_pileup(law: ClassLaw) -> Floats | None:
        if law.parts[0].pileup is None:
            return None
        piled = [each.pileup for each in law.parts]
        return law.mixed(lambda part: logs_of(part) if part in piled else np.full((grid.size, 1), -np.inf))[:, 0]

    classes = log_sum(signal), log_sum(background)
    return Distribution(grid, *classes, signal, background, of_pileup(context.signal), of_pileup(context.background))


def default_thresholds(scenario: Scenario, *, points: int = 200) -> Floats:
    """The thresholds that `roc` uses unless it is given others."""
    return _grid(scenario.context(np.array([scenario.total])), "thresholds", None, points)


def _along(
    component: Component,
    logs_at: Callable[[Floats], Floats],
    grid: Floats,
    narrowest: Callable[[], float] | None = None,
) -> Floats:
    """Shape (grid, 1). Each component is interpolated alone: in a mixture, a narrow one could fall between nodes."""
    if component.whole:
        return logs_at(grid[:, None])
    return through_few_points(lambda values: logs_at(values[:, None])[:, 0], grid, narrowest)[:, None]


def _grid(context: CutContext, name: str, given: ArrayLike | None, points: int) -> Floats:
    if given is not None:
        return checked_numbers(name, given)
    points = checked_count("points", points, 2)
    means, sds = np.transpose([
        population.band_moments()
        for law in (context.signal, context.background)
        for population, log_share in zip(law.parts, law.log_shares[:, 0], strict=True)
        if log_share > _SHOWN_LOG_SHARE
    ])[0]  # fmt: skip
    low, high = (means - _MARGIN_SD * sds).min(), (means + _MARGIN_SD * sds).max()
    if not context.noise.whole:
        return np.linspace(low, high, points)
    # One step past the counts on the loose side lets every event pass.
    above, total = context.side.sign[0] > 0, context.totals[0]
    low, high = max(np.floor(low) - 1, -1.0 * above), min(np.ceil(high) + 1, total + (not above))
    return np.arange(low, high + 1, np.ceil((high - low + 1) / points)) + 0.0
