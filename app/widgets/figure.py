"""A live plot in a card, with its legend, handles to drag, zoom, read-out and files to save."""

import re
from collections.abc import Callable
from typing import Any, ClassVar

import panel as pn
import param
from panel.viewable import Child

from ..assets import asset
from ..markup import button, text
from ..plots.chart import Chart, Series
from ..plots.export import FORMATS, exported
from ..plots.live import LivePlot
from ..plots.readout import readings
from ..plots.zoom import Zoom
from ..state import State
from ..words import file_name
from ..worker import Worker
from .base import Component, OnEdit
from .cover import Cover

Switch = tuple[str, str, list[list[str]]]
"""A choice in the card's corner: the state's parameter, a label, and each option's value and label."""


class Figure(Component):
    """An edit is a handle's key with its position."""

    heading = param.String(doc="The title, tools and legend, as HTML.")
    description = param.String(doc="For screen readers.")
    holder = Child()
    cover = Child()
    marked = param.Boolean(default=False, doc="Whether it is the one that the visitor asked to see.")

    _esm = asset("common.js", "figure.js")
    _stylesheets: ClassVar[list[Any]] = [asset("base.css", "figure.css")]

    def __init__(
        self,
        state: State,
        on_edit: OnEdit | None = None,
        on_zoom: Callable[[], object] = lambda: None,
        switch: Switch | None = None,
    ) -> None:
        super().__init__(on_edit, holder=pn.Column(sizing_mode="stretch_both", margin=0))
        self.cover = Cover(self.edited, sizing_mode="stretch_both")
        self.chart: Chart | None = None
        self.zoom: Zoom | None = None
        self._state, self._on_zoom, self._switch, self._live = state, on_zoom, switch, LivePlot()
        self._exporter = Worker(self.say)
        state.param.watch(lambda _: self.zoom_to(self.zoom), "theme")

    def draw(self, chart: Chart) -> None:
        if chart is not self.chart:
            self.chart = chart
            self.zoom_to(self.zoom if self.zoom and self.zoom.suits(chart) else None)
        self.cover.stale = False

    def zoom_to(self, zoom: Zoom | None) -> None:
        self.zoom = zoom
        if (chart := self._in_view()) is None:
            return
        before = self._live.plot
        self._live.show(chart, self._state.theme)
        if self._live.plot is not before:
            self.holder.objects = [pn.pane.Bokeh(self._live.plot, sizing_mode="stretch_both", margin=0)]
        x, y = chart.shown()
        self.param.update(heading=self._heading(chart), description=f"{chart.title}: {y.label} against {x.label}")
        self.cover.follow(chart)
        pn.io.push_notebook(self)

    def edited(self, key: str, value: Any) -> None:
        if key == "zoom":
            self.zoom_to(Zoom.into(self.chart, value) if self.chart and value else None)
            self._on_zoom()
        elif key == "switch" and self._switch:
            setattr(self._state, self._switch[0], value)
        elif key not in ("read", "export"):
            super().edited(key, value)
        elif (chart := self._in_view()) and key == "read":
            self.cover.rows = readings(chart)
        elif chart and value in FORMATS:
            name = file_name(chart.title, value)
            self._exporter.request(lambda _: exported(chart, value), lambda content: self.download(name, content))

    def _in_view(self) -> Chart | None:
        return self.zoom.applied(self.chart) if self.zoom and self.chart else self.chart

    def _heading(self, chart: Chart) -> str:
        switch = ""
        if self._switch:
            key, label, options = self._switch
            buttons = (
                button(name, "switch", each, pressed=each == getattr(self._state, key)) for each, name in options
            )
            switch = f'<div class="switch" role="group" aria-label="{text(label)}">{"".join(buttons)}</div>'
        formats = "".join(f'<option value="{each}">{each.upper()}</option>' for each in FORMATS)
        keys = "".join(_legend_entry(series) for series in chart.series if series.label and series.x.size)
        return (
            f'<h2>{text(chart.title)}</h2><div class="tools">{switch}<select class="save" title="Save this plot" '
            f'aria-label="Save plot: {text(chart.title)}"><option value="">Save</option>{formats}</select></div>'
            f'<div class="legend">{keys}<span class="caption">{text(chart.caption)}</span></div>'
        )


def _legend_entry(series: Series) -> str:
    is_class = series.mark == "line" and series.dash != "dotted" and re.match("signal|background", series.colour)
    style = f"--colour: var(--{series.colour}); --opacity: {min(series.size * 1.5, 1) if series.mark == 'area' else 1}"
    swatch = f'<i class="{series.mark} {series.dash}" style="{style}"></i>'
    return f'<span class="{"class" if is_class else ""}">{swatch}{text(series.label)}</span>'
