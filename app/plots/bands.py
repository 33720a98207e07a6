"""The charts against the total."""

from dataclasses import replace

import numpy as np

import psdcore
from psdcore import ROLES, Evaluation, Floats, Scan, Scenario

from ..words import axis_label, capitalised, fraction_name, number, shown_fraction
from .chart import Axis, Chart, Column, Handle, Series, area, decades, guide, line, linear_axis, log_axis, points


def band_totals(scenario: Scenario) -> Floats:
    """What the priors give, stretched to hold the scenario's total."""
    low, high = psdcore.total_range(scenario)
    # Where the total is all baseline noise, a fraction of it means nothing.
    low = max(low, min(2 * float(np.sqrt(scenario.effective_noise.total_variance(np.zeros(1), 0.0)[0])), high / 4))
    # Stretching by powers of two lets a drag reuse one scan.
    if scenario.total > high:
        high = min(high * 2 ** np.ceil(np.log2(scenario.total / high)), scenario.noise.max_total)
    elif 0 < scenario.total < low:
        low /= 2 ** np.ceil(np.log2(low / scenario.total))
    # Nothing changes faster than the noise of the total allows, so a short range needs fewer points.
    resolved = (high - low) / scenario.effective_noise.total_sd(np.array([(low + high) / 2]), 0.0)[0]
    points = np.clip(1.5 * resolved, 30, 60) if scenario.noise.costly else np.clip(2 * resolved, 48, 80)
    return psdcore.default_totals(scenario, low, high, int(points))


def band_charts(scenario: Scenario, scan: Scan) -> dict[str, Chart]:
    """Nothing here depends on the scenario's total; `marked` adds it."""
    x = linear_axis(axis_label("Total", scenario.units.total), scan.total, parts=25)
    return {
        "bands": bands(scenario, scan, x),
        "fractions": fractions(scenario, scan),
        "leakage": leakage(scenario, scan, x),
        "merit": merit(scan, x),
        "spectrum": spectrum(scenario, scan, x),
    }


def marked(charts: dict[str, Chart], result: Evaluation) -> dict[str, Chart]:
    """With the total as a line to drag, and its results as points."""
    total = result.total
    extra = {
        "bands": [],
        "leakage": [points(role, total, decades(getattr(result, f"log_{role}"))) for role in ROLES],
        "merit": [points("ink", total, result.figure_of_merit)],
        "spectrum": [],
    }
    return charts | {
        name: replace(
            chart := charts[name],
            series=(*chart.series, guide("muted", [total] * 2, [chart.y.low, chart.y.high], dash="solid"), *added),
            handles=(Handle("total", total, f"Total {number(total)}" if name == "bands" else ""),),
        )
        for name, added in extra.items()
    }


def _traces(scenario: Scenario, role: str, x: Floats, y: Floats) -> list[Series]:
    """Whole-number cuts make results jump from one total to the next, so counts are points on a thin line."""
    count, label = x.size * scenario.noise.whole, capitalised(scenario.label(role))
    return [line(role, x, y, label, size=2 if count else 2.25), points(role, x[:count], y[:count], size=4)]


def bands(scenario: Scenario, scan: Scan, x: Axis) -> Chart:
    total, fills, lines, columns, limits = scan.total, [], [], [], []
    for role in ROLES:
        band, name = getattr(scan, role), capitalised(scenario.label(role))
        centre, sd = shown_fraction(scenario, band.mean / total), band.sd / total
        fills += [area(role, total, centre + width * sd, centre - width * sd, 0.16) for width in (1, 3)]
        lines.append(line(role, total, centre, name))
        columns += [Column(f"{name}, mean", centre), Column(f"{name}, sd", sd)]
        # The bands flare without bound at small totals, which must not set the scale.
        limits += [(centre + side * 3 * sd)[total.size // 3 :] for side in (-1, 1)]
    cut = shown_fraction(scenario, scan.threshold / total)
    limits.append(np.clip(cut[total.size // 3 :], -0.1, 1.1))
    return Chart(
        "The bands narrow as the light grows",
        x,
        linear_axis(capitalised(fraction_name(scenario)), *limits, headroom=0.08),
        (*fills, *lines, Series("line", total, cut, "ink", "Cut", "dotted", 2)),
        (Column(x.label, total), *columns, Column("Cut", cut)),
        caption="Means, with 1 and 3 standard deviations.",
    )


def fractions(scenario: Scenario, scan: Scan) -> Chart:
    curves = psdcore.prompt_fractions(scenario, 0, scan.total[-1])
    values = {role: shown_fraction(scenario, getattr(curves, role)) for role in ROLES}
    x = linear_axis(
        axis_label("Scaled energy", scenario.units.names()["scaled_energy"]), curves.scaled_energy, parts=25
    )
    return Chart(
        f"Mean {fraction_name(scenario)} against energy",
        x,
        linear_axis(capitalised(fraction_name(scenario)), *values.values(), headroom=0.15),
        tuple(line(role, curves.scaled_energy, values[role], capitalised(scenario.label(role))) for role in ROLES),
        (
            Column(x.label, curves.scaled_energy),
            *(Column(capitalised(scenario.label(role)), values[role]) for role in ROLES),
        ),
    )


def leakage(scenario: Scenario, scan: Scan, x: Axis) -> Chart:
    kept, leaked = decades([scan.log_signal, scan.log_background])
    return Chart(
        "Acceptance and leakage",
        x,
        log_axis("Share that passes", 0, kept, leaked),
        (*_traces(scenario, "signal", scan.total, kept), *_traces(scenario, "background", scan.total, leaked)),
        (Column(x.label, scan.total), Column("Acceptance", kept, True), Column("Leakage", leaked, True)),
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
    """Eq. 24. In events if both classes have a rate; otherwise per event of each class."""
    counted = bool(scenario.signal.rate and scenario.background.rate)
    series, columns, lowest = [], [], []
    for role in ROLES:
        events = scenario.expected_events(role) if counted else 1.0
        before = decades(getattr(scan, role).log_total_density + np.log(events))
        after = before + decades(getattr(scan, f"log_{role}"))
        name = capitalised(scenario.label(role))
        series += [guide(role, scan.total, before, "Before the cut" if role == "background" else "")]
        series += _traces(scenario, role, scan.total, after)
        columns += [Column(f"{name}, before the cut", before, True), Column(f"{name}, passing", after, True)]
        lowest += [before, after]
    return Chart(
        "Predicted spectrum",
        x,
        log_axis(f"{'Events' if counted else 'Share'} per unit of total", *lowest, depth=24),
        tuple(series),
        (Column(x.label, scan.total), *columns),
    )
