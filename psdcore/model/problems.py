"""Validation errors in plain words, each at its dotted path."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from ..errors import Problem
from .fields import MAX_TEXT, FieldError, Model, kind_of, specs, variants
from .paths import short_path

_MAX_PROBLEMS = 12


def suggestion(word: object, choices: Iterable[str]) -> str:
    choices = list(choices)
    close = get_close_matches(str(word)[:80].lower(), choices, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(choices)}."


def unknown_key(key: str, model: type[Model]) -> str:
    owner = f' of kind "{kind_of(model)}"' if kind_of(model) else ""
    return f"is not a known key{owner}. " + (suggestion(key, specs(model)) if specs(model) else "It has none.")


def unknown_kind(kind: object, options: Iterable[str]) -> str:
    return f"{_shown(kind)} is not a known kind. {suggestion(kind, options)}"


def problems_of(root: type[Model], error: ValidationError) -> list[Problem]:
    details = error.errors(include_url=False)[:_MAX_PROBLEMS]
    # A misspelt key is also a missing one, and the misspelling is the one to report first.
    details.sort(key=lambda detail: detail["type"] != "extra_forbidden")
    return [_problem(root, detail) for detail in details]


def _shown(value: object) -> str:
    if isinstance(value, Mapping | list | tuple):
        return "a table" if isinstance(value, Mapping) else "a list"
    if isinstance(value, int) and abs(value) > 1e300:
        return "too large"
    text = f'"{value}"' if isinstance(value, str) else str(value)
    return text if len(text) <= 40 else text[:39] + "…"


def _problem(root: type[Model], detail: Mapping[str, Any]) -> Problem:
    keys: list[str] = []
    owner = model = root
    options: dict[str, type[Model]] = {}
    row = ""
    for part in detail["loc"]:
        if isinstance(part, int) and not options:
            row = f" in row {part + 1}"
        elif isinstance(part, int):
            keys.append(str(part))
        elif options and "" not in options:
            # pydantic puts the kind in the location; a dotted path does not.
            model, options = options[part], {}
        else:
            keys.append(part[:80])
            owner = model
            options = variants(model, part) if part in model.model_fields else {}
            model = options.get("", model)

    context, value = detail.get("ctx", {}), detail["input"]
    match detail["type"]:
        case "value_error":
            message = str(context["error"])
            if isinstance(context["error"], FieldError):
                keys.append(context["error"].key)
        case "extra_forbidden" | "invalid_key":
            message = unknown_key(keys[-1] if keys else "", owner)
        case "missing":
            spec = specs(owner).get(keys[-1])
            message = f"is missing. Add it. {spec.help if spec else ''}".strip()
        case "union_tag_invalid":
            keys.append("kind")
            message = unknown_kind(context["tag"], options)
        case "union_tag_not_found":
            keys.append("kind")
            message = f"is missing. Choose from: {', '.join(options)}."
        case "finite_number":
            message = f"must be a finite number, but is {_shown(value)}{row}."
        case "float_parsing" | "float_type":
            comma = " Use a decimal point and no separators." if "," in str(_shown(value)) else ""
            message = f"must be a number, but is {_shown(value)}{row}.{comma}"
        case "literal_error":
            message = f"must be {context['expected']}, but is {_shown(value)}."
        case "tuple_type":
            message = f"must be a list in square brackets, but is {_shown(value)}."
        case "string_type":
            message = f"must be text in quotes, but is {_shown(value)}."
        case "string_too_long":
            message = f"is longer than the limit of {MAX_TEXT} characters."
        case "model_type" | "model_attributes_type":
            message = f"must be a table of keys and values, but is {_shown(value)}."
        case _:
            message = f"{detail['msg']}."
    return Problem(short_path(".".join(keys)).removesuffix(".value"), message)
