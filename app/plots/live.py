"""A chart's HoloViews plot, rendered once and then kept up to date through its data sources."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import holoviews as hv
import numpy as np
from bokeh.core.properties import field
from bokeh.core.serialization import Serializable, Serializer
from bokeh.model import Model
from bokeh.models import (
    AllIndices,
    ColumnDataSource,
    CustomJSTickFormatter,
    FixedTicker,
    NoOverlap,
    Plot,
    Selection,
    UnionRenderers,
)

from psdcore import Floats

from .batches import Batch, batches, mapped
from .chart import FONT, Axis, Chart, Theme, colour_of
from .elements import literal, on_axes
from .ticks import ticks

# Rendering takes five times as long as copying, so visitors share one rendering of each of the few shapes.
_RENDERED: dict[object, Any] = {}
_INLINE = Serializer(deferred=False)
# HoloViews keeps labels and ranges in these, which the page never reads.
_UNUSED = frozenset(("name", "tags", "reset_start", "reset_end"))


class _InlineArray(np.ndarray[Any, Any], Serializable):
    """An array that is sent inside its update. A plain one takes two more messages, which cost more than its data."""

    def to_serializable(self, serializer: Serializer) -> Any:
        return _INLINE.encode(np.asarray(self))


def _inline(array: Floats, precision: type) -> _InlineArray:
    return np.asarray(array, precision).view(_InlineArray)


def _precision_for(chart: Chart) -> type:
    """Single precision halves a move's message, and is enough unless an axis shows a narrow range far from 0."""
    is_wide = all(axis.high - axis.low > 1e-3 * max(abs(axis.low), abs(axis.high)) for axis in chart.shown())
    is_moderate = all(1e-30 < axis.high - axis.low < 1e30 for axis in chart.shown())
    return np.float32 if is_wide and is_moderate and chart.image is None else np.float64


class LivePlot:
    def __init__(self) -> None:
        self.plot: Any = None
        """The Bokeh plot. It is replaced when a chart has other kinds of element."""
        self._shape: object = None
        self._shown: dict[tuple[Model, str], object] = {}

    def show(self, chart: Chart, theme: Theme) -> None:
        drawn = batches(chart, theme)
        if (shape := shape_of(drawn)) != self._shape:
            if shape not in _RENDERED:
                _RENDERED[shape] = _new_recipe(chart, drawn, theme)
            self.plot, self._shape, self._shown = _built(_RENDERED[shape]), shape, {}
        self.write(chart, drawn, theme)

    def write(self, chart: Chart, drawn: list[Batch], theme: Theme) -> None:
        """Set the data, styles and axes of the present plot, which must have the chart's shape."""
        precision = _precision_for(chart)
        for renderer, batch in zip(self.plot.renderers, drawn, strict=True):
            self._show_batch(renderer, batch, chart, precision)
        x, y = chart.shown()
        for axis, limits, scale, marked in (
            (self.plot.below[0], self.plot.x_range, x, True),
            (self.plot.left[0], self.plot.y_range, y, chart.y_ticks),
        ):
            self._set(limits, start=scale.low, end=scale.high)
            self._set(axis, axis_line_color=colour_of("axis", theme))
            self._show_scale(axis, "axis_label", scale, theme, marked=marked)
        if chart.image:
            self._show_scale(self.plot.right[0], "title", chart.image.scale, theme)

    def settings(self) -> list[tuple[Model, str]]:
        """Each model and property that a chart sets."""
        return list(self._shown)

    def _show_batch(self, renderer: Any, batch: Batch, chart: Chart, precision: type) -> None:
        data = batch.data
        if batch.kind is hv.Image:
            low, high = batch.style["clim"]
            self._set(renderer.glyph.color_mapper, low=low, high=high)
            x, y = chart.x, chart.y
            data = {"image": [data["z"]], "x": [x.low], "y": [y.low], "dw": [x.high - x.low], "dh": [y.high - y.low]}
        else:
            self._set(renderer.glyph, **batch.style)
        inline = partial(_inline, precision=precision)
        data = {name: mapped(column, inline) for name, column in data.items()}
        if self._is_new((renderer.data_source, "data"), mapped([*data.values()], np.ndarray.tobytes)):
            renderer.data_source.data = data

    def _show_scale(self, axis: Any, title: str, scale: Axis, theme: Theme, *, marked: bool = True) -> None:
        labels = ticks(scale) if marked else {}
        self._set(axis.ticker, ticks=list(labels), tags=list(labels.values()))
        words = {title: literal(scale.label, "bokeh"), f"{title}_text_color": colour_of("ink", theme)}
        self._set(axis, major_label_text_color=colour_of("muted", theme), **words)

    def _set(self, model: Model, **values: Any) -> None:
        """Set only the properties that changed, since Bokeh would validate each value before it found it unchanged."""
        model.update(**{name: value for name, value in values.items() if self._is_new((model, name), value)})

    def _is_new(self, key: tuple[Model, str], value: object) -> bool:
        before, self._shown[key] = self._shown.get(key), value
        return before != value


