"""What every result shares: a table in a notebook."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

_ROWS_AT_EACH_END = 6


class Result:
    """The base of the dataclasses that public functions return."""

    def _repr_html_(self) -> str:
        return f"<div><b>{type(self).__name__}</b>{_tables(_items(self))}</div>"


def _items(result: Any) -> dict[str, Any]:
    return {each.name: getattr(result, each.name) for each in fields(result) if each.repr}


def _tables(items: Mapping[str, Any]) -> str:
    """HTML tables: one for the single values, and one for the arrays of each length. Nested results are folded away."""
    rows, inner = [], []
    columns: dict[int, dict[str, Any]] = defaultdict(dict)
    for name, value in items.items():
        if isinstance(value, np.ndarray) and value.ndim == 1 and value.size:
            columns[value.size][name] = value
        elif is_dataclass(value):
            inner.append((name, _tables(_items(value))))
        elif isinstance(value, tuple) and value and is_dataclass(value[0]):
            inner.append((name, _columns({key: [getattr(each, key) for each in value] for key in _items(value[0])})))
        elif value is not None:
            rows.append(_row("td", [name, _text(name, value)]))
    single = f"<table>{''.join(rows)}</table>" if rows else ""
    folded = (f"<details><summary>{name}</summary>{tables}</details>" for name, tables in inner)
    return single + "".join(map(_columns, columns.values())) + "".join(folded)


def _columns(columns: Mapping[str, Sequence[Any]]) -> str:
    def rows(indices: Iterable[int]) -> str:
        return "".join(_row("td", [_text(name, each[index]) for name, each in columns.items()]) for index in indices)

    count, end = len(next(iter(columns.values()))), _ROWS_AT_EACH_END
    if count <= 3 * end:
        body = rows(range(count))
    else:
        gap = f'<tr><td colspan="{len(columns)}">… {count:,} rows in all</td></tr>'
        body = rows(range(end)) + gap + rows(range(count - end, count))
    return f"<table><thead>{_row('th', columns)}</thead><tbody>{body}</tbody></table>"


def _row(tag: str, cells: Iterable[str]) -> str:
    from html import escape  # Only notebooks pay for this import.

    # Labels are users' text. A dollar sign in an element of its own does not start an equation.
    escaped = (escape(cell).replace("$", "<span>$</span>") for cell in cells)
    return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in escaped) + "</tr>"


def _text(name: str, value: Any) -> str:
    if isinstance(value, float | np.floating):
        is_log = name.startswith("log_") and np.isfinite(value)
        return f"{value:.6g} = ln {_exp(float(value))}" if is_log else f"{value:.6g}"
    if isinstance(value, np.ndarray):
        return f"array of shape {value.shape}"
    if isinstance(value, Mapping):
        return "; ".join(f"{key}: {_text(name, each)}" for key, each in value.items())
    if isinstance(value, tuple):
        return "; ".join(_text(name, each) for each in value)
    return str(value) if isinstance(value, str | int | np.generic | None) else type(value).__name__


def _exp(log: float) -> str:
    """exp(log) as text. It uses `Decimal`, since a leakage may lie far below the smallest float."""
    from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal

    value = Decimal(log).exp(Context(prec=4, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[]))
    return f"{value:g}" if abs(log) < 7 else f"{value:e}"
