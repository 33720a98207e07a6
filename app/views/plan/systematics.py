"""The scenario's uncertainties, and what they do to the leakage."""

import re
from collections.abc import Callable
from typing import Any, ClassVar

import psdcore
from psdcore import Progress

from ...findings.systematics import effect_name, systematics_finding
from ...widgets.controls import Control, control, group
from ..study import Answer, Study, choice, entry, halves

# The paths of fields that are fractions. A pulse's decay times lie under the same path, and are not.
_A_FRACTION = re.compile(r"(prompt_fraction|fraction_spread)(\.(start|change|offset))?$")
_PERCENT = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*%\s*")


class SystematicsStudy(Study):
    key: ClassVar[str] = "systematics"
    label: ClassVar[str] = "Systematics"
    verb: ClassVar[str] = "Propagate them"
    introduction: ClassVar[str] = (
        "<h2>What if the inputs are not exact?</h2><p>The paper takes the prompt fractions as exactly known. Give any "
        "number, or a whole curve, a normal uncertainty. The cut stays where the central scenario put it. Where "
        "rates are known, the expected events in the region follow too. The uncertainties are part of the scenario, "
        "so its file and its link hold them.</p>"
    )

    def controls(self) -> list[Control]:
        scenario, rows = self.state.scenario, []
        for index, each in enumerate(scenario.uncertainties):
            path, name = f"uncertainties.{index}", effect_name(scenario, each.field)
            scales = {"absolute": "Absolute", "relative": "Relative"}
            inputs = halves(
                entry(f"{path}.sd", "One sd", each.sd, name=f"{name}: standard deviation"),
                choice(f"{path}.scale", "Scale", scales, each.scale, name=f"{name}: scale"),
            )
            remove = control("button", path, "Remove", name=f"Remove the uncertainty of {name}")
            rows.append(group(control("note", "", name), inputs, remove, style="nested") | {"identity": each.field})
        if scenario.covariance:
            note = control("note", "", f"The covariance of {len(scenario.covariance.fields)} fitted numbers")
            remove = control("button", "covariance", "Remove", name="Remove the covariance")
            rows.append(group(note, remove, style="nested"))
        choices = {path: effect_name(scenario, path) for path in psdcore.uncertain_fields(scenario)}
        return [
            choice("add", "Add an uncertainty to", {"": "Choose a field…"} | choices, style="acts"),
            group(*rows),
            halves(entry("draws", "Draws", "", placeholder="as needed"), entry("seed", "Seed", 0)),
        ]

    def on_edit(self, key: str, value: Any) -> None:
        scenario = self.state.scenario
        if key == "add" and value:
            fraction = bool(_A_FRACTION.search(value)) or not psdcore.value_at(scenario, value)
            added = {"field": value, "sd": 0.01 if fraction else 0.1, "scale": "absolute" if fraction else "relative"}
            self.change_scenario(key, {f"uncertainties.{len(scenario.uncertainties)}": added})
        elif key.endswith(".sd") and (percent := _PERCENT.fullmatch(value)):
            relative = {key: float(percent[1]) / 100, key.replace(".sd", ".scale"): "relative"}
            self.change_scenario(key, relative, value)
        elif key.startswith(("uncertainties.", "covariance")):
            self.change_scenario(key, {key: value if key.count(".") == 2 else None}, value)
        else:
            super().on_edit(key, value)

    def computation(self) -> Callable[[Progress], Answer]:
        scenario, seed = self.state.scenario, self.count_of("seed")
        draws = self.count_of("draws") if self.text_of("draws") else None
        return lambda progress: Answer(systematics_finding(scenario, draws, seed, progress))
