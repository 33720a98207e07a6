"""The background budget."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

import psdcore
from psdcore import Progress

from ...findings.budget import BudgetQuestion, budget_finding, threshold_finding
from ...text.words import number
from ...widgets.controls import Control
from ..study import Answer, entry, halves
from .counting import CountingStudy

_MAX_POINTS = 500


class BudgetStudy(CountingStudy):
    key: ClassVar[str] = "budget"
    label: ClassVar[str] = "Budget"
    verb: ClassVar[str] = "Find the threshold"
    introduction: ClassVar[str] = (
        "<h2>How low can the energy threshold go?</h2><p>Finds the lowest total above which the scenario's cut leaks "
        "no more than your budget, and the signal that is left. It also designs the cut curve that keeps the most "
        "signal for the same budget, and gives both efficiencies against deposited energy.</p>"
    )

    _applied: tuple[object, BudgetQuestion] | None = None
    """The region that an answer put into the scenario, and the question that it answered."""

    def _search_range(self) -> tuple[float | None, float | None]:
        """The last search's range while its answer is the scenario's region. Otherwise None, for the region's edges."""
        if self._applied is None or self._applied[0] != self.state.scenario.region:
            return None, None
        question = self._applied[1]
        low, high = psdcore.counted_range(question.scenario)
        return low if question.low is None else question.low, high if question.high is None else question.high

    def controls(self) -> list[Control]:
        low, high = psdcore.counted_range(self.state.scenario)
        low, high = (
            usual if edge is None else edge for edge, usual in zip(self._search_range(), (low, high), strict=True)
        )
        return [
            entry("events", "Budget, in events", 0.1, help="The expected background that may leak."),
            *self.rate_controls(),
            halves(
                entry("low", "Search from", "", placeholder=number(low)),
                entry("high", "Search to", "", placeholder=number(high)),
            ),
            entry("points", "Totals in the cut curve", "", placeholder="auto"),
        ]

    def computation(self) -> Callable[[Progress], Answer]:
        low, high = (
            self.number_of(key) if self.text_of(key) else edge
            for key, edge in zip(("low", "high"), self._search_range(), strict=True)
        )
        points = self.count_of("points", 2, _MAX_POINTS) if self.text_of("points") else None
        question = BudgetQuestion(self.state.scenario, self.number_of("events"), low, high, points)

        def threshold(progress: Progress) -> Answer:
            plan = question.plan(progress)
            return Answer(threshold_finding(question, plan), rest=partial(self._whole_answer, question, plan))

        return threshold

    def _whole_answer(self, question: BudgetQuestion, own: psdcore.Budget, progress: Progress) -> Answer:
        finding, best = budget_finding(question, own, progress)
        plans = {"Use this threshold": own, "Use the best cut curve": best}
        return Answer(
            finding,
            {label: partial(self._use, question, plan) for label, plan in plans.items() if plan and plan.reached},
        )

    def _use(self, question: BudgetQuestion, plan: psdcore.Budget) -> bool:
        """Apply the plan's cut and region together, since the cut meets its budget only within that region."""
        self._applied = plan.scenario.region, question
        return self.state.change({"cut": plan.scenario.cut, "region": plan.scenario.region})
