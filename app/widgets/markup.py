"""Text that rewrites itself. Panel's HTML pane lays the whole page out again at each change, and takes no clicks."""

from typing import Any, ClassVar

import param

from ..assets import asset
from .base import Component


class Markup(Component):
    """Trusted HTML: whatever came from a user must pass through `markup.text`.

    A click on a button with `data-edit` is an edit of that key, with its `data-value`.
    """

    html = param.String()
    progress = param.Number(default=None, doc="Moves a progress bar without replacing the buttons beside it.")

    _esm = asset("common.js", "markup.js")
    _stylesheets: ClassVar[list[Any]] = [asset("base.css", "markup.css")]


class Notes(Markup):
    """What stands under a control: its fault, its help and its source."""

    _stylesheets: ClassVar[list[Any]] = [asset("base.css", "notes.css")]
