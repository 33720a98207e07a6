"""What the components share: their script and styles, and edits that cannot pile up."""

import base64
import logging
from collections.abc import Callable
from typing import Any

import panel as pn
from panel.custom import JSComponent
from panel.io.state import set_curdoc

from ..assets import asset
from ..worker import FAULT

OnEdit = Callable[[str, Any], object]


class Component(JSComponent):
    """The browser sends one edit at a time, and only the newest waits for the answer to the last.

    That paces a drag to what the server and the browser can do, with no fixed delay.
    """

    __abstract = True

    def __init__(self, on_edit: OnEdit | None = None, **params: Any) -> None:
        super().__init__(**{"sizing_mode": "stretch_width", "margin": 0, **params})
        self._on_edit = on_edit

    def download(self, name: str, content: bytes) -> None:
        self._send_msg({"download": name, "content": base64.b64encode(content).decode()})

    def say(self, message: str) -> None:
        """For a few seconds, wherever the page is scrolled to."""
        self._send_msg({"say": message})

    def copy(self, name: str, text: str) -> None:
        """To the clipboard; where the browser forbids that, to a file of this name."""
        self._send_msg({"download": name, "content": base64.b64encode(text.encode()).decode(), "copy": True})

    def _link_props(self, *args: Any, **kwargs: Any) -> None:
        """Parameters flow one way. The browser can only send edits, which are checked."""

    def _param_change(self, *events: Any) -> None:
        """Plain values are sent as they are. Panel would check each for styles and sizes."""
        if any(event.name in JSComponent.param or hasattr(event.new, "_models") for event in events):
            super()._param_change(*events)
            return
        named, values = {event.name: event for event in events}, {event.name: event.new for event in events}
        for reference, (model, _) in self._models.copy().items():
            self._apply_update(named, dict(values), model, reference)

    def _update_model(self, events: dict[str, Any], msg: dict[str, Any], root: Any, model: Any, *args: Any) -> None:
        """Plain values are set directly. Panel would walk the page's whole graph of models for each."""
        if msg.keys().isdisjoint([*JSComponent.param, *model.children]):
            model.data.update(**msg)
        else:
            super()._update_model(events, msg, root, model, *args)

    def _process_bokeh_event(self, doc: Any, event: Any) -> None:
        """Without Panel's busy flag, which all visitors share and which costs a tenth of a move."""
        with set_curdoc(doc):
            self._process_event(event)

    def _handle_msg(self, data: Any) -> None:
        try:
            with pn.io.hold():
                self._edited(str(data["key"]), data.get("value"))
        except Exception:
            # Bokeh would log the whole message, and with it part of a visitor's upload.
            logging.getLogger(__name__).exception("An edit failed")
            self.say(FAULT)
        finally:
            self._send_msg({"answered": True})

    def _edited(self, key: str, value: Any) -> None:
        if self._on_edit:
            self._on_edit(key, value)


def stack(*parts: Any, gap: int = 12, **params: Any) -> pn.Column:
    return pn.Column(
        *parts,
        sizing_mode="stretch_width",
        margin=0,
        stylesheets=[f":host {{ gap: {gap}px; }} .scroll-button {{ display: none; }}"],
        **params,
    )


def grid(*parts: Any, style: str, **params: Any) -> pn.Column:
    """`style` names a layout in grid.css. To hide a grid, hide a stack around it."""
    return pn.Column(*parts, sizing_mode="stretch_width", margin=0, css_classes=[style], stylesheets=[_GRID], **params)


_GRID = asset("grid.css")
