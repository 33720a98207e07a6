"""A scenario as a URL's query: a preset, and the changes from it."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, quote_plus

import numpy as np

from ..errors import invalid
from ..model.annotations import Source
from ..model.fields import Model, specs
from ..model.paths import ROLES, short_path
from ..model.toml import MAX_ENTRIES
from ..scenario.remarks import REMARKS
from ..scenario.scenario import FORMAT, Scenario, checked_format
from .files import MAX_FILE_BYTES, preset, preset_in_format, presets

DEFAULT_PRESET = "paper-gaussian"
_LONG_QUERY = 1500


def to_query(scenario: Scenario, base: str = DEFAULT_PRESET, own: Mapping[str, Scenario] | None = None) -> str:
    """The query of a link that opens the scenario in the dashboard: a preset, and the changes from it.

    A scenario that is far nearer to the preset of an earlier format, as one from an old link is, builds on that.

    Parameters
    ----------
    scenario : Scenario
        The detector, its events and the cut.
    base : str
        The preset's name.
    own : mapping of str to Scenario, optional
        Presets besides the built-in ones.

    Returns
    -------
    str
        Without its question mark.

    Examples
    --------
    >>> import psdcore
    >>> psdcore.to_query(psdcore.load("paper-gaussian").with_changes({"total": 300}))
    'preset=paper-gaussian&total=300&format=2'
    """
    if own and base in own and base not in presets():
        return _query(scenario, base, own[base], FORMAT)
    query = _query(scenario, base, preset(base), FORMAT)
    for version in range(1, FORMAT) if len(query) > _LONG_QUERY else ():
        if (earlier := preset_in_format(base, version)) is not preset(base):
            query = min(query, _query(scenario, base, earlier, version), key=len)
    return query


def _query(scenario: Scenario, base: str, original: Scenario, version: int) -> str:
    changes: dict[str, str] = {}
    for key in specs(Scenario):
        if key not in REMARKS:
            changes |= _differences(getattr(original, key), getattr(scenario, key), key, original)
    # Changing a field drops its source, so most links need not mention sources at all.
    implied = original.with_changes(changes) if any(getattr(original, key) for key in REMARKS) else original
    for key in REMARKS:
        if getattr(implied, key) != (wanted := getattr(scenario, key)):
            changes |= dict(_differences(getattr(original, key), wanted, key)) or _differences(None, wanted, key)
    pairs = {"preset": base, **changes, "format": str(version)}
    return "&".join(f"{path}={quote_plus(text, safe=',')}" for path, text in pairs.items())


def from_query(
    query: str, *, ignore: tuple[str, ...] = (), own: Mapping[str, Scenario] | None = None
) -> tuple[str, Scenario]:
    """The scenario in a link's query.

    A link of an earlier format builds on the preset as it was then. One that names no format builds on today's.

    Parameters
    ----------
    query : str
        With or without its question mark.
    ignore : tuple of str
        Keys to skip, such as the page's "tab".
    own : mapping of str to Scenario, optional
        Presets besides the built-in ones.

    Returns
    -------
    preset : str
        The name of the preset that it builds on.
    scenario : Scenario
        That preset with the query's changes.

    Examples
    --------
    >>> import psdcore
    >>> name, scenario = psdcore.from_query("preset=paper-poisson&total=300")
    >>> name, scenario.total
    ('paper-poisson', 300.0)
    """
    if len(query) > MAX_FILE_BYTES or query.count("&") > MAX_ENTRIES:
        raise invalid("", "The link is longer than the limit for a scenario's file.")
    changes: dict[str, str] = {}
    for path, text in parse_qsl(query.removeprefix("?"), keep_blank_values=True):
        if changes.setdefault(path, text) != text:
            raise invalid(path[:80], "is given twice in the link, with different values. Remove one.")
    base = changes.pop("preset", DEFAULT_PRESET)
    version = checked_format(changes.get("format", FORMAT))
    original = own[base] if own and base in own and base not in presets() else preset_in_format(base, version)
    return base, original.with_changes({path: text for path, text in changes.items() if path not in ignore})


def _differences(old: Any, new: Any, path: str, base: Scenario | None = None) -> Iterator[tuple[str, str]]:
    """The changes that turn `old` into `new`. Added populations may start as copies of those in `base`."""
    if old == new:
        return
    if new is None:
        yield path, "none"
    elif isinstance(new, Model):
        yield from _model_differences(old, new, path)
    elif isinstance(new, tuple) and new and isinstance(new[0], float):
        yield path, _column_text(new)
    elif isinstance(new, tuple):
        yield from _list_differences(old, new, path, base)
    else:
        yield path, number_text(new) if isinstance(new, float) else new


def _model_differences(old: Any, new: Model, path: str) -> Iterator[tuple[str, str]]:
    kind, same_kind = getattr(new, "kind", None), type(old) is type(new)
    if kind == "constant":
        yield path, number_text(vars(new)["value"])
        return
    if kind and not same_kind:
        yield f"{path}.kind", kind
    for key, field in type(new).model_fields.items():
        if key == "kind" or new.derived_value(key):
            continue
        before, after = getattr(old, key, field.default), getattr(new, key)
        # A new kind's required fields are all spelled out, so that the link does not depend on starting values.
        if (not same_kind and field.is_required()) or (old and old.derived_value(key)):
            before = None
        yield from _differences(before, after, short_path(f"{path}.{key}"))


def _list_differences(old: Any, new: tuple[Any, ...], path: str, base: Scenario | None) -> Iterator[tuple[str, str]]:
    if old is None or not new:
        yield path, "[]"
        old = ()
    # Sources may be removed from anywhere in their list, and other items only from the end.
    sourced = {item.field for item in new if isinstance(item, Source) and len(new) < len(old)}
    kept = [index for index, item in enumerate(old) if not sourced or item.field in sourced][: len(new)]
    yield from ((f"{path}.{index}", "none") for index in reversed(range(len(old))) if index not in kept)
    for index, item in enumerate(new):
        here = f"{path}.{index}"
        if index < len(kept) or not isinstance(item, Model):
            yield from _differences(old[kept[index]] if index < len(kept) else None, item, here)
            continue
        starts = {"on": None} | ({f"{role}.0": getattr(base, role)[0] for role in ROLES} if base else {})
        ways = ([(here, text), *_differences(start, item, here)] for text, start in starts.items())
        yield from min(ways, key=lambda changes: sum(len(key) + len(text) for key, text in changes))


def number_text(value: float) -> str:
    """The shortest text that reads back as the same number."""
    text = repr(float(value)).removesuffix(".0")
    if text.endswith("00000") and "." not in text:
        text = np.format_float_scientific(value, trim="-", exp_digits=1)
    return text.replace("e+", "e")


# The page rewrites its link at every move, and a long table is most of that work.
@lru_cache(maxsize=16)
def _column_text(values: tuple[float, ...]) -> str:
    return ",".join(map(number_text, values))
