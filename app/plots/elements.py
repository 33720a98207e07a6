"""Charts as HoloViews elements, for Bokeh in the page and notebooks, and for Matplotlib in files."""

from typing import Any, Literal

import holoviews as hv
import holoviews.plotting.bokeh
import numpy as np

from psdcore import Floats

from .chart import COLOURS, Axis, Chart, Series

_GREYS = ["#" + f"{level:02x}" * 3 for level in range(215, 20, -3)]
Backend = Literal["bokeh", "matplotlib"]


def drawable(values: Floats, axis: Axis) -> Floats:
    """log 0, and anything else far outside the frame, is drawn as leaving it."""
    reach = 50 * (axis.high - axis.low)
    return np.minimum(np.maximum(values, axis.low - reach), axis.high + reach)


def literal(text: str, backend: Backend) -> str:
    """Both libraries would typeset parts of a user's text as mathematics."""
    if backend == "matplotlib":
        return text.replace("$", r"\$")
    return text.replace("$", "$\N{ZERO WIDTH SPACE}").replace("\\", "\\\N{ZERO WIDTH SPACE}")


def overlay(chart: Chart, backend: Backend, *, labelled: bool = False) -> Any:
    """The map if there is one, then an element for each series in order, then the notes."""
    layers = [] if chart.image is None else [_image(chart, backend)]
    layers += [_element(series, chart, backend) for series in chart.series]
    if labelled:
        pairs = zip(layers[-len(chart.series) :], chart.series, strict=True)
        layers = [layer.relabel(literal(series.label, backend)) for layer, series in pairs]
    if chart.notes is not None:
        layers += _notes(chart, backend)
    x, y = chart.shown()
    return hv.Overlay(layers).opts(
        backend=backend,
        xlabel=literal(chart.x.label, backend),
        ylabel=literal(chart.y.label, backend),
        xlim=(x.low, x.high),
        ylim=(y.low, y.high),
        show_grid=chart.image is None,
        show_legend=False,
    )


def _element(series: Series, chart: Chart, backend: Backend) -> Any:
    x, y = drawable(series.x, chart.x), drawable(series.y, chart.y)
    for_bokeh, colour = backend == "bokeh", COLOURS[series.colour][0]
    style: dict[str, object]
    if series.floor is not None:
        element = hv.Area((x, y, drawable(series.floor, chart.y)), "x", ["y", "floor"])
        style = (
            {"fill_alpha": series.size, "line_alpha": 0}
            if for_bokeh
            else {"alpha": series.size, "linewidth": 0, "facecolor": colour}
        )
    elif series.mark == "points":
        element = hv.Scatter((x, y))
        style = {"size": series.size} if for_bokeh else {"s": 0.5 * series.size**2}
    else:
        element = hv.Curve((x, y))
        style = (
            {"line_width": series.size, "line_dash": series.dash}
            if for_bokeh
            else {"linewidth": 0.75 * series.size, "linestyle": series.dash}
        )
    return element.opts(backend=backend, color=colour, **style)


def _image(chart: Chart, backend: Backend) -> Any:
    assert chart.image is not None
    scale, bounds = chart.image.scale, (chart.x.low, chart.y.low, chart.x.high, chart.y.high)
    return hv.Image(drawable(chart.image.values, scale)[::-1], bounds=bounds).opts(
        backend=backend,
        cmap=_GREYS if chart.image.grey else "viridis",
        clim=(scale.low, scale.high),
        colorbar=backend == "bokeh",
        clabel=literal(scale.label, backend),
    )


def _notes(chart: Chart, backend: Backend) -> list[Any]:
    notes = chart.notes or ()
    if backend == "bokeh":
        return [hv.Labels([(note.x, note.y, literal(note.text, backend)) for note in notes], ["x", "y"], "text")]
    colour, (x, y) = "white" if chart.image else COLOURS["ink"][0], chart.shown()
    return [
        hv.Text(note.x, note.y, literal(note.text, backend), halign=note.align, fontsize=8).opts(
            backend=backend, color=colour
        )
        for note in notes
        if chart.view is None or (x.low <= note.x <= x.high and y.low <= note.y <= y.high)
    ]
