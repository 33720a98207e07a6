"""Results on the terminal: a readable table, strict JSON, or CSV."""

import json
import math
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..spreadsheet import write_csv
from ..words import from_log, number


def add_formats(parser: ArgumentParser) -> None:
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print JSON; logs are natural, and null is −inf")
    formats.add_argument("--csv", action="store_true", help="print CSV; logs are natural")


def plain(value: Any) -> Any:
    """Built-in types only, with None for what JSON cannot hold."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(value: Any) -> None:
    print(json.dumps(plain(value), allow_nan=False, indent=1))


def print_aligned(rows: Sequence[Sequence[str]], *, left: int = 0) -> None:
    """The first `left` columns are aligned left, and the rest right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.ljust(width) if index < left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


def readable(name: str, value: Any) -> str:
    if name.startswith("log_"):
        return from_log(value, ascii_only=True)
    return number(value, 6).replace("−", "-") if isinstance(value, float) else str(value)


def print_columns(arguments: Namespace, columns: Mapping[str, Any], extra: Mapping[str, Any] | None = None) -> None:
    """In the format asked for. A readable table shows a column `log_x` as the probability x."""
    lists = {name: np.asarray(values).tolist() for name, values in columns.items() if values is not None}
    if arguments.json:
        print_json({**(extra or {}), **lists})
    elif arguments.csv:
        write_csv(sys.stdout, lists)
    else:
        headings = [name.removeprefix("log_").replace("_", " ") for name in lists]
        cells = zip(*([readable(name, value) for value in values] for name, values in lists.items()), strict=True)
        print_aligned([headings, *cells])


def print_record(arguments: Namespace, record: Mapping[str, Any], lines: Sequence[Sequence[str]]) -> None:
    """One result: `record` for programs, and `lines` of a name and a value for people."""
    if arguments.json:
        print_json(record)
    elif arguments.csv:
        write_csv(sys.stdout, {name: [value] for name, value in record.items() if isinstance(value, str | int | float)})
    else:
        print_aligned(lines, left=2)
