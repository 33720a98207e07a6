"""The background budget: the lowest energy threshold, the best cut curve, and the efficiency."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

import psdcore
from psdcore import Budget, Efficiency, Progress, Scenario, subprogress

from ..plots.budget import cut_chart, efficiency_chart, leak_chart
from ..text.limits import changed_caution, limit_columns, log_events_limit
from ..text.words import (
    edges_in_words,
    events_name,
    exposure_in_words,
    floor_in_words,
    from_log,
    limit_mark,
    number,
    region_in_words,
    share,
)
from . import Finding

_CONSTANT = "nominal", "acceptance"
_LIMIT = "log_background_events_limit"
_RECORDED = "reached", "low", "high", "log_background_events", "log_signal", "log_signal_events"


@dataclass(frozen=True)
class BudgetQuestion:
    scenario: Scenario
    events: float
    low: float | None = None
    high: float | None = None
    points: int | None = None
    """The number of points in the best cut curve."""

    def plan(self, progress: Progress, scenario: Scenario | None = None) -> Budget:
        return psdcore.budget(scenario or self.scenario, self.events, low=self.low, high=self.high, progress=progress)


def threshold_finding(question: BudgetQuestion, plan: Budget) -> Finding:
    """The first part of the answer, which is ready long before the rest."""
    return Finding(_lead(question, plan), (_asked(question), _main_leak(plan)), (_too_narrow(plan),))


def budget_finding(
    question: BudgetQuestion, own: Budget, progress: Progress, *, optimal: bool = True
) -> tuple[Finding, Budget | None]:
    """The whole finding, and the plan with the best cut curve if `optimal`. `own` is `question.plan`'s result."""
    scenario, best = question.scenario, None
    plans, remarks = {"This cut": own}, [_asked(question), _main_leak(own)]
    if optimal:
        best = plans["Best cut curve"] = psdcore.optimal_cut(
            scenario, question.events, low=question.low, high=question.high, points=question.points, plain=own,
            progress=subprogress(progress, 0, 0.3),
        )  # fmt: skip
        flat = own
        if scenario.cut.kind not in _CONSTANT:
            halved = scenario.with_changes({"cut.kind": "acceptance", "cut.acceptance": 0.5})
            flat = plans["Constant 50% acceptance"] = question.plan(subprogress(progress, 0.3, 0.4), halved)
        remarks.append(_gain(best, own, flat))

    if unit := scenario.units.energy:
        remarks.append(f"The table of efficiencies gives deposited energies in {unit}.")
    shown = dict(list(plans.items())[:2])
    efficiencies = _efficiencies(list(shown.values()), subprogress(progress, 0.4, 0.94))
    tables: dict[str, dict[str, Any]] = {}
    for member, results in zip(scenario.members("signal"), efficiencies, strict=True):
        title = f"Efficiency for {member.name}" if member.index else "Efficiency against deposited energy"
        columns = zip(("efficiency", "efficiency_of_best_cut"), results, strict=False)
        tables[title] = {"energy": results[0].energy} | {name: np.exp(each.log_efficiency) for name, each in columns}
    tables["Plans"] = {"cut": list(plans)} | {key: [getattr(plan, key) for plan in plans.values()] for key in _RECORDED}
    if scenario.matching_run():
        limits = np.array([log_events_limit(plan.scenario) for plan in plans.values()])
        tables["Plans"] |= limit_columns(tables["Plans"]["log_background_events"], limits, _LIMIT)
    record = _record(own)
    if best:
        tables["Best cut curve"] = cut_table(best.scenario)
        record["optimal"] = _record(best) | tables["Best cut curve"]
    at_threshold = own.scenario.with_changes({"total": math.ceil(own.low) if scenario.noise.is_discrete else own.low})
    charts = {
        "leak": leak_chart(own),
        "cuts": cut_chart(scenario, {name: plan.scenario for name, plan in shown.items()}),
        "efficiency": efficiency_chart(scenario, list(shown), efficiencies[0]),
    }
    cautions = changed_caution(scenario), _too_narrow(own), *psdcore.evaluate(at_threshold).notes
    return Finding(_lead(question, own), tuple(remarks), cautions, charts, tables, record), best


def _efficiencies(plans: list[Budget], progress: Progress) -> list[list[Efficiency]]:
    """The efficiency of each signal population under each plan, indexed in that order."""
    count = len(plans[0].scenario.signal)
    steps = np.linspace(0, 1, count * len(plans) + 1)
    scenarios = [psdcore.rough(plan.scenario) for plan in plans]
    parts = (subprogress(progress, start, end) for start, end in pairwise(steps))
    return [
        [psdcore.efficiency(each, population=index, progress=next(parts)) for each in scenarios]
        for index in range(count)
    ]


