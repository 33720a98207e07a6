"""The sidebar: every field of the scenario, and its preset and file."""

from dataclasses import replace
from typing import Any

import psdcore
from psdcore import ROLES, FieldNode, Member

from ..exports.script import as_python
from ..state import State
from ..state.edits import duplicated_population, new_population, without_population
from ..text.words import capitalised, file_name
from ..widgets.controls import Control, control, file_control, group
from ..widgets.worker import Worker
from .fields import FieldForm

_NEW, _DUPLICATE, _DROP = "new ", "duplicate ", "drop "
_NAME_AND_RATE = "label", "rate"


class Sidebar(FieldForm):
    def __init__(self, state: State) -> None:
        super().__init__(state, "sidebar")
        self._reader = Worker(self._refuse_file)
        self._sharer = Worker(
            lambda message: self.form.refuse("share", message),
            on_progress=lambda share: self.form.say(f"Computing the page, {share:.0%}"),
        )
        state.param.watch(self.refresh, ["scenario", "preset", "pinned"])
        self.refresh()

    def refresh(self, *_: object) -> None:
        state, scenario = self.state, self.state.scenario
        if self.keeps_controls(state.preset, tuple(state.pinned)):
            return

        original = state.catalogue.presets[state.preset]
        edited = scenario.model_copy(update={"total": original.total}) != original
        fields = state.nodes
        cut = self.folded([fields["cut"], fields["signal_side"]], "cut")
        detector = self.controls(fields[key] for key in ("noise", "light_yield", "gates") if key in fields)
        detector += self.controls([fields["pileup"]] if scenario.gates else [])
        general = self.controls(replace(fields[key], rare=False) for key in ("title", "exposure", "display"))
        self.show(
            [
                group(*self._files(edited), style="padded"),
                _section("cut", "Cut", cut),
                _section(
                    "region",
                    "Region of interest",
                    self.controls(fields["region"].children, "Region"),
                    not scenario.region.is_open(),
                ),
                _section("noise", "Detector", detector),
                *(_section(role, self._heading(role), self._class(role, fields[role])) for role in ROLES),
                _section(
                    "general",
                    "Exposure, names and units",
                    general + self.controls(fields["units"].children, "Unit"),
                    False,
                ),
            ]
        )

    def _class(self, role: str, node: FieldNode) -> list[Control]:
        members = self.state.scenario.members(role)
        add = control("button", _NEW + role, "Add a population", name=f"Add a population to the {role}", once=True)
        if len(members) == 1:
            fields = self.folded(self._fields_of(node.children[0]), role, capitalised(role))
            return [group(*fields), _row(add, _population_button(_DUPLICATE, members[0]))]
        return [
            group(*self.identified(node, list(map(self._population, members, node.children, strict=False)))),
            _row(add),
        ]

    def _population(self, member: Member, node: FieldNode) -> Control:
        name, fields = capitalised(member.name), self._fields_of(node)
        first = [
            replace(each, rare=False) for key in _NAME_AND_RATE for each in fields if each.path == member.path(key)
        ]
        rest = [each for each in fields if each.path not in map(member.path, _NAME_AND_RATE)]
        controls = [
            *self.controls(first, name),
            _row(*(_population_button(verb, member) for verb in (_DUPLICATE, _DROP))),
            *self.folded(rest, node.path, name),
        ]
        # Open the last population, which is most likely the one that was just added.
        is_last = member.index == len(self.state.scenario.members(member.role)) - 1
        return control(
            "section", f"population {node.path}", name, style="population", open=is_last, nested=True, children=controls
        )

    def _fields_of(self, population: FieldNode) -> list[FieldNode]:
        takes_shapes = self.state.scenario.noise.takes_shapes
        return [each for each in population.children if takes_shapes or not each.path.endswith(".shape")]

    def _heading(self, role: str) -> str:
        label, count = self.state.scenario.label(role), len(self.state.scenario.members(role))
        label = f"{count} populations" if count > 1 else label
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
            control("button", "share", "Save as a page"),
        ]
        unpins = [control("button", f"unpin {letter}", f"Remove pin {letter}") for letter in self.state.pinned]
        self.form.value = {"preset": "" if edited else self.state.preset}
        return [
            control("choice", "preset", "Preset", options=own * edited + options),
            _row(*buttons),
            *[_row(*unpins)] * bool(unpins),
        ]

    def on_edit(self, key: str, value: Any) -> None:
        if key == "download":
            scenario = self.state.scenario
            self.form.download(file_name(scenario.title or self.state.preset, "toml"), psdcore.dumps(scenario).encode())
        elif key.startswith("unpin "):
            self.state.unpin(key[-1])
        elif key == "share":
            self._share()
        elif key == "python":
            self.form.copy("scenario.py", as_python(self.state.scenario))
        elif key == "upload":
            content = value[0].path.read_bytes()
            self.form.discard_uploads()
            # A large file takes seconds to read, which must not hold up other visitors.
            self._reader.request(lambda _: psdcore.loads(content), self._open_file)
        elif key == "preset" and value:
            self._answer(key, self.state.open_preset(value))
        elif key.startswith(_NEW):
            self._answer(key, self.state.change(new_population(self.state.scenario, key.removeprefix(_NEW))))
        elif key.startswith((_DUPLICATE, _DROP)):
            role, _, index = key.partition(" ")[2].partition(".")
            edit = without_population if key.startswith(_DROP) else duplicated_population
            self._answer(key, self.state.change(edit(self.state.scenario, role, int(index))))
        elif key != "preset":
            super().on_edit(key, value)

    def _share(self) -> None:
        from ..sharing.explore import shared_page  # It builds on the views.

        state, name = self.state.snapshot(), file_name(self.state.scenario.title or self.state.preset, "html")

        def save(page: bytes) -> None:
            self.form.say("The page is ready. It opens in any browser, with no server.")
            self.form.download(name, page)

        self.form.say("Computing the page…")
        self._sharer.cancel()
        self._sharer.request(lambda progress: shared_page(state, progress=progress), save)

    def _answer(self, key: str, is_valid: bool) -> None:
        if is_valid:
            self.form.errors = {}
        else:
            self.refuse(key)

    def _open_file(self, scenario: psdcore.Scenario) -> None:
        self.state.open(scenario)
        self.form.errors = {}

    def _refuse_file(self, message: str) -> None:
        self.form.errors = {"upload": "\n".join(message.splitlines()[:4]) + " Nothing was changed."}


def _population_button(verb: str, member: Member) -> Control:
    label = "Remove" if verb == _DROP else "Duplicate"
    return control("button", f"{verb}{member.role}.{member.index}", label, name=f"{label} {member.name}", once=True)


def _row(*controls: Control) -> Control:
    return group(*controls, style="row")


def _section(key: str, label: str, controls: list[Control], is_open: bool = True) -> Control:
    return control(
        "section", f"section {key}", label, style=f"main {key}", open=is_open, late=key != "cut", children=controls
    )
