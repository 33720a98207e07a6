"""The dashboard and its plots inside Jupyter."""

from typing import Any

import holoviews as hv
import panel as pn

from psdcore import Scenario

from ..plots.chart import Chart
from ..plots.elements import literal, overlay
from ..plots.overview import all_charts
from ..state import State
from ..views.dashboard import Dashboard


def extension() -> None:
    """Run this in a cell of its own first. It puts the scripts into the notebook."""
    pn.extension(inline=True)
    hv.extension("bokeh", inline=True, logo=False)


def dashboard(scenario: Scenario | None = None) -> Dashboard:
    """The dashboard. Its `state` follows the widgets, and changing the state moves them."""
    return Dashboard(State(scenario))


def plots(scenario: Scenario) -> dict[str, Any]:
    """The plots of the Explore, Bands and Pulses tabs as HoloViews objects. Log axes hold log10 values."""
    return {name: _standalone(chart) for name, chart in all_charts(scenario).items()}


def _standalone(chart: Chart) -> Any:
    options = {"title": literal(chart.title, "bokeh"), "width": 560, "height": 340, "show_legend": True}
    return overlay(chart, "bokeh").opts(backend="bokeh", shared_axes=False, axiswise=True, **options)
