"""The widgets for each kind of control. A part is made once, and then follows its control's description."""

import json
from collections.abc import Callable
from typing import Any

import panel as pn

from ..assets import asset
from ..text.markup import text
from .base import grid
from .chooser import FileChooser
from .controls import Control
from .entry import Entry
from .markup import Notes
from .section import Section
from .slider import Track

_STOCK: dict[str, Any] = {"sizing_mode": "stretch_width", "margin": 0, "stylesheets": [asset("stock.css")]}
Report = Callable[[str, Any], None]
"""A part's callback to its form: "edit", "files", "refusal" or "wanted", and a value."""


class Part:
    view: Any
    beneath: Notes | None = None
    """A second view, which follows the first in the form."""

    def __init__(self, control: Control, report: Report) -> None:
        self.control: Control = {}
        self._report = report

    def describe(self, control: Control) -> None:
        """Take the control's label and options."""

    def fill(self, value: str | None, typed: str | None, fault: str, notes: str) -> None:
        """Show the value, or `typed` if that text was refused. `notes` is the HTML that stands under the control."""


class _Input(Part):
    """A part that reports the visitor's changes to its widget's value, but not those that it makes itself."""

    widget: Any
    _is_filling = False

    def _set(self, **values: Any) -> None:
        self._is_filling = True
        try:
            self.widget.param.update(**values)
        finally:
            self._is_filling = False

    def _changed(self, event: Any) -> None:
        if not self._is_filling:
            self._report("edit", event.new)


class _Box(_Input):
    def __init__(self, control: Control, report: Report) -> None:
        super().__init__(control, report)
        self.view = self.widget = Entry()
        self.widget.param.watch(self._changed, "value")

    def describe(self, control: Control) -> None:
        limits, label = control.get("slider"), control["label"]
        track = limits and Track(limits[0], limits[1], "log" in control, "whole" in control, *control.get("bounds", ()))
        words = control.get("name", label), control.get("unit", ""), control.get("placeholder", "")
        self.widget.describe(control["type"], label, *words, track)

    def fill(self, value: str | None, typed: str | None, fault: str, notes: str) -> None:
        self._set(value=value or "" if typed is None else typed, invalid=bool(fault), notes=notes)
        self.widget.slide_to(value or "")


class _Stock(_Input):
    """One of Panel's widgets."""

    def describe(self, control: Control) -> None:
        # Screen readers get the widget's label, which is the full name. The style sheet shows the short one.
        name, label = control.get("name", control["label"]), control["label"]
        classes = [*control.get("style", "").split(), *["once"] * ("once" in control), *["short"] * (name != label)]
        styles = {"--caption": json.dumps(label, ensure_ascii=False)} if name != label else {}
        self._set(label=name, disabled="disabled" in control, css_classes=classes, styles=styles)


class _Choice(_Stock):
    def __init__(self, control: Control, report: Report) -> None:
        super().__init__(control, report)
        self.widget = pn.widgets.Select(**_STOCK)
        self.view = grid(self.widget, style="field")
        self.widget.param.watch(self._changed, "value")

    def describe(self, control: Control) -> None:
        super().describe(control)
        options: dict[str, str] = {}
        for value, label in control["options"]:
            options[f"{label} ({value})" if label in options else label] = value
        self._set(options=options)

    def fill(self, value: str | None, typed: str | None, fault: str, notes: str) -> None:
        if len(self.view) > 1:
            self.view[1].html = notes
        elif notes:
            self.view.append(Notes(html=notes))
        if value in self.widget.values:
            self._set(value=value)


class _Button(_Stock):
    def __init__(self, control: Control, report: Report) -> None:
        super().__init__(control, report)
        self.view = self.widget = pn.widgets.Button(**_STOCK)
        self.widget.on_click(lambda _: report("edit", ""))

    def fill(self, value: str | None, typed: str | None, fault: str, notes: str) -> None:
        if self.beneath:
            self.beneath.html = notes
        elif notes:
            self.beneath = Notes(html=notes, css_classes=["wide"])


class Files(Part):
    def __init__(self, control: Control, report: Report) -> None:
        super().__init__(control, report)
        self.view = FileChooser(report)

    def describe(self, control: Control) -> None:
        label, looks = control["label"], (control.get("accept", ""), control.get("style", ""))
        self.view.describe(label, control.get("name", label), control["limit"], *looks, multiple="multiple" in control)

    def fill(self, value: str | None, typed: str | None, fault: str, notes: str) -> None:
        self.view.notes = notes


class _Note(Part):
    def __init__(self, control: Control, report: Report) -> None:
        super().__init__(control, report)
        self.view = Notes()

    def describe(self, control: Control) -> None:
        self.view.html = f'<p class="remark">{text(control["label"])}</p>'


class Group(Part):
    """Holds other parts in its `column`."""

    def __init__(self, control: Control, report: Report) -> None:
        super().__init__(control, report)
        self.view = self.column = grid(style=f"group {control.get('style', '')}")

    def describe(self, control: Control) -> None:
        self.view.visible = control["children"]


class Folder(Group):
    """A folding section. Its widgets are made when it is opened, or if it is `late`, after the first screen."""

    def __init__(self, control: Control, report: Report) -> None:
        super().__init__(control | {"style": "nested" * ("nested" in control)}, report)
        is_open, classes = "open" in control, control["style"].split()
        self.view = Section(
            content=self.column, starts_open=is_open, wanted=is_open and "late" not in control, css_classes=classes
        )
        self.view.param.watch(lambda _: report("wanted", None), "wanted")

    def describe(self, control: Control) -> None:
        self.view.title = control["label"]


PARTS: dict[str, Callable[[Control, Report], Part]] = {
    **dict.fromkeys(("number", "text", "table"), _Box),
    "choice": _Choice,
    "button": _Button,
    "file": Files,
    "note": _Note,
    "group": Group,
    "section": Folder,
}
