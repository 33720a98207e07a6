"""What the Data tab shows of a fit, for the visitor's present names, roles and cut."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import psdcore
from psdcore import Fit, Progress, Scenario

from ...findings import Finding
from ...findings.events import events_csv
from ...findings.fit import Checks, band_finding, fit_finding, unfitted_finding, with_total_unit
from ...findings.waveforms import preview_finding, with_waveforms
from ..study import Answer
from .calibration import Calibration, Fitted
from .waveforms import Gating

_MAX_EXPORTED_EVENTS = 1_000_000
_IN_USE = "This scenario is in use on every tab. The checks and files here follow the cut and region in the sidebar."
_NOT_IN_USE = "This is the fit's own cut. To change it, or to plan with this detector, press “Use this scenario”."
_CARRIED = "This fit is not yet in use. It has the cut that you chose, and “Use this scenario” keeps that."
_NOT_FITTED = "These gates are not fitted yet. Press “Fit the bands” for a scenario. An empty gate is the best one."
_SIMULATED_EVENTS = "These events are simulated, not measured. They were drawn from the ej301 preset."
_SIMULATED_WAVEFORMS = (
    "These waveforms are simulated, not measured: gammas and neutrons in a liquid scintillator, photon by photon."
)

Use = Callable[..., None]
"""A callback that opens a scenario in the page, with any of the state's parameters to set with it."""


@dataclass(frozen=True)
class View:
    """The choices that change what is shown of a fit, without needing a new one."""

    unit: str
    roles: Mapping[str, str]
    names: Mapping[str, str]
    checks: Checks
    present: Scenario | None
    """The page's scenario, if it was fitted to some run."""
    carried: Mapping[str, Any]
    """What the visitor chose for an earlier fit of these events, such as a cut."""


@dataclass(frozen=True, kw_only=True)
class FitAnswer(Answer):
    own: Scenario | None = None
    """The fit's scenario, with the visitor's names."""
    in_use: bool = False


def is_same_fit(one: Scenario, other: Scenario) -> bool:
    return one.run is not None and other.run is not None and one.run.detector == other.run.detector


def choices_in(present: Scenario, fitted: Scenario) -> dict[str, Any]:
    """The visitor's changes to a fit's scenario, among the fields that are chosen rather than measured."""
    keys = ("cut", "region", "total", "display", "exposure") if is_same_fit(present, fitted) else ()
    return {key: getattr(present, key) for key in keys if getattr(present, key) != getattr(fitted, key)}


def answer_of(calibration: Calibration, fitted: Fitted, view: View, use: Use) -> FitAnswer:
    answer = _of_events(calibration, fitted, view, use)
    finding = answer.finding
    if fitted.gated:
        finding = with_waveforms(finding, *fitted.gated, view.unit, fitted.fit.signal_side if fitted.fit else "below")
    return replace(answer, finding=_labelled(finding, calibration, waveforms=bool(fitted.gated)))


def preview_of(
    calibration: Calibration, reading: Mapping[str, Any], gating: Gating, unit: str, side: str, progress: Progress
) -> Answer:
    """The bands at the chosen gates, with no fit."""
    finding = preview_finding(*calibration.gated(reading, gating, progress), unit, side)
    return Answer(_labelled(finding, calibration, waveforms=True), status=_NOT_FITTED)


def _labelled(finding: Finding, calibration: Calibration, *, waveforms: bool) -> Finding:
    label = (_SIMULATED_WAVEFORMS if waveforms else _SIMULATED_EVENTS) * (not calibration.files)
    return replace(finding, cautions=(label, *finding.cautions))


def _of_events(calibration: Calibration, fitted: Fitted, view: View, use: Use) -> FitAnswer:
    runs, fit = fitted.runs, fitted.fit
    if fit is None:
        return FitAnswer(unfitted_finding(runs, view.unit, fitted.refusal))
    if not isinstance(fit, Fit):
        return FitAnswer(band_finding(runs[0], fit, view.unit, view.checks, fitted.refusal))

    fit, simulated = calibration.assigned(fit, view.roles, view.names), not calibration.files
    own = with_total_unit(fit.scenario, view.unit).with_changes(
        {"title": "Fitted to simulated events"} if simulated else {}
    )
    in_use = view.present is not None and is_same_fit(view.present, own)
    scenario = view.present if view.present and in_use else own.with_changes(view.carried)
    finding = fit_finding(runs, fit, scenario, view.checks)
    files = {"Save the scenario": ("fitted.toml", lambda: psdcore.dumps(scenario).encode())}
    cautions = []
    if sum(map(len, runs)) <= _MAX_EXPORTED_EVENTS:
        files["Save the events with their classes"] = "events.csv", partial(events_csv, runs, fit, scenario)
    else:
        cautions.append(
            f"To save over {_MAX_EXPORTED_EVENTS:,} events with their classes, run psdcore fit with --events."
        )
    finding = replace(finding, cautions=(*cautions, *finding.cautions))
    actions = {} if in_use else {"Use this scenario": partial(use, scenario)}
    if scenario.gates:
        actions["Use it, and go on to the count rate"] = partial(use, scenario, tab="pulses", study="rate")
    status = _IN_USE if in_use else _CARRIED if "cut" in view.carried else _NOT_IN_USE
    return FitAnswer(finding, actions, files, status=status, own=own, in_use=in_use)
