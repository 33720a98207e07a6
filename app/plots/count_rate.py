"""Leakage and efficiency against the count rate."""

from dataclasses import replace

import numpy as np

from psdcore import CountRates, Scenario

from ..text.words import number, with_unit
from .chart import Axis, Chart, Column, Series, area, decades, guide, line, linear_axis, log_axis, points


def totals_in_words(scenario: Scenario, found: CountRates) -> str:
    return f"totals from {number(found.low, 3)} to {with_unit(found.high, scenario.units.total, 3)}"


def count_rate_charts(scenario: Scenario, found: CountRates) -> dict[str, Chart]:
    shown = np.flatnonzero(found.rate > 0)
    shown = shown[found.rate[shown].argsort()]
    if not shown.size:
        return {}
    rate, leakage = np.log10(found.rate[shown]), decades(found.log_background[shown])
    x = Axis("Background count rate (per s)", rate[0] - 0.1, rate[-1] + 0.1, log=True)
    levels = {"With no pile-up": decades(found.log_background_alone)[0]}
    levels |= {} if found.target is None else {"Target": np.log10(found.target)}
    y = log_axis(
        f"Leakage of {scenario.label('background')}", leakage, *(each - 0.1 for each in levels.values()), depth=12
    )
    guides = (
        guide(colour, [x.low, x.high], [level] * 2, label)
        for colour, (label, level) in zip(("background", "ink"), levels.items(), strict=False)
    )
    efficiency, rejected = np.exp(found.log_efficiency[shown]), found.rejected[shown]
    shares = linear_axis("Share of events", 0, 1.05, efficiency, headroom=0.03)
    caption, rejection = f"For {totals_in_words(scenario, found)}.", []
    if found.resolving_time is not None:
        caption += f" Resolving time: {number(found.resolving_time)} ns."
        rejection = [replace(line("muted", rate, rejected, "Rejected by the digitizer"), dash="dashed")]

    def untrusted(axis: Axis) -> Series:
        start = min(np.log10(found.trusted_rate), x.high)
        return area(
            "muted", [start, x.high], [axis.high] * 2, axis.low, 0.15, "Third pulses matter" * bool(start < x.high)
        )

    return {
        "leakage": Chart(
            "Leakage against count rate",
            x,
            y,
            (
                untrusted(y),
                line("background", rate, leakage, "With pile-up"),
                points("background", rate, leakage, size=5),
                *guides,
            ),
            (Column(x.label, rate, True), Column("Leakage", leakage, True)),
            caption=caption,
        ),
        "efficiency": Chart(
            "Efficiency against count rate",
            x,
            shares,
            (
                untrusted(shares),
                line("signal", rate, efficiency, "Signal efficiency, relative to no pile-up"),
                *rejection,
            ),
            (Column(x.label, rate, True), Column("Relative efficiency", efficiency), Column("Rejected", rejected)),
            caption=caption,
        ),
    }
