"""The limit that a count sets, and the spillovers."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from psdcore import Progress, Scenario, Sensitivity

from ...findings.sensitivity import SensitivityQuestion, count_finding, sensitivity_finding
from ...findings.spillover import spillover_finding
from ...widgets.controls import Control
from ..inputs import optional_number
from ..study import Answer, choice, entry, halves
from .counting import CountingStudy


class SensitivityStudy(CountingStudy):
    key: ClassVar[str] = "sensitivity"
    label: ClassVar[str] = "Sensitivity"
    verb: ClassVar[str] = "Find the sensitivity"
    introduction: ClassVar[str] = (
        "<h2>How small a signal could it exclude, or detect?</h2><p>Counts the events that pass in the region, and "
        "chooses the region and the cut that make the limit best. For a WIMP it draws the cross-section against the "
        "mass, with your pins and a band from the uncertainties. It is a count, and no likelihood fit.</p>"
    )

    def controls(self) -> list[Control]:
        return [
            self.limit_control("feldman-cousins"),
            choice("design", "Region and cut", {"best": "Choose the best", "own": "Keep the scenario's"}),
            *self.rate_controls(),
            halves(
                entry("low", "Search from", "", placeholder="auto"), entry("high", "Search to", "", placeholder="auto")
            ),
        ]

    def computation(self) -> Callable[[Progress], Answer]:
        low, high = (optional_number(key, self.text_of(key)) for key in ("low", "high"))
        question = SensitivityQuestion(
            self.state.scenario, self.chosen_limit(), self.text_of("design") == "best", low, high,
            pins=self.state.named_pins(),
        )  # fmt: skip

        def count(progress: Progress) -> Answer:
            plans = question.plans(progress)
            return Answer(count_finding(question, plans), rest=partial(self._whole_answer, question, plans))

        return count

    def _whole_answer(self, question: SensitivityQuestion, plans: dict[str, Sensitivity], progress: Progress) -> Answer:
        best = next(iter(plans.values())).scenario
        use = partial(self.state.change, {"cut": best.cut, "region": best.region})
        return Answer(
            sensitivity_finding(question, plans, progress), {"Use this region and cut": use} if len(plans) > 1 else {}
        )


class SpilloverStudy(CountingStudy):
    key: ClassVar[str] = "spillover"
    label: ClassVar[str] = "Spillover"
    verb: ClassVar[str] = "Draw the spillovers"
    introduction: ClassVar[str] = (
        "<h2>Where should one cut for all totals go?</h2><p>Draws the share of each class that lands on the wrong "
        "side, over the whole region, against the cut. It marks where the two cross and, if the background has a "
        "rate, the cut with the best detection limit.</p>"
    )

    def controls(self) -> list[Control]:
        return [self.limit_control("currie"), *self.rate_controls()]

    def computation(self) -> Callable[[Progress], Answer]:
        scenario, limit = self.state.scenario, self.chosen_limit()

        def answer(progress: Progress) -> Answer:
            finding, result = spillover_finding(scenario, None, limit, progress)
            points = {"Cut at the crossover": result.crossover, "Cut at the best limit": result.best}
            return Answer(finding, {label: partial(self._use, each.scenario) for label, each in points.items() if each})

        return answer

    def _use(self, scenario: Scenario) -> bool:
        return self.state.change({"cut": scenario.cut, "signal_side": scenario.signal_side})
