"""The size and lettering of a saved figure."""

import math
from dataclasses import dataclass

from psdcore import PsdError

WIDTHS_MM = {"single": 86.0, "double": 178.0}
"""The widths of one column of a journal, and of two."""
LIMITS = {"width": (30, 1000, "mm"), "height": (20, 1000, "mm"), "font_size": (4, 40, "points")}
Range = tuple[float | None, float | None]


@dataclass(frozen=True)
class Style:
    width: float = WIDTHS_MM["single"]
    """In mm."""
    height: float | None = None
    """In mm. By default it follows from the width and from what the legends need."""
    font_size: float = 8.0
    title: str = ""
    x_range: Range = (None, None)
    y_range: Range = (None, None)
    columns: int | None = None
    """How many plots stand side by side. By default as many as fit at one column of a journal each."""
    headlines: bool = False
    """Whether each plot has its own title and grid, as on the screen."""

    def __post_init__(self) -> None:
        for name, (low, high, unit) in LIMITS.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise PsdError(f"A figure's {name.replace('_', ' ')} must be from {low} to {high:,} {unit}.")
        if self.columns is not None and self.columns < 1:
            raise PsdError("A figure needs at least one column of plots.")
        if not all(end is None or math.isfinite(end) for end in (*self.x_range, *self.y_range)):
            raise PsdError("The ends of an axis must be finite numbers.")


SCREEN = Style(162.0, font_size=9.0, headlines=True)


def width_in_mm(width: str | float) -> float:
    try:
        return WIDTHS_MM[width] if isinstance(width, str) and width in WIDTHS_MM else float(width)
    except ValueError:
        raise PsdError(f'A figure\'s width is single, double or a number of mm, and not "{width}".') from None
