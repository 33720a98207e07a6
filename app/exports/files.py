"""Charts as a file of any format."""

from collections.abc import Sequence

from ..plots.chart import Chart
from .style import SCREEN, Style
from .tables import Scenarios, chart_table

FORMATS = ("svg", "pdf", "png", "csv")


def exported(
    charts: Sequence[Chart], file_format: str, style: Style = SCREEN, scenarios: Scenarios | None = None
) -> bytes:
    """A table is of one chart, and records the `scenarios` that made it."""
    if file_format == "csv":
        return chart_table(charts[0], scenarios or {})
    # Matplotlib and HoloViews take seconds to import, and most visits and commands save no picture.
    from .pictures import picture

    return picture(charts, file_format, style)
