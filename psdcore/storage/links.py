"""A scenario as a URL's query: a preset, and the changes from it."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, quote_plus

import numpy as np

from ..errors import invalid
from ..model.fields import Model, specs
from ..model.scenario import FORMAT, Scenario
from .files import MAX_FILE_BYTES, preset

DEFAULT_PRESET = "paper-gaussian"


def to_query(scenario: Scenario, base: str = DEFAULT_PRESET, own: Mapping[str, Scenario] | None = None) -> str:
    """The query, without its question mark, that opens `scenario` as changes to the preset `base`.

    `own` holds presets besides the built-in ones.
    """
    original = (own or {}).get(base) or preset(base)
    changes = {path: text for path, text in _differences(original, scenario, "") if not path.startswith("sources")}
    # Changing a field drops its source, so most links need not mention sources at all.
    if (original.sources or scenario.sources) and original.with_changes(changes).sources != scenario.sources:
        changes |= _source_changes(original, scenario)
    pairs = {"preset": base, **changes, "format": str(FORMAT)}
    return "&".join(f"{path}={quote_plus(text, safe=',')}" for path, text in pairs.items())


def from_query(
    query: str, *, ignore: tuple[str, ...] = (), own: Mapping[str, Scenario] | None = None
) -> tuple[str, Scenario]:
    """The preset that a query names, and the scenario that it describes. Keys in `ignore` are skipped."""
    if len(query) > MAX_FILE_BYTES:
        raise invalid("", "The link is longer than the limit for a scenario's file.")
    changes: dict[str, str] = {}
    for path, text in parse_qsl(query.removeprefix("?"), keep_blank_values=True):
        if changes.setdefault(path, text) != text:
            raise invalid(path[:80], "is given twice in the link, with different values. Remove one.")
    base = changes.pop("preset", DEFAULT_PRESET)
    original = (own or {}).get(base) or preset(base)
    return base, original.with_changes({path: text for path, text in changes.items() if path not in ignore})


def _source_changes(original: Scenario, scenario: Scenario) -> Iterator[tuple[str, str]]:
    """Those that are missing from the preset's, the last first; or else all of them."""
    missing = [index for index, source in enumerate(original.sources) if source not in scenario.sources]
    if missing and tuple(source for source in original.sources if source in scenario.sources) == scenario.sources:
        return ((f"sources.{index}", "none") for index in reversed(missing))
    return _differences(None, scenario.sources, "sources")


def _differences(old: Any, new: Any, path: str) -> Iterator[tuple[str, str]]:
    if old == new:
        return
    if new is None:
        yield path, "none"
    elif isinstance(new, Model):
        kind = getattr(new, "kind", None)
        if kind == "constant":
            yield path, number_text(vars(new)["value"])
            return
        if type(old) is not type(new):
            # Every field is then spelled out, so that the link does not depend on starting values.
            old = None
            if kind:
                yield f"{path}.kind", kind
        for key in specs(type(new)):
            yield from _differences(getattr(old, key, None), getattr(new, key), f"{path}.{key}".lstrip("."))
    elif isinstance(new, tuple) and new and isinstance(new[0], float):
        yield path, _column_text(new)
    elif isinstance(new, tuple):
        if old is None or len(old) != len(new):
            old = (None,) * len(new)
            yield path, "[]"
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from _differences(before, after, f"{path}.{index}")
    else:
        yield path, number_text(new) if isinstance(new, float) else new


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
