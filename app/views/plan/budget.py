"""The background budget."""

from collections.abc import Callable
from typing import Any, ClassVar

import psdcore
from psdcore import Progress

from ...findings.budget import budget_finding
from ...widgets.form import Control
from ..study import Answer, Study, entry

_SCENARIO_KEYS = "exposure", "background.rate"


class BudgetStudy(Study):
    key: ClassVar[str] = "budget"
    label: ClassVar[str] = "Budget"
    verb: ClassVar[str] = "Find the threshold"
    introduction: ClassVar[str] = (
        "<h2>How low can the threshold go?</h2><p>Finds the lowest total above which the scenario's cut leaks no more "
        "than your budget, and the signal that is left. It also designs the cut curve that keeps the most signal for "
        "the same budget, and gives both efficiencies against deposited energy.</p>"
    )

    def controls(self) -> list[Control]:
        scenario = self.state.scenario
        units = scenario.units
        return [
            entry("events", "Budget, in events", 0.1, help="The expected background that may leak."),
            entry("exposure", "Exposure", scenario.exposure, unit=units.exposure),
            entry(
                "background.rate",
                "Background rate",
                scenario.background.rate,
                help="Over its whole prior, per unit of exposure.",
            ),
            entry("high", "Top of the window", float(f"{psdcore.total_range(scenario)[1]:.3g}"), unit=units.total),
        ]

    def on_edit(self, key: str, value: Any) -> None:
        if key in _SCENARIO_KEYS:
            self.change_scenario(key, {key: value})
        else:
            super().on_edit(key, value)

    def computation(self) -> Callable[[Progress], Answer]:
        scenario, events, high = self.state.scenario, self.number_of("events"), self.number_of("high")

        def plan(progress: Progress) -> Answer:
            finding, best = budget_finding(scenario, events, high, progress)
            return Answer(
                finding, {"Use the best cut curve": lambda: self.state.change({"cut": (best or scenario).cut})}
            )

        return plan
