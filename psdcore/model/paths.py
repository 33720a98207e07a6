"""Dotted paths. A path with no index after its class, such as `background.rate`, means the first population."""

import re
from typing import Any

from .fields import Model

ROLES = ("signal", "background")

_WITHOUT_INDEX = re.compile(r"^(signal|background)\.(?!\d)")
_FIRST_INDEX = re.compile(r"^(signal|background)\.0\.")


def indexed_path(path: str) -> str:
    """`background.rate` as `background.0.rate`."""
    return _WITHOUT_INDEX.sub(r"\1.0.", path) if "." in path else path


def short_path(path: str) -> str:
    """`background.0.rate` as `background.rate`, which is how results and messages write it."""
    return _FIRST_INDEX.sub(r"\1.", path) if ".0." in path else path


def index_of(key: str) -> int | None:
    return int(key) if key.isdecimal() and len(key) < 9 else None


def value_at(root: Any, path: str) -> Any:
    """The value at a dotted path in models, mappings and lists, or None if there is none."""
    for key in indexed_path(path).split("."):
        if isinstance(root, list | tuple):
            index = index_of(key)
            root = root[index] if index is not None and index < len(root) else None
        elif isinstance(root, Model):
            root = root.derived_value(key) or vars(root).get(key)
        else:
            root = root.get(key) if isinstance(root, dict) else None
    return root


def after_removal(path: str, removed: str) -> str | None:
    """Where `path` leads once the list item at `removed` is gone; None if it was part of that item."""
    owner, _, gone = removed.rpartition(".")
    if not (full := indexed_path(path)).startswith(f"{owner}."):
        return path
    key, dot, rest = full.removeprefix(f"{owner}.").partition(".")
    index = index_of(key)
    if index is None or index < int(gone):
        return path
    return None if index == int(gone) else short_path(f"{owner}.{index - 1}{dot}{rest}")
