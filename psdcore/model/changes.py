"""Changes at dotted paths, as `with_changes`, links and `--set` give them."""

import tomllib
from collections.abc import Mapping
from typing import Any, get_origin

from ..errors import invalid
from .fields import Model, specs, variants
from .problems import unknown_key, unknown_kind

_MAX_CHANGES = 2000
# Text that adds an optional group with its starting values, or removes it.
_SWITCH = ("on", "none")


class _Draft(dict[str, Any]):
    """A model's fields while they are changed. The parts that no change reaches stay validated models."""

    def __init__(self, model: type[Model], fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self.model = model


def changed(original: Model | type[Model], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The unvalidated fields of `original`, or a model's starting values, after `changes`."""
    if not isinstance(changes, Mapping) or not all(isinstance(path, str) for path in changes):
        raise invalid("", 'Changes must map dotted paths to values, such as {"total": 300}.')
    if len(changes) > _MAX_CHANGES:
        raise invalid("", f"There are {len(changes):,} changes, and the limit is {_MAX_CHANGES:,}.")
    draft = _opened(original) if isinstance(original, Model) else _started(original, None)
    # A whole or its kind is set before its parts, whatever order they were given in.
    for path in sorted(changes, key=lambda path: path.removesuffix(".kind").count(".") + path.endswith(".kind") / 2):
        if path == "format":
            draft[path] = changes[path]
        else:
            _set(draft, path.split("."), changes[path], "")
    return draft


def value_at(root: Any, path: str) -> Any:
    """The value at a dotted path in models, mappings and lists, or None if there is none."""
    for key in path.split("."):
        if isinstance(root, list | tuple):
            root = root[int(key)] if key.isdecimal() and len(key) < 9 and int(key) < len(root) else None
        else:
            root = (vars(root) if isinstance(root, Model) else root if isinstance(root, dict) else {}).get(key)
    return root


def _opened(model: Model) -> _Draft:
    return _Draft(type(model), {key: getattr(model, key) for key in type(model).model_fields})


def _started(model: type[Model], old: Any) -> _Draft:
    fields = {key: spec.start for key, spec in specs(model).items() if spec.start is not None}
    fields |= model.resembling(old)
    if isinstance(old, Model):
        kept = {key: getattr(old, key) for key in specs(model).keys() & specs(type(old)).keys()}
        fields |= model.adopting(kept)
    if "kind" in model.model_fields:
        fields["kind"] = model.model_fields["kind"].default
    return _Draft(model, fields)


def _as_draft(value: Any, options: dict[str, type[Model]], path: str) -> _Draft:
    if isinstance(value, _Draft):
        return value
    if isinstance(value, Model):
        return _opened(value)
    if isinstance(value, Mapping):
        return _Draft(_variant(options, value.get("kind", ""), path), value)
    if "constant" in options:
        return _Draft(options["constant"], {"kind": "constant", "value": value})
    return _started(_variant(options, "", path), None)


def _variant(options: dict[str, type[Model]], kind: object, path: str) -> type[Model]:
    if not isinstance(kind, str) or kind not in options:
        raise invalid(f"{path}.kind", unknown_kind(kind, options))
    return options[kind]


def _set(draft: _Draft, keys: list[str], value: Any, parent: str) -> None:
    key, rest = keys[0], keys[1:]
    path = f"{parent}.{key}" if parent else key
    if key not in specs(draft.model):
        raise invalid(path[:80], unknown_key(key, draft.model))
    options, annotation = variants(draft.model, key), draft.model.model_fields[key].annotation
    if not rest and isinstance(value, str) and value in options and "" not in options:
        rest = ["kind"]
    if (
        not rest
        and "" in options
        and get_origin(annotation) is not tuple
        and isinstance(value, str)
        and value in _SWITCH
    ):
        draft[key] = (draft.get(key) or _started(options[""], None)) if value == "on" else None
    elif not rest:
        structured = options or get_origin(annotation) is tuple
        draft[key] = _parsed(value, path, listed=not options) if structured and isinstance(value, str) else value
    elif get_origin(annotation) is tuple:
        draft[key] = _with_item(draft.get(key, ()), options, rest, value, path)
    elif not options:
        raise invalid(f"{path}.{rest[0]}"[:80], f"does not exist, because {path} is a single value.")
    elif rest == ["kind"] and "" not in options:
        model, old = _variant(options, value, path), draft.get(key)
        if value_at(old, "kind") != value:
            draft[key] = _started(model, old)
    else:
        draft[key] = _as_draft(draft.get(key), options, path)
        _set(draft[key], rest, value, path)


def _with_item(old: Any, options: dict[str, type[Model]], keys: list[str], value: Any, path: str) -> list[Any]:
    """A list with one item changed. The index just past its end adds an item, and None or "none" removes one."""
    items = list(old) if isinstance(old, list | tuple) else []
    index = int(keys[0]) if keys[0].isdecimal() and len(keys[0]) < 9 else -1
    path = f"{path}.{keys[0]}"[:80]
    if not 0 <= index <= len(items) or (len(keys) > 1 and not options):
        raise invalid(path, f"does not exist. Items are numbered from 0, and there are {len(items)}.")
    if index == len(items):
        items.append(_started(options[""], None) if options else None)
    if len(keys) > 1:
        items[index] = _as_draft(items[index], options, path)
        _set(items[index], keys[1:], value, path)
    elif value is None or (isinstance(value, str) and value == "none"):
        del items[index]
    elif value != {}:
        items[index] = _parsed(value, path, listed=False) if options and isinstance(value, str) else value
    return items


def _parsed(text: str, path: str, *, listed: bool) -> Any:
    """Lists and inline tables are written as in TOML. A list of numbers may leave out its brackets."""
    text = text.strip()
    if listed:
        inner = text.removeprefix("[").removesuffix("]").strip().removesuffix(",")
        return inner.split(",") if inner else []
    if not text.startswith(("[", "{")):
        return text
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        raise invalid(path, 'is not valid TOML. Write a table as { kind = "uniform", low = 1, high = 9 }.') from None
