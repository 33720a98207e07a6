"""A self-contained HTML report of one scenario, with the files that regenerate it."""

from dataclasses import dataclass

import numpy as np

import psdcore
from psdcore import Progress, Scenario, subprogress

from ..assets import asset
from ..findings import Finding, html
from ..findings.assumptions import assumptions_finding
from ..findings.budget import BudgetQuestion, budget_finding
from ..findings.expected import expected_finding
from ..findings.simulation import simulation_finding
from ..findings.systematics import systematics_finding
from ..plots.bands import charts_against_total
from ..plots.explore import explore_charts
from ..text import words
from ..text.limits import changed_caution, limit_columns, limit_in_words
from ..text.markup import data_url, text
from .files import exported
from .script import as_python

_SCRIPT = '''"""Regenerates the report's numbers. Needs psdcore {version} or later. Logs are natural."""

{evaluation}scan = psdcore.scan(scenario, {totals})
print(scan.total, scan.threshold, scan.log_signal, scan.log_background, sep="\\n")
check = psdcore.simulate(scenario, {events}, psdcore.default_edges(scenario, {bins}), seed={seed})
print(check.predicted.log_background, check.background.passed, sep="\\n")
'''


@dataclass(frozen=True)
class Options:
    events: int = 1_000_000
    seed: int = 0
    budget: float = 0.1
    """Used if the background has a rate, as are the next three."""
    low: float | None = None
    high: float | None = None
    points: int | None = None
    bins: int = 20
    draws: int | None = None
    systematics_seed: int | None = None
    """By default, `seed`."""


def report_files(scenario: Scenario, options: Options, progress: Progress) -> dict[str, bytes]:
    """The report's three files, by name. `report.html` embeds the other two as well."""
    totals = _tabulated_totals(scenario)
    toml = psdcore.dumps(scenario)
    script = _SCRIPT.format(
        version=psdcore.__version__,
        evaluation=as_python(scenario),
        totals=totals.tolist(),
        events=options.events,
        seed=options.seed,
        bins=options.bins,
    )
    sections = {
        "Result": _result(scenario),
        "Against the total": _against_total(scenario, totals),
        "Expected events": _expected(scenario, subprogress(progress, 0, 0.05)),
        "Check by simulation": simulation_finding(
            scenario,
            options.events,
            psdcore.default_edges(scenario, options.bins),
            options.seed,
            subprogress(progress, 0.05, 0.25),
        ),
    }
    if sections["Expected events"].tables:
        script += "print(psdcore.expected(scenario))\n"
    if scenario.expected_events("background"):
        question = BudgetQuestion(scenario, options.budget, options.low, options.high, options.points)
        plan = question.plan(subprogress(progress, 0.25, 0.3))
        sections["Background budget"] = budget_finding(question, plan, subprogress(progress, 0.3, 0.45))[0]
        script += f"for study, more in (psdcore.budget, {{}}), (psdcore.optimal_cut, dict(points={options.points})):\n"
        script += f"    plan = study(scenario, {options.budget!r}, low={options.low}, high={options.high}, **more)\n"
        script += "    print(plan.low, plan.high, plan.log_background_events, plan.log_signal)\n"
    if scenario.uncertainties or scenario.covariance:
        seed = options.seed if options.systematics_seed is None else options.systematics_seed
        sections["Systematics"] = systematics_finding(scenario, options.draws, seed, subprogress(progress, 0.45, 0.7))
        script += f"print(psdcore.systematics(scenario, draws={options.draws}, seed={seed}).log_mean)\n"
    if scenario.run:
        sections["The fit"] = _fit(scenario)
    sections["Assumptions"] = assumptions_finding(scenario)

    body = []
    for index, (heading, finding) in enumerate(sections.items()):
        progress(0.7 + 0.3 * index / len(sections))
        figures = "".join(
            f'<img alt="{text(chart.title)}" src="{data_url("image/svg+xml", exported([chart], "svg"))}">'
            for chart in finding.charts.values()
        )
        tables = html.tables(finding, opened=True)
        body.append(f'<h2>{heading}</h2>{html.summary(finding)}<div class="plots">{figures}</div>{tables}')
    files = {"scenario.toml": toml.encode(), "regenerate.py": script.encode()}
    for name, content in files.items():
        link = f'<a download="{name}" href="{data_url("text/plain", content)}">{name}</a>'
        body.append(f"<h2>{link}</h2><pre>{text(content.decode())}</pre>")
    body.append(f"<h2>Citation</h2><p>{text(psdcore.CITATION)}</p><p>Computed with psdcore {psdcore.__version__}.</p>")
    title = text(scenario.title or "Pulse shape discrimination")
    page = (
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title}</title><style>{asset('markup.css', 'report.css')}</style></head>"
        f"<body><main><h1>{title}</h1>{''.join(body)}</main></body></html>"
    )
    return {"report.html": page.encode(), **files}


def _tabulated_totals(scenario: Scenario) -> psdcore.Floats:
    """Round totals for the report's table, within the region if any are."""
    low, high = psdcore.counted_range(scenario)
    digits = words.edge_digits(low, high) - 1
    totals = np.unique([float(f"{total:.{digits}g}") for total in psdcore.default_totals(scenario, low, high, 12)])
    inside = scenario.region.holds(totals)
    return totals[inside] if inside.any() else totals


def _expected(scenario: Scenario, progress: Progress) -> Finding:
    try:
        return expected_finding(scenario, psdcore.expected(scenario, progress=progress))
    except psdcore.ScenarioError as error:
        return Finding("The events were not counted.", cautions=(str(error),))


def _result(scenario: Scenario) -> Finding:
    result = psdcore.evaluate(scenario)
    shares = ", ".join(part for _, part in words.leakage_shares(result))
    return Finding(
        words.result_in_words(scenario, result, lambda _, phrase: phrase, str),
        (
            words.facts_in_words(scenario, result),
            shares and f"Share of the leakage: {shares}.",
            limit_in_words(scenario, result),
            words.caveats_in_words(scenario, result),
        ),
        result.notes,
        explore_charts(scenario, result, density_scale="log"),
    )


def _against_total(scenario: Scenario, totals: psdcore.Floats) -> Finding:
    scan = psdcore.scan(scenario, totals)
    names = "total", "threshold", "log_signal", "log_background", "figure_of_merit"
    limits = limit_columns(scan.log_background, scan.log_background_limit)
    first, last = (
        words.from_log(scan.log_background[end])
        + words.limit_mark(scan.log_background[end], limits["log_background_limit"][end] if limits else None)
        for end in (0, -1)
    )
    return Finding(
        f"The leakage goes from {first} at a total of {words.number(totals[0])} to "
        f"{last} at {words.with_unit(totals[-1], scenario.units.total)}.",
        charts=charts_against_total(scenario),
        tables={"Results against the total": {name: getattr(scan, name) for name in names} | limits},
    )


def _fit(scenario: Scenario) -> Finding:
    run = scenario.run
    assert run is not None
    slices = {name: [getattr(each, name) for each in run.slices] for name in ("low", "high", "source", "events")}
    return Finding(
        f"This scenario was fitted to a run, with χ² = {run.chi_square:,.0f} for {run.degrees_of_freedom:,.0f} degrees "
        "of freedom.",
        ("A good χ² says little about a tail. The limits beside the leakages are counted in these slices.",),
        (changed_caution(scenario), *run.cautions),
        tables={"The run's background events": slices},
    )
