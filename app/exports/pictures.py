"""Charts as one Matplotlib figure, and that as SVG, PDF or PNG."""

import io
import math
import string
import textwrap
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import matplotlib
from holoviews.plotting import mpl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from psdcore import PsdError

from ..plots.chart import Axis, Chart, Series, colour_of
from ..plots.elements import literal, overlay, printed_style
from ..plots.ticks import ticks
from .style import WIDTHS_MM, Range, Style

_MM_AN_INCH, _POINTS_AN_INCH = 25.4, 72
_MEAN_LETTER_WIDTH = 0.56
"""In units of the font's size."""
# Matplotlib's settings and HoloViews' renderer are shared by all threads.
_LOCK = threading.RLock()
_EDITABLE_TEXT: Any = {"svg.fonttype": "none", "svg.hashsalt": "psdcore", "pdf.fonttype": 42, "ps.fonttype": 42}


class _Figure(Figure):
    def savefig(self, *args: Any, **options: Any) -> None:
        """Save with editable text. Matplotlib reads those settings when it saves, and by default draws outlines."""
        with _LOCK, matplotlib.rc_context(_EDITABLE_TEXT):
            super().savefig(*args, **options)


def picture(charts: Sequence[Chart], file_format: str, style: Style) -> bytes:
    file = io.BytesIO()
    # Without a date, the same chart gives the same file.
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    dots = min(250 if style.headlines else 600, 6000 * _MM_AN_INCH / max(style.width, style.height or 0))
    figure = figure_of(charts, style)
    # Saving would draw the figure once more just to lay it out.
    with _LOCK:
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine(None)
    figure.savefig(file, format=file_format, dpi=dots, metadata=undated.get(file_format))
    return file.getvalue()


