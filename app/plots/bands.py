"""The charts against the total."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np

import psdcore
from psdcore import ROLES, Evaluation, Floats, Scan, Scenario

from ..text.words import axis_label, capitalised, edges_in_words, fraction_name, number, shown_fraction
from .chart import Axis, Chart, Column, Handle, Series, area, decades, guide, line, linear_axis, log_axis, points
from .populations import class_label, log_columns, pileup_columns, pileup_lines, run_limit, styles, thin_lines
from .priors import priors
from .zoom import Zoom

# Among several populations, a band is drawn where its density of totals is within this many e-folds of its peak.
_DRAWN_DEPTH = 10.0
AGAINST_TOTAL = ("bands", "leakage", "merit", "spectrum")


def band_totals(scenario: Scenario, zooms: Mapping[str, Zoom] | None = None, *, log: bool = False) -> Floats:
    """The totals to plot: the priors' range, stretched to hold the scenario's total and the start of its region.

    The points are denser wherever a plot against the total is zoomed in.
    """
    low, high = psdcore.total_range(scenario)
    # Where the total is all baseline noise, a fraction of it means nothing.
    low = max(low, min(2 * float(np.sqrt(scenario.effective_noise.total_variance(np.zeros(1), 0.0)[0])), high / 4))
    # Stretching by powers of two lets a drag reuse one scan.
    if (last := max(scenario.total, scenario.region.low or 0)) > high:
        high = min(high * 2 ** np.ceil(np.log2(last / high)), scenario.noise.max_total)
    if 0 < scenario.total < low:
        low /= 2 ** np.ceil(np.log2(low / scenario.total))
    # Nothing changes faster than the noise of the total allows, so a short range needs fewer points.
    resolved = (high - low) / scenario.effective_noise.total_sd(np.array([(low + high) / 2]), 0.0)[0]
    points = np.clip(1.5 * resolved, 30, 60) if scenario.noise.costly else np.clip(2 * resolved, 48, 80)
    # Each shape part is an integral of its own.
    points = min(points, 48) if any(member.population.shape for member in scenario.members()) else points
    totals = psdcore.default_totals(scenario, low, high, int(points))
    spans = [zoom.span_of(totals) for name, zoom in (zooms or {}).items() if name in AGAINST_TOTAL]
    # A log axis gives much of its width to the first few totals.
    spans += [(totals[0], totals[totals.size // 5])] * log
    added = [psdcore.default_totals(scenario, *span, points=int(points) // 2) for span in spans if span]
    return np.unique(np.concatenate([totals, *added]))


def band_charts(scenario: Scenario, scan: Scan) -> dict[str, Chart]:
    """The Bands tab's charts, without the scenario's total or region, which `marked` and `with_region` add."""
    x = linear_axis(axis_label("Total", scenario.units.total), scan.total, parts=25)
    unused = {"total": 0.0, "cut": None, "run": None, "sources": ()}
    of_fractions, of_priors = _whatever_the_cut(scenario.model_copy(update=unused), float(scan.total[-1]))
    return {
        "bands": bands(scenario, scan, x),
        "fractions": of_fractions,
        "leakage": leakage(scenario, scan, x),
        "merit": merit(scan, x),
        "priors": of_priors,
        "spectrum": spectrum(scenario, scan, x),
    }


@lru_cache(maxsize=8)
def _whatever_the_cut(scenario: Scenario, highest_total: float) -> tuple[Chart, Chart]:
    return fractions(scenario, highest_total), priors(scenario)


def charts_against_total(scenario: Scenario) -> dict[str, Chart]:
    """The Bands tab's charts for a file or a lesson, where the region is shown but cannot be dragged."""
    charts = band_charts(scenario, psdcore.scan(scenario, band_totals(scenario)))
    if scenario.region.is_open():
        return charts
    return {name: replace(chart, handles=()) for name, chart in with_region(charts, scenario).items()}


