"""Measured pulses with their gates, and the map of the figure of merit over both gates."""

from dataclasses import replace

import numpy as np

from psdcore import ROLES, Events, GateMap, Traces

from ..text.words import number
from .chart import Axis, Chart, Column, Series, line, linear_axis, log_axis, points, steps
from .data import log10
from .maps import map_chart
from .pulses import with_gates

_DECADES = 4
_BINS = 70
_CLEAR_SHARE = 0.06


def measured_pulses(traces: Traces, found: GateMap | None, gates: tuple[float, float], signal_side: str) -> Chart:
    time, some = np.log10(traces.time), log10(traces.pulses)
    means = {"ink": log10(traces.mean)}
    if found:
        means = dict(zip(ROLES, log10(found.mean_pulses[:: 1 if signal_side == "below" else -1]), strict=True))
    labels = {colour: "Mean pulse" if colour == "ink" else f"Mean {colour}" for colour in means}
    gaps = np.full((len(some), 1), np.nan)
    thin = Series(
        "line", np.tile([*time, np.nan], len(some)), np.hstack([some, gaps]).ravel(), "axis", "Single pulses", size=0.8
    )
    x = Axis("Time from the pulse's start (ns)", time[0], max(time[-1], np.log10(gates[1])) + 0.08, log=True)
    chart = Chart(
        "Measured pulses and the gates",
        x,
        log_axis("Share of the light per ns", *means.values(), depth=_DECADES),
        (thin, *(line(colour, time, logs, labels[colour]) for colour, logs in means.items())),
        (Column(x.label, time, True), *(Column(labels[colour], logs, True) for colour, logs in means.items())),
        hint="Drag a gate, and the events follow.",
    )
    return with_gates(chart, *gates)


def fraction_histogram(events: Events, low: float, high: float) -> Chart:
    fractions = (events.prompt / events.total)[(events.total >= low) & (events.total <= high)]
    x = linear_axis("Prompt fraction", np.quantile(fractions, [0.001, 0.999]) if fractions.size else [0, 1], parts=20)
    counts, edges = np.histogram(fractions, _BINS, (x.low, x.high))
    return Chart(
        "The prompt fraction at these gates",
        x,
        linear_axis("Events per bin", 0, counts, headroom=0.05, parts=6),
        (line("ink", *steps(edges, counts.astype(float)), size=1.5),),
        (Column(x.label, (edges[:-1] + edges[1:]) / 2), Column("Events", counts.astype(float))),
        caption=_for_totals(low, high),
        bins=(edges,),
    )


def _for_totals(low: float, high: float) -> str:
    return f"For totals from {number(low, 3)} to {number(high, 3)}."


def merit_map(found: GateMap, gates: tuple[float, float]) -> Chart:
    marks = ("ink", gates, "Chosen gates", 13), ("background", (found.prompt, found.total), "Best gates", 9)
    chart = map_chart(
        "Figure of merit over both gates",
        Column("Prompt gate (ns)", np.log10(found.prompt_gates), True),
        Column("Total gate (ns)", np.log10(found.total_gates), True),
        Column("Figure of merit", found.figure_of_merit),
        [points(colour, np.log10(at[0]), np.log10(at[1]), label, size) for colour, at, label, size in marks],
    )
    # A contour's label would hide a mark beneath it.
    room = _CLEAR_SHARE * np.array([axis.high - axis.low for axis in (chart.x, chart.y)])
    places = np.log10([at for _, at, _, _ in marks])
    notes = (note for note in chart.notes or () if (np.abs(places - (note.x, note.y)) > room).any(axis=1).all())
    return replace(chart, notes=tuple(notes), caption=f"{_for_totals(found.low, found.high)} {chart.caption}".strip())
