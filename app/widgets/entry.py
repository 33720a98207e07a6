"""A box for a number, a name or a table, with a slider if it has a typical range.

Panel's own sliders wait 20 to 50 ms before they report a move. Its text boxes are overwritten by the server while they
are being typed in, and cannot be tied to an error message for a screen reader.
"""

from contextlib import suppress
from typing import Any, ClassVar

import param
from panel.widgets.base import WidgetBase

import psdcore

from ..assets import asset
from ..text.markup import text
from .base import Component
from .slider import Track


class Entry(Component, WidgetBase):
    """An input box. Its `value` is text, so that the library can say what is wrong with it."""

    value = param.String(default="")
    html = param.String(doc="The label and the inputs.")
    notes = param.String()
    invalid = param.Boolean(default=False)
    slider = param.Dict(default={}, doc="The range input's attributes, with its value.")

    _esm = asset("common.js", "entry.js")
    _stylesheets: ClassVar[list[Any]] = [asset("base.css", "notes.css", "entry.css")]

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self._typical: Track | None = None
        self._track: Track | None = None
        self._place = 0.0

    def describe(self, kind: str, label: str, name: str, unit: str, placeholder: str, track: Track | None) -> None:
        """Set the box's label, unit and slider. `name` is the label for screen readers."""
        shared = (
            f'id="box" aria-label="{text(name)}{", typed" * bool(track)}" aria-describedby="fault help" '
            f'placeholder="{text(placeholder)}" spellcheck="false" autocomplete="off"'
        )
        box = (
            f'<textarea {shared} rows="6" wrap="off"></textarea>'
            if kind == "table"
            else f'<input type="text" {shared}>'
        )
        slider = f'<input type="range" aria-label="{text(name)}" data-unit="{text(unit)}">' * bool(track)
        caption = f'<label for="box">{text(label)} <span class="unit">{text(unit)}</span></label>'
        self.html = f'<div class="inputs {kind}">{caption}{box}{slider}</div>'
        if track != self._typical:
            self._typical, self._track = track, None

    def edited(self, key: str, value: Any) -> None:
        if key == "slide" and self._track:
            self._place = float(value)
            moved = psdcore.number_text(self._track.value_at(self._place))
            self.param.update(value=moved, slider=self.slider | {"value": self._place})
        else:
            self.value = str(value)

    def slide_to(self, in_use: str) -> None:
        """Move the slider to the value that is in use, which is not the box's if that was refused."""
        with suppress(ValueError, OverflowError):
            # Leave a slider that gave this value, so that a drag keeps its range and rounding cannot undo a key's step.
            if self._typical and not (self._track and self._track.value_at(self._place) == float(in_use)):
                self._track = self._typical.holding(float(in_use))
                self._place = self._track.place_of(float(in_use))
                self.slider = self._track.limits() | {"value": self._place}
