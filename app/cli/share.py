"""The command that writes pages which need no server."""

import sys
from argparse import ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from psdcore import PsdError

from .arguments import add_changes, command, numbers, scenario_of
from .output import progress_bar, write_files


def register(commands: Any) -> None:
    parser = command(commands, "share", share, scenario=False, formats=False)
    parser.add_argument("scenario", nargs="?", help="a TOML file or a preset; with --lessons, a folder of your own")
    add_changes(parser)
    parser.add_argument("--output", type=Path, required=True, metavar="PATH", help="the file, or the lessons' folder")
    parser.add_argument(
        "--vary", type=_variation, action="append", default=[], metavar="PATH=VALUES",
        help="a slider in place of the total's and the cut's, such as light_yield=4:12:9 or noise=gaussian,poisson; "
        "a bare PATH takes typical values; may be repeated",
    )  # fmt: skip
    parser.add_argument("--limit", type=float, default=10, metavar="MB", help="refuse a larger page (10)")
    parser.add_argument("--log-density", action="store_true", help="draw the distributions on a log scale")
    parser.add_argument("--lessons", action="store_true", help="write the lessons as a static site")
    parser.add_argument("--force", action="store_true", help="overwrite files that exist")


def _variation(text: str) -> tuple[str, list[Any] | None]:
    path, _, values = (part.strip() for part in text.partition("="))
    try:
        return path, numbers(values).tolist() if values else None
    except ArgumentTypeError:
        if not values[0].isalpha():
            raise
        return path, [each.strip() for each in values.split(",")]


def share(arguments: Namespace) -> None:
    """One interactive HTML file that needs no server, or the lessons as a static site."""
    from ..sharing.explore import shared_page
    from ..sharing.lessons import lesson_site
    from ..state import State
    from ..state.catalogue import Catalogue

    output: Path = arguments.output
    # Check this before the work, which may take a minute.
    if (existing := output / "index.html" if arguments.lessons else output).exists() and not arguments.force:
        raise PsdError(f"{existing} exists. Choose another place, or pass --force to overwrite it.")
    if arguments.lessons:
        if arguments.vary or arguments.set or arguments.table:
            raise PsdError("Each lesson has its own scenario and controls. Leave out --vary, --set and --table.")
        catalogue = Catalogue.with_own(lesson_folder=arguments.scenario and Path(arguments.scenario))
        files, shortfalls = lesson_site(list(catalogue.lessons.values()), progress_bar())
        write_files({output / name: content for name, content in files.items()}, force=arguments.force)
        print(*shortfalls, sep="\n", file=sys.stderr)
        return
    if arguments.scenario is None:
        raise PsdError("Name a scenario to share, or pass --lessons.")
    state = State(scenario_of(arguments), density_scale="log" if arguments.log_density else "linear")
    write_files(
        {output: shared_page(state, arguments.vary, limit_mb=arguments.limit, progress=progress_bar())}, force=True
    )