def _record(plan: Budget) -> dict[str, Any]:
    return {key: getattr(plan, key) for key in _RECORDED} | {
        "main_leak": str(plan.main_leak),
        _LIMIT: log_events_limit(plan.scenario),
    }


def cut_table(scenario: Scenario) -> dict[str, Any]:
    """The cut as columns of totals and prompt fractions. The scenario's region must have both edges."""
    if (totals := psdcore.value_at(scenario, "cut.fraction.x")) is not None:
        return {"total": totals, "prompt_fraction": psdcore.value_at(scenario, "cut.fraction.y")}
    low, high = scenario.region.edges()
    totals = psdcore.default_totals(scenario, max(low, high / 1000), high, 22)
    return {"total": totals, "prompt_fraction": psdcore.scan(scenario, totals).threshold / totals}


def _mark(plan: Budget) -> str:
    return limit_mark(plan.log_background_events, log_events_limit(plan.scenario))


def _kept(plan: Budget) -> str:
    events = "" if plan.log_signal_events is None else f" ({from_log(plan.log_signal_events)} events)"
    return f"{share(plan.log_signal)} of all {plan.scenario.label('signal')}{events}"


def _lead(question: BudgetQuestion, plan: Budget) -> str:
    scenario, region = plan.scenario, region_in_words(plan.scenario, plan.low, plan.high)
    leaked = f"{from_log(plan.log_background_events)} {events_name(scenario, 'background')}{_mark(plan)}"
    if plan.log_signal == -math.inf:
        return f"This cut meets the budget of {number(plan.events)} only where it keeps no signal at all."
    if not plan.reached:
        return (
            f"This cut cannot meet the budget of {number(plan.events)}: even {region} leak {leaked}, "
            f"and keep {_kept(plan)}. {floor_in_words(plan.main_leak)}"
        )
    if question.low is None and plan.low == question.scenario.region.low:
        return (
            f"The whole region meets the budget: at {region}, {leaked} leak, and the cut keeps {_kept(plan)}. "
            "To look for a lower energy threshold, search from a lower total."
        )
    low, high = edges_in_words(plan.low, plan.high)
    return (
        f"The lowest energy threshold is a total of {f'{low} {scenario.units.total}'.strip()}. From there to {high}, "
        f"{leaked} leak, and the cut keeps {_kept(plan)}."
    )


def _asked(question: BudgetQuestion) -> str:
    scenario = question.scenario
    summed = " The run's limit adds up those of its slices." * bool(scenario.matching_run())
    return f"This is for a budget of {number(question.events)} events in {exposure_in_words(scenario)}.{summed}"


def _main_leak(plan: Budget) -> str:
    leak = plan.main_leak
    return f"{leak.share:.0%} of that leakage comes from {leak}." * bool(
        plan.reached and leak.share and not leak.is_alone
    )


def _too_narrow(plan: Budget) -> str:
    """A caution, or "", on a region far narrower than the noise: any budget is met by a narrow enough one."""
    sd = plan.scenario.effective_noise.total_sd(np.array([plan.high]), 0.0)[0]
    return (
        "The budget is met only in a region far narrower than the noise of the total, so in practice it is out of "
        f"this cut's reach. {floor_in_words(plan.main_leak)}"
    ) * bool(plan.reached and plan.high - plan.low < 0.1 * sd)


def _gain(best: Budget, own: Budget, flat: Budget) -> str:
    if not best.reached:
        leaked = f"{from_log(best.log_background_events)} events{_mark(best)}"
        floor = floor_in_words(best.main_leak)
        return f"No cut curve that keeps some signal meets the budget. The nearest leaks {leaked}. {floor}"
    if best is own:
        return "No cut curve was found that keeps more than this cut does."
    low, high = edges_in_words(best.low, best.high)
    start = f"The best cut curve, between totals of {low} and {high}, keeps {_kept(best)}"
    leak = f" It leaks {from_log(best.log_background_events)} events{mark}." if (mark := _mark(best)) else ""
    if not flat.reached:
        return f"{start}. A constant acceptance cannot meet the budget.{leak}"
    acceptance = psdcore.value_at(flat.scenario, "cut.acceptance")
    gain = from_log(best.log_signal - flat.log_signal)
    return f"{start}: {gain} times as much as a constant {acceptance:.0%} acceptance.{leak}"
