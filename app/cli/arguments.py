"""Arguments that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import psdcore
from psdcore import Floats, Scenario

from .output import add_formats

_MAX_STEPS = 100_001


def command(
    commands: Any, name: str, run: Callable[[Namespace], None], *, scenario: bool = True, formats: bool = True
) -> ArgumentParser:
    """A sub-command, described by the docstring of the function that runs it."""
    parser: ArgumentParser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(run=run)
    if scenario:
        parser.add_argument("scenario", help=f"a TOML file, or a preset: {', '.join(psdcore.presets())}")
        add_changes(parser)
    if formats:
        add_formats(parser)
    return parser


def add_changes(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set", type=assignment, action="append", default=[], metavar="PATH=VALUE",
        help="change a field, such as total=300 or background.prior.high=800; may be repeated",
    )  # fmt: skip
    parser.add_argument(
        "--table", type=assignment, action="append", default=[], metavar="PATH=FILE",
        help="take a prior or a curve from a file, such as background.prior=ar39.csv; FILE#2 is its second block",
    )  # fmt: skip


def scenario_of(arguments: Namespace) -> Scenario:
    changes: dict[str, Any] = dict(arguments.set)
    for path, source in arguments.table:
        read = _curve(source)
        changes[path] = read.as_prior() if path.endswith("prior") else read.as_curve()
    scenario = psdcore.load(arguments.scenario).with_changes(changes)
    # Saved tables record the scenario that made them.
    arguments.loaded = {"": scenario}
    return scenario


def _curve(source: str) -> psdcore.Tabulated:
    """Read a curve from FILE, or from FILE#TABLE if the file holds several."""
    file, mark, table = source.rpartition("#")
    try:
        return psdcore.read_curve(file, table) if mark and not Path(source).exists() else psdcore.read_curve(source)
    except psdcore.ChoiceError as error:
        raise psdcore.DataError(f"{error.finding} Add one to the file's name, as in FILE#{error.choices[0]}.") from None


def assignment(text: str) -> tuple[str, str]:
    path, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f'"{text}" is not of the form PATH=VALUE, such as total=300')
    return path.strip(), value.strip()


def numbers(text: str) -> Floats:
    """20,50,100 is a list; 20:100:5 is five even steps; 1:100:3:log is three steps of equal ratio."""
    try:
        if ":" not in text:
            return np.array([float(part) for part in text.split(",")])
        low, high, count = text.removesuffix(":log").split(":")
        if not 1 <= int(count) <= _MAX_STEPS:
            raise ArgumentTypeError(f"the count must be from 1 to {_MAX_STEPS:,}")
        ends = float(low), float(high)
        if text.endswith(":log") and min(ends) <= 0:
            raise ArgumentTypeError("steps of equal ratio need ends above 0")
        return np.geomspace(*ends, int(count)) if text.endswith(":log") else np.linspace(*ends, int(count))
    except ValueError:
        raise ArgumentTypeError(f'"{text}" is neither a list such as 20,50,100 nor a range LOW:HIGH:COUNT') from None


def whole_number(text: str) -> int:
    """Parse a whole number, which may be written like 1e6."""
    with suppress(ValueError, OverflowError):
        if float(text) == round(float(text)):
            return round(float(text))
    raise ArgumentTypeError(f'"{text}" is not a whole number')
