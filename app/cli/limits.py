"""The commands on limits, spillovers and the costs of noise."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import psdcore
from psdcore import subprogress

from .arguments import command, numbers, scenario_of
from .output import add_finding_options, print_finding, progress_bar, write_files

_LIMITS = "feldman-cousins", "currie", "currie-known"
_MAX_OTHERS = 4


def register(commands: Any) -> None:
    def counting(name: str, run: Any, limit: str) -> ArgumentParser:
        parser = add_finding_options(command(commands, name, run))
        parser.add_argument("--limit", choices=_LIMITS, default=limit, help=f"currie is with a paired blank ({limit})")
        return parser

    parser = counting("sensitivity", sensitivity, "feldman-cousins")
    parser.add_argument("--best", action="store_true", help="choose the region and the cut")
    for edge in ("low", "high"):
        parser.add_argument(f"--{edge}", type=float, help="a total that bounds that search; implies --best")
    parser.add_argument("--masses", type=numbers, help="of the WIMP, in GeV: 50,100,1000 or 20:1e4:12:log")
    parser.add_argument("--beside", action="append", default=[], metavar="OTHER", help="a scenario to draw beside it")
    parser.add_argument("--output", type=Path, metavar="TOML", help="save the scenario with the region and the cut")

    parser = counting("spillover", spillover, "currie")
    parser.add_argument("--fractions", type=numbers, help="the cuts, as prompt fractions: 0.7,0.8 or 0.7:0.9:21")

    add_finding_options(command(commands, "noise", noise))


def sensitivity(arguments: Namespace) -> None:
    """The limit that a count in the region sets on the signal, and for a WIMP against its mass."""
    from ..findings.sensitivity import SensitivityQuestion, sensitivity_finding

    if len(arguments.beside) > _MAX_OTHERS:
        raise psdcore.PsdError(f"At most {_MAX_OTHERS} scenarios can be drawn beside it.")
    pins = [
        (f"{chr(ord('A') + index)}: {Path(name).name}", psdcore.load(name))
        for index, name in enumerate(arguments.beside)
    ]
    best, progress = arguments.best or arguments.low is not None or arguments.high is not None, progress_bar()
    question = SensitivityQuestion(
        scenario_of(arguments), arguments.limit, best, arguments.low, arguments.high, arguments.masses, pins
    )
    plans = question.plans(subprogress(progress, 0, 0.3))
    print_finding(arguments, sensitivity_finding(question, plans, subprogress(progress, 0.3, 1)))
    if arguments.output:
        chosen = next(iter(plans.values())).scenario
        write_files({arguments.output: psdcore.dumps(chosen).encode()}, force=arguments.force)


def spillover(arguments: Namespace) -> None:
    """Both spillovers in the region against the cut, their crossover, and the cut with the best limit."""
    from ..findings.spillover import spillover_finding

    scenario = scenario_of(arguments)
    print_finding(arguments, spillover_finding(scenario, arguments.fractions, arguments.limit, progress_bar())[0])


def noise(arguments: Namespace) -> None:
    """The sensor's yields and excess noise factor, and the decades of leakage that each source of noise costs."""
    from ..findings.noise import noise_finding

    print_finding(arguments, noise_finding(scenario_of(arguments), progress_bar()))
