"""A form whose inputs are a scenario's fields."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import psdcore
from psdcore import ChoiceError, FieldNode, PsdError, Scenario

from ..state import State
from ..text.labels import problem_in_words
from ..text.words import axis_label, capitalised, number
from ..widgets.controls import Bound, Control, control, file_control, flattened, group
from ..widgets.form import Form
from .identities import Identities

_ADD, _APPEND, _REMOVE, _LOAD, _WHICH = "add ", "append ", "remove ", "load ", "which "
_MAX_TABLE_BYTES = 20_000_000
_MAX_CHOICES = 500
_cached_table_text = lru_cache(maxsize=16)(psdcore.format_curve)


def _table_text(first: list[float], second: list[float]) -> str:
    return _cached_table_text(tuple(first), tuple(second))


def _number_text(value: float | None) -> str:
    return "" if value is None else psdcore.number_text(value)


def _rounded_text(value: float) -> str:
    return psdcore.number_text(float(f"{value:.4g}"))


@lru_cache(maxsize=64)
def _highest_total(scenario: Scenario) -> float:
    return float(f"{psdcore.total_range(scenario)[1]:.2g}")


def total_field(scenario: Scenario, node: FieldNode) -> FieldNode:
    """The total's node, with a slider that spans the totals which the priors give."""
    high = _highest_total(scenario.model_copy(update={"total": 0.0}))
    wide = high > 5000
    return replace(node, slider=(10.0 if wide else 0.0, high), log=wide)