def shape_of(drawn: list[Batch]) -> object:
    """A key that is equal for charts whose batches fit the same Bokeh plot."""
    return tuple((batch.kind, batch.varying, str(batch.style.get("cmap"))) for batch in drawn)


def _rendered(chart: Chart, drawn: list[Batch]) -> Any:
    """Render a Bokeh plot in the page's style, without Bokeh's tools."""
    overlay = on_axes([batch.element() for batch in drawn], chart, "bokeh")
    plot = hv.render(overlay.opts(backend="bokeh", responsive=True), backend="bokeh")
    no_overlap = NoOverlap()
    for scale in [*plot.axis, *plot.right]:
        title = "title" if scale in plot.right else "axis_label"
        scale.update(ticker=FixedTicker(), major_label_policy=no_overlap, major_tick_line_color=None)
        # A ticker's tags hold its labels. Overrides of labels would have the browser build a view for each.
        lookup = "return ticker.tags[ticker.ticks.indexOf(tick)] ?? ''"
        scale.update(
            major_label_overrides={}, formatter=CustomJSTickFormatter(args={"ticker": scale.ticker}, code=lookup)
        )
        scale.update(major_label_text_font=FONT, major_label_text_font_size="12px", **{f"{title}_standoff": 7})
        scale.update(**{f"{title}_text_font": FONT, f"{title}_text_font_size": "12.5px"})
        scale.update(**{f"{title}_text_font_style": "normal"})
    for axis in plot.axis:
        # On a canvas of their own, they are painted again only when they change.
        axis.update(level="overlay", minor_tick_line_color=None)
    for bar in plot.right:
        bar.update(background_fill_color=None, bar_line_color=None, width=12)
    # Nothing is ever selected or filtered, and each model costs every visitor a millisecond.
    selected, policy, everything = Selection(), UnionRenderers(), AllIndices()
    for renderer, batch in zip(plot.renderers, drawn, strict=True):
        # HoloViews would fix a style that happens to be the same in every row of this chart.
        renderer.glyph.update(**{name: field(name) for name in batch.varying})
        renderer.update(selection_glyph=None, nonselection_glyph=None, muted_glyph=None, hover_glyph=None)
        renderer.data_source = ColumnDataSource(selected=selected, selection_policy=policy)
        renderer.view.filter = everything
    parts = ("renderers", "left", "below", "right", "x_range", "y_range")
    return Plot(
        **{name: getattr(plot, name) for name in parts},
        # Both are linear, and one model serves for the two.
        x_scale=plot.x_scale,
        y_scale=plot.x_scale,
        title=None,
        toolbar_location=None,
        context_menu=None,
        lod_threshold=None,
        sizing_mode="stretch_both",
        background_fill_color=None,
        border_fill_color=None,
        outline_line_color=None,
        min_border_left=62,
        min_border_right=14,
        min_border_top=8,
        min_border_bottom=42,
        # The browser would report its size at every layout.
        syncable=False,
    )


@dataclass(frozen=True, eq=False)
class _Recipe:
    """A model's class and properties. A model itself can be in only one visitor's page."""

    kind: type[Model]
    properties: dict[str, Any]


def _new_recipe(chart: Chart, drawn: list[Batch], theme: Theme) -> Any:
    """Render a chart, and keep only what any chart of its shape shares: nothing of this visitor's."""
    rendered = LivePlot()
    rendered.plot = _rendered(chart, drawn)
    rendered.write(chart, drawn, theme)
    own = set(rendered.settings())

    @cache
    def recipe_of(model: Model) -> _Recipe:
        given = model.properties_with_values(include_defaults=False)
        kept = {name: value for name, value in given.items() if name not in _UNUSED and (model, name) not in own}
        return _Recipe(type(model), _replaced(kept, Model, recipe_of))

    return recipe_of(rendered.plot)


def _built(plot: _Recipe) -> Any:
    @cache
    def model_of(recipe: _Recipe) -> Model:
        return recipe.kind(**_replaced(recipe.properties, _Recipe, model_of))

    return model_of(plot)


def _replaced(value: Any, kind: type, replacement: Callable[[Any], object]) -> Any:
    """A copy of nested lists and dicts, with each instance of `kind` replaced."""
    if isinstance(value, list):
        return [_replaced(each, kind, replacement) for each in value]
    if isinstance(value, dict):
        return {name: _replaced(each, kind, replacement) for name, each in value.items()}
    return replacement(value) if isinstance(value, kind) else value
