"""The Explore tab: everything about one total."""

from collections.abc import Callable
from typing import ClassVar

import psdcore
from psdcore import Progress

from ..plots.chart import Chart, with_pins
from ..plots.explore import explore_charts
from ..words import number
from .tab import ChartTab, Scales


class Explore(ChartTab):
    key: ClassVar[str] = "explore"
    label: ClassVar[str] = "Explore"
    watched: ClassVar[tuple[str, ...]] = ("scenario", "roc_scale", "density_scale", "pinned", "hold")
    chart_names: ClassVar[tuple[str, ...]] = ("distributions", "posterior", "threshold", "roc", "energy")
    scales: ClassVar[Scales] = {
        "distributions": ("density_scale", "Scale of the distributions", [["linear", "Linear"], ["log", "Log"]]),
        "roc": ("roc_scale", "Scale of the ROC curve", [["log", "Log-log"], ["linear", "Log-linear"]]),
    }

    def computation(self) -> Callable[[Progress], dict[str, Chart]]:
        state, scenario = self.state, self.state.scenario
        scales = {key: getattr(state, key) for key, _, _ in self.scales.values()}
        zooms = self.zooms()
        pins = [(f"{name}, at {number(other.total)}", other) for name, other in state.pins_alongside()]
        return lambda _: with_pins(
            explore_charts(scenario, state.result_of(scenario), zooms, **scales),
            [(name, explore_charts(other, psdcore.evaluate(other), zooms, **scales)) for name, other in pins],
        )
