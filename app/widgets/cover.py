"""What lies over a plot and takes the pointer: handles to drag, the zoom's gestures and the read-out."""

from dataclasses import asdict
from typing import Any, ClassVar

import param

from ..assets import asset
from ..plots.chart import Chart
from .base import Component


class Cover(Component):
    """Its edits are "zoom" with the axes' limits, "read" for the read-out, and a handle's key with its position.

    It is apart from its `Figure` because Panel walks all that a component holds at each change of its parameters.
    """

    template = param.String(default=asset("cover.html"), constant=True)
    view = param.Dict(default={}, doc="The axes' limits and the handles.")
    rows = param.List(default=None, doc="The read-out, made when a pointer first asks for it.")
    stale = param.Boolean(default=False, doc="Dims the chart while it does not show the current state.")

    _esm = asset("common.js", "zoom.js", "cover.js")
    _stylesheets: ClassVar[list[Any]] = [asset("base.css", "cover.css")]

    def follow(self, chart: Chart) -> None:
        if (view := view_of(chart)) != self.view or self.rows is not None:
            self.param.update(view=view, rows=None)


def view_of(chart: Chart) -> dict[str, Any]:
    x, y = chart.shown()
    return {
        "limits": [float(each) for each in (x.low, x.high, y.low, y.high)],
        "log": x.log,
        "zoomed": chart.view is not None,
        "handles": [asdict(handle) for handle in chart.handles],
    }
