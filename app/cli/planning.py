"""The commands that run a planning study."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

import psdcore
from psdcore import Floats, subprogress

from .arguments import assignment, command, numbers, scenario_of, whole_number
from .output import add_finding_options, print_finding, progress_bar, save_charts, write_files

# Each command imports what it needs, to keep the others quick to start.


def register(commands: Any) -> None:
    def study(name: str, run: Any) -> ArgumentParser:
        return add_finding_options(command(commands, name, run))

    parser = study("gates", gates)
    parser.add_argument("--energy", type=float, help="the scaled energy to hold; by default that of the total")
    parser.add_argument("--acceptance", type=float, help="the signal acceptance to hold; by default the cut's")

    parser = study("rate", rate)
    parser.add_argument("--rates", type=numbers, help="background events per second, such as 1e3,1e4,1e5")
    parser.add_argument("--leakage", type=float, help="the target, for the highest rate (1e-3)")
    for edge in ("low", "high"):
        parser.add_argument(f"--{edge}", type=float, help=f"in place of region.{edge}; by default what the priors give")

    parser = study("budget", budget)
    parser.add_argument("--events", type=float, default=0.1, help="the background events that may leak (0.1)")
    for edge in ("low", "high"):
        parser.add_argument(f"--{edge}", type=float, help=f"in place of region.{edge}; by default what the priors give")
    parser.add_argument("--optimal", action="store_true", help="also design the best cut curve")
    parser.add_argument("--points", type=whole_number, help="the totals in that curve; implies --optimal")
    parser.add_argument("--output", type=Path, metavar="TOML", help="save the scenario with the cut and its region")

    parser = _holding(study("compare", compare), energy=False)
    parser.add_argument("others", nargs="+", metavar="OTHER", help="more files or presets, which --set leaves alone")

    parser = _holding(study("sweep", sweep))
    parser.add_argument("axes", nargs="+", type=_axis, metavar="PATH=VALUES", help="one or two: light_yield=4:12:9")

    parser = _holding(study("solve", solve))
    parser.add_argument("field", help="the dotted path of the number to solve for")
    parser.add_argument("--leakage", type=float, required=True, help="the target")
    parser.add_argument("--between", type=float, nargs=2, metavar=("LOW", "HIGH"), help="where to search")

    parser = _seeded(study("systematics", systematics))
    parser.add_argument(
        "--vary",
        type=_uncertainty,
        action="append",
        default=[],
        metavar="PATH=SD",
        help="add an uncertainty: background.prompt_fraction=0.01, light_yield=10%%",
    )
    parser.add_argument("--draws", type=whole_number, help="by default as many as it takes for two digits to hold")

    parser = _seeded(study("simulate", simulate))
    parser.add_argument("--events", type=whole_number, default=1_000_000, help="of each class (1e6)")
    parser.add_argument("--edges", type=numbers, help="the bins' edges")

    parser = _seeded(command(commands, "report", report, formats=False))
    parser.add_argument("--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--events", type=whole_number, default=1_000_000, help="to simulate, of each class (1e6)")
    parser.add_argument("--budget", type=float, default=0.1, help="in events, if the background has a rate (0.1)")
    parser.add_argument("--force", action="store_true", help="overwrite files that exist")

    parser = add_finding_options(command(commands, "plot", plot, formats=False), required=True)
    parser.add_argument("--log-density", action="store_true", help="draw the distributions on a log scale")


def _holding(parser: ArgumentParser, *, energy: bool = True) -> ArgumentParser:
    parser.add_argument("--hold", choices=("energy", "total"), default="energy", help="what stays fixed (energy)")
    if energy:
        parser.add_argument("--energy", type=float, help="the scaled energy to hold; by default that of the total")
    return parser


def _seeded(parser: ArgumentParser) -> ArgumentParser:
    parser.add_argument("--seed", type=whole_number, default=0)
    return parser


def _axis(text: str) -> tuple[str, Floats]:
    path, values = assignment(text)
    return path, numbers(values)


def _uncertainty(text: str) -> dict[str, object]:
    path, sd = assignment(text)
    try:
        relative = sd.endswith("%")
        return {
            "field": path,
            "sd": float(sd.removesuffix("%")) / (100 if relative else 1),
            "scale": "relative" if relative else "absolute",
        }
    except ValueError:
        raise ArgumentTypeError(f'"{sd}" is neither a number nor a percentage') from None


def gates(arguments: Namespace) -> None:
    """The gates that minimise the leakage at a fixed energy and signal acceptance."""
    from ..findings.gates import gates_finding

    print_finding(
        arguments, gates_finding(scenario_of(arguments), arguments.energy, arguments.acceptance, progress_bar())[0]
    )


def rate(arguments: Namespace) -> None:
    """The leakage and the signal's efficiency against the count rate, and the highest rate that meets a target."""
    from ..findings.count_rate import DEFAULT_TARGET, count_rate_finding

    target = DEFAULT_TARGET if arguments.leakage is None else arguments.leakage
    question = scenario_of(arguments), arguments.rates, target, arguments.low, arguments.high
    print_finding(arguments, count_rate_finding(*question, progress_bar()))


