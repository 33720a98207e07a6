"""Thrown events: one photon by photon, and many as a histogram under the predicted curve."""

from collections.abc import Mapping

import numpy as np

import psdcore
from psdcore import ROLES, Floats, Scenario

from ..text.words import capitalised, number
from .chart import Axis, Chart, Column, Handle, Note, Series, area, guide, line, linear_axis, stems, steps


def photons(scenario: Scenario, times: Mapping[str, Floats], shown: float = 1.0) -> Chart:
    """The latest event of each class, up to the share `shown` of the time axis."""
    assert scenario.gates is not None
    prompt, total = np.log10([scenario.gates.prompt, scenario.gates.total])
    x, y = Axis("Arrival time (ns)", min(-0.5, prompt - 0.5), total + 0.15, log=True), Axis("", 0, 2.25)
    marks, notes, rows = [], [], []
    for role, base in zip(ROLES, (1.15, 0.15), strict=True):
        arrived = np.maximum(np.log10(times.get(role, np.empty(0))), x.low + 0.01)
        arrived = arrived[arrived <= x.low + shown * (x.high - x.low)]
        marks.append(Series("line", *stems(arrived, base, base + 0.5), role, size=1.5))
        count, name = int((arrived <= prompt).sum()), capitalised(scenario.label(role))
        counted = (
            f": {count} of {arrived.size} prompt, a fraction of {count / arrived.size:.2f}" if arrived.size else ""
        )
        notes.append(Note(x.low + 0.05, base + 0.65, name + counted, "left"))
        rows += [(time, role == "signal") for time in arrived]
    table = np.array(sorted(rows)).reshape(-1, 2)
    return Chart(
        "One event of each class, photon by photon",
        x,
        y,
        (
            area("muted", [x.low, prompt], [y.high] * 2, 0, 0.2, "Prompt gate"),
            area("muted", [prompt, total], [y.high] * 2, 0, 0.07, "Rest of the total gate"),
            guide("ink", [prompt] * 2, [0, y.high], dash="solid"),
            *marks,
        ),
        (Column(x.label, table[:, 0], True), Column("Signal (1) or background (0)", table[:, 1])),
        (Handle("gates.prompt", prompt, f"{number(scenario.gates.prompt)} ns"),),
        notes=tuple(notes),
        y_ticks=False,
    )


def tally(scenario: Scenario, counts: Mapping[str, Floats]) -> Chart:
    """The thrown events' prompt fractions under the prediction. `counts` holds each event's prompt photons."""
    total = int(scenario.total)
    predicted = psdcore.distribution(scenario, np.arange(total + 1))
    edges, thrown = (np.arange(total + 2) - 0.5) / total, len(counts.get("signal", ()))
    fills, lines, columns = [], [], []
    for role in ROLES:
        name, expected = capitalised(scenario.label(role)), np.exp(getattr(predicted, f"log_{role}"))
        seen = np.bincount(np.asarray(counts.get(role, ()), dtype=int), minlength=total + 1)
        # Until there are enough events to fill the curve, each is a block of fixed height.
        fills.append(area(role, *steps(edges, seen / max(thrown, 10 / expected.max())), 0, 0.4))
        lines.append(line(role, *steps(edges, expected), f"{name}, predicted", size=1.75))
        columns += [Column(f"{name}, thrown", seen.astype(float)), Column(f"{name}, expected", expected * thrown)]
    return Chart(
        f"The prompt fractions of {thrown:,} event{'s' * (thrown != 1)} of each class",
        Axis("Prompt fraction", 0, 1),
        linear_axis("Share of the events", 0, *(each.y for each in lines), headroom=0.25, parts=6),
        (*fills, *lines),
        (Column("Prompt fraction", np.arange(total + 1) / total), *columns),
        bins=(edges,),
    )
