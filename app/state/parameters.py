"""Every field of the scenario as a param Parameter, derived from the library's own declaration of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, cast

import param

import psdcore
from psdcore import FieldNode, Scenario

from ..text.words import axis_label

Edit = Callable[[Mapping[str, Any]], object]
_VARYING: dict[str, Any] = {"path": "", "value": None, "children": (), "unit": "", "help": "", "derived": False}
"""Blanks for the attributes of a node that may change without changing its group's layout."""
_Layout = tuple[tuple[str, FieldNode], ...]
"""Each field's name, and its node without values. Groups of one layout share a class."""


@dataclass(frozen=True)
class Description:
    """A scenario's top-level fields, by key."""

    scenario: Scenario | None = None
    nodes: Mapping[str, FieldNode] = field(default_factory=dict)

    def after(self, scenario: Scenario) -> Description:
        """The description of `scenario`, which reuses the nodes of the top-level fields that have not changed."""
        before = self.scenario
        if before is None or before.units != scenario.units or (before.gates is None) != (scenario.gates is None):
            return Description(scenario, psdcore.describe(scenario))
        changed = [key for key in self.nodes if getattr(before, key) != getattr(scenario, key)]
        return Description(scenario, {**self.nodes, **(psdcore.describe(scenario, *changed) if changed else {})})


class Fields(param.Parameterized):
    """One group of a scenario's fields. Setting a parameter edits the scenario, and the parameters follow that.

    A group keeps its identity, and so its watchers and widgets, for as long as it has the same fields. A change of
    `kind` puts a new group into its parent's parameter. An optional group is there while `present` is true.
    """

    def __init__(self, edit: Edit, paths: Mapping[str, str]) -> None:
        super().__init__()
        self._edit, self._paths = edit, paths
        self._parameters: dict[str, Any] = {}
        self._shown: dict[str, Any] = {}
        self.members: Mapping[str, FieldNode] = {}
        """The library's description of each parameter."""
        self.param.watch(self._on_set, list(paths), precedence=0)

    def _on_set(self, *events: param.parameterized.Event) -> None:
        changes = {
            self._paths[event.name]: ("on" if event.new else None) if event.name == "present" else event.new
            for event in events
            if event.new != self._shown[event.name]
        }
        if changes and not self._edit(changes):
            self.param.update({event.name: self._shown[event.name] for event in events})

    def parameter_at(self, path: str) -> Any:
        """The parameter of the field at this dotted path, in this group or a deeper one."""
        return self._parameters[path]

    def follow(self, members: Mapping[str, FieldNode]) -> None:
        """Take the values of these nodes, which have this group's layout."""
        changed = {name: node for name, node in members.items() if node != self.members.get(name)}
        self.members, values = members, dict[str, Any]()
        for name, node in changed.items():
            if node.form == "group":
                values[name] = fields_for(node, self._edit, getattr(self, name))
            elif node.form == "list":
                old = [*getattr(self, name), *[None] * len(node.children)]
                values[name] = [
                    fields_for(item, self._edit, each) for item, each in zip(node.children, old, strict=False)
                ]
            else:
                values[name] = list(node.value) if node.form == "column" else node.value
            self.param[name].label, self.param[name].doc = axis_label(node.label, node.unit), node.help
        self._shown = self._shown | values
        self._parameters = {path: self.param[name] for name, path in self._paths.items()}
        for name, node in members.items():
            for group in {"group": [self._shown[name]], "list": self._shown[name]}.get(node.form, ()):
                self._parameters |= group._parameters
        with param.edit_constant(self):
            self.param.update({name: value for name, value in values.items() if value != getattr(self, name)})


def fields_for(node: FieldNode, edit: Edit, old: Fields | None = None) -> Fields:
    """The parameters of a group: `old` with new values if it still fits, and otherwise new ones."""
    members = _members(node)
    group = _class_of(tuple((name, replace(each, **_VARYING)) for name, each in members.items()))
    if type(old) is not group:
        old = group(edit, {name: each.path for name, each in members.items() if each.form not in ("group", "list")})
    assert old is not None
    old.follow(members)
    return old


def root_of(nodes: Sequence[FieldNode]) -> FieldNode:
    """The root group. It always holds the gates, even if empty, so that its layout never changes."""
    gates = next((node for node in nodes if node.path == "gates"), FieldNode("gates", "group", "Gates"))
    return FieldNode("", "group", "Scenario", children=(*(node for node in nodes if node is not gates), gates))


def _members(node: FieldNode) -> dict[str, FieldNode]:
    members = {}
    if node.optional:
        members["present"] = replace(node, form="text", value=bool(node.children), options=(), children=())
    if node.options:
        members["kind"] = replace(node, path=f"{node.path}.kind", form="choice", children=())
    # A constant curve is written as a bare number, and so has its group's path.
    return members | {
        "value" if each.path == node.path else each.path.rpartition(".")[2]: each for each in node.children
    }


@lru_cache(maxsize=512)
def _class_of(layout: _Layout) -> type[Fields]:
    parameters = {name: _parameter(name, node) for name, node in layout}
    return cast("type[Fields]", param.parameterized_class("Fields", parameters, bases=Fields))


def _parameter(name: str, node: FieldNode) -> Any:
    if name == "present":
        return param.Boolean()
    match node.form:
        case "number":
            assert node.domain is not None
            bounds = node.domain.low, node.domain.high
            return param.Number(None, bounds=bounds, softbounds=node.slider, allow_None=True)
        case "choice":
            return param.Selector(objects={label: value for value, label in node.options})
        case "text":
            return param.String()
        case "group":
            return param.Parameter(constant=True)
        case _:
            return param.List(constant=node.form == "list", instantiate=False)
