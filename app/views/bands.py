"""The Bands tab: everything against the total."""

from collections.abc import Callable
from typing import Any, ClassVar

import psdcore
from psdcore import Progress, Scenario

from ..plots.bands import band_charts, band_totals, marked
from ..plots.chart import Chart, with_pins
from .tab import ChartTab


class Bands(ChartTab):
    key: ClassVar[str] = "bands"
    label: ClassVar[str] = "Bands"
    chart_names: ClassVar[tuple[str, ...]] = ("bands", "fractions", "leakage", "merit", "spectrum")

    watched: ClassVar[tuple[str, ...]] = ("scenario", "pinned")

    def build(self) -> Any:
        self._known: dict[object, dict[str, Chart]] = {}
        return super().build()

    def computation(self) -> Callable[[Progress], dict[str, Chart]]:
        scenario, pins = self.state.scenario, self.state.named_pins()

        def compute(_: Progress) -> dict[str, Chart]:
            known, self._known = self._known, {}
            charts = with_pins(
                self._charts(scenario, known), [(name, self._charts(other, known)) for name, other in pins]
            )
            return marked(charts, self.state.result_of(scenario))

        return compute

    def likeness(self) -> object:
        """A move of the total reuses the curves, and so says nothing of what a move of the cut costs."""
        return super().likeness(), self.state.scenario.cut

    def _charts(self, scenario: Scenario, known: dict[object, dict[str, Chart]]) -> dict[str, Chart]:
        """Moving the total changes none of the curves."""
        totals = band_totals(scenario)
        key = scenario.model_copy(update={"total": 0.0, "sources": ()}), totals.tobytes()
        charts = self._known[key] = known.get(key) or band_charts(scenario, psdcore.scan(scenario, totals))
        return charts
