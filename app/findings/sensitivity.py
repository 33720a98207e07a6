"""The limit that a count in the region sets: with which cut, against the WIMP's mass, and under uncertain inputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import psdcore
from psdcore import Limit, MassCurve, Progress, Scenario, Sensitivity, subprogress

from ..plots.budget import cut_chart
from ..plots.chart import pin_colour
from ..plots.sensitivity import mass_chart
from ..text.limits import changed_caution, log_events_limit
from ..text.words import events_name, exposure_in_words, from_log, limit_mark, number, region_in_words, share
from . import Finding
from .budget import cut_table
from .systematics import effect_name, ranked, ranking

LIMIT_NAMES: dict[Limit, str] = {
    "feldman-cousins": "mean 90% Feldman–Cousins upper limit",
    "currie": "Currie detection limit with a paired blank",
    "currie-known": "Currie detection limit with a known background",
}
ONLY_A_COUNT = (
    "This is a count of the events in the region that pass, with no likelihood fit. A fit that tells signal from "
    "background by their energies and shapes can do better."
)
_RECORDED = "log_background_events", "log_signal", "log_signal_events", "limit_events", "log_rate", "log_cross_section"
_OWN, _BEST = "The scenario's cut", "Best region and cut"


@dataclass(frozen=True)
class SensitivityQuestion:
    scenario: Scenario
    limit: Limit = "feldman-cousins"
    best: bool = True
    """Whether to choose the region and the cut."""
    low: float | None = None
    high: float | None = None
    masses: Sequence[float] | None = None
    pins: Sequence[tuple[str, Scenario]] = ()
    """The pinned scenarios to compare with. Each name starts with the pin's letter."""

    def plans(self, progress: Progress) -> dict[str, Sensitivity]:
        """The sensitivity of each cut, by name: the best cut first if it does better, and the scenario's own."""
        own = psdcore.sensitivity(self.scenario, self.limit, progress=subprogress(progress, 0, 0.2 if self.best else 1))
        if not self.best:
            return {_OWN: own}
        best = psdcore.best_sensitivity(
            self.scenario, self.limit, low=self.low, high=self.high, own=own, progress=progress
        )
        return {_OWN: own} if best is own else {_BEST: best, _OWN: own}


def count_finding(question: SensitivityQuestion, plans: dict[str, Sensitivity]) -> Finding:
    """The first part of the answer, which is ready long before the rest."""
    (_, chosen), *others = plans.items()
    scenario, background = chosen.scenario, math.exp(chosen.log_background_events)
    counts = {name: psdcore.limit_events(background, name) for name in psdcore.LIMITS}
    upper, paired, known = (number(each, 3) for each in counts.values())
    mark = limit_mark(chosen.log_background_events, log_events_limit(scenario))
    remarks = (
        f"At {region_in_words(scenario, *scenario.region.edges())}, {'the best' if others else 'this'} cut keeps "
        f"{share(chosen.log_signal)} of all {scenario.label('signal')} and lets "
        f"{from_log(chosen.log_background_events)} {events_name(scenario, 'background')} through{mark}. "
        f"The mean upper limit is then {upper} signal events. Currie's detection limit is {paired} with a paired "
        f"blank, and {known} with a known background.",
        *(f"The scenario's own region and cut give {_value(own)}." for _, own in others),
        "No region and cut were found that do better than the scenario's own." * (question.best and not others),
        ONLY_A_COUNT,
    )
    columns = {"cut": list(plans)} | {key: [getattr(plan, key) for plan in plans.values()] for key in _RECORDED}
    edges = [plan.scenario.region.edges() for plan in plans.values()]
    tables: dict[str, Any] = {
        "Limits": columns | {"low": [low for low, _ in edges], "high": [high for _, high in edges]}
    }
    if others:
        tables["Best cut curve"] = cut_table(scenario)
    record = {key: getattr(chosen, key) for key in ("limit", *_RECORDED)} | {"limits_in_events": counts}
    record["low"], record["high"] = scenario.region.edges()
    cautions, scenarios = (
        (changed_caution(scenario), *chosen.notes),
        {name: plan.scenario for name, plan in plans.items()},
    )
    return Finding(_lead(chosen), remarks, cautions, tables=tables, record=record, scenarios=scenarios)


