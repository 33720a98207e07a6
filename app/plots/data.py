"""Measured events with their fit: all of them, and one slice."""

import numpy as np

import psdcore
from psdcore import ROLES, BandFit, Events, FitSlice, Floats, Scenario

from ..text.words import axis_label, capitalised, fraction_name, number, shown_fraction
from .chart import Axis, Chart, Column, Image, Series, area, guide, line, linear_axis, log_axis, points

_PIXELS = 130, 170
_MOST_DRAWN = 3_000_000
# Noise at the lowest totals has wild fractions, which must not set the scale.
_FRACTIONS_SHOWN = -0.1, 1.2
_WIDEST_OUTLINED = 0.09


def _colours(fit: BandFit) -> list[str]:
    """A colour for each population: its class's for a main band, and other hues for the rest, which may be many."""
    return [
        each.role if each.key == each.role else f"pin{(index - 2) % 4 + 1}"
        for index, each in enumerate(fit.populations)
    ]


def density(runs: list[Events], scenario: Scenario, fit: BandFit | None, *, with_cut: bool = False) -> Chart:
    """A binned image, so that the browser never gets events. `scenario` gives the names, and perhaps the cut."""
    stride = 1 + sum(map(len, runs)) // _MOST_DRAWN
    total, prompt = (np.concatenate([getattr(run, key)[::stride] for run in runs]) for key in ("total", "prompt"))
    along, up = np.log10(total), shown_fraction(scenario, prompt / total)
    low, high = np.quantile(along, [0.001, 0.9999])
    low = max(low, np.log10(fit.low / 4)) if fit else low
    x = Axis(axis_label("Total", scenario.units.total), low - 0.02, high + 0.02, log=True)
    ends = np.quantile(up[along >= (np.log10(fit.low) if fit else low)], [0.0003, 0.9997])
    shown = np.sort(shown_fraction(scenario, np.array(_FRACTIONS_SHOWN)))
    # Columns that make no fraction are shown as they are.
    ends = np.clip(ends, *shown) if shown[0] < np.median(up) < shown[1] else np.quantile(up, [0.01, 0.99])
    y = linear_axis(capitalised(fraction_name(scenario)), ends, headroom=0.04, parts=20)
    counts = np.histogram2d(up, along, _PIXELS, [(y.low, y.high), (x.low, x.high)])[0] * stride
    series = _outlines(fit, scenario) if fit else []
    if fit and with_cut:
        series += _cut_lines(fit, scenario, y)
    centres = [
        np.linspace(axis.low, axis.high, 2 * size + 1)[1::2] for axis, size in zip((x, y), _PIXELS[::-1], strict=True)
    ]
    filled = counts > 0
    grid_x, grid_y = (each[filled] for each in np.meshgrid(*centres))
    return Chart(
        "The events",
        x,
        y,
        tuple(series),
        (Column(x.label, grid_x, True), Column(y.label, grid_y), Column("Events", counts[filled])),
        image=Image(log10(counts), Axis("Events", 0, max(np.log10(max(counts.max(), 1)), 1), log=True), grey=True),
        caption="Bands and islands are outlined at ± 2 sd." * bool(fit),
        bins=tuple(
            np.linspace(axis.low, axis.high, size + 1) for axis, size in zip((x, y), _PIXELS[::-1], strict=True)
        ),
    )


def _outlines(fit: BandFit, scenario: Scenario) -> list[Series]:
    series = []
    for index, (each, colour) in enumerate(zip(fit.populations, _colours(fit), strict=True)):
        if each.key not in ROLES and each.sd > _WIDEST_OUTLINED:
            continue
        totals = np.geomspace(each.low, each.high, 80)
        mean, sd = fit.population_band(index, totals)
        lower, upper = (shown_fraction(scenario, mean + side * 2 * sd) for side in (-1, 1))
        outline = [*np.log10(totals), np.nan, *np.log10(totals)], [*lower, np.nan, *upper]
        series.append(line(colour, *outline, capitalised(each.name), size=2.25 if each.key == each.role else 1.25))
    return series


def _cut_lines(fit: BandFit, scenario: Scenario, y: Axis) -> list[Series]:
    ends = np.clip([fit.low, fit.high], *scenario.region.edges())
    totals = np.geomspace(ends[0], ends[1], 80)
    scan = psdcore.scan(scenario, totals)
    edges = np.log10(ends).repeat(3), [y.low, y.high, np.nan] * 2
    return [
        Series("line", np.log10(totals), shown_fraction(scenario, edge / totals), colour, name, "dotted", 2)
        for name, edge, colour in (("Cut", scan.threshold, "ink"), ("Far edge", scan.far_edge, "muted"))
        if edge is not None
    ] + [guide("muted", *edges, "Region", "solid")]


def slice_charts(piece: FitSlice, fit: BandFit, scenario: Scenario) -> dict[str, Chart]:
    edges = shown_fraction(scenario, piece.edges)
    centres, expected = (edges[:-1] + edges[1:]) / 2, piece.populations.sum(axis=0)
    x = linear_axis(capitalised(fraction_name(scenario)), edges, parts=25)
    # Anscombe's residuals, which are near normal for small counts too.
    pulls, seen = 2 * (np.sqrt(piece.observed + 3 / 8) - np.sqrt(expected + 3 / 8)), log10(piece.observed)
    parts = [
        (each.name, colour, counts)
        for each, colour, counts in zip(fit.populations, _colours(fit), piece.populations, strict=True)
        if counts.max() > 0.1
    ]
    return {
        "slice": Chart(
            f"Totals from {number(piece.low, 3)} to {number(piece.high, 3)}",
            x,
            log_axis("Events in the bin", np.maximum(seen, -1), -1),
            (
                *(line(colour, centres, log10(counts), capitalised(name)) for name, colour, counts in parts),
                points("ink", centres, seen, "Seen", 4),
            ),
            (
                Column(x.label, centres),
                Column("Seen", piece.observed),
                Column("Fitted", expected),
                *(Column(capitalised(name), counts) for name, _, counts in parts),
            ),
            bins=(edges,),
        ),
        "residuals": Chart(
            "Residuals of that slice",
            x,
            linear_axis("Seen less fitted, in sd", pulls, -3, 3, headroom=0.03, parts=6),
            (area("muted", [x.low, x.high], [2, 2], -2, 0.14, "± 2 sd"), points("ink", centres, pulls, size=4)),
            (Column(x.label, centres), Column("Residual", pulls)),
            caption=f"χ² = {piece.chi_square:.0f} in {piece.bins} bins.",
            bins=(edges,),
        ),
    }


def log10(values: Floats) -> Floats:
    """The log10 of the values, with NaN, which is not drawn, where they are not positive."""
    return np.log10(np.where(values > 0, values, np.nan))
