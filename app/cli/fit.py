"""The command that fits a scenario to measured events."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import psdcore
from psdcore import stage

from .arguments import command
from .output import add_finding_options, print_finding, progress_bar, write_files

_COLUMNS = "total", "late", "prompt", "fraction", "tail_fraction"


def register(commands: Any) -> None:
    parser = add_finding_options(command(commands, "fit", fit, scenario=False))
    parser.add_argument("files", nargs="+", metavar="FILE", help="a run: one file, its parts, or one column a file")
    parser.add_argument("--background", nargs="+", metavar="FILE", help="a pure background run, if there is one")
    parser.add_argument("--output", type=Path, metavar="TOML", help="where to save the fitted scenario")
    parser.add_argument("--events", type=Path, metavar="CSV", help="where to save the events with their classes")
    for role in _COLUMNS:
        parser.add_argument(f"--{role.replace('_', '-')}", metavar="COLUMN", help="a name, or an index from 0")
    parser.add_argument("--channel", help="in a file that mixes several: a number, or BOARD:CHANNEL")
    parser.add_argument("--table", help="in a file that has several: the tree, sheet or group")
    parser.add_argument("--gain", type=float, default=1.0, help="energy per count of the total")
    parser.add_argument("--offset", type=float, default=0.0, help="the energy at zero counts")
    parser.add_argument("--unit", default="", help="of the total after that, such as keVee")
    parser.add_argument("--signal-side", choices=("below", "above"), help="in prompt fraction (below)")
    parser.add_argument("--low", type=float, help="the lowest total to fit")
    parser.add_argument("--high", type=float, help="the highest total to fit")


def fit(arguments: Namespace) -> None:
    """Fit a scenario to a calibration run."""
    from ..findings.fit import events_csv, fit_finding, named, reading_in_words, with_slice

    options, progress = (
        {key: getattr(arguments, key) for key in (*_COLUMNS, "channel", "table", "gain", "offset")},
        progress_bar(),
    )
    paths = [files for files in (arguments.files, arguments.background) if files]
    inputs = {Path(name).resolve() for files in paths for name in files}
    if any(path and path.resolve() in inputs for path in (arguments.output, arguments.events)):
        raise psdcore.PsdError("An output would overwrite the data. Choose another name.")
    runs = [psdcore.read_events(files, **options, progress=stage(progress, 0, 0.6)) for files in paths]
    try:
        fitted = psdcore.fit(
            runs[0], arguments.signal_side, background=runs[1] if runs[1:] else None, low=arguments.low,
            high=arguments.high, progress=stage(progress, 0.6, 1),
        )  # fmt: skip
    except psdcore.FitError as error:
        raise psdcore.FitError(f"{error}\n{reading_in_words(runs)}") from None
    scenario = named(fitted.scenario, arguments.unit)
    files = {arguments.output: psdcore.dumps(scenario).encode()} if arguments.output else {}
    write_files(
        files | ({arguments.events: events_csv(runs, fitted, scenario)} if arguments.events else {}),
        force=arguments.force,
    )
    print_finding(arguments, with_slice(fit_finding(runs, fitted, scenario), fitted, scenario, scenario.total))