def sensitivity_finding(question: SensitivityQuestion, plans: dict[str, Sensitivity], progress: Progress) -> Finding:
    finding, (name, chosen) = count_finding(question, plans), next(iter(plans.items()))
    scenario, is_wimp = chosen.scenario, psdcore.is_wimp(chosen.scenario)
    if chosen.log_signal == -math.inf:
        return finding
    charts, tables, remarks, cautions = {}, dict(finding.tables), list(finding.remarks), list(finding.cautions)
    lead, record = finding.lead, dict(finding.record)
    if is_wimp:
        curve = psdcore.mass_curve(scenario, question.masses, question.limit, progress=subprogress(progress, 0, 0.6))
        others, left_out = _other_curves(question, plans, subprogress(progress, 0.6, 0.85))
        caption = "Each curve has one region and cut for all masses."
        caption += " A pin's are chosen for it in the same way." * bool(question.pins and question.best)
        charts["mass"] = mass_chart(curve, name, others, caption)
        tables = {"Limit against the WIMP's mass": _mass_table(curve)} | tables
        cautions += left_out
    if scenario.uncertainties or scenario.covariance:
        effects = psdcore.limit_effects(scenario, question.limit, progress=subprogress(progress, 0.85, 0.98))
        log_limit = chosen.log_rate if chosen.log_cross_section is None else chosen.log_cross_section
        pairs = [(log_limit + each.log_down, log_limit + each.log_up) for each in effects]
        if swings := ranked(log_limit, [effect_name(scenario, each.field) for each in effects], pairs):
            low, high = sorted(100 * math.expm1(min(end - log_limit, 600)) for end in swings[0][1:])
            lead += f" {swings[0][0]} matters most."
            remarks.insert(1, f"One sd of that input moves the limit by {_signed(low)} to {_signed(high)}.")
            charts["ranking"] = ranking("What moves the limit", "Limit", log_limit, swings)
        tables["Factor on the limit with each uncertainty one sd down and up"] = {
            key: [getattr(each, key) for each in effects] for key in ("field", "log_down", "log_up")
        }
        record["matters_most"] = effects[0].field if swings else None
    else:
        remarks.append("Give inputs an uncertainty, under Systematics, to see a band and which of them matters most.")
    if len(plans) > 1:
        charts["cuts"] = cut_chart(scenario, {key: plan.scenario for key, plan in reversed(plans.items())})
    return replace(
        finding,
        lead=lead,
        remarks=tuple(remarks),
        cautions=tuple(cautions),
        charts=charts,
        tables=tables,
        record=record,
    )


def _other_curves(
    question: SensitivityQuestion, plans: dict[str, Sensitivity], progress: Progress
) -> tuple[list[tuple[str, str, MassCurve]], list[str]]:
    """The mass curves to compare with, as (name, colour, curve), and a caution for each pin that is left out."""
    named = [(_OWN, "ink", question.scenario)] * (len(plans) > 1)
    named += [(name, pin_colour(name), scenario) for name, scenario in question.pins]
    curves, left_out = [], []
    for index, (name, colour, scenario) in enumerate(named):
        if not (psdcore.is_wimp(scenario) and scenario.expected_events("background")):
            left_out.append(f"{name} is not drawn: it needs a WIMP signal with a cross-section, and a background rate.")
            continue
        during = subprogress(progress, index / len(named), (index + 1) / len(named))
        if question.best and name != _OWN:
            scenario = next(
                iter(replace(question, scenario=scenario).plans(subprogress(during, 0, 0.6)).values())
            ).scenario
            during = subprogress(during, 0.6, 1)
        curves.append(
            (name, colour, psdcore.mass_curve(scenario, question.masses, question.limit, band=False, progress=during))
        )
    return curves, left_out


def _mass_table(curve: MassCurve) -> dict[str, Any]:
    columns = {"mass": curve.mass, "log_cross_section": curve.log_cross_section}
    return columns if curve.log_band is None else columns | {"log_down": curve.log_band[0], "log_up": curve.log_band[1]}


def _signed(percent: float) -> str:
    return f"{'+' * (percent >= 0)}{number(percent, 2)}%"


def rate_in_words(scenario: Scenario, log_rate: float) -> str:
    return f"{from_log(log_rate)} {events_name(scenario, 'signal')} per {scenario.units.exposure or 'unit of exposure'}"


def _value(plan: Sensitivity) -> str:
    if plan.log_signal == -math.inf:
        return "no limit, since they keep no signal"
    if plan.log_cross_section is None:
        return rate_in_words(plan.scenario, plan.log_rate)
    return f"{from_log(plan.log_cross_section)} cm²"


def _lead(plan: Sensitivity) -> str:
    scenario = plan.scenario
    if plan.log_signal == -math.inf:
        return "No signal passes the cut in this region, so the count sets no limit."
    mass = (
        f" for a WIMP of {number(psdcore.value_at(scenario, 'signal.prior.mass'))} GeV"
        if psdcore.is_wimp(scenario)
        else ""
    )
    return f"In {exposure_in_words(scenario)}, the {LIMIT_NAMES[plan.limit]} is {_value(plan)}{mass}."
