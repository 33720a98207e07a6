"""The charts of one total."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

import psdcore
from psdcore import ROLES, Evaluation, Floats, Scenario

from ..text.words import axis_label, number
from .chart import (
    Axis,
    Chart,
    ChartsFor,
    Column,
    Handle,
    Series,
    area,
    decades,
    guide,
    line,
    linear_axis,
    log_axis,
    points,
    stems,
    steps,
)
from .populations import class_label, log_columns, pileup_columns, pileup_lines, run_limit, styles, thin_lines
from .zoom import Zoom

_POINTS, _ENERGIES, _SLOW_ENERGIES = 140, 90, 64


def explore_charts(
    scenario: Scenario, result: Evaluation, zooms: Mapping[str, Zoom] | None = None, **scales: str
) -> dict[str, Chart]:
    return charts_near(scenario, result, zooms, **scales)(result)


def charts_near(
    scenario: Scenario,
    near: Evaluation,
    zooms: Mapping[str, Zoom] | None = None,
    *,
    roc_scale: str = "log",
    density_scale: str = "linear",
) -> ChartsFor:
    """Computes the curves. Their charts then follow at once, for `near` or for the same result with more digits."""
    sketch = psdcore.Sketch(scenario)
    found = sketch.roc(_prompt_grid(scenario, sketch.default_thresholds(_POINTS), near))
    if zooms and (finer := _finer_grid(scenario, found, zooms)).size > found.threshold.size:
        found = sketch.roc(finer)
    density, at_cut = sketch.distribution(found.threshold), found.threshold == near.threshold
    posteriors = sketch.posteriors(near.threshold, _SLOW_ENERGIES if scenario.noise.costly else _ENERGIES)

    def charts_for(result: Evaluation) -> dict[str, Chart]:
        # At the cut, the read-out has the headline's own digits.
        names = "threshold", "log_signal", "log_background"
        curve = replace(
            found, **{name: np.where(at_cut, getattr(result, name), getattr(found, name)) for name in names}
        )
        return {
            "distributions": distributions(scenario, result, density, log=density_scale == "log"),
            "posterior": posterior(scenario, result, posteriors),
            "threshold": against_threshold(scenario, result, curve),
            "roc": roc(scenario, result, curve, log=roc_scale == "log"),
            "energy": against_energy(scenario, result, posteriors),
        }

    return charts_for


def _prompt_grid(scenario: Scenario, grid: Floats, result: Evaluation) -> Floats:
    """The grid across both classes, stretched to hold the cut too unless it is very far from them."""
    step, span = grid[1] - grid[0], grid[-1] - grid[0]
    if not grid[0] <= result.threshold <= grid[-1]:
        cut = np.clip(result.threshold, grid[0] - 2 * span, grid[-1] + 2 * span)
        low, high = min(grid[0], cut - span / 10), max(grid[-1], cut + span / 10)
        if scenario.noise.is_discrete:
            return np.arange(np.floor(low), high + step, np.ceil((high - low) / _POINTS))
        grid = np.linspace(low, high, _POINTS)
    if not scenario.noise.is_discrete and grid[0] <= result.threshold <= grid[-1]:
        # So that the read-out gives the working point exactly.
        grid[np.abs(grid - result.threshold).argmin()] = result.threshold
    return grid


def _finer_grid(scenario: Scenario, curve: psdcore.Roc, zooms: Mapping[str, Zoom]) -> Floats:
    """The curve's thresholds, with more wherever a plot is zoomed in."""
    drawn_at = {"distributions": None, "threshold": None, "roc": decades(curve.log_background)}
    spans = [zooms[name].span_of(curve.threshold, along) for name, along in drawn_at.items() if name in zooms]
    added = np.ravel([np.linspace(*span, _POINTS // 2) for span in spans if span])
    return np.union1d(curve.threshold, np.round(added) if scenario.noise.is_discrete else added)


def _prompt_axis(name: str, scenario: Scenario, grid: Floats) -> Axis:
    return linear_axis(axis_label(name, scenario.units.total), grid, parts=20)


def _outline(scenario: Scenario, x: Floats, y: Floats, offset: float = -0.5) -> tuple[Floats, Floats]:
    """The curve to draw: steps for counts, and otherwise x and y as they are."""
    if not scenario.noise.is_discrete:
        return x, y
    widths = np.diff(x, prepend=2 * x[0] - x[1], append=2 * x[-1] - x[-2])
    return steps(np.append(x, x[-1] + widths[-1]) + offset * widths, y)


def distributions(scenario: Scenario, result: Evaluation, density: psdcore.Distribution, *, log: bool) -> Chart:
    grid = density.prompt
    logs = decades([density.log_signal, density.log_background])
    heights, label = (logs if log else 10**logs, "Probability" if scenario.noise.is_discrete else "Probability density")
    parts = np.vstack([density.log_signal_contributions, density.log_background_contributions])
    # On a linear scale a rare population would be invisible at its true height.
    own = np.exp(parts - np.maximum([[each.log_share] for each in result.populations], -1e9))
    depth = 3 - max(min(decades(result.log_background)[0], -4), -300)
    x = _prompt_axis("Prompt integral", scenario, grid)
    y = log_axis(label, logs, depth=depth) if log else linear_axis(label, 0, heights, own, headroom=0.12, parts=6)

    sign = 1 if result.signal_side == "above" else -1
    # The passing range, as thresholds times the sign. A cut past its far edge leaves none.
    edges = np.maximum.accumulate(
        [sign * result.threshold, np.inf if result.far_edge is None else sign * result.far_edge]
    )
    edges = sign * (np.floor(edges + 1e-9) + 0.5 if scenario.noise.is_discrete else edges)
    # Far beneath the axis, which a pin may stretch.
    fills, lines, floor = [], [], y.low - 1e4 * log
    for role, height in zip(ROLES, heights, strict=True):
        along, up = _outline(scenario, grid, height)
        first, last = np.clip(np.sort(edges), along[0], along[-1])
        at_ends = np.interp([first + 1e-6, last - 1e-6], along, np.maximum(up, floor))
        top = np.where(along <= first, at_ends[0], np.where(along >= last, at_ends[1], up))
        fills.append(area(role, np.clip(along, first, last), top, floor, 0.22 if role == "signal" else 0.45))
        lines.append(line(role, along, up, class_label(scenario, role)))
    drawn = decades(parts) if log else own
    thin = thin_lines(scenario, (_outline(scenario, grid, each) for each in drawn))
    piled = density.log_signal_pileup, density.log_background_pileup
    thin_piled = pileup_lines(
        None if each is None else _outline(scenario, grid, decades(each) if log else np.exp(each)) for each in piled
    )
    far = [] if result.far_edge is None else [guide("ink", [result.far_edge] * 2, [y.low, y.high], "Far edge")]
    return Chart(
        "The cut divides two overlapping distributions",
        x,
        y,
        (*fills, *thin, *lines, *thin_piled, *far, guide("ink", [result.threshold] * 2, [y.low, y.high], dash="solid")),
        (
            Column(x.label, grid),
            *_class_columns(scenario, logs),
            *log_columns(scenario, decades(parts)),
            *pileup_columns(piled),
        ),
        (Handle("threshold", result.threshold, f"Cut {number(result.threshold)}"),),
        caption="Shaded events pass." + " Each population is scaled to unit area." * bool(thin and not log),
        hint="Drag the cut.",
    )


def _class_columns(scenario: Scenario, logs: Floats) -> list[Column]:
    return [Column(class_label(scenario, role), values, True) for role, values in zip(ROLES, logs, strict=True)]


def _energy_axis(scenario: Scenario, posteriors: psdcore.Posteriors) -> Axis:
    label = axis_label("Deposited energy", scenario.units.energy)
    return linear_axis(label, posteriors.signal.energy, posteriors.background.energy, parts=20)


def _energy_columns(scenario: Scenario, x: Axis, posteriors: psdcore.Posteriors, name: str) -> tuple[Column, ...]:
    """Read-out columns on the union of both classes' energies, with NaN outside a class's own range."""
    classes = posteriors.signal, posteriors.background
    energy = np.union1d(*(events.energy for events in classes))
    logs = np.array([
        np.interp(energy, events.energy, np.maximum(getattr(events, name), -1e12), np.nan, np.nan)
        for events in (*classes, *posteriors.populations)
    ])  # fmt: skip
    logs = decades(np.where(logs <= -1e9, -np.inf, logs))
    own = [
        Column(style.label, each, True)
        for style, each in zip(styles(scenario), logs[2:], strict=True)
        if not style.is_alone
    ]
    return Column(x.label, energy), *_class_columns(scenario, logs[:2]), *own


def posterior(scenario: Scenario, result: Evaluation, posteriors: psdcore.Posteriors) -> Chart:
    x, classes = _energy_axis(scenario, posteriors), (posteriors.signal, posteriors.background)
    densities = [np.exp(events.log_density) for events in classes]
    background = posteriors.background
    leaking = np.zeros(0)
    if result.log_background > -np.inf and densities[1].any():
        leaking = np.exp(background.log_density + background.log_acceptance - result.log_background)
    # Beside a density, a line of probability 1 is as tall as the density's peak.
    peak = max(density.max() for density in densities)
    label = "Posterior density" if peak else "Posterior probability"
    series: list[Series] = [area("background", background.energy[: leaking.size], leaking, 0, 0.25, "Those that leak")]
    for role, events, density in zip(ROLES, classes, densities, strict=True):
        shown = (events.line_energy >= x.low) & (events.line_energy <= x.high)
        along, up = stems(events.line_energy[shown], 0, np.exp(events.log_line_probability[shown]) * (peak or 1))
        curve = density if density.any() else density * np.nan
        series.append(line(role, [*events.energy, np.nan, *along], [*curve, np.nan, *up], class_label(scenario, role)))
    series[1:1] = thin_lines(scenario, ((each.energy, np.exp(each.log_density)) for each in posteriors.populations))
    return Chart(
        "Many energies give this total",
        x,
        linear_axis(label, 0, *(each.y for each in series), headroom=0.05, parts=6),
        tuple(series),
        _energy_columns(scenario, x, posteriors, "log_density"),
    )


def against_energy(scenario: Scenario, result: Evaluation, posteriors: psdcore.Posteriors) -> Chart:
    x, classes = _energy_axis(scenario, posteriors), (posteriors.signal, posteriors.background)
    lines = [
        line(role, events.energy, decades(events.log_acceptance), class_label(scenario, role))
        for role, events in zip(ROLES, classes, strict=True)
    ]
    thin = thin_lines(scenario, ((each.energy, decades(each.log_acceptance)) for each in posteriors.populations))
    mean = guide("background", [x.low, x.high], decades([result.log_background] * 2), "Posterior mean leakage")
    return Chart(
        "Each energy passes at its own rate",
        x,
        log_axis("Acceptance", 0, *(each.y for each in (*lines, *thin))),
        (mean, *thin, *lines),
        _energy_columns(scenario, x, posteriors, "log_acceptance"),
    )


def _working_points(result: Evaluation, x: float) -> list[Series]:
    return [points(role, x, decades(getattr(result, f"log_{role}"))) for role in ROLES]


def against_threshold(scenario: Scenario, result: Evaluation, curve: psdcore.Roc) -> Chart:
    logs = decades([curve.log_signal, curve.log_background])
    x, y = _prompt_axis("Threshold", scenario, curve.threshold), log_axis("Acceptance", 0, logs)
    offset = 0 if result.signal_side == "above" else -1
    lines = [
        line(role, *_outline(scenario, curve.threshold, each, offset), class_label(scenario, role))
        for role, each in zip(ROLES, logs, strict=True)
    ]
    parts = decades(np.vstack([curve.log_signal_contributions, curve.log_background_contributions]))
    thin = thin_lines(scenario, (_outline(scenario, curve.threshold, each, offset) for each in parts))
    cut = guide("ink", [result.threshold] * 2, [y.low, y.high], dash="solid")
    limit, of_limit = run_limit(curve.threshold, curve.log_background_limit)
    return Chart(
        "A tighter cut keeps less of both",
        x,
        y,
        (cut, *thin, *lines, *limit, *_working_points(result, result.threshold)),
        (Column(x.label, curve.threshold), *_class_columns(scenario, logs), *log_columns(scenario, parts), *of_limit),
        (Handle("threshold", result.threshold, ""),),
    )


def roc(scenario: Scenario, result: Evaluation, curve: psdcore.Roc, *, log: bool) -> Chart:
    order = np.argsort(curve.log_background, kind="stable")
    # Thresholds that pass nothing at all have no place on the curve.
    order = order[np.maximum(curve.log_signal, curve.log_background)[order] > -np.inf]
    leakage, kept = decades(curve.log_background[order]), decades(curve.log_signal[order])
    here_x, here_y = decades([result.log_background, result.log_signal])
    x, name = log_axis("Leakage", 0, leakage, here_x), f"Acceptance of {scenario.label('signal')}"
    y = log_axis(name, 0, kept, here_y) if log else Axis(name, 0, 1.04)
    height = kept if log else 10**kept
    whole, limits = scenario.noise.is_discrete, curve.log_background_limit
    limit, of_limit = run_limit(height, None if limits is None else limits[order])
    limit = [replace(each, x=each.y, y=each.x) for each in limit]
    return Chart(
        "ROC curve",
        x,
        y,
        (
            line("muted", leakage, height, size=2),
            points("muted", leakage[: leakage.size * whole], height[: leakage.size * whole], size=4.5),
            *limit,
            points("ink", here_x, here_y if log else 10**here_y, "This cut", 10),
        ),
        (
            Column(x.label, leakage, True),
            Column(name, kept, True),
            Column("Threshold", curve.threshold[order]),
            *of_limit,
        ),
    )
