"""Both classes along the prompt axis, at the scenario's total: their distributions and the ROC curve."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..model.cuts import Setting
from ..model.scenario import Scenario
from ..model.slices import Slice
from ..numerics.arrays import Floats
from ..numerics.chebyshev import through_few_points
from .acceptance import Side
from .inputs import checked_count, checked_numbers

_MARGIN_SD = 4.5


@dataclass(frozen=True, eq=False)
class Roc:
    """Each class's posterior mean acceptance at each threshold (Sec. 3.1)."""

    threshold: Floats
    log_signal: Floats
    log_background: Floats
    signal_side: Side


@dataclass(frozen=True, eq=False)
class Distribution:
    """Each class's density of the prompt integral given the total; for counts, its probability."""

    prompt: Floats
    log_signal: Floats
    log_background: Floats


def roc(scenario: Scenario, thresholds: ArrayLike | None = None, *, points: int = 200) -> Roc:
    """The ROC curve. By default `points` thresholds span both classes; for counts, whole numbers do."""
    setting = scenario.setting(np.array([scenario.total]))
    grid = _grid(setting, "thresholds", thresholds, points)
    tightening = np.argsort(setting.sign[0] * grid)
    signal, background = _along(setting, lambda events, cuts: events.log_pass(cuts, setting.sign), grid)
    for logs in (signal, background):
        # Errors far below the stated accuracy must not make a flat stretch rise.
        logs[tightening] = np.minimum.accumulate(np.minimum(logs[tightening], 0.0))
    return Roc(grid, signal, background, "above" if setting.sign[0] > 0 else "below")


def distribution(scenario: Scenario, prompt: ArrayLike | None = None, *, points: int = 200) -> Distribution:
    """The distributions of the prompt integral, by default at the thresholds of `roc`."""
    setting = scenario.setting(np.array([scenario.total]))
    grid = _grid(setting, "prompt", prompt, points)
    return Distribution(grid, *_along(setting, lambda events, values: events.log_density(values), grid))


def default_thresholds(scenario: Scenario, *, points: int = 200) -> Floats:
    """The thresholds that `roc` uses unless it is given others."""
    return _grid(scenario.setting(np.array([scenario.total])), "thresholds", None, points)


def _along(setting: Setting, logs_of: Callable[[Slice, Floats], Floats], grid: Floats) -> tuple[Floats, Floats]:
    def of(events: Slice) -> Floats:
        def at(values: Floats) -> Floats:
            return logs_of(events, values[:, None])[:, 0]

        return at(grid) if setting.noise.whole else through_few_points(at, grid)

    return of(setting.signal), of(setting.background)


def _grid(setting: Setting, name: str, given: ArrayLike | None, points: int) -> Floats:
    if given is not None:
        return checked_numbers(name, given)
    points = checked_count("points", points, 2)
    means, sds = np.transpose([setting.signal.moments(), setting.background.moments()])[0]
    low, high = (means - _MARGIN_SD * sds).min(), (means + _MARGIN_SD * sds).max()
    if not setting.noise.whole:
        return np.linspace(low, high, points)
    # One step past the counts on the loose side lets every event pass.
    above, total = setting.sign[0] > 0, setting.totals[0]
    low, high = max(np.floor(low) - 1, -1.0 * above), min(np.ceil(high) + 1, total + (not above))
    return np.arange(low, high + 1, np.ceil((high - low + 1) / points)) + 0.0
