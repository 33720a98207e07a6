"""What the Data tab shows of a fit, for the visitor's present names, roles and cut."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import psdcore
from psdcore import Fit, Scenario

from ...findings.events import events_csv
from ...findings.fit import Checks, band_finding, fit_finding, named, unfitted_finding
from ..study import Answer
from .calibration import Calibration, Fitted

_MAX_EXPORTED_EVENTS = 1_000_000
_IN_USE = "This scenario is in use on every tab. The checks and files here follow the cut and region in the sidebar."
_NOT_IN_USE = "This is the fit's own cut. To change it, or to plan with this detector, press “Use this scenario”."


@dataclass(frozen=True)
class View:
    """All that can change with no new fit."""

    unit: str
    roles: Mapping[str, str]
    names: Mapping[str, str]
    checks: Checks
    present: Scenario | None
    """The page's scenario, if it was fitted to some run."""


@dataclass(frozen=True, kw_only=True)
class FitAnswer(Answer):
    own: Scenario | None = None
    """The fit's scenario, with the visitor's names."""


def answer_of(calibration: Calibration, fitted: Fitted, view: View, use: Callable[[Scenario], None]) -> FitAnswer:
    runs, fit = fitted.runs, fitted.fit
    if fit is None:
        return FitAnswer(unfitted_finding(runs, view.unit, fitted.refusal))
    if not isinstance(fit, Fit):
        return FitAnswer(band_finding(runs[0], fit, view.unit, view.checks, fitted.refusal))

    fit, simulated = calibration.assigned(fit, view.roles, view.names), not calibration.files
    own = named(fit.scenario, view.unit).with_changes({"title": "Fitted to simulated events"} if simulated else {})
    in_use = view.present is not None and view.present.run == own.run
    scenario = view.present if view.present and in_use else own
    finding = fit_finding(runs, fit, scenario, view.checks)
    files = {"Save the scenario": ("fitted.toml", lambda: psdcore.dumps(scenario).encode())}
    cautions = ["These events are simulated, not measured. They were drawn from the ej301 preset."] * simulated
    if sum(map(len, runs)) <= _MAX_EXPORTED_EVENTS:
        files["Save the events with their classes"] = "events.csv", partial(events_csv, runs, fit, scenario)
    else:
        cautions.append(
            f"To save over {_MAX_EXPORTED_EVENTS:,} events with their classes, run psdcore fit with --events."
        )
    finding = replace(finding, cautions=(*cautions, *finding.cautions))
    actions = {} if in_use else {"Use this scenario": partial(use, own)}
    return FitAnswer(finding, actions, files, status=_IN_USE if in_use else _NOT_IN_USE, own=own)
