"""The sidebar: every field of the scenario, and its preset and file."""

from dataclasses import replace
from typing import Any

import psdcore
from psdcore import ROLES

from ..script import as_python
from ..state import State
from ..widgets.form import Control, control, file_control
from ..words import capitalised, file_name
from .fields import FieldForm


class Sidebar(FieldForm):
    def __init__(self, state: State) -> None:
        super().__init__(state, "sidebar")
        self._shown: object = None
        state.param.watch(self.refresh, ["scenario", "preset", "pinned"])
        self.refresh()

    def refresh(self, *_: object) -> None:
        state, scenario = self.state, self.state.scenario
        original = state.catalogue.presets[state.preset]
        edited = scenario.model_copy(update={"total": original.total}) != original
        # The total is not here, and it moves most.
        shown = scenario.model_copy(update={"total": 0.0}), state.preset, tuple(state.pinned)
        if shown == self._shown:
            self.form.errors = {}
            return
        self._shown = shown

        fields = psdcore.describe(scenario)
        cut = self.folded([fields["cut"], fields["signal_side"]], "cut")
        detector = self.controls(fields[key] for key in ("noise", "light_yield", "gates") if key in fields)
        general = self.controls(replace(fields[key], rare=False) for key in ("title", "exposure", "display"))
        self.show(
            [
                control("group", "", "", style="padded", children=self._files(edited)),
                _section("cut", "Cut", cut),
                _section("noise", "Detector", detector),
                *(
                    _section(role, self._heading(role), self.folded(fields[role].children, role, capitalised(role)))
                    for role in ROLES
                ),
                _section(
                    "general",
                    "Exposure, names and units",
                    general + self.controls(fields["units"].children, "Unit"),
                    False,
                ),
            ]
        )

    def _heading(self, role: str) -> str:
        label = self.state.scenario.label(role)
        return capitalised(role) + f": {label}" * (label != role)

    def _files(self, edited: bool) -> list[Control]:
        options = [[name, name] for name in self.state.catalogue.presets]
        own = [["", self.state.scenario.title or "Your scenario"]]
        if self.state.scenario.title == self.state.catalogue.presets[self.state.preset].title:
            own = [["", f"{self.state.preset} (edited)"]]
        buttons = [
            file_control("upload", "Open TOML", psdcore.MAX_FILE_BYTES, accept=".toml,text/plain"),
            control("button", "download", "Save TOML"),
            control("button", "python", "Copy as Python"),
        ]
        unpins = [control("button", f"unpin {letter}", f"Remove pin {letter}") for letter in self.state.pinned]
        # Always there, since adding it would rebuild the whole sidebar in the middle of a first move.
        presets = control("choice", "preset", "Preset", options=own + options, unlisted=[""])
        return [
            self.with_value(presets, "" if edited else self.state.preset),
            control("group", "", "", style="row", children=buttons),
            *[control("group", "", "", style="row", children=unpins)] * bool(unpins),
        ]

    def on_edit(self, key: str, value: Any) -> None:
        if key == "download":
            scenario = self.state.scenario
            self.form.download(file_name(scenario.title or self.state.preset, "toml"), psdcore.dumps(scenario).encode())
        elif key.startswith("unpin "):
            self.state.unpin(key[-1])
        elif key == "python":
            self.form.copy("scenario.py", as_python(self.state.scenario))
        elif key in ("preset", "upload"):
            if self.state.open_preset(value) if key == "preset" else self.state.open_file(value[0].path.read_bytes()):
                self.form.errors = {}
            else:
                self.refuse(key)
            self.form.discard_uploads()
        else:
            super().on_edit(key, value)


def _section(key: str, label: str, controls: list[Control], is_open: bool = True) -> Control:
    inner = [control("group", "", "", children=controls)]
    return control("section", f"section {key}", label, style=f"main {key}", open=is_open, children=inner)