def figure_of(charts: Sequence[Chart], style: Style) -> Figure:
    """The charts as one figure, lettered (a), (b) and so on if there are several."""
    if not 1 <= len(charts) <= len(string.ascii_lowercase):
        raise PsdError(f"A figure holds from 1 to 26 plots, and not {len(charts)}.")
    columns = min(style.columns or max(int(style.width / WIDTHS_MM["single"]), 1), len(charts))
    rows, width = math.ceil(len(charts) / columns), style.width / columns
    letters = int(width / _MM_AN_INCH * _POINTS_AN_INCH / (_MEAN_LETTER_WIDTH * style.font_size))
    with _LOCK, matplotlib.rc_context({"font.size": style.font_size}):
        figure = _Figure(layout="constrained")
        lines_below = [0] * rows
        for index, chart in enumerate(charts):
            axes = figure.add_subplot(rows, columns, index + 1)
            _draw(axes, _within(chart, style), style)
            heading = f"({string.ascii_lowercase[index]}) " * (len(charts) > 1) + chart.title * style.headlines
            axes.set_title(_wrapped(heading, letters - 12), loc="left", fontsize=style.font_size, fontweight="bold")
            lines_below[index // columns] = max(lines_below[index // columns], _add_legend(axes, chart, style, letters))
        if style.title:
            figure.suptitle(_wrapped(style.title, columns * letters - 8), fontsize=style.font_size + 1)
    line = 1.45 * style.font_size / _POINTS_AN_INCH * _MM_AN_INCH
    lines = sum(lines_below) + rows * (len(charts) > 1 or style.headlines) + 2 * bool(style.title)
    height = style.height or rows * min(0.68 * width, 45 + 0.25 * width) + lines * line
    for axes in figure.axes:
        room = (height - lines * line) / rows / _MM_AN_INCH * _POINTS_AN_INCH / (_MEAN_LETTER_WIDTH * style.font_size)
        axes.set_ylabel(textwrap.fill(axes.get_ylabel(), max(int(room) - 2, 10)))
    figure.set_size_inches(style.width / _MM_AN_INCH, height / _MM_AN_INCH)
    return figure


def _within(chart: Chart, style: Style) -> Chart:
    if style.x_range == style.y_range == (None, None):
        return chart
    x, y = chart.shown()
    return replace(chart, view=(_between(x, style.x_range), _between(y, style.y_range)))


def _between(axis: Axis, ends: Range) -> Axis:
    if axis.log and any(end is not None and end <= 0 for end in ends):
        raise PsdError(f"The axis “{axis.label}” is logarithmic, so its ends must be above 0.")
    low, high = (
        usual if end is None else math.log10(end) if axis.log else end
        for end, usual in zip(ends, (axis.low, axis.high), strict=True)
    )
    if not high - low > 1e-9 * abs(high):
        raise PsdError(f"The axis “{axis.label}” must start below its end.")
    return replace(axis, low=low, high=high)


def _draw(axes: Any, chart: Chart, style: Style) -> None:
    size, (x, y) = style.font_size, chart.shown()
    plot = overlay(chart, "matplotlib").opts(backend="matplotlib", aspect="auto", sublabel_format="")
    mpl.MPLRenderer.instance().get_plot(plot, fig=axes.figure, axis=axes)
    axes.set(aspect="auto", title="", xlim=(x.low, x.high), ylim=(y.low, y.high))
    axes.grid(False)
    if style.headlines and chart.image is None:
        axes.grid(color=colour_of("grid"), linewidth=0.8)
    else:
        axes.spines[:].set_visible(True)
    # HoloViews draws its first curve beneath where Matplotlib would put the grid.
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_zorder(-1)
        axis.label.set_fontsize(size)
    axes.tick_params(labelsize=size)
    if not chart.y_ticks:
        axes.set_yticks([])
    backing = {"boxstyle": "round,pad=0.15", "facecolor": "black", "alpha": 0.45, "linewidth": 0}
    for note in axes.texts:
        note.set(fontsize=size - 1, bbox=backing if chart.image else None, in_layout=False)
    if chart.image:
        bar, marks = axes.figure.colorbar(axes.images[0], ax=axes), ticks(chart.image.scale)
        bar.set_label(literal(chart.image.scale.label, "matplotlib"), fontsize=size)
        bar.set_ticks(list(marks), labels=list(marks.values()), fontsize=size)
    labelled = [handle for handle in chart.handles if handle.label and x.low <= handle.x <= x.high]
    for index, handle in enumerate(labelled):
        # Put the label right of its line, unless the frame or another line leaves it little room there and more left.
        edges = [x.low, x.high, *(other.x for other in labelled if other.x != handle.x)]
        room = [min(abs(edge - handle.x) for edge in edges if side * (edge - handle.x) >= 0) for side in (-1, 1)]
        is_left = room[1] >= min(room[0], 0.4 * (x.high - x.low))
        axes.annotate(
            literal(handle.label, "matplotlib"),
            (handle.x, 1),
            (3 if is_left else -3, -3 - 1.4 * size * index),
            xycoords=("data", "axes fraction"),
            textcoords="offset points",
            horizontalalignment="left" if is_left else "right",
            verticalalignment="top",
            fontsize=size - 1,
            bbox=backing | {"facecolor": "white", "alpha": 0.8},
            zorder=100,
        )


def _add_legend(axes: Any, chart: Chart, style: Style, letters: int) -> int:
    """Puts the legend and the caption under the axes, and gives their number of lines."""
    entries = [_legend_entry(series, letters - 18) for series in chart.series if series.label and series.x.size]
    caption, size = _wrapped(chart.caption, letters - 6), style.font_size - 1
    if not entries and not caption:
        return 0
    columns = max(min((letters - 4) // (7 + max((len(each.get_label()) for each in entries), default=0)), 4), 1)
    below_label = ScaledTranslation(0, -3.6 * style.font_size / _POINTS_AN_INCH, axes.figure.dpi_scale_trans)
    axes.legend(
        handles=entries,
        title=caption or None,
        loc="upper center",
        bbox_to_anchor=(0.47, 0),
        bbox_transform=axes.transAxes + below_label,
        ncols=columns,
        frameon=False,
        fontsize=size,
        title_fontsize=size,
        columnspacing=1.2,
        handlelength=3.2,
        labelspacing=0.3,
        borderaxespad=0,
    )
    label_lines = sum(len(each.get_label().splitlines()) for each in entries)
    return math.ceil(label_lines / columns) + len(caption.splitlines())


def _wrapped(words: str, letters: int) -> str:
    return literal(textwrap.fill(words, max(letters, 10)), "matplotlib")


def _legend_entry(series: Series, letters: int) -> Any:
    style: dict[str, Any] = printed_style(series) | {"label": _wrapped(series.label, letters)}
    if series.mark == "area":
        return Patch(**{name: value for name, value in style.items() if name != "color"})
    if series.mark == "points":
        shared = {name: style[name] for name in ("color", "marker", "label")}
        return Line2D([], [], linestyle="none", markersize=style["s"] ** 0.5, **shared)
    return Line2D([], [], **style)
