"""The whole page, for one visitor."""

from contextlib import suppress
from typing import Any

from panel.viewable import Viewer

import psdcore
from psdcore import PsdError

from ..state import State
from ..state.address import LINKED, link_of, open_link
from ..text.markup import alert
from ..widgets.address import Address
from ..widgets.base import stack
from ..widgets.markup import Markup
from ..widgets.shell import Island, Shell
from .bands import Bands
from .data import Data
from .explore import Explore
from .headline import Headline
from .learn import Learn
from .paper import Paper
from .plan import Plan
from .pulses import Pulses
from .sidebar import Sidebar
from .tab import ChartTab, Tab

TABS: dict[str, type[Tab]] = {tab.key: tab for tab in (Explore, Bands, Pulses, Plan, Data, Learn, Paper)}


class Dashboard(Viewer):
    """Shows `state`, or a new one. In a notebook, make it a cell's last expression."""

    def __init__(self, state: State | None = None, *, link: str = "", embedded: bool = True) -> None:
        super().__init__()
        self.state = state or State()
        self._tabs: dict[str, Tab] = {}
        self._banner = Markup()
        if link:
            self._open_link(link)
            self.state.clear_history()
        self._shell = Shell(self._on_edit, embedded=embedded)
        self._headline = Headline(self.state, lambda: issubclass(TABS.get(self.state.tab, Explore), ChartTab))
        self._address, self._content = Address(self._on_edit, sizing_mode=None), stack(gap=0)
        parts = {
            "sidebar": Sidebar(self.state).form.layout,
            "top": stack(self._banner, self._headline.layout, gap=0),
            "content": self._content,
        }
        islands = {name: Island(content=part, sizing_mode="stretch_width", margin=0) for name, part in parts.items()}
        self._shell.param.update(address=None if embedded else self._address, **islands)
        self.state.param.watch(self._show_tab, "tab")
        self.state.param.watch(self._show_link, [*LINKED, "can_undo", "can_redo"])
        self.state.param.watch(self._keep_own, "own")
        self.state.param.watch(lambda _: self._banner.param.update(html=""), "scenario")
        self._show_tab()
        self._show_link()

    def __panel__(self) -> Any:
        return self._shell

    def close(self) -> None:
        for tab in self._tabs.values():
            tab.close()

    def _open_link(self, link: str) -> None:
        if not open_link(self.state, link):
            problems = "\n".join(map(str, self.state.problems))
            self._complain(f"This link could not be opened, so the page shows the default scenario.\n{problems}")

    def _complain(self, message: str) -> None:
        self._banner.html = f'<div class="banner">{alert(message)}</div>'

    def _on_edit(self, key: str, value: Any) -> None:
        if key == "tab" and value in TABS:
            self.state.tab = value
        elif key == "theme":
            self.state.theme = "dark" if value == "dark" else "light"
        elif key == "undo":
            self.state.undo()
        elif key == "redo":
            self.state.redo()
        elif key == "restore" and isinstance(value, str):
            self._open_link(value)
            self.state.clear_history()
        elif key == "own" and isinstance(value, str):
            with suppress(PsdError):
                self.state.own = psdcore.from_query(value, own=self.state.catalogue.presets)
        elif key == "restore":
            self._complain("The scenario at this address was too long for a link. Ask for its file, and open that.")

    def _show_tab(self, *_: object) -> None:
        key = self.state.tab
        if key not in TABS:
            self.state.tab = Explore.key
            self._show_tab()
            return
        if key not in self._tabs:
            self._tabs[key] = TABS[key](self.state)
            self._content.append(self._tabs[key].layout)
        for name, tab in self._tabs.items():
            tab.layout.visible = name == key
        self._headline.layout.visible = TABS[key].with_headline
        self._shell.show_tabs([(tab.key, tab.label, f"manual/{tab.manual}") for tab in TABS.values()], key)

    def _keep_own(self, *_: object) -> None:
        own, presets = self.state.own, self.state.catalogue.presets
        self._address.own_query = psdcore.to_query(own[1], own[0], presets) if own else ""

    def _show_link(self, *_: object) -> None:
        self._address.follow(link_of(self.state))
        self._shell.param.update(can_undo=self.state.can_undo, can_redo=self.state.can_redo, place=self.state.lesson)
