"""The Explore tab: everything about one total."""

from collections.abc import Callable
from functools import lru_cache
from typing import ClassVar

import psdcore
from psdcore import Evaluation, Scenario

from ..plots.chart import Chart, ChartsFor, with_pins
from ..plots.explore import charts_near, explore_charts
from ..plots.zoom import Zoom
from ..state import State
from ..state.outcome import Outcome
from ..text.words import number
from .tab import ChartTab, Computation, Scales


class Explore(ChartTab):
    key: ClassVar[str] = "explore"
    label: ClassVar[str] = "Explore"
    watched: ClassVar[tuple[str, ...]] = ("scenario", "roc_scale", "density_scale", "pinned", "hold")
    chart_names: ClassVar[tuple[str, ...]] = ("distributions", "posterior", "threshold", "roc", "energy")
    scales: ClassVar[Scales] = {
        "distributions": ("density_scale", "Scale of the distributions", [["linear", "Linear"], ["log", "Log"]]),
        "roc": ("roc_scale", "Scale of the ROC curve", [["log", "Log-log"], ["linear", "Log-linear"]]),
    }

    def computation(self) -> Computation:
        return explore_computation(self.state, self.zooms())


def explore_computation(state: State, zooms: dict[str, Zoom]) -> Computation:
    """A function that computes the charts of the state as it is now, and can run on another thread."""
    scenario, scales = state.scenario, {"roc_scale": state.roc_scale, "density_scale": state.density_scale}
    pins = [(f"{name}, at {number(other.total)}", other) for name, other in state.pins_alongside()]
    is_preset = not zooms and scenario == state.catalogue.presets[state.preset]

    def compute(evaluate: Callable[[], Outcome]) -> tuple[Outcome, ChartsFor]:
        others = [(name, explore_charts(other, psdcore.evaluate(other), zooms, **scales)) for name, other in pins]
        if is_preset:
            charts, result = _of_preset(scenario, **scales)
            return Outcome(scenario, result), lambda _: with_pins(charts, others)
        outcome = evaluate()
        charts_for = charts_near(scenario, outcome.result, zooms, **scales)
        return outcome, lambda result: with_pins(charts_for(result), others)

    return compute


@lru_cache(maxsize=32)
def _of_preset(scenario: Scenario, roc_scale: str, density_scale: str) -> tuple[dict[str, Chart], Evaluation]:
    """A preset's charts and result, cached since a whole classroom opens the same one."""
    result = psdcore.evaluate(scenario)
    return explore_charts(scenario, result, roc_scale=roc_scale, density_scale=density_scale), result
