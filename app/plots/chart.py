"""A chart as plain data. The page, exported figures and CSV files are all made from it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from psdcore import Evaluation, Floats, PsdError

from ..text.words import LN10

Mark = Literal["line", "area", "points"]
Dash = Literal["solid", "dashed", "dotted"]
Theme = Literal["light", "dark"]

FONT = 'Inter, system-ui, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif'

# Okabe and Ito's colour-blind-safe hues, for light and then dark backgrounds.
COLOURS = {
    "signal": ("#0072b2", "#56b4e9"),
    "background": ("#bd4e00", "#f59a52"),
    # Shades for the populations of a class that has several: cool for the signal, warm for the background.
    "signal1": ("#3aa0dc", "#a5d8f7"),
    "signal2": ("#00868c", "#3fd0d0"),
    "signal3": ("#27348b", "#8b9bff"),
    "signal4": ("#5f7f96", "#7fa3bd"),
    "background1": ("#d99000", "#ffd166"),
    "background2": ("#c2185b", "#ff7aa8"),
    "background3": ("#6b3e26", "#c9a38a"),
    "background4": ("#f0563f", "#ff6b57"),
    "ink": ("#1b2430", "#e8ecf1"),
    "muted": ("#586474", "#9fabba"),
    "surface": ("#ffffff", "#181f29"),
    "axis": ("#b4bdc9", "#4c596b"),
    # Translucent, since it lies over areas.
    "grid": ("#4b699119", "#8697b51a"),
    "contour": ("#ffffff", "#ffffff"),
    "pin1": ("#00876a", "#2fc79f"),
    "pin2": ("#b8578c", "#e397c1"),
    "pin3": ("#9a7b00", "#e6d64a"),
    "pin4": ("#6a58c4", "#aa9df0"),
}
SHADES = 4
# A series of at least this size is a chart's own result, and a smaller one is a guide.
_MAIN = {"line": 2, "points": 9}
DASHES: dict[str, Dash] = {"signal": "solid", "background": "dashed"}


def colour_of(name: str, theme: Theme = "light") -> str:
    return COLOURS[name][theme == "dark"]


@dataclass(frozen=True)
class Axis:
    """On a log axis the limits and all data are log10 values, which reach far below the smallest float."""

    label: str
    low: float
    high: float
    log: bool = False


@dataclass(frozen=True, eq=False)
class Series:
    mark: Mark
    x: Floats
    y: Floats
    colour: str
    label: str = ""
    """For the legend; empty for none."""
    dash: Dash = "solid"
    size: float = 2.0
    """A line's width, a point's diameter, or an area's opacity."""
    floor: Floats | None = None
    """An area's other edge."""

    def is_marker(self) -> bool:
        """Whether it is large points that mark a result, unlike a cloud of small ones."""
        return self.mark == "points" and self.size > 6


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers behind the chart, for the hover read-out and for export."""

    label: str
    values: Floats
    log: bool = False
    is_of_pin: bool = False
    """Whether it was interpolated from a pinned scenario's, for the read-out."""


@dataclass(frozen=True)
class Handle:
    """A vertical line that can be dragged."""

    key: str
    x: float
    label: str


@dataclass(frozen=True, eq=False)
class Image:
    """A map that fills both axes, with rows along y."""

    values: Floats
    scale: Axis
    grey: bool = False
    """For a map that coloured lines are drawn on."""


