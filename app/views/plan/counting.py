"""What the studies that count events have in common."""

from typing import Any

from psdcore import Limit

from ...widgets.controls import Control, group
from ..study import Study, choice, entry

_LIMITS: dict[Limit, str] = {
    "feldman-cousins": "Feldman–Cousins, mean 90%",
    "currie": "Currie, paired blank",
    "currie-known": "Currie, known background",
}


class CountingStudy(Study):
    def rate_controls(self) -> list[Control]:
        """The exposure and the background's rates, which are fields of the scenario."""
        scenario = self.state.scenario
        members = scenario.members("background")
        rates = [
            entry(
                member.path("rate"),
                f"Rate of {member.name}" if len(members) > 1 else "Background rate",
                member.population.rate or float(f"{member.population.effective_rate:.4g}"),
                help="Over its whole prior, per unit of exposure." * (member is members[-1]),
            )
            for member in members
        ]
        return [entry("exposure", "Exposure", scenario.exposure, unit=scenario.units.exposure), group(*rates)]

    def limit_control(self, start: Limit) -> Control:
        return choice("limit", "Limit", dict(_LIMITS.items()), start)

    def chosen_limit(self) -> Limit:
        return next(key for key in _LIMITS if key == self.text_of("limit"))

    def on_edit(self, key: str, value: Any) -> None:
        if key == "exposure" or key.endswith(".rate"):
            self.change_scenario(key, {key: value}, value)
        else:
            super().on_edit(key, value)