def budget(arguments: Namespace) -> None:
    """The lowest energy threshold that meets a background budget, and the signal's efficiency."""
    from ..findings.budget import BudgetQuestion, budget_finding

    progress = progress_bar()
    question = BudgetQuestion(scenario_of(arguments), arguments.events, arguments.low, arguments.high, arguments.points)
    plan, optimal = question.plan(subprogress(progress, 0, 0.2)), arguments.optimal or arguments.points is not None
    finding, best = budget_finding(question, plan, subprogress(progress, 0.2, 1), optimal=optimal)
    print_finding(arguments, finding)
    if arguments.output:
        if not (chosen := best or plan).reached:
            raise psdcore.PsdError(f"{arguments.output} was not written, since the budget is not met.")
        write_files({arguments.output: psdcore.dumps(chosen.scenario).encode()}, force=arguments.force)


def compare(arguments: Namespace) -> None:
    """Several scenarios at the first one's energy, and what differs between them."""
    from ..findings.trade import compare_finding

    scenarios = [scenario_of(arguments), *map(psdcore.load, arguments.others)]
    names = [f"{index}: {Path(name).name}" for index, name in enumerate([arguments.scenario, *arguments.others], 1)]
    print_finding(arguments, compare_finding(list(zip(names, scenarios, strict=True)), arguments.hold))


def sweep(arguments: Namespace) -> None:
    """The acceptance and leakage against one field, or over two."""
    from ..findings.trade import sweep_finding

    if len(dict(arguments.axes)) < len(arguments.axes):
        raise psdcore.PsdError("The same field is given twice. Choose two different ones.")
    print_finding(
        arguments,
        sweep_finding(scenario_of(arguments), dict(arguments.axes), arguments.hold, arguments.energy, progress_bar()),
    )


def solve(arguments: Namespace) -> None:
    """The value of one field that gives a target leakage."""
    from ..findings.trade import solve_finding

    bounds = arguments.between and tuple(arguments.between)
    finding, _ = solve_finding(
        scenario_of(arguments),
        arguments.field,
        arguments.leakage,
        bounds,
        arguments.hold,
        arguments.energy,
        progress_bar(),
    )
    print_finding(arguments, finding)


def systematics(arguments: Namespace) -> None:
    """The leakage averaged over the scenario's uncertainties, and which matters most."""
    from ..findings.systematics import systematics_finding

    scenario = scenario_of(arguments)
    scenario = scenario.with_changes({"uncertainties": [*scenario.uncertainties, *arguments.vary]})
    print_finding(arguments, systematics_finding(scenario, arguments.draws, arguments.seed, progress_bar()))


def simulate(arguments: Namespace) -> None:
    """Simulated events against the predicted spectrum."""
    from ..findings.simulation import simulation_finding

    print_finding(
        arguments,
        simulation_finding(scenario_of(arguments), arguments.events, arguments.edges, arguments.seed, progress_bar()),
    )


def report(arguments: Namespace) -> None:
    """A self-contained HTML report, the scenario's file, and a script that regenerates the numbers."""
    from ..exports.report import Options, report_files

    files = report_files(
        scenario_of(arguments), Options(arguments.events, arguments.seed, arguments.budget), progress_bar()
    )
    write_files({arguments.output / name: content for name, content in files.items()}, force=arguments.force)


def plot(arguments: Namespace) -> None:
    """Save the plots of the Explore, Bands and Pulses tabs."""
    from ..plots.overview import all_charts

    scenario = scenario_of(arguments)
    save_charts(arguments, all_charts(scenario, "log" if arguments.log_density else "linear"), {"": scenario})
