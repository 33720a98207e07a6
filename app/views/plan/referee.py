"""For a referee: a check by simulation, and a report."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import psdcore
from psdcore import Progress

from ...exports.report import Options, report_files
from ...findings import Finding
from ...findings.simulation import simulation_finding
from ...widgets.controls import Control, control
from ..inputs import typed_count, typed_number
from ..study import Answer, Study, entry, halves

# A shared server should not be tied up for longer than a minute or so; the command line allows more.
_MAX_EVENTS = 200_000_000
_OTHER_INPUTS: dict[str, tuple[str, Callable[[str, str], float]]] = {
    "budget": ("budget.events", typed_number),
    "low": ("budget.low", typed_number),
    "high": ("budget.high", typed_number),
    "points": ("budget.points", typed_count),
    "draws": ("systematics.draws", typed_count),
    "systematics_seed": ("systematics.seed", typed_count),
}


class RefereeStudy(Study):
    key: ClassVar[str] = "referee"
    label: ClassVar[str] = "Simulate and report"
    verb: ClassVar[str] = "Simulate"
    introduction: ClassVar[str] = (
        "<h2>Does a simulation agree?</h2><p>Draws events from the generative model and lays them over the predicted "
        "spectrum, with exact binomial intervals. The report is one HTML file with the figures, tables, assumptions, "
        "citation, scenario and a script that regenerates the numbers.</p>"
        "<p>The arrow in a plot's corner saves it as SVG, PDF or PNG, or its numbers as CSV.</p>"
    )

    def controls(self) -> list[Control]:
        return [
            entry("events", "Events of each class", "1e6"),
            halves(entry("bins", "Bins, about", 20), entry("seed", "Seed", 0)),
        ]

    def buttons(self) -> list[Control]:
        return [*super().buttons(), control("button", "report", "Make a report")]

    def on_edit(self, key: str, value: Any) -> None:
        if key == "report":
            self.run(self._report)
        else:
            super().on_edit(key, value)

    def computation(self) -> Callable[[Progress], Answer]:
        scenario, options = self.state.scenario, self._options()
        edges = psdcore.default_edges(scenario, options.bins)
        return lambda progress: Answer(simulation_finding(scenario, options.events, edges, options.seed, progress))

    def _options(self) -> Options:
        return Options(
            self.count_of("events", 1, _MAX_EVENTS), self.count_of("seed"), bins=self.count_of("bins", 1, 200)
        )

    def _of_other_studies(self) -> dict[str, Any]:
        """The report's options from the other studies' inputs, so that its numbers match the page's."""
        options: dict[str, Any] = {"systematics_seed": 0}
        for name, (key, read) in _OTHER_INPUTS.items():
            if text := self.state.inputs.get(key, "").strip():
                options[name] = read(f"“{text[:40]}” under {key.partition('.')[0].capitalize()}", text)
        return options

    def _report(self) -> Callable[[Progress], Answer]:
        scenario, options = self.state.scenario, replace(self._options(), **self._of_other_studies())

        def make(progress: Progress) -> Answer:
            page = report_files(scenario, options, progress)["report.html"]
            finding = Finding(
                "The report is ready.",
                ("It is one HTML file that needs no network, made with the inputs of this page's studies.",),
            )
            return Answer(finding, files={"Save the report": ("report.html", lambda: page)})

        return make
