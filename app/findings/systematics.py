"""The leakage and the expected events under uncertain inputs."""

from collections.abc import Sequence

import numpy as np

import psdcore
from psdcore import QUANTILES, ROLES, CredibleBand, Progress, Scenario, Spread, Systematics

from ..plots.bars import Bars, bar_chart
from ..plots.chart import Axis, Chart, Column, area, decades, line, linear_axis, log_axis
from ..text.labels import field_name
from ..text.limits import limit_caution, log_events_limit
from ..text.words import axis_label, capitalised, events_name, from_log, limit_mark, region_in_words, with_unit
from . import Finding

_RANKED = 8
# A change of a log result that is smaller than this is only the integrals' rounding.
_LEAST_SWING = 1e-5

_Swing = tuple[str, float, float]
"""A field's name, and the log result with that field one sd down and one sd up."""


def effect_name(scenario: Scenario, path: str) -> str:
    return "The fit's parameters together" if path == "covariance" else field_name(scenario, path)


def _quoted(spread: Spread | Systematics) -> list[str]:
    """The mean and the quantiles as text, to two digits if they are steady and otherwise one."""
    return [from_log(each, places=1 + spread.is_steady) for each in (spread.log_mean, *spread.log_quantiles)]


def _sizes(scenario: Scenario, paths: Sequence[str]) -> list[str]:
    sizes = {
        each.field: f"{100 * each.sd:g}%" if each.scale == "relative" else f"{each.sd:g}"
        for each in scenario.uncertainties
    }
    return [sizes.get(path, "as fitted") for path in paths]


def systematics_finding(scenario: Scenario, draws: int | None, seed: int, progress: Progress) -> Finding:
    result = psdcore.systematics(scenario, draws=draws, seed=seed, progress=progress)
    _, least, low, _, high, most = _quoted(result)
    unit, effects = scenario.units.total, result.effects
    names = [effect_name(scenario, effect.field) for effect in effects]
    leakage = ranked(result.log_central, names, [(effect.log_down, effect.log_up) for effect in effects])
    charts = {"ranking": ranking("What matters most", "Leakage", result.log_central, leakage)} if leakage else {}
    columns = {key: [getattr(effect, key) for effect in effects] for key in ("field", "log_down", "log_up")}
    columns["sd"] = _sizes(scenario, columns["field"])
    keys = "threshold", "log_central", "log_mean", "mean_error", "log_quantiles", "share_invalid", "draws"
    record, counts = {key: getattr(result, key) for key in keys} | {"quantiles": QUANTILES}, []
    for role in ROLES:
        if (spread := getattr(result, f"{role}_events")) is not None:
            pairs, name = [getattr(effect, f"log_{role}_events") for effect in effects], events_name(scenario, role)
            swings = ranked(spread.log_central, names, pairs)
            limit = log_events_limit(scenario) if role == "background" else None
            counts.append(_count_in_words(name, spread, swings, len(effects), limit_mark(spread.log_central, limit)))
            if swings:
                charts[f"{role}_events"] = ranking(
                    f"What moves the count of {name}", "Events that pass", spread.log_central, swings
                )
            columns |= {
                f"log_{role}_events_{side}": [pair[index] for pair in pairs]
                for index, side in enumerate(("down", "up"))
            }
            record[f"{role}_events"] = vars(spread)
    return Finding(
        _lead(result, leakage),
        (
            f"With 68% credibility it lies between {low} and {high}, and with 95% between {least} and {most}."
            * bool(leakage),
            *counts,
            f"The counts are for {region_in_words(scenario, *scenario.region.edges())}." * bool(counts),
            f"The total stays at {with_unit(scenario.total, unit)} and the cut at {with_unit(result.threshold, unit)}. "
            f"There were {result.draws:,} draws, with seed {seed}.",
        ),
        (
            limit_caution(scenario),
            "Some figures move by over 3% when half of the draws are left out, and have one digit. Ask for more draws."
            * any(not each.is_steady for each in (result, result.signal_events, result.background_events) if each),
            f"{result.share_invalid:.0%} of the draws left a field's bounds and were dropped."
            * (result.share_invalid > 0),
            "The expected events were left out: the region spans too many whole totals. Narrow it."
            * (not counts and scenario.has_any_rate()),
        ),
        charts
        | {
            "total": _band(scenario, result.against_total, axis_label("Total", unit), "against the total"),
            "threshold": _band(
                scenario, result.against_threshold, axis_label("Threshold", unit), "against the threshold"
            ),
        },
        {"Leakage with each uncertainty one sd down and up": columns},
        record,
    )


def ranked(log_central: float, names: Sequence[str], pairs: Sequence[tuple[float, float]]) -> list[_Swing]:
    """The swings of the fields that move the quantity at all, largest first."""
    ends = np.maximum(np.where(np.isnan(pairs), log_central, pairs), -1e6)
    sizes = np.abs(ends - max(log_central, -1e6)).sum(axis=1)
    return [
        (names[index], ends[index, 0], ends[index, 1])
        for index in np.argsort(-sizes, kind="stable")
        if sizes[index] > _LEAST_SWING
    ]


def _matters_most(swings: list[_Swing], uncertainties: int) -> str:
    return f" {swings[0][0]} matters most." if swings and uncertainties > 1 else ""


def _lead(result: Systematics, swings: list[_Swing]) -> str:
    if not swings:
        return f"These uncertainties leave the leakage at {from_log(result.log_central)}."
    return (
        f"Averaged over the uncertainties the leakage is {_quoted(result)[0]}, against "
        f"{from_log(result.log_central)} without them.{_matters_most(swings, len(result.effects))}"
    )


def _count_in_words(name: str, spread: Spread, swings: list[_Swing], uncertainties: int, mark: str) -> str:
    if not swings:
        return f"{capitalised(name)} that pass: {from_log(spread.log_central)}{mark}, whatever these uncertainties."
    mean, _, low, _, high, _ = _quoted(spread)
    return (
        f"{capitalised(name)} that pass: {mean} on average, against {from_log(spread.log_central)} without "
        f"uncertainties{mark}, and between {low} and {high} with 68% credibility.{_matters_most(swings, uncertainties)}"
    )


def ranking(title: str, quantity: str, log_central: float, swings: list[_Swing]) -> Chart:
    swings, centre = swings[:_RANKED], float(decades(max(log_central, -1e6))[0])
    ends = decades([swing[1:] for swing in swings])
    ends = np.where(ends < -4e5, centre, ends)
    reach = max(np.abs(ends - centre).max(), 0.1) * 1.15
    # A log axis this short would have a single tick.
    if not (log := bool(reach > 0.35)):
        ends, centre, quantity = 100 * (10 ** (ends - centre) - 1), 0.0, f"{quantity}, change in %"
        reach = 1.15 * max(np.abs(ends).max(), 0.01)
    x = Axis(quantity, centre - reach, centre + reach, log=log)
    down, up = Bars("1 sd down", ends[:, 0], "muted", 0.45), Bars("1 sd up", ends[:, 1])
    return bar_chart(title, x, [swing[0] for swing in swings], down, up, start=centre)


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
