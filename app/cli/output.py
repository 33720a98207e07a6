"""Results on the terminal, as a readable table, strict JSON or CSV, and in files."""

import json
import math
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from psdcore import Progress, PsdError

from ..exports.files import FORMATS, exported
from ..exports.spreadsheet import write_csv
from ..exports.style import SCREEN, Range, Style, width_in_mm
from ..findings import Columns, Finding, Scenarios, listed, readable_rows
from ..plots.chart import Chart, chosen


def add_formats(parser: ArgumentParser) -> None:
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print JSON; logs are natural, and null is −inf")
    formats.add_argument("--csv", action="store_true", help="print CSV; logs are natural")


def add_finding_options(parser: ArgumentParser, *, required: bool = False) -> ArgumentParser:
    parser.add_argument("--force", action="store_true", help="overwrite files that exist")
    plots = parser.add_argument_group("plots")
    plots.add_argument("--plots", type=Path, metavar="DIR", required=required, help="save the plots in this folder")
    plots.add_argument("--format", choices=FORMATS, default="svg", help="of the plots (svg)")
    plots.add_argument("--only", metavar="NAMES", help="save just these plots, such as distributions,roc")
    plots.add_argument("--lettered", action="store_true", help="save them as one lettered figure")
    journal = parser.add_argument_group("a journal's style, which any of these turns on")
    journal.add_argument("--journal", metavar="WIDTH", help="single (86 mm), double (178 mm), or a width in mm")
    journal.add_argument("--height", type=float, metavar="MM")
    journal.add_argument("--font-size", type=float, metavar="POINTS", help="of the axes' labels (8)")
    journal.add_argument("--title", help="there is none unless it is given")
    for name in "xy":
        journal.add_argument(f"--{name}-range", type=_ends, metavar="LOW:HIGH", help="an end may be left empty")
    journal.add_argument("--across", type=int, metavar="PLOTS", help="how many stand side by side")
    return parser


def _ends(text: str) -> Range:
    try:
        low, high = (float(end) if end.strip() else None for end in text.split(":"))
    except ValueError:
        raise ArgumentTypeError(f'"{text}" is not of the form LOW:HIGH, such as 1e-9:1') from None
    return low, high


def _style_of(arguments: Namespace) -> Style:
    given = {name: getattr(arguments, name) for name in ("height", "font_size", "title", "x_range", "y_range")}
    given = {name: value for name, value in (given | {"columns": arguments.across}).items() if value is not None}
    if not (given or arguments.journal or arguments.lettered):
        return SCREEN
    return Style(width_in_mm(arguments.journal or ("double" if arguments.lettered else "single")), **given)


def plain(value: Any) -> Any:
    """Convert to built-in types, with None for the numbers that JSON cannot hold."""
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
    """Print a table, with the first `left` columns aligned left and the rest right."""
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
        # The summary comes last, where a long table cannot push it off the screen.
        print(finding.lead, *filter(None, finding.remarks), *(f"Note: {caution}" for caution in cautions), sep="\n")
    if arguments.plots:
        save_charts(arguments, finding.charts, finding.scenarios or getattr(arguments, "loaded", {}))


def save_charts(arguments: Namespace, charts: Mapping[str, Chart], scenarios: Scenarios | None = None) -> None:
    if arguments.only:
        charts = chosen(charts, [name.strip() for name in arguments.only.split(",")])
    if arguments.lettered and arguments.format == "csv":
        raise PsdError("A lettered figure is a picture. Leave out --lettered to save each plot's numbers.")
    groups = {"figure": list(charts.values())} if arguments.lettered else {name: [charts[name]] for name in charts}
    style = _style_of(arguments)
    files = {
        arguments.plots / f"{name}.{arguments.format}": exported(group, arguments.format, style, scenarios)
        for name, group in groups.items()
    }
    write_files(files, force=arguments.force)


def write_files(files: Mapping[Path, bytes], *, force: bool) -> None:
    """Write the files. Unless forced, write none if any would replace a file with other content."""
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
    """A progress callback that shows a percentage on a terminal, which the next line of output overwrites."""
    shown = ""

    def show(share: float) -> None:
        nonlocal shown
        if sys.stderr.isatty() and (text := f"{share:4.0%}") != shown:
            shown = text
            print(text, end="\r", file=sys.stderr, flush=True)

    return show
