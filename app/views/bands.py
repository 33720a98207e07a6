"""The Bands tab: everything against the total."""

from collections.abc import Callable
from typing import Any, ClassVar

import psdcore
from psdcore import Progress, Scenario

from ..plots.bands import band_charts, band_totals, marked
from ..plots.chart import Chart
from .tab import ChartTab


class Bands(ChartTab):
    key: ClassVar[str] = "bands"
    label: ClassVar[str] = "Bands"
    chart_names: ClassVar[tuple[str, ...]] = ("bands", "fractions", "leakage", "merit", "spectrum")

    _latest: tuple[object, dict[str, Chart]] | None = None

    def computation(self) -> Callable[[Progress], dict[str, Chart]]:
        scenario = self.state.scenario
        return lambda _: marked(self._charts(scenario), self.state.result_of(scenario))

    def _charts(self, scenario: Scenario) -> dict[str, Chart]:
        """Moving the total changes none of the curves."""
        totals = band_totals(scenario)
        key = scenario.model_copy(update={"total": 0.0, "sources": ()}), totals.tobytes()
        if self._latest is None or self._latest[0] != key:
            self._latest = key, band_charts(scenario, psdcore.scan(scenario, totals))
        return self._latest[1]

    def on_edit(self, key: str, value: Any) -> None:
        if key == "total":
            total = float(f"{float(value):.3g}")
            self.state.change({"total": round(total) if self.state.scenario.noise.whole else total})
