"""A quantity over a grid of two others, with contours."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from contourpy import contour_generator
from scipy.ndimage import gaussian_filter

from psdcore import Floats

from ..text.words import decade, number
from .chart import Axis, Chart, Column, Image, Note, Series

_SMOOTHING_CELLS, _MARGIN, _MOST_PIECES = (0, 1, 2), 8, 3


def map_chart(title: str, x: Column, y: Column, z: Column, marks: Sequence[Series] = ()) -> Chart:
    """A colour map of `z` with contours. `x` and `y` are evenly spaced, and `z` has a row for each y."""
    finite = z.values[np.isfinite(z.values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    # Less than a decade has no power of ten to label.
    if z.log and high - low < 1.5 and low > -300:
        return map_chart(title, x, y, Column(z.label, 10**z.values), marks)
    step = _step(low, high, z.log)
    # A map that differs only by rounding has no contours.
    levels = np.arange(np.ceil(low / step), high / step) * step if high - low > 1e-6 * abs(high) else np.empty(0)
    contours, caption = _contours(x, y, z, levels[(low < levels) & (levels < high)])
    paths, notes = [np.empty((0, 2))], list[Note]()
    for level, found in contours.items():
        paths += [np.vstack([path, [np.nan, np.nan]]) for path in found]
        if found and len(longest := max(found, key=len)) > 3:
            text = decade(level) if z.log else number(level, 4)
            places = (longest[int(share * len(longest))] for share in (0.5, 0.3, 0.7, 0.15, 0.85))
            room = 0.15 * np.ptp(x.values), 0.08 * np.ptp(y.values)
            free = (at for at in places if not any((np.abs(at - (note.x, note.y)) < room).all() for note in notes))
            notes += [Note(at[0], at[1], text) for at in islice(free, 1)]
    along, up = np.concatenate(paths).T
    columns = np.meshgrid(x.values, y.values)
    return Chart(
        title,
        cell_axis(x),
        cell_axis(y),
        (Series("line", along, up, "contour", size=1), *marks),
        (Column(x.label, columns[0].ravel(), x.log), Column(y.label, columns[1].ravel(), y.log),
         Column(z.label, z.values.ravel(), z.log)),
        image=Image(z.values, Axis(z.label, low, max(high, low + 1e-9 * abs(low) + 1e-300), z.log)),
        notes=tuple(notes),
        caption=caption,
    )  # fmt: skip


def _contours(x: Column, y: Column, z: Column, levels: Floats) -> tuple[dict[float, list[Floats]], str]:
    """Each level's contour paths, and a caption. A map that jumps from cell to cell, as with counts, is smoothed."""
    known = np.isfinite(z.values)
    for cells in _SMOOTHING_CELLS:
        # An odd reflection keeps a slope straight up to the map's edge.
        padded = np.pad(np.where(known, z.values, np.nan), _MARGIN, "reflect", reflect_type="odd")
        weight, total = (gaussian_filter(each, cells) for each in (1.0 * np.isfinite(padded), np.nan_to_num(padded)))
        smooth = (total / np.maximum(weight, 1e-9))[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
        generator = contour_generator(x.values, y.values, np.ma.masked_where(~known, smooth), line_type="Separate")
        found = {level: [np.asarray(path) for path in generator.lines(level)] for level in levels.tolist()}
        # A smooth contour has few pieces, and crosses the map's rows and columns about once, or twice if it is a ring.
        most_points = 2 * sum(known.shape)
        if all(len(paths) <= _MOST_PIECES and sum(map(len, paths)) <= most_points for paths in found.values()):
            return found, "The contours are smoothed, since the values jump from cell to cell." * bool(cells)
    return {}, "The values jump too much from cell to cell for contours."


def _step(low: float, high: float, whole: bool) -> float:
    rough = max((high - low) / 7, 1.0 if whole else 1e-300)
    power = 10 ** np.floor(np.log10(rough))
    return float(power * min(factor for factor in (1, 2, 5, 10) if factor * power >= rough))


def cell_axis(centres: Column) -> Axis:
    values: Floats = centres.values
    half = (values[1] - values[0]) / 2
    return Axis(centres.label, float(values[0] - half), float(values[-1] + half), centres.log)
