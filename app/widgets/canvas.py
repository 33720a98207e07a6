"""The Bokeh plot behind a chart: rendered from HoloViews once for each shape of chart, for every visitor."""

import json
from dataclasses import replace
from functools import lru_cache

import holoviews as hv
import numpy as np
from bokeh.core.serialization import Serializer
from bokeh.models import BasicTicker, CustomJSTickFormatter, NoOverlap

from ..plots.chart import Axis, Chart, Image, Mark, Note, Series
from ..plots.elements import overlay

Shape = tuple[tuple[Mark, ...], bool, bool]
"""The series' marks, and whether there is a map and there are notes."""


def shape_of(chart: Chart) -> Shape:
    return tuple(series.mark for series in chart.series), chart.image is not None, chart.notes is not None


@lru_cache(maxsize=256)
def blank_plot(shape: Shape) -> str:
    """In Bokeh's JSON. Each browser builds its own copy, so a visitor costs the server no plot models."""
    marks, has_image, has_notes = shape
    axis, nothing = Axis(" ", 0, 1), np.array([-9.0, -8.0])
    series = [
        Series(mark, nothing, nothing, "ink", size=1, floor=nothing if mark == "area" else None) for mark in marks
    ]
    chart = Chart("", axis, axis, tuple(series))
    chart = replace(chart, image=Image(np.eye(2), axis) if has_image else None)
    chart = replace(chart, notes=(Note(-9, -9, " "),) if has_notes else None)
    plot = hv.render(overlay(chart, "bokeh").opts(backend="bokeh", responsive=True, toolbar=None), backend="bokeh")

    # The page's script supplies the functions that the formatters call.
    for scale in [*plot.axis, *plot.right]:
        scale.major_label_policy = NoOverlap()
        scale.ticker = BasicTicker(desired_num_ticks=5, num_minor_ticks=0)
        scale.formatter = CustomJSTickFormatter(
            args={"ticker": scale.ticker}, code="return ticker.write?.(tick, ticks) ?? ''"
        )
    for renderer in plot.renderers:
        renderer.update(selection_glyph=None, nonselection_glyph=None, muted_glyph=None, hover_glyph=None)
    plot.toolbar.update(active_drag=None, active_scroll=None, active_tap=None)
    plot.tools = []
    plot.update(
        title=None,
        output_backend="canvas",
        sizing_mode="stretch_both",
        background_fill_color=None,
        border_fill_color=None,
        outline_line_color=None,
        min_border_left=62,
        min_border_right=14,
        min_border_top=8,
        min_border_bottom=42,
        margin=0,
        context_menu=None,
    )
    for model in plot.references():
        model.syncable = False
    return json.dumps(Serializer(deferred=False).encode(plot))
