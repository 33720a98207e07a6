"""The commands that evaluate one scenario."""

import math
from argparse import Namespace
from dataclasses import asdict
from functools import partial
from typing import Any

import psdcore

from .. import words
from .arguments import command, numbers, scenario_of
from .output import print_aligned, print_columns, print_json

_probability = partial(words.from_log, ascii_only=True)
_LIST = "a list such as 20,50,100, or LOW:HIGH:COUNT"


def register(commands: Any) -> None:
    command(commands, "evaluate", evaluate)
    parser = command(commands, "roc", roc)
    parser.add_argument("--thresholds", type=numbers, help=_LIST)
    parser.add_argument("--points", type=int, default=200, help="how many thresholds, if none are given")
    command(commands, "scan", scan).add_argument("--totals", type=numbers, help=_LIST)
    parser = command(commands, "spectrum", spectrum)
    parser.add_argument("--edges", type=numbers, help=f"the bins' edges: {_LIST}")
    command(commands, "paper", tables, scenario=False)
    command(commands, "show", show, formats=False)


def evaluate(arguments: Namespace) -> None:
    """The threshold, acceptance and leakage at the scenario's total."""
    scenario = scenario_of(arguments)
    result = psdcore.evaluate(scenario)
    rivals = psdcore.rival_results(scenario, result)
    odds = words.one_in(result.log_background)
    lines = [
        ("Total", words.with_unit(result.total, scenario.units.total, 8)),
        ("Events pass with a", words.cut_in_words(scenario, result)),
        (f"Acceptance of {scenario.label('signal')}", _probability(result.log_signal)),
        (f"Leakage of {scenario.label('background')}", _probability(result.log_background) + (odds and f" ({odds})")),
        *((f"  with {name}", _probability(rival.log_background)) for name, rival in rivals.items()),
        *[("  from its band alone", _probability(result.log_background_band))] * bool(scenario.background.outliers),
        ("Figure of merit", f"{result.figure_of_merit:.3f}"),
        *(("Note", note) for note in (words.events_in_words(scenario, result), *result.notes) if note),
    ]
    rival_logs = {name: rival.log_background for name, rival in rivals.items()}
    if arguments.json:
        print_json(asdict(result) | {"log_background_of_rivals": rival_logs})
    elif arguments.csv:
        print_columns(
            arguments, {name: [value] for name, value in asdict(result).items() if isinstance(value, str | float)}
        )
    else:
        print_aligned(lines, left=2)


def roc(arguments: Namespace) -> None:
    """Both acceptances against the threshold."""
    columns = asdict(psdcore.roc(scenario_of(arguments), arguments.thresholds, points=arguments.points))
    side = {"signal_side": columns.pop("signal_side")}
    print_columns(arguments, columns, side)


def scan(arguments: Namespace) -> None:
    """The threshold, acceptance, leakage and figure of merit against the total."""
    result = psdcore.scan(scenario_of(arguments), arguments.totals)
    names = "total", "threshold", "log_signal", "log_background", "figure_of_merit"
    print_columns(arguments, {name: getattr(result, name) for name in names})


def spectrum(arguments: Namespace) -> None:
    """For each bin of the total, the chance that an event lands there and passes the cut."""
    scenario, edges = scenario_of(arguments), arguments.edges
    if edges is None:
        edges = psdcore.default_edges(scenario)
    columns = asdict(psdcore.spectrum(scenario, edges))
    edges = columns.pop("edges")
    print_columns(arguments, {"low": edges[:-1], "high": edges[1:], **columns}, {"edges": edges})


def tables(arguments: Namespace) -> None:
    """The paper's Tables 1 and 2, printed beside computed."""
    entries = psdcore.paper_tables()
    records = [asdict(entry) | {"agrees": entry.agrees, "note": entry.note} for entry in entries]
    if arguments.json:
        print_json(records)
    elif arguments.csv:
        print_columns(arguments, {key: [record[key] for record in records] for key in records[0]})
    else:
        rows = [
            (f"{entry.table} {entry.noise}", str(entry.total), entry.prior,
             "acceptance" if entry.role == "signal" else "leakage", _probability(math.log(entry.printed)),
             _probability(entry.log_computed), "" if entry.agrees else "differs")
            for entry in entries
        ]  # fmt: skip
        print_aligned([("table", "total", "prior", "quantity", "printed", "computed", ""), *rows], left=4)
        notes = dict.fromkeys(entry.note for entry in entries if entry.note)
        print("", *notes, psdcore.RECOVERY, psdcore.CITATION, sep="\n")


def show(arguments: Namespace) -> None:
    """The scenario as TOML, to start a file from."""
    print(psdcore.dumps(scenario_of(arguments)), end="")
