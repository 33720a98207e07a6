"""The command that fits a scenario to measured events."""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import psdcore
from psdcore import Events, Progress, subprogress

from ..findings import Finding
from .arguments import assignment, command, whole_number
from .output import add_finding_options, print_finding, progress_bar, save_charts, write_files

_COLUMNS = "total", "late", "prompt", "fraction", "tail_fraction"
_WAVEFORM_OPTIONS = "sample_time", "record_length", "keep_pileup"
_Read = tuple[list[Events], Callable[[Finding], Finding]]
"""The runs, and a function that adds to a finding how they were read."""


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
    parser.add_argument("--gates", type=_gates, metavar="PROMPT,TOTAL", help='integrate waveforms: in ns, or "best"')
    parser.add_argument("--sample-time", type=float, metavar="NS", help="of the waveforms, unless their file gives it")
    parser.add_argument("--record-length", type=whole_number, metavar="SAMPLES", help="for WaveDump without headers")
    parser.add_argument("--keep-pileup", action="store_true", help="keep the waveforms that have a second pulse")
    parser.add_argument("--map-totals", type=float, nargs=2, metavar=("LOW", "HIGH"), help="for the map of gates")
    parser.add_argument("--signal-side", choices=("below", "above"), help="in prompt fraction (below)")
    parser.add_argument("--low", type=float, help="the lowest total to fit")
    parser.add_argument("--high", type=float, help="the highest total to fit")
    for option, value, about in (
        ("--name", "NAME", "what to call a population, such as signal=neutrons"),
        ("--role", "ROLE", 'signal, background or "left out", such as island=background'),
    ):
        parser.add_argument(
            option, type=assignment, action="append", default=[], metavar=f"FOUND_AS={value}", help=about
        )
    parser.add_argument("--cut", type=float, metavar="FRACTION", help="a constant prompt fraction, for the fit's cut")
    parser.add_argument("--acceptance", type=float, help="count the pure run at this signal acceptance")
    parser.add_argument("--threshold", type=float, metavar="TOTAL", help="count the pure run from this total up")
    parser.add_argument("--slice", type=float, metavar="TOTAL", help="where to plot a slice")


def _gates(text: str) -> tuple[float | None, float | None]:
    with suppress(ValueError):
        prompt, total = (None, None) if text == "best" else map(float, text.split(","))
        return prompt, total
    raise ArgumentTypeError(f'"{text}" is neither two gates in ns, such as 24,200, nor "best"')


def fit(arguments: Namespace) -> None:
    """Fit a scenario to a calibration run."""
    from ..findings.events import reading_in_words
    from ..findings.fit import unfitted_finding

    progress = progress_bar()
    paths = [files for files in (arguments.files, arguments.background) if files]
    inputs = {Path(name).resolve() for files in paths for name in files}
    if any(path and path.resolve() in inputs for path in (arguments.output, arguments.events)):
        raise psdcore.PsdError("An output would overwrite the data. Choose another name.")
    if arguments.acceptance is not None and not arguments.background:
        raise psdcore.PsdError("--acceptance counts a pure run under a fitted signal. Give both, with --background.")
    runs, described = (_from_waveforms if arguments.gates else _from_integrals)(
        arguments, paths, subprogress(progress, 0, 0.6)
    )
    try:
        print_finding(arguments, described(_fitted(arguments, runs, subprogress(progress, 0.6, 1))))
    except psdcore.FitError as error:
        if arguments.plots:
            save_charts(arguments, described(unfitted_finding(runs, arguments.unit, "")).charts)
        advice = "" if arguments.plots else " Add --plots FOLDER to see them."
        raise psdcore.FitError(f"{error}\n{reading_in_words(runs)}{advice}") from None


def _options(arguments: Namespace, own: tuple[str, ...], others: tuple[str, ...], advice: str) -> dict[str, Any]:
    for key in others:
        if getattr(arguments, key) not in (None, False):
            raise psdcore.PsdError(f"--{key.replace('_', '-')} {advice}")
    return {key: getattr(arguments, key) for key in (*own, "channel", "table", "gain", "offset")}


def _from_integrals(arguments: Namespace, paths: list[list[str]], progress: Progress) -> _Read:
    options = _options(
        arguments, _COLUMNS, (*_WAVEFORM_OPTIONS, "map_totals"), 'needs --gates, such as 24,200 or "best".'
    )
    return [psdcore.read_events(files, **options, progress=progress) for files in paths], lambda finding: finding


def _from_waveforms(arguments: Namespace, paths: list[list[str]], progress: Progress) -> _Read:
    from ..findings.waveforms import mapped, with_waveforms

    options = _options(
        arguments, _WAVEFORM_OPTIONS, _COLUMNS, "names a column of integrals, and --gates makes its own."
    )
    try:
        opened = [psdcore.read_waveforms(files, **options) for files in paths]
    except psdcore.ScenarioError as error:
        path, message = error.problems[0]
        raise psdcore.PsdError(f"--{path.replace('_', '-')} {message}") from None
    low, high = arguments.map_totals or (None, None)
    # Given gates need only one pass through the file, which also keeps the pulses for the map.
    run = cache(lambda: mapped(opened[0], low, high, subprogress(progress, 0, 0.3)))
    gates, side = run().gates() if arguments.gates[0] is None else arguments.gates, arguments.signal_side or "below"
    runs = [each.integrate(*gates, progress=subprogress(progress, 0.3, 1)) for each in opened]
    return runs, lambda finding: with_waveforms(finding, run(), gates, arguments.unit, side)


def _fitted(arguments: Namespace, runs: list[Events], progress: Progress) -> Finding:
    """Fit the runs, save the files that were asked for, and return the finding."""
    from ..findings.events import events_csv
    from ..findings.fit import Checks, band_finding, fit_finding, with_total_unit

    asked = Checks(arguments.slice, arguments.acceptance, arguments.threshold, arguments.cut)
    options = {"signal_side": arguments.signal_side, "low": arguments.low, "high": arguments.high, "progress": progress}
    try:
        fitted = psdcore.fit(runs[0], background=runs[1] if runs[1:] else None, **options)
    except psdcore.OneBandError as error:
        if runs[1:] or arguments.output or arguments.events:
            raise
        band = psdcore.fit_background(runs[0], **options)
        return band_finding(runs[0], band, arguments.unit, asked, str(error))
    if arguments.threshold is not None and not runs[1:]:
        raise psdcore.PsdError("--threshold counts a pure run. Give one with --background, or use --low for the fit.")
    fitted = fitted.with_populations(roles=dict(arguments.role), names=dict(arguments.name))
    scenario = with_total_unit(fitted.scenario, arguments.unit)
    scenario = scenario if arguments.cut is None else scenario.with_changes({"cut.fraction": arguments.cut})
    finding = fit_finding(runs, fitted, scenario, asked)
    files = {arguments.output: psdcore.dumps(scenario).encode()} if arguments.output else {}
    files |= {arguments.events: events_csv(runs, fitted, scenario)} if arguments.events else {}
    write_files(files, force=arguments.force)
    return finding
