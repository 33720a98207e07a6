"""Pulses with their gates, and the map of leakage around the best gates."""

from dataclasses import replace

import numpy as np

import psdcore
from psdcore import ROLES, GateSearch, Scenario

from ..text.words import energy_in_words, number
from .chart import Axis, Chart, Column, Handle, area, decades, guide, log_axis, points
from .maps import map_chart
from .populations import styles


def has_pulses(scenario: Scenario) -> bool:
    return all(getattr(scenario, role)[0].has_pulse for role in ROLES)


def pulses(scenario: Scenario) -> Chart:
    shapes = psdcore.pulse_shapes(scenario)
    assert scenario.gates is not None
    pairs = zip(styles(scenario), shapes.log_light, strict=True)
    time, drawn = np.log10(shapes.time), [(style, decades(logs)) for style, logs in pairs if logs is not None]
    x = Axis("Time (ns)", np.floor(time[0]), np.ceil(time[-1] * 2) / 2, log=True)
    y = log_axis("Share of the light per ns", *(logs for _, logs in drawn), depth=8)
    chart = Chart(
        "The gates divide each pulse into prompt and late light",
        x,
        y,
        tuple(style.line(time, logs) for style, logs in drawn),
        (Column(x.label, time, True), *(Column(style.label, logs, True) for style, logs in drawn)),
        caption=f"At {energy_in_words(scenario, shapes.scaled_energy)}.",
    )
    return with_gates(chart, scenario.gates.prompt, scenario.gates.total)


def with_gates(chart: Chart, prompt_gate: float, total_gate: float) -> Chart:
    """Shade the prompt and late windows on a chart against log time, and add handles to drag both gates."""
    (prompt, total), x, y = np.log10([prompt_gate, total_gate]), chart.x, chart.y
    return replace(
        chart,
        series=(
            area("muted", [x.low, prompt], [y.high] * 2, y.low, 0.2, "Prompt"),
            area("muted", [prompt, total], [y.high] * 2, y.low, 0.08, "Late"),
            *chart.series,
            *(guide("ink", [gate] * 2, [y.low, y.high], dash="solid") for gate in (prompt, total)),
        ),
        handles=(
            Handle("gates.prompt", prompt, f"Prompt {number(prompt_gate)} ns"),
            Handle("gates.total", total, f"Total {number(total_gate)} ns"),
        ),
    )


def gate_map(search: GateSearch, before: Scenario) -> Chart:
    marks = [
        points(colour, np.log10(gates.prompt), np.log10(gates.total), label, 11)
        for colour, gates, label in (("ink", before.gates, "Before"), ("background", search.scenario.gates, "Best"))
        if gates
    ]
    return map_chart(
        "Leakage around the best gates",
        Column("Prompt gate (ns)", np.log10(search.prompt_gates), True),
        Column("Total gate (ns)", np.log10(search.total_gates), True),
        Column("Leakage", decades(search.log_background_map), True),
        marks,
    )
