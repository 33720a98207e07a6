"""The Pulses tab: pulses with gates to drag, the search for the best gates, and the count rate."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import psdcore
from psdcore import Progress

from ..findings.gates import gates_finding
from ..plots.pulses import has_pulses, pulses
from ..text.markup import button, card
from ..widgets.base import stack
from ..widgets.controls import Control
from ..widgets.figure import Figure
from ..widgets.markup import Markup
from .count_rate import CountRateStudy
from .study import Answer, Study, entry
from .study_tab import StudyTab

_OPENERS = "".join(button(f"Open {name}", "preset", name) for name in ("liquid-argon", "alpha-beta"))
_WITHOUT_PULSES = card(
    "<h2>Gates act on pulses</h2><p>This scenario gives a prompt fraction directly. Describe both classes by decay "
    "times and weights instead, and the prompt and total gates set the fraction, the collected light and the "
    "baseline noise. In the sidebar, set each class's prompt fraction to “Pulse”, fit to waveforms on the Data tab, "
    "or start from a preset.</p>",
    f'<div class="buttons">{_OPENERS}</div>',
)


class GateStudy(Study):
    key: ClassVar[str] = "gates"
    label: ClassVar[str] = "Best gates"
    verb: ClassVar[str] = "Find the best gates"
    introduction: ClassVar[str] = (
        "<h2>Which gates leak least?</h2><p>A longer total gate collects more light and more baseline noise and "
        "pile-up. The "
        "search holds the energy and the signal acceptance, and lets the total follow the light.</p>"
    )

    def controls(self) -> list[Control]:
        scenario = self.state.scenario
        energy = float(f"{psdcore.scaled_energy(scenario):.3g}")
        return [
            entry("energy", "Scaled energy", energy, unit=scenario.units.names()["scaled_energy"]),
            entry("cut.acceptance", "Acceptance to hold", psdcore.acceptance_to_hold(scenario)),
            entry("pileup.rate", "Count rate", scenario.pileup.rate if scenario.pileup else 0, unit="per s"),
        ]

    def computation(self) -> Callable[[Progress], Answer]:
        scenario, energy, acceptance = self.state.scenario, self.number_of("energy"), self.number_of("cut.acceptance")
        if (rate := self.number_of("pileup.rate")) or scenario.pileup:
            scenario = scenario.with_changes({"pileup.rate": rate})

        def search(progress: Progress) -> Answer:
            finding, best = gates_finding(scenario, energy, acceptance, progress)
            changes = {path: psdcore.value_at(best, path) for path in ("gates.prompt", "gates.total", "cut", "pileup")}
            changes["total"] = best.total if best.noise.is_discrete else f"{best.total:.5g}"
            remark = "Using these gates also sets the total to this energy, and the cut to this acceptance."
            finding = replace(finding, remarks=(*finding.remarks, remark))
            return Answer(finding, {"Use these gates": lambda: self.state.change(changes)})

        return search


class Pulses(StudyTab):
    key: ClassVar[str] = "pulses"
    label: ClassVar[str] = "Pulses"
    watched: ClassVar[tuple[str, ...]] = ("scenario", "pinned", "hold", "openings", "study")
    with_headline: ClassVar[bool] = True
    studies = (GateStudy, CountRateStudy)

    def build(self) -> Any:
        self._hint = Markup(lambda _, name: self._open(name))
        self._figure = Figure(self.state, lambda key, time: self.state.drag(key, float(time)))
        self._shown = stack(self._figure, super().build())
        return stack(self._hint, self._shown)

    def refresh(self) -> None:
        scenario = self.state.scenario
        pulsed = has_pulses(scenario)
        self._hint.html = "" if pulsed else _WITHOUT_PULSES
        self._shown.visible = pulsed
        if pulsed:
            pins = [(name, pulses(other)) for name, other in self.state.pins_alongside() if has_pulses(other)]
            self._figure.draw(pulses(scenario).overlaid(pins))
            super().refresh()

    def _open(self, name: Any) -> None:
        self.state.open_preset(str(name))