@dataclass(frozen=True)
class Note:
    x: float
    y: float
    text: str
    align: Literal["left", "center", "right"] = "center"


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: tuple[Series, ...]
    columns: tuple[Column, ...] = ()
    """The numbers behind the chart. The first column holds the x values."""
    handles: tuple[Handle, ...] = ()
    image: Image | None = None
    notes: tuple[Note, ...] | None = None
    caption: str = ""
    hint: str = field(default="", kw_only=True)
    """A hint on what the pointer can do, which a saved plot leaves out."""
    bins: tuple[Floats, ...] = field(default=(), kw_only=True)
    """The edges along x, and for a map along y, if the rows are bins."""
    pins: tuple[tuple[str, Chart], ...] = field(default=(), kw_only=True)
    """The other scenarios' charts that are drawn on this one."""
    y_ticks: bool = field(default=True, kw_only=True)
    row_heights: Floats | None = field(default=None, kw_only=True)
    """Where each row lies, if they are stacked along y as in a ranking."""
    view: tuple[Axis, Axis] | None = field(default=None, kw_only=True)
    """The parts of x and y that are zoomed in on."""

    def shown(self) -> tuple[Axis, Axis]:
        return self.view or (self.x, self.y)

    def placing_columns(self) -> tuple[Column | None, Column | None]:
        """The columns that give a row's x and y position, or None for an axis that has none."""
        if self.row_heights is not None:
            return None, Column("", self.row_heights, self.y.log)
        return self.columns[0] if self.columns else None, self.columns[1] if self.image and self.columns else None

    def with_row(self, *values: float) -> Chart:
        """The chart with one more row in its read-out. `values` fill its first columns; the rest are interpolated."""
        along = self.columns[0].values
        kept = along != values[0]
        place = int(along[kept].searchsorted(values[0]))
        row = [*values, *(_resampled(along, each.values, floats(values[0]))[0] for each in self.columns[len(values) :])]
        pairs = zip(self.columns, row, strict=True)
        return replace(
            self,
            columns=tuple(replace(each, values=np.insert(each.values[kept], place, value)) for each, value in pairs),
        )

    def with_log_x(self) -> Chart:
        """The chart with a log x axis, which starts at the first positive x since it cannot start at 0."""
        along, *others = self.columns
        low = math.log10(along.values[along.values > 0].min(initial=self.x.high / 2))

        def placed(x: ArrayLike) -> Floats:
            return np.log10(np.maximum(floats(x), 10 ** (low - 1)))

        return replace(
            self,
            x=Axis(self.x.label, low, math.log10(self.x.high), log=True),
            series=tuple(replace(each, x=placed(each.x)) for each in self.series),
            columns=(Column(along.label, placed(along.values), log=True), *others),
            handles=tuple(replace(each, x=float(placed(each.x)[0])) for each in self.handles),
        )

    def overlaid(self, others: list[tuple[str, Chart]]) -> Chart:
        """The chart with other scenarios' main lines, each coloured by the pin's letter that starts its name."""
        if not others:
            return self
        added, columns, x, y = [], list(self.columns), self.x, self.y
        for name, other in others:
            lines = [series for series in other.series if series.size >= _MAIN.get(series.mark, 99)]
            added += [
                replace(series, colour=pin_colour(name), size=0.7 * series.size, label="" if position else name)
                for position, series in enumerate(lines)
            ]
            if self.columns and other.columns and self.image is None:
                along = other.columns[0].values
                columns += [
                    Column(
                        f"{name[0]}: {each.label}", _resampled(along, each.values, columns[0].values), each.log, True
                    )
                    for each in other.columns[1:3]
                ]
            x = replace(x, low=min(x.low, other.x.low), high=max(x.high, other.x.high))
            y = replace(y, low=min(y.low, other.y.low), high=max(y.high, other.y.high))
        full_height = [self.y.low, self.y.high]
        own = (
            replace(each, y=floats([y.low, y.high])) if each.y.tolist() == full_height else each for each in self.series
        )
        return replace(self, x=x, y=y, series=(*own, *added), columns=tuple(columns), pins=tuple(others))


ChartsFor = Callable[[Evaluation], dict[str, Chart]]
"""Gives charts whose curves are already computed, with this result as their working point."""


def _resampled(along: Floats, values: Floats, at: Floats) -> Floats:
    """Interpolate linearly between the finite rows, with NaN beyond them."""
    known = np.isfinite(along) & np.isfinite(values)
    return np.asarray(np.interp(at, along[known], values[known], np.nan, np.nan)) if known.any() else at * np.nan


