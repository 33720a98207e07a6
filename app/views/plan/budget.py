"""The background budget."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import psdcore
from psdcore import Progress

from ...findings.budget import budget_finding, threshold_finding
from ...widgets.form import Control
from ...words import number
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
        units, top = scenario.units, number(psdcore.total_range(scenario)[1])
        return [
            entry("events", "Budget, in events", 0.1, help="The expected background that may leak."),
            entry("exposure", "Exposure", scenario.exposure, unit=units.exposure),
            entry(
                "background.rate",
                "Background rate",
                scenario.background.rate,
                help="Over its whole prior, per unit of exposure.",
            ),
            entry("high", "Top of the window", "", unit=units.total, placeholder=top),
        ]

    def on_edit(self, key: str, value: Any) -> None:
        if key in _SCENARIO_KEYS:
            self.change_scenario(key, {key: value})
        else:
            super().on_edit(key, value)

    def computation(self) -> Callable[[Progress], Answer]:
        scenario, events = self.state.scenario, self.number_of("events")
        high = self.number_of("high") if self.text_of("high") else None

        def threshold(progress: Progress) -> Answer:
            plan = psdcore.budget(scenario, events, high=high, progress=progress)
            return Answer(threshold_finding(plan), rest=partial(self._whole_answer, plan))

        return threshold

    def _whole_answer(self, plan: psdcore.Budget, progress: Progress) -> Answer:
        finding, best = budget_finding(plan, progress)
        cut = (best or plan.scenario).cut
        return Answer(finding, {"Use the best cut curve": lambda: self.state.change({"cut": cut})})
