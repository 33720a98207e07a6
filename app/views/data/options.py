"""The inputs that change what is shown of a fit, with no new one."""

from psdcore import LEFT_OUT, BandFit, Fit

from ...findings.fit import Checks
from ...text.words import capitalised, number
from ...widgets.controls import Control, control
from ..inputs import optional_number
from ..study import Study, choice, entry, halves
from .calibration import Fitted

_ROLES = {"signal": "Signal", "background": "Background", LEFT_OUT: "Left out"}
TOTAL_KEYS = "low", "high", "slice", "threshold", "map low", "map high"
"""The inputs that are in the total's unit."""


def is_view_key(key: str) -> bool:
    return key in ("unit", "slice", "acceptance", "threshold", "cut") or key.startswith(("name ", "role "))


def view_controls(fitted: Fitted) -> list[Control]:
    if (fit := fitted.fit) is None:
        return []
    start = fit.scenario.total if isinstance(fit, Fit) else float(f"{fit.populations[0].total:.3g}")
    controls = [entry("slice", "Slice at", start, slider=[fit.low, fit.high], log=True)]
    threshold = entry("threshold", "Count from a total of", "", placeholder=number(fit.low))
    if not isinstance(fit, Fit):
        return [*controls, halves(entry("cut", "Count past a fraction of", "", placeholder="3 sd"), threshold)]
    if fitted.runs[1:]:
        controls.append(
            halves(entry("acceptance", "Count at an acceptance of", "", placeholder="the cut's"), threshold)
        )
    for each in fit.populations:
        found = f"{capitalised(each.key)}{' band' * (each.key in _ROLES)}"
        controls.append(
            halves(
                entry(f"name {each.key}", found, "", placeholder="name", name=f"{found}: name"),
                choice(f"role {each.key}", "counts as", _ROLES, each.role, name=f"{found}: counts as"),
            )
        )
    return [*controls, control("note", "", "Names and roles need no new fit.")]


def by_population(study: Study, fit: BandFit | None, prefix: str) -> dict[str, str]:
    """The typed names or roles of the populations that this fit has."""
    typed = {each.key: study.typed.get(f"{prefix} {each.key}", "").strip() for each in (fit.populations if fit else ())}
    return {key: text for key, text in typed.items() if text}


def checks_of(study: Study) -> Checks:
    keys = "slice", "acceptance", "threshold", "cut"
    return Checks(*(optional_number(key, study.text_of(key) * (key in study.typed)) for key in keys))