def floats(values: ArrayLike) -> Floats:
    return np.array(values, dtype=float, ndmin=1)


def decades(logs: ArrayLike) -> Floats:
    """Natural logs as log10."""
    return floats(logs) / LN10


def line(role: str, x: ArrayLike, y: ArrayLike, label: str = "", *, size: float = 2.25) -> Series:
    """A line in the class's colour and line style."""
    return Series("line", floats(x), floats(y), role, label, DASHES.get(role, "solid"), size)


def guide(colour: str, x: ArrayLike, y: ArrayLike, label: str = "", dash: Dash = "dotted") -> Series:
    return Series("line", floats(x), floats(y), colour, label, dash, 1.25)


def area(colour: str, x: ArrayLike, y: ArrayLike, floor: ArrayLike, opacity: float, label: str = "") -> Series:
    top = floats(y)
    return Series("area", floats(x), top, colour, label, size=opacity, floor=floats(floor) + np.zeros_like(top))


def points(colour: str, x: ArrayLike, y: ArrayLike, label: str = "", size: float = 9) -> Series:
    return Series("points", floats(x), floats(y), colour, label, size=size)


def stems(x: Floats, low: ArrayLike, high: ArrayLike) -> tuple[Floats, Floats]:
    """Separate vertical strokes, as the coordinates of one line."""
    return x.repeat(3), np.column_stack(np.broadcast_arrays(floats(low), floats(high), np.full(x.size, np.nan))).ravel()


def steps(edges: Floats, y: Floats) -> tuple[Floats, Floats]:
    """A histogram's outline."""
    return edges.repeat(2)[1:-1], y.repeat(2)


def _extent(values: tuple[ArrayLike, ...]) -> tuple[float, float] | None:
    joined = np.concatenate(values, axis=None)
    finite = joined[np.isfinite(joined)]
    return (float(finite.min()), float(finite.max())) if finite.size else None


def round_step(most: float) -> float:
    power = 10.0 ** math.floor(math.log10(most))
    return power * max(factor for factor in (1, 2, 5) if factor * power <= most * 1.000001)


def linear_axis(label: str, *values: ArrayLike, headroom: float = 0.0, parts: int = 12) -> Axis:
    """An axis that holds `values`, with limits rounded outwards so that it holds still through small changes."""
    low, high = _extent(values) or (0.0, 1.0)
    if high - low <= 1e-12 * abs(high):
        low, high = low - 0.1 * (abs(low) or 1), high + 0.1 * (abs(high) or 1)
    low, high = low - headroom * (high - low) * (low != 0), high + headroom * (high - low)
    step = round_step((high - low) / parts)
    return Axis(label, math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step)


def log_axis(label: str, *values: ArrayLike, depth: float = math.inf) -> Axis:
    """Whole decades that hold the log10 `values`, down to at most `depth` below the highest."""
    low, high = _extent(values) or (-1.0, 0.0)
    high = math.ceil(high - 1e-6)
    low = min(math.floor(max(low, high - depth)), high - 1)
    return Axis(label, low, high + 0.04 * (high - low), log=True)


def pin_colour(name: str) -> str:
    """The colour of the pin whose name starts with its letter."""
    return f"pin{ord(name[0]) - ord('A') + 1}"


def with_pins(charts: dict[str, Chart], pins: list[tuple[str, dict[str, Chart]]]) -> dict[str, Chart]:
    return {
        key: chart.overlaid([(name, others[key]) for name, others in pins if key in others])
        for key, chart in charts.items()
    }


def chosen(charts: Mapping[str, Chart], names: Sequence[str]) -> dict[str, Chart]:
    """The named charts, in that order."""
    if unknown := [name for name in names if name not in charts]:
        raise PsdError(f'There is no plot called "{unknown[0]}". Choose from: {", ".join(charts)}.')
    return {name: charts[name] for name in names}