def marked(charts: dict[str, Chart], result: Evaluation) -> dict[str, Chart]:
    """The charts with the total as a line to drag, and its results as points."""
    total = result.total
    extra = {
        "bands": [],
        "leakage": [points(role, total, decades(getattr(result, f"log_{role}"))) for role in ROLES],
        "merit": [points("ink", total, result.figure_of_merit)],
        "spectrum": [],
    }
    charts = charts | {
        "leakage": charts["leakage"].with_row(total, *decades([result.log_signal, result.log_background])),
        "merit": charts["merit"].with_row(total, result.figure_of_merit),
    }
    return charts | {
        name: replace(
            chart := charts[name],
            series=(*chart.series, guide("muted", [total] * 2, [chart.y.low, chart.y.high], dash="solid"), *added),
            handles=(*chart.handles, Handle("total", total, f"Total {number(total)}" if name == "bands" else "")),
        )
        for name, added in extra.items()
    }


def with_region(charts: dict[str, Chart], scenario: Scenario) -> dict[str, Chart]:
    """The charts with the totals outside the region shaded, and its edges as handles on the chart of the bands."""
    shaded = {}
    for name in AGAINST_TOTAL:
        x, y = (chart := charts[name]).x, chart.y
        low, high = np.clip(scenario.region.edges(), x.low, x.high).tolist()
        label = "Outside the region" * (name == "bands" and (low, high) != (x.low, x.high))
        shades = (
            area("muted", ends, [y.high] * 2, y.low, 0.2, words)
            for ends, words in (([x.low, low], label), ([high, x.high], ""))
        )
        edges = zip(("low", "high"), ("From", "To"), (low, high), edges_in_words(*scenario.region.edges()), strict=True)
        handles = (
            Handle(f"region.{key}", place, word if getattr(scenario.region, key) is None else f"{word} {edge}")
            for key, word, place, edge in edges
        )
        shaded[name] = replace(chart, series=(*chart.series, *shades), handles=tuple(handles) * (name == "bands"))
    return charts | shaded


def _traces(scenario: Scenario, role: str, x: Floats, y: Floats) -> list[Series]:
    """A class's curve. Counts get points on a thin line, since whole-number cuts make the results jump."""
    count, label = x.size * scenario.noise.is_discrete, class_label(scenario, role)
    return [line(role, x, y, label, size=2 if count else 2.25), points(role, x[:count], y[:count], size=4)]


def bands(scenario: Scenario, scan: Scan, x: Axis) -> Chart:
    total, fills, lines, columns, limits = scan.total, [], [], [], []
    # The bands flare without bound at small totals, which must not set the scale.
    scaled = np.sqrt(total) >= (2 * np.sqrt(total[0]) + np.sqrt(total[-1])) / 3
    for band, style in zip(scan.populations, styles(scenario), strict=True):
        seen = style.is_alone | (band.log_total_density > band.log_total_density.max() - _DRAWN_DEPTH)
        if not style.is_alone and band.log_total_density.max() + np.log(total[-1]) < -3 * _DRAWN_DEPTH:
            seen[:] = False
        centre, sd = shown_fraction(scenario, band.mean / total), band.sd / total
        drawn = np.maximum.accumulate(seen) & np.maximum.accumulate(seen[::-1])[::-1]
        for reach in (sd * seen, 3 * sd * seen):
            fills.append(area(style.colour, total[drawn], (centre + reach)[drawn], (centre - reach)[drawn], 0.16))
        centre, sd = np.where(seen, [centre, sd], np.nan)
        lines.append(style.line(total, centre))
        columns += [Column(f"{style.label}, mean", centre), Column(f"{style.label}, sd", sd)]
        limits += [(centre + side * 3 * sd * scaled)[scaled | (not style.is_alone)] for side in (-1, 1)]
        limits.append(centre)
    piled = [scan.populations[first].pileup for first in (0, len(scenario.signal))]
    centres = [(total, shown_fraction(scenario, band.mean / total)) if band else None for band in piled]
    lines += pileup_lines(centres)
    columns += [Column(f"Piled-up {role}, mean", each[1]) for role, each in zip(ROLES, centres, strict=True) if each]
    limits += [each[1][scaled] for each in centres if each]
    for name, edge, colour in (("Cut", scan.threshold, "ink"), ("Far edge", scan.far_edge, "muted")):
        if edge is not None:
            fraction = shown_fraction(scenario, edge / total)
            lines.append(Series("line", total, fraction, colour, name, "dotted", 2))
            columns.append(Column(name, fraction))
            limits.append(np.clip(fraction[scaled], -0.1, 1.1))
    return Chart(
        "The bands narrow as the light grows",
        x,
        linear_axis(capitalised(fraction_name(scenario)), *limits, headroom=0.08),
        (*fills, *lines),
        (Column(x.label, total), *columns),
        caption="Means, with 1 and 3 standard deviations.",
    )


