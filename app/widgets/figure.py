"""A live plot in a card, with its legend, handles to drag, zoom, read-out and files to save."""

import re
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import panel as pn
import param
from panel.viewable import Child

from ..assets import asset
from ..exports.files import FORMATS, exported
from ..exports.style import LIMITS, SCREEN, WIDTHS_MM, Style
from ..findings import Scenarios
from ..plots.chart import Chart, Series
from ..plots.live import LivePlot
from ..plots.readout import readings
from ..plots.zoom import Zoom
from ..state import State
from ..text.markup import button, text
from ..text.words import file_name
from .base import Component, OnEdit
from .cover import Cover
from .worker import Worker

Switch = tuple[str, str, list[list[str]]]
"""A choice in the card's corner: the state's parameter, a label, and each option's value and label."""

_WIDE = Style(WIDTHS_MM["double"])
# Each group of the save menu: its heading, the start of its values, its style, and whether it is lettered.
_WAYS_TO_SAVE = (
    ("As on the screen", "", SCREEN, False),
    ("For a journal, one column", "single ", Style(), False),
    ("For a journal, two columns", "double ", _WIDE, False),
    ("For a journal, all these plots", "lettered ", _WIDE, True),
)
_SAVED_AS = {
    way + each: (each, style, lettered)
    for _, way, style, lettered in _WAYS_TO_SAVE
    for each in FORMATS[: 3 if way else 4]
}
_SAVE_MENU = (
    "".join(
        f'<optgroup label="{heading}">'
        + "".join(f'<option value="{way}{each}">{each.upper()}</option>' for each in FORMATS if way + each in _SAVED_AS)
        + "</optgroup>"
        for heading, way, *_ in _WAYS_TO_SAVE
    )
    + '<option value="other">Another size, font or title…</option>'
)
_SIZE_BOXES = "".join(
    f'<label>{label}, {unit}<input type="number" name="{name}" min="{low}" max="{high}" step="any" {start}></label>'
    for name, label, start in (
        ("width", "Width", f'value="{Style.width:g}" required'),
        ("height", "Height", 'placeholder="to suit"'),
        ("font_size", "Font", f'value="{Style.font_size:g}" required'),
    )
    for low, high, unit in [LIMITS[name]]
)
_DIALOG = asset("figure.html").format(sizes=_SIZE_BOXES)


class Figure(Component):
    """A plot's card. `on_edit` gets a dragged handle's key and position."""

    heading = param.String(doc="The title, tools and legend, as HTML.")
    description = param.String(doc="For screen readers.")
    dialog = param.String(default=_DIALOG, constant=True, doc="Asks for a picture's size and title.")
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
        self.companions: Callable[[], Iterable[Figure]] = lambda: [self]
        """Gives the figures that are saved with this one in a lettered picture."""
        self._scenarios: Scenarios = {}
        self._state, self._on_zoom, self._switch, self._live = state, on_zoom, switch, LivePlot()
        self._exporter = Worker(self.say)
        state.param.watch(lambda _: self.zoom_to(self.zoom), "theme")

    def draw(self, chart: Chart, scenarios: Scenarios | None = None) -> None:
        """Show a chart. Give the `scenarios` that made it, if they are not the state's present ones."""
        self._scenarios = self._state.drawn_scenarios() if scenarios is None else scenarios
        if chart is not self.chart:
            self.chart = chart
            self.zoom_to(self.zoom if self.zoom and self.zoom.suits(chart) else None)
        if self.cover.stale:
            self.cover.stale = False

    def refine(self, chart: Chart) -> None:
        """Take a chart that has more digits than the present one. It looks the same, so it is not drawn."""
        if self.chart is None or (chart.x, chart.y) != (self.chart.x, self.chart.y):
            self.draw(chart, self._scenarios)
            return
        self.chart = chart
        self.cover.follow(self._in_view() or chart)

    def zoom_to(self, zoom: Zoom | None) -> None:
        self.zoom = zoom
        if (chart := self._in_view()) is None:
            return
        before = self._live.plot
        self._live.show(chart, self._state.theme)
        if self._live.plot is not before:
            self.holder.objects = [pn.pane.Bokeh(self._live.plot, sizing_mode="stretch_both", margin=0)]
        if (words := heading_of(chart, self._tools(chart))) != {name: getattr(self, name) for name in words}:
            self.param.update(**words)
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
        elif chart and isinstance(value, dict):
            self._save_as_asked(chart, value)
        elif chart and value in _SAVED_AS:
            self._save(chart, *_SAVED_AS[value])

    def _save_as_asked(self, chart: Chart, asked: dict[str, str]) -> None:
        """Save with the dialog's size and title. The browser has already checked each number's bounds."""
        sizes: dict[str, Any] = {name: float(asked[name]) for name in ("width", "height", "font_size") if asked[name]}
        self._save(chart, _SAVED_AS[asked["format"]][0], Style(title=asked["title"], **sizes), "lettered" in asked)

    def _save(self, chart: Chart, file_format: str, style: Style, is_lettered: bool) -> None:
        charts = [shown for each in self.companions() if (shown := each._in_view())] if is_lettered else [chart]
        name, scenarios = file_name("figure" if is_lettered else chart.title, file_format), self._scenarios
        self._exporter.request(
            lambda _: exported(charts, file_format, style, scenarios), lambda content: self.download(name, content)
        )

    def _in_view(self) -> Chart | None:
        return self.zoom.applied(self.chart) if self.zoom and self.chart else self.chart

    def _tools(self, chart: Chart) -> str:
        switch = ""
        if self._switch:
            key, label, options = self._switch
            buttons = (
                button(name, "switch", each, pressed=each == getattr(self._state, key)) for each, name in options
            )
            switch = f'<div class="switch" role="group" aria-label="{text(label)}">{"".join(buttons)}</div>'
        names = f'title="Save this plot" aria-label="Save plot: {text(chart.title)}"'
        return f'{switch}<select class="save acts" {names}><option value="">Save</option>{_SAVE_MENU}</select>'


def heading_of(chart: Chart, tools: str = "") -> dict[str, str]:
    """A figure's `heading` and `description`."""
    keys = "".join(_legend_entry(series) for series in chart.series if series.label and series.x.size)
    caption = f"{chart.caption} {chart.hint * bool(chart.handles)}".strip()
    return {
        "heading": f'<h2>{text(chart.title)}</h2><div class="tools">{tools}</div>'
        f'<div class="legend">{keys}<span class="caption">{text(caption)}</span></div>',
        "description": f"{chart.title}: {chart.y.label} against {chart.x.label}",
    }


def _legend_entry(series: Series) -> str:
    is_class = series.mark == "line" and series.dash != "dotted" and re.match("signal|background", series.colour)
    style = f"--colour: var(--{series.colour}); --opacity: {min(series.size * 1.5, 1) if series.mark == 'area' else 1}"
    swatch = f'<i class="{series.mark} {series.dash}" style="{style}"></i>'
    return f'<span class="{"class" if is_class else ""}">{swatch}{text(series.label)}</span>'
