"""Results on the terminal, as a readable table, strict JSON or CSV, and in files."""

import json
import math
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from psdcore import Progress, PsdError

from ..findings import Columns, Finding, listed, readable_rows
from ..plots.chart import Chart
from ..spreadsheet import write_csv


def add_formats(parser: ArgumentParser) -> None:
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print JSON; logs are natural, and null is −inf")
    formats.add_argument("--csv", action="store_true", help="print CSV; logs are natural")


def add_finding_options(parser: ArgumentParser, *, required: bool = False) -> ArgumentParser:
    parser.add_argument("--plots", type=Path, metavar="DIR", required=required, help="save the plots in this folder")
    parser.add_argument("--format", choices=("svg", "pdf", "png", "csv"), default="svg", help="of the plots (svg)")
    parser.add_argument("--force", action="store_true", help="overwrite files that exist")
    return parser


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
            cell.ljust(widths[index]) if index < left else cell.rjust(widths[index]) for index, cell in enumerate(row)
        )
        print("  ".join(cells).rstrip())


def print_columns(arguments: Namespace, columns: Columns, extra: Mapping[str, Any] | None = None) -> None:
    if arguments.json:
        print_json({**(extra or {}), **listed(columns)})
    elif arguments.csv:
        write_csv(sys.stdout, listed(columns))
    else:
        print_aligned(readable_rows(columns, ascii_only=True))


def print_finding(arguments: Namespace, finding: Finding) -> None:
    cautions = [caution for caution in finding.cautions if caution]
    if arguments.json:
        print_json({**finding.record, "summary": finding.lead, "cautions": cautions, "tables": finding.tables})
    elif arguments.csv:
        write_csv(sys.stdout, listed(next(iter(finding.tables.values()))))
    else:
        for title, columns in finding.tables.items():
            print(title)
            print_aligned(readable_rows(columns, ascii_only=True))
            print()
        # Last, where a long table cannot push it off the screen.
        print(finding.lead, *filter(None, finding.remarks), *(f"Note: {caution}" for caution in cautions), sep="\n")
    if arguments.plots:
        save_charts(arguments, finding.charts)


def save_charts(arguments: Namespace, charts: Mapping[str, Chart]) -> None:
    from ..plots.export import exported  # HoloViews takes seconds to import.

    files = {
        arguments.plots / f"{name}.{arguments.format}": exported(chart, arguments.format)
        for name, chart in charts.items()
    }
    write_files(files, force=arguments.force)


def write_files(files: Mapping[Path, bytes], *, force: bool) -> None:
    """Writes none if that would replace a different file, unless forced."""
    try:
        for path, content in files.items():
            if not force and path.exists() and path.read_bytes() != content:
                raise PsdError(f"{path} exists. Choose another place, or pass --force to overwrite it.")
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            print(f"Wrote {path}", file=sys.stderr)
    except OSError as error:
        raise PsdError(f"{error.filename} cannot be written: {error.strerror}.") from None


def progress_bar() -> Progress:
    """A percentage on a terminal, which the next line of output writes over."""
    shown = ""

    def show(share: float) -> None:
        nonlocal shown
        if sys.stderr.isatty() and (text := f"{share:4.0%}") != shown:
            shown = text
            print(text, end="\r", file=sys.stderr, flush=True)

    return show
