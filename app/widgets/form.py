"""A column of Panel widgets that follows a list of controls, and keeps what the visitor typed into them."""

import re
from collections import Counter
from typing import Any, NamedTuple

import panel as pn
import param
from panel.viewable import Viewer

from ..text.markup import text
from .base import OnEdit, grid
from .controls import Bound, Control, flattened
from .markup import Notes
from .parts import PARTS, Files, Folder, Group, Part
from .upload import Upload

_INDEX = re.compile(r"\.\d+")


class _Refused(NamedTuple):
    typed: str
    message: str
    over: str | None
    """The field's value at the time when the refused text was typed."""


class Form(Viewer):
    """`inputs` describes the controls; `value`, `errors` and `marks` fill them in by key.

    An edit reaches `on_edit` as text, and an upload as a list of private temporary files.
    A control keeps its widget, and so the visitor's focus and caret, for as long as it keeps its key.
    """

    inputs = param.List()
    value = param.Dict(default={}, doc="The texts of the controls that are bound to no parameter.")
    errors = param.Dict(default={})
    marks = param.Dict(default={}, doc="A badge's word and its explanation.")

    def __init__(self, on_edit: OnEdit, layout_name: str) -> None:
        super().__init__()
        self._on_edit, self._messenger = on_edit, Notes()
        self.download, self.say, self.copy = self._messenger.download, self._messenger.say, self._messenger.copy
        self.layout = grid(self._messenger, style=f"group {layout_name}")
        self._controls: dict[str, Control] = {}
        self._parts: dict[object, Part] = {}
        self._filled: dict[Part, object] = {}
        self._watchers: dict[Part, list[Any]] = {}
        self._refused: dict[str, _Refused] = {}
        self._uploads: dict[str, Upload] = {}

    def __panel__(self) -> Any:
        return self.layout

    def refuse(self, key: str, message: str, typed: Any = None) -> None:
        """Show a refusal. The typed text stays in its box until it is corrected or its field changes."""
        if typed is not None and self._controls.get(key, {}).get("type") in ("number", "text", "table"):
            self._refused[key] = _Refused(typed, message, self._text_of(key))
        self.errors = {key: message}

    def withdraw(self, *keys: str) -> None:
        """Clear the refusals of these keys, or with no keys all of them."""
        self._refused = {key: each for key, each in self._refused.items() if keys and key not in keys}
        self.param.update(errors={})
        self._fill_all()

    def refused(self) -> dict[str, str]:
        """The refused texts that are still in their boxes, by key."""
        return {key: each.typed for key, each in self._refused.items()}

    def upload_of(self, key: str) -> Upload:
        """The control's latest upload. Its files last for as long as something refers to it."""
        return self._uploads[key]

    def discard_uploads(self) -> None:
        for upload in self._uploads.values():
            upload.discard()

    @param.depends("inputs", "value", "errors", "marks", watch=True)
    def _update(self) -> None:
        if self.inputs is not getattr(self, "_arranged", None):
            self._rearrange()
        self._fill_all()

    def _rearrange(self) -> None:
        self._arranged = self.inputs
        self._controls = {each["key"]: each for each in flattened(self.inputs) if each["key"]}
        self._refused = {key: each for key, each in self._refused.items() if key in self._controls}
        before, self._parts = self._parts, {}
        if moves := self._arrange(self.layout, self.inputs, before, None, self._messenger):
            # Bokeh would otherwise count the page's models again for each.
            with pn.io.hold(freeze=True):
                for column, views in moves:
                    column.objects = views
        for part in before.values():
            self._bind(part, None)
            self._filled.pop(part, None)

    def _arrange(
        self, column: Any, controls: list[Control], old: dict[object, Part], parent: object, *lead: Any
    ) -> list[tuple[Any, list[Any]]]:
        """Makes and describes the parts. Gives the columns whose contents must change, the innermost first."""
        moves = []
        views, seen = list(lead), Counter[object]()
        for control in controls:
            # Drop list indices from the key, so that a widget stays with its item when an earlier one is removed.
            kind = control["type"], control.get("style"), control.get("identity") or _INDEX.sub("", control["key"])
            seen[kind] += 1
            place = parent, kind, seen[kind]
            part = self._parts[place] = old.pop(place) if place in old else self._new_part(control)
            if part.control != (own := control | {"children": "children" in control}):
                part.describe(own)
                part.control = own
                self._bind(part, control.get("bound"))
            if isinstance(part, Group) and (not isinstance(part, Folder) or part.view.wanted):
                moves += self._arrange(part.column, control.get("children", []), old, place)
            self._fill(part)
            views += [part.view, part.beneath] if part.beneath else [part.view]
        return moves + [(column, views)] * (views != column.objects)

    def _new_part(self, control: Control) -> Part:
        part: Part = PARTS[control["type"]](control, lambda news, value: self._on_report(part, news, value))
        return part

    def _bind(self, part: Part, bound: Bound | None) -> None:
        for watcher in self._watchers.pop(part, ()):
            watcher.inst.param.unwatch(watcher)
        if bound:
            self._watchers[part] = [
                each.owner.param.watch(lambda _: self._fill(part), each.name) for each in bound.parameters
            ]

    def _text_of(self, key: str) -> str | None:
        bound = self._controls.get(key, {}).get("bound")
        return bound.text() if bound else self.value.get(key)

    def _fill_all(self) -> None:
        beneath = [part.beneath for part in self._parts.values()]
        for part in self._parts.values():
            self._fill(part)
        if beneath != [part.beneath for part in self._parts.values()]:
            self._rearrange()

    def _fill(self, part: Part) -> None:
        key = part.control["key"]
        value, refused = self._text_of(key), self._refused.get(key)
        if refused and refused.over != value:
            del self._refused[key]
            self.errors.pop(key, None)
        typed, message, _ = self._refused.get(key, (None, "", None))
        fault = self.errors.get(key) or message
        if self._filled.get(part) != (shown := (value, typed, fault, part.control, self.marks.get(key))):
            self._filled[part] = shown
            part.fill(value, typed, fault, _notes(fault, part.control.get("help", ""), self.marks.get(key)))

    def _on_report(self, part: Part, news: str, value: Any) -> None:
        if part not in self._parts.values():
            return
        key = part.control["key"]
        with self._messenger.editing():
            if news == "wanted":
                self._rearrange()
            elif news == "refusal":
                self.errors = {key: value}
            else:
                if isinstance(part, Files):
                    self._uploads[key] = part.view.upload
                # The widget now holds what the visitor gave it, which may not be what the form goes on to show.
                self._filled.pop(part, None)
                self._on_edit(key, value)
                self._fill(part)


def _notes(fault: str, help_text: str, mark: list[str] | None) -> str:
    return "".join(
        [
            fault and f'<p class="fault" id="fault" role="alert">{text(fault)}</p>',
            help_text and f'<p class="help" id="help">{text(help_text)}</p>',
            '<details class="mark" data-word="{0}"><summary>{0}</summary><p>{1}</p></details>'.format(*map(text, mark))
            if mark
            else "",
        ]
    )
