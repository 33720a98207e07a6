"""The plots of a lesson."""

from dataclasses import replace

from ..plots.bands import charts_against_total, marked
from ..plots.chart import Chart
from ..plots.explore import explore_charts
from .lesson import Lesson
from .quantities import Quantities

_OF_ONE_TOTAL = {"distributions", "posterior", "threshold", "roc", "energy"}


def lesson_charts(lesson: Lesson, quantities: Quantities, thrown: dict[str, Chart]) -> list[Chart]:
    """The lesson's charts, in order. `thrown` holds the charts of the events that the student has thrown."""
    settings, scenario, charts = lesson.settings, quantities.scenario, dict(thrown)
    if _OF_ONE_TOTAL & set(settings.plots):
        charts |= explore_charts(scenario, quantities.result, density_scale="log" if settings.log_scale else "linear")
    if set(settings.plots) - charts.keys():
        charts |= marked(charts_against_total(scenario), quantities.result)
    # Dragging the cut would void a challenge that holds it fixed.
    if "distributions" in charts and not any(path.startswith("cut.") for path in settings.controls):
        charts = {name: replace(chart, handles=()) for name, chart in charts.items()}
    return [charts[name] for name in settings.plots]
