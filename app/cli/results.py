"""The commands that evaluate one scenario."""

import math
from argparse import Namespace
from dataclasses import asdict
from functools import partial
from typing import Any

import psdcore

from ..text import words
from ..text.limits import limit_columns, limit_in_words
from .arguments import command, numbers, scenario_of
from .output import print_aligned, print_columns, print_finding, print_json, progress_bar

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
    command(commands, "expected", expected).set_defaults(plots=None)
    command(commands, "paper", tables, scenario=False)
    command(commands, "show", show, formats=False)


def evaluate(arguments: Namespace) -> None:
    """The threshold, acceptance and leakage at the scenario's total."""
    scenario = scenario_of(arguments)
    result = psdcore.evaluate(scenario)
    rivals = psdcore.rival_results(scenario, result)
    odds = words.one_in(result.log_background)
    mark = words.result_mark(scenario, result, _probability)
    notes = limit_in_words(scenario, result), words.events_in_words(scenario, result), *result.notes
    lines = [
        ("Total", words.with_unit(result.total, scenario.units.total, 8)),
        ("Events pass with a", words.cut_in_words(scenario, result)),
        (f"Acceptance of {scenario.label('signal')}", _probability(result.log_signal)),
        *_population_lines(scenario, result, "signal"),
        (
            f"Leakage of {scenario.label('background')}",
            _probability(result.log_background) + (odds and f" ({odds})") + mark,
        ),
        *_population_lines(scenario, result, "background"),
        *((f"  with {name}", _probability(rival.log_background)) for name, rival in rivals.items()),
        *[("  from its band alone", _probability(result.log_background_band))] * words.has_outliers(scenario),
        *(("  from pile-up", _probability(each)) for each in [result.log_background_pileup] if each is not None),
        ("Figure of merit", f"{result.figure_of_merit:.3f}"),
        *(("Note", note) for note in notes if note),
    ]
    rival_logs = {name: rival.log_background for name, rival in rivals.items()}
    if arguments.json:
        limit = limit_columns(result.log_background, result.log_background_limit)
        print_json(asdict(result) | limit | {"log_background_of_rivals": rival_logs})
    elif arguments.csv:
        print_columns(
            arguments, {name: [value] for name, value in asdict(result).items() if isinstance(value, str | float)}
        )
    else:
        print_aligned(lines, left=2)


def _population_lines(scenario: psdcore.Scenario, result: psdcore.Evaluation, role: str) -> list[tuple[str, str]]:
    log_class = getattr(result, f"log_{role}")
    return [
        (
            f"  from {each.name}",
            f"{_probability(each.log_contribution)} (its own is {_probability(each.log_acceptance)}"
            + f"; {math.exp(each.log_contribution - log_class):.1%} of the sum" * (log_class > -math.inf)
            + ")",
        )
        for each in result.populations
        if each.role == role and len(scenario.members(role)) > 1
    ]


def _with_populations(scenario: psdcore.Scenario, columns: dict[str, Any]) -> dict[str, Any]:
    """Replace the arrays of contributions by a column for each population, in classes that have several."""
    for role in psdcore.ROLES:
        rows = columns.pop(f"log_{role}_contributions")
        if len(rows) > 1:
            columns |= {f"log_from_{each.name}": row for each, row in zip(scenario.members(role), rows, strict=True)}
    return columns


def roc(arguments: Namespace) -> None:
    """Both acceptances against the threshold."""
    scenario = scenario_of(arguments)
    columns = _with_populations(scenario, asdict(psdcore.roc(scenario, arguments.thresholds, points=arguments.points)))
    side = {"signal_side": columns.pop("signal_side")}
    columns |= limit_columns(columns["log_background"], columns.pop("log_background_limit"))
    print_columns(arguments, columns, side)


def scan(arguments: Namespace) -> None:
    """The threshold, acceptance, leakage and figure of merit against the total."""
    scenario = scenario_of(arguments)
    result = psdcore.scan(scenario, arguments.totals)
    names = "total", "threshold", "log_signal", "log_background", "figure_of_merit"
    columns = {name: getattr(result, name) for name in names}
    for role in psdcore.ROLES:
        columns[f"log_{role}_contributions"] = [
            each.log_contribution for each in result.populations if each.role == role
        ]
    limits = limit_columns(result.log_background, result.log_background_limit)
    print_columns(arguments, _with_populations(scenario, columns) | limits)


def spectrum(arguments: Namespace) -> None:
    """For each bin of the total, the chance that an event lands there and passes the cut."""
    scenario, edges = scenario_of(arguments), arguments.edges
    if edges is None:
        edges = psdcore.default_edges(scenario)
    columns = _with_populations(scenario, asdict(psdcore.spectrum(scenario, edges)))
    edges = columns.pop("edges")
    columns |= limit_columns(columns["log_background"], psdcore.log_spectrum_limit(scenario, edges))
    print_columns(arguments, {"low": edges[:-1], "high": edges[1:], **columns}, {"edges": edges})


def expected(arguments: Namespace) -> None:
    """Each population's expected events in the region, before and after the cut."""
    from ..findings.expected import expected_finding

    scenario = scenario_of(arguments)
    print_finding(arguments, expected_finding(scenario, psdcore.expected(scenario, progress=progress_bar())))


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