def fractions(scenario: Scenario, highest_total: float) -> Chart:
    curves = psdcore.prompt_fractions(scenario, 0, highest_total)
    values = list(zip(styles(scenario), shown_fraction(scenario, curves.fractions), strict=True))
    x = linear_axis(
        axis_label("Scaled energy", scenario.units.names()["scaled_energy"]), curves.scaled_energy, parts=25
    )
    return Chart(
        f"Mean {fraction_name(scenario)} against energy",
        x,
        linear_axis(capitalised(fraction_name(scenario)), *(each for _, each in values), headroom=0.15),
        tuple(style.line(curves.scaled_energy, each) for style, each in values),
        (Column(x.label, curves.scaled_energy), *(Column(style.label, each) for style, each in values)),
    )


def leakage(scenario: Scenario, scan: Scan, x: Axis) -> Chart:
    kept, leaked = decades([scan.log_signal, scan.log_background])
    parts = decades([each.log_contribution for each in scan.populations])
    thin = thin_lines(scenario, ((scan.total, each) for each in parts))
    piled = [None, scan.log_pileup("background")]
    thin += pileup_lines(None if each is None else (scan.total, decades(each)) for each in piled)
    limit, of_limit = run_limit(scan.total, scan.log_background_limit)
    return Chart(
        "Acceptance and leakage",
        x,
        log_axis("Share that passes", 0, kept, leaked),
        (
            *thin,
            *_traces(scenario, "signal", scan.total, kept),
            *_traces(scenario, "background", scan.total, leaked),
            *limit,
        ),
        (
            Column(x.label, scan.total),
            Column("Acceptance", kept, True),
            Column("Leakage", leaked, True),
            *log_columns(scenario, parts),
            *pileup_columns(piled),
            *of_limit,
        ),
    )


def merit(scan: Scan, x: Axis) -> Chart:
    return Chart(
        "Figure of merit",
        x,
        linear_axis("Separation / sum of FWHM", 0, scan.figure_of_merit, headroom=0.05, parts=6),
        (line("muted", scan.total, scan.figure_of_merit),),
        (Column(x.label, scan.total), Column("Figure of merit", scan.figure_of_merit)),
    )


def spectrum(scenario: Scenario, scan: Scan, x: Axis) -> Chart:
    """The predicted spectrum (Eq. 24): in events if both classes have a rate, and otherwise per event of each."""
    counted = all(map(scenario.expected_events, ROLES))
    series, columns, lowest, parts = [], [], [], []
    for role in ROLES:
        events = scenario.expected_events(role) if counted else 1.0
        before = decades(getattr(scan, role).log_total_density + np.log(events))
        after = before + decades(getattr(scan, f"log_{role}"))
        name = class_label(scenario, role)
        parts += [before + decades(each.log_contribution) for each in scan.populations if each.role == role]
        series += [guide(role, scan.total, before, f"{capitalised(role)}, uncut")]
        series += _traces(scenario, role, scan.total, after)
        columns += [Column(f"{name}, before the cut", before, True), Column(f"{name}, passing", after, True)]
        lowest += [before, after]
    return Chart(
        "Predicted spectrum",
        x,
        log_axis(f"{'Events' if counted else 'Share'} per unit of total", *lowest, depth=24),
        (*thin_lines(scenario, ((scan.total, each) for each in parts)), *series),
        (Column(x.label, scan.total), *columns, *log_columns(scenario, parts)),
    )
