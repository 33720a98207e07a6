"""Charts as a file of any format."""

from collections.abc import Sequence

from ..findings import Scenarios
from ..plots.chart import Chart
from .style import SCREEN, Style

FORMATS = ("svg", "pdf", "png", "csv")


def exported(
    charts: Sequence[Chart], file_format: str, style: Style = SCREEN, scenarios: Scenarios | None = None
) -> bytes:
    """The file's content. A CSV holds only the first chart, and records the `scenarios` that made it."""
    # Every command loads this module, and most save nothing, so the slow imports wait until here.
    if file_format == "csv":
        from .tables import chart_table

        return chart_table(charts[0], scenarios or {})
    from .pictures import picture

    return picture(charts, file_format, style)
