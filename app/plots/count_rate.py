"""Leakage and efficiency against the count rate."""

import numpy as np

from psdcore import CountRates, Scenario

from .chart import Axis, Chart, Column, Series, area, decades, guide, line, linear_axis, log_axis, points


def count_rate_charts(scenario: Scenario, found: CountRates) -> dict[str, Chart]:
    shown = np.flatnonzero(found.rate > 0)
    shown = shown[found.rate[shown].argsort()]
    if not shown.size:
        return {}
    rate, leakage = np.log10(found.rate[shown]), decades(found.log_background[shown])
    x = Axis("Background count rate (per s)", rate[0] - 0.1, rate[-1] + 0.1, log=True)
    levels = {"With no pile-up": decades(found.log_background_alone)[0]}
    levels |= {} if found.target is None else {"Target": np.log10(found.target)}
    y = log_axis(f"Leakage of {scenario.label('background')}", leakage, *levels.values(), depth=12)
    guides = (
        guide(colour, [x.low, x.high], [level] * 2, label)
        for colour, (label, level) in zip(("background", "ink"), levels.items(), strict=False)
    )
    efficiency, rejected = np.exp(found.log_efficiency[shown]), found.rejected[shown]
    shares = linear_axis("Share", 0, 1.05, efficiency, headroom=0.03)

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
            (untrusted(y), *guides, line("background", rate, leakage), points("background", rate, leakage, size=5)),
            (Column(x.label, rate, True), Column("Leakage", leakage, True)),
        ),
        "efficiency": Chart(
            "Efficiency against count rate",
            x,
            shares,
            (
                untrusted(shares),
                line("signal", rate, efficiency, "Efficiency, over that with no pile-up"),
                line("muted", rate, rejected, "Rejected by the digitizer"),
            ),
            (Column(x.label, rate, True), Column("Relative efficiency", efficiency), Column("Rejected", rejected)),
        ),
    }
