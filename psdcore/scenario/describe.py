"""A scenario's fields as a tree, from which forms and lists of paths are built."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args, get_origin

from ..model.curves import BaseCurve, Constant
from ..model.fields import Domain, Model, Spec, specs, variants
from ..model.paths import short_path, value_at
from .scenario import Scenario


@dataclass(frozen=True)
class FieldNode:
    """One field as the scenario now has it. Only the chosen kind's fields are among a group's children."""

    path: str
    form: Literal["number", "text", "choice", "column", "group", "list"]
    label: str
    help: str = ""
    unit: str = ""
    value: Any = None
    """For a group with kinds, the chosen kind."""
    options: tuple[tuple[str, str], ...] = ()
    """The choices or kinds, each with its name."""
    slider: tuple[float, float] | None = None
    log: bool = False
    rare: bool = False
    optional: bool = False
    """Whether it may be absent. A group or a list then has no children, and a number no value."""
    derived: bool = False
    """Whether this number now follows from other fields. Setting it makes it independent again."""
    domain: Domain | None = None
    children: tuple[FieldNode, ...] = ()

    def walk(self) -> Iterator[FieldNode]:
        yield self
        for child in self.children:
            yield from child.walk()


def describe(scenario: Scenario, *keys: str) -> dict[str, FieldNode]:
    """The top-level fields by key, or just those named, with their units spelled out."""
    return {node.path: node for node in _children(scenario, "", scenario.units.names(), None, keys)}


def fields_of(scenario: Scenario) -> list[FieldNode]:
    """Every field at every depth."""
    return [node for top in describe(scenario).values() for node in top.walk()]


def _unit(template: str, names: Mapping[str, str]) -> str:
    """Fill in a unit's template. It is empty if the scenario leaves one of its units empty, or if they cancel."""
    unit = template.format_map(names) if all(names.get(key) for key in re.findall(r"{(\w+)}", template)) else ""
    above, _, below = unit.partition(" / ")
    return "" if above == below else unit


def _children(
    model: Model, parent: str, names: Mapping[str, str], curve: Spec | None, only: tuple[str, ...] = ()
) -> Iterator[FieldNode]:
    # Every rule inherits its far edge, which would otherwise come before the rule's own field.
    for key, spec in sorted(specs(type(model)).items(), key=lambda item: item[0] == "far_edge"):
        if only and key not in only:
            continue
        path, value = short_path(f"{parent}.{key}".lstrip(".")), value_at(model, key)
        if path in ("sources", "uncertainties", "covariance", "run") or (value is None and not spec.optional):
            continue
        if curve and key in ("start", "value"):
            spec = replace(spec, slider=curve.slider, log=curve.log, domain=curve.domain)
        if curve and isinstance(model, Constant):
            path, spec = parent, replace(spec, label=curve.label)
        node = FieldNode(path, "text", spec.label, spec.help, _unit(spec.unit, names), value, rare=spec.rare)
        annotation, kinds = type(model).model_fields[key].annotation, variants(type(model), key)
        if value is None and kinds:
            yield replace(node, form="group", optional=True)
        elif isinstance(value, Model):
            inner = {**names, "x": _unit(spec.argument, names), "y": node.unit}
            yield replace(
                node,
                form="group",
                optional=spec.optional,
                help=getattr(value, "description", "") or spec.help,
                value=getattr(value, "kind", None),
                options=tuple((kind, option.name) for kind, option in kinds.items() if kind),
                children=tuple(_children(value, path, inner, spec if isinstance(value, BaseCurve) else None)),
            )
        elif kinds:
            may_be_empty = not type(model).model_fields[key].is_required()
            items = (
                FieldNode(f"{path}.{index}", "group", f"{item.name} {index + 1}",
                          children=tuple(_children(item, f"{path}.{index}", names, None)))
                for index, item in enumerate(value)
            )  # fmt: skip
            yield replace(node, form="list", value=kinds[""].name, children=tuple(items), optional=may_be_empty)
        elif isinstance(value, tuple):
            axis = _AXES.get(curve.argument, "x") if curve and key == "x" else curve.label if curve else spec.label
            yield replace(node, form="column", label=axis)
        elif get_origin(annotation) is Literal:
            options = tuple((word, word.replace("_", " ").capitalize()) for word in get_args(annotation))
            yield replace(node, form="choice", options=options)
        elif isinstance(value, float | None):
            yield replace(node, form="number", slider=spec.slider, log=spec.log, domain=spec.domain,
                          optional=spec.optional, derived=bool(model.derived_value(key)))  # fmt: skip
        else:
            yield node


_AXES = {"{energy}": "Deposited energy", "{scaled_energy}": "Scaled energy", "{total}": "Total"}
