"""The Bands tab: everything against the total."""

from collections.abc import Callable
from typing import Any, ClassVar

import psdcore
from psdcore import Progress, Scenario

from ..plots.bands import band_charts, band_totals, marked, with_region
from ..plots.chart import Chart, with_pins
from ..plots.zoom import Zoom
from .expected import ExpectedTable
from .tab import ChartTab


class Bands(ChartTab):
    key: ClassVar[str] = "bands"
    label: ClassVar[str] = "Bands"
    chart_names: ClassVar[tuple[str, ...]] = ("bands", "fractions", "leakage", "spectrum", "merit", "priors")

    watched: ClassVar[tuple[str, ...]] = ("scenario", "pinned")

    def build(self) -> Any:
        self._known: dict[object, dict[str, Chart]] = {}
        self._table = ExpectedTable()
        return super().build()

    def cards(self) -> list[Any]:
        first, *others = super().cards()
        others[-2].css_classes = ["double"]
        return [first, self._table.markup, *others]

    def refresh(self) -> None:
        self._table.stop_unless_for(self.state.scenario)
        super().refresh()

    def draw(self, charts: dict[str, Chart]) -> None:
        super().draw(charts)
        self._table.follow(self.state.scenario)

    def computation(self) -> Callable[[Progress], dict[str, Chart]]:
        scenario, pins, zooms = self.state.scenario, self.state.named_pins(), self.zooms()

        def compute(_: Progress) -> dict[str, Chart]:
            known, self._known = self._known, {}
            charts = with_pins(
                self._charts(scenario, zooms, known),
                [(name, self._charts(other, zooms, known)) for name, other in pins],
            )
            return marked(with_region(charts, scenario), self.state.result_of(scenario))

        return compute

    def likeness(self) -> object:
        """A move of the total reuses the curves, and so says nothing of what a move of the cut costs."""
        return super().likeness(), self.state.scenario.cut

    def _charts(
        self, scenario: Scenario, zooms: dict[str, Zoom], known: dict[object, dict[str, Chart]]
    ) -> dict[str, Chart]:
        """Moving the total or the region changes none of the curves."""
        totals = band_totals(scenario, zooms)
        key = scenario.model_copy(update={"total": 0.0, "sources": (), "region": None}), totals.tobytes()
        charts = self._known[key] = known.get(key) or band_charts(scenario, psdcore.scan(scenario, totals))
        return charts
