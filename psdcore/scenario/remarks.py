"""Keeps a scenario's sources and uncertainties attached to the right fields when it changes."""

from collections.abc import Sequence
from typing import Any

from ..model.annotations import Source
from ..model.fields import Model
from ..model.paths import after_removal, value_at
from ..model.uncertainties import Covariance, Uncertainty

REMARKS = ("sources", "uncertainties", "covariance")


def carried_over(key: str, before: Model, after: Model, removed: Sequence[str] = ()) -> Any:
    """The sources, uncertainties or covariance of `before`, as `key` says, that still apply to `after`.

    `removed` holds the paths of the list items that were removed.
    """

    def moved(path: str | None) -> str | None:
        for item in removed:
            path = path and after_removal(path, item)
        return path

    def still_holds(path: str, new_path: str, basis: Any) -> bool:
        return bool(basis(before, path) == basis(after, new_path))

    remarks = getattr(before, key)
    if isinstance(remarks, Covariance):
        paths = [moved(path) for path in remarks.fields]
        if not all(new and still_holds(old, new, _table_rows) for old, new in zip(remarks.fields, paths, strict=True)):
            return None
        covariance = remarks.model_copy(update={"fields": tuple(paths)})
        return covariance if covariance.applies_to(after) else None

    kept: list[Source | Uncertainty] = []
    for remark in remarks:
        if (path := moved(remark.field)) is not None:
            now = remark if path == remark.field else remark.model_copy(update={"field": path})
            if still_holds(remark.field, path, sourced_values) if key == "sources" else now.applies_to(after):
                kept.append(now)
    return tuple(kept)


def sourced_values(root: Model, path: str) -> tuple[Any, Any]:
    """The values that a source for `path` depends on: the field's own, and for a rate also the prior that it counts."""
    prior = value_at(root, path.removesuffix("rate") + "prior") if path.endswith(".rate") else None
    return value_at(root, path), prior


def _table_rows(root: Model, path: str) -> Any:
    """The x column of the table that `path` is in, or None. A covariance of its y holds only while x is unchanged."""
    table, found, _ = path.rpartition(".y.")
    return value_at(root, f"{table}.x") if found else None
