"""A chart as a file: SVG, PDF or PNG through Matplotlib, or its numbers as CSV."""

import io
import threading
from typing import Any

import numpy as np

from ..spreadsheet import csv_bytes
from .chart import Chart, Series, colour_of
from .elements import literal, overlay
from .ticks import ticks

FORMATS = ("svg", "pdf", "png", "csv")
# Matplotlib's settings and HoloViews' renderer are shared by all threads.
_LOCK = threading.Lock()


def exported(chart: Chart, file_format: str) -> bytes:
    if file_format == "csv":
        return csv_bytes(_rows_in_view(chart))
    with _LOCK:
        return _drawn(chart, file_format)


def _rows_in_view(chart: Chart) -> dict[str, list[float]]:
    rows = np.ones(chart.columns[0].values.size if chart.columns else 0, bool)
    for axis, column in zip(chart.view or (), chart.placing_columns(), strict=False):
        if column is not None:
            rows &= (axis.low <= column.values) & (column.values <= axis.high)
    return {f"log10 of {each.label}" if each.log else each.label: each.values[rows].tolist() for each in chart.columns}


def _drawn(chart: Chart, file_format: str) -> bytes:
    # Matplotlib takes a second to import, and most visits export nothing.
    import matplotlib
    from holoviews.plotting import mpl
    from matplotlib.figure import Figure

    with matplotlib.rc_context({"font.size": 9, "svg.hashsalt": "psdcore", "pdf.fonttype": 42}):
        figure = Figure(figsize=(6.4, 4.2), layout="constrained")
        axes = figure.add_subplot()
        plot = overlay(chart, "matplotlib").opts(backend="matplotlib", aspect="auto", fig_inches=(6.4, 4.2))
        mpl.MPLRenderer.instance().get_plot(plot, fig=figure, axis=axes)
        axes.set_title(literal(chart.title, "matplotlib"), loc="left", fontsize=10, fontweight="bold")
        axes.set_aspect("auto")
        axes.grid(color=colour_of("grid"), alpha=float(chart.image is None))
        # HoloViews draws its first curve beneath where Matplotlib would put the grid.
        axes.xaxis.set_zorder(-1)
        axes.yaxis.set_zorder(-1)
        if not chart.y_ticks:
            axes.set_yticks([])
        if chart.image:
            bar = figure.colorbar(axes.images[0], label=literal(chart.image.scale.label, "matplotlib"))
            marks = ticks(chart.image.scale)
            bar.set_ticks(list(marks), labels=list(marks.values()))
        if handles := [_legend_entry(series) for series in chart.series if series.label and series.x.size]:
            figure.legend(handles=handles, loc="outside lower center", ncols=min(len(handles), 3), frameon=False)
        file = io.BytesIO()
        # Without a date, the same chart gives the same file.
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
        figure.savefig(file, format=file_format, dpi=250, metadata=undated.get(file_format))
    return file.getvalue()


def _legend_entry(series: Series) -> Any:
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    colour, label = colour_of(series.colour), literal(series.label, "matplotlib")
    if series.mark == "area":
        return Patch(facecolor=colour, alpha=series.size, label=label)
    if series.mark == "points":
        return Line2D([], [], color=colour, label=label, linestyle="none", marker="o")
    return Line2D([], [], color=colour, label=label, linestyle=series.dash)
