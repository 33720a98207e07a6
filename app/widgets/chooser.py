"""A button that takes files. Panel's own hold an upload in memory, and set no limit on it."""

from typing import Any, ClassVar

import param
from panel.widgets.base import WidgetBase

from ..assets import asset
from ..text.markup import text
from .base import Component
from .upload import Upload, refusal_of


class FileChooser(Component, WidgetBase):
    """Its edits are "files", which last until the next upload or until the visitor leaves, and "refusal"."""

    html = param.String()
    notes = param.String()

    _esm = asset("common.js", "chooser.js")
    _stylesheets: ClassVar[list[Any]] = [asset("base.css", "notes.css", "chooser.css")]

    def __init__(self, *args: Any, **params: Any) -> None:
        super().__init__(*args, **params)
        self.upload: Upload | None = None
        self._limit = 0

    def describe(self, label: str, name: str, limit: int, accept: str, style: str, *, multiple: bool) -> None:
        self._limit = limit
        self.html = (
            f'<input type="file" id="file" aria-label="{text(name)}" aria-describedby="fault help" '
            f'accept="{text(accept)}"{" multiple" * multiple}>'
            f'<label for="file" class="button {text(style)}">{text(label)}</label>'
        )

    def edited(self, key: str, value: Any) -> None:
        """Take "start" with the files' sizes, so that too large an upload is refused at once, and then each "chunk"."""
        if key == "start":
            refusal = refusal_of(len(value), sum(value), self._limit)
            self.upload = None if refusal else Upload(self._limit)
        elif self.upload is None:
            return
        elif refusal := self.upload.append(value):
            self.upload = None
        elif value.get("last"):
            super().edited("files", self.upload.files)
        if refusal:
            self._send_msg({"refused": True})
            super().edited("refusal", refusal)
