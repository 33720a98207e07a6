"""What our own components share: their messages to and from the browser. Also layouts without margins."""

import base64
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import panel as pn
from bokeh.core.validation import silence
from bokeh.core.validation.warnings import EMPTY_LAYOUT
from panel.custom import JSComponent

from ..assets import asset
from .worker import FAULT

# Columns start empty, and are filled as they are needed.
silence(EMPTY_LAYOUT)

OnEdit = Callable[[str, Any], object]


class Component(JSComponent):
    """A component whose edits arrive as messages, which Panel does not debounce as it does parameters.

    Each is answered, and a drag sends its next position only then, so it is paced by what server and browser can do.
    """

    __abstract = True

    def __init__(self, on_edit: OnEdit | None = None, **params: Any) -> None:
        super().__init__(**{"sizing_mode": "stretch_width", "margin": 0, **params})
        self._on_edit = on_edit
        self.on_msg(self._receive)

    def download(self, name: str, content: bytes) -> None:
        self._send_msg({"download": name, "content": base64.b64encode(content).decode()})

    def say(self, message: str) -> None:
        """Show a notice for a few seconds, wherever the page is scrolled to."""
        self._send_msg({"say": message})

    def copy(self, name: str, text: str) -> None:
        """Copy text to the clipboard, or where the browser forbids that, save it as a file of this name."""
        self._send_msg({"download": name, "content": base64.b64encode(text.encode()).decode(), "copy": text})

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Send all the changes from one edit to the browser together, and report any fault there."""
        try:
            with pn.io.hold():
                yield
        except Exception:
            # Bokeh would log the whole message, and with it part of a visitor's upload.
            logging.getLogger(__name__).exception("An edit failed")
            self.say(FAULT)

    def edited(self, key: str, value: Any) -> None:
        if self._on_edit:
            self._on_edit(key, value)

    def _receive(self, event: Any) -> None:
        with pn.io.hold():
            with self.editing():
                self.edited(str(event.data["key"]), event.data.get("value"))
            self._send_msg({"answered": True})


def stack(*parts: Any, gap: int = 12, **params: Any) -> pn.Column:
    return grid(*parts, style="stack", styles={"gap": f"{gap}px"}, **params)


def grid(*parts: Any, style: str, **params: Any) -> pn.Column:
    """A column of the parts, in the layouts of grid.css that `style` names."""
    return pn.Column(
        *parts, sizing_mode="stretch_width", margin=0, css_classes=style.split(), stylesheets=[_GRID], **params
    )


_GRID = asset("grid.css")
