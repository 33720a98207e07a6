"""The Bands tab: everything against the total."""

from collections.abc import Callable
from typing import Any, ClassVar

import psdcore
from psdcore import Evaluation, Floats, Scenario

from ..findings import Scenarios
from ..plots.bands import AGAINST_TOTAL, band_charts, band_totals, marked, with_region
from ..plots.chart import Chart, ChartsFor, with_pins
from ..state.outcome import Outcome
from .expected import ExpectedTable
from .tab import ChartTab, Computation, Scales


class Bands(ChartTab):
    key: ClassVar[str] = "bands"
    label: ClassVar[str] = "Bands"
    chart_names: ClassVar[tuple[str, ...]] = ("bands", "fractions", "leakage", "spectrum", "merit", "priors")
    watched: ClassVar[tuple[str, ...]] = ("scenario", "pinned", "total_scale")
    scales: ClassVar[Scales] = {"bands": ("total_scale", "Scale of the totals", [["linear", "Linear"], ["log", "Log"]])}

    def build(self) -> Any:
        self._known: dict[object, dict[str, Chart]] = {}
        self._table, self._cut = ExpectedTable(), self.state.scenario.cut
        return super().build()

    def cards(self) -> list[Any]:
        first, *others = super().cards()
        others[-2].css_classes = ["double"]
        return [first, self._table.markup, *others]

    def refresh(self) -> None:
        self._table.stop_unless_for(psdcore.rough(self.state.scenario))
        super().refresh()

    def draw(self, charts: dict[str, Chart], scenarios: Scenarios) -> None:
        super().draw(charts, scenarios)
        self._table.follow(psdcore.rough(self.state.scenario))

    def computation(self) -> Computation:
        scenario, pins, zooms = self.state.scenario, self.state.named_pins(), self.zooms()
        log = self.state.total_scale == "log"

        def compute(evaluate: Callable[[], Outcome]) -> tuple[Outcome, ChartsFor]:
            known, self._known = self._known, {}

            def charts_of(each: Scenario) -> dict[str, Chart]:
                return self._charts(each, band_totals(each, zooms, log=log), known)

            curves = with_pins(charts_of(scenario), [(name, charts_of(other)) for name, other in pins])

            def charts_for(result: Evaluation) -> dict[str, Chart]:
                charts = marked(with_region(curves, scenario), result)
                return charts | {name: charts[name].with_log_x() for name in AGAINST_TOTAL if log}

            # After the scan, whose tables then serve it.
            return evaluate(), charts_for

        return compute

    def cost_class(self) -> object:
        """Also tell apart moves of the cut, which are slow, from those of the total, which reuse the curves."""
        cut_moved, self._cut = self._cut != self.state.scenario.cut, self.state.scenario.cut
        return super().cost_class(), cut_moved

    def _charts(self, scenario: Scenario, totals: Floats, known: dict[object, dict[str, Chart]]) -> dict[str, Chart]:
        """The scenario's charts, reused from `known` if only the total or the region has moved."""
        key = scenario.model_copy(update={"total": 0.0, "sources": (), "region": None}), totals.tobytes()
        charts = self._known[key] = known.get(key) or band_charts(
            scenario, psdcore.scan(psdcore.rough(scenario), totals)
        )
        return charts
