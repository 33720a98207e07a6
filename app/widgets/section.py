"""A heading that folds. Panel's Card does not tell a screen reader whether it is open."""

from typing import Any, ClassVar

import param
from panel.viewable import Child

from ..assets import asset
from .base import Component


class Section(Component):
    title = param.String()
    starts_open = param.Boolean(default=False)
    wanted = param.Boolean(default=False, doc="Whether the browser has asked for the content.")
    content = Child()

    _esm = asset("section.js")
    _stylesheets: ClassVar[list[Any]] = [asset("base.css", "section.css")]
