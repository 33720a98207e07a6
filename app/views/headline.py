"""The sentence with the live numbers, and beside it the sliders for the total and the cut."""

import math
from typing import Any

from panel.viewable import Viewer

import psdcore
from psdcore import Evaluation, Scenario

from .. import words
from ..state import State
from ..widgets.base import grid, stack
from ..widgets.markup import Markup, alert, text
from ..worker import Worker
from .fields import FieldForm, total_field


class Headline(Viewer):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state, self._sentence, self._sliders = state, Markup(), FieldForm(state, "compact")
        self._worker = Worker(self._fail)
        self._caveats = Markup(css_classes=["wide"])
        self.layout = stack(grid(self._sentence, self._sliders.form, self._caveats, style="headline"))
        state.param.watch(self._refresh, "scenario")
        self._refresh()

    def __panel__(self) -> Any:
        return self.layout

    def _refresh(self, *_: object) -> None:
        scenario = self._state.scenario
        fields = psdcore.describe(scenario)
        cut = [node for node in fields["cut"].walk() if node.form == "number"]
        self._sliders.show(self._sliders.controls([total_field(scenario, fields["total"]), *cut[: len(cut) == 1]]))
        self._worker.request(lambda _: sentence(scenario, self._state.result_of(scenario)), self._show)

    def _show(self, parts: tuple[str, str]) -> None:
        self._sentence.html, self._caveats.html = parts

    def _fail(self, message: str) -> None:
        self._show((alert(message), ""))


def sentence(scenario: Scenario, result: Evaluation) -> tuple[str, str]:
    """The result, and what to bear in mind."""

    def share(role: str) -> str:
        log_share = getattr(result, f"log_{role}")
        amount = words.share(log_share) if log_share > -math.inf else "none"
        return f'<b class="{role}">{amount}</b> of {text(scenario.label(role))}'

    total, odds = words.with_unit(result.total, scenario.units.total, 6), words.one_in(result.log_background)
    lead = f"At a total of <b>{text(total)}</b> this cut keeps {share('signal')} and passes {share('background')}"
    facts = f"Events pass with a {words.cut_in_words(scenario, result)}. Figure of merit {result.figure_of_merit:.2f}."
    caveats = words.rivals_in_words(psdcore.rival_results(scenario, result)) or words.assumptions_in_words(scenario)
    if count := sum(source.status == "illustrative" for source in scenario.sources):
        caveats += f" {count} {'input is' if count == 1 else 'inputs are'} illustrative."
    return (
        f'<div><p class="lead" role="status">{lead}{odds and ", " + odds}.</p>'
        f'<p class="small">{text(facts)} {text(words.events_in_words(scenario, result))}</p></div>',
        f'<div><p class="small">{text(caveats)}</p>{"".join(alert(note, "caution") for note in result.notes)}</div>',
    )
