"""Simulated events against the prediction."""

import numpy as np

import psdcore
from psdcore import ROLES, Floats, Progress, Scenario, Simulation

from ..plots.chart import Chart, Column, Series, area, decades, line, linear_axis, log_axis, points, stems, steps
from ..text.limits import limit_caution
from ..text.words import axis_label, capitalised, from_log, number, with_unit
from . import Finding


def simulation_finding(scenario: Scenario, events: int, edges: Floats | None, seed: int, progress: Progress) -> Finding:
    result = psdcore.simulate(scenario, events, edges, seed=seed, progress=progress)
    bounds, background, unit = result.predicted.edges, scenario.label("background"), scenario.units.total
    tested = [getattr(result.predicted, f"log_{role}") + np.log(events) >= 0 for role in ROLES]
    covered = sum(int(getattr(result, role).covered[bins].sum()) for role, bins in zip(ROLES, tested, strict=True))
    here = int(np.clip(bounds.searchsorted(scenario.total, side="right") - 1, 0, bounds.size - 2))
    reach = f"Simulation tests every bin of {background} here."
    if result.runs_out_at is not None:
        end = with_unit(result.runs_out_at, unit)
        reach = f"Simulation runs out at a total of {end}: no bin above expects one leaked event."
    needed = result.log_events_needed[here]
    columns: dict[str, object] = {"low": bounds[:-1], "high": bounds[1:]}
    for role in ROLES:
        tally = getattr(result, role)
        columns |= {
            f"{role}_passed": tally.passed,
            f"log_{role}_expected": getattr(result.predicted, f"log_{role}") + np.log(events),
            f"{role}_covered": tally.covered,
        }
    return Finding(
        f"With {events:,} events of each class, the exact 95% interval holds the prediction in {covered} of the "
        f"{sum(int(bins.sum()) for bins in tested)} bins, of both classes, that expect at least one.",
        (
            reach,
            f"To measure the leakage between {number(bounds[here])} and {with_unit(bounds[here + 1], unit)} to 10% "
            f"would take {from_log(needed)} simulated events." * bool(np.isfinite(needed)),
            "Events are drawn as a population, an energy and then two windows, never from the formulas under test. "
            f"Seed {seed}.",
        ),
        (limit_caution(scenario),),
        charts={"simulation": _chart(scenario, result)},
        tables={"Bin by bin": columns | {"log_events_needed": result.log_events_needed}},
        record={"events": events, "seed": seed, "runs_out_at": result.runs_out_at},
    )


def _chart(scenario: Scenario, result: Simulation) -> Chart:
    edges, floor = result.predicted.edges, -np.log10(result.events)
    centres = (edges[:-1] + edges[1:]) / 2
    x = linear_axis(axis_label("Total", scenario.units.total), edges, parts=25)
    predicted = decades([result.predicted.log_signal, result.predicted.log_background])
    y = log_axis("Share that lands in the bin and passes", predicted, floor - 1, depth=-2 * floor + 2)
    series: list[Series] = [area("muted", [x.low, x.high], [floor] * 2, y.low, 0.14, "Out of simulation's reach")]
    columns = [Column(x.label, centres)]
    for role, expected in zip(ROLES, predicted, strict=True):
        tally, name = getattr(result, role), capitalised(scenario.label(role))
        seen = tally.passed > 0
        measured = np.log10(np.where(seen, tally.passed, np.nan) / result.events)
        low, high = decades([tally.log_low, tally.log_high])
        series += [
            line(role, *steps(edges, expected), f"{name}, predicted", size=1.75),
            Series("line", *stems(centres[seen], low[seen], high[seen]), role, size=1.5),
            points(role, centres, measured, "Simulated" * (role == "background"), 6),
        ]
        parts = {"predicted": expected, "simulated": measured, "95% low": low, "95% high": high}
        columns += [Column(f"{name}, {part}", values, True) for part, values in parts.items()]
    return Chart(
        "Simulation against the predicted spectrum",
        x,
        y,
        tuple(series),
        tuple(columns),
        bins=(edges,),
        caption="Bars are 95% intervals.",
    )