class FieldForm:
    """Controls that are bound to the state's parameters. Their edits go through the state, which may refuse them."""

    def __init__(self, state: State, layout_name: str) -> None:
        self.state = state
        self.form = Form(self.on_edit, layout_name)
        self._identities = Identities()
        self._undecided: dict[str, tuple[str, Any]] = {}
        self._drawn_for: object = None
        state.param.watch(lambda _: self.form.withdraw(), "openings")

    def show(self, controls: list[Control]) -> None:
        keys = {each["key"] for each in flattened(controls)}
        marks = {
            key: [source.status, " ".join(filter(None, [source.source, source.range and f"Range: {source.range}"]))]
            for source in self.state.scenario.sources
            for key in [f"{source.field}.kind" if f"{source.field}.kind" in keys else source.field]
        }
        self.form.param.update(inputs=controls, marks=marks, errors={})

    def keeps_controls(self, *also_shown: object) -> bool:
        """Whether only the total has changed since the last call. Then the controls stay, and their errors go.

        The total changes most often, and controls that show it follow it by themselves.
        """
        before = self._drawn_for
        self._drawn_for = self.state.scenario.model_copy(update={"total": 0.0}), *also_shown
        if before != self._drawn_for:
            return False
        self.form.errors = {}
        return True

    def identified(self, node: FieldNode, items: list[Control]) -> list[Control]:
        """The controls of a list's items, each of which keeps its widgets when others come and go."""
        numbers = self._identities.of(node.path, node.children)
        return [item | {"identity": number} for item, number in zip(items, numbers, strict=True)]

    def _bound(self, *paths: str, written: Callable[..., str] = str) -> Bound:
        return Bound(written, tuple(map(self.state.fields.parameter_at, paths)))

    def controls(self, nodes: Iterable[FieldNode], owner: str = "") -> list[Control]:
        """The controls of these fields. `owner` goes before each label for screen readers, since many labels repeat."""
        nodes = list(nodes)
        columns = [node for node in nodes if node.form == "column"]
        made = [self._table(*columns, owner=owner)] if columns else []
        return made + [self._control(node, owner) for node in nodes if node.form != "column"]

    def folded(self, nodes: Iterable[FieldNode], key: str, owner: str = "") -> list[Control]:
        """The controls of these fields, with the rarely used ones under "More"."""
        nodes = list(nodes)
        made = self.controls((node for node in nodes if not node.rare), owner)
        rare = self.controls((node for node in nodes if node.rare), owner)
        more = control("section", f"more {key}", "More", style="more", children=rare)
        return [*made, more] if rare else made

    def _control(self, node: FieldNode, owner: str) -> Control:
        name = f"{owner}: {node.label}" if owner else node.label
        shared = {"name": name, "help": node.help, "unit": node.unit}
        if node.form == "number":
            whole = node.path == "total" and self.state.scenario.noise.is_discrete
            slider = node.value is not None and node.slider and list(node.slider)
            if node.derived:
                shared["help"] = "Follows from the prior. A rate typed here takes its place."
            options: dict[str, Any] = {
                "slider": slider,
                "log": node.log,
                "whole": whole,
                "placeholder": "none" * node.optional,
            }
            options["bounds"] = node.domain and (node.domain.low, node.domain.high)
            bound = self._bound(node.path, written=_rounded_text if node.derived else _number_text)
            return control("number", node.path, node.label, bound=bound, **options, **shared)
        if node.form in ("text", "choice"):
            return control(
                node.form, node.path, node.label, options=node.options, bound=self._bound(node.path), **shared
            )
        if node.form == "list":
            removable = node.optional or len(node.children) > 1
            items = self.identified(node, [self._item(item, owner, removable=removable) for item in node.children])
            add = control("button", f"{_APPEND}{node.path}", f"Add a {node.value.lower()}", once=True)
            return group(group(*items), add)
        constant = node.value == "constant"
        inner_owner = owner if constant or "." not in node.path else name
        children = self.folded(node.children, node.path, inner_owner)
        if node.optional:
            verb, prefix = ("Remove", _REMOVE) if children else ("Add", _ADD)
            children.append(control("button", prefix + node.path, f"{verb} {node.label.lower()}", once=True))
        if not node.options:
            return group(*children)
        shared["name"] = f"{name}, kind" if constant else name
        path = f"{node.path}.kind"
        kinds = control("choice", path, node.label, options=node.options, bound=self._bound(path), **shared)
        if constant:
            children[0]["label"] = "Value"
        return group(kinds, group(*children, style="nested"))

    def _item(self, item: FieldNode, owner: str, *, removable: bool) -> Control:
        children = self.controls(item.children, f"{owner}: {item.label}")
        if removable:
            children.append(control("button", _REMOVE + item.path, f"Remove {item.label.lower()}", once=True))
        return control(
            "section", f"item {item.path}", item.label, style="more", open=True, nested=True, children=children
        )

    def _table(self, first: FieldNode, second: FieldNode, *, owner: str) -> Control:
        key = f"{first.path} {second.path}"
        label = f"{axis_label(first.label, first.unit)}, {axis_label(second.label, second.unit).lower()}"
        if len(first.value) > len(second.value):
            label = f"{axis_label('Low edge, high edge', first.unit)}, count"
        words = {"name": f"{owner}: table", "help": f"{first.help} Edits apply when you leave the box."}
        box = control("table", key, label, bound=self._bound(first.path, second.path, written=_table_text), **words)
        load = file_control(_LOAD + key, "Load from a file", _MAX_TABLE_BYTES, name=f"{owner}: load a table")
        return group(box, load)

    def on_edit(self, key: str, value: Any) -> None:
        before, also = self.state.scenario, list[str]()
        with self.state.refusing():
            try:
                changes = self._changes_for(key, value)
            except ChoiceError as error:
                if key in self._undecided:
                    raise
                self._ask_which(key, value, error)
                return
            # Retry refused inputs with this edit: a low of 2000 becomes valid once the high is raised to 5000.
            for other, text in self.form.refused().items():
                with suppress(PsdError):
                    before.with_changes(together := _changes(other, text) | changes)
                    changes, also = together, [*also, other]
            self.state.edit(changes)
        if self.state.problems:
            self.refuse(key, psdcore.value_at(before, key) if " " not in key else None, value)
        else:
            self.form.withdraw(key, *also)

    def _changes_for(self, key: str, value: Any) -> dict[str, Any]:
        if key.startswith(_APPEND):
            path = key.removeprefix(_APPEND)
            return {f"{path}.{len(psdcore.value_at(self.state.scenario, path))}": {}}
        return _changes(*self._undecided[key], value) if key in self._undecided else _changes(key, value)

    def _ask_which(self, key: str, source: Any, error: ChoiceError) -> None:
        """Puts a list of a file's tables beneath its button, until the form is next shown."""
        table = key.removeprefix(_LOAD)
        options = [["", "Choose…"], *([name, name] for name in error.choices[:_MAX_CHOICES])]
        question = control("choice", _WHICH + table, "Which one?", options=options)
        self._undecided[question["key"]] = key, source
        self.form.param.update(
            inputs=_with_question(self.form.inputs, _LOAD + table, question),
            value=self.form.value | {question["key"]: ""},
            errors={question["key"]: f"{error.finding} Choose one."},
        )

    def refuse(self, key: str, kept: object = None, typed: Any = None) -> None:
        """Show the state's problems beside the control that caused them."""
        lines = [
            capitalised(problem.message) if problem.path == key else problem_in_words(self.state.scenario, problem)
            for problem in self.state.problems[:4]
        ]
        kept = getattr(kept, "value", kept)
        lines[-1] += f" Still using {number(kept, 6)}." if isinstance(kept, float) else " Nothing was changed."
        self.form.refuse(key, "\n".join(lines), typed)


def _with_question(controls: list[Control], after: str, question: Control) -> list[Control]:
    made: list[Control] = []
    for each in controls:
        if each["key"] != question["key"]:
            inner = {"children": _with_question(each["children"], after, question)} if "children" in each else {}
            made += [each | inner, question] if each["key"] == after else [each | inner]
    return made


def _changes(key: str, value: Any, table: str | None = None) -> dict[str, Any]:
    if key.startswith((_ADD, _REMOVE)):
        path = key.partition(" ")[2]
        return {path: None if key.startswith(_REMOVE) else "on"}
    if " " in key:
        read = psdcore.read_curve(value[0], table) if key.startswith(_LOAD) else psdcore.parse_curve(value, table)
        owner, _, column = key.rpartition(" ")[2].rpartition(".")
        return {owner: read.as_curve() if column == "y" else read.as_prior(lines=column == "weight")}
    return {key: value.replace("\N{MINUS SIGN}", "-") if not key.endswith(("title", "label")) else value}
