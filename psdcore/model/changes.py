"""Changes at dotted paths, as `with_changes`, links and `--set` give them."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, get_origin

from ..errors import invalid
from .fields import Model, field_names, specs, variants
from .paths import ROLES, index_of, indexed_path, short_path, value_at
from .population import Population, as_class
from .priors import STRENGTH_KEYS
from .problems import unknown_key, unknown_kind
from .toml import MAX_ENTRIES, parse_toml

# Each change copies its list, so the time to refuse a longer one would grow as the square of its length.
_MAX_ITEMS = 1000
_POPULATION_PATH = re.compile(r"(signal|background)\.\d+")


class _Draft(dict[str, Any]):
    """A model's fields while they are changed. The parts that no change reaches stay validated models."""

    def __init__(self, model: type[Model], fields: Mapping[str, Any], original: Model | None = None) -> None:
        super().__init__(fields)
        self.model, self.original = model, original
        self.assigned: set[str] = set()


def changed(original: Model | type[Model], changes: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The unvalidated fields of `original`, or a model's starting values, after `changes`.

    Also returns the paths of the list items that were removed, in order.
    """
    if not isinstance(changes, Mapping) or not all(isinstance(path, str) for path in changes):
        raise invalid("", 'Changes must map dotted paths to values, such as {"total": 300}.')
    if len(changes) > MAX_ENTRIES:
        raise invalid("", f"There are {len(changes):,} changes, and the limit is {MAX_ENTRIES:,}.")
    draft = _draft_of(original) if isinstance(original, Model) else _new_draft(original, None)
    removed = []
    for path, value in sorted(((indexed_path(path), value) for path, value in changes.items()), key=_parents_first):
        if path == "format":
            draft[path] = value
            continue
        if isinstance(value, str) and _POPULATION_PATH.fullmatch(path) and _POPULATION_PATH.fullmatch(value):
            value = _population_to_copy(draft, value)
        _set(draft, path.split("."), value, "")
        if path in ROLES:
            draft[path] = as_class(draft[path])
        elif _is_word(value, "none", None) and index_of(path.rpartition(".")[2]) is not None:
            removed.append(path)
    for role in ROLES:
        for population in draft[role] if isinstance(draft.get(role), list) else ():
            if isinstance(population, _Draft):
                _settle_rate(population)
    return draft, removed


def _parents_first(change: tuple[str, Any]) -> float:
    """A sort key that sets a group, and then its kind, before its fields, in whatever order they were given."""
    return change[0].removesuffix(".kind").count(".") + change[0].endswith(".kind") / 2


def _is_word(value: object, *words: str | None) -> bool:
    return isinstance(value, str | None) and value in words


def _population_to_copy(draft: _Draft, path: str) -> Any:
    if (population := value_at(draft, path)) is None:
        raise invalid(path[:80], "does not exist, and so cannot be copied. Populations are numbered from 0.")
    return population


def _settle_rate(population: _Draft) -> None:
    """Keep either a population's rate or its prior's strength, such as an activity: whichever was just set."""
    key = next((key for key in STRENGTH_KEYS if value_at(population, f"prior.{key}") is not None), None)
    before = population.original
    if "rate" in population.assigned:
        if key and value_at(population, f"prior.{key}") == value_at(before, f"prior.{key}"):
            _set(population, ["prior", key], None, "")
    elif key:
        population["rate"] = 0.0
    elif isinstance(before, Population):
        population["rate"] = before.effective_rate


def _draft_of(model: Model) -> _Draft:
    return _Draft(type(model), {key: getattr(model, key) for key in field_names(type(model))}, model)


def _new_draft(model: type[Model], old: Any) -> _Draft:
    """A draft of `model` with its starting values, kept close to `old`, the value that it replaces."""
    fields = {key: spec.start for key, spec in specs(model).items() if spec.start is not None and not spec.optional}
    fields |= model.starting_values_like(old)
    if isinstance(old, Model):
        kept = {key: getattr(old, key) for key in specs(model).keys() & specs(type(old)).keys()}
        fields |= model.kept_values(kept)
    if "kind" in model.model_fields:
        fields["kind"] = model.model_fields["kind"].default
    return _Draft(model, fields)


def _as_draft(value: Any, options: dict[str, type[Model]], path: str) -> _Draft:
    if isinstance(value, _Draft):
        return value
    if isinstance(value, Model):
        return _draft_of(value)
    if isinstance(value, Mapping):
        return _Draft(_variant(options, value.get("kind", ""), path), value)
    if "constant" in options:
        return _Draft(options["constant"], {"kind": "constant", "value": value})
    return _new_draft(_variant(options, "", path), None)


def _variant(options: dict[str, type[Model]], kind: object, path: str) -> type[Model]:
    if not isinstance(kind, str) or kind not in options:
        raise invalid(f"{path}.kind", unknown_kind(kind, options))
    return options[kind]


@cache
def _is_list(model: type[Model], key: str) -> bool:
    return get_origin(model.model_fields[key].annotation) is tuple


def _set(draft: _Draft, keys: list[str], value: Any, parent: str) -> None:
    key, rest = keys[0], keys[1:]
    path = short_path(f"{parent}.{key}" if parent else key)
    if key not in specs(draft.model):
        raise invalid(path[:80], unknown_key(key, draft.model))
    draft.assigned.add(key)
    spec, options = specs(draft.model)[key], variants(draft.model, key)
    is_list = _is_list(draft.model, key)
    is_group = "" in options and not is_list
    if not rest and isinstance(value, str) and value in options and "" not in options:
        rest = ["kind"]
    if not rest and (spec.optional or is_group) and _is_word(value, "on", "none", ""):
        start = _new_draft(options[""], None) if is_group else spec.start
        draft[key] = (draft.get(key) or start) if value == "on" else None
    elif not rest:
        is_text = (options or is_list) and isinstance(value, str)
        draft[key] = _parsed(value, path, listed=not options) if is_text else value
    elif is_list:
        draft[key] = _with_item(draft.get(key, ()), options, rest, value, path)
    elif not options:
        raise invalid(f"{path}.{rest[0]}"[:80], f"does not exist, because {path} is a single value.")
    elif rest == ["kind"] and "" not in options:
        model, old = _variant(options, value, path), draft.get(key)
        if value_at(old, "kind") != value:
            draft[key] = _new_draft(model, old)
    else:
        draft[key] = _as_draft(draft.get(key), options, path)
        _set(draft[key], rest, value, path)


def _with_item(old: Any, options: dict[str, type[Model]], keys: list[str], value: Any, path: str) -> list[Any]:
    """A list with one item changed. The index just past its end adds an item, and None or "none" removes one."""
    items = list(old) if isinstance(old, list | tuple) else []
    index, path = index_of(keys[0]), f"{path}.{keys[0]}"[:80]
    if index is None or index > len(items) or (len(keys) > 1 and not options):
        raise invalid(path, f"does not exist. Items are numbered from 0, and there are {len(items)}.")
    if index == len(items):
        if index >= _MAX_ITEMS:
            raise invalid(path, f"is past the {_MAX_ITEMS:,} items that can be added one by one. Give the whole list.")
        items.append(_new_draft(options[""], None) if options else None)
    if len(keys) > 1:
        items[index] = _as_draft(items[index], options, path)
        _set(items[index], keys[1:], value, path)
    elif _is_word(value, "none", None):
        del items[index]
    elif value != {} and not _is_word(value, "on"):
        items[index] = _parsed(value, path, listed=False) if options and isinstance(value, str) else value
    return items


def _parsed(text: str, path: str, *, listed: bool) -> Any:
    """Parse a list or an inline table, written as in TOML. A list of numbers may leave out its brackets."""
    text = text.strip()
    if listed:
        inner = text.removeprefix("[").removesuffix("]").strip().removesuffix(",")
        return inner.split(",") if inner else []
    if not text.startswith(("[", "{")):
        return text
    try:
        return parse_toml(f"value = {text}")["value"]
    except ValueError as error:
        raise invalid(path, f'{error} Write a table as {{ kind = "uniform", low = 1, high = 9 }}.') from None
