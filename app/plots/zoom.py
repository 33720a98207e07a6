"""The part of a chart that a visitor has zoomed in on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from psdcore import Floats

from .chart import Axis, Chart

_MAX_MAGNIFICATION = 1e4
"""The greatest magnification. Past it the ticks' labels would not fit."""


@dataclass(frozen=True)
class Zoom:
    """The zoomed range of each axis. None shows the chart's full range, whatever that becomes."""

    x: Axis | None
    y: Axis | None

    @classmethod
    def into(cls, chart: Chart, limits: Sequence[float]) -> Zoom | None:
        """The zoom to (left, right, bottom, top), kept inside the chart. None if that shows the whole chart."""
        left, right, bottom, top = map(float, limits)
        if not math.isfinite(left + right + bottom + top):
            return None
        zoom = cls(_inside(chart.x, left, right), _inside(chart.y, bottom, top))
        return zoom if zoom.x or zoom.y else None

    def suits(self, chart: Chart) -> bool:
        """Whether the chart has the same quantities on the same scales."""
        pairs = (self.x, chart.x), (self.y, chart.y)
        return all((own.label, own.log) == (other.label, other.log) for own, other in pairs if own)

    def applied(self, chart: Chart) -> Chart:
        return replace(chart, view=(self.x or chart.x, self.y or chart.y))

    def span_of(self, samples: Floats, along: Floats | None = None) -> tuple[float, float] | None:
        """The range of `samples` that is in view. `along` gives their x positions, if those are not the samples."""
        if self.x is None:
            return None
        x, left, right = samples if along is None else along, self.x.low, self.x.high
        if self.x.log and along is None:
            left, right = 10**left, 10**right
        crossing = (np.maximum(x[:-1], x[1:]) >= left) & (np.minimum(x[:-1], x[1:]) <= right)
        ends = np.concatenate([samples[:-1][crossing], samples[1:][crossing]])
        if not ends.size:
            return None
        low, high = float(ends.min()), float(ends.max())
        return (max(low, left), min(high, right)) if along is None else (low, high)


def _inside(axis: Axis, low: float, high: float) -> Axis | None:
    whole = axis.high - axis.low
    span = max(abs(high - low), whole / _MAX_MAGNIFICATION)
    if span >= whole * (1 - 1e-9):
        return None
    start = min(max((low + high - span) / 2, axis.low), axis.high - span)
    return replace(axis, low=start, high=start + span)
