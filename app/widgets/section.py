"""A heading that folds. Panel's Card does not tell a screen reader whether it is open."""

from typing import Any, ClassVar

import param
from panel.viewable import Child

from ..assets import asset
from .base import Component


class Section(Component):
    title = param.String()
    opened = param.Boolean(default=False)
    content = Child()

    _esm = asset("section.js")
    _stylesheets: ClassVar[list[Any]] = [asset("base.css", "section.css")]
