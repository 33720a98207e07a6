"""The background budget: the lowest threshold, the best cut curve, and the efficiency."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import psdcore
from psdcore import Budget, Progress, Scenario, stage

from ..plots.chart import Axis, Chart, Column, Series, decades, guide, line, linear_axis, log_axis
from ..words import (
    axis_label,
    capitalised,
    events_name,
    fraction_name,
    from_log,
    number,
    share,
    shown_fraction,
    with_unit,
)
from . import Finding

_CONSTANT = "nominal", "acceptance"


def threshold_finding(plan: Budget) -> Finding:
    """The first part of the answer, which is ready long before the rest."""
    return Finding(_lead(plan))


def budget_finding(own: Budget, progress: Progress, *, optimal: bool = True) -> tuple[Finding, Scenario | None]:
    """Also gives the scenario with the best cut curve, if one was designed."""
    scenario, events, high = own.scenario, own.events, own.high
    plans, remarks = {"This cut": own}, []
    if optimal:
        best = plans["Best cut curve"] = psdcore.optimal_cut(
            scenario, events, high=high, progress=stage(progress, 0, 0.3)
        )
        flat = own
        if scenario.cut.kind not in _CONSTANT:
            halved = scenario.with_changes({"cut": {"kind": "nominal", "acceptance": 0.5}})
            flat = plans["Constant 50% acceptance"] = psdcore.budget(
                halved, events, high=high, progress=stage(progress, 0.3, 0.4)
            )
        remarks.append(_gain(best, flat))

    if unit := scenario.units.energy:
        remarks.append(f"The table of efficiencies gives deposited energies in {unit}.")
    shown = dict(list(plans.items())[:2])
    efficiencies = [
        psdcore.efficiency(
            plan.scenario, plan.low, plan.high, progress=stage(progress, 0.4 + 0.27 * index, 0.67 + 0.27 * index)
        )
        for index, plan in enumerate(shown.values())
    ]
    curves = _cut_chart(scenario, shown)
    names = "reached", "low", "high", "log_background_events", "log_signal", "log_signal_events"
    efficiency = {"energy": efficiencies[0].energy} | {
        name: np.exp(each.log_efficiency)
        for name, each in zip(("efficiency", "efficiency_of_best_cut"), efficiencies, strict=False)
    }
    tables: dict[str, dict[str, Any]] = {
        "Efficiency against deposited energy": efficiency,
        "Windows": {"cut": list(plans)} | {name: [getattr(plan, name) for plan in plans.values()] for name in names},
    }
    record = {name: getattr(own, name) for name in names}
    if optimal:
        table = best.scenario.to_dict()["cut"]["fraction"]
        tables["Best cut curve"] = {"total": table["x"], "prompt_fraction": table["y"]}
        record["optimal"] = {name: getattr(best, name) for name in names} | tables["Best cut curve"]
    finding = Finding(
        _lead(own),
        tuple(remarks),
        psdcore.evaluate(
            scenario.with_changes({"total": own.low if not scenario.noise.whole else math.ceil(own.low)})
        ).notes,
        {
            "leak": _leak_chart(own),
            "cuts": curves,
            "efficiency": _efficiency_chart(scenario, list(shown), efficiencies),
        },
        tables,
        record,
    )
    return finding, best.scenario if optimal else None


def _kept(plan: Budget) -> str:
    events = "" if plan.log_signal_events is None else f" ({from_log(plan.log_signal_events)} events)"
    return f"{share(plan.log_signal)} of all {plan.scenario.label('signal')}{events}"


def _lead(plan: Budget) -> str:
    unit, background = plan.scenario.units.total, events_name(plan.scenario, "background")
    leaked = from_log(plan.log_background_events)
    if not plan.reached:
        return (
            f"This cut cannot meet the budget of {number(plan.events)}: even the window from {number(plan.low)} to "
            f"{with_unit(plan.high, unit)} leaks {leaked} {background}, and keeps {_kept(plan)}."
        )
    return (
        f"The lowest threshold is a total of {with_unit(plan.low, unit)}. From there to {number(plan.high)}, "
        f"{leaked} {background} leak, and the cut keeps {_kept(plan)}."
    )


def _gain(best: Budget, flat: Budget) -> str:
    if not best.reached:
        leaked = from_log(best.log_background_events)
        return f"No cut curve that keeps some signal meets the budget. The nearest leaks {leaked} events."
    start = f"The best cut curve, between totals of {number(best.low)} and {number(best.high)}, keeps {_kept(best)}"
    if not flat.reached:
        return f"{start}. A constant acceptance cannot meet the budget."
    acceptance = psdcore.value_at(flat.scenario, "cut.acceptance")
    gain = from_log(best.log_signal - flat.log_signal)
    return f"{start}: {gain} times as much as a constant {acceptance:.0%} acceptance."


def _total_axis(scenario: Scenario, *values: float | psdcore.Floats) -> Axis:
    return linear_axis(axis_label("Total", scenario.units.total), *values, parts=25)


def _leak_chart(plan: Budget) -> Chart:
    scenario = plan.scenario
    edges = np.linspace(plan.low / 2, min(plan.high, 2 * plan.low + plan.high / 20), 13)
    logs = psdcore.spectrum(scenario, np.union1d(edges, [plan.high])).log_background_events
    assert logs is not None
    edges, leaked = edges[: logs.size], decades(np.logaddexp.accumulate(logs[::-1])[::-1])[: edges.size]
    goal = math.log10(plan.events)
    x = linear_axis(axis_label("Threshold in total", scenario.units.total), edges, parts=25)
    y = log_axis(f"{capitalised(events_name(scenario, 'background'))} that leak", np.maximum(leaked, goal - 6), goal)
    return Chart(
        "The threshold sets the leaked background",
        x,
        y,
        (
            guide("muted", [x.low, x.high], [goal] * 2, "Budget"),
            guide("ink", [plan.low] * 2, [y.low, y.high], "Lowest threshold", "solid"),
            line("background", edges, leaked),
        ),
        (Column(x.label, edges), Column("Events above it", leaked, True)),
    )


def _styled(index: int, x: psdcore.Floats, y: psdcore.Floats, name: str) -> Series:
    return Series("line", x, y, ("ink", "pin1")[index], name, "solid" if index else "dotted", 2.25)


def _cut_chart(scenario: Scenario, plans: dict[str, Budget]) -> Chart:
    lowest, high = min(plan.low for plan in plans.values()), max(plan.high for plan in plans.values())
    totals = psdcore.default_totals(scenario, max(0.7 * lowest, high / 100), high, 36)
    scans = [psdcore.scan(plan.scenario, totals) for plan in plans.values()]
    bands = [
        line(
            role,
            totals,
            shown_fraction(scenario, getattr(scans[0], role).mean / totals),
            capitalised(scenario.label(role)),
            size=1.5,
        )
        for role in psdcore.ROLES
    ]
    cuts = [
        _styled(
            index, totals, np.where(totals >= plan.low, shown_fraction(scenario, scan.threshold / totals), np.nan), name
        )
        for index, ((name, plan), scan) in enumerate(zip(plans.items(), scans, strict=True))
    ]
    x = _total_axis(scenario, totals)
    return Chart(
        "The cuts, within their windows",
        x,
        linear_axis(capitalised(fraction_name(scenario)), *(each.y for each in (*bands, *cuts)), headroom=0.05),
        (*bands, *cuts),
        (Column(x.label, totals), *(Column(each.label, each.y) for each in (*bands, *cuts))),
    )


def _efficiency_chart(scenario: Scenario, names: list[str], results: Sequence[psdcore.Efficiency]) -> Chart:
    lines = [
        _styled(index, result.energy, np.exp(result.log_efficiency), name)
        for index, (name, result) in enumerate(zip(names, results, strict=True))
    ]
    x = linear_axis(axis_label("Deposited energy", scenario.units.energy), results[0].energy, parts=25)
    return Chart(
        f"Efficiency for {scenario.label('signal')}",
        x,
        Axis("Lands in the window and passes", 0, 1.04),
        tuple(lines),
        (Column(x.label, results[0].energy), *(Column(each.label, each.y) for each in lines)),
    )
