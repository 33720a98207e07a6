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
from ..markup import text
from .base import Component
from .slider import Track


class Entry(Component, WidgetBase):
    """`value` is text, so that the library can say what is wrong with it."""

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
        self.param.watch(self._follow_value, "value")

    def describe(self, kind: str, label: str, name: str, unit: str, placeholder: str, track: Track | None) -> None:
        """`name` is the label for screen readers."""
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
            self._typical = self._track = track
            self._follow_value()

    def edited(self, key: str, value: Any) -> None:
        if key == "slide" and self._track:
            self._place = float(value)
            self.value = psdcore.number_text(self._track.value_at(self._place))
            self._follow_value()
        else:
            self.value = str(value)

    def _follow_value(self, *_: object) -> None:
        if self._track is None or self.invalid:
            return
        with suppress(ValueError, OverflowError):
            track = self._track.holding(value := float(self.value))
            # A key's step must not be undone by rounding the value that it gave.
            if track != self._track or track.value_at(self._place) != value:
                self._place = track.place_of(value)
            self._track, self.slider = track, track.limits() | {"value": self._place}
