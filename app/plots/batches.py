"""A chart's layers in a few batches, since each Bokeh renderer costs the server and the browser time at every move."""

from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

import holoviews as hv
import numpy as np

from psdcore import Floats

from .chart import Chart, Theme, colour_of
from .elements import Layer, depth_of, layers
from .ticks import grid_line


class Batch(NamedTuple):
    """Layers of one kind, as the columns of one data source."""

    kind: Any
    data: dict[str, Any]
    style: dict[str, Any]
    varying: tuple[str, ...] = ()
    """The styles that are columns of the data."""

    def element(self) -> Any:
        if "xs" not in self.data:
            places = {name: column for name, column in self.data.items() if name not in self.varying}
            return Layer(self.kind, places, self.style).element("bokeh")
        rows = zip(self.data["xs"], self.data["ys"], strict=True)
        paths = [{"x": np.ravel(x), "y": np.ravel(y)} for x, y in rows if np.size(x)]
        return self.kind(paths).opts(backend="bokeh", **self.style)


def batches(chart: Chart, theme: Theme) -> list[Batch]:
    """All areas are one batch, all lines another, and all large points a third. The first line is the grid."""
    x, y = chart.shown()
    across, up = (np.zeros(0),) * 2 if chart.image else grid_line(x, y, chart.y_ticks)
    style = {"line_color": colour_of("grid", theme), "line_width": 1, "line_dash": []}
    drawn = sorted([Layer(hv.Curve, {"x": across, "y": up}, style), *layers(chart, "bokeh", theme)], key=depth_of)
    made: list[Batch] = []
    for _, group in groupby(drawn, depth_of):
        alike = list(group)
        if alike[0].kind is hv.Area:
            made.append(_areas(alike))
        elif alike[0].kind is hv.Curve:
            made.append(_lines(alike))
        elif alike[0].is_marker:
            made.append(_markers(alike))
        else:
            made += [Batch(each.kind, each.data, each.style) for each in alike if each.data["x"].size]
    return made


def mapped(column: Any, change: Callable[[Any], Any]) -> Any:
    """A column with each of its arrays changed, however deep in lists they lie."""
    if isinstance(column, np.ndarray):
        return change(column)
    return [mapped(each, change) for each in column] if isinstance(column, list) else column


def _columns(alike: list[Layer], *names: str) -> dict[str, list[Any]]:
    return {name: [each.style[name] for each in alike] for name in names}


def _outline(area: Layer) -> tuple[Floats, Floats]:
    x, top, floor = area.data["x"], area.data["y"], area.data["floor"]
    if not (known := np.isfinite(x + top + floor)).all():
        x, top, floor = x[known], top[known], floor[known]
    # A level floor needs only its ends.
    back = [-1, 0] if x.size and floor.min() == floor.max() else slice(None, None, -1)
    return np.concatenate([x, x[back]]), np.concatenate([top, floor[back]])


def _areas(alike: list[Layer]) -> Batch:
    outlines, styles = [*map(_outline, alike)], _columns(alike, "fill_color", "fill_alpha")
    # Each row is one polygon, which has one ring.
    places = {name: [[[each[index]]] for each in outlines] for index, name in enumerate(("xs", "ys"))}
    return Batch(hv.Polygons, places | styles, {"line_alpha": 0}, tuple(styles))


def _lines(alike: list[Layer]) -> Batch:
    styles = _columns(alike, "line_color", "line_width", "line_dash")
    places = {f"{name}s": [each.data[name] for each in alike] for name in "xy"}
    return Batch(hv.Path, places | styles, {"line_join": "round"}, tuple(styles))


def _markers(alike: list[Layer]) -> Batch:
    styles = _columns([each for each in alike for _ in each.data["x"]], "fill_color", "line_color", "size")
    places: dict[str, Any] = {name: np.concatenate([each.data[name] for each in alike]) for name in "xy"}
    return Batch(hv.Scatter, places | styles, {}, tuple(styles))
