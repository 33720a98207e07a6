"""The leakage under uncertain inputs."""

import numpy as np

import psdcore
from psdcore import QUANTILES, ROLES, CredibleBand, Progress, Scenario, Systematics

from ..plots.chart import Axis, Chart, Column, Note, area, decades, guide, line, linear_axis, log_axis
from ..words import axis_label, capitalised, from_log, with_unit
from . import Finding
from .trade import field_name

_RANKED = 8


def effect_name(scenario: Scenario, path: str) -> str:
    return "The fit's parameters together" if path == "covariance" else field_name(scenario, path)


def systematics_finding(scenario: Scenario, draws: int, seed: int, progress: Progress) -> Finding:
    result = psdcore.systematics(scenario, draws=draws, seed=seed, progress=progress)
    least, low, _, high, most = map(from_log, result.log_quantiles)
    unit, effects = scenario.units.total, result.effects
    names = "threshold", "log_central", "log_mean", "mean_error", "log_quantiles", "share_invalid"
    return Finding(
        f"Averaged over the uncertainties the leakage is {from_log(result.log_mean)}, against "
        f"{from_log(result.log_central)} without them."
        + f" {effect_name(scenario, effects[0].field)} matters most."
        * (len(effects) > 1),
        (
            f"With 68% credibility it lies between {low} and {high}, and with 95% between {least} and {most}.",
            f"The total stays at {with_unit(scenario.total, unit)} and the cut at {with_unit(result.threshold, unit)}. "
            f"The average is good to about {max(result.mean_error, 0.01):.0%}, from {draws:,} draws with seed {seed}.",
        ),
        (
            f"{result.share_invalid:.0%} of the draws left a field's bounds and were dropped."
            * (result.share_invalid > 0),
        ),
        {
            "ranking": _ranking(scenario, result),
            "total": _band(scenario, result.against_total, axis_label("Total", unit), "against the total"),
            "threshold": _band(
                scenario, result.against_threshold, axis_label("Threshold", unit), "against the threshold"
            ),
        },
        {
            "Leakage with each uncertainty one sd down and up": {
                key: [getattr(effect, key) for effect in effects] for key in ("field", "log_down", "log_up")
            }
        },
        {name: getattr(result, name) for name in names} | {"quantiles": QUANTILES},
    )


def _ranking(scenario: Scenario, result: Systematics) -> Chart:
    effects, centre = result.effects[:_RANKED], float(decades(max(result.log_central, -1e6))[0])
    ends = np.nan_to_num(decades([[each.log_down, each.log_up] for each in effects]), nan=centre, neginf=centre)
    reach = max(np.abs(ends - centre).max(), 0.1) * 1.15
    x, rows = Axis("Leakage", centre - reach, centre + reach, log=True), -np.arange(len(effects), dtype=float)
    bars = [
        area(colour, [centre, end], [row + 0.1] * 2, row - 0.3, opacity, label if row == 0 else "")
        for row, pair in zip(rows, ends, strict=True)
        for end, (colour, opacity, label) in zip(
            pair, (("muted", 0.45, "1 sd down"), ("background", 0.8, "1 sd up")), strict=True
        )
    ]
    y = Axis("", rows[-1] - 0.55, 0.6)
    return Chart(
        "What matters most",
        x,
        y,
        (*bars, guide("ink", [centre] * 2, [y.low, y.high], dash="solid")),
        (Column("1 sd down", ends[:, 0], True), Column("1 sd up", ends[:, 1], True), Column("Rank", 1 - rows)),
        notes=tuple(
            Note(centre + reach / 80, row + 0.3, effect_name(scenario, each.field), "left")
            for row, each in zip(rows, effects, strict=True)
        ),
        y_ticks=False,
    )


def _band(scenario: Scenario, band: CredibleBand, label: str, title: str) -> Chart:
    series, columns = [], []
    for role in ROLES:
        logs, name = decades(getattr(band, f"log_{role}")), capitalised(scenario.label(role))
        series += [area(role, band.x, logs[-1 - index], logs[index], 0.2) for index in (0, 1)]
        series.append(line(role, band.x, logs[2], name))
        columns += [Column(f"{name}, {level:.1%}", row, True) for level, row in zip(QUANTILES, logs, strict=True)]
    return Chart(
        f"Credible bands {title}",
        linear_axis(label, band.x, parts=25),
        log_axis("Share that passes", 0, *(column.values for column in columns)),
        tuple(series),
        (Column(label, band.x), *columns),
        caption="Median, 68% and 95%.",
    )
