"""A chart in a card. Each redraw is one message, which the browser writes into the plot's data sources."""

import base64
import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, ClassVar

import numpy as np
import panel as pn
import param
from panel.viewable import Child

from psdcore import Floats

from ..assets import asset
from ..plots.chart import Axis, Chart, Series
from ..plots.elements import drawable, literal
from ..plots.export import FORMATS, exported
from ..plots.zoom import Zoom
from ..words import file_name
from ..worker import Worker
from .base import Component, OnEdit
from .canvas import blank_plot, shape_of


class Figure(Component):
    """Edits are a handle's key with its position, or the switch's key with an option."""

    frame = param.String()
    blank = param.String()
    holder = Child(doc="The browser puts its copy of the blank plot in here.")
    formats = param.List(default=list(FORMATS))
    switch = param.Dict(default={}, doc="A choice in the card's corner: key, label, options, value.")
    marked = param.Boolean(default=False, doc="Whether it is the one that the visitor asked to see.")
    stale = param.Boolean(default=False, doc="Dims the chart while it does not show the current state.")

    _esm = asset("common.js", "numbers.js", "zoom.js", "figure.js")
    _stylesheets: ClassVar[list[Any]] = [asset("base.css", "figure.css")]

    def __init__(
        self, on_edit: OnEdit | None = None, on_zoom: Callable[[], object] = lambda: None, **params: Any
    ) -> None:
        super().__init__(on_edit, holder=pn.Column(sizing_mode="stretch_both", margin=0), **params)
        self.chart: Chart | None = None
        self.zoom: Zoom | None = None
        self._on_zoom = on_zoom
        self._exporter = Worker(lambda message: self.download("error.txt", message.encode()))

    def draw(self, chart: Chart) -> None:
        if chart is not self.chart:
            self.chart = chart
            if (blank := blank_plot(shape_of(chart))) is not self.blank:
                self.blank = blank
            self.zoom_to(self.zoom if self.zoom and self.zoom.suits(chart) else None)
        if self.stale:
            self.stale = False

    def zoom_to(self, zoom: Zoom | None) -> None:
        self.zoom = zoom
        if chart := self._in_view():
            self.frame = _frame(chart)

    def _in_view(self) -> Chart | None:
        return self.zoom.applied(self.chart) if self.zoom and self.chart else self.chart

    def _edited(self, key: str, value: Any) -> None:
        if key == "zoom":
            self.zoom_to(Zoom.into(self.chart, value) if self.chart and value else None)
            self._on_zoom()
        elif key != "export":
            super()._edited(key, value)
        elif (chart := self._in_view()) and value in FORMATS:
            name = file_name(chart.title, value)
            self._exporter.request(lambda _: exported(chart, value), lambda content: self.download(name, content))


def _packed(values: Floats) -> str:
    return base64.b64encode(values.astype("<f8", copy=False).tobytes()).decode()


def _axis(axis: Axis) -> dict[str, Any]:
    limits = {"low": float(axis.low), "high": float(axis.high)}
    return {"label": literal(axis.label, "bokeh"), "log": axis.log, "ticks": axis.fine_ticks(), **limits}


def _series(series: Series, chart: Chart) -> dict[str, Any]:
    x, y = series.x, series.y
    if series.floor is not None:
        x, y = np.concatenate([x, x[::-1]]), np.concatenate([y, series.floor[::-1]])
    style = {key: getattr(series, key) for key in ("mark", "colour", "label", "dash", "size")}
    return style | {"x": _packed(drawable(x, chart.x)), "y": _packed(drawable(y, chart.y)), "empty": not x.size}


def _frame(chart: Chart) -> str:
    x, y = chart.shown()
    frame = {
        "zoomed": chart.view is not None,
        "blank_length": len(blank_plot(shape_of(chart))),
        "title": chart.title,
        "caption": chart.caption,
        "x": _axis(x),
        "y": _axis(y) | {"bare": not chart.y_ticks},
        "series": [_series(series, chart) for series in chart.series],
        "columns": [{"label": each.label, "log": each.log, "values": _packed(each.values)} for each in chart.columns],
        "handles": [asdict(handle) for handle in chart.handles],
        "notes": chart.notes and [asdict(note) | {"text": literal(note.text, "bokeh")} for note in chart.notes],
    }
    if image := chart.image:
        values = _packed(drawable(image.values, image.scale))
        frame["image"] = {
            "values": values,
            "shape": image.values.shape,
            "grey": image.grey,
            "x": _axis(chart.x),
            "y": _axis(chart.y),
            "scale": _axis(image.scale),
        }
    return json.dumps(frame)
