"""Charts as HoloViews elements, for Bokeh in the page and notebooks, and for Matplotlib in files."""

from typing import Any, Literal, NamedTuple

import holoviews as hv
import holoviews.plotting.bokeh
import numpy as np

from psdcore import Floats

from .chart import Axis, Chart, Series, Theme, colour_of
from .ticks import ticks

Backend = Literal["bokeh", "matplotlib"]
_DASH_PATTERNS = {"solid": [], "dashed": [7, 4], "dotted": [2, 3]}


class Layer(NamedTuple):
    """An element's class, data and style. It takes a hundredth as long to make as the element."""

    kind: Any
    data: dict[str, Any]
    style: dict[str, Any]
    label: str = ""
    is_marker: bool = False

    def element(self, backend: Backend) -> Any:
        others = [name for name in self.data if name not in ("x", "y")]
        dimensions = (["x", "y"], others) if self.kind in (hv.Image, hv.Labels) else (["x"], ["y", *others])
        # Otherwise plots that are laid out together would share their ranges, since all have an x and a y.
        return self.kind(self.data, *dimensions, label=self.label).opts(backend=backend, axiswise=True, **self.style)


def depth_of(layer: Layer) -> int:
    """From the bottom up: a map, areas, small points, lines, markers and notes."""
    return (hv.Image, hv.Area, hv.Scatter, hv.Curve, None, hv.Labels).index(None if layer.is_marker else layer.kind)


def drawable(values: Floats, axis: Axis) -> Floats:
    """Clip log 0 and other values far outside the frame, so that a curve is drawn as leaving it."""
    reach = 50 * (axis.high - axis.low)
    return np.minimum(np.maximum(values, axis.low - reach), axis.high + reach)


def literal(text: str, backend: Backend) -> str:
    """Escape a user's text, parts of which Bokeh and Matplotlib would typeset as mathematics."""
    if backend == "matplotlib":
        return text.replace("$", r"\$")
    return text.replace("$", "$\N{ZERO WIDTH SPACE}").replace("\\", "\\\N{ZERO WIDTH SPACE}")


def layers(chart: Chart, backend: Backend, theme: Theme = "light") -> list[Layer]:
    drawn = [
        *([] if chart.image is None else [_image(chart, backend, theme)]),
        *(_series(series, chart, backend, theme) for series in chart.series),
        *([] if chart.notes is None else _notes(chart, backend, theme)),
    ]
    return sorted(drawn, key=depth_of)


def overlay(chart: Chart, backend: Backend, theme: Theme = "light") -> Any:
    drawn = layers(chart, backend, theme)
    # An empty element takes as long to render as any other.
    filled = [layer for layer in drawn if layer.data["x"].size] or drawn
    return on_axes([layer.element(backend) for layer in filled], chart, backend)


def on_axes(elements: list[Any], chart: Chart, backend: Backend) -> Any:
    x, y = chart.shown()
    return hv.Overlay(elements).opts(
        backend=backend,
        xlabel=literal(x.label, backend),
        ylabel=literal(y.label, backend),
        xlim=(x.low, x.high),
        ylim=(y.low, y.high),
        xticks=list(ticks(x).items()),
        yticks=list(ticks(y).items()),
        show_grid=chart.image is None,
        show_legend=False,
    )


def _series(series: Series, chart: Chart, backend: Backend, theme: Theme) -> Layer:
    data = {"x": drawable(series.x, chart.x), "y": drawable(series.y, chart.y)}
    colour, size = colour_of(series.colour, theme), series.size
    if series.floor is not None:
        kind, data = hv.Area, data | {"floor": drawable(series.floor, chart.y)}
        style: dict[str, Any] = {"fill_color": colour, "fill_alpha": size, "line_alpha": 0}
    elif series.mark == "points":
        kind, rim = hv.Scatter, colour_of("surface", theme) if series.is_marker() else colour
        style = {"fill_color": colour, "line_color": rim, "size": size}
    else:
        kind, dashes = hv.Curve, _DASH_PATTERNS[series.dash]
        style = {"line_color": colour, "line_width": size, "line_dash": dashes, "line_join": "round"}
    style = style if backend == "bokeh" else printed_style(series)
    return Layer(kind, data, style, literal(series.label, backend), series.is_marker())


def printed_style(series: Series) -> dict[str, Any]:
    """A series' Matplotlib style. Those that differ on the screen only in colour also get other dashes or markers."""
    colour, role = colour_of(series.colour), series.colour.rstrip("1234")
    shade = int(series.colour.removeprefix(role) or 0)
    if series.mark == "area":
        return {"color": colour, "facecolor": colour, "alpha": series.size, "linewidth": 0}
    if series.mark == "points":
        marker = "^vDP"[shade - 1] if shade else "s" if role == "background" else "o"
        rim = {"edgecolors": "white", "linewidth": 0.5} if series.is_marker() else {}
        return {"color": colour, "s": 0.25 * series.size**2, "marker": marker} | rim
    dashes: Any = series.dash
    if shade:
        # The dash's length shows the class, and the number of dots shows the population or the pin.
        stroke = 3 if series.dash == "dashed" or role == "background" else 9
        dashes = 0, (stroke, 1.2, *(0.8, 1.2) * shade)
    elif series.dash == "dotted" and role in ("background", "muted"):
        dashes = 0, (1, 3.5)
    return {"color": colour, "linewidth": 0.6 * series.size, "linestyle": dashes}


def _image(chart: Chart, backend: Backend, theme: Theme) -> Layer:
    assert chart.image is not None
    values, scale = chart.image.values, chart.image.scale
    x, y = (
        np.linspace(axis.low, axis.high, 2 * cells + 1)[1::2]
        for axis, cells in zip((chart.x, chart.y), values.shape[::-1], strict=True)
    )
    greys = tuple(f"{colour_of('muted', theme)}{opacity:02x}" for opacity in range(50, 242, 3))
    style = {
        "cmap": list(greys) if chart.image.grey else "viridis",
        "clim": (scale.low, scale.high),
        "colorbar": backend == "bokeh",
        "clabel": literal(scale.label, backend),
    }
    return Layer(hv.Image, {"x": x, "y": y, "z": drawable(values, scale)}, style)


def _notes(chart: Chart, backend: Backend, theme: Theme) -> list[Layer]:
    colour, (x, y) = "white" if chart.image else colour_of("ink", theme), chart.shown()
    notes = [
        note
        for note in chart.notes or ()
        if chart.view is None or (x.low <= note.x <= x.high and y.low <= note.y <= y.high)
    ]
    made = []
    for align in ("left", "center", "right"):
        chosen = [note for note in notes if note.align == align]
        data = {name: np.array([getattr(note, name) for note in chosen], float) for name in "xy"}
        styles: dict[str, dict[str, Any]] = {
            "bokeh": {"text_color": colour, "text_align": align, "text_font_size": "12px"}
            | {"background_fill_color": "black", "background_fill_alpha": 0.45 * (chart.image is not None)},
            "matplotlib": {"color": colour, "horizontalalignment": align, "size": 8},
        }
        texts = [literal(note.text, backend) for note in chosen]
        made += [Layer(hv.Labels, data | {"text": texts}, styles[backend])] * bool(chosen)
    return made
