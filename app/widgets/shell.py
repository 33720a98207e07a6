"""The page's frame: header, tabs, sidebar, theme, address bar and downloads."""

from typing import Any, ClassVar

import param
from panel.viewable import Child

from ..assets import asset
from ..plots.chart import COLOURS
from .base import Component

# Proxies commonly refuse a request line or header of 8 kB, and the query travels in both.
MAX_LINK = 3000
_BULKY = 400


def _palette(index: int) -> str:
    return "".join(f"--{name}:{pair[index]};" for name, pair in COLOURS.items())


class Shell(Component):
    """Edits are "tab" with its key, "restore" and "own" with a query that the browser kept, "undo" and "redo"."""

    tabs = param.List(doc="Each tab's key and label.")
    tab = param.String()
    place = param.String(doc="When this changes within a tab, the page scrolls to its top.")
    query = param.String()
    query_bulk = param.String(doc="The link's long tables, apart so that they are not sent at every move.")
    max_link = param.Integer(default=MAX_LINK)
    own_query = param.String(doc="The scenario that a lesson has put aside.")
    can_undo = param.Boolean(default=False)
    can_redo = param.Boolean(default=False)
    embedded = param.Boolean(default=False, doc="In a notebook, where the address bar is not ours.")

    sidebar = Child()
    top = Child()
    content = Child()

    _esm = asset("common.js", "shell.js")
    _stylesheets: ClassVar[list[Any]] = [
        asset("base.css", "shell.css") + f".app{{{_palette(0)}}}.app.dark{{{_palette(1)}}}"
    ]

    def show_link(self, query: str) -> None:
        pairs = query.split("&")
        self.param.update(
            query="&".join(pair for pair in pairs if len(pair) <= _BULKY),
            query_bulk="".join(f"&{pair}" for pair in pairs if len(pair) > _BULKY),
        )
