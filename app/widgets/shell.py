"""The page's frame: header, tabs, sidebar, theme, notices and downloads."""

from typing import Any, ClassVar

import param
from panel.custom import JSComponent
from panel.viewable import Child

from ..assets import asset
from ..plots.chart import COLOURS, FONT
from ..text.markup import text
from .base import Component


def _palette(index: int) -> str:
    return "".join(f"--{name}:{pair[index]};" for name, pair in COLOURS.items())


THEMES = f".app{{--font:{FONT};{_palette(0)}}}.app.dark{{{_palette(1)}}}"


class Island(JSComponent):
    """A wrapper for the shell's children, which keeps a change in one from laying out every plot again."""

    content = Child()

    _esm = 'export const render = ({model}) => model.get_child("content")'


class Shell(Component):
    """The page's frame. Its edits are "tab", "theme", "undo" and "redo".

    Panel walks all that a component holds at each change of its parameters, so none of these changes with a slider.
    """

    template = param.String(default=asset("shell.html"), constant=True)
    tabs = param.String(doc="Their buttons, as HTML.")
    place = param.String(doc="When this changes within a tab, the page scrolls to its top.")
    can_undo = param.Boolean(default=False)
    can_redo = param.Boolean(default=False)
    embedded = param.Boolean(default=False, doc="In a notebook, where the address bar is not ours.")

    address = Child()
    sidebar = Child()
    top = Child()
    content = Child()

    _esm = asset("common.js", "storage.js", "shell.js")
    _stylesheets: ClassVar[list[Any]] = [asset("base.css", "icon.css", "shell.css") + THEMES]

    def show_tabs(self, tabs: list[tuple[str, str, str]], chosen: str) -> None:
        """Show the tabs' buttons. Each tab has a key, a label, and the address of its page of the manual."""
        self.tabs = "".join(
            f'<button type="button" role="tab" data-edit="tab" data-value="{key}" data-manual="{manual}" '
            f'aria-controls="panel" aria-selected="{str(key == chosen).lower()}" tabindex="{-(key != chosen)}">'
            f"{text(label)}</button>"
            for key, label, manual in tabs
        )
