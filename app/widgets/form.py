"""A group of labelled inputs as one widget, which costs far less to build and send than one widget each."""

from typing import Any, ClassVar, NamedTuple

import param
from panel.widgets.base import WidgetBase

from ..assets import asset
from .base import Component, OnEdit
from .upload import MAX_FILES, TOO_MANY, Upload, too_large

Control = dict[str, Any]


class _Refused(NamedTuple):
    typed: str
    message: str
    over: str | None
    """The field's value when it was typed."""


class Form(Component, WidgetBase):
    """`inputs` describes the controls; `value`, `tables`, `errors` and `marks` fill them in by key.

    An edit reaches `on_edit` as text. An upload reaches it as a list of private temporary
    files, which last until the next upload or until the visitor leaves.
    """

    inputs = param.List()
    value = param.Dict(default={})
    tables = param.Dict(default={}, doc="Apart from `value`, so that a long one is not sent again.")
    errors = param.Dict(default={})
    marks = param.Dict(default={}, doc="A badge's word and its explanation.")
    layout_name = param.String(default="stacked")

    _esm = asset("common.js", "form.js")
    _stylesheets: ClassVar[list[Any]] = [asset("base.css", "form.css")]

    def __init__(self, on_edit: OnEdit, **params: Any) -> None:
        super().__init__(on_edit, **params)
        self._uploads: dict[str, Upload] = {}
        self._refused: dict[str, _Refused] = {}

    def refuse(self, key: str, message: str, typed: Any = None) -> None:
        """Text that was typed stays in its box with the message, until it is corrected or its field changes."""
        control = _find(self.inputs, key)
        if typed is not None and control and control["type"] in ("number", "text", "table"):
            self._refused[key] = _Refused(typed, message, self._shown(key))
        self.errors = self.standing_errors() | {key: message}

    def withdraw(self, *keys: str) -> None:
        """The refusals of these keys, or with none all of them."""
        self._refused = {key: each for key, each in self._refused.items() if keys and key not in keys}
        self.errors = self.standing_errors()

    def refused(self) -> dict[str, str]:
        """The texts that still stand in their boxes."""
        return {key: self._refused[key].typed for key in self.standing_errors()}

    def standing_errors(self, shown: dict[str, str] | None = None) -> dict[str, str]:
        """`shown` holds the values and tables that the form is about to get."""
        self._refused = {
            key: each
            for key, each in self._refused.items()
            if each.over == (self._shown(key) if shown is None else shown.get(key))
        }
        return {key: each.message for key, each in self._refused.items()}

    def _shown(self, key: str) -> Any:
        return self.tables.get(key, self.value.get(key))

    def upload_of(self, key: str) -> Upload:
        """The latest. Its files last for as long as it is kept."""
        return self._uploads[key]

    def discard_uploads(self) -> None:
        for upload in self._uploads.values():
            upload.discard()

    def _edited(self, key: str, value: Any) -> None:
        control = _find(self.inputs, key)
        if control is None:
            return
        if control["type"] != "file":
            super()._edited(key, str(value))
            return
        if value.get("first"):
            self._uploads[key] = Upload(control["limit"])
        if key not in self._uploads:
            return
        upload = self._uploads[key]
        if refusal := upload.append(value):
            self._uploads.pop(key).discard()
            self.errors = {key: refusal}
        elif value.get("last"):
            super()._edited(key, upload.files)


def _find(controls: list[Control], key: str) -> Control | None:
    for control in controls:
        found = control if control.get("key") == key else _find(control.get("children", []), key)
        if found:
            return found
    return None


def control(kind: str, key: str, label: str, **options: Any) -> Control:
    """`kind` is number, text, choice, table, button, file, group, section or note."""
    return {"type": kind, "key": key, "label": label, **{name: value for name, value in options.items() if value}}


def file_control(key: str, label: str, limit: int, **options: Any) -> Control:
    # The browser refuses first, which spares the upload.
    limits = {"limit": limit, "refusal": too_large(limit), "most": MAX_FILES, "too_many": TOO_MANY}
    return control("file", key, label, **limits, **options)
