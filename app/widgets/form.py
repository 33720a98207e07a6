"""A group of labelled inputs as one widget, which costs far less to build and send than one widget each."""

import base64
import binascii
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any, ClassVar

import param
from panel.widgets.base import WidgetBase

from ..assets import asset
from .base import Component, OnEdit

Control = dict[str, Any]
_MAX_FILES = 64


class Form(Component, WidgetBase):
    """`inputs` describes the controls; `value`, `tables`, `errors` and `marks` fill them in by key.

    An edit reaches `on_edit` as text. An upload reaches it as a list of (name, path) of private temporary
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
        self._uploads: dict[str, _Upload] = {}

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
            self._uploads[key] = _Upload(control["limit"])
        if key not in self._uploads:
            return
        upload = self._uploads[key]
        if not upload.append(value):
            self._uploads.pop(key).discard()
            self.errors = {key: control["refusal"]}
        elif value.get("last"):
            super()._edited(key, upload.files)


class _Upload:
    def __init__(self, limit: int) -> None:
        self._room, self._folder = limit, Path(tempfile.mkdtemp(prefix="psdcore-"))
        self.discard = weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self.files: list[tuple[str, Path]] = []

    def append(self, chunk: dict[str, Any]) -> bool:
        try:
            content = base64.b64decode(chunk["data"], validate=True)
        except (binascii.Error, TypeError):
            return False
        self._room -= len(content)
        if chunk.get("name") is not None:
            # The visitor's name for the file never becomes a path.
            self.files.append((str(chunk["name"])[:200], self._folder / str(len(self.files))))
        if self._room < 0 or not 0 < len(self.files) <= _MAX_FILES:
            return False
        with self.files[-1][1].open("ab") as file:
            file.write(content)
        return True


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
    refusal = f"That is more than the limit of {limit // 10**6:,} MB."
    return control("file", key, label, limit=limit, refusal=refusal, **options)
