"""The address bar, and the button that copies it."""

from typing import Any, ClassVar

import param

from ..assets import asset
from .base import Component

# Proxies commonly refuse a request line or header of 8 kB, and the query travels in both.
MAX_LINK = 3000
_LONG_PAIR_CHARS = 400


class Address(Component):
    """Keeps the link in the address bar. Its edits are "restore" and "own", each with a query that the browser kept."""

    template = param.String(default=asset("address.html"), constant=True)
    query = param.String()
    query_bulk = param.String(doc="The link's long tables, apart so that they are not sent at every move.")
    max_link = param.Integer(default=MAX_LINK)
    own_query = param.String(doc="The scenario that a lesson has put aside.")

    _esm = asset("common.js", "storage.js", "address.js")
    _stylesheets: ClassVar[list[Any]] = [asset("base.css", "icon.css")]

    def follow(self, query: str) -> None:
        pairs = query.split("&")
        self.param.update(
            query="&".join(pair for pair in pairs if len(pair) <= _LONG_PAIR_CHARS),
            query_bulk="".join(f"&{pair}" for pair in pairs if len(pair) > _LONG_PAIR_CHARS),
        )
