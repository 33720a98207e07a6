"""The plots of a scenario or a study as a Matplotlib figure for a journal."""

from collections.abc import Mapping
from typing import Literal

from matplotlib.figure import Figure

from psdcore import PsdError, Scenario

from ..exports.pictures import figure_of
from ..exports.style import Range, Style, width_in_mm
from ..findings import Finding
from ..plots.chart import chosen, with_pins
from ..plots.overview import all_charts
from ..state import PIN_LETTERS


def figure(
    subject: Scenario | Finding,
    *plots: str,
    width: Literal["single", "double"] | float = "single",
    height: float | None = None,
    font_size: float = 8,
    title: str = "",
    x_range: Range = (None, None),
    y_range: Range = (None, None),
    columns: int | None = None,
    log_density: bool = False,
    compare: Mapping[str, Scenario] | None = None,
) -> Figure:
    """Draw one plot, or several as a lettered figure. Its `savefig` keeps text editable.

    Parameters
    ----------
    subject
        A scenario, or a study from `psdcore_app.figures.studies`.
    *plots
        For a scenario, any of distributions, posterior, threshold, roc, energy, bands, fractions, leakage, merit,
        priors, spectrum and pulses. For a study, any of the names in its `charts`; by default all.
    width, height
        In mm. "single" is 86 and "double" 178. By default the height follows.
    font_size
        Of the axes' labels and ticks, in points. Legends are one point smaller.
    title
        Above the whole figure.
    x_range, y_range
        The ends of every plot's axes, in plain values. None keeps that end. A log axis holds log10 values, so give
        those to anything that you draw on it.
    columns
        How many plots stand side by side.
    log_density
        Whether the distributions have a log scale.
    compare
        Up to four other scenarios to draw with a scenario, by name, each at its own total.

    Examples
    --------
    >>> import psdcore
    >>> len(figure(psdcore.load("paper-gaussian"), "distributions", "roc", width="double").axes)
    2
    """
    style = Style(width_in_mm(width), height, font_size, title, x_range, y_range, columns)
    scale = "log" if log_density else "linear"
    if len(compare := compare or {}) > len(PIN_LETTERS):
        raise PsdError(f"At most {len(PIN_LETTERS)} other scenarios can be drawn.")
    if isinstance(subject, Finding):
        if compare:
            raise PsdError("Other scenarios can be drawn with a scenario, and not with a study.")
        return figure_of(list(chosen(subject.charts, plots or list(subject.charts)).values()), style)
    others = [
        (f"{letter}: {name}", all_charts(other, scale))
        for letter, (name, other) in zip(PIN_LETTERS, compare.items(), strict=False)
    ]
    return figure_of(list(with_pins(chosen(all_charts(subject, scale), plots), others).values()), style)
